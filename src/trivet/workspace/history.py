"""Who changed the workspace, and what it would hold had no agent touched it."""

import bisect
import itertools
from collections.abc import Collection

from trivet.records.checks import Tree
from trivet.records.events import Author, Checkpoint
from trivet.workspace.checkpoints import Change, Checkpoints, Edit, Entry
from trivet.workspace.merge import merge

TICK_NANOSECONDS = 10_000_000  # the clock that dates files is up to this far behind


class History:
    def __init__(self, checkpoints: Checkpoints) -> None:
        self._checkpoints = checkpoints
        self._entries: list[Checkpoint] = []
        self._first_seen: dict[Tree, int] = {}
        self._replayed: dict[tuple[Tree, Collection[Author]], tuple[int, Tree]] = {}
        self._looks: list[tuple[int, Author]] = []  # the time up to which changes were each author's

    def add(self, checkpoint: Checkpoint) -> None:
        self._first_seen.setdefault(checkpoint.tree, len(self._entries))
        self._entries.append(checkpoint)

    def looked(self, began: int, author: Author) -> None:
        """Note that the changes up to this time were the author's. No write by an agent may pass for the user's."""
        until = began - TICK_NANOSECONDS if author == "user" else began
        if not self._looks or until > self._looks[-1][0]:
            self._looks.append((until, author))

    def author_at(self, time: int) -> Author | None:
        """Whose a change that a look missed would have been. None if there has been no look since."""
        position = bisect.bisect_left(self._looks, time, key=lambda look: look[0])
        return self._looks[position][1] if position < len(self._looks) else None

    @property
    def first(self) -> Tree | None:
        return self._entries[0].tree if self._entries else None

    @property
    def last(self) -> Tree | None:
        return self._entries[-1].tree if self._entries else None

    def changed_by(self, authors: Collection[Author], since: Tree) -> set[str]:
        """The paths that these authors changed since the folder last was `since`."""
        recent = itertools.takewhile(lambda step: step[0].tree != since, itertools.pairwise(reversed(self._entries)))
        changes = (self._checkpoints.changes(old.tree, new.tree) for new, old in recent if new.by in authors)
        return set().union(*changes)

    def replay(self, tree: Tree, authors: tuple[Author, ...]) -> Tree:
        """`tree`, with every change that these authors have made since."""
        if tree not in self._first_seen:
            return tree
        position, result = self._replayed.get((tree, authors), (self._first_seen[tree], tree))
        for old, new in itertools.pairwise(self._entries[position:]):
            if new.by in authors and new.tree != old.tree:
                result = self._carry(old.tree, new.tree, onto=result)
        self._replayed[tree, authors] = len(self._entries) - 1, result
        return result

    def _carry(self, old: Tree, new: Tree, *, onto: Tree) -> Tree:
        differs = self._checkpoints.changes(old, onto)
        edits = {
            path: self._merge(change, differs[path].after) if path in differs else change.after
            for path, change in self._checkpoints.changes(old, new).items()
        }
        # Removing an empty folder's mark must not take along the files that `onto` has under that name.
        filled = {path for path, edit in edits.items() if edit is None and path in differs and not differs[path].after}
        return self._checkpoints.derive(onto, {path: edit for path, edit in edits.items() if path not in filled})

    def _merge(self, change: Change, target: Entry | None) -> Edit:
        """Where both touched a file, the user's lines win; where lines cannot be merged, their whole file does."""
        base, ours, theirs = map(self._checkpoints.content, (change.before, target, change.after))
        if base and ours and theirs:
            return merge(self._checkpoints, base, ours, theirs, favour_theirs=True) or theirs
        return change.after
