"""Chat Completions servers, through OpenAI's SDK alone, which loads in a third of the time that pydantic-ai takes."""

from functools import cache, partial
from http import HTTPStatus
from itertools import chain
from typing import Any

import genai_prices
import httpx2
import msgspec
import openai
from msgspec.structs import replace
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletion, ChatCompletionChunk, ChatCompletionFunctionToolParam

from trivet.models.chat_listing import served_window
from trivet.models.chat_messages import in_turns, to_messages, to_reply
from trivet.models.chat_quirks import Quirk, quirks_in
from trivet.models.failures import CONNECT_SECONDS, SILENCE, Failure, Kind, require_whole, retry_after, words_of
from trivet.models.history import Converter
from trivet.models.model import DEFAULT_WINDOW, Request, ToolSpec
from trivet.models.prices import Tariff
from trivet.models.providers import NO_KEY, Endpoint
from trivet.records.messages import Reply, Usage

# By an error's `code` or `type`.
_KINDS = {
    "context_length_exceeded": Kind.OVERFLOW,
    "exceed_context_size_error": Kind.OVERFLOW,
    "invalid_api_key": Kind.BAD_KEY,
    "model_not_found": Kind.NOT_FOUND,
    "insufficient_quota": Kind.NO_CREDIT,
    "billing_hard_limit_reached": Kind.NO_CREDIT,
    "budget_exceeded": Kind.NO_CREDIT,
    "credit_balance_exhausted": Kind.NO_CREDIT,
    "organization_spend_limit_exceeded": Kind.NO_CREDIT,
    "organization_usage_limit_exceeded": Kind.NO_CREDIT,
    "project_spend_limit_exceeded": Kind.NO_CREDIT,
    "rate_limit_exceeded": Kind.RATE_LIMIT,
    "rate_limit_error": Kind.RATE_LIMIT,
    "tool_use_failed": Kind.OUTAGE,  # Groq checks a call against its schema, and the next may pass
}
_CUT_OFF = ("length", "model_length", "model_context_window_exceeded", "repetition")


class ChatBackend:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._client = _connect(endpoint)
        self._tariff = Tariff(endpoint)
        self._convert = {images: Converter(partial(to_messages, images)) for images in (False, True)}
        self._quirks: set[Quirk] = set() if endpoint.options.images else {Quirk.NO_IMAGES}
        self.priced = self._tariff.priced
        self.window = (
            self._tariff.known_window or served_window(endpoint.url, endpoint.key, endpoint.model) or DEFAULT_WINDOW
        )

    async def send(self, request: Request) -> Reply:
        known = set(self._quirks)
        try:
            return self._to_reply(request, await self._chunks(request))
        except Failure:
            raise
        except openai.APIError as error:
            failure = _failure(error)
        except Exception as error:  # the SDK trusts a server's events, so malformed ones fail anyhow
            raise Failure.unreadable(error) from None
        if not (learnt := quirks_in(failure.detail) - known):
            raise failure
        self._quirks |= learnt
        return await self.send(request)

    def _body(self, request: Request) -> bytes:
        options, quirks = self._endpoint.options, self._quirks
        system = [{"role": "system", "content": request.system}] if request.system else []
        converted = self._convert[Quirk.NO_IMAGES not in quirks](request.messages)
        body = {
            "model": self._endpoint.model,
            "stream": True,
            "stream_options": None if Quirk.NO_STREAM_OPTIONS in quirks else {"include_usage": True},
            "max_completion_tokens" if Quirk.NEW_LIMIT_NAME in quirks else "max_tokens": options.max_output_tokens,
            "reasoning_effort": "none" if options.thinking == "off" else options.thinking,
            "messages": in_turns([*system, *chain.from_iterable(converted)], quirks),
            "tools": list(map(_to_tool, request.tools)),
        }
        return msgspec.json.encode({name: value for name, value in body.items() if value})

    async def _chunks(self, request: Request) -> list[ChatCompletionChunk]:
        # `chat.completions.create` would walk every old message's type hints again at each request.
        stream = await self._client.post(
            "/chat/completions",
            content=self._body(request),
            cast_to=ChatCompletion,
            stream=True,
            stream_cls=openai.AsyncStream[ChatCompletionChunk],
        )
        async with stream:
            # LM Studio answers a wrong path with 200 and an error, which the SDK would take for an empty stream.
            is_page = "event-stream" not in stream.response.headers.get("content-type", "")
            page = (await stream.response.aread()).decode(errors="replace") if is_page else ""
            chunks = [chunk async for chunk in stream]
        if page and not chunks:
            raise Failure(Kind.of_words(page) or Kind.UNREACHABLE, f"the answer is no stream: {page}")
        return chunks

    def _to_reply(self, request: Request, chunks: list[ChatCompletionChunk]) -> Reply:
        choices = [chunk.choices[0] for chunk in chunks if chunk.choices]
        deltas = [choice.delta for choice in choices if choice.delta]
        reason = next((choice.finish_reason for choice in reversed(choices) if choice.finish_reason), None)
        reply, used = to_reply(deltas), next((chunk.usage for chunk in reversed(chunks) if chunk.usage), None)
        usage = (
            self._usage(used) if used and used.prompt_tokens else Usage(1, cost_usd=self._tariff.guess(request, reply))
        )
        require_whole(reason, "".join(delta.refusal or "" for delta in deltas), usage.cost_usd if used else None)
        return replace(reply, stop="length" if reason in _CUT_OFF else "end", usage=usage)

    def _usage(self, used: CompletionUsage) -> Usage:
        read, details = used.prompt_tokens, used.prompt_tokens_details
        written = max(
            used.completion_tokens or 0, (used.total_tokens or 0) - read
        )  # xAI counts thinking only in the total
        cached, stored = (getattr(details, name, None) or 0 for name in ("cached_tokens", "cache_write_tokens"))
        tokens = genai_prices.Usage(
            input_tokens=read, cache_read_tokens=cached, cache_write_tokens=stored, output_tokens=written
        )
        return Usage(1, read, cached, written, self._tariff.cost(tokens, _billed(used.model_extra or {})))


