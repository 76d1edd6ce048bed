"""Notices a secret file or hidden check that a running CLI could read: masks are mounted once, as it starts."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from trivet.workspace.workspace import Workspace

SHORTEST_PAUSE = 0.2  # seconds between two looks
PAUSE_PER_COST = 20  # so that watching a large project takes a twentieth of a core

_WITHOUT_READING = getattr(os, "O_PATH", os.O_RDONLY | os.O_NONBLOCK)


class Unmasked(Exception):
    """The CLI must be started again, behind new masks. The message is a path that lacks one."""


class Masks:
    def __init__(self, workspace: Workspace, settings: Sequence[Path]) -> None:
        self._workspace, self._concealed = workspace, [*workspace.hidden, *settings]
        self._next_look = 0.0
        self._its_own: set[Path] = set()
        self._slipped: set[Path] = set()
        self._mounted: dict[Path, int] = {}  # held open, or a file's replacement could get its inode number
        for path in self._needed():
            with suppress(OSError):
                self._mounted[path] = os.open(path, _WITHOUT_READING)

    @property
    def seconds_to_next_look(self) -> float:
        return max(0.0, self._next_look - time.monotonic())

    def look(self, *, acted: bool) -> None:
        """`acted`: a new file may be the CLI's own, which it can use until its turn ends. It cannot replace a mask."""
        bare = {path for path in self._needed() if self._is_bare(path)}
        if acted:
            hidden = {path.resolve() for path in self._workspace.hidden}
            self._its_own |= bare - self._slipped - self._mounted.keys() - hidden
        self._slipped = bare - self._its_own

    def insist(self) -> None:
        if self._slipped:
            raise Unmasked(min(self._slipped))

    def hold_for_another_turn(self) -> bool:
        self._its_own.clear()
        self.look(acted=False)
        return not self._slipped

    def close(self) -> None:
        while self._mounted:
            os.close(self._mounted.popitem()[1])

    def _needed(self) -> set[Path]:
        began = time.monotonic()
        paths = self._workspace.sandbox.masked(self._concealed)
        now = time.monotonic()
        self._next_look = now + max(SHORTEST_PAUSE, PAUSE_PER_COST * (now - began))
        return paths

    def _is_bare(self, path: Path) -> bool:
        """A mask outlasts any change within its file or folder, but not the name's removal, even if it is put back."""
        try:
            status = path.stat()
        except OSError:
            return False
        if (held := self._mounted.get(path)) is None or not os.path.samestat(status, os.fstat(held)):
            return True
        return os.path.realpath(f"/proc/self/fd/{held}").endswith(" (deleted)")
