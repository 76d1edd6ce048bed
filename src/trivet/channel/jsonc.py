"""Edits one member of a JSON file, with comments and trailing commas allowed, and leaves every other byte alone."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from trivet.inputs import shallow

# What is left open is matched too, or the search would go to the end again from each later opening.
STRING = r'"(?:[^"\\]|\\.)*+"?'
COMMENT = r"//[^\r\n]*|/\*.*?\*/"
TOKEN = re.compile(rf"{STRING}|[][{{}},:]|[^][{{}},:\s]+")


class Member(NamedTuple):
    key: str
    start: int
    value_start: int
    end: int


def loads(text: str) -> Any:
    """Raises ValueError, with the line of the mistake."""
    plain = re.sub(rf"({STRING})|,(?=\s*[]}}])", lambda match: match[1] or " ", _without_comments(text))
    return shallow(json.loads, plain)


def put(text: str, path: Sequence[str], value: object) -> str:
    code = _without_comments(text)
    start = code.index("{")
    key, *rest = path
    while (member := _find(code, start, key)) and rest:
        start, (key, *rest) = member.value_start, rest
    for inner in reversed(rest):
        value = {inner: value}

    newline = "\r\n" if "\r\n" in text else "\n"
    unit = match[1] if (match := re.search(r'^([ \t]+)"', code, re.MULTILINE)) else "  "
    margin = newline + unit * (len(path) - len(rest))
    rendered = json.dumps(value, indent=unit, ensure_ascii=False).replace("\n", margin)
    if member:
        return text[: member.value_start] + rendered + text[member.end :]
    # As the first member, it disturbs nobody's comma and nobody's comment.
    after = text[start + 1 :]
    if next(_members(code, start), None):
        after = "," + after
    elif after.startswith("}"):
        after = margin.removesuffix(unit) + after
    return f"{text[: start + 1]}{margin}{json.dumps(key)}: {rendered}{after}"


def remove(text: str, path: Sequence[str]) -> str:
    code = _without_comments(text)
    member: Member | None = Member("", 0, code.index("{"), 0)
    for key in path:
        member = member and _find(code, member.value_start, key)
    if member is None:
        return text
    before, after = text[: member.start].rstrip(), text[member.end :]
    if code[len(before) - 1].isspace():  # a comment comes before, and needs its line end
        before = text[: member.start]
    if code[member.end :].lstrip().startswith(","):
        comma = code.index(",", member.end)
        return before + text[member.end : comma] + text[comma + 1 :]
    if (preceding := code[: member.start].rstrip()).endswith(","):
        before = before[: len(preceding) - 1] + before[len(preceding) :]
    return before + after


def _without_comments(text: str) -> str:
    """Every character keeps its offset and its line."""
    pattern = re.compile(rf"({STRING})|{COMMENT}|(/\*.*)", re.DOTALL)
    return pattern.sub(lambda match: match[1] or match[2] or re.sub(r"[^\r\n]", " ", match[0]), text)


def _find(code: str, start: int, key: str) -> Member | None:
    """Of members with one key, parsers take the last."""
    return {member.key: member for member in _members(code, start)}.get(key)


def _members(code: str, start: int) -> Iterator[Member]:
    """The members of the well-formed object that opens at `start`."""
    tokens = TOKEN.finditer(code, start + 1)
    for key in tokens:
        if key[0] == "}":
            return
        if key[0] == ",":
            continue
        next(tokens)
        first = last = next(tokens)
        depth = int(first[0] in ("{", "["))
        while depth:
            last = next(tokens)
            depth += (last[0] in ("{", "[")) - (last[0] in ("}", "]"))
        yield Member(json.loads(key[0]), key.start(), first.start(), last.end())
