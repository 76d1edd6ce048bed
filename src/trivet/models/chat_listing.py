"""The models that a Chat Completions server lists, and their windows."""

from typing import Any

import httpx2
import msgspec

from trivet.models.providers import NO_KEY, PROBE_SECONDS

# In the words of vLLM, llama.cpp, OpenRouter, Groq, Mistral and LiteLLM.
_WINDOW_FIELDS = "max_model_len n_ctx context_length context_window max_context_length max_input_tokens"


class _Listing(msgspec.Struct):
    data: list[dict[str, Any]]


def listed_windows(url: str, key: str) -> dict[str, int | None]:
    """By each model's name. Empty if the server gives no list."""
    try:
        response = httpx2.get(
            f"{url.rstrip('/')}/models",
            headers={"authorization": f"Bearer {key or NO_KEY}"},
            timeout=PROBE_SECONDS,
            verify=not url.startswith("http:"),  # loading certificates that plain HTTP never uses delays the start
        )
        return {str(card["id"]): _window(card) for card in msgspec.json.decode(response.content, type=_Listing).data}
    except Exception:  # a list is optional; if the address or a proxy is at fault, the first request will say so
        return {}


def served_window(url: str, key: str, model: str) -> int | None:
    """A server with one model may answer to any name."""
    windows = listed_windows(url, key)
    return windows.popitem()[1] if len(windows) == 1 else windows.get(model)


def _window(card: dict[str, Any]) -> int | None:
    stated = map((card | (card.get("meta") or {})).get, _WINDOW_FIELDS.split())
    return next((int(tokens) for tokens in stated if isinstance(tokens, int | float) and tokens >= 1), None)
