"""Finds the commands that run a project's tests."""

import os
import posixpath
import re
import shlex
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from trivet.gate import makefile, runners
from trivet.gate.excerpts import opening
from trivet.gate.names import looks_like_asset
from trivet.gate.runners.manifests import json_object, scripts_in
from trivet.records.checks import Tree
from trivet.workspace.checkpoints import LINK
from trivet.workspace.workspace import Workspace

_NOT_THE_PROJECT = frozenset({"node_modules", "venv", "env", "site-packages", "target", "build", "dist", "vendor"})
_SEARCH_DEPTH = 4
_SAMPLE = 20  # test files read to tell which runner they are written for
_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "pytest.toml", "manage.py")
_MANIFESTS = (*_PYTHON_MANIFESTS, "package.json", "go.mod", "Cargo.toml")
_NOT_A_MEMBER = _NOT_THE_PROJECT | {"doc", "docs", "example", "examples", "templates", "third_party"}
_STARTS_TESTS = {
    "python": r"\b(pytest|unittest|tox|nox|manage\.py|python[\d.]*)\b",
    "node": r"\b(npm|pnpm|yarn|bun|npx|node|jest|vitest)\b",
    "go": r"\b(go|gotestsum)\b",
    "rust": r"\bcargo\b",
}


@dataclass(frozen=True)
class _Project:
    root: Path
    environment: Mapping[str, str]
    is_member: bool = False  # of a monorepo

    def has(self, *names: str) -> bool:
        return any((self.root / name).exists() for name in names)

    def text(self, *names: str) -> str:
        paths = [self.root / name for name in names]
        return "\n".join(opening(path).decode("utf-8-sig", "replace") for path in paths if path.is_file())

    @property
    def package(self) -> dict[str, object]:
        return json_object(self.text("package.json"))

    def program(self, name: str) -> str | None:
        return shutil.which(name, path=self.environment.get("PATH", ""))


def detect_checks(root: Path, environment: Mapping[str, str]) -> list[str]:
    """A folder with no check of its own has those of the projects in it."""
    return _checks(_Project(root, environment)) or [
        f"(cd {shlex.quote(str(member))} && {command})"
        for member in _members(root)
        for command in _checks(_Project(root / member, environment, is_member=True))
    ]


def _members(root: Path) -> list[Path]:
    """The outermost folders, one or two levels down, that have a manifest. In a package, setup.py is none."""
    found = [path for name in _MANIFESTS for level in ("*/", "*/*/") for path in root.glob(level + name)]
    folders = {path.parent.relative_to(root) for path in found if not path.with_name("__init__.py").exists()}
    return sorted(
        folder
        for folder in folders
        if folder.parent not in folders
        and not any(name[0] == "." or name in _NOT_A_MEMBER for name in folder.parts)
        and not looks_like_asset(f"{folder}/")
    )


def _checks(project: _Project) -> list[str]:
    """The project's own way first, then a command for each language whose tests that way does not run."""
    checks: list[str] = []
    scripts = ""  # what the checks so far go on to run
    if make := _make(project):
        checks, scripts = [make[0]], make[1]
        if not any(re.search(pattern, scripts, re.IGNORECASE) for pattern in _STARTS_TESTS.values()):
            return checks  # it hands over to something opaque, which may well run every suite
    for language, find in (("node", _node), ("python", _python), ("go", _go), ("rust", _rust)):
        if not re.search(_STARTS_TESTS[language], scripts, re.IGNORECASE) and (command := find(project)):
            checks.append(command)
            if language == "node":
                scripts += "\n" + _test_script(project)
    return checks


def detect_in(workspace: Workspace, tree: Tree) -> list[str]:
    """The checks of a tree that is not on disk. Detection reads only the tests, and what lies beside a manifest."""
    files = workspace.checkpoints.files(tree)
    tops = {"", *(posixpath.dirname(path) for path in files if posixpath.basename(path) in _MANIFESTS)}
    chosen = {path: entry for path, entry in files.items() if posixpath.dirname(path) in tops or runners.is_asset(path)}
    plain = {path: entry for path, entry in chosen.items() if not entry.opaque and entry.mode != LINK}
    with tempfile.TemporaryDirectory(dir=workspace.journal.folder) as name:
        for path in chosen.keys() - plain.keys():
            if posixpath.dirname(path) in tops:
                Path(name, path).parent.mkdir(parents=True, exist_ok=True)
                Path(name, path).symlink_to(workspace.root / path)
        for path, file in workspace.checkpoints.contents(plain):
            Path(name, path).parent.mkdir(parents=True, exist_ok=True)
            Path(name, path).write_bytes(file.content)
            if (package := f"{path.rpartition('/')[0]}/__init__.py") in files:
                Path(name, package).touch()
        return detect_checks(Path(name), workspace.sandbox.environment)


