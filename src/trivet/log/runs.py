"""Where runs are kept: TRIVET_HOME/workspaces/WORKSPACE/runs/RUN. A workspace's folder there is its place."""

import fcntl
import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from trivet.errors import SetupError
from trivet.home import state_folder, state_home
from trivet.log.locks import holding, take_if_free

STORE = "checkpoints.git"
_STAMP = "started"


def place_for(root: Path) -> Path:
    return state_home() / "workspaces" / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]


def place_of(run: Path) -> Path:
    return run.parent.parent


def places() -> list[Path]:
    return sorted(folder.parent for folder in state_home().glob("workspaces/*/runs"))


def new_run(root: Path) -> Path:
    if state_home().is_relative_to(root):
        raise SetupError(
            f"The workspace {root} holds trivet's own state ({state_home()}). "
            "Run trivet in a project's folder, or set TRIVET_HOME to a folder outside it."
        )
    return state_folder("workspaces", place_for(root).name, "runs", secrets.token_hex(4))


def runs_of(root: Path) -> list[Path]:
    """The folders of a workspace's runs, newest first."""
    return runs_in(place_for(root))


def runs_in(place: Path) -> list[Path]:
    begun = {}
    for run in place.glob("runs/*"):
        with suppress(FileNotFoundError, NotADirectoryError):
            begun[run] = began_at(run)
    return sorted(begun, key=begun.__getitem__, reverse=True)


def began_at(run: Path) -> float:
    return (run / _STAMP).stat().st_mtime


def never_begun(place: Path) -> list[Path]:
    return [run for run in place.glob("runs/*") if not (run / _STAMP).exists()]


def mark_started(run: Path) -> None:
    (run / _STAMP).touch()


def find_run(root: Path, name: str | None = None) -> Path:
    """The run whose id starts with `name`, in any workspace; or else this workspace's latest."""
    if name is None:
        if not (runs := runs_of(root)):
            raise SetupError(no_run_in(root))
        return runs[0]
    found = list(state_home().glob(f"workspaces/*/runs/{name.lower()}*/{_STAMP}")) if name.isalnum() else []
    if len(found) != 1:
        problem = "More than one run starts with" if found else "There is no run"
        raise SetupError(f"{problem} {name!r}. `trivet runs` lists the runs of this workspace.")
    return found[0].parent


def no_run_in(root: Path) -> str:
    if above := next(filter(runs_of, root.parents), None):
        return f"There is no run in {root}, but there is in {above}. Go there, or name that folder with -C."
    return f'There is no run in {root} yet. Start one with: trivet run "your task"'


def checkpoints_of(run: Path) -> Path:
    """One store serves all the runs of a workspace."""
    return place_of(run) / STORE


def size_of(folder: Path | str) -> int:
    """The bytes that a folder's content takes on disk. What vanishes or cannot be read counts as nothing."""
    size, folders = 0, [folder]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                size += entry.stat(follow_symlinks=False).st_blocks * 512
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
    return size


@contextmanager
def exclusive(run: Path) -> Iterator[None]:
    """Hold the run's workspace. The system lets go of the lock when the process dies, however it dies."""
    with (place_of(run) / "lock").open("a+") as lock:
        with holding(place_of(run), fcntl.LOCK_SH):
            if not run.exists():
                raise SetupError(f"Run {run.name} has just been pruned. `trivet runs` lists the others.")
            # Whoever only looks at the lock shares it for a moment, and that is no reason to refuse.
            while not take_if_free(lock, fcntl.LOCK_EX):
                if not take_if_free(lock, fcntl.LOCK_SH):
                    lock.seek(0)
                    raise SetupError(_busy(lock.read()))
                fcntl.flock(lock, fcntl.LOCK_UN)
            lock.truncate(0)
            lock.write(run.name)
            lock.flush()
        yield


@contextmanager
def at_rest(place: Path) -> Iterator[None]:
    """Inside, no run is at work in the workspace, and one that starts waits."""
    with holding(place, fcntl.LOCK_EX):
        if run := at_work_in(place):
            raise SetupError(_busy(run))
        yield


def at_work_in(place: Path) -> str | None:
    with suppress(FileNotFoundError), (place / "lock").open() as lock:
        return None if take_if_free(lock, fcntl.LOCK_SH) else lock.read()
    return None


def is_active(run: Path) -> bool:
    return at_work_in(place_of(run)) == run.name


def _busy(run: str) -> str:
    return f"Run {run} is at work in this workspace. Wait for it, stop it, or use another checkout."
