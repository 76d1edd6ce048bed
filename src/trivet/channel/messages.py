"""What the channel stores, and what its calls return."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct, field

from trivet.errors import SetupError

MAX_TEXT_BYTES = 4 << 20
MAX_JSON_BYTES = 9 << 20  # within what MCP clients accept as one reply; a control character takes six bytes
PAGE_BYTES = 64 << 10  # within what agent CLIs accept as one tool result
PAGE_MESSAGES = 500


class Receipt(Struct, frozen=True, omit_defaults=True):
    """What the harness saw when it ran the gate. A sender cannot supply one."""

    command: str
    result: Literal["passed", "failed", "unverified"]
    tree: str
    reason: str = ""


class Envelope(Struct, frozen=True, omit_defaults=True):
    id: str
    sender: str = field(name="from")
    to: str | None  # None: everyone else

    def is_for(self, member: str) -> bool:
        return self.to == member if self.to else self.sender != member


class Message(Envelope, frozen=True):
    text: str
    time: datetime
    receipt: Receipt | None = None


class Sent(Struct, frozen=True, omit_defaults=True):
    id: str
    receipt: Receipt | None = None
    note: str = ""


class Acknowledgement(Struct, frozen=True, omit_defaults=True):
    acknowledged: int
    note: str = ""


class Page(Struct, frozen=True, omit_defaults=True):
    messages: list[Message]
    more: bool = False


class Member(Struct, frozen=True):
    name: str
    unread: int


class Status(Struct, frozen=True, omit_defaults=True):
    store: Literal["sqlite", "redis", "fallback"]
    members: list[Member]
    channel: str
    reason: str = ""  # why the store is the fallback


# The log's entries. Members and their unread messages are derived from these alone, so whatever carries the log to
# another machine, or back into an emptied Redis, carries them too.
class Said(Struct, tag="said", array_like=True):
    message: Message


class Addressed(Struct, tag="said", array_like=True):
    """A `Said` as the index reads it, without the cost of its text."""

    message: Envelope


class Joined(Struct, tag="joined", array_like=True):
    member: str


class Acknowledged(Struct, tag="acknowledged", array_like=True):
    """It lists the messages, because after an outage two machines can hold them in different orders."""

    member: str
    ids: list[str]


Event = Said | Joined | Acknowledged
Skimmed = Addressed | Joined | Acknowledged

encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder(Event).decode
skim = msgspec.json.Decoder(Skimmed).decode
decode_said = msgspec.json.Decoder(Said).decode


def check_text(text: str) -> None:
    if not text:
        raise SetupError("the message is empty.")
    if len(text) <= PAGE_BYTES and text.isascii():
        return
    if len(text) > MAX_TEXT_BYTES or len(text.encode(errors="replace")) > MAX_TEXT_BYTES:
        raise SetupError(f"the message is over the limit of {MAX_TEXT_BYTES >> 20} MiB. Send the path of a file.")
    try:
        size = len(encode(text))
    except UnicodeEncodeError:
        raise SetupError("the message is not valid UTF-8. Convert it, or send the path of a file.") from None
    if size > MAX_JSON_BYTES:
        raise SetupError(f"as JSON, the message is over {MAX_JSON_BYTES >> 20} MiB. Send the path of a file.")


def paginate(messages: Iterable[Message], limit: int, room: int = PAGE_BYTES) -> Page:
    """The first messages that fit. One that is larger than a page gets a page to itself."""
    taken: list[Message] = []
    for message in messages:
        room -= len(encode(message))
        if len(taken) == limit or (taken and room < 0):
            return Page(taken, more=True)
        taken.append(message)
    return Page(taken)
