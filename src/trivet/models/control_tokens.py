"""Keeps text from passing for a chat template's control tokens.

Servers of open models read `<|im_start|>` in a file or an output as the start of a turn, in any role that it names. So
each such token is sent with an invisible joiner inside, which is taken out again where the model copies it.
"""

import re
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from trivet.models.history import parsed_arguments
from trivet.records.messages import Message, Prompt, Reply, ToolCall

_NAME = r'[^\s<>|"]{1,64}'
_REST_AFTER = {
    "<": rf"\|{_NAME}\|>|\uff5c{_NAME}\uff5c>|\|[a-z_]{{1,32}}>|[a-z_]{{1,32}}\|>|(?:start|end)_of_turn>|seed:[be]os>"
    r"|\[(?:begin|end)▁of▁sentence]>|(?:reserved|extra_id|SPECIAL)_\d+>",
    r"\[": r"\|[a-z]{1,32}\|]|/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_RESULTS|TOOL_CALLS)]|e~\[",
    "]": r"~b]|~!b\[",
}
_JOINER = "\u200d"
_INVISIBLE = "[\u200b-\u200d\u2060\ufeff]"  # a model that copies the joiner may write any of these
_TOKEN_START = re.compile("|".join(f"{first}(?={rest})" for first, rest in _REST_AFTER.items()))
_JOINER_IN_TOKEN = re.compile("|".join(f"(?<={first}){_INVISIBLE}(?={rest})" for first, rest in _REST_AFTER.items()))


def defused(message: Message) -> Message:
    if isinstance(message, Prompt):
        return Prompt(_defuse(message.with_files()))
    if isinstance(message, Reply) and (echo := message.echo):
        pieces = tuple(replace(piece, thought=_defuse(piece.thought)) for piece in echo.pieces)
        message = replace(message, echo=replace(echo, pieces=pieces))
    return _reworded(message, _defuse) if isinstance(message, Reply) else replace(message, text=_defuse(message.text))


def restored(reply: Reply) -> Reply:
    return _reworded(reply, lambda text: _JOINER_IN_TOKEN.sub("", text))


def _defuse(text: str) -> str:
    return _TOKEN_START.sub(rf"\g<0>{_JOINER}", text)


def _reworded(reply: Reply, change: Callable[[str], str]) -> Reply:
    def reword(call: ToolCall) -> ToolCall:
        plain = msgspec.json.encode(parsed_arguments(call)).decode()  # without escapes, which would hide a token
        return call if (changed := change(plain)) == plain else replace(call, arguments=changed)

    return replace(reply, text=change(reply.text), calls=tuple(map(reword, reply.calls)))
