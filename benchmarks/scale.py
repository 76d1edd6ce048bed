"""How the cost of a run grows: 500 and 5,000 steps in one turn, and workspaces of 20,000 and 200,000 files.

The model is that of `overhead.py`, which answers at once. Times are processor time with that of child processes, so
other work on the machine changes them little. The larger workspace needs 3 GB in the temporary folder.
"""

import subprocess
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
    """A repository of small files, 50 to a folder, packed as a clone is. The folder `changed` has one in a hundred."""
    history = ["commit refs/heads/main\ncommitter bench <bench@example.com> 0 +0000\ndata 0\n"]
    for number in range(files):
        top = "changed" if number < files // 100 else f"part{number // 2500}"
        text = f"file {number}\n" * 20
        path = f"{top}/folder{number // FILES_A_FOLDER}/file{number}.txt"
        history.append(f"M 644 inline {path}\ndata {len(text)}\n{text}\n")
    with (folder / "project/pyproject.toml").open("a") as project:
        project.write('testpaths = ["test_calc.py"]\n')  # so that the check itself does not grow
    setup = [
        "git init -q -b main && git config user.name bench && git config user.email bench@example.com",
        "git fast-import --quiet --depth=0 && git reset -q --hard",
        "sleep 2",  # git and trivet both read a younger file twice
        "git add . && git commit -qm start",
    ]
    variables, script = environment(folder / "home"), " && ".join(setup)
    subprocess.run(
        script, shell=True, cwd=folder / "project", env=variables, input="".join(history).encode(), check=True
    )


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
