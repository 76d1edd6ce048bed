"""Notices a secret file or hidden check that a running CLI could read: masks are mounted once, as it starts."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from trivet.workspace.workspace import Workspace

SHORTEST_PAUSE = 0.2  # seconds between two looks
PAUSE_PER_COST = 20  # so that watching a large project takes a twentieth of a core


class Unmasked(Exception):
    """The CLI must be started again, behind new masks."""


class Masks:
    def __init__(self, workspace: Workspace, settings: Sequence[Path]) -> None:
        self._workspace, self._concealed = workspace, [*workspace.hidden, *settings]
        self._next_look = 0.0
        self._mounted = self._look()
        self._its_own: set[Path] = set()
        self._slipped = False

    @property
    def seconds_to_next_look(self) -> float:
        return max(0.0, self._next_look - time.monotonic())

    def look(self, *, acted: bool) -> None:
        """`acted`: a new file may be the CLI's own, which it can use until its turn ends. It cannot replace a mask."""
        bare = {path for path, _ in self._look().items() - self._mounted.items()}
        if acted:
            self._its_own |= bare - self._mounted.keys() - {path.resolve() for path in self._workspace.hidden}
        self._slipped = self._slipped or not bare <= self._its_own

    def insist(self) -> None:
        if self._slipped:
            raise Unmasked

    def hold_for_another_turn(self) -> bool:
        self._its_own.clear()
        self.look(acted=False)
        return not self._slipped

    def _look(self) -> dict[Path, tuple[int, int]]:
        """A mask goes with the file that it was mounted on, whose inode number the next file may get."""
        began, found = time.monotonic(), {}
        for path in self._workspace.sandbox.masked(self._concealed):
            with suppress(OSError):
                status = path.stat()
                found[path] = status.st_ino, status.st_ctime_ns
        now = time.monotonic()
        self._next_look = now + max(SHORTEST_PAUSE, PAUSE_PER_COST * (now - began))
        return found
