"""Bounded text about results and files."""

from collections.abc import Collection, Iterable
from pathlib import Path

from trivet.records.checks import CheckResult
from trivet.text import abridged, some

MOST_OUTPUT = 6000
MOST_FAILURES_SHOWN = 5
MOST_READ = 20_000_000  # bytes of a file that is read only to guess what it is


def opening(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MOST_READ)


def useful_output(result: CheckResult, tests: Iterable[str]) -> str:
    """Why these tests failed, or else what the command printed. Tests that fail alike are explained once."""
    reasons: dict[str, str] = {}
    for test in (*result.load_errors, *tests):
        if test in result.failures:
            reasons.setdefault(result.failures[test], test)
    shown = [f"{test}\n{reason}" for reason, test in reasons.items()][:MOST_FAILURES_SHOWN]
    return abridged("\n\n".join(shown), MOST_OUTPUT) or result.output


def few(names: Collection[str]) -> str:
    return some(sorted(names), 3)
