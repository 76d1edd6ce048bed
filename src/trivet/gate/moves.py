"""The original assets, brought in step with product files that have moved, come or gone.

A test may go to a new place with the code that it tests, but keeps its text: an import is part of what it pins.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from difflib import SequenceMatcher
from functools import cached_property, partial
from pathlib import PurePosixPath

from trivet.gate import runners
from trivet.gate.assets import Assets
from trivet.gate.faults import renamed
from trivet.gate.makefile import is_makefile, with_build_edits
from trivet.gate.names import is_configuration, is_named_as_test, is_source
from trivet.gate.runners.manifests import INI
from trivet.records.checks import CheckResult
from trivet.workspace.checkpoints import LINK, Edit, File

LEAST_LIKENESS = 0.6  # the share of its words that a file keeps if it has moved

_MAY_BE_A_TEST = re.compile(rb"\bmain\s*\(|(?i:assert)|TEST")
_WORD = re.compile(r"\w+")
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
        # Without ids, a test that had moved out of reach would not be missed.
        has_moved = before.tests and self._went and self._came
        self._places = self._with_all_their_data(self._pair(removed, added)) if has_moved else {}

    def edits(self) -> dict[str, Edit]:
        """What to put in place of the original assets. Empty if the moves touch none."""
        edits: dict[str, Edit] = {}
        for path, text in self._old.items():
            place = self._places.get(path, path)
            updated = text
            if is_makefile(path):
                updated = with_build_edits(text, self._new.get(place, ""), self._came, self._dropped_sources)
            elif PurePosixPath(path).name == "tox.ini" and place in self._new:
                updated = _with_dependencies_of(self._new[place], text)
            if place != path or (updated != text and path in self._assets.touched):
                edits |= {path: None, place: self._file(path, place, updated)}
        packages = [path for path, text in self._new.items() if path.endswith("/__init__.py") and not text]
        return edits and {path: self._assets.changes[path].after for path in packages if path not in self._old} | edits

    def with_old_ids(self, run: CheckResult) -> CheckResult:
        """A new test stands for a missing one only if their ids differ in nothing but the paths of what moved."""
        of_paths = set(_WORD.findall(" ".join([*self._places, *self._places.values()])))

        def own_words(test: str) -> tuple[str, ...]:
            return tuple(word for word in _WORD.findall(test) if word not in of_paths)

        arrived = defaultdict(list)
        for test in sorted(test for test in run.tests or () if not self._before.outcome(test)):
            arrived[own_words(test)].append(test)
        old_ids = {}
        for test in sorted(test for test in self._before.tests or () if not run.outcome(test)):
            if alike := arrived[own_words(test)]:
                alike.remove(nearest := max(alike, key=partial(_likeness, test)))
                old_ids[nearest] = test
        return renamed(run, old_ids)

    @cached_property
    def _dropped_sources(self) -> list[str]:
        """Where only an exit code is seen, nothing else would notice a test that was taken off a makefile's list."""
        assets = self._assets
        unnamed = (path for path in self._went if not is_named_as_test(path))
        plain = {path for path in unnamed if not _MAY_BE_A_TEST.search(assets.original(path) or b"")}
        # A makefile names an object by its stem, which a test may share.
        others = {PurePosixPath(path).stem for path in assets.checkpoints.files(assets.start).keys() - plain}
        return [path for path in plain if PurePosixPath(path).stem not in others]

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
        old = {path: set(_WORD.findall(self._old[path])) for path in removed if path in self._old}
        new = {path: set(_WORD.findall(self._new[path])) for path in added if path in self._new}
        alike = [
            (len(words ^ others), -_likeness(path, place), path, place)
            for path, words in old.items()
            for place, others in new.items()
            if len(words & others) >= LEAST_LIKENESS * len(words) and self._may_become(path, place, bool(words))
        ]
        places: dict[str, str] = {}
        for *_, path, place in sorted(alike):
            if path not in places and place not in places.values():
                places[path] = place
        return places

    def _with_all_their_data(self, places: dict[str, str]) -> dict[str, str]:
        """A test moves only with every other asset of its folder, or it could pass for want of a case or a snapshot."""
        assets = self._assets
        files = assets.checkpoints.files(assets.start) if places else ()
        data = [PurePosixPath(path) for path in files if not _has_tests(path) and assets.is_whole_asset(path)]
        kept: dict[str, str] = {}
        for test in filter(_has_tests, places):
            old, new = PurePosixPath(test), PurePosixPath(places[test])
            around = [path for path in data if path.is_relative_to(old.parent)]
            carried = {str(path): str(new.parent / path.relative_to(old.parent)) for path in around}
            leaves_its_snapshot = old.name != new.name and any(path.name.startswith(f"{old.stem}.") for path in around)
            if not leaves_its_snapshot and all(places.get(path, path) == place for path, place in carried.items()):
                kept |= {path: places[path] for path in (test, *carried) if path in places}
        return kept

    def _may_become(self, path: str, place: str, has_words: bool) -> bool:
        old, new = PurePosixPath(path), PurePosixPath(place)
        known_by_name = not has_words or is_configuration(path) or path in self._before.support
        same_kind = self._assets.is_whole_asset(path) == self._assets.is_whole_asset(place)
        return same_kind and (old.name == new.name if known_by_name else old.suffix == new.suffix)


def _has_tests(path: str) -> bool:
    return path.endswith(".rs") or (is_source(path) and runners.is_asset(path))


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other).ratio()
