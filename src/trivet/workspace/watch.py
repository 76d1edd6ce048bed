"""Word from Linux of which folders have changed, so that a look at a large workspace can pass over the rest.

It can be wrong by silence: no event tells of a write through a memory map that stays open, or through a hard link
made elsewhere. So whatever decides or restores looks at every file, and `History.author_at` places what that finds.
"""

import errno
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from inotify_simple import INotify, flags  # type: ignore[import-untyped]

# On a network share, or a folder lent by a virtual machine's host, the user's saves would raise no event.
LOCAL_FILE_SYSTEMS = frozenset({"btrfs", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"})

_SYSTEMS_LIMIT = Path("/proc/sys/fs/inotify/max_user_watches")
_MOVES = flags.MOVED_FROM | flags.MOVED_TO | flags.MOVE_SELF
_CHANGES = flags.MODIFY | flags.ATTRIB | flags.CREATE | flags.DELETE | _MOVES


class Watcher:
    """Until it is started, and where it cannot work, it vouches for no folder."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._tried = False
        self._inotify: INotify | None = None
        self._prefixes: dict[int, str] = {}
        self._quiet: set[str] = set()
        self._announced: set[str] = set()
        self._was_trusted = False  # in the last look, which may therefore have missed something
        self._most_watches = 0

    def start(self) -> None:
        tried, self._tried = self._tried, True
        if not tried and sys.platform == "linux" and _is_local(self._root.resolve()):
            try:
                self._most_watches = int(_SYSTEMS_LIMIT.read_text()) // 2  # the user's editor needs some too
                self._inotify = INotify()
            except OSError:  # the user's other programs hold all that the system allows
                return
            self._was_trusted = True
            weakref.finalize(self, self._inotify.close)

    def stop(self) -> None:
        if self._inotify:
            self._inotify.close()
        self._inotify, self._quiet = None, set()

    @contextmanager
    def looking(self, *, trusted: bool) -> Iterator[None]:
        """Around a look at the folders and its storing. After one that fails, the next takes nothing on trust."""
        watching = self._inotify is not None
        try:
            self.catch_up()
            if not trusted:
                self._quiet.clear()
            yield
        except BaseException:
            self._quiet.clear()
            raise
        self._announced.clear()
        self._was_trusted = watching

    def catch_up(self) -> None:
        quiet, self._quiet = self._quiet, set()  # so that Ctrl-C cannot lose an event and keep the trust
        for watch, mask, _, name in self._inotify.read(timeout=0) if self._inotify else ():
            if mask & flags.Q_OVERFLOW or (mask & (flags.ISDIR | flags.MOVE_SELF) and mask & (_MOVES | flags.ATTRIB)):
                quiet.clear()  # events were lost, or all below a folder has a new name or new permissions
            if (prefix := self._prefixes.get(watch)) is None:
                continue
            quiet -= {prefix[:-1], prefix + name}
            if mask & _CHANGES:
                self._announced.add(prefix + name)
            if mask & flags.IGNORED:
                del self._prefixes[watch]
        self._quiet = quiet

    def vouches_for(self, folder: str) -> bool:
        """Whether the folder is as it was when last asked. If not, the caller must list it now."""
        if folder in self._quiet:
            return True
        if len(self._prefixes) > self._most_watches:
            self.stop()
        if self._inotify:
            self._watch(self._inotify, folder)
        return False

    def kept_silent_on(self, path: str) -> bool:
        return self._was_trusted and path not in self._announced

    def _watch(self, inotify: INotify, folder: str) -> None:
        try:
            # The close of a file is the only sign that it was written through a memory map.
            watch = inotify.add_watch(f"{self._root}/{folder}", _CHANGES | flags.CLOSE_WRITE | flags.ONLYDIR)
        except OSError as error:
            if error.errno == errno.ENOSPC:  # the system has no watches left
                self.stop()
        else:
            self._prefixes[watch] = f"{folder}/" if folder else ""
            self._quiet.add(folder)


def _is_local(root: Path) -> bool:
    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    holder = next((kinds[folder] for folder in (root, *root.parents) if folder in kinds), None)
    return holder in LOCAL_FILE_SYSTEMS and not any(root in mount.parents for mount in kinds)
