"""Keeps rules that the author wrote from instructing its judge."""

import posixpath
import re
import stat
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from trivet.agents.acp.cli import names_cli
from trivet.records.checks import Tree
from trivet.roles.stage import Stage
from trivet.workspace.checkpoints import Checkpoints, File
from trivet.workspace.mentions import may_ask_to_change
from trivet.workspace.rules import instructs_agents

INERT = ".proposed"  # no CLI loads a file or folder whose name ends so
_IMPORT = re.compile(r"(?<!\S)@(\S*\w)")


@dataclass(frozen=True)
class Screened:
    """The work as the evaluator gets it."""

    tree: Tree  # that its commands see
    diff: str
    shown: Mapping[str, bytes | None]  # each file that differs there from the real one
    remarks: Mapping[str, str]  # to follow a file's name in the list of changes


def screen(stage: Stage, start: Tree, end: Tree, sprint: int) -> Screened:
    """Rules are withheld. Those that the task is about are shown, but never where a CLI would load them."""
    workspace, checkpoints = stage.workspace, stage.workspace.checkpoints
    first = workspace.with_user_changes(workspace.history.first or start) if sprint > 1 else start
    changed = checkpoints.changes(first, end)
    originals = {path: checkpoints.read(first, path) for path in changed if instructs_agents(path)}
    asked = [path for path in originals if may_ask_to_change(stage.task, PurePosixPath(path).name)]
    edits = {path: file for path, file in originals.items() if path not in asked}
    remarks = dict.fromkeys(edits, " (content withheld)")
    diff = workspace.diff(checkpoints.derive(start, edits), checkpoints.derive(end, edits))
    if names_cli(stage.settings.spec("evaluator") or ""):
        for path in asked:
            edits[path] = originals[path]
            if proposed := checkpoints.read(end, path):
                edits[_inert(path)] = proposed
            change = f"the new one is {_inert(path)}" if proposed else "the work deletes it"
            remarks[path] = f" (you see it as it was before, so that it cannot instruct you; {change})"
        others = changed.keys() - originals.keys()
        edits |= dict.fromkeys(_loading(others, checkpoints, checkpoints.derive(end, edits)))
    shown = {path: file.content if file else None for path, file in edits.items()}
    return Screened(checkpoints.derive(end, edits), diff, shown, remarks)


def _inert(path: str) -> str:
    return "/".join(part + INERT * instructs_agents(part) for part in path.split("/"))


def _loading(changed: Collection[str], checkpoints: Checkpoints, tree: Tree) -> list[str]:
    """The rules files that bring in one of the changed files, by links and `@path` imports."""
    files = checkpoints.files(tree)

    def brings_in(path: str, seen: set[str]) -> bool:
        seen.add(path)
        named = {posixpath.normpath(posixpath.join(path, "..", name)) for name in _names(checkpoints.read(tree, path))}
        return any(other in changed or (other not in seen and brings_in(other, seen)) for other in named & files.keys())

    return [path for path in files if instructs_agents(posixpath.basename(path)) and brings_in(path, set())]


def _names(file: File | None) -> list[str]:
    text = file.content.decode(errors="replace") if file else ""
    return [text] if file and stat.S_ISLNK(file.mode) else _IMPORT.findall(text)
