"""Carries files between the user's folder and the checkpoints."""

import contextlib
import functools
import itertools
import os
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from trivet.records.checks import Tree
from trivet.workspace.checkpoints import EMPTY_FOLDER, EMPTY_TREE, PLAIN, Checkpoints, Edit, Entry, File
from trivet.workspace.files import DRAFT, read_file, write_file
from trivet.workspace.scan import CACHES, LARGEST_FILE, Scanner
from trivet.workspace.stamps import Listing, Scan, Stamp, stamp_of
from trivet.workspace.watch import Watcher

# A file system's clock is coarse, so a file this young could change again and keep its stamp.
SETTLED_NANOSECONDS = 2_000_000_000
WORTH_WATCHING = 2000  # files; a look at all of fewer costs about as much as starting a command


class _Seen(msgspec.Struct, forbid_unknown_fields=True):
    """The folder at the last snapshot. Kept between runs, so that a large tree is read only once."""

    tree: Tree = EMPTY_TREE
    scan: Scan = msgspec.field(default_factory=Scan)
    unsettled: dict[str, Entry] = {}
    private: set[str] = set()  # git keeps no permissions, and a restored key must not become readable to all


class Folder:
    def __init__(self, root: Path, checkpoints: Checkpoints) -> None:
        self.root = root
        self.scanner = Scanner(root, checkpoints.folder)
        # Files that the last snapshot found changed though no event had said so, with the times that date each.
        self.unannounced: dict[str, tuple[int, ...]] = {}
        # Inodes that an agent's process has mapped. Only its first write changes the stamp, so they never settle.
        self.mapped: set[int] = set()
        self._watcher = Watcher(root)
        self._checkpoints = checkpoints
        self._memory = checkpoints.folder / "seen"

    @functools.cached_property
    def _seen(self) -> _Seen:
        try:
            return msgspec.msgpack.decode(self._memory.read_bytes(), type=_Seen)
        except (FileNotFoundError, msgspec.DecodeError):
            return _Seen()

    def remember(self) -> None:
        with contextlib.suppress(OSError, UnicodeEncodeError, OverflowError):  # it only saves time
            write_file(self._memory, File(msgspec.msgpack.encode(self._seen), PLAIN))

    def stop_watching(self) -> None:
        self._watcher.stop()

    def first_snapshot(self) -> Tree:
        """Limits hold only as a run starts. Later, a refusal would leave the user unable to undo."""
        self.scanner.refuse_too_many_files()
        began, scan = time.time_ns(), self.scanner.scan(self._seen.scan, lambda _: False)
        self.scanner.refuse_too_many_bytes(scan)
        return self._store(began, scan)

    def snapshot(self, only: str | None = None, *, quick: bool = False) -> Tree:
        """Checkpoint the folder as it stands, or just the file `only` where the last snapshot has it too.

        A `quick` one passes over the folders in which the system has told of no change.
        """
        began = time.time_ns()
        if only and (scan := self._restamp(only)):
            self._watcher.catch_up()
            return self._store(began, scan)
        if quick:
            self._watch_if_large()
        with self._watcher.looking(trusted=quick):
            return self._store(began, self.scanner.scan(self._seen.scan, self._watcher.vouches_for))

    def doubt(self, paths: Iterable[str]) -> None:
        """Count these changes of the last snapshot as unannounced, if a killed run can have missed them."""
        self._watch_if_large()
        stamps = {path: self._seen.scan.stamp(path) for path in paths if self._watcher.kept_silent_on(path)}
        self.unannounced = {path: (stamp.changed_at,) for path, stamp in stamps.items() if stamp}

    def _watch_if_large(self) -> None:
        counts = itertools.accumulate(len(listing.files) for listing in self._seen.scan.listings.values())
        if any(count >= WORTH_WATCHING for count in counts):
            self._watcher.start()

    def _store(self, began: int, scan: Scan) -> Tree:
        seen, self.unannounced = self._seen, {}
        if scan == seen.scan and not seen.unsettled:
            return seen.tree
        # Updated only once the tree is stored: after a failure, no stamp stands for content that was not saved.
        now = _Seen(seen.tree, scan, {}, seen.private)
        now.tree = self._checkpoints.store(seen.tree, self._edits(now, began))
        self._seen = now
        return now.tree

    def _restamp(self, path: str) -> Scan | None:
        scan, folder = self._seen.scan, path.rpartition("/")[0]
        with contextlib.suppress(OSError):
            if scan.stamp(path) and (stamp := stamp_of((self.root / path).lstat())):
                old = scan.listings[folder]
                new = Listing({**old.files, path: stamp}, old.folders, old.has_hard_links or stamp.links > 1)
                return Scan({**scan.listings, folder: new}, scan.marks)
        return None

    def _edits(self, now: _Seen, began: int) -> Iterator[tuple[str, Edit]]:
        seen = self._seen
        yield from ((path, None) for path, _, stamp in seen.scan.differing_from(now.scan) if not stamp)
        yield from ((path, None) for path in seen.scan.marks.keys() - now.scan.marks.keys())
        yield from now.scan.marks.items() - seen.scan.marks.items()
        unsettled = ((path, now.scan.stamp(path), seen.scan.stamp(path)) for path in seen.unsettled)
        doubtful = ((path, new, None) for path, new, old in unsettled if new and new == old)
        for path, stamp, old in itertools.chain(now.scan.differing_from(seen.scan), doubtful):
            edit = self._read(path, stamp)
            if not stamp.mode & (stat.S_IRWXG | stat.S_IRWXO):
                now.private.add(path)
            if old and old.inode == stamp.inode and self._watcher.kept_silent_on(path):
                self.unannounced[path] = stamp.changed_at, stamp.written_at
            young = stamp.changed_at > began - SETTLED_NANOSECONDS or stamp.inode in self.mapped
            if edit and (young or path in seen.unsettled):
                entry = edit.entry if isinstance(edit, File) else edit
                if young:
                    now.unsettled[path] = entry
                if entry == seen.unsettled.get(path):
                    continue
            yield path, edit

    def _read(self, path: str, stamp: Stamp) -> Edit:
        try:
            if stamp.size <= LARGEST_FILE:
                return read_file(f"{self.root}/{path}")
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None
        except PermissionError:
            pass
        return Entry.opaque_for(f"{stamp.size} bytes written at {stamp.written_at}")

    def remove_drafts(self) -> bool:
        """Those that a kill left in the middle of a write, as the last snapshot saw them. Says if there were any."""
        paths = (path for listing in self._seen.scan.listings.values() for path in listing.files)
        drafts = list(filter(DRAFT.fullmatch, paths))
        for path in drafts:
            (self.root / path).unlink(missing_ok=True)
        return bool(drafts)

    def written_at(self, path: str) -> float:
        """0 for a file that is gone. A change of permissions does not count, and nor does a date set in the future."""
        try:
            status = (self.root / path).lstat()
        except OSError:
            return 0
        return min(status.st_mtime, status.st_ctime)

    def put_back(self, current: Tree, wanted: Tree) -> list[str]:
        """Turn the folder from one tree into another. Returns the paths that no checkpoint could restore."""
        changes = self._checkpoints.changes(current, wanted)
        # What is opaque has no saved copy, so it is neither deleted nor made.
        left = {path for path, change in changes.items() if any(e and e.opaque and e != EMPTY_FOLDER for e in change)}
        for path, (before, after) in changes.items():
            if path not in left and before and (after is None or EMPTY_FOLDER in (before, after)):
                self._remove(path)
        wanted_files = {path: after for path, (_, after) in changes.items() if after and path not in left}
        left.update(path for path in wanted_files if self._blocked(path))
        for path in [path for path, entry in wanted_files.items() if entry == EMPTY_FOLDER and path not in left]:
            (self.root / path).mkdir(parents=True, exist_ok=True)
        self._write({path: entry for path, entry in wanted_files.items() if path not in left})
        return sorted(left)

    def _blocked(self, path: str) -> bool:
        """Whether something unrecorded stands where the file, or one of its folders, should be."""
        target = self.root / path
        parents = (self.root / parent for parent in Path(path).parents[:-1])
        return (target.is_dir() and not target.is_symlink() and any(target.iterdir())) or any(
            parent.is_symlink() or parent.is_file() for parent in parents
        )

    def _write(self, entries: dict[str, Entry]) -> None:
        for path, file in self._checkpoints.contents(entries):
            permissions = 0o777 if file.mode & stat.S_IXUSR else 0o666
            if path in self._seen.private:
                permissions &= stat.S_IRWXU
            write_file(self.root / path, File(file.content, stat.S_IFMT(file.mode) | permissions))

    def _remove(self, path: str) -> None:
        target = self.root / path
        is_folder = target.is_dir() and not target.is_symlink()
        if not is_folder:
            target.unlink(missing_ok=True)
        parents = [self.root / parent for parent in Path(path).parents[:-1]]
        self._prune([target, *parents] if is_folder else parents)

    @staticmethod
    def _prune(folders: Iterable[Path]) -> None:
        for folder in folders:
            if not folder.is_dir() or not set(os.listdir(folder)) <= CACHES:  # noqa: PTH208
                return
            shutil.rmtree(folder)
