"""Where a CLI's settings and variables send its requests, and with which credentials."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from trivet.agents.acp.wire import Json, dig

Variables = Mapping[str, str]

REFERENCE = re.compile(r"(?:Bearer )?\{env:(\w+)\}")  # names a variable, and holds no secret

_LOOPBACK = r"localhost|127(\.\d+){3}|::1"
_CREDENTIAL = re.compile("auth|key|token", re.IGNORECASE)


@dataclass(frozen=True)
class Route:
    """Credentials go by the names under which the user can pass them on, the likeliest first."""

    url: object
    owner: str  # a pattern for the domain that issued the login
    keys: Json  # any one of which is sent in place of the login
    headers: Json = field(default_factory=dict)

    @property
    def stranger(self) -> str:
        """Its host, unless that may see the login."""
        try:
            host = urlsplit(url := str(self.url or "")).hostname or url
        except ValueError:
            return "an address that is malformed"
        return "" if re.fullmatch(rf"{_LOOPBACK}|(.+\.)?({self.owner})", host) else host

    def missing_from(self, copy: "Route") -> str:
        """A credential that the copy lacks, so that it would fall back on the login."""
        if any(copy.keys.values()):
            return ""
        keys = (name for name, value in self.keys.items() if value)
        lost = (name for name, value in self.headers.items() if value and not copy.headers.get(name))
        return next(keys, "") or next((name for name in lost if _CREDENTIAL.search(f"{name} {self.headers[name]}")), "")


def claude(settings: Json, variables: Variables) -> dict[str, Route]:
    own = _table(settings, "env")
    merged = {**variables, **own, "apiKeyHelper": settings.get("apiKeyHelper")}
    # A key that is only in the shell may be the user's real one, so it is the last to be suggested.
    names = sorted(
        ("ANTHROPIC_AUTH_TOKEN", "apiKeyHelper", "ANTHROPIC_API_KEY"), key=lambda name: name not in own | settings
    )
    keys, headers = _picked(merged, *names), _picked(merged, "ANTHROPIC_CUSTOM_HEADERS")
    return {"anthropic": Route(merged.get("ANTHROPIC_BASE_URL"), r"anthropic\.com", keys, headers)}


def codex(settings: Json, variables: Variables) -> dict[str, Route]:
    owner = r"openai\.com|chatgpt\.com"
    chosen = settings | _table(settings, "profiles", str(settings.get("profile")))
    name = variables.get("MODEL_PROVIDER") or str(chosen.get("model_provider", "openai"))  # the adapter reads that
    provider, place = _table(settings, "model_providers", name), f"model_providers.{name}"
    if not provider.get("base_url"):
        url = chosen.get("openai_base_url") or variables.get("OPENAI_BASE_URL")
        return {name: Route(url, owner, _picked(variables, "CODEX_API_KEY", "OPENAI_API_KEY"))}
    keys = {f"{place}.{key}": provider.get(key) for key in ("experimental_bearer_token", "auth")}
    headers = _picked(variables, *_table(provider, "env_http_headers").values())
    for table in ("http_headers", "query_params"):
        headers |= {f"{place}.{table}.{key}": value for key, value in _table(provider, table).items()}
    return {name: Route(provider["base_url"], owner, _picked(variables, provider.get("env_key")) | keys, headers)}


def gemini(settings: Json, variables: Variables) -> dict[str, Route]:
    if dig(settings, "security", "auth", "selectedType") == "oauth-personal":  # which uses neither address nor key
        return {}
    url = variables.get("GOOGLE_GEMINI_BASE_URL") or variables.get("GOOGLE_VERTEX_BASE_URL")
    return {"google": Route(url, r"googleapis\.com", _picked(variables, "GEMINI_API_KEY", "GOOGLE_API_KEY"))}


def opencode(settings: Json, variables: Variables) -> dict[str, Route]:
    names = providers_in_use(settings, variables) or _table(settings, "provider")
    return {name: _opencode_provider(name, _table(settings, "provider", name), variables) for name in names}


def _opencode_provider(name: str, provider: Json, variables: Variables) -> Route:
    def credentials(place: str, table: Json) -> Json:
        found: Json = {}
        for key, value in table.items():
            if reference := REFERENCE.fullmatch(str(value)):
                found |= _picked(variables, reference[1])
            else:
                found[f"provider.{name}.{place}.{key}"] = value
        return found

    options = _table(provider, "options")
    url = _expanded(options.get("baseURL") or options.get("endpoint") or provider.get("api"), variables)
    owner = rf"{name}\.com" if name in ("anthropic", "openai") else _LOOPBACK
    keys = credentials("options", _picked(options, "apiKey"))
    return Route(url, owner, keys, credentials("options.headers", _table(options, "headers")))


def providers_in_use(settings: Json, variables: Variables) -> tuple[str, ...]:
    """Empty where it could be any: with no model named, OpenCode picks among all that it has a login for."""
    model, small = (_expanded(settings.get(name), variables) for name in ("model", "small_model"))
    if not model or "{file:" in model + small:
        return ()
    return tuple(name.partition("/")[0] for name in (model, small) if name)


def _expanded(value: object, variables: Variables) -> str:
    return re.sub(r"\{env:([^}]+)\}", lambda found: variables.get(found[1], ""), str(value or ""))


def _table(settings: Json, *keys: str) -> Json:
    return found if isinstance(found := dig(settings, *keys), dict) else {}


def _picked(table: Mapping[str, object], *names: object) -> Json:
    return {str(name): table.get(str(name)) for name in names if name}
