"""A report as one HTML file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from jinja2 import PackageLoader

from trivet.lab.report import AMOUNTS, SHARES, Report
from trivet.lab.results import Outcome
from trivet.lab.tables import AMOUNT_WORDS, advice, kind_of, label, tables
from trivet.views.lines import visible
from trivet.views.page.charts import Axis, Chart, Point, chart
from trivet.views.page.document import environment

PERCENT = Axis("{:.0%}".format, ticks=[0, 0.25, 0.5, 0.75, 1])


def render(report: Report, title: str) -> str:
    by_task: dict[str, dict[str, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
    for outcome in report.outcomes:
        by_task[outcome.task][outcome.arm].append(outcome)
    template = environment(PackageLoader("trivet.lab")).get_template("bench.html")
    return template.render(
        title=title,
        report=report,
        tables=tables(report),
        advice=advice(report),
        charts=_charts(report),
        by_task=by_task,
        kind_of=kind_of,
        false_passes=list(filter(SHARES["false_passes"], report.outcomes)),
    )


def _charts(report: Report) -> Iterator[tuple[Chart | None, str]]:
    arms = report.arms
    spending = "cost_usd" if all("cost_usd" in it.estimates for it in arms.values()) else "tokens"
    for name in ("solved", "false_passes"):
        bars = {
            visible(arm): [(it.estimates[spending].value, y or 0) for y in (share.low, share.value, share.high)]
            for arm, it in arms.items()
            for share in [it.estimates[name]]
        }
        title = f"{label(name).capitalize()} by mean {label(spending)}"
        yield chart(title, bars, Axis(AMOUNT_WORDS[spending]), PERCENT), "with 95% intervals"
    for amount in (spending, "seconds"):
        curves = {visible(arm): _solved_within([it for it in report.outcomes if it.arm == arm], amount) for arm in arms}
        yield chart(f"Solved within a limit on {label(amount)}", curves, Axis(AMOUNT_WORDS[amount]), PERCENT), ""


def _solved_within(outcomes: Sequence[Outcome], amount: str) -> list[Point]:
    spent = sorted((AMOUNTS[amount](it) or 0, it.solved) for it in outcomes)
    solved = accumulate(int(solved) for _, solved in spent)
    return [(value, count / len(spent)) for (value, _), count in zip(spent, solved, strict=True)]
