"""How the lab's own cost grows: results of 300 and 3,000 attempts, and histories of 200 and 2,000 commits.

Three attempts are real, one for each arm, with a scripted model. The rest are copies of them, with drawn outcomes.
Times are processor time with that of child processes.
"""

import random
import shutil
import subprocess
from contextlib import closing
from functools import partial

from kit import script
from kit.server import ScriptedServer
from msgspec import structs

from benchmarks.overhead import FIX, PROJECT, PROJECT_TOOLS, TASK, TRIVET, environment, fresh_project, install, timed
from benchmarks.scale import compare
from trivet.lab.results import OUTCOME_FILE, Results, save
from trivet.lab.tasks import Task, write_task

ARMS = ("--arm=lone", "--arm=gate")  # and the harness
ROLES = [f"--{role}=openai-chat:{role}" for role in ("planner", "generator", "evaluator")]
PYTEST = "python -m pytest"
MENDED = PROJECT["calc.py"].replace("a - b", "a + b")


def scripted():
    server = ScriptedServer()
    server.script("planner", script.plan())
    server.script("generator", lambda request: script.finish() if request.results else script.run(FIX))
    look, verdict = script.call("read", path="calc.py"), script.verdict(evidence="return a + b")
    server.script("evaluator", lambda request: verdict if request.results else look)
    return server


def multiply(folder, tasks):
    results, draw = Results(folder / "out"), random.Random(0)
    real = [outcome for outcome in results.outcomes() if outcome.task == "task0"]
    for name in (f"task{number}" for number in range(tasks)):
        if results.task_folder(name).exists():
            continue
        for copy in (folder / "suite" / name, results.task_folder(name)):
            shutil.copytree(folder / "suite/task0", copy)
        for outcome in real:
            (copy := results.attempt_folder(outcome.arm, name, 1)).mkdir(parents=True)
            (copy / "state").symlink_to(results.attempt_folder(outcome.arm, "task0", 1) / "state")
            usage = structs.replace(outcome.usage, input_tokens=draw.randrange(10**6), cost_usd=draw.random())
            drawn = structs.replace(outcome, task=name, solved=draw.random() < 0.7, usage=usage)
            save(copy / OUTCOME_FILE, drawn)


def bench(folder, url, *line):
    """Its seconds and megabytes."""
    return timed([TRIVET, "bench", *line], folder, url)[2:]


def attempts(folder, url, count):
    out = folder / "out"
    ablate = ["ablate", folder / "suite", f"--out={out}", *ROLES, *ARMS, "--max-cost=1", "--max-total-cost=10000"]
    if not out.exists():
        bench(folder, url, *ablate)
    multiply(folder, count // 3)
    costs = {"`ablate`, with nothing left to do": bench(folder, url, *ablate)}
    shutil.rmtree(Results(out).attempt_folder("harness", "task1", 1))
    costs["`ablate`, with one attempt left"] = bench(folder, url, *ablate)
    costs["`report`: tables, JSON and page"] = bench(folder, url, "report", out, "--json")
    shutil.rmtree(out / "calibration", ignore_errors=True)
    costs["`calibrate`: choose, judge one round"] = bench(folder, url, "calibrate", out, ROLES[2], "--limit=1")
    return summary(costs)


def history(commits):
    """Only the oldest commit makes a task. The others change one module each, of as many."""

    def commit(files):
        changes = "".join(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items())
        return f"commit refs/heads/main\ncommitter A <a@example.com> 0 +0000\ndata {len(TASK)}\n{TASK}\n{changes}"

    modules = {f"part{number // 50}/module{number}.py": f"size = {number}\n" for number in range(commits)}
    first = [PROJECT | modules | {"test_calc.py": ""}, {"calc.py": MENDED, "test_calc.py": PROJECT["test_calc.py"]}]
    stream = "".join(map(commit, [*first, *({path: f"{text}size += 1\n"} for path, text in modules.items())]))
    with fresh_project() as folder:
        setup = "git init -qb main && git fast-import --quiet && git reset -q --hard"
        options = {"cwd": folder / "project", "env": environment(folder / "home")}
        subprocess.run(setup, shell=True, input=stream.encode(), check=True, **options)
        mine = partial(bench, folder, "", "mine", f"--out={folder / 'suite'}", f"--check={PYTEST} test_calc.py")
        costs = {
            "`mine`: make one task": mine(f"--revisions=HEAD~{commits}"),
            "`mine`: pass over the other commits": mine(),
        }
    return summary(costs)


def summary(costs):
    seconds = {name: f"{cost[0]:.1f} s" for name, cost in costs.items()}
    return seconds | {"Peak memory": f"{max(cost[1] for cost in costs.values()):.0f} MB"}


def main():
    install(PROJECT_TOOLS)
    with fresh_project() as folder, closing(scripted()) as server:
        files = {f"workspace/{name}": text for name, text in PROJECT.items()}
        files |= {"grader/test_hidden.py": PROJECT["test_calc.py"], "solution/calc.py": MENDED}
        task = Task(TASK, f"{PYTEST} test_hidden.py", check=(PYTEST,))
        write_task(folder / "suite/task0", task, {path: text.encode() for path, text in files.items()})
        prices = (f'[models."{role.partition("=")[2]}"]\nprice = {{ input = 1, output = 1 }}\n' for role in ROLES)
        (settings := folder / "home/.config/trivet/trivet.toml").parent.mkdir(parents=True)
        settings.write_text("".join(prices))
        compare("Results", partial(attempts, folder, server.url.removesuffix("/v1")), 300, "attempts")
    compare("History", history, 200, "commits")


if __name__ == "__main__":
    main()
