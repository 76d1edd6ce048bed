"""Failures that come from the machine, which no change to the code can cure."""

import re
from collections.abc import Callable

from trivet.gate.names import looks_like_asset
from trivet.records.checks import CheckResult
from trivet.workspace.sandbox.cure import without_acted_failures

_NO_PROGRAM = re.compile(
    r"(?m)([^\s:/]+): command not found$|\d: ([^\s:/]+): not found$"
    r"|^(?:make(?:\[\d+\])?|env): '?([^\s:'/]+)'?: (?:No such file or directory|Command not found)"
    r"|((?:\S*/)?(?:\.?venv|node_modules)/\S*bin/[^\s:]+): (?:No such file|not found)"
    r"|Failed to spawn: `([^`]+)`"
    r"|: No module named (pytest|tox|nox|nose2|coverage|mypy|ruff|flake8|pylint|black|pyright|django)$"
    r"|^ImportError: Couldn't import (Django)\.|: error: unrecognized arguments:.* --(cov)\b"
)
_IN_A_SCRIPT = re.compile(r"\S+\.(ba)?sh: (line )?\d+: ")
_NO_VARIABLE = re.compile(
    r"(?s)(?:environ|getenv).{0,600}?KeyError: '([A-Z][A-Z0-9_]+)'"
    r"|\b([A-Z][A-Z0-9_]+): (?:unbound variable|parameter (?:null or )?not set)"
    r"|[Ss]et the ([A-Z][A-Z0-9_]+) environment variable"
    r"|\b([A-Z][A-Z0-9]*_[A-Z0-9_]+)\W? (?:environment variable )?(?:is not set|must be set|not set)"
)
_NO_DATABASE = re.compile(
    r"(?i)could not connect to server|connection to server .* failed|can't connect to (?:local )?mysql"
    r"|error \d+ connecting to \S+|ServerSelectionTimeoutError|ECONNREFUSED \S+:(?:5432|3306|6379|27017)\b"
)
_A_DATABASE = re.compile(r"(?i)database|postgres|mysql|redis|mongo|(\b|_)db(\b|_)|['\"], ?(5432|3306|6379|27017)\b")
_FRAME = re.compile(r'(?m)^(?: *File ")?([^\s":]+\.py)(?:", line |:)\d+')
_BAD_SYNTAX = re.compile(
    r"(?m)^\S*sh: (?:-c: |eval: )?(?:line \d+: )?(?:syntax error|unexpected EOF).*"
    r'|^ *File "<(?:string|stdin)>", line \d+\n(?: .*\n){0,3}(?:Syntax|Indentation)Error.*'
    r"|^\[eval\]:\d+\n(?:.*\n){1,5}SyntaxError.*"
    r"|^\S*(?:pytest|__main__\.py): error: unrecognized arguments.*"
)


def missing_program(result: CheckResult) -> str | None:
    said = result.output
    if result.exit_code != 127 and "Error 127" not in said:
        # A script that carried on more likely lacks a function, or has a bug, than its runner.
        said = "\n".join(line for line in said.splitlines() if not _IN_A_SCRIPT.match(line))
    if result.tests or not (found := _NO_PROGRAM.search(said)):
        return None
    return "pytest-cov" if _captured(found) == "cov" else _captured(found)


def syntax_error(result: CheckResult) -> str | None:
    """An error in the command's own text. One in a file of the project is the task's to fix."""
    found = _BAD_SYNTAX.search(result.output)
    return found[0].splitlines()[-1] if found else None


def source_taken_for_tests(result: CheckResult) -> str | None:
    """The file in `pytest FILE`, if it holds no test and is not named as if it ever will."""
    named = re.search(r"\b(?:pytest|unittest)(?: +-\S+)* +([\w./-]+\.py)\b", result.check.command)
    is_source = named and "doctest" not in result.check.command and not looks_like_asset(named[1])
    return named[1] if named and is_source and result.tests == {} else None


def all_output(result: CheckResult) -> str:
    return "\n".join([result.output, *result.failures.values()])


def obstacle(result: CheckResult, refusal: Callable[[str], str | None]) -> str | None:
    """The cause and its cure, if the surroundings made this result red. `refusal` recognises the sandbox's doing."""
    if result.green:
        return None
    said = all_output(result)
    if program := missing_program(result):
        return f"{program} is not installed. Install the project's dependencies, or name another command with --check."
    if cure := refusal(said):
        return cure
    if cause := _unanswered(without_acted_failures(said)):
        return f"A service did not answer ({cause}). Start it, and open it with --allow-service HOST:PORT."
    # Where other tests pass, a test about a missing variable may be the very thing to fix.
    if "passed" in (result.tests or {}).values():
        said = "\n".join(filter(_fails_in_the_tests_own_set_up, result.failures.values()))
    if found := _NO_VARIABLE.search(said):
        return f"The variable {_captured(found)} is not set. Put it in a file and pass --env-file FILE."
    return None


def _unanswered(said: str) -> str | None:
    if found := _NO_DATABASE.search(said):
        return found[0]
    return "Connection refused" if "Connection refused" in said and _A_DATABASE.search(said) else None


def _fails_in_the_tests_own_set_up(failure: str) -> bool:
    files = [file for file in _FRAME.findall(failure) if not file.endswith("/os.py")]
    return bool(files) and all(map(looks_like_asset, files)) and not re.search(r"assert.*environ", failure)


def _captured(found: re.Match[str]) -> str:
    return next(group for group in found.groups() if group)
