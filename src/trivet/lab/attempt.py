"""One attempt at one task: from a job and the task's folder, to an outcome and a folder that holds the run."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import msgspec
from msgspec import Struct, structs

from trivet.errors import SetupError
from trivet.home import state_home
from trivet.lab.grading import Grade, grade
from trivet.lab.player import EXIT_SETUP, Order
from trivet.lab.results import GradedRound, Outcome, load
from trivet.lab.tasks import Task, files_of, lay_out, read_task, safety_for, starting_files
from trivet.log import runs
from trivet.log.journal import FILE_NAME, Journal
from trivet.records.checks import Tree
from trivet.records.events import Checkpoint, Gated, RoundEnded
from trivet.records.settings import Settings
from trivet.records.tally import Tally
from trivet.views.result import result_of
from trivet.workspace.checkpoints import Checkpoints

GRACE_SECONDS = 120  # a run that outlives its own limit on time by this much has hung
SECONDS_TO_STOP = 20
ERRORS_FILE = "errors.txt"
COST_FILE = "cost.json"  # of an attempt elsewhere, until its journal arrives


class Job(Struct, frozen=True):
    task: str
    arm: str
    repeat: int
    settings: Settings
    lone: bool = False
    conceal: tuple[str, ...] = ()  # places that hold answers, such as the suite and the other attempts
    allowance: float | None = None  # stands in for a higher cap on cost, when the bench's money runs low


def attempt(job: Job, task_folder: Path, folder: Path, stop: Event | None = None) -> Outcome:
    """Fills `folder`, which must be new. Setting `stop` ends the attempt with KeyboardInterrupt.

    Raises SetupError if the attempt does not count, as when a model could not be reached.
    """
    task, folder = read_task(task_folder), folder.resolve()
    conceal = (*job.conceal, *map(str, (task_folder.resolve(), state_home())))
    folder.mkdir(parents=True)
    with TemporaryDirectory(prefix="trivet-attempt-", ignore_cleanup_errors=True) as scratch:
        root, settings = Path(scratch, "project"), _for_task(job.settings, task)
        lay_out(root, starting_files(task_folder), settings.safety)
        code = _play(
            Order(task.prompt, settings, job.lone, conceal, job.allowance),
            root,
            folder,
            stop or Event(),
        )
    errors = (folder / ERRORS_FILE).read_text(errors="replace").strip()
    if code == EXIT_SETUP or not (run := run_in(folder)):
        raise SetupError(errors or "The run was killed as it began.")

    @cache
    def grade_of(tree: Tree) -> Grade:
        files = files_of(Checkpoints(runs.checkpoints_of(run)), tree)
        return grade(task_folder, files, job.settings.safety, list(map(Path, conceal)))

    return _outcome(job, run, folder, grade_of)


def run_in(folder: Path) -> Path | None:
    return next((journal.parent for journal in folder.glob(f"state/workspaces/*/runs/*/{FILE_NAME}")), None)


def known_cost(folder: Path) -> float:
    """What the attempt in `folder` has spent, however it ended."""
    if not (run := run_in(folder)):
        return load(folder / COST_FILE, float) if (folder / COST_FILE).exists() else 0
    tally = Tally()
    with closing(Journal(run)) as journal:
        for event in journal:
            tally.add(event)
    return tally.known_cost


def _for_task(settings: Settings, task: Task) -> Settings:
    return structs.replace(
        settings,
        checks=settings.checks or task.check,
        checks_from_project=settings.checks_from_project or not settings.checks,
        allow_test_change=(*settings.allow_test_change, *task.allow_test_change),
        safety=safety_for(task, settings.safety),
    )


def _play(order: Order, root: Path, folder: Path, stop: Event) -> int:
    deadline = time.monotonic() + order.settings.max_time + GRACE_SECONDS
    with (folder / ERRORS_FILE).open("w") as errors:
        player = subprocess.Popen(
            [sys.executable, "-P", "-m", "trivet.lab.player"],  # -P: nothing is imported from the workspace
            cwd=root,
            env={**os.environ, "TRIVET_HOME": str(folder / "state")},
            stdin=subprocess.PIPE,
            stdout=errors,
            stderr=errors,
            start_new_session=True,
        )
    assert player.stdin
    try:
        with suppress(BrokenPipeError), player.stdin:
            player.stdin.write(msgspec.json.encode(order) + b"\n")
            player.stdin.flush()
            while player.poll() is None and time.monotonic() < deadline:
                if stop.wait(0.1):
                    raise KeyboardInterrupt
    finally:
        with suppress(subprocess.TimeoutExpired):
            player.wait(SECONDS_TO_STOP)
        player.kill()
    return player.wait()


def _outcome(job: Job, run: Path, folder: Path, grade_of: Callable[[Tree], Grade]) -> Outcome:
    with closing(Journal(run)) as journal:
        events = list(journal)
    result = result_of(events)
    if not result.usage.requests and result.status != "failed":
        raise SetupError(f"The run ended before any model had answered. {result.reason}")
    gates = {event.number: event.result for event in events if isinstance(event, Gated)}
    passed = {event.number: event.passed for event in events if isinstance(event, RoundEnded)}
    final = grade_of([event.tree for event in events if isinstance(event, Checkpoint)][-1])
    return Outcome(
        task=job.task,
        arm=job.arm,
        repeat=job.repeat,
        status="crashed" if result.status == "interrupted" else result.status,
        reason=result.reason,
        solved=final.solved,
        grade=final.reason,
        usage=result.usage,
        priced_usd=known_cost(folder),
        seconds=result.seconds,
        run=str(run.relative_to(folder)),
        rounds=tuple(
            GradedRound(number, gate.tree, gate.status, passed.get(number), grade_of(gate.tree).solved)
            for number, gate in gates.items()
        ),
    )
