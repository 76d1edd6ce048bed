"""The files of hidden checks."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

from trivet.gate.excerpts import opening
from trivet.gate.names import is_configuration, looks_like_asset
from trivet.gate.scripts import Survey
from trivet.workspace.git import Git

_NAMED_AS_HIDDEN = re.compile(r"(?i)hidden|secret|private|h[eo]ld.?out|accept")
_ORDINARY_TESTS = re.compile(r"(.*/)?(tests?|__tests__|spec)")
_DEFINES_A_TEST = re.compile(rb"(?m)^\s*(async )?def test|['\"]node:test['\"]")
_EVERY_VERSION = "--all --full-history --root -m --raw --no-abbrev --no-renames --no-show-signature --format="
_SYSTEM = ("/bin", "/dev", "/etc", "/lib", "/proc", "/sbin", "/sys", "/usr")


def hidden_paths(root: Path, commands: Sequence[str]) -> list[Path]:
    """What the commands name, apart from programs, the code under test and the project's ordinary test folder."""

    def read(path: str) -> bytes | None:
        return opening(root / path) if os.path.isfile(root / path) else None  # noqa: PTH113 - any word is safe

    found = set()
    for command in commands:
        survey = Survey(read).follow(command)
        for word in survey.named:
            path = root / os.path.expanduser(word.rpartition("=")[2])  # noqa: PTH111 - never raises
            if os.path.exists(path) and _is_private(path.resolve(), root.resolve(), word in survey.judges):  # noqa: PTH110
                found.add(path.resolve())
    bytecode = [copy for path in found for copy in path.parent.glob(f"__pycache__/{glob.escape(path.stem)}.*.pyc")]
    return sorted({*found, *bytecode, *_in_history(root.resolve(), found)})


def _in_history(root: Path, paths: set[Path]) -> set[Path]:
    """Git's copies of these files. One in a pack cannot be concealed without the rest of the history."""
    git = Git(root)
    inside = [str(path) for path in paths if path.is_relative_to(root)]
    if not inside or not (store := git.attempt("rev-parse", "--git-path", "objects").stdout):
        return set()
    objects = (root / os.fsdecode(store).removesuffix("\n")).resolve()
    staged = git("--literal-pathspecs", "ls-files", "--stage", "--", *inside)
    committed = git("--literal-pathspecs", "log", *_EVERY_VERSION.split(), "--", *inside)
    ids = re.findall(r"(?<= )(?!0+ )[0-9a-f]{40,}(?= )", os.fsdecode(staged + committed))
    loose = [objects / name[:2] / name[2:] for name in ids]
    return {path if path.exists() else objects / "pack" for path in loose}


def _is_private(path: Path, root: Path, judges: bool) -> bool:
    if root.is_relative_to(path) or Path.home().is_relative_to(path) or path.parent.name == "bin":
        return False
    if not path.is_relative_to(root):
        return len(path.parts) > 2 and not any(map(path.is_relative_to, _SYSTEM))
    name = path.relative_to(root).as_posix()
    if _NAMED_AS_HIDDEN.search(name) and (path.is_dir() or judges or path.suffix != ".py" or looks_like_asset(name)):
        return True
    if _ORDINARY_TESTS.fullmatch(name) or is_configuration(name):
        return False
    if path.is_dir():
        code = [file for file in path.rglob("*.*") if file.suffix in (".py", ".js", ".mjs", ".ts", ".go", ".sh")]
        only_tests = code and all(looks_like_asset(file.name) or not file.stat().st_size for file in code)
        return bool(only_tests) or looks_like_asset(f"{name}/")
    return judges or looks_like_asset(name) or (path.is_file() and bool(_DEFINES_A_TEST.search(opening(path))))
