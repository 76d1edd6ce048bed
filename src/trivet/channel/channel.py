"""The channel's calls. The commands and the MCP server are thin layers over these."""

import hashlib
import itertools
import math
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import NoReturn, Self

from trivet.channel.address import Address
from trivet.channel.claims import hold
from trivet.channel.index import history
from trivet.channel.messages import (
    PAGE_BYTES,
    PAGE_MESSAGES,
    Acknowledged,
    Acknowledgement,
    Joined,
    Message,
    Page,
    Receipt,
    Said,
    Sent,
    Status,
    check_text,
    decode,
    paginate,
)
from trivet.channel.store import Store
from trivet.errors import SetupError

KEEP = 10_000
IDS_PER_ACKNOWLEDGEMENT = 1000
LONGEST_SLEEP = 3600.0
# A reader that keeps up with a flood a few messages at a time takes the lock from its writers at every step.
GATHER_SECONDS = 0.002

Verifier = Callable[[], Receipt]


class Channel:
    """One thread's handle on a channel. Any number of handles and processes can share the channel.

    Anyone who acts under a name has joined. Wrong arguments and set-up raise `SetupError`; an outage raises nothing.
    """

    def __init__(self, address: Address, *, verifier: Verifier | None = None, keep: int = KEEP) -> None:
        """`verifier` runs the gate for `send(verify=True)`. `keep` bounds the Redis stream."""
        self.address = address
        self._verifier = verifier
        self._store = Store(address, keep)
        self._index = self._store.index
        self._members: set[str] = set()  # nobody leaves, so this is never wrong, only incomplete
        self._gather_until = 0.0  # after a page from a flood, the next wait lets some more messages gather
        self._serials = itertools.count(int.from_bytes(os.urandom(6)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.close()

    @property
    def outage(self) -> str | None:
        """Why the last call went without Redis, if it did."""
        return self._store.relay.outage if self._store.relay else None

    def join(self, member: str) -> None:
        """A new member has the whole history to read."""
        if member not in self._members:
            check_name(member)
            with self._store.turn():
                if not self._is_member(member):
                    self._store.append(_id_of("join", member), Joined(member))
            self._members.add(member)

    def send(
        self, sender: str, text: str, *, to: str | None = None, key: str | None = None, verify: bool = False
    ) -> Sent:
        """Append a message for `to`, or for everyone else. A sender's repeats of one `key` are stored once."""
        check_text(text)
        self.join(sender)
        if to is not None and to not in self._members:
            with self._store.turn():
                if not self._is_member(to):
                    known = ", ".join(sorted(self._members))
                    doubt = " Redis is out of reach, so newcomers elsewhere are missing." if self.outage else ""
                    raise SetupError(f"no member is named {to[:80]!r}. The members: {known}.{doubt}")
        id = _id_of("send", sender, key) if key else self._new_id()
        receipt = self._verify(id) if verify else None
        message = Message(id, sender, to, text, datetime.now(UTC), receipt)
        with self._store.turn():
            first = self._find(id) if key else None
            if first is None:
                self._store.append(id, Said(message))
                first = self._find(id) if key and self._store.relay else None  # another machine may have been first
        if first and (first.to, first.text) != (to, text):
            return Sent(id, note="Not sent: this key was used for a different message. Use a new key.")
        return Sent(id, first.receipt if first else receipt)

    def receive(
        self, member: str, *, wait: float = 0, limit: int = PAGE_MESSAGES, room: int = PAGE_BYTES, peek: bool = False
    ) -> Page:
        """The member's unacknowledged messages, oldest first. With none, block for up to `wait` seconds.

        With `peek`, the caller does not show them to the member, and they do not count as shown.
        """
        _check_limit(limit)
        if not wait >= 0:
            raise SetupError("a wait is 0 seconds or more.")
        self.join(member)
        deadline = time.monotonic() + wait
        if wait and (pause := self._gather_until - time.monotonic()) > 0:
            time.sleep(min(pause, wait))
        while True:
            self._store.catch_up(listen=wait > 0)
            page = paginate(self._index.unread(member), limit, room)
            flood = len(page.messages) > 1 and not page.more
            self._gather_until = time.monotonic() + GATHER_SECONDS if flood else 0
            if not peek:
                self._index.note_shown(member, page.messages[-1].id if page.messages else None)
            if page.messages or (left := deadline - time.monotonic()) <= 0:
                return page
            self._store.sleep(min(left, LONGEST_SLEEP))
            if message := self._lone_arrival(member):
                return Page([message])

    def acknowledge(self, member: str, id: str, *, show: Callable[[Message], None] | None = None) -> Acknowledgement:
        """Mark `id`, and the earlier messages that `receive` has shown to the member on this machine, as dealt with.

        A member that never called `receive` here has the id from elsewhere. Its sender's earlier messages are then
        passed to `show`, and covered too. Other senders' are not: machines can hold those in different orders.
        """
        self.join(member)
        with self._store.log.lock:
            self._index.update()
        if not self._index.find(id):
            self._store.catch_up()
        position, named = self._locate(id)
        unread, shown = self._index.unread_through(member, position), self._index.shown(member)
        covered = []
        show = show if shown is None and named.is_for(member) else None
        for other, other_id in unread:
            if other <= (shown or 0) or other == position:
                covered.append(other_id)
            elif show and (earlier := self._locate(other_id)[1]).sender == named.sender:
                show(earlier)
                covered.append(other_id)
        for start in range(0, len(covered), IDS_PER_ACKNOWLEDGEMENT):
            with self._store.turn():
                event = Acknowledged(member, covered[start : start + IDS_PER_ACKNOWLEDGEMENT])
                self._store.append(self._new_id(), event)
        self._store.trim(self._store.log.lock)
        left = len(unread) - len(covered)
        note = f"Earlier messages that you were not shown stay unread: {left}. Use receive." if left else ""
        return Acknowledgement(len(covered), note)

    def replay(
        self, *, after: str | None = None, limit: int = PAGE_MESSAGES, query: str | None = None, room: int = PAGE_BYTES
    ) -> Page:
        """Everybody's messages, oldest first. `query` keeps those whose text contains it, in any letter case."""
        _check_limit(limit)
        start = self._start(after)
        messages = (message for _, message in history(self._store.log, start, self._index.position))
        if query:
            wanted = query.casefold()
            messages = (message for message in messages if wanted in message.text.casefold())
        return paginate(messages, limit, room)

    def follow(self, *, after: str | None = None, wait: float = math.inf) -> Iterator[Message]:
        """Like `replay`, then each new message as it lands, until none has for `wait` seconds."""
        position, deadline = self._start(after), time.monotonic() + wait
        while True:
            self._store.catch_up(listen=True)
            end = self._index.position
            page = paginate((message for _, message in history(self._store.log, position, end)), PAGE_MESSAGES)
            position = self._locate(page.messages[-1].id)[0] if page.more else end
            yield from page.messages
            if page.messages:
                deadline = time.monotonic() + wait
            elif (left := deadline - time.monotonic()) > 0:
                self._store.sleep(min(left, LONGEST_SLEEP))
            else:
                return

    def keep_in_step(self) -> NoReturn:
        """Carry messages between this machine and Redis, as every call does, but without end."""
        while True:
            self._store.catch_up(listen=True)
            self._store.sleep(LONGEST_SLEEP)

    def status(self) -> Status:
        self._store.catch_up()
        members = self._index.members()
        if self.outage is not None:
            return Status("fallback", members, self.address.name, self.outage)
        return Status("redis" if self._store.relay else "sqlite", members, self.address.name)

    @contextmanager
    def claim(self, member: str, role: str) -> Iterator[None]:
        """Be the only live `role`, such as "MCP server", under this name. A crash gives the name up."""
        self.join(member)
        with hold(self.address, _id_of(role, member), f"another {role} is running as {member}"):
            yield

    def _new_id(self) -> str:
        """Ids that rise with time keep the index's writes on its last page."""
        return f"m{time.time_ns() >> 20:x}{next(self._serials):012x}"

    def _is_member(self, name: str) -> bool:
        self._store.refresh()
        self._members.update(member.name for member in self._index.members())
        return name in self._members

    def _find(self, id: str) -> Message | None:
        self._index.update()
        found = self._index.find(id)
        return found[1] if found else None

    def _locate(self, id: str) -> tuple[int, Message]:
        if not (found := self._index.find(id)):
            raise SetupError(f"no message has the id {id[:80]!r}. Use an id that receive or replay gave.")
        return found

    def _start(self, after: str | None) -> int:
        self._store.catch_up()
        return self._locate(after)[0] if after else 0

    def _verify(self, id: str) -> Receipt | None:
        if self._verifier is None:
            raise SetupError("this channel was opened without a verifier, so it cannot attach a receipt.")
        with self._store.turn():
            repeated = self._find(id)
        return None if repeated else self._verifier()

    def _lone_arrival(self, member: str) -> Message | None:
        """The usual end of a wait, answered without a write: an acknowledgement always covers the message it names."""
        body = self._store.log.heard()
        if body and isinstance(event := decode(body), Said) and event.message.is_for(member):
            return event.message
        return None


def check_name(member: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,63}", member):
        raise SetupError(f"{member[:80]!r} cannot be a member's name. Use up to 64 letters, digits, '_', '.' or '-'.")


def _check_limit(limit: int) -> None:
    if limit < 1:
        raise SetupError("a limit is 1 or more.")


def _id_of(*parts: str) -> str:
    """Every machine derives the same id, so a repeat is recognised wherever it is made."""
    return "k" + hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).hexdigest()[:23]
