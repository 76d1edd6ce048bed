"""What a run changed, and taking it back."""

from contextlib import closing
from pathlib import Path

from trivet.errors import SetupError
from trivet.log import runs
from trivet.log.journal import Journal
from trivet.records.checks import Tree
from trivet.records.events import Checkpoint, Committed, Noted, Undone
from trivet.text import some
from trivet.workspace.checkpoints import UNCOVERED_FOLDER
from trivet.workspace.ledger import Ledger, Restored
from trivet.workspace.pulse import dead_by
from trivet.workspace.scan import changed_within


class LaterEdits(SetupError):
    def __init__(self, paths: list[str]) -> None:
        super().__init__(
            f"You have edited {some(paths)} since the run, so nothing was undone. "
            "`trivet undo --force` overwrites those edits, and keeps a copy of each."
        )
        self.paths = paths


def undo(folder: Path, *, force: bool = False) -> Restored:
    with runs.exclusive(folder), closing(Journal(folder)) as journal:
        started = journal.started()
        events = [event for event in journal if isinstance(event, Undone | Committed)]
        if started.job == "verify" or any(isinstance(event, Undone) for event in events):
            raise SetupError(f"Run {started.run} has nothing left to undo. `trivet runs` lists the others.")
        ledger = Ledger(Path(started.root), journal)
        start, end = _span(ledger)
        now = ledger.folder.snapshot()
        if ledger.folder.remove_drafts():
            now = ledger.folder.snapshot()
        changes = ledger.checkpoints.changes
        # A file that is already as it was at the start, perhaps from an undo that was cut short, is no later edit.
        pending = {path: before for path, (before, _) in changes(start, end).items() if path in changes(start, now)}
        filled = {
            path for path, before in pending.items() if before is None and changes(start, now)[path].after is None
        }
        target = ledger.checkpoints.derive(now, {path: pending[path] for path in pending.keys() - filled})
        later = [
            path for path, change in changes(end, now).items() if path in changes(now, target) and change.is_of_a_file
        ]
        if later and not force:
            raise LaterEdits(later)
        unseen = _changed_out_of_sight(ledger, end)
        restored = ledger.overwrite(now, target)
        if commits := [event.commit[:10] for event in events if isinstance(event, Committed)]:
            journal.append(Noted(f"The files are back, but commits stay in your history: {', '.join(commits)}"))
        journal.append(Undone())
        ledger.folder.remember()
        return restored._replace(left=sorted({*restored.left, *unseen}))


def diff_of(folder: Path) -> bytes:
    """The agents' changes, without the user's own, as a patch."""
    with closing(Journal(folder)) as journal:
        ledger = Ledger(Path(journal.started().root), journal)
        return ledger.patch(*_span(ledger))


def _span(ledger: Ledger) -> tuple[Tree, Tree]:
    """The folder without the run's work, and with it. Writes nothing to the journal, which a live run may hold."""
    unrecorded, _ = ledger.read_history()
    if unrecorded or not ledger.history.last:
        ledger.history.add(unrecorded or Checkpoint(ledger.folder.snapshot(), "user"))
    assert ledger.history.first
    assert ledger.history.last
    return ledger.without_agents_since(ledger.history.first), ledger.history.last


def _changed_out_of_sight(ledger: Ledger, tree: Tree) -> list[str]:
    """The folders that checkpoints leave out, and in which something changed during the run."""
    journal = ledger.journal
    started = journal.started()
    span = started.time, dead_by(journal.folder, (journal.last() or started).time)
    uncovered = (path for path, entry in ledger.checkpoints.files(tree).items() if entry == UNCOVERED_FOLDER)
    return [path for path in uncovered if changed_within(ledger.root / path, *span)]
