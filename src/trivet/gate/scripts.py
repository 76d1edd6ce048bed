"""The scripts that a check executes, also through make, package scripts and other scripts.

A check runs two kinds of program: those that judge, which are test assets, and the one under test, which the task
may change. A program whose output something else examines is under test. One whose exit status is the verdict judges.
Where that is unclear, as in the middle of a script, its name and its text tell.
"""

import posixpath
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import dropwhile, pairwise, takewhile

from trivet.gate import makefile, programs
from trivet.gate.runners.manifests import json_object, scripts_in
from trivet.gate.shell_words import Simple, recipe_commands, script_commands, simple_commands, unrolled

_PREFIX = re.compile(
    r"\w+=.*|-.*|[\d.]+[smh]?|(.*/)?env|exec|time|timeout|command|nice|xvfb-run|then|do|else|\{"
    r"|uv|poetry|pipenv|pdm|hatch|bundle|npx|cross-env|run",
    re.DOTALL,
)
_SHELLS = {"sh", "bash", "dash", "zsh", "source", "."}
_INTERPRETER = re.compile(r"(python|pypy)[\d.]*|coverage|node|tsx|ts-node|deno|ruby|perl|php|lua|Rscript|tclsh|bats")
_PRELOADS = {"-r", "--require", "--import"}
_FILES_EXAMINED = {"grep": 1, "diff": 2, "cmp": 2}  # how many of its last arguments
_PLAIN_OUTPUT = re.compile(r"\.(txt|out|stdout|log|[ct]sv|json)$")
_NAMES_A_MEMBER = {"-w", "--workspace", "--filter", "-F"}  # of a monorepo
_IN_MEMBERS = {*_NAMES_A_MEMBER, "--workspaces", "-ws", "-r", "--recursive"}
_NO_TEST_SCRIPT = "no test specified"


