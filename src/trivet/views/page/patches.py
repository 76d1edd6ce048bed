"""What agents changed between two checkpoints. It rests on the run's records alone."""

import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from trivet.records.checks import Tree
from trivet.records.events import Checkpoint, Ended
from trivet.text import encodable
from trivet.workspace.checkpoints import PLAIN, Checkpoints, File
from trivet.workspace.files import write_file
from trivet.workspace.history import History
from trivet.workspace.ledger import NOT_AGENTS
from trivet.workspace.scan import Scanner


def patch_over(store: Checkpoints, checkpoints: Sequence[Checkpoint], ended: Ended | None) -> bytes:
    """From the first to the last, less by-products and what the user and the checks wrote meanwhile."""
    if len(checkpoints) < 2:
        return b""
    history = History(store)
    for checkpoint in checkpoints:
        history.add(checkpoint)
    start, end = history.replay(checkpoints[0].tree, NOT_AGENTS), checkpoints[-1].tree
    changes = store.changes(start, end)
    paths = {path for path, change in changes.items() if change.is_of_a_file}
    # The run's end has said of each file that still differed whether it was work.
    settled = paths & store.changes(ended.start, ended.end).keys() if ended and ended.start and ended.end else set()
    named = set(ended.changed if ended else ())
    work = {path for path in settled if encodable(path) in named}
    work |= _not_ignored(store, end, paths - settled)
    if work != changes.keys():
        end = store.derive(start, {path: changes[path].after for path in work})
    return store.patch(start, end)


def _not_ignored(store: Checkpoints, tree: Tree, paths: set[str]) -> set[str]:
    """By the rules in that tree, since the workspace may have changed or gone."""
    if not paths:
        return paths
    rules = {path: entry for path, entry in store.files(tree).items() if PurePosixPath(path).name == ".gitignore"}
    if not rules:
        return paths
    with tempfile.TemporaryDirectory() as scratch:
        for path, file in store.contents(rules):
            write_file(Path(scratch, path), File(file.content, PLAIN))
        return paths - Scanner(Path(scratch), store.folder).ignored(paths)
