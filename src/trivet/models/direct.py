"""Anthropic, OpenAI and Gemini, through pydantic-ai and each vendor's SDK."""

import asyncio
import gc
from functools import partial

from msgspec.structs import replace
from pydantic_ai import exceptions as errors
from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from trivet.models.direct_clients import connect
from trivet.models.direct_messages import in_turns, to_message, to_reply, with_opening_cached
from trivet.models.failures import SILENCE, Failure, Kind, require_whole, retry_after, words_of
from trivet.models.history import Converter
from trivet.models.model import Request
from trivet.models.prices import Tariff
from trivet.models.providers import Endpoint
from trivet.records.messages import Reply, Usage

SECONDS_TO_UNWIND = 0.2

_KINDS = {
    errors.ModelContextWindowExceededError: Kind.OVERFLOW,
    errors.ModelAuthenticationError: Kind.BAD_KEY,
    errors.ModelNotFoundError: Kind.NOT_FOUND,
    errors.ModelQuotaExceededError: Kind.NO_CREDIT,
    errors.ModelRateLimitError: Kind.RATE_LIMIT,
}


class DirectBackend:
    def __init__(self, endpoint: Endpoint) -> None:
        self._model = connect(endpoint)
        self._tariff = Tariff(endpoint)
        self._convert = Converter(partial(to_message, endpoint))
        self.window = self._tariff.window
        self.priced = self._tariff.priced

    async def send(self, request: Request) -> Reply:
        parameters = ModelRequestParameters(
            function_tools=[
                ToolDefinition(
                    name=tool.name, description=tool.description, parameters_json_schema=tool.schema, strict=False
                )
                for tool in request.tools
            ],
            instruction_parts=[ai.InstructionPart(content=request.system)] if request.system else [],
        )
        messages = in_turns(self._convert(request.messages))
        if self._model.settings and self._model.settings.get("cache"):
            messages = with_opening_cached(messages)
        try:
            async with model_request_stream(self._model, messages, model_request_parameters=parameters) as stream:
                async for _ in stream:
                    pass
        except asyncio.CancelledError:
            # Cut off at its first chunk, Gemini's SDK leaves its stream in a cycle, open and billed until collected.
            asyncio.get_running_loop().call_later(SECONDS_TO_UNWIND, gc.collect)
            raise
        except errors.ModelAPIError as error:
            raise _failure(error) from None
        except (errors.UnexpectedModelBehavior, errors.UserError) as error:
            raise Failure(Kind.REFUSED, str(error)) from None
        except Exception as error:  # the SDKs trust a server's events, and fail anyhow on those that are malformed
            raise Failure.unreadable(error) from None
        response = stream.get()
        used = response.usage
        reply = to_reply(response)
        measured = used.input_tokens and not used.unmeasured_requests
        cost = self._tariff.cost(used) if measured else self._tariff.guess(request, reply)
        _require_whole(response, cost)
        return replace(reply, usage=Usage(1, used.input_tokens, used.cache_read_tokens, used.output_tokens, cost))


def _require_whole(response: ai.ModelResponse, cost: float | None) -> None:
    details = response.provider_details or {}
    reason = details.get("finish_reason", response.finish_reason)
    if response.finish_reason == "error":
        raise Failure(Kind.OUTAGE, f"the reply ended in an error ({reason})", cost_usd=cost)
    require_whole(reason, details.get("refusal", reason) if response.finish_reason == "content_filter" else None, cost)


def _failure(error: errors.ModelAPIError) -> Failure:
    kind = next((kind for category, kind in _KINDS.items() if isinstance(error, category)), None)
    if isinstance(error, errors.ModelHTTPError):
        words, wait = words_of(error.body), error.retry_after or retry_after(error.headers or {})
        kind = Kind.of_words(words) or kind or Kind.of_status(error.status_code)
        return Failure(kind, f"HTTP {error.status_code}: {words}", wait)
    if isinstance(error, errors.ModelConnectionError) and error.phase == "connect":
        return Failure(Kind.UNREACHABLE, error.message)
    if isinstance(error, errors.ModelTimeoutError):
        return Failure(Kind.OUTAGE, SILENCE)
    if isinstance(error, errors.ModelRequestRejectedError):
        kind = kind or Kind.REFUSED
    return Failure(kind or Kind.OUTAGE, error.message, error.retry_after)
