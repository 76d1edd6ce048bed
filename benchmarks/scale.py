"""How the cost of a run grows: 500 and 5,000 steps in one turn, and workspaces of 20,000 and 200,000 files.

The model is that of `overhead.py`, which answers at once. Times are processor time with that of child processes, so
other work on the machine changes them little. The larger workspace needs 3 GB in the temporary folder.
"""

import subprocess
import time
from statistics import mean

from overhead import FIX, PROJECT_TOOLS, TRIVET, commands, environment, fresh_project, install, play, timed, trivet

FILES_A_FOLDER = 50


def long_turn(steps):
    command, script = trivet(commands(steps, 2))
    script.insert(-3, ("recall", {"query": "step 007 line %03g"}))
    with fresh_project() as folder:
        cost = play(command, script, folder)
    return {
        "whole run, s": cost.cpu,
        "a step among the last 400, ms": 1000 * mean(cost.steps[steps - 398 : steps + 2]),
        "a recall that searches every step, s": cost.steps[-4],
        "from finish to the end, s": sum(cost.steps[-3:]),
        "peak memory, MB": cost.memory,
    }


def fill(folder, files):
    """A repository of small files, 50 to a folder. The folder `changed` has one in a hundred."""
    for number in range(files):
        top = "changed" if number < files // 100 else f"part{number // 2500}"
        path = folder / f"project/{top}/folder{number // FILES_A_FOLDER}/file{number}.txt"
        if number % FILES_A_FOLDER == 0:
            path.parent.mkdir(parents=True)
        path.write_text(f"file {number}\n" * 20)
    with (folder / "project/pyproject.toml").open("a") as project:
        project.write('testpaths = ["test_calc.py"]\n')  # so that the check itself does not grow
    settings = "git config user.name bench && git config user.email bench@example.com && git config gc.auto 0"
    setup = f"git init -q && {settings} && git add . && git commit -qm start"
    subprocess.run(setup, shell=True, cwd=folder / "project", env=environment(folder / "home"), check=True)
    time.sleep(2)  # files younger than this are read twice


def large_workspace(files):
    change = "find changed -type f -exec sed -i s/file/line/ {} +"
    command, script = trivet([*commands(5, 2)[:-1], FIX, change])
    with fresh_project() as folder:
        fill(folder, files)
        cost = play([*command, "--commit"], script, folder)
        if subprocess.check_output(["git", "status", "--porcelain"], cwd=folder / "project"):
            raise SystemExit("The work was not committed.")
        diff, undo = (timed([TRIVET, name], folder) for name in ("diff", "undo"))
    return {
        "first checkpoint and check, s": cost.steps[0],
        "a step, s": mean(cost.steps[3:7]),
        "a step that changes 1% of the files, s": cost.steps[-4],
        "from finish to the evaluator, s": cost.steps[-3],
        "from the verdict to the exit, with --commit, s": cost.steps[-1],
        "whole run, s": cost.cpu,
        "diff, s": diff[2],
        "undo, s": undo[2],
        "peak memory, MB": max(cost.memory, diff[3], undo[3]),
    }


def compare(job, size, unit):
    small, large = job(size), job(10 * size)
    print(f"{unit:48}{size:9,}{10 * size:9,}{'growth':>9}")
    for name in small:
        print(f"  {name:46}{small[name]:9.2f}{large[name]:9.2f}{large[name] / max(small[name], 0.01):9.1f}")


if __name__ == "__main__":
    install(PROJECT_TOOLS)
    compare(long_turn, 500, "steps")
    compare(large_workspace, 20_000, "files")
