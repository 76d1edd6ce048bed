"""Finds the tasks in a suite of any kind, and takes the sound ones into a results folder."""

import shutil
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from trivet.errors import SetupError
from trivet.lab.grading import Grader
from trivet.lab.humaneval import read_problems
from trivet.lab.polyglot import exercise_files, exercises_in
from trivet.lab.results import Results
from trivet.lab.tasks import TASK_FILE, Files, read_files, read_task, write_files
from trivet.records.safety import Safety
from trivet.settings.values import nearest

Suite = dict[str, Callable[[], Files]]  # by name, what gives the content of each task's folder


def open_suite(path: Path) -> Suite:
    suite: Suite
    if path.is_file():
        suite = {problem.name: problem.files for problem in read_problems(path)}
    elif exercises := exercises_in(path):
        suite = {name: partial(exercise_files, exercises[name]) for name in sorted(exercises)}
    else:
        folders = (
            [path] if (path / TASK_FILE).is_file() else sorted(file.parent for file in path.glob(f"*/{TASK_FILE}"))
        )
        suite = {folder.name: partial(_task_files, folder) for folder in folders}
    if not suite:
        raise SetupError(
            f"{path} holds no tasks. A suite is a folder of folders that each hold a {TASK_FILE}, "
            "HumanEval.jsonl.gz, or a copy of Aider's polyglot-benchmark."
        )
    return suite


def chosen(suite: Suite, patterns: Sequence[str]) -> Suite:
    """In the order of the patterns; with none, all."""
    picked: Suite = {}
    for pattern in patterns or ["*"]:
        if not (names := [name for name in suite if name == pattern or fnmatchcase(name, pattern)]):
            hint = nearest(pattern, suite) or f" The first is {next(iter(suite))}."
            raise SetupError(f"No task's name matches {pattern!r}.{hint}")
        picked |= {name: suite[name] for name in names}
    return picked


def admit(name: str, files: Files, results: Results, safety: Safety) -> str | None:
    """Copies a task into `results`, unless it has a flaw, which is then returned."""
    folder = results.task_folder(name)
    if folder.exists():
        if _entries(read_files(folder)) != _entries(files):
            raise SetupError(f"The task {name} has changed since {results.folder} took it in. Give another --out.")
        return None
    candidate = results.folder / "candidates" / name
    shutil.rmtree(candidate, ignore_errors=True)
    write_files(candidate, files)
    if not (flaw := Grader(candidate, safety).flaw()):
        folder.parent.mkdir(exist_ok=True)
        candidate.rename(folder)
    return flaw


def _task_files(folder: Path) -> Files:
    read_task(folder)  # so that an error names the user's own file
    return read_files(folder)


def _entries(files: Files) -> dict[str, object]:
    return {path: file.entry for path, file in files.items()}
