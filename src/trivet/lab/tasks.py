"""A task's folder: what the agents start from, and what only the grader sees."""

import os
import stat
from collections.abc import Container, Iterator, Mapping
from pathlib import Path
from typing import Annotated

import msgspec
import tomlkit
from msgspec import Meta, Struct, structs

from trivet import inputs
from trivet.errors import SetupError
from trivet.records.checks import Tree
from trivet.records.safety import Safety
from trivet.workspace.checkpoints import PLAIN, Checkpoints, File
from trivet.workspace.files import read_file
from trivet.workspace.sandbox.origin import link_installed
from trivet.workspace.scan import DEEPEST_FOLDER, NEVER_COVERED

TASK_FILE = "task.toml"
LARGEST_TASK_FILE = 20 * inputs.MB  # it may name every test of a project
LARGEST_FOLDER = 250 * inputs.MB  # grading holds several copies in memory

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
        table = inputs.parse_toml(inputs.read_file(path, LARGEST_TASK_FILE).decode("utf-8-sig"))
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
    found = dict(_entries_below(folder)) if folder.is_dir() else {}
    size = sum(entry.stat(follow_symlinks=False).st_size for entry in found.values())
    inputs.check_size(size, LARGEST_FOLDER, str(folder), "Take its largest files out.")
    return {name: read_file(Path(entry)) for name, entry in found.items()}


def files_of(checkpoints: Checkpoints, tree: Tree, only: Container[str] | None = None) -> Files:
    sizes = (row.split(maxsplit=4)[3] for row in checkpoints.git("ls-tree", "-rl", tree).splitlines())
    size = sum(int(size) for size in sizes if size.isdigit())
    inputs.check_size(size, LARGEST_FOLDER, "The project", "The lab cannot hold it.")
    entries = {path: entry for path, entry in checkpoints.files(tree).items() if only is None or path in only}
    return dict(checkpoints.contents(entries))


def write_files(folder: Path, files: Files) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    folder, made = folder.resolve(), set[str]()
    for name, file in files.items():
        _check_depth(name)
        path, parent = folder / name, name.rpartition("/")[0]
        if path.is_symlink() or (parent not in made and Path(os.path.realpath(path)) != path):
            raise SetupError(f"{name!r} leads through a link, or out of its folder.")
        if parent not in made:
            path.parent.mkdir(parents=True, exist_ok=True)
            made.add(parent)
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


def _entries_below(folder: Path | os.DirEntry[str], above: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    _check_depth(above)
    for entry in [entry for entry in os.scandir(folder) if entry.name not in NEVER_COVERED]:
        if entry.is_symlink() or entry.is_file():
            yield above + entry.name, entry
        elif entry.is_dir():
            yield from _entries_below(entry, f"{above}{entry.name}/")


def _check_depth(path: str) -> None:
    if path.count("/") > DEEPEST_FOLDER:
        raise SetupError(f"A task's folder {path[:80]!r}... is over {DEEPEST_FOLDER} levels deep. Take it out.")


def _parents(path: str) -> list[str]:
    return [path[:index] for index, character in enumerate(path) if character == "/"]
