"""What checkpoints and the gate add to a round on a large tree, beyond the time of the checks themselves.

    python -m benchmarks.gate [FILES]

A round is one edit, its checkpoint, and the gate's judgement, with a real sandbox and a real unittest suite.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from unittest import mock

from trivet.gate.gate import Gate
from trivet.log import runs
from trivet.log.journal import Journal
from trivet.records.checks import Check
from trivet.records.safety import Safety
from trivet.workspace.sandbox import Sandbox, Shell
from trivet.workspace.workspace import Workspace

ROUNDS = 7
TEST = "import unittest, shop\nclass Shop(unittest.TestCase):\n    def test_total(self): assert shop.total([1]) == 1\n"


def make_project(root: Path, files: int) -> None:
    for number in range(files):
        folder = root / "data" / str(number // 2500) / str(number // 50)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text(f"{number}\n" * 50)
    (root / "shop.py").write_text("total = sum\n")
    (root / "test_shop.py").write_text(TEST)
    subprocess.run(["git", "init", "-q", root], check=True)


def processor_time() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


@contextmanager
def timing_commands() -> Iterator[list[float]]:
    seconds: list[float] = []
    run = Shell.run

    def timed(*arguments, **options):
        done = run(*arguments, **options)
        seconds.append(done.seconds)
        return done

    with mock.patch.object(Shell, "run", timed):
        yield seconds


def measure(root: Path, journal: Journal) -> None:
    workspace = Workspace(root, journal, Sandbox(root, Safety(), journal.folder / "scratch"))
    gate = Gate(workspace, allowed=(), timeout=lambda: 60, on_check=lambda *_: None)
    began = time.perf_counter()
    baseline = gate.start([Check("python -m unittest", "user")])
    print(f"first checkpoint and start: {time.perf_counter() - began:.2f} s")
    for label, name in (("code only", "shop.py"), ("a test too", "test_shop.py")):
        added, worked = [], []
        for number in range(ROUNDS):
            with timing_commands() as commands:
                began, used = time.perf_counter(), processor_time()
                with workspace.acting("generator", only=name), (root / name).open("a") as file:
                    file.write(f"# {number}\n")
                assert gate.judge(baseline).status == "green"
                added.append(time.perf_counter() - began - sum(commands))
                worked.append(processor_time() - used)
        print(
            f"{label}: adds {statistics.median(added):.2f} s a round ({min(added):.2f} to {max(added):.2f}); "
            f"{len(commands)} commands; {statistics.median(worked):.2f} s of processor time in all"
        )


def main() -> None:
    files = int(sys.argv[1]) if sys.argv[1:] else 50_000
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        root = Path(folder, "project")
        make_project(root, files)
        environment = {"HOME": folder, "TRIVET_HOME": f"{folder}/state", "PATH": f"{sys.prefix}/bin:{os.defpath}"}
        print(f"{files:,} files, load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
        with mock.patch.dict(os.environ, environment, clear=True), closing(Journal(runs.new_run(root))) as journal:
            measure(root, journal)


if __name__ == "__main__":
    main()
