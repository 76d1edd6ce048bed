"""Keeping a conversation valid for strict servers, and cheap to send again."""

import secrets
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import msgspec
from msgspec.structs import replace

from trivet.records.messages import Message, Prompt, Reply, ToolCall, ToolResult

T = TypeVar("T")

IMAGE_SIZE = 4_000  # a screenshot costs about as much as this many characters


def size(message: Message) -> int:
    match message:
        case Prompt():
            return len(message.text) + sum(map(len, message.files.values()))
        case Reply():
            return len(message.text) + sum(len(call.arguments) + 40 for call in message.calls)
        case ToolResult():
            return len(message.text) + 40 + IMAGE_SIZE * len(message.images)


def never_blank(text: str) -> str:
    return storable(text) if text.strip() else "(empty)"


def storable(text: str) -> str:
    """UTF-8 cannot hold the halves into which a stream may split a character, nor the stray bytes of a file's name."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def parsed_arguments(call: ToolCall) -> dict[str, Any]:
    """Servers parse the arguments of past calls, and refuse a request in which they are broken."""
    try:
        return msgspec.json.decode(call.arguments or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        return {"INVALID_JSON": call.arguments}


def with_unique_ids(reply: Reply, earlier: Sequence[Message]) -> Reply:
    """Some servers give every call the same id, or none. Mistral's models take only nine letters and digits."""
    taken = {call.id for message in earlier if isinstance(message, Reply) for call in message.calls}
    calls = []
    for call in reply.calls:
        calls.append(call if call.id and call.id not in taken else replace(call, id=secrets.token_hex(5)[:9]))
        taken.add(call.id)
    return replace(reply, calls=tuple(calls))


class Converter(Generic[T]):
    """Converts each message once, for as long as consecutive requests hold that same object."""

    def __init__(self, convert: Callable[[Message], T]) -> None:
        self._convert = convert
        self._known: dict[int, tuple[Message, T]] = {}  # holding the message keeps its id from being reused

    def __call__(self, messages: Sequence[Message]) -> list[T]:
        known = {id(m): self._known.get(id(m)) or (m, self._convert(m)) for m in messages}
        self._known = known
        return [known[id(message)][1] for message in messages]
