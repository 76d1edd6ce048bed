"""Trees of files, kept byte for byte in a git directory of trivet's own.

The store has no index and no refs, so it has no lock that a kill could leave behind. Journals name its trees.
"""

import contextlib
import functools
import hashlib
import itertools
import os
import re
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from trivet.log.sqlite import NewerFormat
from trivet.records.checks import Tree
from trivet.workspace.git import ISOLATED, KEEPS_MEMORY, Git, GitError, split

FORMAT = 1
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
OPAQUE_MODE = 0o160000  # git's mode for a name with no content behind it
PLAIN, EXECUTABLE, LINK = 0o100644, 0o100755, 0o120000

_MODES = {f"{mode:o}": mode for mode in (PLAIN, EXECUTABLE, LINK, OPAQUE_MODE)}
_ROW = re.compile(r"(\d+) \w+ (\w+)\t([^\0]+)")
_NEEDS_ESCAPE = re.compile(rb'["\\\n]')


class Entry(NamedTuple):
    mode: int
    id: str

    @classmethod
    def opaque_for(cls, description: str) -> "Entry":
        return cls(OPAQUE_MODE, hashlib.sha1(description.encode()).hexdigest())

    @property
    def opaque(self) -> bool:
        return self.mode == OPAQUE_MODE

    @property
    def folder(self) -> bool:
        return self in (EMPTY_FOLDER, UNCOVERED_FOLDER)


EMPTY_FOLDER = Entry.opaque_for("empty folder")
UNCOVERED_FOLDER = Entry.opaque_for("uncovered folder")


class File(NamedTuple):
    content: bytes
    mode: int  # as in st_mode; the content of a link is its target

    @property
    def git_mode(self) -> int:
        return LINK if stat.S_ISLNK(self.mode) else EXECUTABLE if self.mode & stat.S_IXUSR else PLAIN

    @property
    def entry(self) -> Entry:
        return Entry(self.git_mode, hashlib.sha1(b"blob %d\0" % len(self.content) + self.content).hexdigest())

    @property
    def binary(self) -> bool:
        return b"\0" in self.content[:8000]


class Change(NamedTuple):
    before: Entry | None
    after: Entry | None

    @property
    def is_of_a_file(self) -> bool:
        return any(entry and not entry.folder for entry in self)


Edit = File | Entry | None


