"""Ollama's own API. On its OpenAI-like one the window cannot be set, and a long prompt is cut without a word."""

import re
from contextlib import suppress
from functools import partial
from itertools import chain

import genai_prices
import httpx
import msgspec
import ollama

from trivet.errors import SetupError
from trivet.models.control_tokens import defused, restored
from trivet.models.failures import CONNECT_SECONDS, SILENCE, Failure, Kind, retry_after, words_of
from trivet.models.history import Converter, never_blank, parsed_arguments
from trivet.models.images import sendable
from trivet.models.model import Request, ToolSpec
from trivet.models.prices import Tariff
from trivet.models.providers import PROBE_SECONDS, Endpoint
from trivet.records.messages import Echo, Message, Piece, Prompt, Reply, ToolCall, Usage

USUAL_WINDOW = 32_768  # Ollama sets memory aside for the whole window, so a model's maximum may not fit
USUAL_SILENCE = 1800  # seconds; it sends nothing while it loads a model, reads the prompt or writes a tool call
_CLOUD_MODEL = re.compile(r":(.*-)?cloud$", re.IGNORECASE)
_CALL_CUT_OFF = re.compile(r"tool call.*unexpected end of JSON input", re.DOTALL)
_NO_ANSWER = (ollama.ResponseError, httpx.HTTPError, OSError, ValueError, ImportError)  # the last: a SOCKS proxy


class OllamaBackend:
    def __init__(self, endpoint: Endpoint) -> None:
        options = endpoint.options
        self._endpoint = endpoint
        self._tariff = Tariff(endpoint)
        self._client = ollama.AsyncClient(
            endpoint.url,
            timeout=httpx.Timeout(options.longest_silence(USUAL_SILENCE), connect=CONNECT_SECONDS),
            auth=_with_missing_fields,
            event_hooks={"response": [_raise_for_status]},
        )
        shown = ollama.ShowResponse(model_info={})
        with suppress(*_NO_ANSWER), ollama.Client(endpoint.url, timeout=PROBE_SECONDS) as client:
            shown = client.show(endpoint.model)  # if this fails, the first request will say why
        self.window = _window(endpoint, shown)
        self.priced = self._tariff.priced
        self._abilities = shown.capabilities or ["tools", "vision"]
        self._convert = Converter(partial(_to_message, options.images and "vision" in self._abilities))

    async def send(self, request: Request) -> Reply:
        try:
            return restored(self._to_reply(await self._chunks(request)))
        except Failure as failure:
            if not _CALL_CUT_OFF.search(failure.detail):
                raise
        # Ollama parses calls itself, so one that the output limit cuts is an error, and would be at each try.
        return Reply(stop="length", usage=Usage(requests=1, cost_usd=self._tariff.guess(request, Reply())))

    async def _chunks(self, request: Request) -> list[ollama.ChatResponse]:
        if request.tools and "tools" not in self._abilities:
            raise Failure(Kind.NO_TOOLS, "this model cannot call tools")
        options = self._endpoint.options
        try:
            stream = await self._client.chat(
                self._endpoint.model,
                [ollama.Message(role="system", content=request.system), *self._convert(request.messages)],
                tools=[_to_tool(tool) for tool in request.tools],
                stream=True,
                think=False if options.thinking == "off" else options.thinking,
                options=ollama.Options(num_ctx=self.window, num_predict=options.max_output_tokens),
            )
            chunks = [chunk async for chunk in stream]
        except ollama.ResponseError as error:
            raise _failure(error) from None
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise Failure(Kind.UNREACHABLE, f"no connection: {error!r}") from None
        except httpx.TimeoutException:
            raise Failure(Kind.OUTAGE, SILENCE) from None
        except (httpx.HTTPError, ValueError) as error:
            raise Failure(Kind.OUTAGE, f"the reply broke off: {error!r}") from None
        if not chunks or not chunks[-1].done:
            raise Failure(Kind.OUTAGE, "the reply broke off")
        return chunks

    def _to_reply(self, chunks: list[ollama.ChatResponse]) -> Reply:
        last, deltas = chunks[-1], [chunk.message for chunk in chunks]
        functions = [call.function for delta in deltas for call in delta.tool_calls or ()]
        thought = "".join(delta.thinking or "" for delta in deltas)
        read, written = last.prompt_eval_count or 0, last.eval_count or 0
        cost = self._tariff.cost(genai_prices.Usage(input_tokens=read, output_tokens=written))
        return Reply(
            text="".join(delta.content or "" for delta in deltas),
            calls=tuple(ToolCall("", call.name, msgspec.json.encode(call.arguments).decode()) for call in functions),
            stop="length" if last.done_reason == "length" else "end",
            usage=Usage(requests=1, input_tokens=read, output_tokens=written, cost_usd=cost),
            echo=Echo("ollama", (Piece("thinking", thought),)) if thought else None,
        )


