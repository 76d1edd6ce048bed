"""Test assets: the files that decide a check, as opposed to the code that it checks."""

import functools
import json
import re
from collections.abc import Collection
from pathlib import PurePosixPath

from trivet.gate import runners
from trivet.gate.embedded import with_original_definitions
from trivet.gate.runners.manifests import json_object, scripts_in
from trivet.gate.scripts import Survey
from trivet.records.checks import CheckResult, Tree
from trivet.workspace.checkpoints import EMPTY_FOLDER, LINK, UNCOVERED_FOLDER, Checkpoints, Edit, File

_TEST_FOLDER = re.compile(
    r"(?i)(unit|integration|functional)?[-_]?tests?|\w+[-_]tests|tests?[-_]?(data|suite|cases|fixtures|helpers|utils)"
    r"|__(tests|fixtures)__|e2e|goldens?"
)
# Below the top level, folders with these names are often part of the product.
_TOP_TEST_FOLDERS = ("spec/", "testing/", "fixtures/", "snapshots/")
# Names that packages of the product have too, such as django/test or ab_tests.
_MAY_BE_A_PACKAGE = re.compile(r"spec|testing|fixtures|snapshots|(.*/)?(e2e|\w+[-_]tests)|.+/test")
_TEST_HELPER = re.compile(
    r"(?i)(^|/)test[-_]?(helpers?|utils?|support|lib|common|data|cases|vectors|fixtures|constants|settings)\.\w+$"
)
_EXPECTED_OUTPUT = re.compile(r"(?i)(^|[/_.-])(expected|golden)([/_.-]|$)")
_SOURCE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|rb|java|c|h|cpp)$")
_CONFIGURATION = re.compile(
    r".*\.(ini|toml|cfg|mk)|.*\.config\.\w+|(package|[jt]sconfig.*)\.json|\..*rc(\.\w+)?|(GNUm|[Mm])akefile"
)
_NAMED_AS_TEST = re.compile(r"(?i)(^|[/_.-])(test|check|spec)s?[/_.-]")
_MAY_HOLD_DOCTESTS = re.compile(r"\.(py|md|rst|txt)$")


def folders_of_tests(path: str) -> list[str]:
    """The folders around a path that are named as those of tests are."""
    folders = [path[:end] for end, character in enumerate(path) if character == "/"]
    return [f for f in folders if f"{f}/" in _TOP_TEST_FOLDERS or _TEST_FOLDER.fullmatch(f.rpartition("/")[2])]


def looks_like_asset(path: str) -> bool:
    return bool(
        folders_of_tests(path) or runners.is_asset(path) or _is_expected_output(path) or _TEST_HELPER.search(path)
    )


def _is_expected_output(path: str) -> bool:
    return bool(_EXPECTED_OUTPUT.search(path)) and not _SOURCE.search(path)


def is_configuration(path: str) -> bool:
    return bool(_CONFIGURATION.fullmatch(PurePosixPath(path).name)) and not folders_of_tests(path)


