"""The closing summary. The outcome comes last, where the eye lands."""

import shlex
from collections.abc import Iterator

from trivet.records.events import Status
from trivet.text import some
from trivet.views import apps, pairing, wording
from trivet.views.lines import Line, Tone, section
from trivet.views.outcomes import CriterionOutcome
from trivet.views.result import Result

TONES: dict[Status, Tone] = {"passed": "good", "failed": "bad", "unverified": "warn", "interrupted": "warn"}
SETTLED = {"check": "by a check", "running": "by running something", "reading": "only by reading", None: ""}
ONLY_MODEL_CHECKS = "Only model-written checks were red"
MOST_PROBLEMS = 5
MOST_SCREENSHOTS = 4  # the latest
MOST_ROWS = 12  # of a red check's output
LONGEST_ROW = 300


def title(result: Result) -> list[Line]:
    task = [Line(result.task, label="task", clip=True)] if result.task else []
    return [Line(f"trivet {result.job} {result.run}", "heading", 0, aside=wording.folder(result.root)), *task]


def summary(result: Result) -> list[Line]:
    return [
        *section("Rounds", _rounds(result)),
        *pairing.account(result.failures, result.refused_claims),
        *section("Checks", (wording.check_line(check) for check in result.checks if check.origin != "model")),
        *section("What is red", _problems(result)),
        *section("Criteria", _criteria(result)),
        *section("Replays that broke", map(apps.replay_line, result.broken_replays)),
        *section("Screenshots", (Line(path, whole=True) for path in result.screenshots[-MOST_SCREENSHOTS:])),
        *section("Tests", _tests(result)),
        *section("Revised checks", _revisions(result)),
        *section("Notes", (Line(note, "warn") for note in result.notes)),
        Line(depth=0),
        *_outcome(result),
        *section("Next", _next_steps(result)),
    ]


def _rounds(result: Result) -> Iterator[Line]:
    if result.job != "run" or (all(played.passed for played in result.history) and result.score is None):
        return
    chosen = not result.passed or result.score is not None
    for played in result.history:
        kept = "kept" if played.number == result.kept_round and len(result.history) > 1 and chosen else ""
        yield Line(played.reason, "good" if played.passed else "bad", label=str(played.number), aside=kept)
        if played.only_model_checks_red and ONLY_MODEL_CHECKS not in played.reason:
            yield Line(f"{ONLY_MODEL_CHECKS}.", "detail")
        if played.claim.strip() and not played.passed:
            yield Line(played.claim, "detail", label="The generator had claimed:", clip=True)


def _problems(result: Result) -> Iterator[Line]:
    for problem in result.problems[:MOST_PROBLEMS]:
        yield Line(problem.cause, "bad", aside=problem.check.command)
        rows = [row for row in problem.output.split("\n") if row.strip()]
        yield from (Line(row[:LONGEST_ROW], "detail") for row in rows[-MOST_ROWS:])
        if problem.waiver and result.job != "verify":  # `verify` gives these flags in its reason
            flags = " ".join(f"--allow-test-change {shlex.quote(name)}" for name in problem.names)
            yield Line(f"If you want this change: {flags}", "detail", whole=True)
    if (more := len(result.problems) - MOST_PROBLEMS) > 0:
        yield Line(f"and {more} more: trivet show {result.run} --json", "faint")


def _criteria(result: Result) -> Iterator[Line]:
    several_sprints = len({criterion.sprint for criterion in result.criteria}) > 1
    for criterion in result.criteria:
        label = f"{criterion.sprint}.{criterion.id}" if several_sprints else criterion.id
        tone: Tone = "open" if criterion.passed is None else "good" if criterion.passed else "bad"
        yield Line(criterion.text, tone, label=label, clip=criterion.text == result.task)
        yield _settlement(criterion)


def _settlement(criterion: CriterionOutcome) -> Line:
    if criterion.passed is None:
        return Line("not settled", "detail")
    if criterion.settled_by == "check":
        return Line(criterion.check or "", "detail", label=f"{SETTLED['check']}:")
    if not criterion.passed:
        return Line(criterion.reason, "detail", label="refused:")
    if criterion.settled_by is None:
        return Line("accepted, but with no evidence", "detail")
    return Line(criterion.evidence, "detail", label=f"{SETTLED[criterion.settled_by]}:", clip=True)


def _tests(result: Result) -> Iterator[Line]:
    if result.failing:
        yield Line(some(result.failing), "bad", label="still failing:" if result.passed else "failing:")
    kinds = {
        "waived by you:": result.waived,
        "declared as changed:": result.declared,
        "removed or skipped:": result.dropped,
        "flaky:": result.flaky,
    }
    yield from (Line(some(names), "warn", label=label) for label, names in kinds.items() if names)


def _revisions(result: Result) -> Iterator[Line]:
    for revised in result.revised:
        outcome = "was replaced by its author" if revised.replacement else "went back to its author, and stands"
        yield Line(f"The check of {revised.criterion} {outcome}.", "warn")
        yield Line(revised.original, "detail", label="original:   ")
        if revised.replacement:
            yield Line(revised.replacement, "detail", label="replacement:")


def _outcome(result: Result) -> Iterator[Line]:
    usage = result.usage
    yield Line(
        result.reason, TONES[result.status], 0, "AT WORK" if result.active else result.status.upper(), spelt_out=True
    )
    if result.changed:
        yield Line(some(result.changed), label="changed", aside="since undone" if result.undone else "")
    if result.score is not None:
        yield apps.scores_line(result.scores, result.score)
    if result.commits:
        yield Line(", ".join(commit[:10] for commit in result.commits), label="commits")
    spent = [wording.duration(result.seconds)]
    if result.job == "run":
        spent.append(wording.counted(result.rounds, "round"))
    if result.turns is not None:
        spent.append(wording.counted(result.turns, "turn"))
    if usage.requests:
        spent += [wording.counted(usage.requests, "request"), wording.cost(usage)]
    cached = f" ({wording.tokens(usage.cached_tokens)} cached)" if usage.cached_tokens else ""
    tokens = f"{wording.tokens(usage.input_tokens)} tokens in{cached}, {wording.tokens(usage.output_tokens)} out"
    yield Line(", ".join(spent), label="spent  ", aside=tokens if usage.input_tokens else "")


def _next_steps(result: Result) -> Iterator[Line]:
    steps = {}
    if result.resumable:
        steps[" ".join(("trivet resume", result.run, *result.resume_flags))] = "go on from here"
    # A run that was cut off has no list of changes, and may have made some.
    if result.job != "verify" and not result.undone and (result.changed or result.status == "interrupted"):
        steps[f"trivet diff {result.run}"] = "see the change"
        if not result.active:
            steps[f"trivet undo {result.run}"] = "take it back"
    yield from (Line(command, aside=purpose, whole=True) for command, purpose in steps.items())
