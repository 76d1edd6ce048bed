"""A calibration in words."""

from collections.abc import Iterator
from pathlib import Path

from trivet.lab.calibration.replay import Judging, NotHeard
from trivet.lab.calibration.scores import Calibration, Figure, Kind, Score
from trivet.lab.statistics import Difference
from trivet.views.lines import Line, heading, section
from trivet.views.wording import cost, counted, duration

MISTAKES: dict[Kind, str] = {"wrong_passes": "wrong pass", "wrong_fails": "wrong fail", "no_verdicts": "no verdict"}
BLIND = "It was told nothing of any check, so rounds with a red gate were judged like the rest."
SIGHTED = "Only rounds with a green gate were judged, as in a run. --blind takes in the red ones."


def calibration_lines(calibration: Calibration) -> Iterator[Line]:
    judged = f"{counted(calibration.rounds, 'round')} of {counted(calibration.tasks, 'task')}"
    yield Line(f"{calibration.evaluator} judged {judged}.", "heading", 0)
    yield Line(BLIND if calibration.blind else SIGHTED)
    yield from (Line(f"Left out: {counted(count, 'round')} {why}.") for why, count in calibration.left_out.items())
    if not calibration.rounds:
        return
    for score in calibration.scores:
        yield from heading(f"Prompt: {score.prompt}", "each task weighs the same; 95% intervals")
        yield from (_row(kind, _figure(figure)) for kind, figure in score.figures.items())
        yield from _mistakes(score)
    rows = (_row(kind, _difference(difference)) for kind, difference in calibration.differences.items())
    yield from section("The second prompt less the first, in points", rows)
    yield from (Line(depth=0), Line("To read a log: trivet report LOG -o log.html", depth=0, whole=True))


def judging_line(judging: Judging | NotHeard) -> Line:
    if isinstance(judging, NotHeard):
        return Line(str(judging), "warn", 0)
    verdict = {True: "passed", False: "failed", None: "no verdict"}[judging.passed]
    aside = f"{cost(judging.usage)}, {duration(judging.seconds)}"
    return Line(f"log {Path(judging.log).name}  {verdict}", depth=0, aside=aside)


def _row(kind: Kind, text: str) -> Line:
    return Line(text, label=f"{kind.replace('_', ' '):13}")


def _figure(figure: Figure) -> str:
    if not (it := figure.share):
        return "no round could show one"
    return f"{figure.count} of {figure.of}: {it.value:.0%} ({it.low:.0%} to {it.high:.0%})"


def _difference(it: Difference) -> str:
    value, low, high = (f"{100 * (share or 0):+.0f}" for share in (it.value, it.low, it.high))
    return f"{value} ({low} to {high}), {f'p = {it.p:.2g}' if it.sign else 'no evidence'}"


def _mistakes(score: Score) -> Iterator[Line]:
    for kind, label in MISTAKES.items():
        for verdict in (verdict for verdict in score.verdicts if verdict.kind == kind):
            yield Line(verdict.name, "bad", 2, f"{label}  log {Path(verdict.judging.log).name} ", spelt_out=True)
            if kind != "wrong_passes":
                yield Line(verdict.judging.reason, "faint", 3, clip=True)