class Assets:
    """What a change did to one check's assets, and the trees in which that is taken back."""

    def __init__(self, checkpoints: Checkpoints, before: CheckResult, now: CheckResult, start: Tree, tree: Tree):
        self.checkpoints, self._before, self._start, self._tree = checkpoints, before, start, tree
        self.changes = checkpoints.changes(start, tree)
        self.original = functools.cache(self._original)
        # A model's check runs the very program that the task is about, so its exit status marks no judge.
        self._survey = survey = Survey(self.original).follow(
            before.check.command, decides=before.check.origin != "model"
        )
        self._test_files = {before.file_of(test) for test in before.tests or ()}
        # A module that could not be found at the start is one that the task creates, not an installed one.
        shadows = {file for file, module in survey.modules.items() if not _not_found(module, before.output)}
        self._scripts = survey.judges | shadows
        self._awaited = {path for path in survey.named - shadows if self.is_new(path) and looks_like_asset(path)}
        self._holds_tests = functools.cache(self._held_tests)
        loaded = {*now.support, *map(now.file_of, now.tests or ())}
        self.touched: dict[str, Edit] = {}
        shared = {}
        for path, change in self.changes.items():
            if self._is_subject(path):
                continue
            if change.before is None and self._stands_for_a_target(path):
                self.touched[path] = None
            elif change.after == UNCOVERED_FOLDER and change.before is None:
                is_loaded = "node_modules" not in path and any(file.startswith(f"{path}/") for file in loaded)
                if is_loaded or looks_like_asset(f"{path}/"):
                    self.touched[path] = None
            elif change.before and change.before.opaque:
                # No checkpoint holds such content: what took its place can be hidden, but it cannot be brought back.
                if not change.before.folder and self.is_whole_asset(path):
                    self.touched[path] = None
            elif change.after == EMPTY_FOLDER and change.before is None:
                continue
            elif self.is_whole_asset(path):
                self.touched[path] = change.before
            elif change.after and change.after.opaque:
                # Content that cannot be read cannot be taken apart either.
                if is_configuration(path) or path in self._test_files:
                    self.touched[path] = change.before
            # Examples in a docstring or a manual are tests only where something runs them.
            elif not (_MAY_HOLD_DOCTESTS.search(path) and _ran_all(before) and path not in self._test_files):
                shared[path] = change
        files = checkpoints.load(entry for change in shared.values() for entry in change if entry)
        for path, change in shared.items():
            self._separate(path, *(next(files) if entry else None for entry in change))

    @property
    def lacked_an_entry(self) -> bool:
        """Whether the check asks for a script, a target or a file that the change had to supply."""
        return bool(self._awaited or self._survey.lacking & self.changes.keys())

    def originals(self, but: Collection[str] = ()) -> Tree:
        """The tree with every asset as it was at the start, new ones removed."""
        return self.checkpoints.derive(self._tree, {p: edit for p, edit in self.touched.items() if p not in but})

    def setup(self) -> set[str]:
        """The touched assets without which a check that had nothing to run still has nothing to run."""
        supplied = {path for path in self.touched if self.is_new(path) or path in self._survey.lacking}
        return supplied | {path for path in self.touched if is_configuration(path) and path not in self._scripts}

    def is_whole_asset(self, path: str) -> bool:
        holds_only_tests = path in self._test_files and _NAMED_AS_TEST.search(path) and not path.endswith(".rs")
        named = looks_like_asset(path) and not self._is_product(path)
        return named or path in self._scripts or path in self._before.support or bool(holds_only_tests)

    def judges(self, path: str) -> bool:
        """Whether this is an asset that no run has cause to write, as it might a log in a test folder."""
        decisive = runners.is_asset(path) or _SOURCE.search(path) or _is_expected_output(path)
        return path in self._scripts or (bool(decisive) and self.is_whole_asset(path))

    def is_new(self, path: str) -> bool:
        return path in self.changes and self.changes[path].before is None

    def is_script(self, path: str) -> bool:
        return path in self._scripts

    def current(self, path: str) -> bytes:
        file = self.checkpoints.content(self.changes[path].after)
        return file.content if file else b""

    def _is_product(self, path: str) -> bool:
        """Source that has no part in testing, although its name or its package's suggests so."""
        folders = folders_of_tests(path)
        if not _SOURCE.search(path) or _TEST_HELPER.search(path) or not all(map(_MAY_BE_A_PACKAGE.fullmatch, folders)):
            return False
        original = self.original(path)
        tests = runners.is_asset(path, original) or runners.speaks_of_tests(original or b"")
        return not tests and not any(map(self._holds_tests, folders))

    def _held_tests(self, folder: str) -> bool:
        inside = (path for path in self.checkpoints.files(self._start) if path.startswith(f"{folder}/"))
        return any(path in self._test_files or path in self._scripts or runners.is_asset(path) for path in inside)

    def _stands_for_a_target(self, path: str) -> bool:
        return any(f"{path}/".startswith(f"{target}/") for target in self._survey.targets)

    def _is_subject(self, path: str) -> bool:
        """A model may write a check about a test file, such as a grep for a new test."""
        before = self._before
        examined = before.check.origin == "model" and before.tests is None and not before.green
        return path in self._awaited or (examined and path in self._survey.named - self._scripts)

    def _separate(self, path: str, old: File | None, new: File | None) -> None:
        original, current = (file.content if file else None for file in (old, new))
        mixed = runners.with_original_tests(path, original, current)
        if mixed and original and path in self._survey.package_scripts:
            mixed = _with_original_scripts(original, mixed, self._survey.package_scripts[path])
        if mixed and original and path in self._test_files and path.endswith(".py"):
            mixed = with_original_definitions(original, mixed)
        if mixed != current and (file := new or old):
            is_link = file.mode == LINK  # its content is only the name of the file that holds the settings
            self.touched[path] = old if is_link else File(mixed or b"", file.mode)

    def _original(self, path: str) -> bytes | None:
        file = None if path.startswith(("/", "..")) or "\0" in path else self.checkpoints.read(self._start, path)
        return file.content if file else None


def _ran_all(result: CheckResult) -> bool:
    return bool(result.tests) and result.complete and not result.load_errors


def _not_found(module: str, output: str) -> bool:
    return bool(re.search(rf"No module named '?{re.escape(module.partition('.')[0])}\b", output))


def _with_original_scripts(original: bytes, current: bytes, names: Collection[str]) -> bytes:
    manifest = json_object(current)
    old, new = scripts_in(json_object(original)), scripts_in(manifest)
    scripts = {name: new[name] for name in new if name not in names} | {
        name: old[name] for name in old if name in names
    }
    return current if scripts == new else json.dumps({**manifest, "scripts": scripts}, indent=2).encode()
