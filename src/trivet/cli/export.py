"""`trivet export`."""

from collections.abc import Iterable
from contextlib import closing
from itertools import islice
from pathlib import Path

import click

from trivet.cli import options, output
from trivet.errors import SetupError

PIECES_A_WRITE = 200


@click.command(short_help="Write a run as JSON Lines or as an ATIF trajectory.")
@options.run_argument
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "atif"], case_sensitive=False),
    default="jsonl",
    help="Every event, or the conversations in the Agent Trajectory Interchange Format. Default: jsonl.",
)
@click.option("-o", "file", metavar="FILE", type=click.Path(path_type=Path), help="A new file. Default: stdout.")
@click.option("--schema", "only_schema", is_flag=True, help="Give the JSON Schema of a line of jsonl instead.")
@options.workspace_option
def export(name: str | None, form: str, file: Path | None, only_schema: bool, root: Path) -> None:
    """Write RUN, by default the workspace's latest, for other programs to read. Secrets are left out."""
    import json

    from trivet.log.journal import Journal
    from trivet.log.runs import find_run
    from trivet.views.export.atif import atif
    from trivet.views.export.jsonl import jsonl, schema
    from trivet.views.export.source import Source

    if only_schema:
        if form == "atif":
            raise SetupError("--schema describes jsonl. ATIF's own schema is in the harbor package.")
        _write([json.dumps(schema(), indent=2), "\n"], file)
        return
    with closing(Journal(find_run(root, name))) as journal:
        _write({"jsonl": jsonl, "atif": atif}[form](Source(journal)), file)


def _write(pieces: Iterable[str], file: Path | None) -> None:
    if file:
        output.write_new(file, pieces)
        output.warn(f"Wrote {file}")
    else:
        stdout, rest = output.stdout(), iter(pieces)
        while batch := list(islice(rest, PIECES_A_WRITE)):
            stdout.write("".join(batch))
