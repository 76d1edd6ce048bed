"""Keeps a machine's stream and a Redis stream in step, through outages and losses on either side.

A local entry with a mark says: the entries up to here are exactly those that Redis holds up to this mark. Entries after
the last mark are *unsettled*, and Redis may or may not have them. Settling them can be repeated, and cut short, freely.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext

from trivet.log.redis import BATCH_BYTES, NO_NEWS, PAGE, START, Entry, RedisStream, Reply, mark_after, position_of
from trivet.log.shared import SharedStream
from trivet.log.wire import Outage

HEARTBEAT_SECONDS = 5.0  # how soon a waiting member notices that Redis was emptied, or went silent
RETRY_SECONDS = 0.5  # how soon a waiting member notices that Redis is back
PATIENCE = 5  # after a failure, go without Redis for this many times as long as the failure took


class Relay:
    """Call `sync` with the stream's lock, and `sleep` without it."""

    def __init__(self, local: SharedStream, url: str, name: str) -> None:
        self._local, self._remote = local, RedisStream(url, name)
        self.outage: str | None = None  # why Redis is out of reach
        self._retry_at = 0.0
        self.end = 0  # the last local position, as of the last `sync`
        self._mark: str | None = None  # that entry's mark
        self._wait: tuple[int, float] | None = None  # the socket of an open wait, and when it is overdue
        self._quiet = False  # whether the last append met no news from other machines
        self.trim_at = 0  # the local position before which the Redis stream cannot be over its bound
        self._oldest: list[str] = []  # the ids of the block that stopped the last `trim`

    def connect(self) -> None:
        if self.outage is None or time.monotonic() >= self._retry_at:
            self.outage = None
            self._attempt(self._remote.connect)

    def sync(self, new: Entry | None = None) -> None:
        """Bring both sides up to date, and append `new`: to the local stream alone, if Redis is out of reach."""
        self._read_end()
        before = self.end
        if not self._attempt(lambda: self._settle(new)) and new and new[0] not in self._ids(before):
            self._store([new])

    def sleep(self, seconds: float) -> None:
        """Block until either side may have news. What Redis announces is stored before this returns."""
        if self._wait is None:
            self._attempt(self._start_waiting)
        if self._wait is None:
            self._local.sleep(min(seconds, RETRY_SECONDS))
            return
        socket, overdue = self._wait
        if self._local.sleep(min(seconds, overdue - time.monotonic()), socket):
            self._attempt(self._finish_waiting)
        elif time.monotonic() >= overdue:
            self._stop_waiting()

    def trim(self, keep: int, needed: Callable[[Sequence[str]], bool]) -> None:
        """Archive the oldest blocks, down to `keep` entries or to a block with an id that is still `needed`.

        `needed` has to know all that the last `sync` brought.
        """

        def archive() -> None:
            while (room := keep + PAGE - self._remote.length()) <= 0:
                if not (oldest := self._remote.oldest()) or position_of(oldest[1]) > position_of(self._mark or START):
                    return
                if needed(ids := [id for id, _ in oldest[0]]):
                    self._oldest = ids
                    return
                self._remote.archive(*oldest)
            self.trim_at = self.end + room

        if not (self._oldest and needed(self._oldest)):
            self._oldest = []
            self._attempt(archive)

    def close(self) -> None:
        self._disconnect()

    def _attempt(self, step: Callable[[], None]) -> bool:
        if self.outage is not None:
            return False
        started = time.monotonic()
        try:
            try:
                step()
            except Outage:
                if time.monotonic() - started > RETRY_SECONDS:
                    raise
                # A connection that an earlier Redis closed says nothing about this one.
                self._disconnect()
                self._remote.connect()
                step()
        except Outage as error:
            self._disconnect()
            now = time.monotonic()
            self.outage, self._retry_at = str(error), now + PATIENCE * (now - started)
        except BaseException:
            self._disconnect()  # a reply may be on its way, and would be taken for the next one
            raise
        return self.outage is None

    def _settle(self, new: Entry | None) -> None:
        # Usually both sides agree but for a few new entries, and one round trip is enough.
        if self._mark and self._exchange(self._mark, new):
            return
        self.trim_at = 0
        if not self._merge(*self._last_mark(), new):
            self._stop_waiting()
            if not self._merge(0, START, new):
                raise Outage("Redis lost entries while it was being refilled")

    def _exchange(self, mark: str, new: Entry | None) -> bool:
        offered = [new] if new else []
        expected = self._remote.start_exchange(mark, offered)
        if new and self._quiet:
            if (reply := self._store_meanwhile(mark, new, expected)) is NO_NEWS:
                return True
        else:
            reply = self._remote.finish_exchange(mark)
        if new:
            self._quiet = reply is NO_NEWS
        if not (reply and reply[1]):
            return False
        added = _with(reply[0], offered)
        self._store(added, mark_after(mark, added))
        return True

    def _store_meanwhile(self, mark: str, new: Entry, expected: str) -> Reply:
        """Write while Redis does, and take it back unless Redis put the entry straight after `mark`.

        A kill in between may leave a mark that Redis never held. The next `sync` mends that as it would a loss.
        """
        position, reply = self._local.draft(new[1], new[0], expected), None
        try:
            reply = self._remote.finish_exchange(mark)
        finally:
            if reply is NO_NEWS:
                self._local.confirm()
                self.end, self._mark = position, expected
            else:
                self._local.retract(position)
        return reply

    def _merge(self, settled: int, mark: str, new: Entry | None) -> bool:
        """Take all that Redis has after `mark`, then give it what it lacks. False if it does not hold `mark`."""
        held = self._ids(settled)
        there: set[str] = set()

        def trade(offered: list[Entry]) -> bool:
            nonlocal mark
            complete = False
            while not complete:
                offered = [entry for entry in offered if entry[0] not in there]
                if (reply := self._remote.exchange(mark, offered)) is None:
                    return False
                news, complete = reply
                added = _with(news, offered) if complete else news
                self._store([entry for entry in added if entry[0] not in held])
                there.update(id for id, _ in added)
                mark = mark_after(mark, added)
            return True

        if not (trade([]) and all(map(trade, self._batches(settled, there))) and (not new or trade([new]))):
            return False
        self._local.set_mark(self.end, mark)
        self._mark = mark
        return True

    def _batches(self, after: int, without: set[str]) -> Iterator[list[Entry]]:
        select = "SELECT position, id, body FROM entries WHERE position > ? ORDER BY position"
        while True:
            batch, size = [], 0
            for position, id, body in self._local.execute(select, (after,)):
                after = position
                if id not in without:
                    batch.append((id, body))
                    size += len(body)
                if size >= BATCH_BYTES or len(batch) == PAGE:
                    break
            if not batch:
                return
            yield batch

    def _store(self, entries: Sequence[Entry], mark: str | None = None) -> None:
        """Append entries. With the `mark` of the last, they are settled."""
        if not entries:
            return
        *others, (last_id, last_body) = entries
        self._mark = mark
        with self._local.transaction() if others else nullcontext():
            for id, body in others:
                self._local.append(body, id)
            self.end = self._local.append(last_body, last_id, self._mark)

    def _read_end(self) -> None:
        self.end, self._mark = self._local.tail() or (0, START)

    def _last_mark(self) -> tuple[int, str]:
        select = "SELECT position, mark FROM entries WHERE mark NOT NULL ORDER BY position DESC LIMIT 1"
        return self._local.execute(select).fetchone() or (0, START)

    def _ids(self, after: int) -> set[str]:
        return {id for (id,) in self._local.execute("SELECT id FROM entries WHERE position > ?", (after,))}

    def _start_waiting(self) -> None:
        socket = self._remote.start_waiting(self._mark or START, HEARTBEAT_SECONDS)
        self._wait = socket, time.monotonic() + 2 * HEARTBEAT_SECONDS

    def _finish_waiting(self) -> None:
        if self._wait is None:
            return
        self._wait = None
        news, last = self._remote.finish_waiting()
        with self._local.lock:
            self._read_end()
            if self._mark and mark_after(self._mark, news) == last:
                self._store(news, last)

    def _stop_waiting(self) -> None:
        self._wait = None
        self._remote.stop_waiting()

    def _disconnect(self) -> None:
        self._wait = None
        self._remote.disconnect()


def _with(news: list[Entry], offered: Sequence[Entry]) -> list[Entry]:
    """What follows the caller's mark after a complete exchange."""
    ids = {id for id, _ in news}
    return news + [entry for entry in offered if entry[0] not in ids]
