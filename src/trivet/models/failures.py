"""What each way of failing means: try again, compact, fix the set-up, or stop."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from enum import Enum, auto

from trivet.models.model import ContextOverflow, ModelError, ModelMisconfigured
from trivet.models.providers import Endpoint

LONGEST_DETAIL = 500  # a proxy's error page can be a whole web site
CONNECT_SECONDS = 5
SILENCE = "the server went silent. If it is only slow, raise this model's `timeout` setting"
# Finish reasons, in the words of OpenAI, OpenRouter, vLLM, DeepSeek and Z.ai.
_REFUSALS = ("content_filter", "sensitive")
_BREAKDOWNS = ("error", "abort", "aborted", "insufficient_system_resource", "network_error")


class Kind(Enum):
    RATE_LIMIT = auto()
    OUTAGE = auto()
    UNREACHABLE = auto()
    BAD_KEY = auto()
    NOT_FOUND = auto()
    NO_CREDIT = auto()
    OVERFLOW = auto()
    NO_TOOLS = auto()
    NO_CLIENT = auto()
    REFUSED = auto()

    @classmethod
    def of_status(cls, status: int) -> "Kind":
        return _BY_STATUS.get(status, cls.REFUSED if 300 <= status < 500 else cls.OUTAGE)

    @classmethod
    def of_words(cls, words: str) -> "Kind | None":
        return next((kind for pattern, kind in _BY_WORDS.items() if re.search(pattern, words, re.IGNORECASE)), None)


_BY_STATUS = {
    401: Kind.BAD_KEY,
    402: Kind.NO_CREDIT,
    403: Kind.BAD_KEY,
    404: Kind.NOT_FOUND,
    405: Kind.NOT_FOUND,
    408: Kind.OUTAGE,
    409: Kind.OUTAGE,
    413: Kind.OVERFLOW,
    429: Kind.RATE_LIMIT,
}
# For errors that have no code of their own, or a misleading one. The first that matches counts.
_BY_WORDS = {
    r"parsing tool call": Kind.OUTAGE,  # first, because it quotes the model
    r"(exceed|maximum|(long|great)er than|reached|loaded with).{0,40}context.(length|size|window|limit)": Kind.OVERFLOW,
    r"context.?(length|size|window).{0,12}exceed|maximum (model|prompt) length": Kind.OVERFLOW,
    r"(prompt|input) (is )?too long|input token count.*exceeds|reduce the length of the messages": Kind.OVERFLOW,
    r"request too large": Kind.OVERFLOW,  # more than a whole minute's allowance, so waiting cannot help
    r"support tool|--enable-auto-tool-choice|requires --jinja": Kind.NO_TOOLS,
    r"^loading model|^server busy": Kind.RATE_LIMIT,  # it ends by itself
    r"requires moderation": Kind.REFUSED,
}
_ENDINGS: dict[Kind, tuple[type[ModelError], str]] = {
    Kind.OVERFLOW: (ContextOverflow, 'If the window is wrong, set `window` under [models."{spec}"].'),
    Kind.BAD_KEY: (ModelMisconfigured, "Check {key}."),
    Kind.NOT_FOUND: (ModelMisconfigured, "Check the model's name and {address}."),
    Kind.UNREACHABLE: (ModelMisconfigured, "Check {address}, and that the server is up."),
    Kind.NO_TOOLS: (ModelMisconfigured, "Choose a model that can, or add --text-tools."),
    Kind.NO_CLIENT: (ModelMisconfigured, "Check the proxy and certificate variables, and the installation."),
    Kind.NO_CREDIT: (ModelError, "Add credit to the account, then resume."),
}


@dataclass
class Failure(Exception):
    """One attempt that brought no reply. `detail` is the server's own words, so it may quote the key."""

    kind: Kind
    detail: str
    retry_after: float | None = None
    cost_usd: float | None = None  # of a reply that was billed, and cannot be used

    @classmethod
    def unreadable(cls, error: Exception) -> "Failure":
        return cls(Kind.OUTAGE, f"the reply could not be read: {error!r}")

    def describe(self, endpoint: Endpoint) -> str:
        detail = self.detail.replace(endpoint.key, "[key]") if len(endpoint.key) > 7 else self.detail
        return f"{endpoint}: {' '.join(detail.split())[:LONGEST_DETAIL].rstrip('.')}"

    def as_error(self, endpoint: Endpoint) -> ModelError:
        error, cure = _ENDINGS.get(self.kind, (ModelError, ""))
        key, address = endpoint.provider.key_variables[0], endpoint.provider.url_variable
        return error(f"{self.describe(endpoint)}. {cure.format(spec=endpoint, key=key, address=address)}".rstrip())


def require_whole(finish_reason: str | None, refusal: str | None, cost_usd: float | None) -> None:
    if refusal or finish_reason in _REFUSALS:
        raise Failure(Kind.REFUSED, f"the provider refused to answer ({refusal or finish_reason})")
    if finish_reason is None:
        raise Failure(Kind.OUTAGE, "the reply broke off", cost_usd=cost_usd)
    if finish_reason in _BREAKDOWNS:
        raise Failure(Kind.OUTAGE, f"the reply ended in an error ({finish_reason})", cost_usd=cost_usd)


def words_of(body: object) -> str:
    """The message in an error's body, however deep the server has put it, and that of the provider behind it."""
    if not isinstance(body, dict):
        return str(body)
    words = words_of(body.get("error") or body.get("message") or str(body))
    upstream = metadata.get("raw") if isinstance(metadata := body.get("metadata"), dict) else None
    return f"{words}: {upstream}" if upstream else words


def retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    try:
        if milliseconds := headers.get("retry-after-ms"):
            return float(milliseconds) / 1000
        date = parsedate_tz(value)
        return mktime_tz(date) - time.time() if date else float(value)
    except (ValueError, OverflowError):
        return None
