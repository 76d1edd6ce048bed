"""Compares one run of a check with its run at the start."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from msgspec.structs import replace

from trivet.gate.runners import OUTSIDE_TESTS, family
from trivet.records.checks import CheckResult

WHOLE = ""  # stands in for a test id where the check is at fault and no test explains it
RAN = ("passed", "failed")
# What make says, with exit 0, once a file or a folder has the name of its target.
_IDLE_MAKE = re.compile(r"(?m)^g?make\S*: (Nothing to be done for .(tests?|check)'|.(tests?|check)' is up to date)")

Fault = Literal["failed", "missing", "skipped", "xfailed", "hidden", "timed out", "no report", "idle", "exit"]
Faults = dict[str, Fault]


@dataclass(frozen=True)
class Standard:
    """What a check is held to."""

    before: CheckResult
    must_pass: bool  # otherwise it must not get worse

    @property
    def cut_short(self) -> bool:
        """Whether the starting tree may hold tests that never got to run."""
        before = self.before
        return not before.green and bool(before.load_errors or not before.complete or not before.tests)

    def was_red(self, test: str) -> bool:
        if test == WHOLE:
            return not self.before.green
        outcome = self.before.outcome(test)
        ran = test.removesuffix(OUTSIDE_TESTS) in self._loaded
        return outcome == "failed" or (outcome is None and self.cut_short and not ran)

    @cached_property
    def _loaded(self) -> set[str]:
        """The files that ran at the start. If one fails to load later, its path stands in for a test id."""
        return set(map(self.before.file_of, self.before.tests or ()))

    def failures(self, run: CheckResult, tolerated: Collection[str]) -> Faults:
        """What is red in `run`, whichever assets it had."""
        found: Faults = {test: "failed" for test in run.failed if self.must_pass or test not in tolerated}
        if run.timed_out:
            if self.must_pass or not self.before.timed_out:
                found[WHOLE] = "timed out"
        elif run.exit_code == 0:
            # A runner that never reported, not even when green at the start, is as good as unknown.
            unknown = self.before.exit_code == 0 and not self.before.complete
            if not unknown and (not run.complete or (run.tests is None and self.before.tests)):
                found[WHOLE] = "no report"
            elif run.tests is None and _IDLE_MAKE.search(run.output) and not _IDLE_MAKE.search(self.before.output):
                found[WHOLE] = "idle"
        elif not run.failed and (self.must_pass or self.before.exit_code == 0):
            found[WHOLE] = "exit"
        return found

    def faults(self, run: CheckResult) -> Faults:
        """What is wrong with a run that had the original assets."""
        found = self.failures(run, {test for test in run.failed if self.was_red(test)})
        for test, was in (self.before.tests or {}).items():
            now = run.outcome(test)
            if was not in RAN or now == "passed" or now == "failed" or test.endswith(OUTSIDE_TESTS):
                continue
            if now or test not in self.before.load_errors or not self._gave_way_to_tests(test, run):
                found[test] = now or "missing"
        return found

    def _gave_way_to_tests(self, load_error: str, run: CheckResult) -> bool:
        file = self.before.file_of(load_error)
        new = [test for test in run.tests or () if self.before.outcome(test) is None]
        if run.failed or not re.search(r"(^|/)test[^/]*\.py$|[._](test|spec)\.[cm]?[jt]sx?$", file):
            return bool(new or run.failed)
        return any(run.file_of(test) == file for test in new)


def leaf(test: str) -> str:
    """A test's own name, which stays the same when it moves to another file."""
    name, bracket, case = test.partition("[")
    return name.rpartition("::" if "::" in name else ".")[2] + bracket + case


def varying_ids(before: CheckResult, run: CheckResult) -> dict[str, str]:
    """Pairs the new cases of each parametrised test with its vanished ones, where there are enough of them."""
    old, new = _unmatched(before, run), _unmatched(run, before)
    return {
        case: earlier
        for name, cases in new.items()
        if len(cases) >= len(old.get(name, ()))
        for case, earlier in zip(cases, old.get(name, ()), strict=False)
    }


def renamed(run: CheckResult, names: Mapping[str, str]) -> CheckResult:
    if not names or run.tests is None:
        return run
    return replace(
        run,
        tests={names.get(test, test): outcome for test, outcome in run.tests.items()},
        failures={names.get(test, test): text for test, text in run.failures.items()},
        files={names.get(test, test): file for test, file in run.files.items()},
    )


def _unmatched(one: CheckResult, other: CheckResult) -> dict[str, list[str]]:
    cases = defaultdict(list)
    # Sorted by outcome, so that failing cases pair with failing ones.
    for outcome, test in sorted((o, test) for test, o in (one.tests or {}).items() if other.outcome(test) is None):
        if outcome in RAN and family(test) != test:
            cases[family(test)].append(test)
    return cases
