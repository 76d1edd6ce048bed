"""A patch, file by file and highlighted."""

import functools
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import TextLexer, find_lexer_class_for_filename

from trivet.views.page.document import shown
from trivet.views.secrecy import WITHHELD

MOST_FILES = 200
MOST_LINES = 3_000  # of one diff, shared among its files
LONGEST_LINE = 1_000
KINDS = {"+": "added", "-": "removed", " ": "kept"}
HEADS = {
    "new file": "new",
    "deleted file": "deleted",
    "rename from": "renamed",
    "new mode": "mode changed",
    "Binary files": "binary",
}

_FORMATTER = HtmlFormatter(nowrap=True)


class DiffLine(NamedTuple):
    kind: str
    number: int  # in the new file, or in the old if it was removed
    code: Markup


class FileDiff(NamedTuple):
    path: str
    notes: list[str]
    added: int
    removed: int
    hunks: list[list[DiffLine]]
    left_out: int  # lines


def files_of(patch: str) -> tuple[list[FileDiff], int]:
    """The files that are shown, and how many more there are. Short files leave their room to the long ones."""
    parts = re.split(r"(?m)^diff --git ", patch)[1:]
    kept = parts[:MOST_FILES]
    files, room = {}, MOST_LINES
    for done, (index, part) in enumerate(sorted(enumerate(kept), key=lambda each: len(each[1]))):
        files[index] = _file(part, room // (len(kept) - done))
        room -= sum(map(len, files[index].hunks))
    return [file for _, file in sorted(files.items())], len(parts) - len(kept)


def _file(patch: str, room: int) -> FileDiff:
    head, *parts = re.split(r"(?m)^@@ -(\d+)\S* \+(\d+).*\n", patch)
    path, hunks, signs = _path(head), [], ""
    for old, new, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        lines = [line for line in body.split("\n") if line[:1] in KINDS]
        if fitting := lines[: max(room - len(signs), 0)]:
            hunks.append(list(_hunk(fitting, int(old), int(new), _lexer(PurePosixPath(path).name))))
        signs += "".join(line[0] for line in lines)
    notes = [note for start, note in HEADS.items() if f"\n{start} " in head]
    notes += ["left out, since it may hold secrets"] * (WITHHELD in head)
    return FileDiff(path, notes, signs.count("+"), signs.count("-"), hunks, max(len(signs) - room, 0))


def _hunk(lines: list[str], old: int, new: int, lexer: Lexer) -> Iterator[DiffLine]:
    clipped = (line[1:LONGEST_LINE] + "…" * (len(line) > LONGEST_LINE) for line in lines)
    marked = highlight(shown("\n".join(clipped) + "\n"), lexer, _FORMATTER).split("\n")
    for line, code in zip(lines, marked, strict=False):
        yield DiffLine(KINDS[line[0]], old if line[0] == "-" else new, Markup(code))
        old, new = old + (line[0] != "+"), new + (line[0] != "-")


def _path(head: str) -> str:
    if renamed := re.search(r"(?m)^rename from (.*)\nrename to (.*)", head):
        return " → ".join(map(_unquoted, renamed.groups()))
    both = head.partition("\n")[0]
    return _unquoted(both[: len(both) // 2]).removeprefix("a/")


def _unquoted(name: str) -> str:
    """git writes an odd name as a string of C."""
    if not name.startswith('"'):
        return name
    return name[1:-1].encode().decode("unicode_escape", "replace").encode("latin-1", "replace").decode(errors="replace")


@functools.lru_cache(maxsize=1024)
def _lexer(name: str) -> Lexer:
    return (find_lexer_class_for_filename(name) or TextLexer)(stripnl=False)
