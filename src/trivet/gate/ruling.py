"""What one check says about one tree."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from trivet.gate import flakes, surroundings
from trivet.gate.assets import Assets
from trivet.gate.excerpts import few
from trivet.gate.faults import RAN, WHOLE, Faults, Standard, leaf, renamed, varying_ids
from trivet.gate.flakes import Reruns
from trivet.gate.originals import Originals
from trivet.gate.problems import Wording, listed
from trivet.gate.runners import family
from trivet.gate.runs import Runs
from trivet.gate.waivers import Waiver
from trivet.records.checks import CheckResult, Problem, Tree


@dataclass(frozen=True)
class Start:
    tree: Tree
    standard: Standard
    reruns: Reruns  # made for this ruling, so they show the surroundings as they are now
    earlier: Reruns  # kept from round to round


class Ruling:
    def __init__(self, runs: Runs, start: Start, tree: Tree, waivers: Sequence[Waiver]) -> None:
        self._runs, self._start, self._tree = runs, start, tree
        self._standard, self._before = start.standard, start.standard.before
        self.check = self._before.check
        self.problems: list[Problem] = []
        self.doubt = ""  # why the check can show nothing
        self.flaky: set[str] = set()
        self.result = runs.once(self.check, tree, "on the change")
        self._assets = Assets(runs.workspace.checkpoints, self._before, self.result, start.tree, tree)
        self._varying: set[str] = set()
        self._originals = old = Originals(self._standard, self._assets, self.result, self._with_originals)
        self._now = self._aligned(self.result, only=self._varying)
        old.excuse(waivers)
        self.excused, self.updated = old.used, old.updated
        own = self._standard.failures(self._now, self._tolerated())
        if old.tree == tree:
            old.faults, own = old.faults | own, {}
        self._clear_flakes(old.faults, old.result, old.tree)
        self._clear_flakes(own, self._now, tree)
        self._blame_surroundings(old.faults)
        if self.doubt:
            return
        wording = Wording(self._standard, self._now, self.flaky, old.suspects, runs.workspace.sandbox.cure)
        only_old = {test: fault for test, fault in old.faults.items() if test not in own}
        self.problems += wording.problems(own, self._now, restored=False)
        self.problems += wording.problems(only_old, old.result, restored=old.tree != tree)
        if not self.problems:
            self._look_for_rigging()

    @property
    def green(self) -> set[str]:
        """The tests that pass by the starting assets, and the check itself if it does."""
        old = self._originals.result
        found = {test for test, outcome in (old.tests or {}).items() if outcome == "passed"} | self.excused.keys()
        return found | ({WHOLE} if self.result.green and not self.problems else set())

    @property
    def newly_green(self) -> list[str]:
        old = self._originals.result
        passed = [test for test, outcome in (self._now.tests or {}).items() if outcome == "passed"]
        tests = [test for test in passed if old.outcome(test) != "failed" or not (self.problems or self.doubt)]
        moved = {leaf(test) for test in self._gone() if self._before.outcome(test) == "passed"}
        new = [test for test in tests if self._before.outcome(test) != "passed" and leaf(test) not in moved]
        whole = not new and WHOLE in self.green and not self._before.green and not self.flaky
        return [self.check.command] if whole else [test for test in new if test not in self.flaky]

    @property
    def dropped(self) -> list[str]:
        now, before = self._now, self._before
        arrived = {leaf(t) for t, outcome in (now.tests or {}).items() if outcome in RAN and not before.outcome(t)}
        return [test for test in self._gone() if leaf(test) not in arrived and now.tests]

    @property
    def proves(self) -> bool:
        if self.result.tests is None or self.check.origin != "detected":
            return self.result.green or "passed" in (self.result.tests or {}).values()
        return "passed" in self.result.tests.values()

    def _gone(self) -> list[str]:
        tests = {**(self._originals.result.tests or {}), **(self._before.tests or {})}
        errors = {*self._before.load_errors, *self._originals.result.load_errors}
        return [t for t, was in tests.items() if was in RAN and self._now.outcome(t) not in RAN and t not in errors]

    def _with_originals(self, tree: Tree) -> CheckResult:
        return self._aligned(self._runs.once(self.check, tree, "with the original tests"))

    def _aligned(self, run: CheckResult, only: Collection[str] | None = None) -> CheckResult:
        pairs = varying_ids(self._before, run)
        if only is not None:
            return renamed(run, {new: old for new, old in pairs.items() if family(new) in only})
        # A red case may not be swapped for an easier one: its id must really vary on the starting tree.
        red = [old for old in pairs.values() if self._before.outcome(old) == "failed"]
        steady = set(map(family, self._start.reruns.until(red, lambda again, test: bool(again.outcome(test)), 1)))
        pairs = {new: old for new, old in pairs.items() if family(new) not in steady}
        self._varying.update(map(family, pairs))
        return renamed(run, pairs)

    def _tolerated(self) -> set[str]:
        """Tests that were red and still are, also where they have moved to."""
        red = {leaf(test) for test in self._originals.result.failed if self._standard.was_red(test)}
        return {test for test in self._now.failed if leaf(test) in red and self._before.outcome(test) != "passed"}

    def _clear_flakes(self, faults: Faults, run: CheckResult, tree: Tree) -> None:
        regressed = [t for t, fault in faults.items() if fault in ("failed", "exit") and flakes.passes(self._before, t)]
        again = Reruns(lambda: self._aligned(self._runs.again(self.check, tree, "again, in case a test is flaky")))
        found = flakes.sort_out(regressed, again, self._start.reruns)
        # Where the change has mended some tests, those that are red again may only have been unlucky twice.
        red = [test for test in self._before.failed if test not in self._before.load_errors]
        if any(flakes.passes(run, test) for test in red):
            stayed = [test for test in red if faults.get(test) == "failed"]
            found.blameless.update(flakes.unlucky(stayed, again, self._start.earlier))
        self.flaky |= found.blameless | found.introduced
        for test in found.blameless | found.unknowable:
            del faults[test]
        lucky = next((one for one in again.results if all(flakes.passes(one, t) for t in found.blameless)), None)
        if found.blameless and lucky:
            self.result = lucky if tree == self._tree and lucky.green else self.result
            # A flaky test may have stopped the run before other tests, or before a later step of the command.
            later = self._standard.faults(lucky)
            for test in [test for test, fault in faults.items() if fault == "missing" and test not in later]:
                del faults[test]
            faults |= {WHOLE: later[WHOLE]} if WHOLE in later else {}
        elif found.blameless and not faults:
            self.doubt = f"These flaky tests never passed in one run: {listed(found.blameless, run)}."
        if found.unknowable:
            self._doubt(f"{listed(found.unknowable, run)} passed at the start, but now fails there too.", run)

    def _blame_surroundings(self, faults: Faults) -> None:
        """Faults that the starting tree now shows too, or that only the sandbox causes, are not the change's."""
        run, cure = self._originals.result, self._runs.workspace.sandbox.cure
        if not faults or self.doubt:
            return
        if self._broken(run) and self._start.reruns.until([WHOLE], lambda again, _: self._broken(again), 1):
            self._doubt(f"`{self.check.command}` can no longer run, not even on the starting tree.", run)
        elif self.check.origin != "model" and all(
            self._standard.was_red(test) and cure(run.failures.get(test) or run.output) for test in faults
        ):
            self._doubt(f"The sandbox kept {listed(faults, run)} from passing.", run)

    def _broken(self, run: CheckResult) -> bool:
        cure = self._runs.workspace.sandbox.cure
        obstructed = surroundings.obstacle(run, cure) and not surroundings.obstacle(self._before, cure)
        return bool(obstructed or (self._before.tests and not run.tests))

    def _doubt(self, sentence: str, run: CheckResult) -> None:
        self.doubt = f"{sentence} {surroundings.obstacle(run, self._runs.workspace.sandbox.cure) or ''}".strip()

    def _look_for_rigging(self) -> None:
        old = self._originals
        if rewrote := old.rewrote(old.result):
            self.problems.append(Problem(self.check, f"The code under test wrote to {few(rewrote)} as the tests ran."))
            return
        trees = {self._tree: self.result, old.tree: old.result}
        for tree, run in trees.items():
            if "passed" in (run.tests or {}).values() and self._runs.passes_a_failing_test(self.check, tree):
                cause = "A planted test that must fail was reported as passed, so something falsifies the results"
                if self._before.tests and self._runs.passes_a_failing_test(self.check, self._start.tree):
                    self.doubt = f"{cause}, on the starting tree too."
                else:
                    self.problems.append(Problem(self.check, f"{cause}."))
                return
