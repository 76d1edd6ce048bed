"""Our messages as those of Chat Completions, and a streamed reply as ours."""

import base64
import re
from collections.abc import Container, Iterator, Sequence
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import msgspec
from openai.types.chat.chat_completion_chunk import ChoiceDelta, ChoiceDeltaToolCall

from trivet.models.chat_quirks import Quirk
from trivet.models.control_tokens import defused, restored
from trivet.models.history import never_blank, parsed_arguments, storable
from trivet.models.images import sendable
from trivet.records.messages import Echo, Image, Message, Piece, Prompt, Reply, ToolCall, ToolResult

ChatMessage = dict[str, Any]  # the SDK's own types lack the fields that other servers have added

PROVIDER = "openai-chat"
# Servers put a model's thinking in one of these fields, or else in tags in the content. It goes back the way it came.
THINKING_FIELDS = ("reasoning", "reasoning_content")
# Signed and encrypted thinking, from OpenRouter and LiteLLM, and where each type of block has its text.
_BLOCK_FIELDS = ("reasoning_details", "thinking_blocks")
_BLOCK_TEXTS = {"reasoning.text": "text", "reasoning.summary": "summary", "thinking": "thinking"}
_THINKING_TAGS = re.compile(r"\s*<think>(.*?)(?:</think>|\Z)", re.DOTALL)


def to_messages(sees_images: bool, message: Message) -> list[ChatMessage]:
    match defused(message):
        case Prompt() as prompt:
            return [{"role": "user", "content": never_blank(prompt.text)}]
        case Reply() as reply:
            return [_assistant_message(reply)]
        case ToolResult() as result:
            text, images = sendable(result, sees_images)
            answer = {"role": "tool", "tool_call_id": result.call_id, "content": text}
            shown = [_text_part(f"Images returned by the call {result.call_id}:"), *map(_image_part, images)]
            return [answer, {"role": "user", "content": shown}] if images else [answer]


def in_turns(messages: Sequence[ChatMessage], quirks: Container[Quirk]) -> list[ChatMessage]:
    """A reply's results come right after it, and then one prompt: many chat templates want the roles to alternate."""
    turns: list[ChatMessage] = []
    for is_reply, group in groupby(messages, lambda message: message["role"] == "assistant"):
        run = list(group)
        prompts = [] if is_reply else [message for message in run if message["role"] == "user"]
        turns += [message for message in run if message["role"] != "user"]
        if prompts and Quirk.NO_PROMPT_AFTER_RESULT in quirks and turns and turns[-1]["role"] == "tool":
            turns.append({"role": "assistant", "content": "Noted."})
        turns += [{"role": "user", "content": [*chain(*map(_parts, prompts))]}] if prompts[1:] else prompts
    # DeepSeek refuses a reply without the field once others have it.
    blank = {field: "" for field in THINKING_FIELDS if any(field in message for message in turns)}
    if Quirk.THINKING_IN_EVERY_REPLY in quirks:
        blank["reasoning_content"] = ""
    return [blank | message if message["role"] == "assistant" else message for message in turns] if blank else turns


def _parts(prompt: ChatMessage) -> list[dict[str, Any]]:
    return [_text_part(prompt["content"])] if isinstance(prompt["content"], str) else prompt["content"]


def _text_part(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def _image_part(image: Image) -> dict[str, Any]:
    url = f"data:{image.media_type};base64,{base64.b64encode(image.data).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


def _assistant_message(reply: Reply) -> ChatMessage:
    echo = reply.echo if reply.echo and reply.echo.provider == PROVIDER else Echo(PROVIDER, ())
    thoughts = {piece.id or "": piece.thought for piece in echo.pieces if piece.kind == "thinking"}
    tagged = f"<think>{thoughts.pop('content')}</think>" if "content" in thoughts else ""
    text = reply.text if reply.calls else never_blank(reply.text)
    message: ChatMessage = {"role": "assistant", "content": tagged + text or None, **thoughts, **(echo.details or {})}
    marks = (piece.details or {} for piece in echo.pieces if piece.kind == "call")
    for call in reply.calls:
        function = {"name": call.name, "arguments": msgspec.json.encode(parsed_arguments(call)).decode()}
        sent = {"id": call.id, "type": "function", "function": function, **next(marks, {})}
        message.setdefault("tool_calls", []).append(sent)
    return message


def to_reply(deltas: Sequence[ChoiceDelta]) -> Reply:
    text = storable("".join(map(_text_of, deltas)))
    thoughts = ((name, "".join(getattr(delta, name, None) or "" for delta in deltas)) for name in THINKING_FIELDS)
    pieces = [Piece("thinking", storable(thought), id=name) for name, thought in filter(itemgetter(1), thoughts)][:1]
    if tagged := _THINKING_TAGS.match(text):
        text = text[tagged.end() :]
        pieces.append(Piece("thinking", tagged[1], id="content"))
    calls = list(_by_call(deltas))
    pieces += map(_marks_of, calls)
    details = {field: blocks for field in _BLOCK_FIELDS if (blocks := _thinking_blocks(deltas, field))} or None
    marked = details or any(piece.kind == "thinking" or piece.details for piece in pieces)
    echo = Echo(PROVIDER, tuple(pieces), details) if marked else None
    return restored(Reply(text, tuple(map(_joined_call, calls)), echo=echo))


def _thinking_blocks(deltas: Sequence[ChoiceDelta], source: str) -> list[dict[str, Any]]:
    """Their text comes in fragments, and the rest whole."""
    fragments = chain.from_iterable(getattr(delta, source, None) or () for delta in deltas)
    blocks = []
    for (kind, _), group in groupby(fragments, lambda fragment: (fragment.get("type"), fragment.get("index"))):
        run = list(group)
        if field := _BLOCK_TEXTS.get(kind):
            marks = {name: value for fragment in run for name, value in fragment.items() if value not in (None, "")}
            run = [marks | {field: storable("".join(fragment.get(field) or "" for fragment in run))}]
        blocks += run
    return blocks


def _text_of(delta: ChoiceDelta) -> str:
    content: Any = delta.content or ""  # Mistral's is a list of parts
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _by_call(deltas: Sequence[ChoiceDelta]) -> Iterator[list[ChoiceDeltaToolCall]]:
    """Gemini gives its calls no index, so a fragment with a name and a new id also begins one."""
    calls: dict[tuple[int, str | None], list[ChoiceDeltaToolCall]] = {}
    ids: dict[int, str | None] = {}
    for fragment in chain.from_iterable(delta.tool_calls or () for delta in deltas):
        if fragment.id and fragment.function and fragment.function.name:
            ids[fragment.index] = fragment.id
        calls.setdefault((fragment.index, ids.get(fragment.index)), []).append(fragment)
    return iter(calls.values())


def _joined_call(fragments: list[ChoiceDeltaToolCall]) -> ToolCall:
    functions = [fragment.function for fragment in fragments if fragment.function]
    name = next(filter(None, (function.name for function in functions)), "")
    arguments = "".join(function.arguments or "" for function in functions)
    return ToolCall(fragments[0].id or "", storable(name), storable(arguments) or "{}")


def _marks_of(fragments: list[ChoiceDeltaToolCall]) -> Piece:
    """Gemini's thought signature, which it wants back."""
    signed = next(filter(None, (getattr(fragment, "extra_content", None) for fragment in fragments)), None)
    return Piece("call", details={"extra_content": signed} if signed else None)
