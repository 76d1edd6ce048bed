"""What tools work with during one turn."""

import os
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from trivet.records.checks import Tree
from trivet.tools.approval import Approvals
from trivet.tools.key_files import is_harmless
from trivet.tools.tool import Refused
from trivet.workspace.sandbox.secrets import is_secret_name
from trivet.workspace.scan import DEEPEST_FOLDER, LARGEST_FILE
from trivet.workspace.view import View
from trivet.workspace.workspace import Workspace


@dataclass
class Desk:
    workspace: Workspace
    approvals: Approvals
    thread: str
    open_view: Callable[[], AbstractContextManager[View]]
    command_timeout: Callable[[], float]
    landmarks: Mapping[str, Tree] = field(default_factory=dict)  # where `rollback` can go
    judged_tree: Tree | None = None  # its source must not be edited, or what commands show of it does not count
    written_by_checks: Collection[str] = ()
    shown: Mapping[str, bytes | None] = field(default_factory=dict)  # files that this role sees as they once were
    output_limit: int = 24_000  # characters of one result
    _view: View | None = None
    _closing: ExitStack = field(default_factory=ExitStack)

    @property
    def view(self) -> View:
        """Opened at the first command: many turns run none."""
        if self._view is None:
            self._view = self._closing.enter_context(self.open_view())
        return self._view

    def close_view(self) -> None:
        """End the turn's processes, and discard what was done in a private view."""
        self._view = None
        self._closing.close()

    def inside(self, path: str) -> str:
        """The path relative to the workspace, with links followed. Refuses what a file tool may not touch."""
        root = self.workspace.root
        if "\0" in path:
            raise Refused("A path cannot hold a NUL byte.")
        if path.count("/") > DEEPEST_FOLDER:
            raise Refused(f"A path may be at most {DEEPEST_FOLDER} folders deep.")
        target = Path(os.path.realpath(root / path))
        if not target.is_relative_to(root):
            raise Refused(f"{path} is outside the workspace. Give a path relative to its root, such as src/app.py.")
        relative = target.relative_to(root)
        if ".git" in map(str.lower, relative.parts):
            raise Refused("The .git folder is closed to file tools. To read history, run git log or git show.")
        if self.is_hidden(target):
            raise Refused(f"{path} is hidden from agents. Work without it.")
        return relative.as_posix()

    def is_hidden(self, path: Path) -> bool:
        """Diffs and briefs go by a key file's name alone, since an earlier version of it may have held a key."""
        workspace = self.workspace
        if not workspace.is_off_limits(path):
            return False
        return workspace.is_off_limits(path, is_secret_name) or not is_harmless(path)

    def locate(self, relative: str) -> Path | None:
        """Where this turn's version of a file or folder is."""
        found = self._view.locate(relative) if self._view and relative != "." else self.workspace.root / relative
        return found if found and found.exists() and not found.is_symlink() else None

    def content(self, relative: str) -> bytes | None:
        if relative in self.shown:
            return self.shown[relative]
        if (found := self.locate(relative)) is None:
            return None
        if not found.is_file():
            raise Refused(f"{relative} is not a file.")
        if found.stat().st_size > LARGEST_FILE:
            raise Refused(f"{relative} is larger than 50 MB. Use a command such as head, sed or grep on it.")
        return found.read_bytes()

    def missing(self, relative: str) -> Refused:
        name = Path(relative).name.lower()
        files = self.workspace.checkpoints.files(self.workspace.sync(quick=True))
        alike = [path for path in files if path.lower().rpartition("/")[2] == name and path != relative][:5]
        advice = f"Did you mean {' or '.join(alike)}?" if alike else 'Read "." to list the workspace.'
        return Refused(f"{relative} does not exist. {advice}")
