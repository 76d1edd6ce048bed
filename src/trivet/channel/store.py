"""The log under a channel: a local file, with or without Redis behind it."""

from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING

from trivet.channel.address import Address
from trivet.channel.index import SCHEMA, Index
from trivet.channel.messages import Event, encode
from trivet.errors import SetupError
from trivet.log.locks import FileLock
from trivet.log.shared import SharedStream

if TYPE_CHECKING:
    from trivet.log.relay import Relay

# A send only appends. Indexing is left to the next reader, but never more of it than this.
UNINDEXED_ENTRIES = 256
TRIM_EVERY = 256  # entries, for a channel where nobody has anything to acknowledge


class Store:
    def __init__(self, address: Address, keep: int) -> None:
        self.log = SharedStream(address.folder(), SCHEMA)
        self.index = Index(self.log)
        self.relay: Relay | None = None
        self._end = 0  # the position of this handle's last append
        self._keep = max(keep, 1)  # an empty stream would pass for a lost one
        if address.url:
            from trivet.log import relay

            self.relay = relay.Relay(self.log, address.url, address.name)

    def turn(self) -> FileLock:
        """Hold this for `refresh` and `append`. A Redis that is slow to answer is met before the lock."""
        if self.relay:
            self.relay.connect()
        return self.log.lock

    def catch_up(self, *, listen: bool = False) -> None:
        """Bring the index up to date. With `listen`, anything later ends the next `sleep`."""
        with self.turn():
            self.refresh()
            if listen:
                self.log.listen()

    def refresh(self) -> None:
        if self.relay:
            self.relay.sync()
        self.index.update()

    def append(self, id: str, event: Event) -> None:
        if self._end - self.index.position >= UNINDEXED_ENTRIES:
            self.index.update()
        if self.relay is None:
            self._end = self.log.append(encode(event), id)
            return
        self.relay.sync((id, encode(event)))
        self._end = self.relay.end
        if self._end % TRIM_EVERY == 0:
            self.trim(nullcontext())

    def trim(self, lock: AbstractContextManager[None]) -> None:
        """Bound the Redis stream. Only the index needs the lock, so other members can write meanwhile."""
        if self.relay and self.relay.end > self._keep and self.relay.end >= self.relay.trim_at:
            with suppress(SetupError):  # the last entry is stored, and an error would have its sender repeat it
                with lock:
                    self.index.update()
                self.relay.trim(self._keep, self.index.any_unread)

    def sleep(self, seconds: float) -> None:
        (self.relay or self.log).sleep(seconds)

    def close(self) -> None:
        if self.relay:
            self.relay.close()
        self.log.close()
