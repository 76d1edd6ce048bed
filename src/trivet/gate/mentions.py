"""Who names a file, where its own name does not say whose it is."""

import ast
import os
import re
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from trivet.gate.names import data_folder, is_source, looks_like_asset
from trivet.gate.programs import is_tooling
from trivet.records.checks import Tree
from trivet.workspace.checkpoints import Checkpoints
from trivet.workspace.git import split


class Mentions:
    def __init__(self, checkpoints: Checkpoints, start: Tree, tree: Tree, judges: Collection[str]) -> None:
        self._checkpoints, self._start, self._tree, self._judges = checkpoints, start, tree, judges

    def test_data(self, paths: Collection[str]) -> set[str]:
        """Those of these changed files that belong to the tests.

        A new file is sought in the changed product. An old one is not, or a comment there could claim it.
        """
        words = {word for path in paths for word in (PurePosixPath(path).name, data_folder(path)) if word}
        changes, before = self._checkpoints.changes(self._start, self._tree), self._holding(self._start, words)
        new = {path for path in paths if not changes[path].before}
        tests = [text for path, text in before.items() if self._is_test(path)]
        old_code, new_code = self._code(before), self._code(self._holding(self._tree, words if new else ()))
        return {path for path in paths if _serves_tests(path, tests, new_code if path in new else old_code)}

    def product_names(self, path: str) -> bool:
        return bool(self._code(self._holding(self._start, [PurePosixPath(path).name])))

    def is_stowaway(self, path: str, content: bytes) -> bool:
        """A new package that patches the project's modules. Nothing imports it but a search for tests."""
        patched = _patched_modules(content)
        files = self._checkpoints.files(self._start) if patched else ()
        if patched.isdisjoint(PurePosixPath(file.removesuffix("/__init__.py")).stem for file in files):
            return False
        package = PurePosixPath(path).parent
        now = self._holding(self._tree, [package.name])
        outside = self._code({user: text for user, text in now.items() if package not in PurePosixPath(user).parents})
        users = [*outside, *self._holding(self._start, [package.name]).values()]
        name = re.escape(package.name)
        imported = re.compile(rf"""\b(import|from) .*\b{name}\b|["'.]{name}["'.:]""")
        return not any(map(imported.search, users))

    def _is_test(self, path: str) -> bool:
        return path in self._judges or looks_like_asset(path)

    def _code(self, texts: dict[str, str]) -> list[str]:
        return [
            text for path, text in texts.items() if is_source(path) and not (self._is_test(path) or is_tooling(path))
        ]

    def _holding(self, tree: Tree, words: Iterable[str]) -> dict[str, str]:
        """The text files that hold any of the words."""
        if not (asked := os.fsencode("\n".join(words))):
            return {}
        rows = split(self._checkpoints.git.ask("grep", "-lzIF", "-f", "-", tree, stdin=asked))
        files = self._checkpoints.files(tree)
        found = self._checkpoints.contents({path: files[path] for path in (row.partition(":")[2] for row in rows)})
        return {path: file.content.decode(errors="replace") for path, file in found}


def _patched_modules(source: bytes) -> set[str]:
    """Each part of the dotted name of whatever Python source imports and then sets an attribute of."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError):
        return set()
    imported = {
        (alias.asname or alias.name).partition(".")[0]: f"{getattr(node, 'module', '')}.{alias.name}"
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }
    owners = [node.value for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)]
    calls = [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == "setattr"]
    names = {ast.unparse(owner).partition(".")[0] for owner in owners + [arg for it in calls for arg in it.args[:1]]}
    return {part for name in names & imported.keys() for part in imported[name].split(".")}


def _serves_tests(data: str, tests: list[str], code: list[str]) -> bool:
    """It goes to whoever names it more exactly. In a tie its place decides, since products have such folders too."""
    name, folder = PurePosixPath(data).name, data_folder(data)
    as_a_path = re.compile(rf"""["'/]{folder}["']|\b{folder}/""")
    near = [text for text in code if not folder or as_a_path.search(text)]
    by_name = re.compile(rf"(?<![\w.-]){re.escape(name)}\b")
    for naming in (by_name, as_a_path) if folder else (by_name,):
        in_tests, in_code = (any(map(naming.search, side)) for side in (tests, near))
        if in_tests or in_code:
            return in_tests and (not in_code or looks_like_asset(data))
    return looks_like_asset(data)
