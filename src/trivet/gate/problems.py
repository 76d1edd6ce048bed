"""Puts faults into words, with the waiver that would help, if one would."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from trivet.gate.excerpts import few, useful_output
from trivet.gate.faults import WHOLE, Fault, Faults, Standard
from trivet.records.checks import CheckResult, Problem

MOST_TESTS_NAMED = 50

_CAUSES: dict[Fault, str] = {
    "failed": "{tests} failed",
    "missing": "{tests} ran at the start and did not run now",
    "skipped": "{tests} must run, but was skipped",
    "xfailed": "{tests} must run, but was marked as expected to fail",
    "hidden": "{tests} still fails, and only a change to the tests hides that",
    "timed out": "The check ran out of time",
    "no report": "The check exited 0 without a complete report of its tests",
    "idle": "make ran nothing, because a file or folder has the name of its target",
    "exit": "The check exited {code}",
}


@dataclass(frozen=True)
class Wording:
    standard: Standard
    now: CheckResult  # with the change's own assets
    flaky: Collection[str]
    suspects: Callable[[list[str]], list[str]]
    cure: Callable[[str], str | None]

    def problems(self, faults: Faults, run: CheckResult, *, restored: bool) -> Iterator[Problem]:
        """`restored`: the run had the original assets in place of changed ones."""
        groups: dict[tuple[Fault, Literal["declare", "flag"] | None], list[str]] = defaultdict(list)
        for test, fault in faults.items():
            helps = self._waiver_helps(test, restored)
            groups[fault, ("flag" if self.standard.was_red(test) else "declare") if helps else None].append(test)
        stopped = bool(run.load_errors or (WHOLE in faults and run.exit_code))
        for (fault, waiver), tests in groups.items():
            cause = _CAUSES[fault].format(tests=listed(tests, run), code=run.exit_code)
            if restored and fault != "hidden":
                cause += ", with the tests as they stood at the start"
            if lucky := [test for test in tests if test in self.flaky]:
                cause += f". {listed(lucky, run)} passed on another run, and never failed at the start: now flaky"
            by_file = WHOLE in tests or (stopped and (fault != "failed" or set(tests) & set(run.load_errors)))
            names = [] if not waiver else self.suspects(tests) if by_file else tests
            named = tuple(test for test in tests if test != WHOLE)[:MOST_TESTS_NAMED]
            # Tests that a failure kept from running need no output of their own.
            output = useful_output(run, tests) if fault in ("failed", "hidden") or WHOLE in tests else ""
            if cure := output and self.cure(output):
                output += f"\n\nThe sandbox refused something here. Only the user can allow it: {cure}"
            yield Problem(run.check, f"{cause}.", named, output, waiver, tuple(names[:MOST_TESTS_NAMED]))

    def _waiver_helps(self, test: str, restored: bool) -> bool:
        """Only where the new version of the tests has no such fault."""
        now = self.now
        if test == WHOLE:
            return restored and now.green
        if now.outcome(test) is None:  # gone for good, not merely kept from running
            return now.complete and (now.green or (restored and bool(now.tests) and not now.load_errors))
        return now.outcome(test) == "passed"


def listed(tests: Collection[str], run: CheckResult) -> str:
    return few([test or f"`{run.check.command}`" for test in tests])
