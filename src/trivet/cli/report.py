"""`trivet report`."""

from pathlib import Path

import click

from trivet.cli import options, output
from trivet.errors import SetupError

SIGNED_WITHIN = 100  # bytes


@click.command(short_help="Write a run as one HTML file, or as Markdown.")
@options.run_argument
@click.option(
    "-o",
    "file",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A new file, or an earlier report. Default: stdout.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["html", "markdown"], case_sensitive=False),
    help="Default: markdown on stdout or in a .md file, and html in any other.",
)
@options.workspace_option
def report(name: str | None, file: Path | None, form: str | None, root: Path) -> None:
    """Write RUN, by default the workspace's latest, for others to read. Secrets and hidden checks are left out.

    The HTML is the page of `trivet ui`, in one file that works offline. The Markdown is a summary for a pull request.
    Nothing can find a secret in a picture, so look at the HTML's screenshots before you share it.
    """
    from trivet.log.runs import find_run
    from trivet.views.markdown import SIGNATURE, brief_report
    from trivet.views.page.run import SCREENSHOT, offline_page

    folder = find_run(root, name)
    if file and file.is_file():
        with file.open("rb") as earlier:
            if (start := earlier.read(SIGNED_WITHIN)) and SIGNATURE.encode() not in start:
                raise SetupError(f"{file} is not a report of trivet's, and was left as it is. Name another file.")
    brief = form == "markdown" if form else not file or file.suffix.lower() in (".md", ".markdown")
    content = (brief_report if brief else offline_page)(folder)
    if file:
        file.write_bytes(content.encode())
        output.warn(f"Wrote {file}")
    else:
        output.stdout().write(content.encode())
    if not brief and f'src="{SCREENSHOT}' in content:
        output.warn("The report holds screenshots, from which no secret is removed. Look at them before you share it.")
