"""`trivet bench`."""

from pathlib import Path

import click

from trivet.cli import options, output


@click.group(short_help="Measure which parts of the harness earn their cost.")
def bench() -> None:
    """Run suites of tasks, graded by tests that no role sees."""


@bench.command()
@click.argument("suite", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--out", required=True, type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@options.repeatable("--task", "names")
@options.repeatable("--arm", "arms")
@click.option("--jobs", type=click.IntRange(1), default=1)
@options.model_options
@options.limit_options
def ablate(suite: Path, out: Path, names: tuple[str, ...], arms: tuple[str, ...], jobs: int, **flags: object) -> None:
    """Attempt the HumanEval problems in SUITE once with each arm."""
    from trivet.lab.arms import make_arms
    from trivet.lab.bench import jobs_left, run_jobs
    from trivet.lab.humaneval import read_problems
    from trivet.lab.results import Bench, Results, save
    from trivet.settings import load_settings

    settings = load_settings(Path.cwd(), {**flags, "yes": True}, output.warn)
    results, problems = Results(out), {problem.name: problem for problem in read_problems(suite)}
    for name in names:
        problems[name].write(results.task_folder(name))
    save(results.bench_file, Bench(names, make_arms(arms, settings), 1))
    run_jobs(
        results,
        jobs_left(results, [str(suite)]),
        jobs,
        lambda done: output.warn(f"{done.task} {done.arm} {done.status} solved={done.solved} {done.reason[:100]!r}"),
    )
