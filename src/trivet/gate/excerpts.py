"""Bounded text about results."""

from collections.abc import Collection, Iterable

from trivet.records.checks import CheckResult
from trivet.text import some

MOST_OUTPUT = 6000
MOST_FAILURES_SHOWN = 5


def excerpt(text: str, limit: int = MOST_OUTPUT) -> str:
    """The head and, at greater length, the tail: compilers explain first and test runners last."""
    if len(text) <= limit:
        return text
    head = limit // 3
    return f"{text[:head]}\n[{len(text) - limit} characters left out]\n{text[head - limit :]}"


def useful_output(result: CheckResult, tests: Iterable[str]) -> str:
    """Why these tests failed, or else what the command printed. Tests that fail alike are explained once."""
    reasons: dict[str, str] = {}
    for test in (*result.load_errors, *tests):
        if test in result.failures:
            reasons.setdefault(result.failures[test], test)
    shown = [f"{test}\n{reason}" for reason, test in reasons.items()][:MOST_FAILURES_SHOWN]
    return excerpt("\n\n".join(shown)) or result.output


def few(names: Collection[str]) -> str:
    return some(sorted(names), 3)
