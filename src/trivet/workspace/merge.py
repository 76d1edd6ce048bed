"""A three-way merge of lines. Unlike git's own, it does not take changes to neighbouring lines for a conflict."""

import re
import stat
import tempfile
from pathlib import Path
from typing import NamedTuple

from trivet.workspace.checkpoints import Checkpoints, File
from trivet.workspace.git import Git, failure

_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_BARE_HUNKS = ("--no-color", "--no-ext-diff", "--no-textconv", "--text", "--unified=0", "--inter-hunk-context=0")


class Hunk(NamedTuple):
    start: int
    end: int
    lines: list[bytes]  # take the place of the base's from `start` up to `end`

    def overlaps(self, other: "Hunk") -> bool:
        return self.start < other.end and other.start < self.end


def merge(store: Checkpoints, base: File, ours: File, theirs: File, *, favour_theirs: bool) -> File | None:
    """`ours` with the change from `base` to `theirs`, or None where lines cannot be merged."""
    if any(file.binary or stat.S_ISLNK(file.mode) for file in (base, ours, theirs)):
        return None
    their_hunks = _hunks(store.git, base, theirs)
    our_hunks = [hunk for hunk in _hunks(store.git, base, ours) if hunk not in their_hunks]
    kept = [hunk for hunk in our_hunks if not any(map(hunk.overlaps, their_hunks))]
    if kept != our_hunks and not favour_theirs:
        return None
    lines = base.content.split(b"\n")
    for start, end, new in sorted([*their_hunks, *kept], key=lambda hunk: hunk[:2], reverse=True):
        lines[start:end] = new
    return File(b"\n".join(lines), ours.mode if theirs.mode == base.mode else theirs.mode)


def _hunks(git: Git, old: File, new: File) -> list[Hunk]:
    with tempfile.TemporaryDirectory(dir=git.folder) as scratch:
        paths = [Path(scratch, name) for name in ("old", "new")]
        for path, file in zip(paths, (old, new), strict=True):
            path.write_bytes(file.content + b"\n")  # git then counts lines as `split` does
        done = git.attempt("diff", "--no-index", *_BARE_HUNKS, *map(str, paths))
    # Git exits with 1 for a difference, and for some errors too. No hunks would mean that the change is dropped.
    if done.returncode not in (0, 1) or (old.content != new.content and not _HUNK.search(done.stdout)):
        raise failure(done)
    lines = new.content.split(b"\n")
    return [
        Hunk(*_span(*found.group(1, 2)), lines[slice(*_span(*found.group(3, 4)))])
        for found in _HUNK.finditer(done.stdout)
    ]


def _span(line: bytes, count: bytes | None) -> tuple[int, int]:
    """A diff counts from 1, and gives an empty range as the line before it."""
    length = int(count or 1)
    start = int(line) - bool(length)
    return start, start + length
