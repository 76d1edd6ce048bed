"""Looking back: `trivet runs`, `show`, `diff`, `undo` and `prune`."""

import re
import sys
from pathlib import Path

import click

from trivet.cli import options, output
from trivet.errors import SetupError
from trivet.views.lines import Line

MOST_RUNS = 20
DEFAULT_DAYS = 30


def _days(text: str) -> float:
    if not re.fullmatch(r"\d+(\.\d+)?d?", text):
        raise ValueError(f"{text!r} is not a number of days, such as 7.")
    return float(text.removesuffix("d"))


def find_work(root: Path, name: str | None) -> Path:
    """As `find_run`, but the default passes over each `verify`, which has nothing to undo or resume."""
    from trivet.log.runs import find_run, runs_of
    from trivet.views.listing import entry_of

    if name is None:
        for folder in runs_of(root):
            if entry_of(folder, sized=False).job != "verify":
                return folder
    return find_run(root, name)


@click.command()
@click.option("--all", "every", is_flag=True, help=f"List all, as --json does. Default: the latest {MOST_RUNS}.")
@options.workspace_option
@options.json_option
def runs(every: bool, root: Path, as_json: bool) -> None:
    """List the workspace's runs, newest first, with the disk space that each takes."""
    from trivet.log.runs import STORE, no_run_in, place_for, runs_of, size_of
    from trivet.views.listing import entry_of, row
    from trivet.views.wording import disk

    folders = runs_of(root)
    entries = [entry_of(folder) for folder in folders[: None if every or as_json else MOST_RUNS]]
    shared = size_of(place_for(root) / STORE)
    if as_json:
        output.show_json({"runs": entries, "checkpoints_size": shared})
        return
    output.show(map(row, entries))
    if not folders:
        output.warn(no_run_in(root))
        return
    output.warn(f"The workspace's checkpoints take another {disk(shared)}. `trivet prune` frees old runs.")
    if len(entries) < len(folders):
        output.warn(f"These are the latest {len(entries)} of {len(folders):,}. `trivet runs --all` lists them all.")


@click.command(short_help="Show how a run ended, and why.")
@options.run_argument
@options.workspace_option
@options.json_option
def show(name: str | None, root: Path, as_json: bool) -> None:
    """Show the summary of RUN, by default the workspace's latest. The exit code is the run's own."""
    from trivet.log.runs import find_run
    from trivet.views.result import read_result
    from trivet.views.summary import summary, title

    result = read_result(find_run(root, name))
    if as_json:
        output.show_json(result)
    else:
        output.show([*title(result), *summary(result)])
    sys.exit(result.exit_code)


@click.command(short_help="Print what a run changed.")
@options.run_argument
@options.workspace_option
@options.json_option
def diff(name: str | None, root: Path, as_json: bool) -> None:
    """Print the changes of RUN, by default the workspace's latest, as a patch for `git apply`.

    What you saved yourself during the run is left out.
    """
    from trivet.log.runs import find_run
    from trivet.workflows.undo import diff_of

    folder = find_run(root, name)
    patch = diff_of(folder)
    if as_json:
        output.show_json({"run": folder.name, "diff": patch.decode(errors="backslashreplace")})
    elif output.stdout().isatty():
        output.stdout().screen().show_patch(patch.decode(errors="backslashreplace"))
    else:
        output.stdout().write(patch)


@click.command(short_help="Take back what a run changed.")
@options.run_argument
@click.option("--force", is_flag=True, help="Overwrite files that you have edited since. A copy of each is kept.")
@options.workspace_option
@options.json_option
def undo(name: str | None, force: bool, root: Path, as_json: bool) -> None:
    """Put back the files that RUN changed, by default the latest that is not a `verify`. Your own changes stay."""
    from trivet.cli.keyboard import find_keyboard
    from trivet.text import some
    from trivet.views.result import read_result
    from trivet.workflows import undo as workflow

    folder = find_work(root, name)
    try:
        restored, left, copies = workflow.undo(folder, force=force)
    except workflow.LaterEdits as edits:
        keyboard = find_keyboard()
        warning = f"You have edited {some(edits.paths)} since the run."
        if not keyboard or not keyboard.confirm(warning, "Overwrite those edits? A copy of each is kept."):
            raise
        restored, left, copies = workflow.undo(folder, force=True)
    commits = read_result(folder).commits
    if as_json:
        kept = copies and str(copies)
        undone = {"run": folder.name, "restored": restored, "left": left, "copies": kept, "commits": commits}
        output.show_json(undone)
        return
    lines = [Line(f"Run {folder.name} is undone." if restored or left else "No file had to change.", "good", 0)]
    lines += [Line(some(restored), label="restored")] if restored else []
    lines += [Line(str(copies), label="copies  ", aside="of what was overwritten", whole=True)] if copies else []
    lines += [Line(f"Not restored, because no checkpoint holds it: {path}", "warn") for path in left]
    lines += [Line(f"Commit {commit[:10]} stays in your history.", "warn") for commit in commits]
    output.show(lines)


@click.command(short_help="Free the disk space of old runs.")
@click.argument("names", metavar="[RUN]...", nargs=-1)
@click.option(
    "--older-than",
    "days",
    metavar="DAYS",
    type=_days,
    help=f"Only runs last used that long ago. Default: {DEFAULT_DAYS}, or 0 with --keep.",
)
@click.option("--keep", metavar="N", type=click.IntRange(min=0), help="Spare the latest N runs of each workspace.")
@click.option("--everywhere", is_flag=True, help="Cover every workspace.")
@click.option("--force", is_flag=True, help="Also remove marked runs, and the copies of files that were overwritten.")
@click.option("-n", "--dry-run", is_flag=True, help="Only say what would go.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@options.workspace_option
@options.json_option
def prune(names: tuple[str, ...], days: float | None, keep: int | None, root: Path, **switches: bool) -> None:
    """Remove the named runs, or else the old runs of this workspace and of workspaces that are gone.

    A removed run can no longer be shown, undone or resumed. No file in a workspace is touched.
    """
    from trivet.cli.keyboard import find_keyboard
    from trivet.log.runs import find_run
    from trivet.views import pruning
    from trivet.workflows import prune as workflow

    if names and (days is not None or keep is not None or switches["everywhere"]):
        raise SetupError("Name runs, or choose them with --older-than, --keep and --everywhere, but not both.")
    days = days if days is not None else DEFAULT_DAYS if keep is None else 0
    named = list(dict.fromkeys(find_run(root, name) for name in names))
    choice = workflow.Choice(days * workflow.DAY, keep or 0, named, switches["force"])
    plan = workflow.survey(None if switches["everywhere"] else root, choice)
    chosen = [doomed for group in plan.values() for doomed in group]
    report = output.stderr() if switches["as_json"] else output.stdout()
    report.show(pruning.prospect(chosen, force=choice.force))
    done, confirmed = pruning.Pruned(), not switches["dry_run"]
    if confirmed and not switches["yes"] and any(not doomed.spared for doomed in chosen):
        if not (keyboard := find_keyboard()):
            raise SetupError("Nothing was removed, since there is no terminal to ask at. Pass --yes to go ahead.")
        confirmed = keyboard.confirm("This cannot be taken back.", "Remove them?")
    if confirmed:
        done = workflow.prune(plan, choice)
    report.show(pruning.outcome(done))
    if switches["as_json"]:
        output.show_json({"chosen": chosen, "done": done})
