"""What every export is made from, free of secrets."""

import json
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec import structs

from trivet.log.journal import Journal
from trivet.log.marks import Mark, marks_of
from trivet.log.runs import checkpoints_of, is_active
from trivet.records.events import Event, Returned
from trivet.text import encodable
from trivet.views.account import Account
from trivet.views.result import Result, result_from
from trivet.views.secrecy import Scrubber
from trivet.workspace.checkpoints import Checkpoints
from trivet.workspace.git import GitError

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Source:
    """The result and the patch are those of the events given so far, so an export of a live run agrees with itself."""

    def __init__(self, journal: Journal) -> None:
        self.run = journal.started().run
        self.account = Account()
        self._journal = journal
        self._scrub = Scrubber(journal.folder)
        self._active = is_active(journal.folder)

    def events(self) -> Iterator[tuple[int, Event]]:
        """Each with its position, and not yet `clean`."""
        for position, event in self._journal.since(0):
            self.account.add(event)
            yield position, event

    def clean(self, event: Event) -> Event:
        if isinstance(event, Returned) and event.result.images:  # nothing can find a secret in a picture
            event = structs.replace(event, result=structs.replace(event.result, images=()))
        return self._scrub(event)

    def at(self, position: int) -> Event:
        return self.clean(self._journal.at(position))

    def text(self, text: str) -> str:
        return self._scrub(text)

    def marks(self) -> list[Mark]:
        return self._scrub(marks_of(self._journal.folder))

    def result(self) -> Result:
        return self._scrub(result_from(self.account, active=self._active))

    def patch(self) -> str | None:
        """From the checkpoints alone, since the workspace may be gone."""
        if (ended := self.account.ended) and ended.start and ended.end:
            with suppress(GitError):
                store, changed = Checkpoints(checkpoints_of(self._journal.folder)), set(ended.changed)
                changes = store.changes(ended.start, ended.end).items()
                work = {path: after for path, (_, after) in changes if encodable(path) in changed}
                return self._scrub.patch(store.patch(ended.start, store.derive(ended.start, work)))
        return None


def as_json(value: object) -> str:
    """In ASCII, so that no character of it can command a terminal or pass for the end of a line."""
    return _encode(msgspec.to_builtins(value))
