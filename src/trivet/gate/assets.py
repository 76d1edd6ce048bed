"""Test assets: the files that decide a check, as opposed to the code that it checks."""

import functools
import json
import os
import posixpath
import re
from collections.abc import Collection

from trivet.gate import runners
from trivet.gate.embedded import with_original_definitions
from trivet.gate.mentions import Mentions
from trivet.gate.names import (
    is_configuration,
    is_doubtful_data,
    is_expected_output,
    is_named_as_test,
    is_product_source,
    is_source,
    looks_like_asset,
)
from trivet.gate.programs import is_program
from trivet.gate.runners.manifests import json_object, scripts_in
from trivet.gate.scripts import Survey
from trivet.records.checks import CheckResult, Tree
from trivet.workspace.checkpoints import EMPTY_FOLDER, LINK, UNCOVERED_FOLDER, Checkpoints, Edit, File

_MAY_HOLD_DOCTESTS = re.compile(r"\.(py|md|rst|txt)$")


class Assets:
    """What a change did to one check's assets, and the trees in which that is taken back."""

    def __init__(self, checkpoints: Checkpoints, before: CheckResult, now: CheckResult, start: Tree, tree: Tree):
        self.checkpoints, self._before, self.start, self.tree = checkpoints, before, start, tree
        self.changes = checkpoints.changes(start, tree)
        self._files = checkpoints.files(start)
        self._links = self._read_links()
        self.original = functools.cache(self._original)
        by_model = before.check.origin == "model"
        self._survey = survey = Survey(self.original, self._files, by_model).follow(before.check.command)
        self._test_files = {before.file_of(test) for test in before.tests or ()}
        # A module that could not be found at the start is one that the task creates, not an installed one.
        shadows = {file for file, module in survey.modules.items() if not _not_found(module, before.output)}
        self._scripts = survey.judges | shadows
        self._awaited = {path for path in survey.named - shadows if self.is_new(path) and looks_like_asset(path)}
        self._holds_tests = functools.cache(self._held_tests)
        self._mentions = Mentions(checkpoints, start, tree, self._test_files | self._scripts)
        self._doubtful = set(filter(is_doubtful_data, self.changes))
        self._test_data = self._mentions.test_data(self._doubtful)
        loaded = {*now.support, *map(now.file_of, now.tests or ())}
        self.touched: dict[str, Edit] = {}
        shared = {}
        for path, change in self.changes.items():
            if self._is_subject(path):
                continue
            if change.before is None and (self._stands_for_a_target(path) or self._is_stowaway(path)):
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
        return self.checkpoints.derive(self.tree, {p: edit for p, edit in self.touched.items() if p not in but})

    def setup(self) -> set[str]:
        """The touched assets without which a check that had nothing to run still has nothing to run."""
        supplied = {path for path in self.touched if self.is_new(path) or path in self._survey.lacking}
        return supplied | {path for path in self.touched if is_configuration(path) and path not in self._scripts}

    def is_whole_asset(self, path: str) -> bool:
        aliases = list(filter(self._is_whole_asset, self._aliases(path)))
        if self._is_whole_asset(path) or any(map(self._is_run, aliases)):
            return True
        # A test folder may also link to the product's own source or data.
        return bool(aliases) and not is_program(path, self.original(path)) and not self._mentions.product_names(path)

    def judges(self, path: str) -> bool:
        """Whether this is an asset that no run has cause to write, as it might a log in a test folder."""
        decisive = runners.is_asset(path) or is_source(path) or is_expected_output(path)
        return path in self._scripts or (decisive and self.is_whole_asset(path))

    def is_new(self, path: str) -> bool:
        return path in self.changes and self.changes[path].before is None

    def is_script(self, path: str) -> bool:
        return path in self._scripts

    def current(self, path: str) -> bytes:
        file = self.checkpoints.content(self.changes[path].after if path in self.changes else self._files.get(path))
        return file.content if file else b""

    def with_tests_of(self, original: bytes | None, path: str, current: bytes | None) -> bytes | None:
        """A file that tests share with something else, with the test part of `original`."""
        mixed = runners.with_original_tests(path, original, current)
        if mixed and original and path in self._survey.package_scripts:
            mixed = _with_original_scripts(original, mixed, self._survey.package_scripts[path])
        if mixed and original and path in self._test_files and path.endswith(".py"):
            mixed = with_original_definitions(original, mixed)
        return mixed

    def _is_whole_asset(self, path: str) -> bool:
        holds_only_tests = path in self._test_files and is_named_as_test(path) and not path.endswith(".rs")
        if path in self._scripts or path in self._before.support or holds_only_tests:
            return True
        if path in self._doubtful:
            return path in self._test_data
        return looks_like_asset(path) and not is_product_source(path, self.original, self._holds_tests)

    def _held_tests(self, folder: str) -> bool:
        return any(path.startswith(folder) and self._is_run(path) for path in self._files)

    def _is_run(self, path: str) -> bool:
        return path in self._test_files or path in self._scripts or runners.is_asset(path)

    def _is_stowaway(self, path: str) -> bool:
        before = self._before
        if not (before.tests and path.endswith("/__init__.py")):
            return False
        asked_for = "\n".join([before.check.command, *before.failures.values()])
        return path.split("/")[-2] not in asked_for and self._mentions.is_stowaway(path, self.current(path))

    def _read_links(self) -> dict[str, str]:
        links = self.checkpoints.contents({path: entry for path, entry in self._files.items() if entry.mode == LINK})
        return {path: posixpath.normpath(f"{path}/../{os.fsdecode(link.content)}") for path, link in links}

    def _aliases(self, path: str) -> list[str]:
        """The other paths by which links reach a file."""
        return [link + path.removeprefix(to) for link, to in self._links.items() if f"{path}/".startswith(f"{to}/")]

    def _stands_for_a_target(self, path: str) -> bool:
        return any(f"{path}/".startswith(f"{target}/") for target in self._survey.targets)

    def _is_subject(self, path: str) -> bool:
        """A model may write a check about a test file, such as a grep for a new test."""
        before = self._before
        examined = before.check.origin == "model" and before.tests is None and not before.green
        return path in self._awaited or (examined and path in self._survey.named - self._scripts)

    def _separate(self, path: str, old: File | None, new: File | None) -> None:
        original, current = (file.content if file else None for file in (old, new))
        mixed = self.with_tests_of(original, path, current)
        if mixed != current and (file := new or old):
            is_link = file.mode == LINK  # its content is only the name of the file that holds the settings
            self.touched[path] = old if is_link else File(mixed or b"", file.mode)

    def _original(self, path: str) -> bytes | None:
        for link, target in self._links.items():
            path = target + path.removeprefix(link) if f"{path}/".startswith(f"{link}/") else path
        file = self.checkpoints.content(self._files.get(path))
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
