"""Tuning the evaluator: `trivet mark` and `trivet prompt`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from trivet.cli import options, output
from trivet.views.lines import Line, visible

if TYPE_CHECKING:
    from trivet.log.marks import Mark


@click.command(short_help="Say that a verdict was wrong, for `bench calibrate`.")
@options.run_argument
@click.option("--round", "number", type=click.IntRange(1), metavar="N", help="Default: the last that was judged.")
@click.option("--criterion", metavar="ID", help="Mark one criterion. Default: the verdict as a whole.")
@click.option("--note", metavar="TEXT", default="", help="What the evaluator missed, or got wrong.")
@click.option("--right", is_flag=True, help="Confirm the verdict instead.")
@click.option("--withdraw", is_flag=True, help="Take the mark back.")
@click.option("--list", "listing", is_flag=True, help="Only show the run's marks.")
@options.workspace_option
@options.json_option
def mark(
    name: str | None,
    number: int | None,
    criterion: str | None,
    note: str,
    right: bool,
    withdraw: bool,
    listing: bool,
    root: Path,
    as_json: bool,
) -> None:
    """Mark an evaluator's verdict in RUN, by default the workspace's latest, as wrong.

    A second mark in the same place replaces the first. The run's record and its outcome stay as they are.
    """
    from trivet.log import marks
    from trivet.log.runs import find_run

    if bool(note or right) + withdraw + listing > 1:
        raise click.UsageError("--withdraw and --list each stand alone: leave out --note, --right and the other.")
    run = find_run(root, name)
    place = marks.Place(number or marks.last_judged(run) or 1, criterion)
    if withdraw:
        marks.withdraw_mark(run, place)
    elif not listing:
        marks.set_mark(run, place, note, wrong=not right)
    standing = marks.marks_of(run)
    if as_json:
        output.show_json({"run": run.name, "marks": standing})
    else:
        title = f"Marks on run {run.name}" if standing else f"Run {run.name} has no mark."
        output.show([Line(title, "heading", 0), *map(_line, standing)])


def _line(mark: "Mark") -> Line:
    place = f"round {mark.round}" + (f", {mark.criterion}" if mark.criterion else "")
    ruling = f"{'wrong' if mark.wrong else 'right'}, it should {'pass' if mark.should_pass else 'fail'}."
    return Line(f"{ruling} {mark.note}", label=f"{place}:")


@click.command(short_help="Print a role's prompt, to start your own from.")
@click.argument("role")
@options.repeatable("--example", "examples", metavar="RUN", help="Add this run's marks as examples. Repeatable.")
@click.option("--from", "file", metavar="FILE", help="Start from this file. Default: the built-in prompt.")
@options.json_option
def prompt(role: str, examples: tuple[str, ...], file: str | None, as_json: bool) -> None:
    """Print the built-in prompt of ROLE. Save it outside the workspace, edit it, and pass --prompt ROLE=FILE."""
    from trivet.lab.calibration.examples import with_examples
    from trivet.log.runs import find_run
    from trivet.records.settings import PROMPTS
    from trivet.roles.stage import prompt_text
    from trivet.settings.values import read_prompt

    if (role := role.lower()) not in PROMPTS:
        raise click.UsageError(f"ROLE must be one of {', '.join(PROMPTS)}.")
    if examples and role != "evaluator":
        raise click.UsageError("Marks are on verdicts, so only the evaluator's prompt takes --example.")
    text = read_prompt(file, Path.cwd()).text if file else prompt_text(role)
    if examples:
        text = with_examples(text, list(dict.fromkeys(find_run(Path.cwd(), name) for name in examples)))
    if as_json:
        output.show_json({"role": role, "prompt": text})
    else:
        output.stdout().write(f"{visible(text)}\n")
