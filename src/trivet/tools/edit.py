import difflib
import itertools
import re

from trivet.text import encodable
from trivet.tools.desk import Desk
from trivet.tools.saving import save
from trivet.tools.tool import Output, Refused, Tool

LINE_END = re.compile(r"\r?\n")
MOST_LINES_COMPARED = 20_000


class Edit(Tool, frozen=True):
    """Replace the one place in a file that holds exactly the text old."""

    name = "edit"
    has_effects = True

    path: str
    old: str
    new: str

    def run(self, desk: Desk) -> Output:
        relative = desk.inside(self.path)
        if (content := desk.content(relative)) is None:
            raise desk.missing(relative)
        if not self.old:
            raise Refused("old is empty. Give the text to replace, or use write for the whole file.")
        if self.old == self.new:
            raise Refused("old and new are the same, so nothing would change.")
        text = content.decode(errors="surrogateescape")  # bytes that are not UTF-8 pass through unchanged
        found = self._find(text, relative)
        edited = text[: found.start(1)] + self._replacement(text, found) + text[found.end(1) :]
        save(desk, relative, content, edited.encode(errors="surrogateescape"))
        return Output("", f"Edited {relative} at line {_line_of(text, found)}.")

    def _find(self, text: str, relative: str) -> re.Match[str]:
        pattern = r"(?:\r\n|(?<!\r)\n)".join(map(re.escape, LINE_END.split(self.old)))
        places = re.finditer(f"(?=({pattern}))", text)  # the look-ahead counts overlapping places too
        found = list(itertools.islice(places, 10))
        if len(found) > 1:
            lines = ", ".join(str(_line_of(text, match)) for match in found)
            count = len(found) + sum(1 for _ in places)
            raise Refused(f"old is in {relative} {count} times (lines {lines}). Add the lines around it.")
        if not found:
            raise Refused(f"old is not in {relative}, so nothing changed. {_nearest(text, self.old)}")
        return found[0]

    def _replacement(self, text: str, found: re.Match[str]) -> str:
        """`new`, with the line ends that stood in that place."""
        ends = LINE_END.findall(found[1])
        nearby = LINE_END.search(text, found.start(1)) or LINE_END.search(text)
        chosen = itertools.chain(ends, itertools.repeat(ends[-1] if ends else nearby[0] if nearby else "\n"))
        return LINE_END.sub(lambda _: next(chosen), self.new)


def _line_of(text: str, match: re.Match[str]) -> int:
    return text.count("\n", 0, match.start()) + 1


def _nearest(text: str, old: str) -> str:
    lines = LINE_END.split(encodable(text), MOST_LINES_COMPARED)[:MOST_LINES_COMPARED]
    wanted = LINE_END.split(old)
    longest = max(wanted, key=lambda line: len(line.strip()))
    stripped = [line.strip()[:200] for line in lines]
    close = difflib.get_close_matches(longest.strip()[:200], set(stripped), n=1, cutoff=0.4)
    if not close:
        return "Read the file, and copy the text exactly."
    first = max(0, stripped.index(close[0]) - wanted.index(longest) - 1)
    excerpt = "\n".join(line[:300] for line in lines[first : first + min(len(wanted), 40) + 2])
    return f"Copy it exactly, with its spaces. The nearest text, from line {first + 1}:\n{excerpt}"
