"""A workspace's runs, a row each. Only a journal's two ends are read, so long runs cost no more than short ones."""

from contextlib import closing, suppress
from pathlib import Path

from msgspec import Struct

from trivet.errors import SetupError
from trivet.log.journal import Journal
from trivet.log.runs import is_active, size_of
from trivet.records.events import Ended, Noted, Status, Undone
from trivet.views.lines import Line
from trivet.views.result import unfinished
from trivet.views.summary import TONES
from trivet.views.wording import disk, moment

LONGEST_TASK = 200


class Entry(Struct, frozen=True):
    run: str
    status: Status
    reason: str
    job: str = ""
    task: str = ""  # its beginning
    started: float | None = None
    active: bool = False
    undone: bool = False
    size: int = 0  # bytes on disk, without the checkpoints, which a workspace's runs share
    unreadable: bool = False


def entry_of(folder: Path, *, sized: bool = True) -> Entry:
    active = is_active(folder)
    try:
        with closing(Journal(folder)) as journal:
            started, (ended, undone) = journal.started(), _ending(journal)
            last = (journal.last() or started).time
    except SetupError as error:  # one damaged journal must not hide the others
        return Entry(folder.name, "interrupted", str(error), active=active, size=size_of(folder), unreadable=True)
    end = ended or unfinished(active=active)
    head = started.job, started.task[:LONGEST_TASK], started.time
    size = 0 if not sized else _noted_size(folder, last) if end.resumable and not active else size_of(folder)
    return Entry(started.run, end.status, end.reason, *head, active and not ended, undone, size)


def _ending(journal: Journal) -> tuple[Ended | None, bool]:
    """The end that stands, and whether the run was undone. Only an undo's events can follow an end."""
    undone = False
    for event in journal.backwards():
        undone |= isinstance(event, Undone)
        if not isinstance(event, Undone | Noted):
            return event if isinstance(event, Ended) else None, undone
    return None, undone


def _noted_size(folder: Path, last_event: float) -> int:
    """A run that can be resumed keeps its tools' caches, of many thousands of files. They are counted once."""
    note = folder / "size"
    with suppress(OSError, ValueError):
        when, size = note.read_text().split()
        if float(when) == last_event:
            return int(size)
    measured = size_of(folder)
    with suppress(OSError):
        note.write_text(f"{last_event} {measured}")
    return measured


def row(entry: Entry) -> Line:
    when = moment(entry.started) if entry.started else ""
    status = (
        "unreadable" if entry.unreadable else "at work" if entry.active else "undone" if entry.undone else entry.status
    )
    about = entry.task if entry.job == "run" else f"{entry.job} {entry.task}" if entry.job else entry.reason
    tone = "open" if entry.undone else TONES[entry.status]
    label = f"{entry.run}  {status:<12} {when:<16} {disk(entry.size):>8} "
    return Line(about, tone, 0, label, clip=not entry.unreadable, spelt_out=True)
