"""`trivet bench mine`."""

from collections import Counter
from pathlib import Path

import click

from trivet.cli import options, output
from trivet.errors import SetupError
from trivet.views.lines import Line, section

FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)
MOST_UNRUNNABLE = 10  # commits with no passing test, before any task: the set-up is at fault


@click.command(short_help="Make a suite from a repository's history.")
@click.argument("repository", default=".", type=click.Path(True, False, resolve_path=True, path_type=Path))
@click.option("--out", "suite", required=True, metavar="SUITE", type=FOLDER, help="The folder to write the tasks in.")
@click.option("--count", type=click.IntRange(1), default=20, metavar="N", help="How many tasks. Default: 20.")
@click.option("--revisions", default="HEAD", metavar="RANGE", help="The commits, as for git log. Default: HEAD.")
@options.repeatable("--check", metavar="CMD", help="A command that runs the tests. Repeatable. Default: detected.")
@options.timeout_option
@options.sandbox_options
@options.json_option
def mine(repository: Path, suite: Path, count: int, revisions: str, as_json: bool, **flags: object) -> None:
    """Make a task of each commit in REPOSITORY whose tests go from red to green, newest first.

    The prompt is the commit's message. Tests run with what is installed now, and the repository is only read.
    Run again, it keeps the tasks that are there.
    """
    from trivet.lab.history import NO_PASSING_TEST, Miner, Recipe, Unfit
    from trivet.settings import load_settings

    settings = load_settings(repository, flags, output.warn)
    miner = Miner(repository, Recipe(settings.checks, settings.safety, settings.command_timeout))
    tasks, unfit, last_failure = list[str](), Counter[str](), ""
    for commit in miner.commits(revisions):
        try:
            miner.mine(commit, suite)
        except Unfit as error:
            unfit[error.reason] += 1
            last_failure = error.detail or last_failure
        else:
            tasks.append(commit.name)
            output.stderr().show([Line(commit.message.partition("\n")[0], "good", label=commit.name, clip=True)])
        if len(tasks) == count or (not tasks and unfit[NO_PASSING_TEST] == MOST_UNRUNNABLE):
            break
    reasons = [f"{number:,} {reason}" for reason, number in unfit.most_common()]
    if not tasks:
        raise SetupError(
            f"No commit makes a task: {'; '.join(reasons) or 'there is none with a parent'}. Install the tests' "
            f"dependencies, name their command with --check, or try other --revisions.\n{last_failure}".rstrip()
        )
    if as_json:
        output.show_json({"suite": str(suite), "tasks": tasks, "unfit": dict(unfit)})
    else:
        found = Line(f"{suite} holds {len(tasks)} of the {count} tasks asked for.", "heading", 0)
        output.show([found, *section("Commits that make no task", map(Line, reasons))])
