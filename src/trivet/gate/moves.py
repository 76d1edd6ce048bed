"""The original assets, brought in step with product files and definitions that have moved, come or gone.

Nothing of the change's own assets is taken but references to those files and the product's dependencies, so what the
old tests assert still decides.
"""

import posixpath
import re
from collections.abc import Collection
from pathlib import PurePosixPath

from trivet.gate import runners
from trivet.gate.assets import Assets
from trivet.gate.faults import renamed
from trivet.gate.makefile import is_makefile, with_build_edits
from trivet.gate.names import is_configuration, is_source
from trivet.gate.references import References, likeness, names_of, words_in
from trivet.gate.runners.manifests import INI
from trivet.records.checks import CheckResult
from trivet.workspace.checkpoints import LINK, Edit, File

LEAST_LIKENESS = 0.6  # the share of its words that a file keeps if it has moved

_DEFINITION = re.compile(r"(?m)^(?:export |async |pub )*(?:def|class|function|const|func|fn|struct) (\w+)")
_with_dependencies_of = INI.restoring("testenv deps", "testenv extras")


class Moves:
    def __init__(self, assets: Assets, before: CheckResult) -> None:
        self._assets, self._before = assets, before
        changes = {path: change for path, change in assets.changes.items() if change.is_of_a_file}
        added = [path for path, change in changes.items() if not change.before]
        removed = [path for path, change in changes.items() if not change.after]
        self._came, self._went = ([p for p in paths if not assets.is_whole_asset(p)] for paths in (added, removed))
        with_inline_tests = [path for path in (*self._came, *self._went) if path.endswith(".rs")]
        self._old, self._new = self._texts({*assets.touched, *with_inline_tests})
        self._places = self._pair(removed, added) if self._went and self._came else {}
        self._references = self._find_references()

    def edits(self) -> dict[str, Edit]:
        """What to put in place of the original assets. Empty if the moves touch none."""
        edits: dict[str, Edit] = {}
        for path, text in self._old.items():
            place = self._places.get(path, path)
            # The tests of a file that was split up or merged may be in any of the others.
            current = self._new.get(place) or "\n".join(self._new.values())
            updated = self._references.updated(text, current, moved=place != path)
            if is_makefile(path):
                updated = with_build_edits(updated, self._new.get(place, ""), self._came, self._went)
            elif PurePosixPath(path).name == "tox.ini" and place in self._new:
                updated = _with_dependencies_of(current, updated)
            if place != path or (updated != text and path in self._assets.touched):
                edits |= {path: None, place: self._file(path, place, updated)}
        packages = [path for path, text in self._new.items() if path.endswith("/__init__.py") and not text]
        return edits and {path: self._assets.changes[path].after for path in packages if path not in self._old} | edits

    def with_old_ids(self, run: CheckResult) -> CheckResult:
        missing = [test for test in self._before.tests or () if not run.outcome(test)]
        arrived = [test for test in run.tests or () if not self._before.outcome(test)]
        names = names_of([*self._places, *self._places.values()])  # any other test is not the original
        pairs = References(names, may_go=names).counterparts(missing, arrived)
        return renamed(run, {new: old for old, new in pairs.items()})

    def _texts(self, paths: Collection[str]) -> list[dict[str, str]]:
        """Before the change, and after it."""
        changes, contents = self._assets.changes, self._assets.checkpoints.contents
        sides = [contents({path: changes[path][side] for path in paths}) for side in (0, 1)]
        return [
            {path: file.content.decode(errors="surrogateescape") for path, file in files if file.mode != LINK}
            for files in sides
        ]

    def _file(self, path: str, place: str, text: str) -> File:
        assets, content = self._assets, text.encode(errors="surrogateescape")
        if not assets.is_whole_asset(path):
            content = assets.with_tests_of(content, path, assets.current(place)) or b""
        entry = assets.changes[path].before
        assert entry
        return File(content, entry.mode)

    def _pair(self, removed: list[str], added: list[str]) -> dict[str, str]:
        """Where each asset that has moved now is."""
        old = {path: set(re.findall(r"\w+", self._old[path])) for path in removed if path in self._old}
        new = {path: set(re.findall(r"\w+", self._new[path])) for path in added if path in self._new}
        alike = [
            (len(words ^ others), -likeness(path, place), path, place)
            for path, words in old.items()
            for place, others in new.items()
            if len(words & others) >= LEAST_LIKENESS * len(words) and self._may_become(path, place, bool(words))
        ]
        places: dict[str, str] = {}
        for *_, path, place in sorted(alike):
            if path not in places and place not in places.values():
                places[path] = place
        # A runner writes a snapshot that it cannot find, so a test moves only together with its own.
        files = self._assets.checkpoints.files(self._assets.start) if places else ()
        left = [PurePosixPath(p).name for p in files if p not in places and not is_source(p) and runners.is_asset(p)]
        return {
            path: place
            for path, place in places.items()
            if not any(name.startswith(f"{PurePosixPath(path).stem}.") for name in left)
        }

    def _may_become(self, path: str, place: str, has_words: bool) -> bool:
        old, new = PurePosixPath(path), PurePosixPath(place)
        known_by_name = not has_words or is_configuration(path) or path in self._before.support
        same_kind = self._assets.is_whole_asset(path) == self._assets.is_whole_asset(place)
        return same_kind and (old.name == new.name if known_by_name else old.suffix == new.suffix)

    def _find_references(self) -> References:
        gone = [*self._went, *self._places]
        definitions, sources, targets = self._moved_definitions()
        # Nothing imports shop.test.js, and it must not stand for shop.js.
        imported = [*self._went, *(path for path in self._places if "." not in PurePosixPath(path).stem)]
        vanished = names_of(map(posixpath.basename, [*imported, *self._emptied(gone)])) if self._came else set()
        return References(
            names=names_of([*gone, *sources, *self._came, *self._places.values(), *targets]),
            stale=vanished | definitions,
            may_go=vanished | names_of([*sources, *map(posixpath.dirname, gone)]),
        )

    def _emptied(self, gone: list[str]) -> list[str]:
        files = self._assets.checkpoints.files(self._assets.tree) if gone else ()
        folders = {str(folder) for path in gone for folder in PurePosixPath(path).parents[:-1]}
        return [folder for folder in folders if not any(path.startswith(f"{folder}/") for path in files)]

    def _moved_definitions(self) -> tuple[set[str], list[str], list[str]]:
        """The functions and classes that left one file of the product for another, and the files on each side."""
        code = [path for path in self._assets.changes if is_source(path) and not self._assets.is_whole_asset(path)]
        old, new = self._texts(code)
        lost = {path: _defined(text) - words_in(new.get(path, "")) for path, text in old.items()}
        gained = {path: _defined(text) - _defined(old.get(path, "")) for path, text in new.items()}
        moved = set().union(*lost.values()) & set().union(*gained.values())
        sources, targets = ([path for path, names in side.items() if names & moved] for side in (lost, gained))
        return moved, sources, targets


def _defined(source: str) -> set[str]:
    return set(_DEFINITION.findall(source))
