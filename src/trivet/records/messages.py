"""A conversation with a model, in no provider's format."""

import json
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Tokens = Annotated[int, Meta(gt=0)]
Dollars = Annotated[float, Meta(ge=0)]


class Price(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """US dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cached: Dollars | None = None  # as `input` if absent

    def of(self, read: float, cached: float, written: float) -> float:
        """`read` includes `cached`."""
        cached_price = self.input if self.cached is None else self.cached
        return ((read - cached) * self.input + cached * cached_price + written * self.output) / 1e6


class ModelOptions(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The settings table `[models."SPEC"]`."""

    window: Tokens | None = None
    max_output_tokens: Tokens | None = None
    price: Price | None = None
    thinking: Literal["off", "low", "medium", "high"] | None = None
    images: bool = True  # if false, a note is sent in place of each
    timeout: Annotated[float, Meta(gt=0)] | None = None  # seconds of silence after which a request is dropped
    retries: Annotated[int, Meta(ge=0)] = 6

    def longest_silence(self, usual: float = 300) -> float:
        return self.timeout or usual


class Usage(Struct, frozen=True):
    requests: int = 0
    input_tokens: int = 0  # cached tokens included
    cached_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None  # None where the price is unknown, never 0


class Image(Struct, frozen=True):
    media_type: str
    data: bytes


class ToolCall(Struct, frozen=True):
    id: str  # unique in its conversation
    name: str
    arguments: str  # as the model wrote them, so possibly broken JSON

    def parsed(self) -> dict[str, Any] | None:
        """As tools read them, so a text may hold a bare line end. None: they are no JSON object."""
        try:
            arguments = json.loads(self.arguments, strict=False)
        except (ValueError, RecursionError):
            return None
        return arguments if isinstance(arguments, dict) else None

    def readable(self) -> str:
        """Without JSON's escapes, which would hide from a search any quotation mark, accent or line end."""
        if (arguments := self.parsed()) is None:
            return self.arguments
        return "\n".join(
            f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for name, value in arguments.items()
        )


class Piece(Struct, frozen=True, omit_defaults=True):
    """One block of a reply, with the marks that its provider put on it.

    A text or call piece only holds a place in the order. Its content is the reply's, which may have been shortened.
    """

    kind: Literal["thinking", "text", "call"]
    thought: str = ""
    length: int = 0  # of a text piece
    id: str | None = None
    signature: str | None = None
    details: dict[str, Any] | None = None


class Echo(Struct, frozen=True, omit_defaults=True):
    """What a provider wants back unchanged with its reply: signatures, encrypted reasoning, the order of blocks."""

    provider: str
    pieces: tuple[Piece, ...]
    details: dict[str, Any] | None = None


class Prompt(Struct, frozen=True, tag=True, omit_defaults=True):
    text: str
    files: dict[str, str] = {}  # small workspace files shown with the text, by path

    def with_files(self) -> str:
        shown = (f'<file path="{path}">\n{content}\n</file>' for path, content in self.files.items())
        return "\n\n".join((self.text, *shown))


class Reply(Struct, frozen=True, tag=True, omit_defaults=True):
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    stop: Literal["end", "length"] = "end"
    usage: Usage = Usage()
    echo: Echo | None = None


class ToolResult(Struct, frozen=True, tag=True, omit_defaults=True):
    call_id: str
    name: str
    text: str
    failed: bool = False
    images: tuple[Image, ...] = ()


Message = Prompt | Reply | ToolResult