@dataclass
class Survey:
    """What one command reaches in one tree. Paths are relative to the workspace."""

    read: Callable[[str], bytes | None]
    files: Collection[str] = ()  # what a pattern can match
    by_model: bool = False  # a model's check runs the very program that the task is about, so its status marks no judge
    judges: set[str] = field(default_factory=set)  # scripts, makefiles, and outputs that are compared with
    modules: dict[str, str] = field(default_factory=dict)  # files that would shadow an installed `-m` module
    package_scripts: dict[str, set[str]] = field(default_factory=dict)  # by package.json
    named: set[str] = field(default_factory=set)  # every word that may be a path
    lacking: set[str] = field(default_factory=set)  # makefiles and manifests that lack what the command asks for
    targets: set[str] = field(default_factory=set)  # make skips these steps once a file or a folder has their name
    _written: set[str] = field(default_factory=set)
    _followed: set[tuple[str, str]] = field(default_factory=set)

    def follow(self, command: str) -> "Survey":
        self._follow(simple_commands(command), "", decides=not self.by_model)
        return self

    def _follow(self, commands: list[Simple], start: str, decides: bool) -> None:
        """`decides`: a failure of any of these commands is the verdict of the check."""
        commands = unrolled(commands, lambda words: self._expanded(words, start))
        folders: dict[tuple[int, ...], str] = {(): start}
        for command, following in pairwise([*commands, Simple()]):
            around = command.subshells
            folder = next(folders[around[:n]] for n in range(len(around), -1, -1) if around[:n] in folders)
            self.named.update(_join(folder, word.partition("::")[0]) for word in command.words + command.redirected)
            self.named.update(_join(folder, file) for word in command.words for file in _module_files(word))
            self._written.update(_join(folder, word) for word in command.redirected)
            words = list(dropwhile(_PREFIX.fullmatch, command.words))
            if words[:1] == ["cd"]:
                folders[around] = _join(folder, words[-1]) if "$" not in words[-1] else folder
            elif words:
                is_verdict = decides and command.decides and not self._makes_what_is_examined(words, following, folder)
                self._program(replace(command, words=words, decides=is_verdict), folder)

    def _makes_what_is_examined(self, words: list[str], following: Simple, folder: str) -> bool:
        if not (count := _FILES_EXAMINED.get("".join(following.words[:1]))):
            return False
        text = " ".join([*words, *(_text(self.read(_join(folder, word))) for word in words)])
        files = {_join(folder, word) for word in following.words[1:][-count:]} - self._written
        return any(posixpath.basename(file) in text and self.read(file) is None for file in files)

    def _program(self, command: Simple, folder: str) -> None:
        program, *arguments = command.words
        name, decides = posixpath.basename(program), command.decides
        tool = "".join(arguments[1:2]) if arguments[:1] == ["-m"] else program
        for task_file in programs.TASK_FILES.get(tool, ()):
            self._judge(_join(folder, task_file), folder)
        scripts: list[str] = []
        if name in {"make", "gmake"}:
            self._make(arguments, folder, decides)
        elif name in {"npm", "pnpm", "yarn", "bun"}:
            self._package_script(list(takewhile("--".__ne__, arguments)), folder, decides)
        elif name in _SHELLS and len(arguments) > 1 and re.fullmatch(r"-\w*c", arguments[0]):
            self._follow(simple_commands(arguments[1]), folder, decides and not command.examined)
        elif name in _SHELLS or _INTERPRETER.fullmatch(name):
            scripts = self._interpreted(arguments, folder)
        elif name in {"diff", "cmp"}:
            self._expected_output(arguments, folder)
        elif "/" in program:
            scripts = [program]
        for script in scripts:
            path = self._locate(script, folder)
            if programs.is_named_as_judge(path) or (not command.examined and self._gives_the_verdict(path, decides)):
                self._judge(path, folder)

    def _gives_the_verdict(self, path: str, decides: bool) -> bool:
        is_the_subject = self.by_model and not self.judges
        return decides or programs.is_tooling(path) or (not is_the_subject and programs.reads_as_judge(self.read(path)))

    def _expanded(self, words: list[str], folder: str) -> list[str]:
        """Patterns become the files and folders that match them."""
        found = [word for word in words if "*" not in word]
        for pattern in (_join(folder, word).split("/") for word in words if "*" in word):
            heads = {tuple(path.split("/")[: len(pattern)]) for path in self.files}
            matches = [head for head in heads if len(head) == len(pattern) and all(map(fnmatchcase, head, pattern))]
            found += sorted(posixpath.relpath("/".join(head), folder or ".") for head in matches)
        return found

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
        text = _text(content)
        if programs.is_shell_script(path, text):
            self._follow(script_commands(text), folder, decides=True)
            return
        for script in (_join(folder, name) for name in programs.scripts_started_by(path, text)):
            may_judge = not programs.examines_output(text) and programs.reads_as_judge(self.read(script))
            if may_judge or programs.is_named_as_judge(script):
                self._judge(script, folder)

    def _make(self, arguments: list[str], folder: str, decides: bool) -> None:
        options = dict(pairwise(arguments))
        folder = _join(folder, options.get("-C", ""))
        paths = [_join(folder, name) for name in ([options["-f"]] if "-f" in options else makefile.NAMES)]
        text = _text(next(filter(None, map(self.read, paths)), None))
        for included in re.findall(r"(?m)^-?include\s+(.*)", text):
            paths += (more := [_join(folder, name) for name in included.split()])
            text += "".join(f"\n{_text(self.read(path))}" for path in more)
        rules = makefile.read_rules(text)
        values = {options.get("-C"), options.get("-f")}
        goals = [word for word in arguments if re.fullmatch(r"[A-Za-z][\w./-]*", word) and word not in values]
        goals = goals or [target for target in rules if not target.startswith(".")][:1]
        if not goals or not (rules.keys() >= set(goals) or any("%" in target for target in rules)):
            self.lacking.update(paths)
            return
        self.judges.update(paths)
        for goal in goals:
            if goal in rules and self._first_time(paths[0], goal):
                # A target that is a file builds something; only the others can be checks.
                is_step = not {".", "/"} & set(goal)
                goals.extend(rules[goal].needs)
                if is_step and goal not in rules.get(".PHONY", makefile.Rule()).needs:
                    self.targets.add(_join(folder, goal))
                self._follow(recipe_commands(rules[goal].commands), folder, decides and is_step)

    def _package_script(self, arguments: list[str], folder: str, decides: bool) -> None:
        options = dict(pairwise(arguments))
        place = options.get("--prefix") or options.get("--cwd") or options.get("-C") or ""
        folder = _join(folder, place)
        values = {place, "run", "run-script", *(options[flag] for flag in _NAMES_A_MEMBER & options.keys())}
        words = [word for word in arguments if not word.startswith("-") and word not in values]
        if words and words[0] not in {"install", "ci", "exec"}:
            name = "test" if words[0] == "t" else words[0]
            if not any(word.partition("=")[0] in _IN_MEMBERS for word in arguments):
                self._script(name, folder, decides)
                return
            for manifest in self.files:
                if manifest.endswith("/package.json") and name in scripts_in(json_object(self.read(manifest))):
                    self._script(name, posixpath.dirname(manifest), decides)

    def _script(self, name: str, folder: str, decides: bool) -> None:
        if not self._first_time(manifest := _join(folder, "package.json"), name):
            return
        scripts = scripts_in(json_object(self.read(manifest)))
        if _NO_TEST_SCRIPT in str(scripts.get(name, _NO_TEST_SCRIPT)):
            self.lacking.add(manifest)
            return
        for step in (f"pre{name}", name, f"post{name}"):
            self.package_scripts.setdefault(manifest, set()).add(step)
            self._follow(simple_commands(str(scripts.get(step, ""))), folder, decides)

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


def _text(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig", "replace")
