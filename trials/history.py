"""python -m trials.history REPOSITORY"""

import json
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from trials.local_models.attempts import TRIVET
from trivet.lab.results import Results
from trivet.lab.tasks import read_task

IDLE = [("give_up", {"reason": "Nothing is to be changed."})]


def trivet(*arguments):
    if (done := subprocess.run([TRIVET, *arguments, "--json"], capture_output=True, text=True)).returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def real_commit(repository, name):
    """Taken from the repository, not from the task's folder."""
    commit = name.rpartition("-")[2]
    patch = subprocess.check_output(["git", "diff", "--binary", f"{commit}~", commit], cwd=repository)
    command = f"git apply <(printf %s {shlex.quote(patch.decode())})"
    return [("run", {"command": command}), ("finish", {"summary": "Applied the commit."})]


def is_solved(suite, name, steps):
    with TemporaryDirectory() as folder:
        script = Path(folder, "script.json")
        script.write_text(json.dumps({"generator": [{"tool": tool, "arguments": given} for tool, given in steps]}))
        flags = f"--model=mock:{script}", "--without=planner", "--without=evaluator", "--rounds=1"
        trivet("bench", "run", suite, "--task", name, "--out", results := Path(folder, "results"), *flags)
        (outcome,) = Results(results).outcomes()
    return outcome.solved


@click.command()
@click.argument("repository", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--count", default=15, show_default=True, help="How many tasks to mine.")
@click.option("--suite", type=click.Path(resolve_path=True, path_type=Path), help="Keep the tasks here.")
def main(repository, count, suite):
    """Mine tasks from REPOSITORY, a clone whose tests can run here, such as github.com/tkem/cachetools.

    Each then goes through `bench run` twice, with a scripted generator. It must be unsolved if that changes
    nothing, and solved if it applies the real commit.
    """
    with TemporaryDirectory() as scratch:
        suite = suite or Path(scratch)
        mined = trivet("bench", "mine", repository, "--out", suite, "--count", str(count))
        print(f"Commits that make no task: {mined['unfit']}")
        sound = 0
        for name in mined["tasks"]:
            idle, real = (is_solved(suite, name, steps) for steps in (IDLE, real_commit(repository, name)))
            sound += real and not idle
            print(f"{name}: {len(read_task(suite / name).tests)} tests; solved at the start: {idle}; after: {real}")
    print(f"{sound} of {len(mined['tasks'])} tasks are red at their start and green with their real commit.")
    sys.exit(sound < count)


if __name__ == "__main__":
    main()
