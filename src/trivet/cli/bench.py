"""`trivet bench`."""

import sys
from pathlib import Path
from typing import Any

import click

from trivet.cli import options
from trivet.cli.calibrate import calibrate
from trivet.cli.mine import mine

folder_type = click.Path(file_okay=False, resolve_path=True, path_type=Path)

queue_options = options.together(
    click.option(
        "--url",
        envvar="TRIVET_URL",
        show_envvar=True,
        metavar="URL",
        help="The Redis that links a bench to its workers.",
    ),
    click.option("--queue", default="bench", metavar="NAME", help="Keeps sets of workers apart. Default: bench."),
)
suite_options = options.together(
    click.argument("suite", type=click.Path(exists=True, resolve_path=True, path_type=Path)),
    click.option("--out", metavar="DIR", type=folder_type, help="Keep the results here. Default: in trivet's state."),
    options.repeatable("--task", "patterns", metavar="PATTERN", help="Only the tasks so named. Repeatable."),
    click.option(
        "--repeats", type=click.IntRange(1, 1000), default=1, metavar="N", help="Attempts at each task. Default: 1."
    ),
    click.option(
        "--jobs",
        type=click.IntRange(1, 1000),
        metavar="N",
        help="Attempts at once. Default: 1, or one for each worker.",
    ),
    queue_options,
    click.option(
        "--patience",
        type=click.IntRange(5, 3600),
        default=30,
        metavar="SECONDS",
        help="How long a worker may be silent before its attempt is made again. Default: 30.",
    ),
    click.option(
        "--max-total-cost",
        type=click.FloatRange(0, 1e9, min_open=True),
        metavar="USD",
        help="The most for all attempts together. Default: 100.",
    ),
    options.model_options,
    options.check_options,
    options.limit_options,
    options.sandbox_options,
    options.json_option,
)


@click.group(short_help="Measure which parts of the harness earn their cost.")
def bench() -> None:
    """Attempt suites of tasks, and grade the work by tests that no role saw."""


@bench.command(short_help="Attempt a suite of tasks.")
@suite_options
@options.repeatable("--without", metavar="PART", help="Leave out planner, contract, sprints or evaluator. Repeatable.")
def run(**given: Any) -> None:
    """Attempt each task of SUITE: a folder of tasks, HumanEval.jsonl.gz, or Aider's polyglot-benchmark.

    The same command goes on where it stopped. --max-cost and --max-time are for each attempt. Nothing asks for
    approval. It exits 0 once every attempt is made, whatever they show.
    """
    from trivet.cli.benching import carry_out
    from trivet.lab.arms import HARNESS

    sys.exit(carry_out([HARNESS], given))


@bench.command(short_help="Compare the harness with a lone agent, and with each part removed.")
@suite_options
@options.repeatable("--arm", metavar="NAME", help="Compare the harness with these arms only. Repeatable.")
def ablate(arm: tuple[str, ...], **given: Any) -> None:
    """Like `bench run`, once for each arm.

    The arms are lone, gate, harness, no-planner, no-contract, no-sprints, no-evaluator and no-retries. An arm named
    ROLE=SPEC gives that role another model.
    """
    from trivet.cli.benching import carry_out
    from trivet.lab.arms import HARNESS, STANDARD

    sys.exit(carry_out([*(arm or STANDARD), HARNESS], given))


@bench.command(short_help="Show a bench's results, even while it runs.")
@click.argument("folder", type=folder_type)
@click.option("--against", default="harness", metavar="ARM", help="The arm to compare with. Default: harness.")
@options.json_option
def report(folder: Path, against: str, as_json: bool) -> None:
    """Print the tables for the results in FOLDER, and write its report.html anew."""
    from trivet.cli.benching import show_report
    from trivet.lab.results import Results

    show_report(Results(folder), against, as_json=as_json)


bench.add_command(calibrate)
bench.add_command(mine)
