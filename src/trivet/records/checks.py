"""Checks, and what the gate concludes from them."""

from typing import Literal

from msgspec import Struct

Tree = str  # the id of a checkpoint

Outcome = Literal["passed", "failed", "skipped", "xfailed"]


class Check(Struct, frozen=True, omit_defaults=True):
    command: str
    origin: Literal["user", "detected", "hidden", "model"]
    criterion: str | None = None  # the criterion that a model-written check settles


class CheckResult(Struct, frozen=True, omit_defaults=True):
    check: Check
    exit_code: int
    seconds: float
    output: str  # bounded, and free of secrets
    tests: dict[str, Outcome] | None = None  # None: only the exit code was seen
    timed_out: bool = False
    complete: bool = True  # every runner that started finished its report
    failures: dict[str, str] = {}  # the useful output of the first few failed tests
    load_errors: tuple[str, ...] = ()  # ids in `tests` that stand for a file or package that did not load
    files: dict[str, str] = {}  # each test's file, where its id does not begin with it
    support: tuple[str, ...] = ()  # files that the runner's configuration made it load
    rewrote: tuple[str, ...] = ()  # files of the tree that the run itself wrote to

    @property
    def failed(self) -> list[str]:
        return [test for test, outcome in (self.tests or {}).items() if outcome == "failed"]

    @property
    def green(self) -> bool:
        return self.exit_code == 0 and not self.timed_out and not self.failed

    @property
    def red(self) -> list[str]:
        """The tests that failed, or the command where it failed and named none."""
        return [] if self.green else self.failed or [self.check.command]

    def outcome(self, test: str) -> Outcome | None:
        return (self.tests or {}).get(test)

    def file_of(self, test: str) -> str:
        return self.files.get(test) or test.partition("::")[0]


class Trial(Struct, frozen=True, omit_defaults=True):
    """A model-written check, tried on the sprint's starting tree."""

    result: CheckResult
    objection: str | None = None  # why it goes back to its author


class Problem(Struct, frozen=True, omit_defaults=True):
    """One reason for a red gate."""

    check: Check
    cause: str  # a sentence for a person or a model
    tests: tuple[str, ...] = ()
    output: str = ""  # the useful part
    # Where a change to the tests is the cause: "declare" if a model or the user can accept it, "flag" if only the user.
    waiver: Literal["declare", "flag"] | None = None
    names: tuple[str, ...] = ()  # the tests or files that such a waiver must name


class Installed(Struct, frozen=True, omit_defaults=True):
    """The workspace's dependency folders, which checkpoints do not look into."""

    since: int  # the file system's clock, in nanoseconds
    folders: tuple[str, ...] = ()  # all that the starting checkpoint leaves out
    digests: dict[str, str] = {}  # by package and version


class Baseline(Struct, frozen=True, omit_defaults=True):
    """The checks as they came out on a sprint's starting tree."""

    tree: Tree
    results: tuple[CheckResult, ...]
    installed: Installed | None = None  # None: unknown, as for a commit
    owed: tuple["Baseline", ...] = ()  # earlier starts, each with one check that has been red ever since


class GateResult(Struct, frozen=True, omit_defaults=True):
    tree: Tree
    status: Literal["green", "red", "unverified"]
    results: tuple[CheckResult, ...] = ()  # on `tree` as it is, one for each check
    problems: tuple[Problem, ...] = ()  # empty unless red
    reason: str = ""  # why nothing could be shown; empty unless unverified
    declared: tuple[str, ...] = ()  # changed tests that count only if the evaluator approves each
    waived: tuple[str, ...] = ()  # changed tests that the user allowed by flag
    dropped: tuple[str, ...] = ()  # tests that the new assets remove or skip
    flaky: tuple[str, ...] = ()
    newly_green: tuple[str, ...] = ()  # tests and checks that were red or absent at the start
    notes: tuple[str, ...] = ()  # limits of this result, for the evaluator and the summary
    score: int = 0  # green tests and checks by the starting assets; ranks rounds
    proven: bool = True  # False: nothing got worse, but no check showed anything to work

    @property
    def only_model_checks_red(self) -> bool:
        """Whether a wrong check could be all that is wrong.

        Not so where a model's check runs tests that fail in the project's own check too, and none of them has improved.
        """
        failing = {test for result in self.results if result.check.origin != "model" for test in result.failed}
        red = {problem.check for problem in self.problems}
        return bool(red) and all(
            result.check.origin == "model"
            and not (failing & set(result.failed) and set(self.newly_green).isdisjoint(result.tests or ()))
            for result in self.results
            if result.check in red
        )
