"""Reads what users and projects hand over, within limits on size and nesting."""

import re
import sys
import tomllib
from collections.abc import Callable
from io import BufferedIOBase
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import msgspec

from trivet.errors import SetupError

T = TypeVar("T")

KB, MB = 1_000, 1_000_000
LARGEST_SETTINGS = MB  # of trivet, or of an agent CLI
LARGEST_HOOK_INPUT = 64 * MB  # it can repeat a tool's arguments and result
DEEPEST = 100  # levels; parsers and encoders recurse, and give up a few times deeper
TOO_DEEP = f"it is nested more than {DEEPEST} levels deep"
# The time and memory that tomllib needs for a dotted key grow with the square of its parts.
_DEEP_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{DEEPEST}}}[.=\]]""")


def read_file(path: Path, most: int, cure: str = "Shorten it.") -> bytes:
    with path.open("rb") as stream:
        return read_stream(stream, most, str(path), cure)


def read_stream(stream: BinaryIO | BufferedIOBase, most: int, subject: str, cure: str = "Shorten it.") -> bytes:
    """Stops just past the limit, since a pipe or a device has no size to ask for and may have no end."""
    content = stream.read(most + 1)
    check_size(len(content), most, subject, cure)
    return content


def read_hook_input() -> bytes:
    return read_stream(sys.stdin.buffer, LARGEST_HOOK_INPUT, "The hook's input", "Give it an agent CLI's JSON.")


def check_size(size: int, most: int, subject: str, cure: str = "Shorten it.") -> None:
    if size > most:
        limit = f"{most / MB:,g} MB" if most >= MB else f"{most / KB:g} KB"
        raise SetupError(f"{subject} is larger than {limit}. {cure}")


def read_document(path: Path, kind: type[T], most: int) -> T:
    """JSON or TOML, by the file's name. Raises ValueError if it does not fit `kind`."""
    parse = parse_json if path.suffix.lower() == ".json" else parse_toml
    return msgspec.convert(parse(read_file(path, most).decode("utf-8-sig")), kind, strict=False)


def parse_toml(text: str) -> dict[str, Any]:
    if _DEEP_KEY.search(text):
        raise ValueError(TOO_DEEP)
    return shallow(tomllib.loads, text)


def parse_json(text: str) -> Any:
    return shallow(msgspec.json.decode, text)


def shallow(parse: Callable[[str], T], text: str) -> T:
    """What `parse` makes of `text`. Raises ValueError if that is nested too deeply."""
    try:
        value = parse(text)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    level: list[Any] = [value] if isinstance(value, dict | list) else []
    for _ in range(DEEPEST):
        inner = (item for it in level for item in (it.values() if isinstance(it, dict) else it))
        if not (level := [item for item in inner if isinstance(item, dict | list)]):
            return value
    raise ValueError(TOO_DEEP)
