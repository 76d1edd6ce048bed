"""A run as JSON Lines: a header, every event, the user's marks, and the outcome."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import msgspec
from msgspec import Struct

from trivet.log.marks import Mark
from trivet.records.stored import AnyEvent
from trivet.views.export.source import Source, as_json
from trivet.views.result import Result

SCHEMA = "trivet-run"
VERSION = 1  # rises when a type or a field goes, or changes its meaning


class Header(Struct, frozen=True, tag=True):
    """The first line."""

    schema: str
    version: int
    trivet: str
    run: str


class Outcome(Struct, frozen=True, tag=True):
    """The last line. An export without one was cut short."""

    result: Result
    patch: str | None


def jsonl(source: Source) -> Iterator[str]:
    return (f"{as_json(record)}\n" for record in _records(source))


def _records(source: Source) -> Iterator[Struct]:
    yield Header(SCHEMA, VERSION, version("trivet"), source.run)
    yield from (source.clean(event) for _, event in source.events())
    yield from source.marks()
    yield Outcome(source.result(), source.patch())


def schema() -> dict[str, Any]:
    """The JSON Schema of one line."""
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": f"{SCHEMA} {VERSION}"}
    return head | msgspec.json.schema(Header | AnyEvent | Mark | Outcome)
