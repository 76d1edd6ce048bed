"""Checkpoints the folder, and journals whose each change is."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from trivet.log.journal import Journal
from trivet.log.runs import checkpoints_of
from trivet.records.checks import Tree
from trivet.records.events import Acting, Author, Checkpoint, Lent, Noted
from trivet.text import some
from trivet.workspace.checkpoints import PLAIN, Checkpoints, Entry, File
from trivet.workspace.files import write_file
from trivet.workspace.folder import Folder
from trivet.workspace.history import History
from trivet.workspace.pulse import dead_by

# What a check wrote in place is left alone like the user's saves, but the gate never trusts it like them.
NOT_AGENTS: tuple[Author, ...] = ("user", "gate")
MOST_NAMED = 20


class Restored(NamedTuple):
    restored: list[str]
    left: list[str]  # no checkpoint holds their content
    copies: Path | None  # of what was overwritten


class Ledger:
    def __init__(self, root: Path, journal: Journal) -> None:
        self.root = root
        self.journal = journal
        self.checkpoints = Checkpoints(checkpoints_of(journal.folder))
        self.history = History(self.checkpoints)
        self.folder = Folder(root, self.checkpoints)
        self._between_actions: Callable[[], Author] = lambda: "user"

    def recover(self) -> None:
        """Take up the journal's history, and finish what a kill left half done."""
        unrecorded, lent = self.read_history()
        if unrecorded:
            self._record(unrecorded.tree, unrecorded.by)
            self.folder.remove_drafts()
        if last := self.history.last:
            began, tree = time.time_ns(), self._snapshot_after_a_stop(last)
            self._credit(tree, "user", began, closing=False)
        if lent:
            self._take_back(lent)

    def read_history(self) -> tuple[Checkpoint | None, Tree | None]:
        """Returns the checkpoint that an unfinished action lacks, and the tree of a loan that was not taken back."""
        acting = lent = None
        for event in self.journal:
            match event:
                case Checkpoint():
                    self.history.add(event)
                    self.history.looked(int(event.time * 1e9), event.by)
                    acting = None
                case Acting():
                    self.history.looked(int(event.time * 1e9), acting.by if acting else "user")
                    acting = event
                case Lent():
                    lent = event.tree
        if not (last := self.history.last):
            return None, lent
        self.folder.scanner.keep_choices_of(self.checkpoints.files(last))
        if not acting:
            return None, lent
        now, end = self._snapshot_after_a_stop(last), dead_by(self.journal.folder, acting.time)
        before_the_end = (path for path in self.checkpoints.changes(last, now) if self.folder.written_at(path) <= end)
        done = [path for path in before_the_end if self._author_if_missed(path) in (None, acting.by)]
        return Checkpoint(self._only(done, last, now), acting.by), lent

    def sync(self, only: str | None = None, *, quick: bool = False) -> Tree:
        """Checkpoint the folder as it stands. Whatever changed since the last action is the user's.

        Nothing may be judged, restored or committed on a `quick` look, which can leave a change to a later one.
        """
        if not self.history.last:
            return self._record(self.folder.first_snapshot(), self._between_actions())
        began, tree = time.time_ns(), self.folder.snapshot(only, quick=quick)
        return self._credit(tree, self._between_actions(), began, closing=False)

    @contextmanager
    def acting(self, author: Author, only: str | None = None) -> Iterator[Tree]:
        """Changes made inside are the author's. `only` promises that just one file will change."""
        quick = author != "harness"  # the harness acts only to restore
        before = self.sync(only, quick=quick)
        self.journal.append(Acting(author))
        try:
            yield before
        finally:
            self._close_action(author, only, quick=quick)

    def with_user_changes(self, tree: Tree) -> Tree:
        """An earlier checkpoint, with what the user has saved since."""
        return self.history.replay(tree, ("user",))

    def without_agents_since(self, tree: Tree) -> Tree:
        return self.history.replay(tree, NOT_AGENTS)

    def changed_since(self, tree: Tree) -> set[str]:
        """The files that anyone but a check has changed since the folder was `tree`, git-ignored ones apart."""
        changed = set(self.work(tree)) - self.history.changed_by(["gate"], tree)
        return changed - self.folder.scanner.ignored(changed)

    def work(self, start: Tree, end: Tree | None = None) -> list[str]:
        """The paths that differ, without by-products: folders, and git-ignored files that are new or binary."""
        changes = self.checkpoints.changes(start, end or self.sync())
        ignored = self.folder.scanner.ignored(changes)
        texts = self.texts_among({path: changes[path].before for path in ignored})
        return [path for path, change in changes.items() if (path in texts if path in ignored else change.is_of_a_file)]

    def agents_work(self, since: Tree, end: Tree) -> list[str]:
        """Like `work`, without what the user and the checks wrote meanwhile."""
        return self.work(self.without_agents_since(since), end)

    def texts_among(self, entries: Mapping[str, Entry | None]) -> set[str]:
        return {path for path, file in self.checkpoints.contents(entries) if not file.binary}

    def patch(self, start: Tree, end: Tree) -> bytes:
        return self.checkpoints.patch(start, self._only(self.work(start, end), start, end), "--binary")

    def restore(self, tree: Tree) -> Restored:
        """Take back what agents did since `tree`."""
        with self.acting("harness") as now:
            return self.overwrite(now, self.without_agents_since(tree))

    def overwrite(self, current: Tree, wanted: Tree) -> Restored:
        """Make the folder hold `wanted`, having first copied out all that this overwrites."""
        changes = self.checkpoints.changes(wanted, current)
        files = (path for path, change in changes.items() if change.is_of_a_file)
        paths = list(dict.fromkeys([*self.work(wanted, current), *files]))  # the work is named first
        copies = self._keep_copies(current, paths)
        left = self.folder.put_back(current, wanted)
        self._name_left(left)
        unrestored = set(left)
        return Restored([path for path in paths if path not in unrestored], left, copies)

    @contextmanager
    def lend(self, owner: Author, tree: Tree | None) -> Iterator[None]:
        """Let the folder itself show `tree`, and take back whatever agents do to it meanwhile."""
        before = self.sync()
        self.journal.append(Lent(before))
        try:
            self._become(tree or before)
            with self.blaming(lambda: "gate" if owner == "gate" else "user"):
                yield
        finally:
            self._take_back(before)

    @contextmanager
    def blaming(self, author: Callable[[], Author], *, quick: bool = False) -> Iterator[None]:
        """Inside, `author` says whose the changes between actions are."""
        outer, self._between_actions = self._between_actions, author
        try:
            yield
        finally:
            self.sync(quick=quick)
            self._between_actions = outer

    def _take_back(self, tree: Tree) -> None:
        now = self.sync()
        touched = self.history.changed_by(["planner", "evaluator"], tree)
        self._keep_copies(now, sorted(touched & self.checkpoints.changes(tree, now).keys()))
        self._name_left(self._become(self.without_agents_since(tree)))
        self.journal.append(Lent(None))

    def _keep_copies(self, tree: Tree, paths: Sequence[str]) -> Path | None:
        """A save that the user made during an agent's command looks like the agent's, so nothing goes unnamed."""
        files = self.checkpoints.files(tree) if paths else {}
        if not (kept := {path: files[path] for path in paths if path in files and not files[path].opaque}):
            return None
        copies = self.journal.folder / "replaced" / tree[:8]
        for path, file in self.checkpoints.contents(kept):
            write_file(copies / path, File(file.content, PLAIN))
        self.journal.append(Noted(f"Before a restore, {some(list(kept), MOST_NAMED)} went as a copy to {copies}"))
        return copies

    def _name_left(self, left: Sequence[str]) -> None:
        if left:
            self.journal.append(Noted(f"No checkpoint holds these, so they stay as they are: {', '.join(left)}"))

    def _become(self, tree: Tree) -> list[str]:
        """Returns the paths that no checkpoint could restore."""
        if not (current := self.history.last) or current == tree:
            return []
        self.journal.append(Acting("harness"))
        try:
            return self.folder.put_back(current, tree)
        finally:
            self._close_action("harness")

    def _close_action(self, author: Author, only: str | None = None, *, quick: bool = False) -> None:
        began = time.time_ns()
        self._credit(self.folder.snapshot(only, quick=quick), author, began, closing=True)

    def _credit(self, tree: Tree, author: Author, began: int, *, closing: bool) -> Tree:
        """Journal a snapshot as the author's, but for changes that date from another's time and were missed then."""
        last = self.history.last
        assert last
        missed: dict[Author, list[str]] = {}
        for path in self.folder.unannounced:
            owner = self._author_if_missed(path) or author
            if owner != author and path in self.checkpoints.changes(tree, last):
                missed.setdefault(owner, []).append(path)
        self.history.looked(began, author)
        own, others = tree, []
        for owner, paths in missed.items():
            others.append((own, owner))
            own = self._only(paths, own, last)
        if closing or own != last:  # this one first, since after a kill any checkpoint ends the action
            self._record(own, author)
        for theirs, owner in reversed(others):
            self._record(theirs, owner)
        return tree

    def _author_if_missed(self, path: str) -> Author | None:
        """An agent's, if any of the file's dates says so: a later change of links or permissions moves only one."""
        authors = [self.history.author_at(date) for date in self.folder.unannounced.get(path, ())] or [None]
        return next((author for author in authors if author not in (None, *NOT_AGENTS)), authors[0])

    def _snapshot_after_a_stop(self, last: Tree) -> Tree:
        tree = self.folder.snapshot()
        self.folder.doubt(path for path, change in self.checkpoints.changes(last, tree).items() if all(change))
        return tree

    def _only(self, paths: Iterable[str], start: Tree, end: Tree) -> Tree:
        """`start`, with these paths as they are in `end`."""
        changes = self.checkpoints.changes(start, end)
        return self.checkpoints.derive(start, {path: changes[path].after for path in paths})

    def _record(self, tree: Tree, author: Author) -> Tree:
        self.history.add(self.journal.append(Checkpoint(tree, author)))
        return tree
