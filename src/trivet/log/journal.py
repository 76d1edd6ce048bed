"""The record of one run. Resume, the terminal and every report are derived from it."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar, cast

import msgspec

from trivet.errors import SetupError
from trivet.log.sqlite import SqliteStream
from trivet.records.events import Calling, Event, Spoken, Started, Step
from trivet.records.messages import ToolCall
from trivet.records.stored import AnyEvent
from trivet.records.tally import Tally

E = TypeVar("E", bound=Event)
S = TypeVar("S", bound=Step)

FILE_NAME = "journal.db"
FORMAT = 1  # rises with each release that changes what events can be: see docs/storage.md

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
        self.listeners: list[Callable[[Event], None]] = []
        self._stream = SqliteStream(folder / FILE_NAME, version=FORMAT)
        # These cover what `replay` and `append` have seen.
        self.tally = Tally()
        self.last_call: ToolCall | None = None
        self._steps: dict[tuple[type[Step], int], Step] = {}
        self._thread_starts: dict[str, int] = {}

    def __iter__(self) -> Iterator[Event]:
        return (event for _, event in self.since(0))

    def since(self, position: int) -> Iterator[tuple[int, Event]]:
        """The events after `position`, each with its own. The first event's is 1."""
        return self._decoded(self._stream.read(position))

    def at(self, position: int) -> Event:
        return next(self.since(position - 1))[1]

    def backwards(self) -> Iterator[Event]:
        rows = self._stream.execute("SELECT position, body FROM entries ORDER BY position DESC")
        return (event for _, event in self._decoded(rows))

    def only(self, kind: type[E]) -> Iterator[E]:
        """The events of exactly this kind. The others are not decoded."""
        head = b'{"type":"%s"' % kind.__name__.encode()
        query = "SELECT position, body FROM entries WHERE substr(body, 1, ?) = ? ORDER BY position"
        rows = self._stream.execute(query, (len(head), head))
        return (cast(E, event) for _, event in self._decoded(rows))

    def stored(self) -> Iterator[bytes]:
        """Each event's JSON."""
        with self._naming_damage():
            yield from (body for _, body in self._stream.read())

    @property
    def threads(self) -> list[str]:
        return list(self._thread_starts)

    def spoken(self, *threads: str) -> Iterator[Spoken]:
        """These threads' events. Nothing before the first of them is read."""
        starts = {thread: self._thread_starts[thread] for thread in threads if thread in self._thread_starts}
        events = self.since(min(starts.values()) - 1) if starts else ()
        return (event for _, event in events if isinstance(event, Spoken) and event.thread in starts)

    def last(self) -> Event | None:
        return next(self.backwards(), None)

    def started(self) -> Started:
        if not isinstance(first := next(iter(self), None), Started):
            raise SetupError(f"Run {self.folder.name} was stopped before it began. Start it again.")
        return first

    def replay(self) -> Iterator[Event]:
        """Go through a stored run, so that `find` and `tally` cover it."""
        for position, event in self.since(0):
            self._absorb(event, position)
            yield event

    def append(self, event: E) -> E:
        self._absorb(event, self._stream.append(_encode(event)))
        for listener in self.listeners:
            listener(event)
        return event

    def find(self, kind: type[S], number: int) -> S | None:
        return cast(S | None, self._steps.get((kind, number)))

    def get(self, kind: type[S], number: int) -> S:
        return cast(S, self._steps[kind, number])

    def close(self) -> None:
        self._stream.close()

    def _decoded(self, rows: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, Event]]:
        with self._naming_damage():
            for position, body in rows:
                yield position, _decode(body)

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except (msgspec.DecodeError, UnicodeError, sqlite3.DatabaseError) as error:
            run = self.folder.name
            raise SetupError(
                f"The journal of run {run} is damaged: {error}. `trivet prune {run}` removes the run."
            ) from None

    def _absorb(self, event: Event, position: int) -> None:
        self.tally.add(event)
        if isinstance(event, Step):
            self._steps[type(event), event.number] = event
        elif isinstance(event, Spoken):
            self._thread_starts.setdefault(event.thread, position)
            if isinstance(event, Calling):
                self.last_call = event.call