def require_known_format(folder: Path) -> None:
    with contextlib.suppress(FileNotFoundError, ValueError):  # a damaged note is no reason to refuse an undo
        if (stored := int((folder / "format").read_bytes())) > FORMAT:
            raise NewerFormat(folder, stored, FORMAT)


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                Git(Path(scratch), ISOLATED)("init", "-q", "--bare", "--template=", "--object-format=sha1", "store")
                Path(scratch, "store/format").write_text(f"{FORMAT}\n")
                with contextlib.suppress(OSError):  # another trivet made it first
                    Path(scratch, "store").rename(folder)
        require_known_format(folder)
        self.git = Git(folder, {**ISOLATED, **KEEPS_MEMORY, "GIT_DIR": str(folder)})
        self._listed: tuple[Tree, dict[str, Entry]] | None = None
        self.files = functools.lru_cache(maxsize=3)(self._files)
        self.changes = functools.lru_cache(maxsize=16)(self._changes)

    def _files(self, tree: Tree) -> Mapping[str, Entry]:
        """In git's order. Trees differ little, so each listing is made from the last, and shares its entries."""
        if self._listed:
            last, files = self._listed
            changes = self.changes(last, tree)
            files = files | {path: after for path, (_, after) in changes.items() if after}
            for path in [path for path, (_, after) in changes.items() if not after]:
                del files[path]
            if any(not before for before, _ in changes.values()):
                files = {path: files[path] for path in sorted(files, key=os.fsencode)}
        else:
            rows = _ROW.finditer(os.fsdecode(self.git("ls-tree", "-r", "-z", tree)))
            files = {row[3]: Entry(_MODES[row[1]], row[2]) for row in rows}
        self._listed = tree, files
        return files

    def _changes(self, old: Tree, new: Tree) -> Mapping[str, Change]:
        fields = split(self.git("diff-tree", "-r", "-z", "--no-renames", old, new)) if old != new else []
        changes = {}
        for head, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, _ = head[1:].split()
            changes[path] = Change(_entry(old_mode, old_id), _entry(new_mode, new_id))
        return changes

    def load(self, entries: Iterable[Entry]) -> Iterator[File]:
        if not (entries := list(entries)):
            return
        with self.git.start("cat-file", "--batch") as git:
            assert git.stdin
            assert git.stdout
            for entry in entries:
                with contextlib.suppress(BrokenPipeError):  # git has failed, so it gives no size
                    os.write(git.stdin.fileno(), f"{entry.id}\n".encode())
                size = git.stdout.readline().rpartition(b" ")[2].strip()
                # Git gives the size of a damaged file, and dies part of the way through it.
                if not size.isdigit() or len(content := git.stdout.read(int(size) + 1)) <= int(size):
                    raise GitError(f"The checkpoints in {self.folder} have lost the file {entry.id}.")
                yield File(content[:-1], entry.mode)

    def contents(self, entries: Mapping[str, Entry | None]) -> Iterator[tuple[str, File]]:
        """Each path whose content is stored, with that content."""
        stored = {path: entry for path, entry in entries.items() if entry and not entry.opaque}
        return zip(stored, self.load(stored.values()), strict=True)

    def content(self, entry: Entry | None) -> File | None:
        return None if entry is None or entry.opaque else File(self.git("cat-file", "blob", entry.id), entry.mode)

    def read(self, tree: Tree, path: str) -> File | None:
        head = self.git("ls-tree", "-z", tree, "--", path).partition(b"\t")[0].decode()
        return self.content(_entry(head[:6], head[-40:])) if " blob " in head else None

    def versions(self, trees: Iterable[Tree], wanted: Callable[[str], bool]) -> Iterator[File]:
        """Each content that a wanted path has in any of the trees, once."""
        listed = self.git("rev-list", "--objects", "--ignore-missing", "--stdin", stdin=_rows(trees))
        rows = (row.partition(" ") for row in os.fsdecode(listed).split("\n"))
        return self.load(Entry(PLAIN, name) for name, _, path in rows if path and wanted(path))

    def patch(self, old: Tree, new: Tree, *options: str) -> bytes:
        return self.git("-c", "core.quotePath=false", "diff-tree", "-r", "-p", "-M", *options, old, new)

    def derive(self, tree: Tree, edits: Mapping[str, Edit]) -> Tree:
        # Removals come first, so that a file can take the place of a folder.
        return self.store(tree, sorted(edits.items(), key=lambda edit: edit[1] is not None))

    def store(self, tree: Tree, edits: Iterable[tuple[str, Edit]]) -> Tree:
        """Like `derive`, with one file in memory at a time. Edits apply in order."""
        remaining = iter(edits)
        if (first := next(remaining, None)) is None:
            return tree
        with self.git.start("-c", "core.compression=1", "fast-import", "--quiet", "--done", "--depth=0") as git:
            assert git.stdin
            assert git.stdout
            assert git.stderr
            with contextlib.suppress(BrokenPipeError), git.stdin:  # git has failed, and says why below
                git.stdin.write(b"commit refs/unkept\ncommitter trivet <> 0 +0000\ndata 0\n")
                if tree != EMPTY_TREE:
                    git.stdin.write(f'M 040000 {tree} ""\n'.encode())
                git.stdin.writelines(itertools.starmap(_instruction, itertools.chain([first], remaining)))
                git.stdin.write(b'ls ""\n\nreset refs/unkept\n\ndone\n')
            output, errors = git.stdout.read(), git.stderr.read()
        if git.returncode:
            raise GitError(f"A checkpoint could not be saved in {self.folder}: {errors.decode(errors='replace')}")
        return EMPTY_TREE if output.startswith(b"missing") else output.split()[2].decode()


def _rows(names: Iterable[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()


def _entry(mode: str, object_id: str) -> Entry | None:
    return Entry(int(mode, 8), object_id) if int(mode, 8) else None


def _instruction(path: str, edit: Edit) -> bytes:
    quoted = b'"%s"' % _NEEDS_ESCAPE.sub(lambda match: b"\\%03o" % match[0][0], os.fsencode(path))
    if edit is None:
        return b"D %s\n" % quoted
    if isinstance(edit, Entry):
        return b"M %o %s %s\n" % (edit.mode, edit.id.encode(), quoted)
    return b"M %o inline %s\ndata %d\n%s\n" % (edit.git_mode, quoted, len(edit.content), edit.content)
