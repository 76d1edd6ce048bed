"""Whether an agent saw for itself what its partner claimed."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from trivet.gate.runners.known import named_in
from trivet.gate.shell_words import simple_commands
from trivet.records.checks import CheckResult, GateResult, Tree
from trivet.records.events import Calling, Checkpoint, Returned
from trivet.records.pair_events import Heard
from trivet.workspace.workspace import Workspace

_WRAPPERS = re.compile(r"(^|[;&|(\n])\s*((time|env|timeout \d\S*|[A-Z_]+=[\w.-]*) +)+")
_DESCRIPTOR = re.compile(r" [12](?=>)")
_FALLBACK = re.compile(r"\|\|[^;\n]*")  # it may never have run
_RUNS_NO_TEST = {"--co", "--collect-only", "--fixtures", "--markers", "--setup-plan"}


class _Step(NamedTuple):
    checks: list[CheckResult]  # that its command stands for
    succeeded: bool
    changed: set[str]
    tree: Tree  # that it left


class Reproduction:
    """What the latest turn's agent did with the checks."""

    def __init__(self, workspace: Workspace, gate: GateResult) -> None:
        self._workspace, self._gate = workspace, gate
        self._steps = list(self._read())
        rewritten = {path for result in gate.results for path in result.rewrote}
        by_checks = set[str]().union(*(step.changed for step in self._steps if step.checks))
        by_hand = set[str]().union(*(step.changed for step in self._steps if not step.checks))
        self._by_products = (rewritten & by_checks) - by_hand

    def differs_from(self, tree: Tree) -> bool:
        """Whether the gate's tree is another. What a check writes, such as a report, does not make it one."""
        return not self._by_products.issuperset(self._workspace.work(tree, self._gate.tree))

    @property
    def done(self) -> bool:
        """Whether the agent ran one of the checks, or its test runner, on the gate's tree."""
        return any(step.succeeded and not self.differs_from(step.tree) for step in self._steps if step.checks)

    def _read(self) -> Iterator[_Step]:
        shown = [result for result in self._gate.results if result.check.origin != "hidden"]
        backwards = self._workspace.journal.backwards()
        events = list(takewhile(lambda event: not isinstance(event, Heard), backwards))
        before = tree = next(event.tree for event in backwards if isinstance(event, Checkpoint))
        command = ""
        for event in reversed(events):
            match event:
                case Checkpoint():
                    tree = event.tree
                case Calling():
                    command = str((event.call.parsed() or {}).get("command", "")) if event.call.name == "run" else ""
                case Returned():
                    checks = [check for check in shown if _stands_for(command, check)]
                    # A check that was red at the start may fail, but a call that was refused has no output.
                    may_fail = event.quotable > 0 and not all(check.green for check in checks)
                    changed = set(self._workspace.checkpoints.changes(before, tree))
                    yield _Step(checks, may_fail or not event.result.failed, changed, tree)
                    before, command = tree, ""


def _stands_for(command: str, check: CheckResult) -> bool:
    command, asked = (_DESCRIPTOR.sub(" ", _WRAPPERS.sub(r"\1 ", text)) for text in (command, check.check.command))
    if check.tests and (runners := named_in(command)) and _RUNS_NO_TEST.isdisjoint(command.split()):
        wanted = named_in(asked)  # none, if the runner is behind make or a script
        return not wanted or bool(runners & wanted)
    ran = [simple.words for simple in simple_commands(command if "||" in asked else _FALLBACK.sub("", command))]
    return all(simple.words in ran for simple in simple_commands(asked))
