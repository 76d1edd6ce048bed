"""Finds, pauses and ends what commands started. As a script, it ends the family of a mark and sessions."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

MARK = "TRIVET_COMMAND"
_SWEEPS = 50  # a process may fork while it is being found

Census = Callable[[], set[psutil.Process]]


class Family:
    """The processes that have a mark in their environment or are in a command's session, with all their kin."""

    def __init__(self, mark: str, sessions: Iterable[int] = (), strangers: Iterable[int] = ()) -> None:
        self.sessions = set(sessions)  # each command starts one of its own
        self._mark = mark
        self._strangers = set(strangers)  # older than the mark; skipping them keeps a census cheap

    def census(self) -> set[psutil.Process]:
        kin: dict[psutil.Process, set[int]] = {}
        family = set(self.sessions)
        for pid in self._candidates():
            with suppress(psutil.Error, OSError):
                process, session = psutil.Process(pid), os.getsid(pid)
                if is_alive(process):
                    kin[process] = {pid, process.ppid(), session}
                    if session in family or _environment(process).get(MARK, "").startswith(self._mark):
                        family |= {pid, session}
        # The number of an empty session may be given to a stranger.
        self.sessions &= {relative for relatives in kin.values() for relative in relatives}
        found: set[psutil.Process] = set()
        while more := {process for process, relatives in kin.items() if relatives & family} - found:
            found |= more
            family |= {process.pid for process in more}
        return found

    def _candidates(self) -> Iterator[int]:
        """Looks twice, since a daemon forks and leaves while the first list is being read."""
        first = set(psutil.pids())
        self._strangers &= first
        if newcomers := first - self._strangers:
            yield from newcomers
            yield from set(psutil.pids()) - first


def _environment(process: psutil.Process) -> dict[str, str]:
    """It reads as empty for a moment while a process starts a new program."""
    for _ in range(_SWEEPS):
        if process.cmdline() or process.status() not in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
            break
        time.sleep(0.001)
    return process.environ()


def is_alive(process: psutil.Process) -> bool:
    """A process whose first thread has ended looks like a zombie while its other threads run."""
    try:
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.Error:
        return False


def end(census: Census) -> None:
    for _ in range(_SWEEPS):
        if not (doomed := census()):
            return
        # All are stopped first, so that none reacts to another's death.
        for act in (psutil.Process.suspend, psutil.Process.kill):
            for process in doomed:
                with suppress(psutil.Error):
                    act(process)


class Pause:
    """Stops a session's processes, and notices if one runs nonetheless: a timer can send it SIGCONT."""

    def __init__(self, census: Census) -> None:
        self._census = census
        self._stopped: set[psutil.Process] = set()
        self._activity: dict[psutil.Process, tuple[str, int]] = {}
        for _ in range(_SWEEPS):
            earlier, self._activity = self._activity, self._observe()
            awake = {process for process, (status, _) in self._activity.items() if status != psutil.STATUS_STOPPED}
            if not awake and self._activity == earlier:
                break
            self._stopped |= awake
            for process in awake:
                with suppress(psutil.Error):
                    process.suspend()
            time.sleep(0.001)

    def was_broken(self) -> bool:
        asleep = (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP, psutil.STATUS_DISK_SLEEP)
        return bool(self._activity) and (
            self._observe() != self._activity or any(status not in asleep for status, _ in self._activity.values())
        )

    def mapped_inodes(self) -> set[int]:
        """Of the files that these processes could write through memory. Only Linux tells."""
        inodes: set[int] = set()
        for process in self._activity:
            with suppress(OSError):
                rows = map(bytes.split, Path(f"/proc/{process.pid}/maps").read_bytes().split(b"\n")[:-1])
                inodes.update(int(row[4]) for row in rows if row[1].endswith(b"s"))
        return inodes

    def lift(self) -> None:
        for process in self._stopped:
            with suppress(psutil.Error):
                process.resume()

    def _observe(self) -> dict[psutil.Process, tuple[str, int]]:
        activity: dict[psutil.Process, tuple[str, int]] = {}
        for process in self._census():
            with suppress(psutil.Error):
                activity[process] = (process.status(), sum(process.num_ctx_switches()))
        return activity


if __name__ == "__main__":
    end(Family(sys.argv[1], map(int, sys.argv[2:])).census)
