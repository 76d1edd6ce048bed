"""Chat Completions servers, through OpenAI's SDK alone, which loads in a third of the time that pydantic-ai takes."""

import re
from functools import cache, partial
from itertools import chain
from typing import Any
from urllib.parse import urlsplit

import genai_prices
import httpx2
import msgspec
import openai
from msgspec.structs import replace
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletion, ChatCompletionChunk, ChatCompletionFunctionToolParam

from trivet.models.chat_messages import in_turns, to_messages, to_reply
from trivet.models.failures import CONNECT_SECONDS, SILENCE, Failure, Kind, require_whole, retry_after, words_of
from trivet.models.history import Converter
from trivet.models.model import Request, ToolSpec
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
    "credit_balance_exhausted": Kind.NO_CREDIT,
    "organization_spend_limit_exceeded": Kind.NO_CREDIT,
    "organization_usage_limit_exceeded": Kind.NO_CREDIT,
    "project_spend_limit_exceeded": Kind.NO_CREDIT,
    "rate_limit_exceeded": Kind.RATE_LIMIT,
    "rate_limit_error": Kind.RATE_LIMIT,
}
# OpenRouter, vLLM, Groq and Ollama have no code for it.
_OVERFLOW_WORDS = ("maximum context length", "reduce the length of the messages", "exceeded max context length")
_CUT_OFF = ("length", "model_length", "model_context_window_exceeded")
_NEW_LIMIT_HOSTS = (".openai.com", ".azure.com", ".githubcopilot.com")
_NEW_LIMIT_MODELS = re.compile(r"o\d|gpt-[5-9]")  # behind a gateway that passes requests on unchanged


class ChatBackend:
    def __init__(self, endpoint: Endpoint) -> None:
        self._client = _connect(endpoint)
        self._tariff = Tariff(endpoint)
        self._convert = Converter(partial(to_messages, endpoint.options.images))
        self.window = self._tariff.window
        self.priced = self._tariff.priced
        options = endpoint.options
        self._settings = {
            "model": endpoint.model,
            "stream": True,
            "stream_options": {"include_usage": True},
            output_limit_field(endpoint.url, endpoint.model): options.max_output_tokens,
            "reasoning_effort": "none" if options.thinking == "off" else options.thinking,
        }

    async def send(self, request: Request) -> Reply:
        system = [{"role": "system", "content": request.system}] if request.system else []
        messages = in_turns([*system, *chain.from_iterable(self._convert(request.messages))])
        body = {**self._settings, "messages": messages, "tools": list(map(_to_tool, request.tools))}
        try:
            # `chat.completions.create` would walk every old message's type hints again at each request.
            stream = await self._client.post(
                "/chat/completions",
                content=msgspec.json.encode({name: value for name, value in body.items() if value}),
                cast_to=ChatCompletion,
                stream=True,
                stream_cls=openai.AsyncStream[ChatCompletionChunk],
            )
            async with stream:
                return self._to_reply(request, [chunk async for chunk in stream])
        except Failure:
            raise
        except openai.APIError as error:
            raise _failure(error) from None
        except Exception as error:  # the SDK trusts a server's events, so malformed ones fail anyhow
            raise Failure.unreadable(error) from None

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


def output_limit_field(url: str, model: str) -> str:
    """OpenAI's newer models refuse the old name. Many other servers ignore or refuse the new one."""
    host = f".{urlsplit(url).hostname}"
    by_host = host.endswith(_NEW_LIMIT_HOSTS) and "stral" not in model.lower()  # Azure also serves Mistral's models
    return "max_completion_tokens" if by_host or _NEW_LIMIT_MODELS.match(model) else "max_tokens"


@cache  # roles that share a model share its client and its connection
def _connect(endpoint: Endpoint) -> openai.AsyncOpenAI:
    timeout = openai.Timeout(endpoint.options.timeout, connect=CONNECT_SECONDS)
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
    kind = _KINDS.get(code) or _KINDS.get(str(error.type))
    if not kind and any(mark in words.lower() for mark in _OVERFLOW_WORDS):
        kind = Kind.OVERFLOW
    if isinstance(error, openai.APIStatusError):
        wait = retry_after(error.response.headers)
        return Failure(kind or Kind.of_status(error.status_code), f"HTTP {error.status_code}: {words}", wait)
    # Inside a stream, a gateway gives the status as the code.
    return Failure(kind or (Kind.of_status(int(code)) if code.isdecimal() else Kind.OUTAGE), words)
