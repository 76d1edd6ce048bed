"""Has an evaluator judge a stored round again, in a scratch copy of its files.

Each replay is journalled as a run of its own, so every view of a run can show it.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct, structs

from trivet.errors import LimitReached, SetupError, Unverifiable
from trivet.lab.calibration.rounds import StoredRound
from trivet.log import runs
from trivet.log.journal import Journal
from trivet.models.model import ContextOverflow, ModelError, ModelMisconfigured
from trivet.records.events import Checkpoint, Contracted, Ended, Event, Gated, Judged, Noted, Started
from trivet.records.messages import Usage
from trivet.records.settings import Settings
from trivet.roles.stage import Stage
from trivet.workflows.judging import decide
from trivet.workflows.run import staged_for
from trivet.workflows.session import Conclusion, conclude, load_models, set_stage
from trivet.workspace.checkpoints import EMPTY_TREE, Checkpoints
from trivet.workspace.folder import Folder
from trivet.workspace.sandbox.origin import link_installed


class NotHeard(Exception):
    """The provider failed or refused, which says nothing of the judge."""


class Judging(Struct, frozen=True):
    passed: bool | None  # None: no verdict
    reason: str
    usage: Usage
    seconds: float
    log: str  # the replay's folder


@dataclass(frozen=True)
class Replayer:
    folder: Path  # the replays are listed as this folder's runs
    conceal: Sequence[Path]
    on_event: Callable[[Event], None]  # may raise, to abandon the replay

    def replay(self, stored: StoredRound, settings: Settings) -> Judging:
        models = load_models(settings, ("evaluator",))
        with (
            TemporaryDirectory(prefix="trivet-replay-", ignore_cleanup_errors=True) as scratch,
            closing(Journal(runs.new_run(self.folder))) as journal,
        ):
            root = Path(scratch, Path(stored.started.root).name or "project").resolve()
            settings = _settings_for(stored, root, settings)
            _copy_round(stored, root, journal)
            if settings.safety.copy_of:
                link_installed(Path(settings.safety.copy_of), root)
            task, rules = stored.started.task, stored.started.rules
            started = journal.append(Started(journal.folder.name, "verify", str(root), task, rules, settings))
            runs.mark_started(journal.folder)
            stage = set_stage(journal, started, models, None, self.conceal)
            journal.append(Noted(f"This is a replay of round {stored.number} of run {stored.run.name}."))
            journal.append(Checkpoint(stored.first, "user"))
            journal.append(Checkpoint(stage.workspace.folder.snapshot(), "generator"))
            journal.listeners.append(self.on_event)
            conclude(staged_for(stored.plan, stage) if stored.plan else stage, lambda stage: _judge(stage, stored))
            return _judging(journal)


def _settings_for(stored: StoredRound, root: Path, chosen: Settings) -> Settings:
    """The stored run says what is judged. Who judges, and what its commands may reach, is chosen now."""
    old, old_root = stored.started.settings, stored.started.root
    checkout = stored.checkout if stored.checkout and Path(stored.checkout).is_dir() else None
    return structs.replace(
        chosen,
        without=(),
        checks=old.checks,
        checks_from_project=old.checks_from_project,
        hidden_checks=(*old.hidden_checks, *(check.replace(old_root, str(root)) for check in old.hidden_checks)),
        serve=old.serve,
        rubric=old.under(stored.plan).rubric if stored.plan else None,
        safety=structs.replace(chosen.safety, copy_of=checkout),
    )


def _copy_round(stored: StoredRound, root: Path, journal: Journal) -> None:
    source, tree = Checkpoints(runs.checkpoints_of(stored.run)), stored.case.gate.tree
    trees = "".join(f"{each}\n" for each in (stored.first, stored.case.start, tree))
    pack = source.git("pack-objects", "--quiet", "--revs", "--stdout", stdin=trees.encode())
    Checkpoints(runs.checkpoints_of(journal.folder)).git("unpack-objects", "-q", stdin=pack)
    root.mkdir()
    Folder(root, source).put_back(EMPTY_TREE, tree)


def _judge(stage: Stage, stored: StoredRound) -> Conclusion:
    journal, case = stage.journal, stored.case
    journal.append(Contracted(1, "The task", tuple(case.criteria), ()))
    journal.append(Gated(1, case.gate))
    try:
        ended = journal.append(decide(stage, 1, case, ()))
    except LimitReached:
        raise Unverifiable("It reached the limit on one judging's cost or time.") from None
    except ContextOverflow:
        raise
    except ModelMisconfigured as error:
        raise SetupError(f"{error} The verdicts so far are kept: run the same command again.") from None
    except ModelError as error:
        raise NotHeard(f"Round {stored.number} of run {stored.run.name} was skipped. {error}") from None
    return Conclusion("passed" if ended.passed else "failed", ended.reason)


def _judging(journal: Journal) -> Judging:
    ended, judged = journal.last(), journal.find(Judged, 1)
    if not isinstance(ended, Ended) or ended.status == "interrupted":
        raise KeyboardInterrupt
    passed = ended.status == "passed" if judged else None
    return Judging(passed, ended.reason, journal.tally.usage, journal.tally.seconds, str(journal.folder))
