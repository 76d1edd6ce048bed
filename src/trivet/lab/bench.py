"""Attempts whatever a results folder still lacks."""

import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Event

from trivet.lab.attempt import Job, attempt
from trivet.lab.results import OUTCOME_FILE, Outcome, Results, save


def jobs_left(results: Results, conceal: Sequence[str]) -> list[Job]:
    """Task by task, so that what is done at any moment is paired."""
    bench = results.bench()
    return [
        Job(task, name, repeat, arm.settings, arm.lone, (*conceal, str(results.folder)))
        for repeat in range(1, bench.repeats + 1)
        for task in bench.tasks
        for name, arm in bench.arms.items()
        if not (results.attempt_folder(name, task, repeat) / OUTCOME_FILE).exists()
    ]


def run_jobs(results: Results, jobs: Sequence[Job], at_once: int, on_outcome: Callable[[Outcome], None]) -> None:
    stop = Event()

    def do(job: Job) -> Outcome:
        folder = results.attempt_folder(job.arm, job.task, job.repeat)
        shutil.rmtree(folder, ignore_errors=True)
        save(folder / OUTCOME_FILE, outcome := attempt(job, results.task_folder(job.task), folder, stop))
        return outcome

    with ThreadPoolExecutor(at_once) as pool:
        try:
            for done in as_completed([pool.submit(do, job) for job in jobs]):
                on_outcome(done.result())
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
