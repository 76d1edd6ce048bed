"""The providers, and where each one's key and address come from. Nothing here imports an SDK."""

import os
from dataclasses import dataclass
from importlib.util import find_spec
from urllib.parse import urlsplit

from trivet.errors import MissingExtra, SetupError
from trivet.records.messages import ModelOptions

PROBE_SECONDS = 3  # for asking a server what it has
NO_KEY = "none"  # the SDKs insist on a key, and local servers ignore it


@dataclass(frozen=True)
class Provider:
    name: str
    sdk: str
    extra: str  # of trivet, which brings the SDK
    key_variables: tuple[str, ...]
    url_variable: str
    default_url: str
    default_model: str | None = None
    vendor: str | None = None  # whose price list applies; without one, the address decides

    @property
    def key(self) -> str:
        return next(filter(None, (os.environ.get(name, "").strip() for name in self.key_variables)), "")

    @property
    def url(self) -> str:
        return os.environ.get(self.url_variable, "").strip() or self.default_url

    def check(self) -> None:
        """Raises SetupError for any fault that shows without a request."""
        if not self.key and self.url == self.default_url and self.url.startswith("https:"):
            other = "" if self.vendor else f", or {self.url_variable} to the address of your server"
            raise SetupError(f"{self.name} has no key. Set {self.key_variables[0]}{other}.")
        if not (self.key.isascii() and self.key.isprintable()):
            raise SetupError(f"{self.key_variables[0]} holds a character that no key has. Copy the key again.")
        bare_host = self.name == "ollama" and "://" not in self.url
        if not _is_web_address(f"http://{self.url}" if bare_host else self.url):
            raise SetupError(f"{self.url_variable} is not a web address. Give one like {self.default_url}")
        if "?" in self.url:  # the SDKs would append their paths to the query
            raise SetupError(f"{self.url_variable} cannot have a query. For Azure, end the address with /openai/v1.")
        if not _installed(self.sdk):
            raise MissingExtra(self.name, self.extra)


@dataclass(frozen=True, repr=False)
class Endpoint:
    """One model at one address. The key is read once, so later changes to the environment do not matter."""

    provider: Provider
    model: str
    url: str
    key: str
    options: ModelOptions

    def __repr__(self) -> str:
        return f"{self.provider.name}:{self.model}"


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:
        return False


PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider(
            name="anthropic",
            sdk="anthropic",
            extra="anthropic",
            key_variables=("ANTHROPIC_API_KEY",),
            url_variable="ANTHROPIC_BASE_URL",
            default_url="https://api.anthropic.com",
            default_model="claude-sonnet-5-6",
            vendor="anthropic",
        ),
        Provider(
            name="openai",
            sdk="openai",
            extra="all",
            key_variables=("OPENAI_API_KEY",),
            url_variable="OPENAI_BASE_URL",
            default_url="https://api.openai.com/v1",
            default_model="gpt-6.2-sol",
            vendor="openai",
        ),
        Provider(
            name="gemini",
            sdk="google.genai",
            extra="gemini",
            key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
            url_variable="GOOGLE_GEMINI_BASE_URL",
            default_url="https://generativelanguage.googleapis.com",
            default_model="gemini-4-argon",
            vendor="google",
        ),
        Provider(
            name="openai-chat",
            sdk="openai",
            extra="all",
            key_variables=("OPENAI_API_KEY",),
            url_variable="OPENAI_BASE_URL",
            default_url="https://api.openai.com/v1",
        ),
        Provider(
            name="ollama",
            sdk="ollama",
            extra="all",
            key_variables=("OLLAMA_API_KEY",),
            url_variable="OLLAMA_HOST",
            default_url="http://127.0.0.1:11434",
        ),
    )
}
