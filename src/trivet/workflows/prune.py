"""Choosing old runs, and removing them with the checkpoints that only they need."""

import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from trivet.errors import SetupError
from trivet.home import state_folder
from trivet.log import runs
from trivet.log.journal import Journal
from trivet.log.marks import marks_of
from trivet.log.sqlite import NewerFormat
from trivet.records.events import Lent
from trivet.views.listing import LONGEST_TASK
from trivet.views.pruning import Doomed, Pruned
from trivet.views.result import read_result
from trivet.views.wording import counted
from trivet.workspace.checkpoints import Checkpoints, require_known_format
from trivet.workspace.collection import keep_only, named_in

DAY = 24 * 3600
COPIES = "replaced"
RUBBISH = "rubbish-"
UNFINISHED = "pruning"  # stands in a workspace's folder until its checkpoints have been freed


@dataclass(frozen=True)
class Choice:
    older_than: float = 0  # seconds since a run's last event
    keep: int = 0  # the latest of each workspace
    named: Sequence[Path] = ()  # if any, just these
    force: bool = False  # marks and copies go too


Plan = dict[Path, list[Doomed]]  # by the folder that holds a workspace's runs


def survey(root: Path | None, choice: Choice) -> Plan:
    """Changes nothing. Covers one workspace and those that are gone, or with None every one."""
    plan = _chosen(root, choice)
    for place in plan:
        require_known_format(place / runs.STORE)
    return plan


def _chosen(root: Path | None, choice: Choice) -> Plan:
    if choice.named:
        places = dict.fromkeys(runs.place_of(run) for run in choice.named)
        return {place: [_assess(run, choice) for run in choice.named if run.is_relative_to(place)] for place in places}
    plan = {}
    for place in runs.places():
        folders, unfinished = runs.runs_in(place), (place / UNFINISHED).exists()
        covered = root is None or place == runs.place_for(root) or _is_gone(folders)
        old = (run for run in folders[choice.keep :] if max(0, time.time() - _last_used(run)) >= choice.older_than)
        if (chosen := [_assess(run, choice) for run in old] if covered else []) or unfinished:
            plan[place] = chosen
    return plan


def prune(plan: Plan, choice: Choice) -> Pruned:
    done = Pruned()
    for place, chosen in plan.items():
        if not (going := [each for each in chosen if not each.spared]) and not (place / UNFINISHED).exists():
            continue
        try:
            with runs.at_rest(place):
                before = runs.size_of(place)
                (place / UNFINISHED).touch()
                try:
                    _discard(place, _still_doomed(place, going, choice, done))
                    _free_checkpoints(place)
                    (place / UNFINISHED).unlink()
                finally:
                    done.freed += max(0, before - runs.size_of(place))
        except SetupError as error:
            done.notes.append(str(error))
    return done


def _assess(run: Path, choice: Choice) -> Doomed:
    copies = sum(not path.is_dir() for path in (run / COPIES).rglob("*"))
    try:
        result, marks = read_result(run), len(marks_of(run))
        with closing(Journal(run)) as journal:
            on_loan = any(loan.tree for loan in list(journal.only(Lent))[-1:]) and not result.undone
    except SetupError as error:
        # Nobody can tell what such a run still holds, so it goes only by its name.
        spared = str(error) if isinstance(error, NewerFormat) else ""
        spared = spared or ("" if choice.named else f"It cannot be read. `trivet prune {run.name}` removes it.")
        return Doomed(run.name, size=runs.size_of(run), copies=copies, spared=spared)
    gone = not Path(result.root).is_dir()
    busy = runs.at_work_in(runs.place_of(run))
    reasons = (
        (busy, "It is at work." if busy == run.name else f"Run {busy} is at work in its workspace."),
        (on_loan and not (gone and choice.force), "It was cut off with your folder on loan. Resume it or undo it."),
        (marks and not choice.force, f"It has {counted(marks, 'mark')} of yours. --force removes it too."),
    )
    left_work = bool(result.changed) or result.status == "interrupted"
    return Doomed(
        run.name,
        root=result.root,
        gone=gone,
        task=result.task[:LONGEST_TASK],
        last_used=_last_used(run),
        size=runs.size_of(run),
        changed=result.changed,
        undoable=left_work and not result.undone and result.job != "verify",
        resumable=result.resumable,
        marks=marks,
        copies=copies,
        spared=next((reason for holds, reason in reasons if holds), ""),
    )


def _last_used(run: Path) -> float:
    with suppress(SetupError), closing(Journal(run)) as journal:
        if last := journal.last():
            return last.time
    return runs.began_at(run)


def _is_gone(folders: list[Path]) -> bool:
    for run in folders:
        with suppress(SetupError), closing(Journal(run)) as journal:
            return not Path(journal.started().root).is_dir()
    return False


def _still_doomed(place: Path, going: list[Doomed], choice: Choice, done: Pruned) -> Iterator[Path]:
    """A run may have been resumed, undone or marked while the question waited."""
    for doomed in going:
        if not (run := place / "runs" / doomed.run).exists():
            continue
        if structs.replace(_assess(run, choice), size=doomed.size) != doomed:
            done.notes.append(f"Run {run.name} has changed since it was listed, so it stays.")
            continue
        if doomed.copies and not choice.force:
            done.copies.append(str(_rescue(run)))
        yield run
        done.removed.append(run.name)
    # These never began. A young one may be beginning now.
    yield from (run for run in runs.never_begun(place) if time.time() - run.stat().st_mtime > DAY)


def _rescue(run: Path) -> Path:
    rescued = Path(tempfile.mkdtemp(prefix=f"{run.name}-", dir=state_folder("copies")))
    return (run / COPIES).rename(rescued)


def _discard(place: Path, folders: Iterable[Path]) -> None:
    """Each goes in one step. The clean-up of a temporary folder copes with the read-only folders that tools leave."""
    left_by_a_kill = list(place.glob(f"{RUBBISH}*"))
    for batch in (left_by_a_kill, folders):
        with tempfile.TemporaryDirectory(prefix=RUBBISH, dir=place) as rubbish:
            for folder in batch:
                folder.rename(Path(rubbish, folder.name))


def _free_checkpoints(place: Path) -> None:
    if not (store := place / runs.STORE).exists():
        return
    checkpoints, names = Checkpoints(store), set()
    if not (kept := runs.runs_in(place)):
        _discard(place, [store])
        return
    for run in kept:
        try:
            with closing(Journal(run)) as journal:
                names |= named_in(journal.stored())
        except SetupError as error:
            raise SetupError(f"No checkpoint was freed, since run {run.name} may need any of them. {error}") from None
    keep_only(checkpoints, names)
