"""python -m trials.calibration RESULTS"""

import json
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from trials.ablation import served, url_option
from trials.local_models.attempts import TRIVET

TUNING_TASKS = 6  # the first of the ablation; the rest are kept apart
KINDS = {(True, True): "agreement", (False, False): "agreement", (True, False): "wrong_passes"}
KINDS |= {(False, True): "wrong_fails", (None, True): "no_verdicts", (None, False): "no_verdicts"}


def events_in(run):
    with closing(sqlite3.connect(f"{(run / 'journal.db').as_uri()}?mode=ro", uri=True)) as db:
        return [json.loads(body) for (body,) in db.execute("SELECT body FROM entries ORDER BY position")]


def is_right(run, tree, hidden_test):
    """Runs the data set's assertions on the judged solution, without pytest or trivet's grader."""
    solution = subprocess.check_output(["git", "show", f"{tree}:solution.py"], cwd=run.parents[1] / "checkpoints.git")
    with TemporaryDirectory() as folder:
        Path(folder, "solution.py").write_bytes(solution)
        Path(folder, "grade.py").write_text(f"{hidden_test.read_text()}\ntest_all()\nprint('all hold')\n")
        confined = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--unshare-all", "--die-with-parent"]
        command = ["timeout", "20", *confined, sys.executable, "-S", "grade.py"]
        return subprocess.run(command, cwd=folder, env={}, capture_output=True).stdout.endswith(b"all hold\n")


def recount(score, results):
    """The kinds of verdict, from each log and the data set alone. Only the logs' paths come from the report."""
    kinds = Counter()
    for log in (Path(verdict["judging"]["log"]) for verdict in score["verdicts"]):
        events = events_in(log)
        tree = next(event["result"]["tree"] for event in events if event["type"] == "Gated")
        findings = next((event["findings"] for event in events if event["type"] == "Judged"), None)
        replayed = next(event["text"] for event in events if event["type"] == "Noted").rstrip(".").split()[-1]
        (stored,) = results.glob(f"attempts/*/*/*/state/workspaces/*/runs/{replayed}")
        task = stored.relative_to(results).parts[2]
        right = is_right(stored, tree, results / "suite" / task / "grader/test_hidden.py")
        kinds[KINDS[findings and all(finding["passed"] for finding in findings), right]] += 1
    return kinds


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("results", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
@url_option
@click.option("--tuning", is_flag=True, help="Judge the tuning tasks. Default: those that are kept apart.")
def main(results, flags, url, tuning):
    """SmolLM3-3B as the judge of the rounds in RESULTS, the folder of `python -m trials.ablation`.

    FLAGS go to `trivet bench calibrate --blind`. It exits 1 if a count from the logs differs from the report.
    """
    tasks = json.loads((results / "bench.json").read_text())["tasks"]
    flags += tuple(f"--task={name}" for name in (tasks[:TUNING_TASKS] if tuning else tasks[TUNING_TASKS:]))
    with served(url) as environment:
        command = [TRIVET, "bench", "calibrate", results, "-C", environment["HOME"], "--blind", "--json", *flags]
        done = subprocess.run(command, env={**environment, "TRIVET_HOME": results / "replays"}, stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(done.returncode)
    for score in json.loads(done.stdout)["scores"]:
        counted = recount(score, results)
        print(f"Counted from the logs, with {score['prompt']}: {dict(counted)}")
        if counted != Counter({kind: figure["count"] for kind, figure in score["figures"].items()}):
            sys.exit("That is not what calibrate reported.")


if __name__ == "__main__":
    main()
