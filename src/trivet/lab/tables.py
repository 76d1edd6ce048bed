"""A report in words, the same on the terminal and on the page."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import tomlkit

from trivet.lab.report import SHARES, Comparison, Report, Summary
from trivet.lab.results import Outcome
from trivet.lab.statistics import Estimate
from trivet.views import wording
from trivet.views.lines import Line, Tone, heading, one_row

HEADINGS = {"cost_usd": "cost", "seconds": "time"}
AMOUNT_WORDS: dict[str, Callable[[float], str]] = {
    "cost_usd": wording.dollars,
    "tokens": lambda tokens: wording.tokens(round(tokens)),
    "seconds": wording.duration,
    "rounds": "{:.1f}".format,
}


class Table(NamedTuple):
    title: str
    note: str
    head: Sequence[str]
    rows: Sequence[Sequence[str]]


def tables(report: Report) -> Iterator[Table]:
    arms = report.arms
    crashed = ["crashed"] * any(it.counts["crashed"] for it in arms.values())
    shares = ["solved", "false_passes", "false_failures", "unverified", *crashed]
    rows = [[arm, _attempts(it), *(_share(it, name) for name in shares)] for arm, it in arms.items()]
    yield Table("Outcomes", "with 95% intervals", ["arm", "attempts", *map(label, shares)], rows)
    rows = [[arm, *(_amount(it.estimates.get(name), name) for name in AMOUNT_WORDS)] for arm, it in arms.items()]
    yield Table("Effort", "the mean for one attempt", ["arm", *map(label, AMOUNT_WORDS)], rows)
    if compared := report.comparisons:
        spending = "cost_usd" if all("cost_usd" in it.differences for it in compared.values()) else "tokens"
        names = ("solved", "true_passes", "false_passes", spending)
        rows = [
            [arm, str(it.tasks), *(_difference(it, name) for name in names), it.verdict] for arm, it in compared.items()
        ]
        note = "paired by task; shares in points; ? means no evidence of a difference"
        yield Table(f"Against {report.baseline}", note, ["arm", "tasks", *map(label, names), "verdict"], rows)


def advice(report: Report) -> tuple[str, str]:
    """A sentence, and the lines for trivet.toml."""
    changes = tomlkit.dumps(report.settings or {}).strip()
    if report.best == report.baseline:
        return f"No evidence that any other arm is better than {report.baseline}, or cheaper and as good.", changes
    finding = f"The results support {report.best}: it is {report.comparisons[report.best].verdict}."
    if report.settings is None:
        return f"{finding} On tasks like these, this model does not need the harness.", ""
    return f"{finding} {'In trivet.toml:' if changes else 'Keep your settings.'}", changes


def kind_of(outcome: Outcome) -> tuple[Tone, str]:
    if outcome.status == "passed":
        return ("good", "passed") if outcome.solved else ("bad", "false pass")
    if outcome.status == "failed":
        return ("warn", "false failure") if outcome.solved else ("open", "failed")
    return ("warn", f"{outcome.status}, solved") if outcome.solved else ("open", outcome.status)


def table_lines(table: Table) -> Iterator[Line]:
    yield from heading(table.title, table.note)
    cells = [list(map(one_row, row)) for row in (table.head, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for index, row in enumerate(cells):
        yield Line("  ".join(map(str.ljust, row, widths)), "plain" if index else "faint", whole=True)


def report_lines(report: Report) -> Iterator[Line]:
    for table in tables(report):
        yield from table_lines(table)
    if report.comparisons:
        sentence, changes = advice(report)
        yield from (*heading("Settings"), Line(sentence))
        yield from (Line(line, depth=2, whole=True) for line in changes.splitlines())


def label(measure: str) -> str:
    return HEADINGS.get(measure, measure.replace("_", " "))


def _attempts(summary: Summary) -> str:
    return f"{summary.attempts}" + f" (+{summary.not_counted} not counted)" * bool(summary.not_counted)


def _share(summary: Summary, name: str) -> str:
    it = summary.estimates[name]
    return f"{summary.counts[name]}: {it.value:.0%} ({100 * (it.low or 0):.0f}-{100 * (it.high or 0):.0f})"


def _amount(estimate: Estimate | None, name: str) -> str:
    return with_interval(estimate, AMOUNT_WORDS[name]) if estimate else "unknown"


def _difference(comparison: Comparison, name: str) -> str:
    def signed(value: float) -> str:
        if name in SHARES:
            return f"{100 * value:+z.0f}"
        return ("-" if value < 0 else "+") + AMOUNT_WORDS[name](abs(value))

    difference = comparison.differences[name]
    return with_interval(difference, signed) + ("" if difference.sign else " ?")


def with_interval(estimate: Estimate, words: Callable[[float], str]) -> str:
    if estimate.low is None or estimate.high is None:
        return words(estimate.value)
    return f"{words(estimate.value)} ({words(estimate.low)} to {words(estimate.high)})"
