"""`trivet run` and `trivet resume`."""

from pathlib import Path

import click

from trivet.cli import options
from trivet.cli.output import warn
from trivet.errors import SetupError


@click.command(short_help="Take a task to checked work.")
@click.argument("words", metavar="[TASK]", nargs=-1)
@click.option("--task-file", metavar="FILE", type=click.Path(path_type=Path), help="Read the task from this file.")
@options.model_options
@options.check_options
@options.hidden_check_option
@options.serve_option
@options.rubric_option
@options.limit_options
@options.safety_options
@options.switch("--commit/--no-commit", help="Commit each sprint that passes. Default: off.")
@options.repeatable("--without", metavar="PART", help="Leave out planner, contract, sprints or evaluator. Repeatable.")
@options.workspace_option
@options.json_option
def run(words: tuple[str, ...], task_file: Path | None, root: Path, as_json: bool, **flags: object) -> None:
    """Plan TASK, build it, and have the checks and a separate evaluator decide whether it is done.

    With - as TASK, the task is read from standard input.
    """
    from trivet.cli.session import finish, watching
    from trivet.settings import load_settings
    from trivet.settings.task import read_task
    from trivet.workflows.run import start

    if words[1:]:
        raise SetupError(f"Put quotation marks around the task, and around each command: {words[1]!r} is left over.")
    settings = load_settings(root, flags, warn)
    text = read_task(words[0] if words else None, task_file)
    with watching() as frontend:
        folder = start(root, text, settings, frontend)
    finish(folder, as_json)


@click.command(short_help="Go on with a run that stopped.")
@options.run_argument
@options.model_options
@options.test_change_option
@options.serve_option
@click.option("--turns", type=click.IntRange(1), metavar="N", help="The most turns of a pair.")
@options.limit_options
@options.safety_options
@options.workspace_option
@options.json_option
def resume(name: str | None, turns: int | None, root: Path, as_json: bool, **flags: object) -> None:
    """Go on with RUN, by default the latest that is not a `verify`. It keeps its settings, apart from those given here.

    Limits count from the run's start, so a run that reached one needs a higher one.
    """
    from trivet.cli.history import find_work
    from trivet.cli.session import finish, watching
    from trivet.settings import adjusted
    from trivet.workflows.resume import resume as go_on

    folder = find_work(root, name)
    with watching(folder) as frontend:
        go_on(folder, lambda settings: adjusted(settings, flags), frontend, turns)
    finish(folder, as_json)
