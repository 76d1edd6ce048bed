"""Finds what in a project needs special care."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from trivet.workspace.sandbox.secrets import is_secret_name
from trivet.workspace.sandbox.toolchains import is_too_wide
from trivet.workspace.walk import entries_below

_UNENTERED = {".git", "__pycache__", "node_modules", "site-packages"}


@dataclass
class Survey:
    git: list[Path] = field(default_factory=list)
    secrets: list[Path] = field(default_factory=list)
    bytecode: list[Path] = field(default_factory=list)


def survey(top: Path) -> Survey:
    found = Survey()
    for entry in entries_below(top, _UNENTERED):
        if (name := entry.name) == "__pycache__":
            found.bytecode.append(Path(entry))
        elif name == ".git":
            found.git.append(Path(entry))
        elif is_secret_name(name) and os.path.isfile(entry):  # noqa: PTH113
            found.secrets.append(Path(entry))
    return found


def repository_of(root: Path) -> Path:
    """The folder that commands may read: the nearest with a `.git`, unless that is a home folder kept in git.

    Git is not asked, because a setting in a repository that an agent made could name any folder as its top.
    """
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    return root if is_too_wide(top) else top


def git_folders(repository: Path) -> list[Path]:
    """Where a worktree or a submodule keeps its history."""
    link = repository / ".git"
    if not link.is_file():
        return [link.resolve()]
    own = (repository / os.fsdecode(link.read_bytes()).removeprefix("gitdir:").strip()).resolve()
    common = own / "commondir"
    folders = [own, (own / os.fsdecode(common.read_bytes()).strip()).resolve()] if common.is_file() else [own]
    return [folder for folder in folders if (folder / "HEAD").is_file()]
