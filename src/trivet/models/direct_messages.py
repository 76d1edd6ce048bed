"""Our messages as pydantic-ai's, and back."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from pydantic_ai import messages as ai
from pydantic_core import to_jsonable_python

from trivet.models.history import never_blank, storable
from trivet.models.images import sendable
from trivet.models.providers import Endpoint
from trivet.records.messages import Echo, Message, Piece, Prompt, Reply, ToolCall, ToolResult

Part = ai.ThinkingPart | ai.TextPart | ai.ToolCallPart

# Anthropic binds thinking to the history before it. Once it has dropped some, later requests must ask for that too.
ECHOED_DETAILS = ("input_transformations",)


def to_message(endpoint: Endpoint, message: Message) -> ai.ModelMessage:
    if isinstance(message, Prompt):
        return ai.ModelRequest([ai.UserPromptPart(never_blank(message.with_files()))])
    if isinstance(message, Reply):
        echo = message.echo
        return ai.ModelResponse(
            list(_parts(message)),
            provider_name=echo.provider if echo else None,
            provider_details=echo.details if echo else None,
        )
    return ai.ModelRequest([_result_part(endpoint, message)])


def _result_part(endpoint: Endpoint, result: ToolResult) -> ai.ToolReturnPart:
    text, images = sendable(result, endpoint.options.images)
    files = [ai.BinaryContent(image.data, media_type=image.media_type) for image in images]
    part = ai.ToolReturnPart(result.name, text, result.call_id)
    # Each branch keeps the text from being wrapped in JSON, which would escape the code that it quotes.
    if files:
        part.content = [text, *files]
    elif result.failed and endpoint.provider.name in ("anthropic", "gemini"):
        part.outcome = "failed"
    return part


def in_turns(messages: list[ai.ModelMessage]) -> list[ai.ModelMessage]:
    """One request between replies. Gemini wants a reply's results together, and many chat templates one prompt."""
    turns: list[ai.ModelMessage] = []
    for kind, group in groupby(messages, type):
        run = list(group)
        turns += [_joined(run)] if kind is ai.ModelRequest and len(run) > 1 else run
    return turns


def _joined(requests: list[ai.ModelMessage]) -> ai.ModelRequest:
    parts = [part for request in requests for part in request.parts]
    results = [part for part in parts if isinstance(part, ai.ToolReturnPart)]
    prompt = [item for part in parts if isinstance(part, ai.UserPromptPart) for item in _items(part)]
    return ai.ModelRequest([*results, ai.UserPromptPart(prompt)] if prompt else results)


def _items(prompt: ai.UserPromptPart) -> Sequence[ai.UserContent]:
    return [prompt.content] if isinstance(prompt.content, str) else prompt.content


def with_opening_cached(turns: list[ai.ModelMessage]) -> list[ai.ModelMessage]:
    """A cache with breakpoints serves only prefixes that ended at one, and the opening prompts outlive what follows."""
    return [_joined([turns[0], ai.ModelRequest([ai.UserPromptPart([ai.CachePoint()])])]), *turns[1:]]


def _parts(reply: Reply) -> Iterator[Part]:
    text = reply.text if reply.calls else never_blank(reply.text)
    calls = list(reply.calls)
    provider = reply.echo.provider if reply.echo else None
    pieces = reply.echo.pieces if reply.echo else ()
    if sum(piece.length for piece in pieces) != len(text):
        pieces = _with_one_text(pieces, len(text))
    for piece in (*pieces, *[Piece("call")] * len(calls)):
        part: Part
        if piece.kind == "thinking":
            part = ai.ThinkingPart(piece.thought, signature=piece.signature)
        elif piece.kind == "text":
            part, text = ai.TextPart(text[: piece.length]), text[piece.length :]
            if not part.content.strip() and not piece.details:
                continue
        elif calls:
            call = calls.pop(0)
            part = ai.ToolCallPart(call.name, call.arguments, call.id)
        else:
            continue
        part.id, part.provider_details, part.provider_name = piece.id, piece.details, provider
        yield part


def _with_one_text(pieces: tuple[Piece, ...], length: int) -> tuple[Piece, ...]:
    """For a text that is no longer the provider's. It goes before the calls, where every API allows it."""
    others = [piece for piece in pieces if piece.kind != "text"]
    place = next((n for n, piece in enumerate(others) if piece.kind == "call"), len(others))
    return (*others[:place], Piece("text", length=length), *others[place:])


def to_reply(response: ai.ModelResponse) -> Reply:
    parts = [part for part in response.parts if isinstance(part, Part)]
    pieces = tuple(map(_piece, parts))
    details = {key: value for key, value in (response.provider_details or {}).items() if key in ECHOED_DETAILS}
    marked = details or any(piece.kind == "thinking" or piece.id or piece.details for piece in pieces)
    return Reply(
        text="".join(storable(part.content) for part in parts if isinstance(part, ai.TextPart)),
        calls=tuple(map(_call, response.tool_calls)),
        stop="length" if response.finish_reason == "length" else "end",
        echo=Echo(response.provider_name or "", pieces, to_jsonable_python(details) or None) if marked else None,
    )


def _call(part: ai.ToolCallPart) -> ToolCall:
    arguments = part.args if isinstance(part.args, str) and part.args else part.args_as_json_str()
    return ToolCall(part.tool_call_id, part.tool_name, storable(arguments))


def _piece(part: Part) -> Piece:
    details = to_jsonable_python(part.provider_details)
    if isinstance(part, ai.ThinkingPart):
        return Piece("thinking", thought=storable(part.content), id=part.id, signature=part.signature, details=details)
    if isinstance(part, ai.TextPart):
        return Piece("text", length=len(storable(part.content)), id=part.id, details=details)
    return Piece("call", id=part.id, details=details)
