"""What a turn of a pair costs trivet, at turn 100 and at turn 1,000, with mock agents.

Of five turns, one runs the check, writes a file and says done; the next says done without proof; three only read.
"""

import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import psutil

from trivet.log.journal import FILE_NAME, Journal
from trivet.records.events import Checking, Gated
from trivet.records.pair_events import Heard

MARKS = (100, 1000)
WINDOW = 60  # the turns before a mark that are measured: a whole number of rotations
CHECK = "test -f work.txt"


def steps(turn):
    if turn % 5 == 1:
        yield "run", {"command": CHECK}
        yield "write", {"path": "work.txt", "content": f"Turn {turn}\n" * 100}
    else:
        yield "read", {"path": "work.txt"}
    yield "finish", {"summary": "Details. " * 50, "done": turn % 5 in (1, 2)}


def play(folder, turns):
    """Returns the processor time so far and the memory, as each turn starts."""
    (project := folder / "project").mkdir()
    line = [Path(sys.executable).with_name("trivet"), "pair", "Work.", f"--turns={turns}", "--check", CHECK, "--yes"]
    for first, name in enumerate(("ann", "bob"), 1):
        calls = (call for turn in range(first, turns + 1, 2) for call in steps(turn))
        script = [{"tool": tool, "arguments": arguments} for tool, arguments in calls]
        (folder / f"{name}.json").write_text(json.dumps({"generator": script}))
        line.append(f"--agent={name}=mock:{folder / name}.json")
    environment = {"PATH": os.defpath, "HOME": str(folder), "LANG": "C.UTF-8", "TRIVET_HOME": str(folder / "state")}
    used = {}
    with psutil.Popen(line, cwd=project, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as trivet:
        for said in trivet.stdout:
            if turn := re.match(rb"\W*Turn (\d+)", said):
                used[int(turn[1])] = trivet.cpu_times(), trivet.memory_info().rss
    if turns not in used:
        raise SystemExit(f"The pair ended early: {said}")
    return used


def beyond_the_gate(journal):
    """The seconds of each turn, by its number."""
    starts = [heard.time for heard in journal.only(Heard)]
    seconds = {number: end - start for number, (start, end) in enumerate(itertools.pairwise(starts), 1)}
    began = None
    for event in journal:
        if isinstance(event, Heard):
            began = None
        elif isinstance(event, Checking):
            began = began or event.time
        elif isinstance(event, Gated) and began and event.number in seconds:
            seconds[event.number] -= event.time - began
    return seconds


def main(marks):
    with tempfile.TemporaryDirectory(prefix="pair-", dir="/var/tmp") as folder:
        used = play(Path(folder), marks[-1] + 5)
        with closing(Journal(next(Path(folder).rglob(FILE_NAME)).parent)) as journal:
            seconds = beyond_the_gate(journal)
    print(f"ms a turn at load {os.getloadavg()[0]:.0f}: median beyond the gate, then mean of whole turns")
    print(" turn  building  other  own processor  children's  memory MB")
    for mark in marks:
        turns = range(mark - WINDOW, mark)
        building, other = (
            statistics.median(seconds[n] for n in turns if (n % 5 == 1) == kind) for kind in (True, False)
        )
        (before, _), (after, memory) = used[turns.start], used[mark]
        own, children = ((sum(after[part]) - sum(before[part])) / WINDOW for part in (slice(2), slice(2, 4)))
        figures = [1000 * each for each in (building, other, own, children)]
        print("{:5}  {:8.0f}  {:5.0f}  {:13.0f}  {:10.0f}  {:9.1f}".format(mark, *figures, memory / 1e6))


if __name__ == "__main__":
    main([int(mark) for mark in sys.argv[1:]] or MARKS)
