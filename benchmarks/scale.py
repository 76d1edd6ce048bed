"""How the cost of a run grows: 500 and 5,000 steps in one turn, and workspaces of 20,000 and 200,000 files.

The model is that of `overhead.py`, which answers at once. Times are processor time with that of child processes, so
other work on the machine changes them little. The larger workspace needs 1 GB in the temporary folder.
With `limits` as the argument, it tries workspaces just past each limit instead. That needs a million inodes.
"""

import os
import resource
import subprocess
import sys
from statistics import mean

from benchmarks.overhead import (
    FIX,
    PROJECT_TOOLS,
    TRIVET,
    Model,
    commands,
    environment,
    fresh_project,
    install,
    play,
    timed,
    trivet,
)
from trivet.workspace.git import KEEPS_MEMORY
from trivet.workspace.scan import DEEPEST_FOLDER, LARGEST_FILE, MOST_BYTES, MOST_FILES

FILES_A_FOLDER = 50


def duration(seconds):
    return f"{1000 * seconds:.0f} ms" if seconds < 0.1 else f"{seconds:.{2 if seconds < 1 else 1}f} s"


def long_turn(steps):
    command, script = trivet(commands(steps, 2))
    script.insert(-3, ("recall", {"query": "step 007 line %03g"}))
    with fresh_project() as folder:
        cost = play(command, script, folder)
    return {
        "Whole run": duration(cost.cpu),
        "A step among the last 400": duration(mean(cost.steps[steps - 398 : steps + 2])),
        "A `recall` that searches every step": duration(cost.steps[-4]),
        "From `finish` to the end": duration(sum(cost.steps[-3:])),
        "Peak memory": f"{cost.memory:.0f} MB",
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
    variables, script = environment(folder / "home") | KEEPS_MEMORY, " && ".join(setup)
    subprocess.run(
        script, shell=True, cwd=folder / "project", env=variables, input="".join(history).encode(), check=True
    )


def large_workspace(files):
    change = "find changed -type f -exec sed -i s/file/line/ {} +"
    command, script = trivet([*commands(41, 2)[:-1], FIX, change])
    with fresh_project() as folder:
        fill(folder, files)
        cost = play([*command, "--commit"], script, folder)
        if subprocess.check_output(["git", "status", "--porcelain"], cwd=folder / "project"):
            raise SystemExit("The work was not committed.")
        diff, undo = (timed([TRIVET, name], folder) for name in ("diff", "undo"))
    return {
        "First checkpoint and check": duration(cost.steps[0]),
        "A step that changes nothing": duration(mean(cost.steps[3:43])),
        "A step that changes 1% of the files": duration(cost.steps[-4]),
        "From `finish` to the evaluator": duration(cost.steps[-3]),
        "From the verdict to the exit, with `--commit`": duration(cost.steps[-1]),
        "Whole run of 43 steps": duration(cost.cpu),
        "`trivet diff`": duration(diff[2]),
        "`trivet undo`": duration(undo[2]),
        "Peak memory": f"{max(cost.memory, diff[3], undo[3]):.0f} MB",
    }


def compare(title, job, size, unit):
    small, large = job(size), job(10 * size)
    print(f"| {title} | {size:,} {unit} | {10 * size:,} {unit} |\n|---|---|---|")
    print(*(f"| {name} | {small[name]} | {large[name]} |" for name in small), "", sep="\n", flush=True)


def refusal(files, size):
    """The files are sparse. The run has 1 GB of memory and a minute of processor time."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    with fresh_project() as folder:
        for number in range(files):
            path = folder / f"project/{number // 1000}/{number}"
            if number % 1000 == 0:
                path.parent.mkdir()
            with path.open("wb", 0) as file:
                file.truncate(size)
        with (
            Model([]) as model,  # it is never asked
            subprocess.Popen(
                trivet([])[0],
                cwd=folder / "project",
                env=environment(folder / "home", f"http://127.0.0.1:{model.server_port}"),
                preexec_fn=cap,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            ) as run,
        ):
            said = run.stdout.read().decode()
            used = os.wait4(run.pid, 0)[2]
    if "too much to checkpoint" not in said:
        sys.exit(f"The run was not refused:\n{said}")
    return f"Refused after {duration(used.ru_utime + used.ru_stime)}, in {used.ru_maxrss / 1024:.0f} MB"


def deep():
    levels = [f"{'d/' * depth}file" for depth in (DEEPEST_FOLDER, DEEPEST_FOLDER + 1)]
    command, script = trivet([FIX, f"echo new | tee {' '.join(levels)}"])
    with fresh_project() as folder:
        paths = [folder / "project" / level for level in levels]
        for path in paths:
            path.parent.mkdir(parents=True)
            path.write_text("old\n")
        cost = play(command, script, folder)
        timed([TRIVET, "undo"], folder)
        if [path.read_text() for path in paths] != ["old\n", "new\n"]:
            sys.exit("The checkpoints do not end at the stated depth.")
    return f"Passed in {duration(cost.cpu)}. `undo` restored the file at level {DEEPEST_FOLDER}, and left the one below"


def limits():
    print("| Workspace | Result |\n|---|---|")
    print(f"| {DEEPEST_FOLDER + 1} levels | {deep()} |", flush=True)
    print(f"| Over {MOST_BYTES // 10**9} GB | {refusal(MOST_BYTES // LARGEST_FILE + 1, LARGEST_FILE)} |", flush=True)
    print(f"| Over {MOST_FILES:,} files | {refusal(MOST_FILES + 1, 0)} |")


if __name__ == "__main__":
    install(PROJECT_TOOLS)
    if sys.argv[1:] == ["limits"]:
        limits()
    else:
        compare("One turn", long_turn, 500, "steps")
        compare("Workspace", large_workspace, 20_000, "files")
