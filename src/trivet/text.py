"""Small jobs on text that every layer has."""

from collections.abc import Sequence


def some(names: Sequence[str], most: int = 10) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")


def encodable(text: str) -> str:
    """With a question mark for each stray byte of a file's name, and each half of a surrogate pair."""
    return text.encode(errors="replace").decode()


def abridged(text: str, limit: int, *, head: float = 1 / 3, gap: str = "\n[{:,} characters left out]\n") -> str:
    """`limit` characters from the two ends, of which `head` is the start's share. `gap` may count what went.

    The end gets more by default: compilers explain first, and test runners last.
    """
    if len(text) <= limit:
        return text
    start, lost = round(limit * head), len(text) - limit
    return text[:start] + gap.format(lost) + text[start + lost :]
