"""The user's marks: the truth that they give a round, and examples for the evaluator's prompt."""

import html
import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from trivet.errors import SetupError
from trivet.lab.calibration.rounds import StoredRound, rounds_of
from trivet.log.marks import Mark, marks_of

LONGEST_PART = 600  # characters
PREFACE = (
    "The user reviewed these earlier verdicts, on other tasks. Learn from them what the user counts as a fault. "
    "They are no evidence about this work."
)


def marked_rounds(run: Path) -> Iterator[tuple[StoredRound, list[Mark]]]:
    marks = marks_of(run)
    for stored in rounds_of(run) if marks else ():
        if standing := [mark for mark in marks if (mark.round, mark.tree) == (stored.number, stored.case.gate.tree)]:
            yield stored, standing


def truth_by(marks: Sequence[Mark], stored: StoredRound) -> bool | None:
    """Whether the round should pass. None: the marks leave that open."""
    should_pass = {mark.criterion: mark.should_pass for mark in marks}
    if None in should_pass:
        return should_pass[None]
    if not all(should_pass.values()):
        return False
    failed = {finding.id for finding in (stored.judged.findings if stored.judged else ()) if not finding.passed}
    return True if stored.scored_well and failed and failed <= should_pass.keys() else None


def with_examples(prompt: str, runs: Sequence[Path]) -> str:
    return "\n\n".join([prompt, PREFACE, *(example for run in runs for example in _examples_in(run))])


def tasks_quoted_in(prompt: str) -> set[str]:
    return set(re.findall(r'<example task="(\w+)">', prompt))


def _examples_in(run: Path) -> list[str]:
    if not (examples := [_example(stored, mark) for stored, marks in marked_rounds(run) for mark in marks]):
        raise SetupError(f"Run {run.name} has no mark. Make one with: trivet mark {run.name} --note TEXT")
    return examples


def _example(stored: StoredRound, mark: Mark) -> str:
    """The diff is left out: its author must have no voice in a judge's instructions."""
    findings = [each for each in (stored.judged.findings if stored.judged else ()) if mark.criterion in (None, each.id)]
    asked = {question.id: question.text for question in stored.case.questions}
    lines = [f"Task: {_quoted(stored.started.task)}"]
    lines += [
        f"The evaluator {'passed' if each.passed else 'failed'}: {_quoted(asked.get(each.id, each.id))} "
        f"Its reason: {_quoted(each.reason)}"
        for each in findings
    ]
    if mark.criterion is None and not stored.scored_well:
        lines.append("The evaluator gave a score below the rubric's threshold, which fails the work.")
    ruling = f"That was {'wrong' if mark.wrong else 'right'}: it should {'pass' if mark.should_pass else 'fail'}."
    lines.append(f"The user: {ruling} {html.escape(mark.note, quote=False)}".rstrip())
    return "\n".join([f'<example task="{stored.wording}">', *lines, "</example>"])


def _quoted(text: str) -> str:
    return html.escape(textwrap.shorten(text, LONGEST_PART), quote=False)
