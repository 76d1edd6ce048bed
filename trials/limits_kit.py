"""Runs the real command on one input, under caps on memory and time."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

from kit.project import BIN, MEND, SHOP, TASK, Project
from kit.script import Say, finish

KB, MB, GB = 10**3, 10**6, 10**9
SECONDS = 120
FAULTS = ("Traceback", "MemoryError", "RecursionError")
CHECK = "--check=grep -q sum shop.py"
RUN = ("run", "--model=openai-chat:generator", "--without=planner,evaluator", "--rounds=1", "--yes")


@dataclass
class Try:
    name: str
    says: str  # to the user, or to the model
    line: tuple[str, ...] = (*RUN, CHECK, TASK)
    # Each is a text, a size for a sparse file, or a function that makes it. `~` is the home, and `-` standard input.
    files: dict[str, str | int | Callable[[Path], object]] = field(default_factory=dict)
    steps: tuple[Say, ...] = ()  # the generator's, before it mends the project
    cap: str = f"--as={2 * GB}"
    meanwhile: Callable[[subprocess.Popen, Path], str] = lambda process, output: ""


def wait_until(holds):
    deadline = time.monotonic() + SECONDS
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.2)


def lay_out(project, files):
    for name, content in files.items():
        path = project.home / name.removeprefix("~/") if name[0] in "~-" else project.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if callable(content):
            content(path)
        elif isinstance(content, str):
            path.write_text(content)
        else:
            path.touch()
            os.truncate(path, content)


def holds(project, it):
    project.commit(SHOP)
    project.settings('[models."openai-chat:generator"]\nwindow = 1_000_000\n')
    project.server.script("generator", *it.steps, MEND, finish())
    lay_out(project, it.files)
    line, output = ["timeout", str(SECONDS), "prlimit", it.cap, BIN / "trivet", *it.line], project.home.with_name("log")
    stdin = os.open(project.home / "-", os.O_RDONLY) if "-" in it.files else subprocess.PIPE
    with (
        output.open("a") as log,
        subprocess.Popen(line, cwd=project.root, stdin=stdin, stdout=log, stderr=log) as process,
    ):
        said = it.meanwhile(process, output)
        process.stdin.close() if process.stdin else os.close(stdin)
        _, status, used = os.wait4(process.pid, 0)
        process.returncode = code = os.waitstatus_to_exitcode(status)
    told = [
        f"{request.last[:1000]}\n{request.last[1000:][-200:]}"
        for request in project.server.requests["generator"][1 : len(it.steps) + 1]
    ]
    said = "\n".join([output.read_text(errors="replace"), *told, said, f"exit {code}"])
    good = it.says in said and code in (0, 1, 2, 3, -15) and not any(fault in said for fault in FAULTS)
    print(f"{'ok' if good else 'FAULT':6}{it.name:48} exit {code:<4}{used.ru_utime + used.ru_stime:5.1f} s", flush=True)
    if not good:
        print("\n".join(f"        {row[:200]}" for row in said.splitlines()[-14:]), flush=True)
    return good


def goes_well(it):
    folder = tempfile.mkdtemp(dir="/var/tmp")
    project = Project(Path(folder).resolve())
    try:
        with closing(project.server), mock.patch.dict(os.environ, project.env, clear=True):
            return holds(project, it)
    finally:
        subprocess.run(["rm", "-rf", folder], check=True)  # Python's own removal recurses
