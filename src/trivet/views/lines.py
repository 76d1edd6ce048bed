"""What the views say, apart from how it looks. Every text passes through `visible` on its way out."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Tone = Literal["plain", "faint", "heading", "good", "bad", "warn", "open", "detail"]  # detail: of the marked line above

INDENT = "  "
LONGEST_CLIPPED = 200
PLAIN_MARKS: dict[Tone, str] = {"good": "ok   ", "bad": "FAIL ", "warn": "note ", "open": "-    ", "detail": "     "}


class Line(NamedTuple):
    text: str = ""
    tone: Tone = "plain"
    depth: int = 1
    label: str = ""  # stands before the text, and its padding is kept
    aside: str = ""  # stands after it, faintly
    clip: bool = False  # a glimpse of something long, cut to one row
    whole: bool = False  # meant to be copied, so never broken into rows
    spelt_out: bool = False  # the label says what the tone means, so plain text needs no mark

    @property
    def body(self) -> str:
        """The text, safe to print."""
        if not self.clip:
            return visible(self.text.rstrip())
        glimpse = " ".join(self.text[: 2 * LONGEST_CLIPPED].split())
        return visible(glimpse if len(glimpse) <= LONGEST_CLIPPED else f"{glimpse[:LONGEST_CLIPPED]}...")


def heading(text: str, aside: str = "") -> list[Line]:
    return [Line(depth=0), Line(text, "heading", 0, aside=aside)]


def section(title: str, lines: Iterable[Line]) -> list[Line]:
    body = list(lines)
    return [*heading(title), *body] if body else []


def visible(text: str) -> str:
    """Spell out whatever could move the cursor, change colours, reorder text or hide it. Line breaks stay."""
    text = text.expandtabs(4)
    if text.replace("\n", "").isprintable():
        return text
    return text.translate({ord(c): ascii(c)[1:-1] for c in set(text) if not c.isprintable() and c != "\n"})


def one_row(text: str) -> str:
    return visible(text).replace("\n", r"\n")


def plain(lines: Iterable[Line]) -> str:
    return "".join(f"{_plain(line)}\n" for line in lines)


def _plain(line: Line) -> str:
    mark = "" if line.spelt_out else PLAIN_MARKS.get(line.tone, "")
    lead = INDENT * line.depth + mark + (f"{one_row(line.label)} " if line.label else "")
    # Later rows are indented, so that no text can pose as a line of trivet's own.
    body = line.body.replace("\n", "\n" + " " * max(len(lead), len(INDENT)))
    return f"{lead}{body}{f'  ({one_row(line.aside)})' if line.aside else ''}".rstrip()
