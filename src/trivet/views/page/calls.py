"""Every tool call of a run, with what its author said first and what came back."""

from msgspec import Struct

from trivet.records import events as ev
from trivet.records.messages import ToolCall
from trivet.views.narration import subject_of
from trivet.views.page.document import shown
from trivet.views.secrecy import Scrubber

LONGEST_SUBJECT = 200


class Call(Struct, eq=False):
    number: int
    round: int  # 0: outside any
    actor: str
    said: str
    call: ToolCall
    output: str | None = None  # None: it has not returned
    failed: bool = False


class Calls:
    def __init__(self) -> None:
        self.count = 0
        self.revisions: list[Call] = []  # a call comes again when it returns, so a reader need only keep its place
        self._open: dict[tuple[str, str], Call] = {}
        self._said: dict[str, str] = {}  # this and the next are by thread
        self._offered: dict[str, dict[str, ToolCall]] = {}

    def add(self, event: ev.Spoken, round_number: int, actor: str) -> None:
        match event:
            case ev.Replied(reply=reply):
                thoughts = (piece.thought for piece in reply.echo.pieces) if reply.echo else ()
                said = self._said.get(event.thread), *thoughts, reply.text
                self._said[event.thread] = "\n".join(filter(None, said))
                self._offered[event.thread] = {call.id: call for call in reply.calls}
                return
            case ev.Calling(call=asked):
                # An agent CLI may tell of a call again, with more of its arguments.
                call = self._open.get((event.thread, asked.id)) or self._new(event.thread, asked, round_number, actor)
                self._open[event.thread, asked.id], call.call = call, asked
            case ev.Returned(result=result):
                # A call that was declined has only been offered.
                asked = self._offered.get(event.thread, {}).get(result.call_id) or ToolCall("", result.name, "")
                begun = self._open.pop((event.thread, result.call_id), None)
                call = begun or self._new(event.thread, asked, round_number, actor)
                call.output, call.failed = result.text, result.failed
            case _:
                return
        self.revisions.append(call)

    def _new(self, thread: str, asked: ToolCall, round_number: int, actor: str) -> Call:
        self.count += 1
        return Call(self.count, round_number, actor, self._said.pop(thread, ""), asked)


def row(call: Call, scrub: Scrubber) -> dict[str, object]:
    """A call as the page's script takes it."""
    asked = scrub(call.call)
    texts = {
        "actor": scrub(call.actor),
        "tool": asked.name,
        "subject": subject_of(asked)[:LONGEST_SUBJECT],
        "said": scrub(call.said).strip(),
        "arguments": asked.readable(),
        "output": scrub(call.output or ""),
    }
    state = "open" if call.output is None else "bad" if call.failed else "good"
    return {"number": call.number, "round": call.round, "state": state, **{k: shown(v) for k, v in texts.items()}}
