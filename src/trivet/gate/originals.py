"""Rules 3 and 4: the tests as they stood decide, except for what was changed in the open.

The check runs with every original asset first. Only if that shows faults are waived files let in: first those that
can be trusted with any test, then those that a model declared. Each step clears only the faults it has a right to.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from trivet.gate.assets import Assets
from trivet.gate.embedded import without_tests
from trivet.gate.faults import WHOLE, Faults, Standard, leaf
from trivet.gate.moves import Moves
from trivet.gate.names import is_configuration, is_source
from trivet.gate.runners import family
from trivet.gate.waivers import Waiver
from trivet.records.checks import CheckResult, Tree
from trivet.workspace.checkpoints import File

_SKIPPING = re.compile(rb"(?i)skip|xfail|expectedFailure|todo|ignore")
_RAISES_SKIP = re.compile(rb"SkipTest|Skipped|XFailed|\b(skip|skipTest|Skip|SkipNow|xfail|importorskip)\b")


class Originals:
    def __init__(
        self, standard: Standard, assets: Assets, now: CheckResult, run: Callable[[Tree], CheckResult]
    ) -> None:
        self._standard, self._assets, self._now, self._run = standard, assets, now, run
        self._kept: set[str] = set()
        self.used: dict[str, Waiver] = {}  # by the test or file that it excused
        self.tree = assets.originals()
        self._bare = self._nothing_to_run()
        if self._bare:
            self._kept = assets.setup()
            self.tree = assets.originals(but=self._kept)
        self.result = run(self.tree)
        self.faults = self._faults(self.result)
        self.updated: list[str] = []  # assets that were brought in step with the product's files
        if self.faults and not self._bare:
            self._follow_moves()
        if self.faults.keys() == {WHOLE} and self._needs_only_the_new_tests():
            self.faults = {}

    def rewrote(self, run: CheckResult) -> list[str]:
        """The assets that a run wrote to, and the run at the start did not."""
        return sorted(filter(self._assets.judges, set(run.rewrote) - set(self._standard.before.rewrote)))

    def excuse(self, waivers: Sequence[Waiver]) -> None:
        """Take from `faults` those that the waivers cover."""
        if not self.faults or not waivers:
            return
        self._unblock(waivers)
        excused = {test: waiver for test in self.faults if (waiver := self._waiver_of(test, waivers))}
        opened = {path: waiver for path in self._assets.touched for waiver in waivers[::-1] if waiver.covers_file(path)}
        for test, waiver in excused.items():
            # A waived test may have stopped the run before later tests or steps, so its new version goes in too.
            opened |= {path: waiver for path in self._assets.touched.keys() - opened if self._holds(path, test)}
        trusted = {path: waiver for path, waiver in opened.items() if waiver.by_user or self._only_configures(path)}
        self.used |= excused
        for step in (trusted, opened):
            if step and self.faults:
                self._let_in(step, every_test=step is trusted)
        for test in excused:
            self.faults.pop(test, None)

    def _nothing_to_run(self) -> bool:
        """Whether the starting assets hold no test that this check can run, as in a project that had none."""
        before = self._standard.before
        if before.tests or not (self._assets.lacked_an_entry or (before.tests is not None and self._now.tests)):
            return False
        return not self._run(self.tree).tests

    def _follow_moves(self) -> None:
        """Old tests and builds may fail only because they look for the product's files in their old places."""
        assets, before, observe = self._assets, self._standard.before, self._run
        moves = Moves(assets, before)
        if not (edits := moves.edits()):
            return
        tree = assets.checkpoints.derive(self.tree, edits)
        run = moves.with_old_ids(observe(tree))
        faults = self._faults(run)
        known = {*before.support, *self.result.support, *edits}
        same_support = known.issuperset(run.support) and len(run.support) >= len(before.support)
        if len(faults) < len(self.faults) and same_support:
            assets.touched |= edits
            self._run = lambda tree: moves.with_old_ids(observe(tree))
            self.tree, self.result, self.faults = tree, run, faults
            self.updated = sorted(path for path, edit in edits.items() if isinstance(edit, File))

    def _needs_only_the_new_tests(self) -> bool:
        """Where every old test passes, a threshold on coverage or a linter may still want the tests of the change."""
        assets, old, now = self._assets, self.result, self._now
        if not (old.tests and old.complete and old.exit_code and not old.failed and now.green):
            return False
        passed = set(map(old.file_of, old.tests))
        added = filter(assets.is_new, set(map(now.file_of, now.tests or ())))
        tests = {path for path in (*passed, *added) if not assets.is_script(path)}
        run = self._run(assets.originals(but=self._kept | tests))
        return run.green and run.complete and bool(run.tests) and not self.rewrote(run)

    def _faults(self, run: CheckResult) -> Faults:
        assets, now = self._assets, self._now
        found = self._standard.faults(run)
        if self._bare:
            restored = assets.touched.keys() - self._kept
            scripted = now.tests is None or any(map(assets.is_script, restored))
            found = {t: f for t, f in found.items() if (scripted if t == WHOLE else run.file_of(t) in restored)}
        elif run.check.origin == "model" and run.tests and self._standard.was_red(WHOLE):
            # A model's check may ask for a test that is yet to be added to an old file.
            unborn = set(self._standard.before.load_errors)
            found = {test: fault for test, fault in found.items() if fault != "exit" and test not in unborn}
        if not self._standard.must_pass and not self._bare:
            # A test may stay red, but it may not be made to look green.
            still_red = set(map(leaf, now.failed))
            found |= {t: "hidden" for t in run.failed if t not in found and leaf(t) not in still_red}
            if now.green and not run.green and not found:
                found[WHOLE] = "hidden"
        for test, outcome in (run.tests or {}).items() if self._standard.cut_short else ():
            if outcome in ("skipped", "xfailed") and self._standard.was_red(test) and self._code_skips(run, test):
                found[test] = "skipped"
        return found

    def _code_skips(self, run: CheckResult, test: str) -> bool:
        """A test that could not load at the start has no outcome to compare with, so ask who wants it skipped."""
        assets = self._assets
        if _SKIPPING.search(assets.original(run.file_of(test)) or b"skip"):
            return False
        return any(_RAISES_SKIP.search(assets.current(path)) for path in assets.changes if path not in assets.touched)

    def _unblock(self, waivers: Sequence[Waiver]) -> None:
        """If old tests no longer load, try them without those that are waived one by one."""
        waived: dict[str, set[str]] = defaultdict(set)
        for test, fault in self.faults.items() if self.result.load_errors else ():
            if fault == "missing" and (waiver := self._waiver_of(test, waivers)) and waiver.covers_test(test):
                for path in self._assets.touched:
                    if self._holds(path, test):
                        waived[path].add(leaf(family(test)))
        edits = {
            path: File(without_tests(path, file.content, names), file.mode)
            for path, names in waived.items()
            if (file := self._assets.checkpoints.read(self.tree, path))
        }
        if edits:
            self.result = self._run(self._assets.checkpoints.derive(self.tree, edits))
            self.faults = self._faults(self.result)

    def _waiver_of(self, test: str, waivers: Sequence[Waiver]) -> Waiver | None:
        """The new version must pass, unless the test went away with what it tested."""
        if test == WHOLE or self._now.outcome(test) not in ("passed", None):
            return None
        for waiver in waivers:
            files = [self._file_of(test), *self._assets.touched]
            named = waiver.covers_test(test) or any(waiver.covers_file(f) and self._holds(f, test) for f in files)
            if named and (waiver.by_user or not self._standard.was_red(test)):
                return waiver
        return None

    def _let_in(self, opened: dict[str, Waiver], *, every_test: bool) -> None:
        run = self._run(self._assets.originals(but=self._kept | opened.keys()))
        later = self._faults(run)
        # Settings that bring in code, or that rewrite the tests, can make a test pass after all.
        brought = set(run.support) - {*self.result.support, *self._standard.before.support}
        if self.rewrote(run) or brought & self._assets.changes.keys() or any(map(self._names_a_new_plugin, opened)):
            every_test &= all(waiver.by_user for waiver in opened.values())
        known = [*self.faults, *(self._standard.before.tests or ())]
        support = {path: waiver for path, waiver in opened.items() if not any(self._holds(path, t) for t in known)}
        for test, fault in list(self.faults.items()):
            if test in later or test in self.used:
                continue
            unexplained = test == WHOLE or test in self.result.load_errors
            blocked = fault == "missing" or unexplained
            rewritten = any(self._holds(path, test) for path in opened)
            if self._standard.was_red(test) and not every_test and (support or rewritten or unexplained):
                continue
            # One waived test file cannot make another test pass. A waived helper or setting can.
            if not rewritten and (support or blocked):
                del self.faults[test]
                self.used |= support or ({} if self.used else opened)
        self.faults |= {test: fault for test, fault in later.items() if test == WHOLE and test not in self.faults}

    def _names_a_new_plugin(self, settings: str) -> bool:
        """The runner's report leaves out a plugin that the project seems to ship, but a new one is not trusted so."""
        assets = self._assets
        plugins = re.findall(r"-p\W*(?:\w+\.)*(\w+)", assets.current(settings).decode(errors="replace"))
        added = [path for path in assets.changes if assets.is_new(path) and is_source(path)]
        return any(re.search(rf"(^|/){plugin}(/__init__)?\.py$", path) for plugin in plugins for path in added)

    def _only_configures(self, path: str) -> bool:
        """Settings can make an original test run, but unlike code they cannot make it pass."""
        return is_configuration(path) and bool(self._now.tests)

    def _file_of(self, test: str) -> str:
        before = self._standard.before
        return (before if before.outcome(test) else self.result).file_of(test)

    def _holds(self, path: str, test: str) -> bool:
        if test == WHOLE:
            return False
        file = self._file_of(test)
        if path.endswith(".rs") and test.startswith(f"{file}::"):  # cargo names only the root of the test's crate
            module = path.removesuffix(".rs").removesuffix("/mod").rpartition("/")[2]
            defined = re.search(rb"\bfn %s\(" % re.escape(leaf(test)).encode(), self._assets.original(path) or b"")
            return bool(defined) and (path == file or f"::{module}::" in test)
        return file == path

    def suspects(self, tests: Sequence[str]) -> list[str]:
        """The touched files that a waiver would have to name, for faults that are not those of single tests."""
        said = self.result.output + "".join(self.result.failures.values())
        touched = sorted(self._assets.touched.keys() - self._kept)
        return [p for p in touched if p.rpartition("/")[2] in said or any(self._holds(p, t) for t in tests)] or touched
