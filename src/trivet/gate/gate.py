"""The gate: runs the checks itself, and says whether a tree has earned a pass. docs/gate.md gives the rules."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Literal

from msgspec.structs import replace

from trivet.errors import SetupError
from trivet.gate import installed, surroundings
from trivet.gate.detect import detect_checks
from trivet.gate.excerpts import few
from trivet.gate.faults import WHOLE, Standard
from trivet.gate.flakes import Reruns
from trivet.gate.ruling import Ruling, Start
from trivet.gate.runs import Runs
from trivet.gate.waivers import waivers
from trivet.records.checks import Baseline, Check, CheckResult, GateResult, Problem, Tree, Trial
from trivet.text import abridged, some
from trivet.workspace.workspace import Workspace

MOST_RECHECKS = 2
AT_THE_START = "at the start"


class Gate:
    def __init__(
        self,
        workspace: Workspace,
        *,
        allowed: Sequence[str],
        timeout: Callable[[], float],
        on_check: Callable[[Check, str], None],
    ) -> None:
        self._workspace = workspace
        self._allowed = allowed
        self._runs = Runs(workspace, timeout, on_check)
        self._rebased: dict[tuple[Check, Tree], CheckResult] = {}
        self._earlier: dict[tuple[Check, Tree], Reruns] = {}

    def start(self, checks: Sequence[Check], commit: Tree | None = None) -> Baseline:
        """Run the checks on the workspace as it stands, or on the tree of an earlier commit."""
        tree = commit or self._workspace.sync()
        self._runs.forget()
        results = []
        for check in dict.fromkeys(checks):
            results.append(result := self._runs.once(check, tree, AT_THE_START))
            if cure := surroundings.obstacle(result, self._workspace.sandbox.cure):
                raise SetupError(f"The check `{check.command}` cannot run here. {cure}\n{abridged(result.output, 600)}")
        return Baseline(tree, tuple(results), None if commit else installed.record(self._workspace, tree))

    def trial(self, check: Check, tree: Tree, kind: Literal["new", "keep"]) -> Trial:
        result = self._runs.briefly(check, tree, "on trial")
        return Trial(result, self._objection(result, kind))

    def judge(self, baseline: Baseline, *, declared: Sequence[str] = (), last_sprint: bool = True) -> GateResult:
        for _ in range(1 + MOST_RECHECKS):
            tree = self._workspace.sync()
            self._runs.forget()
            result = self._judge(baseline, tree, declared, last_sprint)
            if not self._workspace.changed_since(tree):
                return result
        return GateResult(tree, "unverified", reason="The files kept changing while the checks ran. Pause your edits.")

    def advance(self, baseline: Baseline, result: GateResult) -> Baseline:
        """A passed sprint becomes the next one's start."""
        results = list(result.results)
        if not any(old.check.origin == "user" for old in results):
            joining = [check for check in self._detected() if all(check != old.check for old in results)]
            results += [self._runs.once(check, result.tree, AT_THE_START) for check in joining]
        # A test that is still red must one day pass as it first stood, not as some sprint left it.
        red = {now.check for now in results if not now.green and now.check.origin in ("user", "hidden")}
        first = [*baseline.owed, *(Baseline(baseline.tree, (old,)) for old in baseline.results)]
        owed = {start.results[0].check: start for start in reversed(first) if start.results[0].check in red}
        return Baseline(
            result.tree, tuple(results), installed.record(self._workspace, result.tree), tuple(owed.values())
        )

    def _objection(self, result: CheckResult, kind: Literal["new", "keep"]) -> str | None:
        if result.timed_out:
            return "It never ended. A check must finish by itself."
        if result.green:
            return "It passes already, so it cannot show that anything new works." if kind == "new" else None
        if error := surroundings.syntax_error(result):
            return f"It can never run: {error}"
        if program := surroundings.missing_program(result):
            return f"It can never run: there is no program {program} here."
        if source := surroundings.source_taken_for_tests(result):
            return (
                f"It finds no test in {source}, so right code would fail it too. Name a test file, not a source file."
            )
        if self._workspace.sandbox.cure(surroundings.all_output(result)):
            return "It can never run: it needs something that the sandbox refuses, such as the network."
        return "It guards old behaviour, so it must pass before any change, and it fails." if kind == "keep" else None

    def _judge(self, baseline: Baseline, tree: Tree, declared: Sequence[str], last_sprint: bool) -> GateResult:
        audit = installed.audit(self._workspace, baseline, tree)  # first, since it removes doubtful bytecode
        rulings: dict[Check, Ruling] = {}
        first_suites, notes = self._first_suites(baseline, tree)
        starts = [*baseline.results, *first_suites]
        for before in sorted(starts, key=lambda result: result.check.origin == "hidden"):
            # The evaluator never hears of a hidden check, so it can use only what was declared for the others.
            usable = _needed(rulings.values()) if before.check.origin == "hidden" else declared
            origin = before.check.origin
            must_pass = origin == "model" or before in first_suites or (last_sprint and origin != "detected")
            start = self._start(baseline, before, must_pass)
            rulings[before.check] = Ruling(self._runs, start, tree, waivers(self._allowed, usable))
        problems = [problem for ruling in rulings.values() for problem in ruling.problems]
        if any(ruling.doubt for ruling in rulings.values()):
            problems = []  # what broke one check may be behind the others' failures too
        elif last_sprint and not problems:
            problems = [problem for first in baseline.owed for problem in self._unpaid(first, baseline, tree)]
        if rulings and (edits := self._hand_edits(audit, next(iter(rulings)))):
            problems.append(edits)
        notes += [f"Installed during the run: {some(sorted(audit.added))}."] if audit.added else []
        return _summed(tree, [rulings[before.check] for before in starts], problems, notes)

    def _first_suites(self, baseline: Baseline, tree: Tree) -> tuple[list[CheckResult], list[str]]:
        """Where there was no check, the tests that the work brings become one. Returns their starts, and notes."""
        starts: list[CheckResult] = []
        notes = []
        if not any(result.check.origin in ("user", "detected") for result in baseline.results):
            for check in self._detected():
                now = self._runs.once(check, tree, "on the change")
                if cure := surroundings.obstacle(now, self._workspace.sandbox.cure):
                    notes.append(f"The new tests of `{check.command}` could not be run. {cure}")
                elif now.tests != {}:
                    starts.append(self._runs.once(check, baseline.tree, AT_THE_START))
        return starts, notes

    def _detected(self) -> list[Check]:
        commands = detect_checks(self._workspace.root, self._workspace.sandbox.environment)
        return [Check(command, "detected") for command in commands]

    def _hand_edits(self, audit: installed.Audit, check: Check) -> Problem | None:
        paths = sorted(str(path.relative_to(self._workspace.root)) for path in audit.edited)
        edited = [path for path in paths if not any(waiver.covers_file(path) for waiver in waivers(self._allowed, ()))]
        cause = f"Installed dependencies were changed by hand: {few(edited)}. Put them back, or install them again."
        return Problem(check, cause, waiver="flag", names=tuple(edited[:10])) if edited else None

    def _start(self, baseline: Baseline, before: CheckResult, must_pass: bool) -> Start:
        """What the user has saved since the start is part of the start."""
        check, tree = before.check, baseline.tree
        if baseline.installed and (tree := self._workspace.with_user_changes(tree)) != baseline.tree:
            if (check, tree) not in self._rebased:
                self._rebased[check, tree] = self._runs.once(check, tree, "at the start, with your changes")
            before = self._rebased[check, tree]
        again = partial(self._runs.again, check, tree, "again on the starting tree")
        earlier = self._earlier.setdefault((check, tree), Reruns(again))
        return Start(tree, Standard(before, must_pass), Reruns(again), earlier)

    def _unpaid(self, first: Baseline, baseline: Baseline, tree: Tree) -> list[Problem]:
        (before,) = first.results
        red = next((result.failed for result in baseline.results if result.check == before.check), [])
        start = self._start(replace(first, installed=baseline.installed), before, must_pass=True)
        ruling = Ruling(self._runs, start, tree, waivers(self._allowed, ()))
        return [found for found in ruling.problems if set(found.tests) & set(red) or not (red or found.tests)]


