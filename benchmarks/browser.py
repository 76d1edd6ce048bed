"""What the browser tool costs, on pages of 500 and 5,000 elements, and over 50 and 500 actions.

A scripted generator uses a real page in Chromium, in the sandbox. Times are processor time, and both they and memory
are of trivet, Playwright, Chromium and the app together.
"""

import re
import sys
import tempfile
from contextlib import closing, suppress
from itertools import accumulate, pairwise
from pathlib import Path

import psutil
from kit.project import Project
from kit.script import call

from benchmarks.scale import compare

SERVE = "--serve=python -m http.server $PORT --bind 127.0.0.1"
PAGE = """<!doctype html><title>Stock</title><button onclick="total.textContent++">Add</button>
<p>Clicks: <span id=total>0</span></p><input aria-label=Name><ul>{}</ul>"""
ROW = "<li><a href='#{0}'>Item {0}</a> <b>{0} left</b> <input type=checkbox aria-label='Pick {0}'><button>Buy</button>"
ARGUMENTS = {
    "open": lambda page: {},
    "snapshot": lambda page: {},
    "type": lambda page: {"target": "[aria-label=Name]", "text": "Ada"},
    "click": lambda page: {"target": re.search(r'"Add".*ref=(\w+)', page)[1]},
}


def used():
    seconds = megabytes = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:4])
            megabytes += process.memory_full_info().pss / 2**20
    return seconds, megabytes


def play(elements, stages):
    """The mean seconds of an action in each stage, and the megabytes at the end."""
    actions, borders = [action for stage in stages for action in stage], {0, *accumulate(map(len, stages))}
    pages, samples = [], []

    def generator(request):
        done = len(pages)
        pages.append(request.results[-1] if done else "")
        samples.extend([used()] if done in borders else [])
        if done == len(actions):
            return call("give_up", reason="Only looking")
        return call("browser", action=actions[done], **ARGUMENTS[actions[done]](pages[-1]))

    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        project = Project(Path(folder).resolve())
        project.commit({"index.html": PAGE.format("".join(map(ROW.format, range(elements // 5))))})
        project.server.script("generator", generator)
        with closing(project.server):
            _, progress = project.spawn(*project.run_line(SERVE, "--without=planner", check="true")).communicate()
    if f"Clicks: {actions.count('click')}" not in pages[-1]:
        sys.exit(f"The clicks were not made.\n{progress.decode()[-2000:]}")
    spans = (later[0] - earlier[0] for earlier, later in pairwise(samples))
    return [span / max(1, len(stage)) for span, stage in zip(spans, stages, strict=True)], samples[-1][1]


def large_page(elements):
    seconds, megabytes = play(elements, [["open"], *([action] * 4 for action in ARGUMENTS)])
    names = ("Starting the app and Chromium", *(f"`{action}`" for action in ARGUMENTS))
    return {name: f"{mean:.2f} s" for name, mean in zip(names, seconds, strict=True)} | {
        "Memory": f"{megabytes:.0f} MB"
    }


def many_actions(count):
    actions = ["open", *["snapshot", "click", "snapshot"] * count][:count]
    (_, last), megabytes = play(50, [actions[:-40], actions[-40:]])
    return {"An action among the last 40": f"{last:.2f} s", "Memory": f"{megabytes:.0f} MB"}


if __name__ == "__main__":
    compare("One page", large_page, 500, "elements")
    compare("One turn", many_actions, 50, "actions")
