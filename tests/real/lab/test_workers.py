"""Real workers and a real Redis, with a scripted model."""

import pickle
import threading

import pytest
import rq
from lab.rig import add_task

from trials.channel_kit import RedisServer
from trials.workers import with_a_worker_killed, workers
from trivet.errors import SetupError
from trivet.lab.attempt import Job
from trivet.lab.remote.queue import open_queue
from trivet.lab.remote.sender import Sender
from trivet.lab.results import Results
from trivet.lab.tasks import files_of
from trivet.log.runs import checkpoints_of
from trivet.records.settings import Settings
from trivet.workspace.checkpoints import Checkpoints


@pytest.fixture
def server(tmp_path):
    with RedisServer(tmp_path / "redis") as server:
        yield server


def test_a_killed_workers_task_is_made_again_and_counted_once(project, server):
    report = with_a_worker_killed(project, server.url, tasks=3, patience=10)
    assert [(it["task"], it["solved"]) for it in report["outcomes"]] == [(f"sum-{n}", True) for n in range(3)]
    results = Results(project.root.parent / "out")
    assert list(results.abandoned.iterdir())
    last = results.outcomes()[-1]
    store = Checkpoints(checkpoints_of(results.attempt_folder(last.arm, last.task, 1) / last.run))
    assert b"sum(prices)" in files_of(store, last.rounds[0].tree)["shop.py"].content


def test_the_queue_cannot_make_a_worker_run_other_code(project, server):
    trace, queue = project.root / "trace", open_queue(server.url, "bench")

    class Pickled:
        def __reduce__(self):
            return open, (str(trace), "w")

    project.env["PYTHONPATH"] = str(project.root)
    project.put({"hook.py": f"open({str(trace)!r}, 'w')\ndef call(*_):\n    pass\n"})
    hook = rq.Callback("hook.call")
    named, pickled = (queue.enqueue_call("hook.call", on_success=hook, on_failure=hook) for _ in range(2))
    queue.connection.hset(pickled.key, mapping=dict.fromkeys(("data", "meta"), pickle.dumps(Pickled())))
    job = Job("sum", "harness", 1, Settings(model=f"acp:touch {trace}"))
    with workers(project, server.url, 1), pytest.raises(SetupError, match="--allow-model"):
        Sender(queue, patience=60).attempt(job, add_task(project), project.root.parent / "attempt", threading.Event())
    assert "no message of trivet's" in named.latest_result().return_value["ending"]
    assert not trace.exists()


def test_a_worker_that_cannot_grade_a_task_does_not_attempt_it(project, server):
    job, sender = (
        Job("sum", "lone", 1, Settings(model="openai-chat:generator")),
        Sender(open_queue(server.url, "bench"), 60),
    )
    with workers(project, server.url, 1), pytest.raises(SetupError, match="cannot be graded here"):
        sender.attempt(
            job, add_task(project, grade="absent-runner"), project.root.parent / "attempt", threading.Event()
        )
    assert not project.server.requests


def test_a_worker_stops_spending_when_its_bench_stops(project, server):
    stop, released = threading.Event(), threading.Event()
    job = Job("sum", "lone", 1, Settings(model="openai-chat:generator", without=("planner", "evaluator")), lone=True)
    sender, folder = Sender(open_queue(server.url, "bench"), patience=10), project.root.parent / "attempt"
    project.server.script("generator", lambda _: stop.set() or released.wait(120))
    with workers(project, server.url, 1) as (worker,):
        with pytest.raises(KeyboardInterrupt):
            sender.attempt(job, add_task(project), folder, stop)
        assert "stopped waiting" in worker.stderr.readline()
