"""Sets a bench up in a results folder, and works out what that folder still lacks."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import structs

from trivet.errors import SetupError
from trivet.home import state_folder
from trivet.lab.arms import GATE
from trivet.lab.attempt import Job
from trivet.lab.results import OUTCOME_FILE, Bench, Results, save
from trivet.lab.suites import Suite, admit
from trivet.lab.tasks import read_task
from trivet.log.locks import take_if_free
from trivet.records.safety import Safety
from trivet.records.settings import Settings

LOCK_FILE = "lock"


def default_folder(suite: Path, settings: Settings) -> Path:
    """The same command comes back to the same folder."""
    digest = hashlib.sha256(os.fsencode(suite) + msgspec.json.encode(settings, order="sorted")).hexdigest()
    return state_folder("bench") / f"{suite.name.partition('.')[0]}-{digest[:8]}"


@contextmanager
def claimed(folder: Path) -> Iterator[Results]:
    results = Results(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if not results.bench_file.exists() and any(path.name != LOCK_FILE for path in folder.iterdir()):
        raise SetupError(f"{folder} holds other files than a bench's. Give a new or empty folder as --out.")
    with (folder / LOCK_FILE).open("w") as lock:
        if not take_if_free(lock):
            raise SetupError(f"Another bench is at work in {folder}. Wait for it, or give another --out.")
        if not results.bench_file.exists():
            save(results.bench_file, Bench((), {}))
        yield results


def admit_all(suite: Suite, results: Results, safety: Safety, at_once: int) -> Iterator[tuple[str, str | None]]:
    """Each task's name, with its flaw if it has one."""
    with ThreadPoolExecutor(at_once) as pool:
        yield from pool.map(lambda name: (name, admit(name, suite[name](), results, safety)), suite)


def enter(wanted: Bench, results: Results) -> None:
    """A folder can gain tasks, arms and repeats. An arm that has outcomes cannot change."""
    known = results.bench()
    for name in {outcome.arm for outcome in results.outcomes()} & wanted.arms.keys() & known.arms.keys():
        before, now = (structs.asdict(bench.arms[name].settings) for bench in (known, wanted))
        if changed := [setting for setting in now if now[setting] != before[setting]]:
            raise SetupError(
                f"{results.folder} holds attempts of {name} with other settings ({', '.join(changed)}). "
                "Give the same ones to go on, or another --out."
            )
    tasks = tuple(dict.fromkeys(known.tasks + wanted.tasks))
    save(results.bench_file, Bench(tasks, known.arms | wanted.arms, max(known.repeats, wanted.repeats)))


def jobs_of(wanted: Bench, results: Results, suite: Path) -> list[Job]:
    """Task by task, so that what is done at any moment is paired."""
    unchecked = without_check(wanted, results)
    return [
        Job(task, name, repeat, arm.settings, arm.lone, (str(suite), str(results.folder)))
        for repeat in range(1, wanted.repeats + 1)
        for task in wanted.tasks
        for name, arm in wanted.arms.items()
        if name != GATE or task not in unchecked
    ]


def without_check(wanted: Bench, results: Results) -> list[str]:
    """The tasks that the gate's arm cannot attempt. A detected check that starts red only has to get no worse."""
    if GATE not in wanted.arms or wanted.arms[GATE].settings.checks:
        return []
    return [task for task in wanted.tasks if not read_task(results.task_folder(task)).check]


def undone(jobs: Sequence[Job], results: Results) -> list[Job]:
    return [job for job in jobs if not (results.attempt_folder(job.arm, job.task, job.repeat) / OUTCOME_FILE).exists()]