def _make(project: _Project) -> tuple[str, str] | None:
    """The command, and the recipes that it reaches."""
    rules = makefile.read_rules(next(filter(None, map(project.text, makefile.NAMES)), ""))
    goal = next((name for name in ("test", "tests", "check") if name in rules), None)
    if goal is None or not project.program("make"):
        return None
    reached: list[str] = [goal]
    for target in reached:
        called = " ".join(re.findall(r"\bmake (.*)", "\n".join(rules[target].recipe))).split()
        reached += [name for name in {*rules[target].needs, *called} if name in rules and name not in reached]
    lines = [line for target in reached for line in (*rules[target].needs, *rules[target].recipe)]
    recipes = re.sub(r"#.*", "", "\n".join(lines))
    if (
        goal == "check"
        and "test" not in recipes.lower()
        and any(find(project) for find in (_node, _python, _go, _rust))
    ):
        return None  # it only lints
    return f"make {goal}", recipes


def _test_script(project: _Project) -> str:
    script = str(scripts_in(project.package).get("test", ""))
    return "" if re.fullmatch(r"\s*(true|exit \d|echo [^&;|]*((&&|;) *exit \d)?)\s*", script) else script


def _node(project: _Project) -> str | None:
    script = _test_script(project)
    if not script:
        tests = [path for pattern in ("*test.*js", "test/*js", "*/*.test.*js") for path in project.root.glob(pattern)]
        return "node --test" if "node:test" in project.text(*map(str, tests[:_SAMPLE])) else None
    declared = str(project.package.get("packageManager", "")).partition("@")[0]
    locked = [manager for lock, manager in _LOCKS.items() if project.has(lock)]
    manager = next((name for name in (declared, *locked) if name in _LOCKS.values() and project.program(name)), "npm")
    if re.search(r"--watch\b(?![=-])|--watchAll\b(?!=)|\bvitest (watch|dev)\b", script):
        once = re.sub(r" --watch(All)?(?!\S)", "", re.sub(r"\bvitest (watch|dev)\b", "vitest run", script))
        return f'PATH="$PWD/node_modules/.bin:$PATH"; {once}'
    command = "bun run test" if manager == "bun" else f"{manager} test"
    # These watch by default, even with no terminal.
    return f"CI=true {command}" if re.search(r"\b(react-scripts|craco|react-app-rewired) test\b", script) else command


def _python(project: _Project) -> str | None:
    tests = _python_tests(project.root)
    settings = project.text(*_PYTHON_MANIFESTS[:-1], *(path.name for path in project.root.glob("*requirements*.txt")))
    wants_pytest = "pytest" in settings or project.has("conftest.py", "tests/conftest.py", "pytest.ini", "pytest.toml")
    if not tests and not wants_pytest:
        return None
    python = _interpreter(project)
    if "django" in project.text("manage.py").lower() and not re.search(
        r"pytest.django|DJANGO_SETTINGS_MODULE", settings
    ):
        return f"{python} manage.py test"
    has_pytest = _has_pytest(project) or (wants_pytest and " run " in python)
    if not has_pytest and "[testenv" in settings and project.program("tox"):
        return "tox -e py"
    sample = project.text(*map(str, tests[:_SAMPLE]))
    suits_unittest = "unittest" in sample and not re.search(r"^def test|import pytest", sample, re.MULTILINE)
    pytest_finds_some = any(path.name != "tests.py" for path in tests)
    if wants_pytest or not suits_unittest or (has_pytest and pytest_finds_some):
        return f"{python} -m pytest"
    # Discovery enters only packages.
    folder = tests[0].parts[0]
    plain_folder = re.fullmatch(r"tests?", folder) and not project.has(f"{folder}/__init__.py")
    return f"{python} -m unittest" + (f" discover -s {folder}" if plain_folder else "")


def _python_tests(root: Path) -> list[Path]:
    found = []
    for folder, subfolders, names in os.walk(root):
        path = Path(folder).relative_to(root)
        enter = [name for name in subfolders if name[0] != "." and name not in _NOT_THE_PROJECT]
        subfolders[:] = sorted(enter) if len(path.parts) < _SEARCH_DEPTH and "pyvenv.cfg" not in names else []
        found += [path / name for name in sorted(names) if re.fullmatch(r"(test_.*|.*_test|tests)\.py", name)]
    return found


def _interpreter(project: _Project) -> str:
    if project.is_member and project.has(".venv/bin/python"):
        return ".venv/bin/python"
    # An environment that is already there is on PATH, and needs no tool that might go to the network.
    if not project.environment.get("VIRTUAL_ENV") and not project.has(".venv"):
        for tool in ("uv", "poetry"):
            if project.has(f"{tool}.lock") and project.program(tool):
                return f"{tool} run python"
    return "python" if project.program("python") else "python3"


def _has_pytest(project: _Project) -> bool:
    python, pytest = project.program("python") or project.program("python3"), project.program("pytest")
    # A version manager keeps a shim for a program that any of its versions has.
    return bool(python and pytest and Path(python).parent == Path(pytest).parent and "/shims/" not in pytest)


def _go(project: _Project) -> str | None:
    if project.has("go.mod"):
        return "go test ./..."
    return "go test $(go list -m -f '{{.Dir}}/...')" if project.has("go.work") else None


def _rust(project: _Project) -> str | None:
    if not project.has("Cargo.toml"):
        return None
    return (
        "cargo test --workspace"
        if re.search(r"^\[workspace\]", project.text("Cargo.toml"), re.MULTILINE)
        else "cargo test"
    )
