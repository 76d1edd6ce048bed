"""Small jobs on text that every layer has."""

from collections.abc import Sequence


def some(names: Sequence[str], most: int = 10) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")


def encodable(text: str) -> str:
    """With a question mark for each stray byte of a file's name, and each half of a surrogate pair."""
    return text.encode(errors="replace").decode()
