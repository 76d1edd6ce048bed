"""Lets a model with no tool calling act, by writing fenced blocks in plain replies."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import resources
from pathlib import PurePath
from uuid import uuid4

from msgspec import structs

from trivet.models.model import Model, Request, ToolSpec
from trivet.models.text_calls import Reading, fenced, read_reply
from trivet.records.messages import Message, Prompt, Reply, ToolCall, ToolResult, Usage

_INSTRUCTIONS = (resources.files("trivet.models") / "text_tools.md").read_text(encoding="utf-8")


class TextTools:
    """A model that is sent no tools and no tool messages: only user and assistant text, in turns."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._sent: dict[tuple[type, str], Message] = {}

    @property
    def window(self) -> int:
        return self._model.window

    @property
    def priced(self) -> bool:
        return self._model.priced

    def complete(self, request: Request) -> Reply:
        if _saved_files_and_stopped(request.messages):
            return Reply(
                calls=(_call("finish", json.dumps({"summary": "Saved the files."})),), usage=Usage(cost_usd=0.0)
            )
        system = f"{request.system}\n\n{_INSTRUCTIONS}{_describe(request.tools)}" if request.tools else request.system
        reply = self._model.complete(
            replace(request, system=system, messages=self._as_text(request.messages), tools=())
        )
        if not request.tools:
            return reply
        calls = tuple(_call(*call) for call in _read(reply, request.messages).calls)
        # Only whole blocks become calls, so they stand even when the prose after them was cut off.
        return structs.replace(reply, calls=calls, stop="end") if calls else reply

    def _as_text(self, history: Sequence[Message]) -> list[Message]:
        messages = [self._sent.get((type(message), message.text), message) for message in _turns(history)]
        self._sent = {(type(message), message.text): message for message in messages}
        return messages


def _call(name: str, arguments: str) -> ToolCall:
    return ToolCall(f"text_{uuid4().hex[:12]}", name, arguments)


def _describe(tools: Sequence[ToolSpec]) -> str:
    return "\n".join(
        f"- {tool.name}: {tool.description} {json.dumps(tool.schema, separators=(',', ':'))}"
        for tool in tools
        if tool.name != "write"
    )


def _read(reply: Reply, before: Sequence[Message]) -> Reading:
    """Files may go unnamed only in a direct answer to a prompt: after a tool call, what was shown may be stale."""
    answers_prompt = bool(before) and isinstance(before[-1], Prompt)
    prompts = [message for message in before if isinstance(message, Prompt)] if answers_prompt else []
    return read_reply(reply, [version for prompt in prompts for version in prompt.files.items()])


def _saved_files_and_stopped(history: Sequence[Message]) -> bool:
    """Whether the last reply only wrote files, and all were saved. Asked again, a tiny model would write for ever."""
    for position, message in reversed(list(enumerate(history))):
        if isinstance(message, Reply):
            reading = _read(message, history[:position])
            return bool(reading.calls) and not (reading.awaits_results or reading.problems)
        if isinstance(message, Prompt) or message.failed:
            break
    return False


def _turns(history: Sequence[Message]) -> Iterator[Message]:
    parts: list[str] = []
    for position, message in enumerate(history):
        match message:
            case Reply(text=""):
                pass
            case Reply():
                yield Prompt("\n\n".join(parts))
                yield structs.replace(message, calls=(), echo=None)
                parts = _read(message, history[:position]).problems
            case ToolResult():
                parts.append(_result_text(message))
            case Prompt():
                parts.append(_prompt_text(message))
    yield Prompt("\n\n".join(parts))


def _result_text(result: ToolResult) -> str:
    unseen = "\n(Images cannot be shown to you.)" if result.images else ""
    return f"{result.name} {'failed' if result.failed else 'answered'}:\n{result.text}{unseen}"


def _prompt_text(prompt: Prompt) -> str:
    files = [f"File: {path}\n{fenced(content, PurePath(path).suffix[1:])}" for path, content in prompt.files.items()]
    return "\n\n".join([prompt.text, *files])
