"""The scripts that a check executes, also through make, package scripts and other scripts.

A check runs two kinds of program: those that judge, which are test assets, and the one under test, which the task
may change. A program whose output something else examines is under test. One whose exit status is the verdict judges.
"""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

from trivet.gate.runners.manifests import json_object, scripts_in
from trivet.gate.shell_words import Simple, simple_commands

_PREFIX = re.compile(
    r"\w+=.*|-.*|[\d.]+[smh]?|(.*/)?env|exec|time|timeout|command|nice|xvfb-run|then|do|else|\{"
    r"|uv|poetry|pipenv|pdm|hatch|bundle|npx|cross-env|run",
    re.DOTALL,
)
_SHELLS = {"sh", "bash", "dash", "zsh", "source", "."}
_INTERPRETER = re.compile(r"(python|pypy)[\d.]*|coverage|node|tsx|ts-node|deno|ruby|perl|php|lua|Rscript|tclsh|bats")
_PRELOADS = {"-r", "--require", "--import"}
_NAMED_AS_JUDGE = re.compile(r"(^|[/_.-])(run|self|smoke)?tests?([/_.-]|$)|(^|/)(run.?)?(checks?|verify)(\.\w+)?$")
_TOOLING = re.compile(r"(^|/)(scripts?|tools?|\.?ci|hack)/|(^|[/_.-])(check|verify|assert|compare|lint)[^/]*$")
_PLAIN_OUTPUT = re.compile(r"\.(txt|out|stdout|log|[ct]sv|json)$")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_NO_TEST_SCRIPT = "no test specified"