def _billed(usage: dict[str, Any]) -> float | None:
    """OpenRouter's own figure. With the user's key for the provider behind it, that provider's bill comes on top."""
    if not isinstance(cost := usage.get("cost"), int | float):
        return None
    upstream = (usage.get("cost_details") or {}).get("upstream_inference_cost") if usage.get("is_byok") else None
    return float(cost + (upstream or 0))


@cache  # roles that share a model share its client and its connection
def _connect(endpoint: Endpoint) -> openai.AsyncOpenAI:
    timeout = openai.Timeout(endpoint.options.longest_silence(), connect=CONNECT_SECONDS)
    return openai.AsyncOpenAI(base_url=endpoint.url, api_key=endpoint.key or NO_KEY, timeout=timeout, max_retries=0)


def _to_tool(tool: ToolSpec) -> ChatCompletionFunctionToolParam:
    return {
        "type": "function",
        "function": {"name": tool.name, "description": tool.description, "parameters": tool.schema},
    }


def _failure(error: openai.APIError) -> Failure:
    if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
        return Failure(Kind.UNREACHABLE, f"no connection: {error.__cause__!r}")
    if isinstance(error, openai.APITimeoutError):
        return Failure(Kind.OUTAGE, SILENCE)
    if isinstance(error, openai.APIConnectionError):
        return Failure(Kind.OUTAGE, f"the reply broke off: {error.__cause__!r}")
    words, code = words_of(error.body or error.message), str(error.code)
    kind = Kind.of_words(words) or _KINDS.get(code) or _KINDS.get(str(error.type))
    if isinstance(error, openai.APIStatusError):
        status, wait = error.status_code, retry_after(error.response.headers)
        if status == HTTPStatus.PAYMENT_REQUIRED and wait is not None:  # OpenRouter holds credit for requests under way
            kind = Kind.RATE_LIMIT
        return Failure(kind or Kind.of_status(status), f"HTTP {status}: {words}", wait)
    # Inside a stream, a gateway gives the status as the code.
    return Failure(kind or (Kind.of_status(int(code)) if code.isdecimal() else Kind.OUTAGE), words)
