"""The schedule, over attempts that only spend."""

import random
import threading
from contextlib import suppress

import pytest
from msgspec import structs

from trivet.errors import LimitReached, SetupError
from trivet.lab.attempt import Job
from trivet.lab.results import Outcome, Results, Void
from trivet.lab.schedule import Limits, Schedule
from trivet.records.messages import Usage
from trivet.records.settings import Settings

REQUEST = 0.25


def jobs(count):
    return [Job(str(task), "harness", 1, Settings(max_cost=2)) for task in range(count)]


def outcome_of(job, folder, cost):
    folder.mkdir(parents=True)
    rest = {"status": "failed", "reason": "", "solved": False, "grade": "", "seconds": 0, "run": ""}
    return Outcome(task=job.task, arm=job.arm, repeat=1, usage=Usage(cost_usd=cost), **rest)


@pytest.mark.parametrize("seed", range(20))
def test_the_total_cap_holds_and_cuts_no_counted_attempt_short(tmp_path, monkeypatch, seed):
    dice, bills = random.Random(seed), []
    needs = {job.task: dice.randint(1, 8) * REQUEST for job in jobs(20)}
    limits = Limits(at_once=dice.randint(1, 8), total_cost=dice.uniform(1, 40))

    def spend(job, _task, folder, _stop):
        bills.append(cost := min(needs[job.task], -(-(job.allowance or 2) // REQUEST) * REQUEST))
        outcome = outcome_of(job, folder, cost)
        (folder / "bill").write_text(str(cost))
        return outcome

    monkeypatch.setattr("trivet.lab.schedule.known_cost", lambda folder: float((folder / "bill").read_text()))
    results = Results(tmp_path)
    with suppress(LimitReached):
        list(Schedule(results, limits, spend).play(jobs(20)))
    assert sum(bills) <= limits.total_cost + REQUEST
    assert all(outcome.usage.cost_usd == needs[outcome.task] for outcome in results.outcomes())
    assert len(results.outcomes()) == 20 or sum(bills) >= limits.total_cost
    assert len(results.voids()) <= 1
    assert Schedule(results, limits, spend).spent == sum(bills)


def test_the_priced_part_of_an_unknown_cost_counts_in_the_next_sitting(tmp_path):
    def attempt(job, task_folder, folder, stop):
        return structs.replace(outcome_of(job, folder, None), priced_usd=1.5)

    list(Schedule(Results(tmp_path), Limits(), attempt).play(jobs(2)))
    assert Schedule(Results(tmp_path), Limits()).spent == 3


def test_jobs_run_side_by_side(tmp_path):
    together = threading.Barrier(3, timeout=60)

    def meet(job, _task, folder, _stop):
        together.wait()
        return outcome_of(job, folder, 0)

    assert len(list(Schedule(Results(tmp_path), Limits(at_once=3), meet).play(jobs(6)))) == 6


def test_a_lasting_outage_stops_the_bench(tmp_path):
    def fail(*_):
        raise SetupError("The server is down.")

    ends = []
    with pytest.raises(LimitReached, match="3 tasks in a row"):
        ends.extend(Schedule(Results(tmp_path), Limits(), fail).play(jobs(9)))
    assert ends == [Void(job.task, job.arm, "The server is down.") for job in jobs(3)]


def test_tasks_that_never_count_do_not_block_the_rest(tmp_path):
    def refuse_the_first_three(job, _task, folder, _stop):
        if job.task in "012":
            raise SetupError("Refused.")
        return outcome_of(job, folder, 0)

    results = Results(tmp_path)
    assert len(list(Schedule(results, Limits(), refuse_the_first_three).play(jobs(1) * 5))) == 5
    for _ in range(2):
        with suppress(LimitReached):
            left = [job for job in jobs(6) if job.task not in {it.task for it in results.outcomes()}]
            list(Schedule(results, Limits(), refuse_the_first_three).play(left))
    assert len(results.outcomes()) == 3
