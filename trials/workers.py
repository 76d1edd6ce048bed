"""python -m trials.workers

A scripted model's attempts on workers with homes of their own, through a real Redis. One worker is killed mid-task.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import psutil
from kit import script
from kit.project import BIN, MEND, Project
from lab.rig import add_task, bench_line

from trials.channel_kit import RedisServer, eventually
from trivet.lab.attempt import Job, attempt
from trivet.lab.remote.queue import open_queue
from trivet.lab.remote.sender import Sender
from trivet.lab.remote.worker import Terms, serve
from trivet.records.safety import Safety
from trivet.records.settings import Settings

KEY = "sk-only-the-workers-have-this"
ALONE = ("--without=planner", "--without=evaluator")


def mends(request):
    return script.finish() if request.results else MEND


@contextmanager
def workers(project, url, count):
    started = []
    try:
        for number in range(count):
            (home := project.root.parent / f"worker-{number}").mkdir()
            own = {"HOME": str(home), "TRIVET_HOME": str(home / "state"), "TMPDIR": str(home), "OPENAI_API_KEY": KEY}
            line = [BIN / "trivet", "worker", "--url", url]
            started.append(subprocess.Popen(line, cwd=home, env=project.env | own, stderr=subprocess.PIPE, text=True))
        for worker in started:
            assert "Waiting" in (said := worker.stderr.readline()), said + worker.stderr.read()
        yield started
    finally:
        for worker in started:
            worker.kill()
            worker.communicate()


def with_a_worker_killed(project, url, tasks, patience):
    """Returns the bench's report."""
    first, killed = threading.Lock(), threading.Event()
    for number in range(tasks):
        add_task(project, f"sum-{number}")
    with workers(project, url, 3) as started:

        def kills_a_worker_once(request):
            if request.results and first.acquire(blocking=False):
                next(worker for worker in started if _is_running_a_player(worker)).kill()
                killed.set()
            return mends(request)

        project.server.script("generator", kills_a_worker_once)
        line = [
            BIN / "trivet",
            *bench_line(project, "run", *ALONE, f"--url={url}", "--jobs=3", f"--patience={patience}"),
        ]
        keyless = {name: value for name, value in project.env.items() if not name.startswith("OPENAI")}
        done = subprocess.run(line, cwd=project.root, env=keyless, capture_output=True, text=True, timeout=900)
    assert (done.returncode, killed.is_set()) == (0, True), done.stderr
    return json.loads(done.stdout)


def _is_running_a_player(worker):
    return any("trivet.lab.player" in child.cmdline() for child in psutil.Process(worker.pid).children())


def overhead(project, url, trips=50):
    """Round trips to a worker that hands back a stored attempt at once, so that only the travel takes time."""
    os.environ.clear()
    os.environ.update(project.env)
    project.server.script("generator", mends)
    settings = Settings(model="openai-chat:generator", without=("planner", "evaluator"), yes=True)
    job, task, top = Job("sum", "gate", 1, settings), add_task(project), project.root.parent
    stored = attempt(job, task, top / "stored")
    worker = get_context("spawn").Process(target=_hand_back, args=(url, stored, top / "stored"), daemon=True)
    worker.start()
    sender, seconds = Sender(open_queue(url, "bench"), patience=30), []
    eventually(sender.workers)
    before = _spent(sender.queue.connection)
    for trip in range(trips):
        began = time.monotonic()
        assert sender.attempt(job, task, top / str(trip), threading.Event()).solved
        seconds.append(time.monotonic() - began)
    each = {name: (value - before[name]) / trips for name, value in _spent(sender.queue.connection).items()}
    worker.kill()
    print(f"There and back: median {statistics.median(seconds):.3f} s, slowest {max(seconds):.3f} s.")
    print("Redis, for each attempt:", ", ".join(f"{value:.1f} {name}" for name, value in each.items()))


def _hand_back(url, outcome, stored):
    def instead(_job, _task, folder, _stop):
        shutil.copytree(stored, folder)
        return outcome

    with mock.patch("trivet.lab.remote.worker.attempt", instead):
        serve(url, "bench", Terms(Safety()), len)


def _spent(connection):
    info = connection.info()
    return {
        "commands": info["total_commands_processed"],
        "kB in": info["total_net_input_bytes"] / 1e3,
        "kB out": info["total_net_output_bytes"] / 1e3,
        "ms of processor": (info["used_cpu_sys"] + info["used_cpu_user"]) * 1e3,
    }


@contextmanager
def site():
    with TemporaryDirectory(dir="/var/tmp") as folder, RedisServer(Path(folder, "redis")) as server:
        project = Project(Path(folder).resolve())
        yield project, server.url
        project.server.close()


def main():
    with site() as (project, url):
        outcomes = with_a_worker_killed(project, url, tasks=12, patience=30)["outcomes"]
        lost = len(list(project.root.parent.glob("out/abandoned/*")))
        solved = {outcome["task"] for outcome in outcomes if outcome["solved"]}
        print(f"12 tasks: {len(outcomes)} results, {len(solved)} distinct tasks solved, {lost} lost and made again.")
    with site() as (project, url):
        overhead(project, url)
    sys.exit(not len(outcomes) == len(solved) == 12)


if __name__ == "__main__":
    main()
