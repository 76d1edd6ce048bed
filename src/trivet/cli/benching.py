"""What the `bench` commands do: set up, attempt, and report."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from trivet.cli.bar import progress_bar
from trivet.cli.output import show_json, stderr, stdout, warn
from trivet.errors import LimitReached, SetupError
from trivet.lab import bench
from trivet.lab.arms import GATE, HARNESS, base_settings, is_priced, make_arms
from trivet.lab.attempt import Job, attempt
from trivet.lab.page import render
from trivet.lab.report import make_report
from trivet.lab.results import Arm, Bench, Outcome, Results, Void
from trivet.lab.schedule import Attempter, Limits, Schedule
from trivet.lab.suites import Suite, chosen, open_suite
from trivet.lab.tables import kind_of, report_lines
from trivet.records.safety import Safety
from trivet.text import some
from trivet.views import wording
from trivet.views.lines import Line

DEFAULT_TOTAL_COST = 100.0
EXIT_UNFINISHED = 1


@dataclass(frozen=True)
class Request:
    """The options that are not settings."""

    suite: Path
    out: Path | None
    patterns: Sequence[str]
    repeats: int
    jobs: int | None
    url: str | None
    queue: str
    patience: int
    max_total_cost: float | None
    as_json: bool


def carry_out(arm_names: Sequence[str], given: dict[str, Any]) -> int:
    """Returns the exit code."""
    asked = Request(**{field.name: given.pop(field.name) for field in fields(Request)})
    suite = chosen(open_suite(asked.suite), asked.patterns)
    settings = base_settings(Path.cwd(), given, warn)
    arms = make_arms(arm_names, settings)
    attempter, limits = _on_workers(asked.url, asked) if asked.url else _here(arms, asked)
    if (most := max(1, limits.total_cost / settings.cost_cap)) < limits.at_once:
        warn(f"The total cap has room for {int(most)} at once. For more, lower --max-cost or raise --max-total-cost.")
    with bench.claimed(asked.out or bench.default_folder(asked.suite, settings)) as results:
        warn(f"The results are kept in {results.folder}")
        wanted = Bench(
            _sound_tasks(suite, results, settings.safety, min(limits.at_once, os.cpu_count() or 1)), arms, asked.repeats
        )
        bench.enter(wanted, results)
        if unchecked := bench.without_check(wanted, results):
            warn(f"The arm {GATE} needs a --check, or one in task.toml, so it leaves out {some(unchecked)}.")
        jobs = bench.jobs_of(wanted, results, asked.suite)
        _attempt(jobs, results, Schedule(results, limits, attempter))
        if left := bench.undone(jobs, results):
            warn(f"Not yet made: {len(left)} of {wording.counted(len(jobs), 'attempt')}. Run it again to go on.")
        show_report(results, HARNESS, as_json=asked.as_json)
    return EXIT_UNFINISHED if left else 0


def show_report(results: Results, baseline: str, *, as_json: bool) -> None:
    report = make_report(results.bench(), results.outcomes(), baseline, results.voids())
    lines = [Line("No attempt has ended yet.", depth=0)]
    if report.arms:
        page = results.folder / "report.html"
        page.write_text(render(report, results.folder.name), encoding="utf-8")
        lines = [*report_lines(report), Line(depth=0), Line(f"Plots and each task: {page}", depth=0, whole=True)]
    (stderr() if as_json else stdout()).show(lines)
    if as_json:
        show_json(report)


def _here(arms: Mapping[str, Arm], asked: Request) -> tuple[Attempter, Limits]:
    if unpriced := [name for name, arm in arms.items() if not is_priced(arm.settings)]:
        unknown = f"A model's price is not known in {some(unpriced)}"
        if asked.max_total_cost:
            raise SetupError(f'{unknown}, so --max-total-cost could not hold. Give `price` under [models."SPEC"].')
        warn(f"{unknown}, so no limit on cost holds for it.")
    total = math.inf if len(unpriced) == len(arms) else asked.max_total_cost or DEFAULT_TOTAL_COST
    return attempt, Limits(asked.jobs or 1, total)


def _on_workers(url: str, asked: Request) -> tuple[Attempter, Limits]:
    from trivet.lab.remote.queue import open_queue
    from trivet.lab.remote.sender import Sender

    sender = Sender(open_queue(url, asked.queue), asked.patience)
    if not (workers := sender.workers()):
        warn("The attempts will wait for a `trivet worker`: there is none yet. To make them here, pass --url ''.")
    return sender.attempt, Limits(asked.jobs or workers or 1, asked.max_total_cost or DEFAULT_TOTAL_COST)


def _sound_tasks(suite: Suite, results: Results, safety: Safety, at_once: int) -> tuple[str, ...]:
    sound = []
    with progress_bar(title := "Trying the hidden tests", len(suite)) as advance:
        for name, flaw in bench.admit_all(suite, results, safety, at_once):
            advance(Line(f"{name} is left out. {flaw}", "warn", 0) if flaw else None, title)
            sound += [] if flaw else [name]
    if not sound:
        raise SetupError("No task can be graded here. Install what the hidden tests need, or mend the tasks.")
    return tuple(sound)


def _attempt(jobs: Sequence[Job], results: Results, schedule: Schedule) -> None:
    left = bench.undone(jobs, results)
    try:
        with (
            progress_bar("Attempts", len(jobs), len(jobs) - len(left)) as advance,
            closing(schedule.play(left)) as ends,
        ):
            for ended in ends:
                advance(_line(ended), f"Attempts, {wording.dollars(schedule.spent)}")
    except LimitReached as error:
        warn(str(error))


def _line(ended: Outcome | Void) -> Line:
    if isinstance(ended, Void):
        return Line(f"{ended.task}  {ended.arm}  does not count. {ended.reason}", "warn", 0)
    tone, kind = kind_of(ended)
    aside = f"{wording.cost(ended.usage)}, {wording.duration(ended.seconds)}"
    return Line(f"{ended.task}  {ended.arm}  {kind}", tone, 0, aside=aside, spelt_out=True)
