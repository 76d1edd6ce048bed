"""What `prune` would take away, and what it did."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct

from trivet.home import state_home
from trivet.text import some
from trivet.views import wording
from trivet.views.lines import Line
from trivet.views.wording import counted, disk


class Doomed(Struct, frozen=True):
    """A run that was chosen, and what would go with it."""

    run: str
    root: str = ""  # empty if the journal cannot be read
    gone: bool = False  # its workspace is
    task: str = ""
    last_used: float = 0
    size: int = 0
    changed: tuple[str, ...] = ()  # a run that was cut off has no such list
    undoable: bool = False
    resumable: bool = False
    marks: int = 0
    copies: int = 0  # of files that a restore overwrote
    spared: str = ""  # why it stays after all


class Pruned(Struct):
    removed: list[str] = []
    freed: int = 0
    copies: list[str] = []  # the folders to which they were moved
    notes: list[str] = []


def prospect(chosen: Sequence[Doomed], *, force: bool) -> Iterator[Line]:
    if not chosen:
        yield Line("No run is old enough. --older-than DAYS and --keep N choose others.", depth=0)
    for (root, gone), runs in groupby(chosen, lambda doomed: (doomed.root, doomed.gone)):
        yield Line(wording.folder(root) if root else "Unreadable", "heading", 0, aside="gone" * gone)
        for doomed in runs:
            label = f"{doomed.run}  {'stays' if doomed.spared else 'goes '} {disk(doomed.size):>8} "
            yield Line(doomed.task, label=label, clip=True)
            losses = [doomed.spared] if doomed.spared else _losses(doomed, force=force)
            yield from (Line(loss, "faint" if doomed.spared else "warn", 2, spelt_out=True) for loss in losses)
    if going := [doomed.size for doomed in chosen if not doomed.spared]:
        yield Line(f"To go: {counted(len(going), 'run')} of {disk(sum(going))}, and their checkpoints.", depth=0)


def _losses(doomed: Doomed, *, force: bool) -> Iterator[str]:
    if not doomed.root:
        yield "Its journal cannot be read, so what it changed is not known."
    if doomed.undoable:
        yield f"Can then no longer be undone: {some(doomed.changed) or 'whatever it changed'}"
    if doomed.resumable:
        yield "Can then no longer be resumed."
    if doomed.marks:
        yield f"Deletes {counted(doomed.marks, 'mark')} of yours."
    if doomed.copies:
        copies = f"its copies of {counted(doomed.copies, 'overwritten file')}"
        yield f"Deletes {copies}." if force else f"Moves {copies} to {wording.folder(state_home() / 'copies')}"


def outcome(done: Pruned) -> Iterator[Line]:
    yield from (Line(note, "warn", 0) for note in done.notes)
    yield from (Line(folder, depth=0, label="Copies are in", whole=True) for folder in done.copies)
    if done.removed or done.freed:
        yield Line(f"Removed {counted(len(done.removed), 'run')}, and freed {disk(done.freed)}.", "good", 0)
    else:
        yield Line("Nothing was removed.", depth=0)
