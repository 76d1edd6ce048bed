"""Kills `run`, `pair` and `undo` at random moments, goes on, and compares the end with that of an unbroken one."""

import json
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from kit.project import BROKEN, MENDED, TASK, Project
from kit.script import PROOF, call, finish, run, verdict, write

CHECK = "python -m unittest"
SUITE = (
    "import unittest, shop\n\n\nclass Shop(unittest.TestCase):\n"
    "    def test_total(self):\n        assert shop.total([1, 2]) == 3\n"
)
PARTS = 150  # files for `undo` to put back, so that a kill can fall among them
MOST_KILLS = 3  # of one job: what goes on after a kill is killed too


def logged(name, command="true"):
    """A command that leaves a line when it ends. A model that hears it was cut short looks before it repeats it."""
    whole = f"{command}; echo {name} >> ran.log"
    return run(whole), run(f"grep -qx {name} ran.log || {{ {whole}; }}")


def careful(*steps):
    """A model that goes by what it is told, so it needs no memory of its own across a kill."""

    def reply(request):
        cut = ["stopped during this call" in result for result in request.results]
        step = steps[min(cut.count(False), len(steps) - 1)]
        first, again = step if isinstance(step, tuple) else (step, step)
        return again if cut and cut[-1] else first

    return reply


BUILDING = (
    logged("scatter", f"mkdir -p made; for n in $(seq {PARTS}); do echo new > parts/$n; echo new > made/$n; done"),
    logged("serve", "(sleep 600 &)"),
    write("shop.py", BROKEN.replace("max(", "min(")),
    finish(),
    logged("slow", "sleep 0.1"),
    call("read", path="shop.py"),
    write("shop.py", MENDED),
    logged("last", "rm -f doomed.txt"),
    finish(done=True),
)
REVIEWING = (logged("look", CHECK), finish(), run(CHECK), finish(done=True))


def _run(*flags):
    return lambda project: project.run_line(*flags, check=CHECK, rounds=2)


def _pair(_):
    agents = ["--agent=ann=openai-chat:ann", "--agent=bob=openai-chat:bob"]
    return ["pair", TASK, *agents, "--turns=6", f"--check={CHECK}", "--yes", "--json"]


def _undo(project):
    assert project.run(check=CHECK, rounds=2).exit_code == 0
    return ["undo", "--json"]


JOBS = {"run": _run(), "commit": _run("--commit"), "unconfined": _run("--no-sandbox"), "pair": _pair, "undo": _undo}


@contextmanager
def _project():
    """With work of the user's own: staged, unstaged, untracked and ignored."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        project = Project(Path(folder).resolve())
        files = {"shop.py": BROKEN, "test_shop.py": SUITE, ".gitignore": "__pycache__/\n*.local\n"}
        files |= {f"parts/{number + 1}": "old" for number in range(PARTS)}
        project.commit(files | dict.fromkeys(("staged.txt", "unstaged.txt", "doomed.txt"), "old"))
        project.put(dict.fromkeys(("staged.txt", "unstaged.txt", "untracked.txt", "ignored.local"), "mine"))
        project.git("add", "staged.txt")
        project.server.script("generator", careful(*BUILDING[:-1], finish()))
        project.server.script("evaluator", careful(run(PROOF), verdict()))
        project.server.script("ann", careful(*BUILDING))
        project.server.script("bob", careful(*REVIEWING))
        try:
            yield project
        finally:
            project.server.close()


class Job:
    def __init__(self, name):
        self._prepare = JOBS[name]
        with _project() as project:
            line = self._prepare(project)
            began = time.monotonic()
            project.spawn(*line).communicate()
            self._seconds = time.monotonic() - began
            self.unbroken = _end(project, [])
        assert self.unbroken["result"][0] == "passed", self.unbroken

    def broken(self, rng):
        """Returns how many kills landed, and the end."""
        with _project() as project:
            first = line = self._prepare(project)
            kills, children = 0, []
            while True:
                process = project.spawn(*line)
                try:
                    process.communicate(timeout=rng.uniform(0, self._seconds) if kills < MOST_KILLS else 300)
                    return kills, _end(project, children)
                except subprocess.TimeoutExpired:
                    children += psutil.Process(process.pid).children(recursive=True)
                    process.kill()
                    process.communicate()
                kills += 1
                assert kills <= MOST_KILLS, "it hung"
                if first[0] != "undo" and project.trivet("show", "--json").json:
                    line = ["resume", "--json"]


def _end(project, children):
    result = project.trivet("show", "--json").json
    files = (path for path in project.root.rglob("*") if not {".git", "__pycache__"} & set(path.parts))
    return {
        "result": (result["status"], result["reason"], result["rounds"], result.get("turns")),
        "changed": result["changed"],
        "files": {str(path.relative_to(project.root)): path.is_file() and path.read_text() for path in files},
        "git": (project.git("status", "--porcelain"), project.git("log", "--all", "--format=%T")),
        "locks": [path.name for path in (project.root / ".git").rglob("*.lock")],
        "processes": _survivors(children),
    }


def _survivors(children):
    left = []
    for child in children:
        with suppress(psutil.NoSuchProcess):
            if child.is_running() and child.status() != psutil.STATUS_ZOMBIE:
                left.append(child.cmdline())
                child.kill()
    return left


def differences(end, unbroken):
    files = end["files"].items() ^ unbroken["files"].items()
    return json.dumps(
        {
            part: sorted(files, key=str)[:6] if part == "files" else end[part]
            for part in end
            if end[part] != unbroken[part]
        }
    )
