"""The parts of ACP's messages that trivet reads. Vendors add to them freely, so they are read leniently."""

import json
from contextlib import suppress
from typing import Any

import msgspec

Json = dict[str, Any]

SERVER = "trivet"  # the name under which a CLI knows our MCP server
AUTH_REQUIRED, QUOTA_EXCEEDED, UNSUPPORTED_VERSION = -32000, -32003, -32022
KINDS = ("read", "edit", "delete", "move", "search", "execute", "think", "fetch", "switch_mode")


class Fault(Exception):
    """The agent crashed, fell silent or answered with an error."""

    def __init__(self, message: str, code: int | None = None, data: object = None) -> None:
        super().__init__(message)
        self.code = code  # None: it gave no answer
        kind = data.get("errorKind") if isinstance(data, dict) else None
        self.logged_out = code in (AUTH_REQUIRED, 401) or kind == "authentication_failed"
        self.out_of_quota = code in (QUOTA_EXCEEDED, 429) or kind == "rate_limit"


class Report(msgspec.Struct, rename="camel"):
    """A tool call as the agent has told of it so far."""

    tool_call_id: str
    name: str = ""
    title: str = ""
    kind: str = "other"
    status: str = "pending"
    raw_input: Any = None
    raw_output: Any = None
    content: tuple[Json, ...] = ()
    locations: tuple[Json, ...] = ()

    def updated(self, told: Json) -> "Report":
        """ACP has a field that is null or malformed count as left out."""
        news = {}
        for field in _REPORT_FIELDS:
            if (value := told.get(field.encode_name)) is not None:
                with suppress(msgspec.ValidationError):
                    news[field.name] = msgspec.convert(value, field.type)
        if news.get("kind", self.kind) not in KINDS:
            news["kind"] = "other"
        return msgspec.structs.replace(self, **news)

    @property
    def ended(self) -> bool:
        return self.status in ("completed", "failed")

    @property
    def may_write(self) -> bool:
        # Codex guesses the kind of a shell command from its words.
        return self.kind not in ("read", "search", "think") or self.name == "exec_command"

    @property
    def is_witness(self) -> bool:
        """Whether its output can be evidence: not a sub-agent's prose, nor that of a command whose words are untold."""
        return self.kind == "execute" or (self.kind in ("read", "search") and not self.may_write)

    @property
    def arguments(self) -> Json:
        return self.raw_input if isinstance(self.raw_input, dict) else {}

    @property
    def output(self) -> str:
        texts = [text for part in self.content if isinstance(text := dig(part, "content", "text"), str)]
        if texts or self.raw_output is None:
            return "\n".join(texts)
        return self.raw_output if isinstance(self.raw_output, str) else json.dumps(self.raw_output, ensure_ascii=False)


_REPORT_FIELDS = msgspec.structs.fields(Report)


def dig(value: object, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
