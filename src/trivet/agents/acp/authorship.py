"""Whose each change to the real folder is, while a CLI works in it."""

from collections.abc import Collection
from pathlib import PurePosixPath

from trivet.records.checks import Tree
from trivet.records.events import Acting, Author, Noted
from trivet.workspace.mentions import may_ask_to_change
from trivet.workspace.rules import AGENT_SETTINGS
from trivet.workspace.sandbox.resident import Resident
from trivet.workspace.workspace import Workspace

# What makes a CLI start programs. Rules files only speak to a model, and are work like any other.
HOOKS = frozenset({"opencode.jsonc", *(name for name in AGENT_SETTINGS if not name.endswith((".md", "rules")))})


class Authorship:
    """A CLI waits for nobody but at a question, so a change is the user's only where it cannot be the agent's."""

    def __init__(self, workspace: Workspace, agent: Author, resident: Resident, *, asks_first: bool) -> None:
        self._workspace, self._agent, self._resident = workspace, agent, resident
        self._asks_first = asks_first
        self._had_strays = False

    def settle(self, *, acted: bool, quick: bool = True) -> None:
        """Checkpoint the folder. `acted`: a call that may write has been under way since the last time."""
        had_strays, self._had_strays = self._had_strays, bool(self._resident.strays())
        suspect = acted or had_strays or self._had_strays or not self._asks_first
        with self._workspace.blaming(lambda: self._agent if suspect else "user", quick=quick):
            pass
        self.claim()

    def claim(self) -> None:
        """Should trivet be killed now, what has changed since the last checkpoint is the agent's."""
        self._workspace.journal.append(Acting(self._agent))

    def release(self) -> None:
        self._workspace.journal.append(Acting("user"))


def take_back_hooks(workspace: Workspace, task: str, since: Tree | None) -> None:
    """The user's own CLI would load them, unconfined. They last only where the task is about them.

    `since`: the tree that the agent began with, if all that it did before has been seen to.
    """
    first, now = workspace.history.first, workspace.history.last
    if not (first and now):
        return
    unasked = {name for name in HOOKS if not may_ask_to_change(task, name)}
    if not _among(workspace.checkpoints.changes(since or first, now), unasked):
        return
    changes = workspace.checkpoints.changes(workspace.without_agents_since(first), now)
    if planted := _among(changes, unasked):
        with workspace.acting("harness") as now:
            wanted = workspace.checkpoints.derive(now, {path: changes[path].before for path in planted})
            restored = workspace.overwrite(now, wanted).restored
        if restored:
            names = ", ".join(restored)
            workspace.journal.append(Noted(f"Took back {names}: an agent CLI would load it. The task can name it."))


def _among(paths: Collection[str], names: set[str]) -> list[str]:
    return [path for path in paths if not names.isdisjoint(PurePosixPath(path.lower()).parts)]
