"""`trivet bench calibrate`."""

import sys
from pathlib import Path
from typing import Any

import click

from trivet.cli import options


@click.command(short_help="Measure how often the evaluator is right.")
@click.argument("results", required=False, type=click.Path(True, False, resolve_path=True, path_type=Path))
@options.evaluator_option
@click.option("--against", metavar="FILE|built-in", help="Also judge with this prompt, and show the difference.")
@click.option("--blind", is_flag=True, help="Withhold all checks from the evaluator, and take in red rounds too.")
@click.option("--half", type=click.Choice(["tuning", "kept-apart"]), help="Only that half of the tasks.")
@options.repeatable("--task", "patterns", metavar="PATTERN", help="Only the tasks of the bench so named. Repeatable.")
@click.option("--limit", type=click.IntRange(1), metavar="N", help="At most N rounds, wrong and right work in turn.")
@click.option("--jobs", type=click.IntRange(1, 256), default=1, metavar="N", help="Judgings at once. Default: 1.")
@click.option(
    "--max-total-cost",
    type=click.FloatRange(0, min_open=True),
    metavar="USD",
    help="The most that this command spends. Default: 100.",
)
@options.cap_options
@options.sandbox_options
@options.workspace_option
@options.json_option
def calibrate(**given: Any) -> None:
    """Have an evaluator judge stored rounds again, and compare its verdicts with the truth.

    The truth is that of the hidden tests in RESULTS, the folder of a bench. With no RESULTS, it is your marks on the
    workspace's runs. The same command goes on where it stopped. --max-cost and --max-time are for each judging.
    It exits 0 once every round is judged, whatever the verdicts show.
    """
    from trivet.cli.calibrating import carry_out

    sys.exit(carry_out(given))
