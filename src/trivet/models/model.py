"""What the agent loop asks of a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from trivet.errors import Unverifiable
from trivet.records.messages import Message, Reply

DEFAULT_WINDOW = 128_000  # for a model that nothing is known about


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    schema: dict[str, Any]

    @property
    def size(self) -> int:
        return len(self.description) + len(str(self.schema))


@dataclass(frozen=True)
class Request:
    system: str
    messages: Sequence[Message]  # a message that is sent again is the same object
    tools: Sequence[ToolSpec]
    deadline: float  # on `time.monotonic`; past it, `complete` raises LimitReached
    on_wait: Callable[[float, str], None]  # told the seconds and the reason before each retry
    role: str = ""  # picks a mock's script
    replies_so_far: int = 0  # to this role in this run, so that a mock goes on at the right step after a resume


class ModelError(Unverifiable):
    """The provider gave no reply, and trying again will not help or has not helped."""


class ModelMisconfigured(ModelError):
    """The key, the model's name or the address is wrong. The message names the cure."""


class ContextOverflow(ModelError):
    """The request is longer than the model's window."""


class Model(Protocol):
    @property
    def window(self) -> int:
        """How many tokens a request and its reply may hold."""

    @property
    def priced(self) -> bool:
        """Whether replies will carry a cost."""

    def complete(self, request: Request) -> Reply: ...
