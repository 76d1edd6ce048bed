"""`trivet replays`."""

from contextlib import closing
from pathlib import Path

import click

from trivet.cli import options, output
from trivet.errors import SetupError
from trivet.views.lines import Line


@click.command(short_help="Export a run's browser steps as Playwright tests.")
@options.run_argument
@click.option("-o", "file", required=True, metavar="FILE.py", type=click.Path(path_type=Path), help="A new file.")
@options.workspace_option
@options.json_option
def replays(name: str | None, file: Path, root: Path, as_json: bool) -> None:
    """Write the browser steps behind RUN's passed criteria as tests for pytest-playwright."""
    from trivet.log.journal import Journal
    from trivet.log.runs import find_run
    from trivet.views.playwright import as_tests, standing_recordings

    folder = find_run(root, name)
    with closing(Journal(folder)) as journal:
        recordings = standing_recordings(journal)
    if not recordings:
        raise SetupError(f"No criterion of run {folder.name} passed in a browser. That takes an app: see --serve.")
    output.write_new(file, [as_tests(folder.name, recordings)])
    if as_json:
        output.show_json({"file": str(file), "tests": len(recordings)})
    else:
        output.show([Line(f"Wrote {file}", "good", 0), *(Line(recording.text, clip=True) for recording in recordings)])
