"""What only some Chat Completions servers refuse. An address does not say who is behind it, so the refusal has to."""

import re
from enum import Enum


class Quirk(Enum):
    """Each value matches the words of the refusal."""

    NEW_LIMIT_NAME = "[Uu]se .?max_completion_tokens"  # OpenAI's newer models; many other servers ignore this name
    NO_STREAM_OPTIONS = "stream_options"  # Mistral, which reports usage unasked
    NO_PROMPT_AFTER_RESULT = "after role 'tool'|roles must alternate"  # Mistral's models, on any server
    THINKING_IN_EVERY_REPLY = "reasoning_content.*(passed back|missing)|Missing `?reasoning_content"  # DeepSeek, Kimi
    NO_IMAGES = "image input is not supported|support image input|not a multimodal model|unknown variant `image_url`"


def quirks_in(refusal: str) -> set[Quirk]:
    return {quirk for quirk in Quirk if re.search(quirk.value, refusal)}
