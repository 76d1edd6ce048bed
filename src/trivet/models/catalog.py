"""From a SPEC to a model, and what this machine is set up for."""

from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from trivet.errors import SetupError
from trivet.models.model import Model
from trivet.models.providers import PROVIDERS, Endpoint, Provider
from trivet.records.messages import ModelOptions

DEFAULT_OPTIONS = ModelOptions()


@dataclass(frozen=True)
class Readiness:
    provider: str
    spec: str | None  # a model that is ready for use, if there is one
    detail: str  # what was found, or the cure


def load_model(spec: str, options: ModelOptions = DEFAULT_OPTIONS) -> Model:
    """Returns at once, or raises SetupError. The provider's SDK goes on loading in the background."""
    prefix, _, name = spec.partition(":")
    if prefix not in (*PROVIDERS, "mock"):
        known = [*PROVIDERS, "mock", "agent", "acp"]
        guess = "".join(f" Did you mean {near}:{name}?" for near in get_close_matches(prefix, known, n=1) if name)
        raise SetupError(f"{spec!r} names no provider.{guess} Write PROVIDER:MODEL with one of {', '.join(known)}.")
    if not name.strip():
        raise SetupError(f"{spec!r} is incomplete. Write {prefix}:{'FILE' if prefix == 'mock' else 'MODEL'}.")
    if prefix == "mock":
        from trivet.models.mock import MockModel

        return MockModel(Path(name).expanduser(), options)

    from trivet.models.remote import RemoteModel

    provider = PROVIDERS[prefix]
    provider.check()
    return RemoteModel(Endpoint(provider, name, provider.url, provider.key, options))


def pick_model() -> str:
    """The SPEC of the first provider that is ready."""
    found = []
    for provider in PROVIDERS.values():
        found.append(state := _readiness(provider))
        if state.spec:
            return state.spec
    cures = "".join(f"\n  {state.detail}" for state in found)
    raise SetupError(f"No model is set up. Any one of these will do, or try `trivet demo`, which needs none:{cures}")


def readiness() -> list[Readiness]:
    """Each provider's state. Keys are not tried, so this spends nothing."""
    return [_readiness(provider) for provider in PROVIDERS.values()]


def _readiness(provider: Provider) -> Readiness:
    try:
        provider.check()
        spec = f"{provider.name}:{_default_model(provider)}"
    except SetupError as error:
        return Readiness(provider.name, None, str(error))
    return Readiness(provider.name, spec, f"ready, for example as {spec}")


def _default_model(provider: Provider) -> str:
    if provider.name == "ollama":
        from trivet.models.ollama import newest_model_with_tools

        return newest_model_with_tools(provider.url)
    if provider.name == "openai" and provider.url != provider.default_url:
        raise SetupError(f"{provider.url_variable} is not OpenAI's address. Name a model with --model openai:MODEL.")
    return provider.default_model or _only_model_served(provider)


def _only_model_served(provider: Provider) -> str:
    ask = f"Name a model with --model {provider.name}:MODEL."
    if provider.url == provider.default_url:
        raise SetupError(f"{provider.name} is for other servers. Set {provider.url_variable}. {ask}")

    from trivet.models.chat_listing import listed_windows

    if not (names := list(listed_windows(provider.url, provider.key))):
        raise SetupError(f"The server at {provider.url_variable} does not list its models. {ask}")
    if len(names) != 1:
        raise SetupError(f"The server at {provider.url_variable} has {len(names)} models. {ask}")
    return names[0]
