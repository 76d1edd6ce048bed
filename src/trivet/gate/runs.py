"""Runs checks on trees, each in a view of its own."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from itertools import islice

from msgspec.structs import replace

from trivet.gate import runners
from trivet.gate.excerpts import MOST_OUTPUT
from trivet.records.checks import Check, CheckResult, Tree
from trivet.text import abridged
from trivet.workspace.scan import NEVER_COVERED
from trivet.workspace.view import View
from trivet.workspace.workspace import Workspace

MOST_FAILURES_KEPT = 20
SHORTEST_PATIENCE = 90.0

_Key = tuple[str, Tree, bool]


class Runs:
    """Remembers each result until `forget`, so one command runs once on one tree however many checks share it."""

    def __init__(self, workspace: Workspace, timeout: Callable[[], float], on_check: Callable[[Check, str], None]):
        self.workspace = workspace
        self._timeout = timeout
        self._on_check = on_check
        self._seen: dict[_Key, tuple[CheckResult, runners.Observation]] = {}
        self._planted: dict[_Key, bool] = {}
        self._slowest = 0.0

    def forget(self) -> None:
        self._seen.clear()
        self._planted.clear()

    def once(self, check: Check, tree: Tree, purpose: str, limit: float = math.inf) -> CheckResult:
        key = _key(check, tree)
        if key not in self._seen:
            self._seen[key] = self._observe(check, tree, purpose, limit)
        return replace(self._seen[key][0], check=check)

    def briefly(self, check: Check, tree: Tree, purpose: str) -> CheckResult:
        """For a command that may never end: it gets a few times as long as the slowest check so far."""
        return self.once(check, tree, purpose, max(SHORTEST_PATIENCE, 3 * self._slowest))

    def again(self, check: Check, tree: Tree, purpose: str) -> CheckResult:
        return self._observe(check, tree, purpose)[0]

    def passes_a_failing_test(self, check: Check, tree: Tree) -> bool:
        """Whether a planted test that must fail is reported as passed."""
        key, purpose = _key(check, tree), "with a planted failing test"
        if key not in self._planted:
            self.once(check, tree, purpose)
            self._on_check(check, purpose)
            with self._view(check, tree) as view:
                seen = self._seen[key][1]
                outcome = runners.plant(view.shell, self.workspace.root, check.command, seen, timeout=self._timeout())
            self._planted[key] = outcome == "passed"
        return self._planted[key]

    def _view(self, check: Check, tree: Tree) -> AbstractContextManager[View]:
        return self.workspace.view("gate", tree, reveal=self.workspace.hidden if check.origin == "hidden" else ())

    def _observe(
        self, check: Check, tree: Tree, purpose: str, limit: float = math.inf
    ) -> tuple[CheckResult, runners.Observation]:
        self._on_check(check, purpose)
        with self._view(check, tree) as view:
            seen = runners.observe(view.shell, self.workspace.root, check.command, timeout=min(limit, self._timeout()))
            written = [path for path in view.written() if NEVER_COVERED.isdisjoint(path.split("/"))]
        done = seen.completed
        self._slowest = max(self._slowest, 0 if done.timed_out else done.seconds)
        present = self.workspace.checkpoints.files(tree) if written else {}
        result = CheckResult(
            check,
            done.exit_code,
            done.seconds,
            abridged(done.output, MOST_OUTPUT),
            seen.tests,
            done.timed_out,
            seen.complete,
            failures={test: abridged(text, 1500) for test, text in islice(seen.failures.items(), MOST_FAILURES_KEPT)},
            load_errors=tuple(sorted(seen.load_errors)),
            files={test: file for test, file in seen.files.items() if test.partition("::")[0] != file},
            support=tuple(sorted(seen.support)),
            rewrote=tuple(sorted(path for path in written if path in present and not present[path].opaque)),
        )
        return result, seen


def _key(check: Check, tree: Tree) -> _Key:
    return check.command, tree, check.origin == "hidden"