@dataclass
class Survey:
    """What one command reaches in one tree. Paths are relative to the workspace."""

    read: Callable[[str], bytes | None]
    judges: set[str] = field(default_factory=set)  # scripts, makefiles, and outputs that are compared with
    modules: dict[str, str] = field(default_factory=dict)  # files that would shadow an installed `-m` module
    package_scripts: dict[str, set[str]] = field(default_factory=dict)  # by package.json
    named: set[str] = field(default_factory=set)  # every word that may be a path
    lacking: set[str] = field(default_factory=set)  # makefiles and manifests that lack what the command asks for
    targets: set[str] = field(default_factory=set)  # make skips these steps once a file or a folder has their name
    _written: set[str] = field(default_factory=set)
    _followed: set[tuple[str, str]] = field(default_factory=set)

    def follow(self, text: str, folder: str = "", *, decides: bool = True) -> "Survey":
        """`decides`: a failure of any of these commands is the verdict of the check."""
        for command in simple_commands(text):
            self.named.update(_join(folder, word.partition("::")[0]) for word in command.words + command.redirected)
            self.named.update(_join(folder, file) for word in command.words for file in _module_files(word))
            self._written.update(_join(folder, word) for word in command.redirected)
            words = list(command.words)
            while words and _PREFIX.fullmatch(words[0]):
                del words[0]
            if words[:1] == ["cd"]:
                folder = _join(folder, words[-1]) if "$" not in words[-1] else folder
            elif words:
                self._program(Simple(words, examined=command.examined), folder, decides)
        return self

    def _program(self, command: Simple, folder: str, decides: bool) -> None:
        program, *arguments = command.words
        name = posixpath.basename(program)
        scripts: list[str] = []
        if name in {"make", "gmake"}:
            self._make(arguments, folder, decides)
        elif name in {"npm", "pnpm", "yarn", "bun"}:
            self._package_script(arguments, folder, decides)
        elif name in _SHELLS and len(arguments) > 1 and re.fullmatch(r"-\w*c", arguments[0]):
            self.follow(arguments[1], folder, decides=decides and not command.examined)
        elif name in _SHELLS or _INTERPRETER.fullmatch(name):
            scripts = self._interpreted(arguments, folder)
        elif name in {"diff", "cmp"}:
            self._expected_output(arguments, folder)
        elif "/" in program:
            scripts = [program]
        for script in scripts:
            path = self._locate(script, folder)
            if _NAMED_AS_JUDGE.search(path) or (not command.examined and (decides or _TOOLING.search(path))):
                self._judge(path, folder)

    def _expected_output(self, arguments: list[str], folder: str) -> None:
        """Where one side of a comparison is made by the check, the other is what it expects."""
        paths = {_join(folder, word) for word in arguments if not word.startswith("-")} - self._written
        kept = [path for path in paths if self.read(path) is not None]
        if len(kept) == 1 and _PLAIN_OUTPUT.search(kept[0]):
            self.judges.update(kept)

    def _interpreted(self, arguments: list[str], folder: str) -> list[str]:
        scripts = []
        for previous, word in zip(["", *arguments], arguments, strict=False):
            if previous == "-m":
                stem = word.replace(".", "/")
                files = [f"{stem}.py", f"{stem}/__main__.py"]
                self.named.update(_join(folder, file) for file in files)
                present = [file for file in files if self.read(_join(folder, file)) is not None]
                if not present:
                    self.modules |= {_join(folder, file): word for file in [*files, f"{stem}/__init__.py"]}
                return present
            if previous in {"-c", "-p", "--eval"} or (previous == "-e" and not re.fullmatch(r"[\w./-]+", word)):
                break
            if not word.startswith("-") and ({".", "/"} & set(word) or self.read(_join(folder, word)) is not None):
                scripts.append(word)
                if previous not in _PRELOADS:
                    break
        return scripts

    def _locate(self, script: str, folder: str) -> str:
        """A path that starts with a variable, such as "$(dirname "$0")/x.sh", is sought beside the known scripts."""
        if "$" not in script:
            return _join(folder, script)
        rest = re.sub(r".*\$[^/]*/?", "", script)
        places = [_join(place, rest) for place in (*map(posixpath.dirname, sorted(self.judges)), folder)]
        return next((path for path in places if self.read(path) is not None), places[-1])

    def _judge(self, path: str, folder: str) -> None:
        content = self.read(path)
        if content is None or path in self.judges:
            return
        self.judges.add(path)
        if path.endswith((".sh", ".bash")) or re.match(rb"#!.*\b(ba|da|z)?sh\b", content):
            lines = [line for line in _lines(content) if line.strip() and not line.lstrip().startswith("#")]
            moves = ""
            for line in lines:
                self.follow(moves + line, folder, decides=line is lines[-1])
                moves += f"{line}\n" if line.startswith("cd ") else ""

    def _make(self, arguments: list[str], folder: str, decides: bool) -> None:
        options = dict(pairwise(arguments))
        folder = _join(folder, options.get("-C", ""))
        paths = [_join(folder, name) for name in ([options["-f"]] if "-f" in options else _MAKEFILES)]
        lines = _lines(next(filter(None, map(self.read, paths)), b""))
        for line in list(lines):
            if included := re.match(r"-?include\s+(.*)", line):
                paths += (more := [_join(folder, name) for name in included[1].split()])
                lines += [line for path in more for line in _lines(self.read(path) or b"")]
        rules = _rules(lines)
        values = {options.get("-C"), options.get("-f")}
        goals = [word for word in arguments if re.fullmatch(r"[A-Za-z][\w./-]*", word) and word not in values]
        goals = goals or [target for target in rules if not target.startswith(".")][:1]
        if not goals or not (rules.keys() >= set(goals) or any("%" in target for target in rules)):
            self.lacking.update(paths)
            return
        self.judges.update(paths)
        for goal in goals:
            if goal in rules and self._first_time(paths[0], goal):
                needs, recipe = rules[goal]
                # A target that is a file builds something; only the others can be checks.
                is_step = not {".", "/"} & set(goal)
                goals.extend(needs)
                if is_step and recipe and goal not in rules.get(".PHONY", ([], []))[0]:
                    self.targets.add(_join(folder, goal))
                for line in recipe:
                    self.follow(line, folder, decides=decides and is_step)

    def _package_script(self, arguments: list[str], folder: str, decides: bool) -> None:
        options = dict(pairwise(arguments))
        place = options.get("--prefix") or options.get("--cwd") or options.get("-C") or ""
        folder = _join(folder, place)
        words = [word for word in arguments if not word.startswith("-") and word not in {place, "run", "run-script"}]
        manifest = _join(folder, "package.json")
        if not words or words[0] in {"install", "ci", "exec"} or not self._first_time(manifest, words[0]):
            return
        name = "test" if words[0] == "t" else words[0]
        scripts = scripts_in(json_object(self.read(manifest)))
        if _NO_TEST_SCRIPT in str(scripts.get(name, _NO_TEST_SCRIPT)):
            self.lacking.add(manifest)
            return
        for step in (f"pre{name}", name, f"post{name}"):
            self.package_scripts.setdefault(manifest, set()).add(step)
            self.follow(str(scripts.get(step, "")), folder, decides=decides)

    def _first_time(self, file: str, entry: str) -> bool:
        seen = (file, entry) in self._followed
        self._followed.add((file, entry))
        return not seen


def _module_files(word: str) -> list[str]:
    """The files that a dotted name, such as tests.test_shop.Shop, may stand for."""
    parts = word.split(".") if re.fullmatch(r"\w+(\.\w+)+", word) else []
    return ["/".join(parts[:length]) + ".py" for length in range(2, len(parts) + 1)]


def _join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def _lines(content: bytes) -> list[str]:
    return re.sub(r"\\\r?\n", " ", content.decode("utf-8-sig", "replace")).splitlines()


def _rules(lines: list[str]) -> dict[str, tuple[list[str], list[str]]]:
    """Each make target's prerequisites and recipe, with plain variables filled in."""
    variables = {"MAKE": "make"}
    rules: dict[str, tuple[list[str], list[str]]] = {}
    targets: list[str] = []
    for raw in lines:
        line = re.sub(r"\$[({](\w+)[)}]", lambda use: variables.get(use[1], use[0]), raw)
        if line.startswith("\t"):
            for target in targets:
                rules[target][1].append(line.lstrip("\t @+-").replace("$$", "$"))
        elif assigned := re.match(r"(?:export\s+)?(\w+)\s*[:?]?=\s*(.*)", line):
            variables[assigned[1]] = assigned[2]
        elif rule := re.match(r"([^#:=]+)::?([^#;]*);?(.*)", line):
            targets = rule[1].split()
            for target in targets:
                needs, recipe = rules.setdefault(target, ([], []))
                needs += rule[2].split()
                recipe.append(rule[3].lstrip(" @+-"))
    return rules