def _window(endpoint: Endpoint, shown: ollama.ShowResponse) -> int:
    facts = shown.modelinfo or {}
    trained: int | None = facts.get(f"{facts.get('general.architecture')}.context_length")
    in_modelfile = re.search(r"^num_ctx +([1-9]\d*)$", shown.parameters or "", re.MULTILINE)
    hosted = _CLOUD_MODEL.search(endpoint.model) or "ollama.com" in endpoint.url
    usual = int(in_modelfile[1]) if in_modelfile else trained if hosted else None
    wanted = endpoint.options.window or usual or USUAL_WINDOW
    return min(wanted, trained or wanted)


def newest_model_with_tools(url: str) -> str:
    """Never a cloud model: nobody who has only started Ollama expects their code to leave the machine."""
    try:
        with ollama.Client(url, timeout=PROBE_SECONDS) as client:
            for name in (str(entry.model) for entry in client.list().models):
                with suppress(ollama.ResponseError):  # one damaged model says nothing of the others
                    if not _CLOUD_MODEL.search(name) and "tools" in (client.show(name).capabilities or ()):
                        return name
    except _NO_ANSWER:
        raise SetupError("Ollama does not answer. Start it with `ollama serve`, or set OLLAMA_HOST.") from None
    raise SetupError("Ollama has no local model that calls tools. Fetch one with `ollama pull MODEL`.")


def _with_missing_fields(request: httpx.Request) -> httpx.Request:
    """The client has no parameters for these, and httpx's `auth` is its one hook that replaces a request."""
    body = msgspec.json.decode(request.content) | {"truncate": False, "shift": False}
    calls = chain.from_iterable(message.get("tool_calls", ()) for message in body["messages"])
    results = (message for message in body["messages"] if message["role"] == "tool")
    for number, (call, result) in enumerate(zip(calls, results, strict=False)):
        call["id"] = result["tool_call_id"] = f"{number:09}"  # some templates pair them only by id
    del request.headers["content-length"]
    return httpx.Request(request.method, request.url, headers=request.headers, json=body, extensions=request.extensions)


async def _raise_for_status(response: httpx.Response) -> None:
    """Ahead of the client, whose own error drops the headers."""
    if response.is_error:
        await response.aread()
        raise _failure(ollama.ResponseError(response.text, response.status_code), retry_after(response.headers))


def _failure(error: ollama.ResponseError, wait: float | None = None) -> Failure:
    words, status = words_of(error.error), error.status_code
    kind = Kind.of_words(words) or Kind.of_status(status)
    cure = ". For a cloud model, run `ollama signin`" if kind is Kind.BAD_KEY else ""
    return Failure(kind, f"HTTP {status}: {words}{cure}" if status > 0 else words, wait)


def _to_tool(tool: ToolSpec) -> ollama.Tool:
    parameters = ollama.Tool.Function.Parameters.model_validate(tool.schema)
    function = ollama.Tool.Function(name=tool.name, description=tool.description, parameters=parameters)
    return ollama.Tool(function=function)


def _to_message(sees_images: bool, message: Message) -> ollama.Message:
    message = defused(message)
    if isinstance(message, Prompt):
        return ollama.Message(role="user", content=never_blank(message.text))
    if isinstance(message, Reply):
        return ollama.Message(
            role="assistant",
            content=message.text if message.calls else never_blank(message.text),
            thinking="".join(piece.thought for piece in message.echo.pieces) if message.echo else None,
            tool_calls=[_to_call(call) for call in message.calls],
        )
    text, images = sendable(message, sees_images)
    pictures = [ollama.Image(value=image.data) for image in images]
    return ollama.Message(role="tool", tool_name=message.name, content=text, images=pictures)


def _to_call(call: ToolCall) -> ollama.Message.ToolCall:
    function = ollama.Message.ToolCall.Function(name=call.name, arguments=parsed_arguments(call))
    return ollama.Message.ToolCall(function=function)
