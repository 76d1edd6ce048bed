"""How each vendor's client is set up. Only the one in use is imported."""

import warnings
from functools import cache

from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings, merge_model_settings

from trivet.models.providers import NO_KEY, Endpoint


@cache  # roles that share a model share its client and its connection
def connect(endpoint: Endpoint) -> Model:
    options = endpoint.options
    settings = ModelSettings(max_retries=0, timeout=options.longest_silence())
    if options.max_output_tokens:
        settings["max_tokens"] = options.max_output_tokens
    if options.thinking:
        settings["thinking"] = False if options.thinking == "off" else options.thinking
    return _CLIENTS[endpoint.provider.name](endpoint, settings)


def _openai(endpoint: Endpoint, settings: ModelSettings) -> Model:
    from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(base_url=endpoint.url, api_key=endpoint.key or NO_KEY)
    # Reasoning comes back encrypted, so a run can be resumed without OpenAI keeping it.
    own = OpenAIResponsesModelSettings(cache=True, openai_store=False)
    return OpenAIResponsesModel(endpoint.model, provider=provider, settings=merge_model_settings(settings, own))


def _anthropic(endpoint: Endpoint, settings: ModelSettings) -> Model:
    from pydantic_ai.models.anthropic import AnthropicModel, AnthropicStaleThinkingBlockWarning
    from pydantic_ai.providers.anthropic import AnthropicProvider

    # Masking old output changes the history that thinking is bound to, so this is routine.
    warnings.simplefilter("ignore", AnthropicStaleThinkingBlockWarning)
    provider = AnthropicProvider(base_url=endpoint.url, api_key=endpoint.key or NO_KEY)
    return AnthropicModel(endpoint.model, provider=provider, settings={**settings, "cache": True})


def _gemini(endpoint: Endpoint, settings: ModelSettings) -> Model:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    provider = GoogleProvider(base_url=endpoint.url, api_key=endpoint.key or NO_KEY)
    return GoogleModel(endpoint.model, provider=provider, settings=settings)


_CLIENTS = {"anthropic": _anthropic, "openai": _openai, "gemini": _gemini}
