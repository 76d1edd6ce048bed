"""The record of one run. Resume, the terminal and every report are derived from it."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar, cast

import msgspec

from trivet.errors import SetupError
from trivet.log.sqlite import SqliteStream
from trivet.records.events import Event, Started, Step
from trivet.records.stored import AnyEvent
from trivet.records.tally import Tally

E = TypeVar("E", bound=Event)
S = TypeVar("S", bound=Step)

FILE_NAME = "journal.db"

_decode: Callable[[bytes], Event] = msgspec.json.Decoder(AnyEvent).decode


def _encode(event: Event) -> bytes:
    try:
        return msgspec.json.encode(event)
    except UnicodeEncodeError:  # a file name that is not UTF-8, or half of a surrogate pair from a model
        text = json.dumps(msgspec.to_builtins(event), ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="replace")


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.tally = Tally()  # of what `replay` and `append` have seen
        self.listeners: list[Callable[[Event], None]] = []
        self._stream = SqliteStream(folder / FILE_NAME)
        self._steps: dict[tuple[type[Step], int], Step] = {}

    def __iter__(self) -> Iterator[Event]:
        return (_decode(body) for _, body in self._stream.read())

    def since(self, position: int) -> Iterator[tuple[int, Event]]:
        """The events after `position`, each with its own. The first event's is 1."""
        return ((number, _decode(body)) for number, body in self._stream.read(position))

    def only(self, kind: type[E]) -> Iterator[E]:
        """The events of exactly this kind. The others are not decoded."""
        head = b'{"type":"%s"' % kind.__name__.encode()
        return (cast(E, _decode(body)) for _, body in self._stream.read() if body.startswith(head))

    def last(self) -> Event | None:
        body = self._stream.last()
        return None if body is None else _decode(body)

    def started(self) -> Started:
        if not isinstance(first := next(iter(self), None), Started):
            raise SetupError(f"Run {self.folder.name} was stopped before it began. Start it again.")
        return first

    def replay(self) -> Iterator[Event]:
        """Go through a stored run, so that `find` and `tally` cover it."""
        for event in self:
            self._absorb(event)
            yield event

    def append(self, event: E) -> E:
        self._stream.append(_encode(event))
        self._absorb(event)
        for listener in self.listeners:
            listener(event)
        return event

    def find(self, kind: type[S], number: int) -> S | None:
        return cast(S | None, self._steps.get((kind, number)))

    def get(self, kind: type[S], number: int) -> S:
        return cast(S, self._steps[kind, number])

    def close(self) -> None:
        self._stream.close()

    def _absorb(self, event: Event) -> None:
        self.tally.add(event)
        if isinstance(event, Step):
            self._steps[type(event), event.number] = event
