"""What `trivet.run` costs, and what it leaves behind, over 10 and 100 runs in one process.

Each run plans, makes a one-line fix in the sandbox, runs a check before and after, and is judged by a scripted model.
Times are processor time with that of child processes.
"""

import os
import threading
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import psutil

import trivet
from benchmarks.overhead import PROJECT, TASK, environment, fresh_project

MODELS = {role: f"openai-chat:{role}" for role in ("planner", "generator", "evaluator")}


def make_runs(count):
    """In a process of its own, so that the server's threads and memory do not count."""
    process, seconds, shown = psutil.Process(), [], []
    for number in range(1, count + 1):
        Path("calc.py").write_text(PROJECT["calc.py"])
        began = sum(os.times()[:4])
        assert trivet.run(TASK, check="grep -q 'a + b' calc.py", yes=True, **MODELS).passed
        seconds.append(sum(os.times()[:4]) - began)
        if number in (1, count // 10, count):
            left = process.memory_info().rss / 2**20, threading.active_count(), process.num_fds()
            shown.append((number, median(seconds[-9:]), *left, len(process.children(recursive=True))))
    print("| Runs | A run | Memory | Threads | Descriptors | Child processes |\n|---|---|---|---|---|---|")
    for row in shown:
        print("| {} | {:.2f} s | {:.0f} MB | {} | {} | {} |".format(*row), flush=True)


def make_runs_in(folder, url):
    os.chdir(folder / "project")
    os.environ.clear()
    os.environ.update(environment(folder / "home", url))
    make_runs(100)


if __name__ == "__main__":
    from benchmarks.lab import scripted  # here, so that the measured process does not load the lab

    with fresh_project() as folder, closing(scripted()) as server, get_context("spawn").Pool(1) as pool:
        pool.apply(make_runs_in, (folder, server.url.removesuffix("/v1")))