def _needed(rulings: Iterable[Ruling]) -> list[str]:
    return sorted({waiver.name for ruling in rulings for waiver in ruling.excused.values() if not waiver.by_user})


def _summed(tree: Tree, rulings: list[Ruling], problems: list[Problem], notes: list[str]) -> GateResult:
    open_ = [ruling for ruling in rulings if ruling.check.origin != "hidden"]
    doubts = [r.doubt if r in open_ else "A hidden check could not be run to a result." for r in rulings if r.doubt]
    hidden_gain = any(ruling.newly_green for ruling in rulings if ruling not in open_)
    return GateResult(
        tree,
        "red" if problems else "unverified" if doubts else "green",
        tuple(ruling.result for ruling in rulings),
        tuple(problems),
        "" if problems else " ".join(dict.fromkeys(doubts)),
        declared=tuple(_needed(open_)),
        waived=_union([name for name, waiver in r.excused.items() if waiver.by_user] for r in open_),
        dropped=_union(ruling.dropped for ruling in open_),
        flaky=_union([test if test != WHOLE else r.check.command for test in sorted(r.flaky)] for r in open_),
        newly_green=_union(ruling.newly_green for ruling in open_) + ("a hidden check",) * hidden_gain,
        notes=_union([*map(_limits, open_), notes + _moves(open_)]),
        score=sum(len(ruling.green) for ruling in rulings),
        proven=any(ruling.proves for ruling in rulings),
    )


def _limits(ruling: Ruling) -> list[str]:
    result, command = ruling.result, f"`{ruling.check.command}`"
    if ruling.problems or ruling.doubt or ruling.check.origin == "model":
        return []
    if not ruling.proves:
        return [f"{command} has no green test, so it proves nothing."]
    if still_red := set(result.failed) - ruling.flaky:
        return [f"{command} was red at the start and is no worse. Still failing: {few(still_red)}."]
    if not result.tests:
        return [f"Only the exit code of {command} was seen, not single tests."]
    return []


def _moves(rulings: list[Ruling]) -> list[str]:
    updated = _union(ruling.updated for ruling in rulings)
    return [f"The old tests ran with the new places, sources or dependencies of {few(updated)}."] if updated else []


def _union(lists: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for names in lists for name in names))
