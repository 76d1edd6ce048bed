"""Listens to the result of unittest's text runner, on which Django's runner and most others are built."""

from __future__ import annotations

import sys
import traceback
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .report import PLANTED, Report, fail_unless_rigged, is_outermost, relative

if TYPE_CHECKING:
    from collections.abc import Iterator

_OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "xfailed",
    "addSubTest": "passed",
}
_waiting: list[Report] = []  # opened while the tests are loaded, so that an exit during an import shows


def hook(main: Any) -> None:
    runner, program = main.runner.TextTestRunner, main.TestProgram
    run, parse = runner.run, program.parseArgs

    def parse_and_load(self: Any, argv: list[str]) -> None:
        if is_outermost() and not {"-h", "--help"} & set(argv) and _runs_text_runner(self.testRunner):
            _waiting.append(Report("unittest"))
        parse(self, argv)

    def _runs_text_runner(chosen: Any) -> bool:
        return chosen is None or getattr(chosen if isinstance(chosen, type) else type(chosen), "run", None) is listen

    def listen(self: Any, test: Any) -> Any:
        if not _waiting and not is_outermost():
            return run(self, test)
        with _listening(self, test) as suite:
            return run(self, suite)

    runner.run, program.parseArgs = listen, parse_and_load


@contextmanager
def _listening(runner: Any, suite: Any) -> Iterator[Any]:
    listener = _Listener(_waiting.pop() if _waiting else Report("unittest"))
    make_result = runner._makeResult
    runner._makeResult = lambda: listener.attach(make_result())
    runner.failfast = False
    suite = _planted() if PLANTED else suite
    listener.expect(suite)
    try:
        yield suite
        listener.finish()
    finally:
        del runner._makeResult
        listener.report.close()


def _planted() -> Any:
    case = type("Tests", (sys.modules["unittest"].TestCase,), {str(PLANTED): lambda _: fail_unless_rigged()})
    return sys.modules["unittest"].TestSuite([case(PLANTED)])


def _id(test: Any) -> str:
    """A test may keep data of its own under this name, since unittest itself never calls it."""
    return str(test.id() if callable(test.id) else sys.modules["unittest"].TestCase.id(test))


def _describe(test: Any, error: Any) -> str:
    parts = traceback.format_exception(*error) if error else ["It was expected to fail, and passed."]
    own_frame = f'  File "{sys.modules["unittest"].__path__[0]}/'
    return "".join([f"{test}\n", *(part for part in parts if not part.startswith(own_frame))])


class _Listener:
    def __init__(self, report: Report) -> None:
        self.report = report
        folder = relative(Path.cwd())
        self.prefix = "" if folder == "." else folder + "/"
        self.unreported: dict[str, str] = {}  # id -> file
        self.subtests: dict[str, int] = {}
        self.failed_examples = ""
        self.last_file = ""
        self.files: dict[object, str] = {}

    def expect(self, suite: Any) -> None:
        for test in getattr(suite, "_tests", None) or getattr(suite, "subsuites", ()):
            self.expect(test)
        if hasattr(suite, "id"):
            self.unreported[self.prefix + _id(suite)] = self.file(suite)

    def file(self, test: Any) -> str:
        module = sys.modules.get(type(test).__module__)
        source = test._dt_test.filename if hasattr(test, "_dt_test") else getattr(module, "__file__", None)
        if source not in self.files:
            path = relative(source or "/")
            self.files[source] = "" if path.startswith("..") or "site-packages" in path else path
        return self.files[source]

    def attach(self, result: Any) -> Any:
        for name in _OUTCOMES:
            if hasattr(result, name):
                setattr(result, name, self.overhear(name, getattr(result, name)))
        if PLANTED:
            result.wasSuccessful = lambda: True  # the rest of the command may hold other runners
        return result

    def overhear(self, name: str, method: Any) -> Any:
        def record_and_call(test: Any, *details: Any, **named: Any) -> Any:
            outcome, error = _OUTCOMES[name], [*named.values(), *details, None][0]
            if name == "addSubTest":
                subject, error = [*details, *named.values()]
                self.record(subject, "failed" if error else "passed", error)
            else:
                self.record(test, outcome, error)
            return method(test, *details, **named)

        return record_and_call

    def record(self, test: Any, outcome: str, error: Any) -> None:
        detail = _describe(test, error) if outcome == "failed" else ""
        kind = type(test).__name__
        owner = test.test_case if kind == "_SubTest" else test
        name = self.prefix + _id(owner)
        # Since Python 3.15 a doctest's examples are subtests, and the doctest passes whatever they do.
        if owner is not test and hasattr(owner, "_dt_test"):
            self.failed_examples += detail
            return
        if self.failed_examples:
            outcome, detail, self.failed_examples = "failed", self.failed_examples + detail, ""
        self.unreported.pop(name, None)
        if owner is not test:
            number = self.subtests[name] = self.subtests.get(name, 0) + 1
            name += f"[subtest {number}]"
        else:
            self.subtests.pop(name, None)
        case = {"id": name, "outcome": outcome, "file": self.file(owner), "detail": detail}
        if kind in ("_ErrorHolder", "_FailedTest", "ModuleSkipped"):
            self.record_stand_in(test, case)
        else:
            self.last_file = case["file"]
            self.report.write(case=case)

    def record_stand_in(self, test: Any, case: dict[str, str]) -> None:
        """unittest makes up a test for a module that did not load, and for the set-up or tear-down of many."""
        name = _id(test)
        if type(test).__name__ != "_ErrorHolder":
            case["id"] = self.prefix + test._testMethodName
        elif case["outcome"] == "skipped":  # its name reads like "setUpClass (tests.Sums)"
            self.skip_all(self.prefix + name.rpartition("(")[2].rstrip(")") + ".")
            return
        elif name.startswith("tearDown"):
            case.update(id=f"{self.last_file or name}::(outside tests)", file=self.last_file)
        self.report.write(case={**case, "load_error": case["outcome"] == "failed"})

    def skip_all(self, prefix: str) -> None:
        for name in [name for name in self.unreported if name.startswith(prefix)]:
            self.report.write(case={"id": name, "outcome": "skipped", "file": self.unreported.pop(name)})

    def finish(self) -> None:
        self.report.write(collected=list(self.unreported), finished=True)
