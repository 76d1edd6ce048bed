import re
from collections.abc import Iterator
from typing import NamedTuple

from trivet.log.journal import Journal
from trivet.records.events import Prompted, Replied, Returned, Spoken, TurnStarted
from trivet.tools.desk import Desk
from trivet.tools.tool import Output, Refused, Tool

AROUND = 600  # characters shown on each side of a match in a text too long to show whole


class Recall(Tool, frozen=True):
    """Only for earlier steps that you were told are shortened: brings them back verbatim. query is text to find, or
    a step such as "#12"."""

    name = "recall"

    query: str

    def run(self, desk: Desk) -> Output:
        query = self.query.strip()
        if not query:
            raise Refused("Give some text to find, or a step such as #12.")
        named = re.fullmatch(r"(#\d+|(?:turn|round) \d+)(?: page (\d+))?", query.lower())
        whole = _page(desk, named[1], int(named[2] or 1)) if named else ""
        # As a note, so that a judge cannot quote its own earlier words as evidence.
        return Output("", whole or _matches(desk, named[1] if named else query))


class Memory(NamedTuple):
    place: str  # its step, such as "#12"; in an archived context, its turn
    turn: str
    label: str
    text: str


def _matches(desk: Desk, query: str) -> str:
    wanted = re.compile(re.escape(query), re.IGNORECASE)
    found, room, unshown = [], desk.output_limit, []
    for place, _, label, text in _memories(desk.workspace.journal, desk.thread):
        if label.startswith(Recall.name) or not (match := wanted.search(text)):
            continue
        shown = text if len(text) <= room else text[max(0, match.start() - AROUND) : match.end() + AROUND]
        if len(shown) > room:
            unshown.append(place)
            continue
        found.append(f"{place} {label}{'' if shown is text else ', around the first match'}:\n{shown}")
        room -= len(found[-1])
    if unshown:
        found.append(f"Also in {len(unshown)} more, the latest being {', '.join(unshown[-20:])}.")
    return "\n\n".join(found) or "Nothing earlier holds that text. Try fewer words."


def _page(desk: Desk, name: str, page: int) -> str:
    memories = _memories(desk.workspace.journal, desk.thread)
    text = "\n\n".join(f"{label}:\n{text}" for place, turn, label, text in memories if name in (place, turn))
    size = desk.output_limit
    pages = -(-len(text) // size)
    more = f'\nPage {page} of {pages}. For another, recall "{name} page N".' if pages > 1 else ""
    return text[(page - 1) * size : page * size] + more


def _memories(journal: Journal, thread: str) -> Iterator[Memory]:
    """Each text of an agent's own threads: "ann~2" follows on from "ann~1". A step is a reply and its results."""
    agent = thread.partition("~")[0]
    step, turn = 0, ""
    for event in journal.spoken(*(name for name in journal.threads if name.partition("~")[0] == agent)):
        current = event.thread == thread
        step += current and isinstance(event, Replied)
        turn = event.turn if isinstance(event, TurnStarted) else turn
        yield from (Memory(f"#{step}" if current else turn, turn, *text) for text in _texts(journal, event))


def _texts(journal: Journal, event: Spoken) -> Iterator[tuple[str, str]]:
    match event:
        case Prompted():
            yield "message", event.prompt.with_files()
        case Replied():
            if event.reply.text:
                yield "you said", event.reply.text
            yield from ((f"{call.name} call", call.readable()) for call in event.reply.calls)
        case Returned():
            whole = (journal.folder / event.overflow).read_bytes().decode() if event.overflow else event.result.text
            yield f"{event.result.name} result", whole
