"""Which files of the workspace the checkpoints cover."""

import contextlib
import itertools
import os
import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Final

from trivet.errors import SetupError
from trivet.workspace.checkpoints import EMPTY_FOLDER, UNCOVERED_FOLDER, Entry
from trivet.workspace.git import Git, GitError, joined, repository_root, split
from trivet.workspace.stamps import Listing, Scan, stamp_of
from trivet.workspace.walk import entries_below

NEVER_COVERED: Final = frozenset({".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"})
CACHES: Final = NEVER_COVERED - {".git"}  # a folder that holds nothing else counts as gone
INSTALLATION_MARKS: Final = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
LARGEST_FILE: Final = 50_000_000
MOST_FILES: Final = 1_000_000
MOST_BYTES: Final = 20_000_000_000
DEEPEST_FOLDER: Final = 200  # levels; git and Python both recurse, and give up a few times deeper
LONGEST_FOLDER: Final = os.pathconf("/", "PC_PATH_MAX") - 512  # bytes; the rest is for a file's name and a copy's place
BULKY_ENTRIES: Final = 1000
BULKY_BYTES: Final = 50_000_000


class Scanner:
    def __init__(self, root: Path, store: Path) -> None:
        self.root = root
        self.repository = repository_root(root)
        self._git = Git(root) if self.repository else Git(root, {"GIT_DIR": str(store), "GIT_WORK_TREE": str(root)})
        # Decided once for each folder, so that a model cannot hide one by dressing it as an installation.
        self._covered: dict[str, bool] = {}

    def keep_choices_of(self, files: Mapping[str, Entry]) -> None:
        parents = {path.rpartition("/")[0] for path in files}
        while parents:
            self._covered.update(dict.fromkeys(parents, True))
            parents = {parent.rpartition("/")[0] for parent in parents if parent}
        self._covered.update({path: False for path, entry in files.items() if entry == UNCOVERED_FOLDER})

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Those of `paths` that git's ignore rules match. A path whose folder is now a link goes with the link."""
        paths = list(paths)
        try:
            return self._matched(paths)
        except GitError:  # git refuses a path beyond a link, which is too rare to look for first
            asked = {path: self._up_to_link(path) for path in paths}
            matched = self._matched(asked.values())
            return {path for path in paths if asked[path] in matched}

    def _up_to_link(self, path: str) -> str:
        folders = map(str, reversed(PurePosixPath(path).parents[:-1]))
        return next((folder for folder in folders if os.path.islink(self.root / folder)), path)  # noqa: PTH114 - never raises

    def _matched(self, paths: Iterable[str]) -> set[str]:
        # The leading "./" keeps a name such as ":x" from being read as one of git's special forms.
        if not (asked := joined(f"./{path}" for path in paths)):
            return set()
        matched = self._git.ask("check-ignore", "--no-index", "-z", "--stdin", stdin=asked)
        return {path.removeprefix("./") for path in split(matched)}

    def scan(self, last: Scan, is_unchanged: Callable[[str], bool]) -> Scan:
        """A listing that is as in `last` is the same object, so that comparing the two scans costs little."""

        def listing_of(folder: str) -> Listing:
            known = last.listings.get(folder)
            # A write through another of a file's names shows only in that name's folder.
            if is_unchanged(folder) and known and not known.has_hard_links:
                return known
            fresh = self._list(folder)
            return known if known and known == fresh else fresh

        return self._walk(listing_of)

    def refuse_too_many_files(self) -> None:
        """Reads names alone, which takes a fraction of a scan's time and none of its memory."""
        counter = itertools.count(1)

        def folders_in(folder: str) -> Listing:
            found = Listing()
            with os.scandir(f"{self.root}/{folder}") as entries:
                for entry in (entry for entry in entries if entry.name not in NEVER_COVERED):
                    if entry.is_dir(follow_symlinks=False):
                        found.folders.append(posixpath.join(folder, entry.name))
                    elif next(counter) > MOST_FILES:
                        raise self._too_large(f"{MOST_FILES:,} files")
            return found

        self._walk(folders_in)

    def refuse_too_many_bytes(self, scan: Scan) -> None:
        sizes = (stamp.size for listing in scan.listings.values() for stamp in listing.files.values())
        if sum(size for size in sizes if size <= LARGEST_FILE) > MOST_BYTES:
            raise self._too_large(f"{MOST_BYTES // 10**9} GB")

    def _walk(self, listing_of: Callable[[str], Listing]) -> Scan:
        """A level at a time, so that git is asked about all of a level's new folders at once."""
        found, level = Scan(), [""]
        while level:
            below: list[str] = []
            for folder in level:
                try:
                    listing = found.listings[folder] = listing_of(folder)
                except (FileNotFoundError, NotADirectoryError):
                    continue
                except PermissionError:
                    found.marks[folder] = UNCOVERED_FOLDER
                    continue
                if not (listing.files or listing.folders):
                    found.marks[folder] = EMPTY_FOLDER
                below += listing.folders
            self._decide([folder for folder in below if folder not in self._covered])
            found.marks.update({folder: UNCOVERED_FOLDER for folder in below if not self._covered[folder]})
            level = [folder for folder in below if self._covered[folder]]
        found.marks.pop("", None)
        return found

    def _too_large(self, limit: str) -> SetupError:
        return SetupError(
            f"{self.root} holds more than {limit}, which is too much to checkpoint. "
            "Work in a smaller folder with -C, or list the folders of bulky data in .gitignore."
        )

    def _list(self, folder: str) -> Listing:
        prefix = f"{folder}/" if folder else ""
        files, folders = {}, []
        descriptor = os.open(f"{self.root}/{folder}", os.O_RDONLY | os.O_DIRECTORY)
        try:
            for entry in os.scandir(descriptor):
                if entry.name in NEVER_COVERED:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(prefix + entry.name)
                    continue
                try:
                    if stamp := stamp_of(entry.stat(follow_symlinks=False)):
                        files[prefix + entry.name] = stamp
                except FileNotFoundError:
                    continue
        finally:
            os.close(descriptor)
        return Listing(files, folders, any(stamp.links > 1 for stamp in files.values()))

    def _decide(self, folders: list[str]) -> None:
        ignored = self.ignored(folders)
        for folder in folders:
            path = f"{self.root}/{folder}"
            installed = path.endswith("/node_modules") or any(
                os.access(f"{path}/{mark}", os.F_OK) for mark in INSTALLATION_MARKS
            )
            left_out = installed or (folder in ignored and _bulky(path))
            reachable = folder.count("/") < DEEPEST_FOLDER and len(os.fsencode(path)) <= LONGEST_FOLDER
            self._covered[folder] = reachable and (not left_out or self._tracked(folder))

    def _tracked(self, folder: str) -> bool:
        return bool(self._git("--literal-pathspecs", "ls-files", "--", folder))


def changed_within(folder: Path, start: float, end: float) -> bool:
    """Whether anything in a folder that checkpoints leave out last changed between these times."""
    statuses = itertools.chain([folder.lstat()], _statuses_below(str(folder))) if folder.is_dir() else ()
    return any(start <= status.st_ctime <= end for status in statuses)


def _bulky(folder: str) -> bool:
    # A file too large to be read costs nothing, and must not take the small ones beside it out of the checkpoints.
    sizes = (status.st_size * (status.st_size <= LARGEST_FILE) for status in _statuses_below(folder))
    totals = enumerate(itertools.accumulate(sizes), 1)
    return any(entries > BULKY_ENTRIES or size > BULKY_BYTES for entries, size in totals)


def _statuses_below(folder: str) -> Iterator[os.stat_result]:
    for entry in entries_below(folder, NEVER_COVERED):
        if entry.name not in NEVER_COVERED:
            with contextlib.suppress(OSError):
                yield entry.stat(follow_symlinks=False)
