"""How `runs`, `export` and `prune` grow with what is stored.

    python -m benchmarks.runs

The runs are copies of one real run, with a scripted model. The long runs repeat a step of it, with 2 kB of output.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import closing
from pathlib import Path

from trivet.log import runs
from trivet.log.journal import FORMAT, Journal
from trivet.records.events import Calling, Replied, Requested, Returned
from trivet.records.messages import Reply, ToolCall, ToolResult

ARCHIVE = Path(__file__).parents[1] / f"tests/storage/format-{FORMAT}.tar.gz"
OUTPUT = "tests/test_shop.py::test_total PASSED    def total(prices): return sum(prices)\n" * 25


def measure(label: str, root: Path, *arguments: str, times: int = 3) -> None:
    line, seconds, peak = [str(Path(sys.executable).with_name("trivet")), *arguments], [], 0
    for _ in range(times):
        began = time.perf_counter()
        with subprocess.Popen(line, cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"trivet {' '.join(arguments)} failed.")
        seconds.append(time.perf_counter() - began)
        peak = max(peak, usage.ru_maxrss)
    spent, median = usage.ru_utime + usage.ru_stime, statistics.median(seconds)
    print(f"{label:<16}{' '.join(arguments):<28}{median:6.2f} s{spent:7.2f} s CPU{peak / 1024:5.0f} MB")


def unpacked(folder: Path) -> tuple[Path, Path]:
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="tar")
    os.environ["TRIVET_HOME"] = str(folder / "state")
    (place,), root = runs.places(), folder / "project"
    return root, runs.runs_in(place.rename(runs.place_for(root)))[0]


def many_runs(folder: Path, count: int) -> None:
    root, run = unpacked(folder)
    for number in range(count - 1):
        shutil.copytree(run, run.with_name(f"{number:08x}"))
    for arguments in (["runs"], ["runs", "--all"]):
        measure(f"{count:,} runs", root, *arguments)
    measure(f"{count:,} runs", root, "prune", "--keep=10", "-y", "--force", times=1)


def long_run(folder: Path, count: int) -> None:
    root, run = unpacked(folder)
    with closing(Journal(run)) as journal:
        thread = next(journal.only(Replied)).thread
        for number in range(count // 4):
            call = ToolCall(str(number), "run", '{"command": "python -m pytest -v"}')
            journal.append(Requested(thread, "generator", 1000))
            journal.append(Replied(thread, "generator", Reply("I will run the tests.", (call,))))
            journal.append(Calling(thread, call))
            journal.append(Returned(thread, ToolResult(call.id, "run", OUTPUT)))
    for arguments in (["runs"], ["export", "--format=jsonl"], ["export", "--format=atif"]):
        measure(f"{count:,} events", root, *arguments, times=1)


def main() -> None:
    for case, count in ((many_runs, 100), (many_runs, 1_000), (long_run, 10_000), (long_run, 100_000)):
        with tempfile.TemporaryDirectory() as folder:
            case(Path(folder).resolve(), count)


if __name__ == "__main__":
    main()
