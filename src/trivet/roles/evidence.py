"""A pass must rest on something that the evaluator saw for itself."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from trivet.apps.moves import LOOKS
from trivet.apps.sight import lasting
from trivet.records.app_events import AppOpened, Browsed
from trivet.records.browsing import Move
from trivet.records.events import Calling, Returned, Spoken
from trivet.tools.app_desk import DATA_FILES

# Shorter text turns up in almost any output, so it counts only as a whole line.
SHORTEST_QUOTE = 4
SHORTEST_EMBEDDED_QUOTE = 10

_QUOTED = re.compile(r"```(?:\w*\n)?(.+?)```|`([^`]+)`|\"([^\"]+)\"|(?<!\w)'([^']+)'|“([^”]+)”", re.DOTALL)
_VIEWER = re.compile(r"\s*(cat|head|tail|nl|sed|awk|[ef]?grep|rg|ls|find|wc|git|cd|echo|sort|cut|true)(\s|$)")
_AUTHORS_FILE = re.compile(
    r"\w\.(html?|s?css|[cm]?[jt]sx?|vue|svelte|py|rb|php|go|rs|java)\b|(package|[jt]sconfig|requirements)\S*\.(json|txt)"
)


@dataclass(frozen=True)
class Sighting:
    tool: str
    raw: str
    asked: str  # the call's arguments
    own_words: str  # what the evaluator itself put into this call, or into files that it could have shown
    moves: tuple[Move, ...]  # made in the browser until then
    command: str | None
    after_use: bool  # the app has been given something to store

    def is_reading(self, quote: str) -> bool:
        """Whether it shows only what the author wrote. A look at what the app has stored shows more."""
        if self.tool == "browser" or (self.command and not _only_shows_files(self.command)):
            return False
        names_data = any(word.endswith(DATA_FILES) for word in re.findall(r"[\w.]+", self.asked))
        return not (self.after_use and names_data) or bool(_AUTHORS_FILE.search(f"{self.asked} {quote}"))

    def bears_out(self, quote: str, shortest: int) -> bool:
        if quote not in self._output or not any(map(str.isalnum, quote)):
            return False
        alone = re.compile(rf"(?<!\w){re.escape(quote)}(?!\w)")
        if len(quote) < shortest:
            return quote in map(_squeeze, self.raw.splitlines()) and not alone.search(self.own_words)
        seen = len(quote) >= SHORTEST_EMBEDDED_QUOTE or bool(alone.search(self._output))
        return seen and quote not in self.own_words

    @cached_property
    def _output(self) -> str:
        """A page may be quoted with or without its refs."""
        return _squeeze(self.raw) + (f"\n{lasting(self.raw)}" if self.tool == "browser" else "")


class Evidence:
    """What one thread's tools have shown since it last edited source."""

    def __init__(self, events: Iterable[Spoken]) -> None:
        self.sightings: list[Sighting] = []
        self.voided = self.browsed = served = used = False
        planted = ""
        arguments: dict[str, object] = {}
        moves: tuple[Move, ...] = ()
        for event in events:
            match event:
                case Calling():
                    arguments = event.call.parsed() or {"": event.call.arguments}
                case AppOpened():
                    moves, used, served = (), False, True
                case Browsed(move=move):
                    self.browsed = True
                    moves += () if move.action in LOOKS else (move,)
                    used |= move.action not in (*LOOKS, "open")
                case Returned(result=result):
                    words = _squeeze(" ".join(map(str, arguments.values())))
                    used |= served and result.name == "run" and ("PORT" in words or "localhost" in words)
                    if event.edited_source:
                        self.sightings, self.voided, self.browsed = [], True, False
                    elif output := result.text[: event.quotable]:
                        command = str(arguments.get("command")) if result.name == "run" else None
                        seen = Sighting(result.name, output, words, f"{planted} {words}", moves, command, used)
                        self.sightings.append(seen)
                    if event.wrote or (">" in words and result.name != "browser"):
                        planted += f" {words}"

    def support(self, evidence: str) -> Iterator[tuple[Sighting, str | None]]:
        """Each sighting, with the words of the evidence that it bears out, if any."""
        quotes = [(_squeeze(evidence), SHORTEST_QUOTE)]
        quotes += [(_squeeze(part), SHORTEST_EMBEDDED_QUOTE) for part in _parts(evidence)]
        for seen in self.sightings:
            yield seen, next((quote for quote, shortest in quotes if seen.bears_out(quote, shortest)), None)

    def source_of(self, evidence: str) -> Literal["running", "reading"] | None:
        if not (readings := [seen.is_reading(quote) for seen, quote in self.support(evidence) if quote]):
            return None
        return "reading" if all(readings) else "running"


def _only_shows_files(command: str) -> bool:
    unquoted = re.sub(r"""'[^']*'|"[^"$`]*"|\d?>&\d""", "", command)
    return all(_VIEWER.match(part) for part in re.split(r"[|;&\n`]|[$<]\(", unquoted) if part.strip())


def _parts(evidence: str) -> Iterator[str]:
    """Models set a quotation among their own words, on a line of its own or in quotation marks."""
    yield from evidence.splitlines()
    yield from (match[match.lastindex or 0] for match in _QUOTED.finditer(evidence))


def _squeeze(text: str) -> str:
    return " ".join(text.split())
