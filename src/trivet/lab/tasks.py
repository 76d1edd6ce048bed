"""A task's folder: what the agents start from, and what only the grader sees."""

import os
import stat
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import msgspec
import tomlkit
from msgspec import Meta, Struct, structs

from trivet.errors import SetupError
from trivet.records.checks import Tree
from trivet.records.safety import Safety
from trivet.workspace.checkpoints import PLAIN, Checkpoints, File
from trivet.workspace.files import read_file
from trivet.workspace.sandbox.origin import link_installed
from trivet.workspace.scan import NEVER_COVERED

TASK_FILE = "task.toml"

Files = dict[str, File]  # by relative path
Text = Annotated[str, Meta(pattern=r"\S")]


class Task(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    prompt: Text
    grade: Text  # a command that reports each test
    tests: tuple[str, ...] = ()  # those that must pass; if empty, all
    check: tuple[str, ...] = ()  # the commands that the roles know of
    allow_test_change: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()  # by the reference answer
    copy_of: str | None = None  # the checkout that the task came from, whose installed packages it borrows
    timeout: Annotated[float, Meta(gt=0)] = 600


def safety_for(task: Task, safety: Safety) -> Safety:
    """On a machine without that checkout there is nothing to borrow or to hide."""
    return structs.replace(safety, copy_of=task.copy_of) if task.copy_of and Path(task.copy_of).is_dir() else safety


def read_task(folder: Path) -> Task:
    path = folder / TASK_FILE
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if isinstance(table.get("check"), str):
            table["check"] = [table["check"]]
        return msgspec.convert(table, Task)
    except ValueError as error:
        raise SetupError(f"{path}: {error}. Its keys are {', '.join(Task.__struct_fields__)}.") from None


def packed(task: Task, files: Mapping[str, bytes | File]) -> Files:
    """All that a task's folder holds. The paths in `files` begin with workspace/, grader/ or solution/."""
    contents = {**files, TASK_FILE: tomlkit.dumps(msgspec.to_builtins(task)).encode()}
    return {path: File(it, PLAIN) if isinstance(it, bytes) else it for path, it in contents.items()}


def write_task(folder: Path, task: Task, files: Mapping[str, bytes | File]) -> None:
    write_files(folder, packed(task, files))


def starting_files(folder: Path) -> Files:
    return read_files(folder / "workspace")


def grader_files(folder: Path) -> Files:
    return read_files(folder / "grader")


def reference_files(folder: Path) -> Files | None:
    answer, removed = read_files(folder / "solution"), read_task(folder).removed
    kept = {path: file for path, file in starting_files(folder).items() if path not in removed}
    return overlaid(kept, answer) if answer or removed else None


def overlaid(below: Files, above: Files) -> Files:
    """What is in the way of a file from `above` goes, so that no path leads through a link."""
    folders = {folder for path in above for folder in _parents(path)}
    free = (path for path in below if path not in folders and above.keys().isdisjoint(_parents(path)))
    return {path: below[path] for path in free} | above


def read_files(folder: Path) -> Files:
    """Leaves out caches, and any .git, which could hold the answer."""
    files = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = set(folders) - NEVER_COVERED
        for path in (Path(parent, name) for name in {*folders, *names} - NEVER_COVERED):
            if path.is_symlink() or path.is_file():
                files[str(path.relative_to(folder))] = read_file(path)
    return files


def files_of(checkpoints: Checkpoints, tree: Tree) -> Files:
    return dict(checkpoints.contents(checkpoints.files(tree)))


def write_files(folder: Path, files: Files) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, file in files.items():
        path = folder / name
        if Path(os.path.realpath(path)) != folder.resolve() / name:
            raise SetupError(f"{name!r} leads through a link, or out of its folder.")
        path.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISLNK(file.mode):
            path.symlink_to(os.fsdecode(file.content))
        else:
            path.write_bytes(file.content)
            path.chmod(stat.S_IMODE(file.entry.mode))


def lay_out(root: Path, files: Files, safety: Safety) -> None:
    """A workspace, with what it borrows from its checkout."""
    write_files(root, files)
    if safety.copy_of:
        link_installed(Path(safety.copy_of), root)


def _parents(path: str) -> list[str]:
    return [path[:index] for index, character in enumerate(path) if character == "/"]
