"""How long `trivet ui` and `trivet report` take to open a long run in Chromium. Needs Chromium and no arguments.

The journals are made up, with real checkpoints. A round has about 400 events: 64 tool calls that each return 2 KB of
trivet's own source, a gate of 500 tests, a verdict, and a diff of about 100 lines.
"""

import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
from msgspec.structs import replace
from playwright.sync_api import sync_playwright

import trivet
from trivet.apps.chromium import find_chromium
from trivet.log import runs
from trivet.log.journal import Journal
from trivet.records import events as ev
from trivet.records.checks import Check, CheckResult, GateResult
from trivet.records.messages import Reply, ToolCall, ToolResult, Usage
from trivet.records.plan import Criterion, Finding
from trivet.records.settings import Settings
from trivet.workspace.checkpoints import EMPTY_TREE, PLAIN, Checkpoints, File

SIZES = (10_000, 100_000)
LISTED_RUNS = 1_000
REPEATS = 3
LONGEST_OPENING = 2.0
TRIVET = Path(sys.executable).with_name("trivet")
SOURCE = "".join(path.read_text() for path in sorted(Path(trivet.__file__).parent.rglob("*.py")))
PIECES = [SOURCE[start : start + 2_000] for start in range(0, len(SOURCE), 2_000)]
CRITERIA = tuple(Criterion(f"c{index}", f"Feature {index} works.") for index in range(8))


def conversation(role, number, steps, tree, pieces):
    thread = f"{role}/{number}"
    yield ev.TurnStarted(thread, role, "work", "Instructions.")
    for step in range(steps):
        call = ToolCall(f"call{step}", "run", json.dumps({"command": f"cat module{step}.py"}))
        usage = Usage(1, 4_000 + 600 * step, 3_000, 150, 0.004)
        yield ev.Requested(thread, role, 4 * usage.input_tokens)
        yield ev.Replied(thread, role, Reply("I will look at the next module.", (call,), usage=usage))
        yield from (ev.Calling(thread, call), ev.Acting(role), ev.Checkpoint(tree, role))
        yield ev.Returned(thread, ToolResult(call.id, "run", next(pieces)), 2_000)


def rounds(checkpoints):
    tree, pieces = EMPTY_TREE, itertools.cycle(PIECES)
    yield from (ev.Checkpoint(tree, "user"), ev.Contracted(1, "Features", CRITERIA, ()))
    for number in itertools.count(1):
        yield ev.RoundStarted(number, 1, tree)
        content = next(pieces) + next(pieces)
        tree = checkpoints.derive(tree, {f"module{number}.py": File(content.encode(), PLAIN)})
        yield from conversation("generator", number, 56, tree, pieces)
        yield ev.Built(number, "It all works.")
        tests = {f"tests/test_all.py::test_{i}": "passed" if (i + number) % 250 else "failed" for i in range(500)}
        result = CheckResult(Check("pytest", "detected"), 1, 9.0, next(pieces), tests)
        yield ev.Gated(number, GateResult(tree, "green", (result,)))
        yield from conversation("evaluator", number, 8, tree, pieces)
        findings = (Finding(c.id, i != number % 8, "I tried it.", content[:200]) for i, c in enumerate(CRITERIA))
        yield from (ev.Judged(number, tree, tuple(findings)), ev.RoundEnded(number, False, "The evaluator refused."))


def make_run(root, size):
    """Returns its folder and how many calls it has. Its events are a second apart."""
    folder = runs.new_run(root)
    started = ev.Started(folder.name, "run", str(root), "Build it all.", "", Settings(model="mock:none"))
    middle = itertools.islice(rounds(Checkpoints(runs.checkpoints_of(folder))), size - 2)
    events = [started, *middle, ev.Ended("failed", "No pass.")]
    with closing(Journal(folder)) as journal:
        for index, event in enumerate(events):
            journal.append(replace(event, time=started.time - size + index))
    runs.mark_started(folder)
    return folder, sum(isinstance(event, ev.Calling) for event in events)


@contextmanager
def served(*arguments):
    line = [TRIVET, "ui", "--no-open", *arguments]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            httpx.get(httpx.URL(address).copy_with(path="/"), trust_env=False)  # refused, once the server is up
            yield address
        finally:
            server.terminate()


@contextmanager
def timed(samples):
    began = time.perf_counter()
    yield
    samples.append(time.perf_counter() - began)


def open_in(browser, address, ready, samples):
    with closing(browser.new_page()) as page, timed(samples):
        page.goto(address, timeout=0)
        page.wait_for_selector(ready, timeout=0)


def measure(browser, folder, calls, times):
    """A run counts as open once all its calls can be searched. Each server is new, so it has read nothing yet."""
    ready, file = f"#call-log [role=status]:has-text('{calls:,} of {calls:,} calls')", folder / "report.html"
    with timed(times["write the report"]):
        subprocess.run([TRIVET, "report", folder.name, "-o", file], check=True, capture_output=True)
    open_in(browser, file.as_uri(), ready, times["open the report"])
    with served(folder.name) as address, httpx.Client(trust_env=False, timeout=None) as client:
        open_in(browser, address, ready, times["open the page"])
        version = client.get(address).text.split('data-version="')[1].partition('"')[0]
        with timed(times["a tick with nothing new"]):
            assert client.get(address, params={"seen": version}).status_code == 204
        with closing(Journal(folder)) as journal:
            journal.append(ev.Noted("One more event."))
        with timed(times["a tick with a new event"]):
            assert client.get(address, params={"seen": version}).status_code == 200


def main(scratch):
    os.environ["TRIVET_HOME"] = str(scratch / "state")
    (root := scratch / "project").mkdir()
    for _ in range(LISTED_RUNS):
        make_run(root, 3)
    made = {size: make_run(root, size) for size in SIZES}
    times, listing = {size: defaultdict(list) for size in SIZES}, []
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=find_chromium())) as browser,
    ):
        for _ in range(REPEATS):
            for size in SIZES:
                measure(browser, *made[size], times[size])
            with served("-C", root) as address:
                open_in(browser, address, f"text=of {LISTED_RUNS + len(SIZES):,} runs", listing)
    print(f"Seconds, as medians of {REPEATS}\n{'':26}{SIZES[0]:>9,}{SIZES[1]:>9,}  ratio")
    missed = []
    for name in times[SIZES[0]]:
        short, long = (statistics.median(times[size][name]) for size in SIZES)
        print(f"{name:26}{short:9.3f}{long:9.3f}{long / short:7.1f}")
        missed += [name] * (name.startswith("open") and (short >= LONGEST_OPENING or long > 10 * short))
    print(f"open a list of {LISTED_RUNS:,} runs {statistics.median(listing):9.3f}")
    return f"Missed: {', '.join(missed)}" if missed else None


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary).resolve()))
