"""Every tool call of a run, with what its author said first and what came back."""

import json
from contextlib import suppress

from msgspec import Struct

from trivet.records import events as ev
from trivet.records.messages import ToolCall, ToolResult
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
        self._said: dict[str, str] = {}  # by thread

    def hear(self, event: ev.Replied) -> None:
        thoughts = (piece.thought for piece in event.reply.echo.pieces) if event.reply.echo else ()
        self._said[event.thread] = "\n".join(filter(None, (self._said.get(event.thread), *thoughts, event.reply.text)))

    def begin(self, event: ev.Calling, round_number: int, actor: str) -> None:
        self.count += 1
        call = Call(self.count, round_number, actor, self._said.pop(event.thread, ""), event.call)
        self._open[event.thread, event.call.id] = call
        self.revisions.append(call)

    def end(self, thread: str, result: ToolResult) -> Call | None:
        """None for a call that was declined before it began."""
        if call := self._open.pop((thread, result.call_id), None):
            call.output, call.failed = result.text, result.failed
            self.revisions.append(call)
        return call


def row(call: Call, scrub: Scrubber) -> dict[str, object]:
    """A call as the page's script takes it."""
    asked = scrub(call.call)
    texts = {
        "actor": scrub(call.actor),
        "tool": asked.name,
        "subject": subject_of(asked)[:LONGEST_SUBJECT],
        "said": scrub(call.said).strip(),
        "arguments": _readable(asked.arguments),
        "output": scrub(call.output or ""),
    }
    state = "open" if call.output is None else "bad" if call.failed else "good"
    return {"number": call.number, "round": call.round, "state": state, **{k: shown(v) for k, v in texts.items()}}


def _readable(arguments: str) -> str:
    """Without JSON's escapes, which a search would trip over."""
    with suppress(ValueError, AttributeError, RecursionError):
        return "\n".join(
            f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for name, value in json.loads(arguments).items()
        )
    return arguments
