"""`trivet worker`."""

from pathlib import Path

import click

from trivet.cli import options
from trivet.cli.bench import queue_options
from trivet.cli.output import warn
from trivet.errors import SetupError


@click.command(short_help="Make a bench's attempts on this machine.")
@queue_options
@options.repeatable(
    "--allow-model", "programs", metavar="SPEC", help="An agent:, acp: or mock: SPEC that jobs may use."
)
@click.option(
    "--checkout",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="This machine's copy of the repository that tasks were mined from.",
)
@options.sandbox_options
def worker(url: str | None, queue: str, programs: tuple[str, ...], checkout: Path | None, **flags: object) -> None:
    """Make attempts for `trivet bench --url`, one at a time, with this machine's keys.

    Whoever can write to that Redis can spend those keys. The sandbox is set here, and no job can loosen it.
    Ctrl-C stops it after the attempt in hand, and a second Ctrl-C at once.
    """
    from trivet.lab.arms import require_sandbox
    from trivet.lab.remote.worker import Terms, serve
    from trivet.settings import load_settings

    if not url:
        raise SetupError("A worker needs the bench's Redis. Give --url, or set TRIVET_URL.")
    safety = load_settings(Path.cwd(), flags, warn, read=lambda _: None).safety
    serve(url, queue, Terms(require_sandbox(safety), programs, checkout), warn)
