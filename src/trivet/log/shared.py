"""A stream that the processes of one machine share: they take turns to write, and wake each other.

Each listener has a named pipe, its bell. A writer rings while it holds the lock and *before* it writes, and a listener
takes the lock before it reads. So a writer that is killed at any moment leaves nobody asleep beside a new entry.
A small entry, once stored, is put into the pipe as well, which spares the listener the lock and a read of the file.
Only the first append after somebody began to listen rings, so a burst costs one ring.
"""

import errno
import mmap
import os
import select
from collections.abc import Sequence
from pathlib import Path

from trivet.log.locks import FileLock
from trivet.log.sqlite import SqliteStream

SMALL_BYTES = 8 << 10
PIPE_BYTES = 1 << 20  # no pipe holds more, so one read empties it
RING, COMING = b"!", b"?"  # COMING: the entry will follow in the pipe
COMING_MILLISECONDS = 10  # after that, its writer may be dead, and only the lock can tell

# The board is shared memory, read and written with the lock. It spares the usual append every system call but its own.
LISTENING, NEWEST_LISTENER, LAST_WRITER, BOARD_BYTES = 0, slice(1, 9), slice(9, 17), 17


class SharedStream(SqliteStream):
    """Hold `lock` to write, and for `listen`."""

    def __init__(self, folder: Path, schema: Sequence[str] = ()) -> None:
        super().__init__(folder / "log.db", schema)
        try:
            self.lock = FileLock(folder / "lock")
            # A real block, not a hole: writing to one through memory is fatal on a full disk.
            os.pwrite(self.lock.descriptor, b"\0", BOARD_BYTES)
            self._board = mmap.mmap(self.lock.descriptor, BOARD_BYTES)
        except OSError as error:
            raise self._explain(error) from error
        self._token = os.urandom(8)
        self._bell_path = folder / f"{self._token.hex()}.bell"
        self._bell: int | None = None
        self._poll = select.poll()
        self._buffer = memoryview(bytearray(PIPE_BYTES))
        self._bells: list[int] = []
        self._promised = b""  # what the last ring said would follow
        self._newest_listener = b""  # as of the last search for bells
        self._written: tuple[int, str | None] | None = None  # the position and mark of this handle's last append

    def tail(self) -> tuple[int, str | None] | None:
        """The position and mark of the last entry."""
        if self._written and self._board[LAST_WRITER] == self._token:
            return self._written
        select = "SELECT position, mark FROM entries ORDER BY position DESC LIMIT 1"
        row: tuple[int, str | None] | None = self.execute(select).fetchone()
        return row

    def append(self, body: bytes, id: str | None = None, mark: str | None = None) -> int:
        position = self.draft(body, id, mark)
        self.confirm()
        return position

    def draft(self, body: bytes, id: str | None, mark: str | None) -> int:
        """An append that can be taken back. Call `confirm` or `retract` before the lock is released."""
        self._board[LAST_WRITER], self._written, self._promised = self._token, None, b""
        final = not self._db.in_transaction
        if self._board[LISTENING]:
            if self._board[NEWEST_LISTENER] != self._newest_listener:
                self._find_listeners()
            if final and len(body) <= SMALL_BYTES:
                self._promised = b"%d:%b" % (len(body), body)
            self._ring(COMING if self._promised else RING)
            self._board[LISTENING] = False
        position = super().append(body, id, mark)
        self._written = (position, mark) if final else None
        return position

    def confirm(self) -> None:
        if self._promised:
            self._ring(self._promised)

    def retract(self, position: int) -> None:
        self._written = None
        if self._promised:
            self._ring(RING)
        self.execute("DELETE FROM entries WHERE position = ?", (position,))

    def set_mark(self, position: int, mark: str) -> None:
        self._board[LAST_WRITER], self._written = self._token, None
        self.execute("UPDATE entries SET mark = ? WHERE position = ?", (mark, position))

    def listen(self) -> None:
        """Make `sleep` end at the next append."""
        if self._bell is None:
            try:
                os.mkfifo(self._bell_path, 0o600)
            except OSError as error:
                raise self._explain(error) from error
            # Open for writing too: a pipe without a writer is always ready.
            self._bell = os.open(self._bell_path, os.O_RDWR | os.O_NONBLOCK)
            self._poll.register(self._bell, select.POLLIN)
            self._board[NEWEST_LISTENER] = self._token
        self._board[LISTENING] = True
        self._drain()

    def heard(self) -> bytes | None:
        """The body of the first entry that was appended since `listen`, if the pipe holds that and nothing else."""
        if (sound := self._drain()) == COMING and self._poll.poll(COMING_MILLISECONDS):
            sound += self._drain()
        head, _, body = sound.partition(b":")
        return body if head == b"%b%d" % (COMING, len(body)) else None

    def sleep(self, seconds: float, socket: int | None = None) -> bool:
        """Block until the bell rings or `socket` has data, and say whether it was the socket alone."""
        poll = select.poll()
        for descriptor in (self._bell, socket):
            if descriptor is not None:
                poll.register(descriptor, select.POLLIN)
        ready = poll.poll(max(seconds, 0) * 1000)
        return len(ready) == 1 and ready[0][0] == socket

    def close(self) -> None:
        self._hang_up()
        if self._bell is not None:
            self._bell_path.unlink(missing_ok=True)
            os.close(self._bell)
        self._board.close()
        self.lock.close()
        super().close()

    def _drain(self) -> bytes:
        try:
            return b"" if self._bell is None else bytes(self._buffer[: os.readv(self._bell, [self._buffer])])
        except BlockingIOError:
            return b""

    def _ring(self, sound: bytes) -> None:
        for bell in self._bells:
            try:  # noqa: SIM105 (`suppress` would slow each wake)
                os.write(bell, sound)
            except (BlockingIOError, BrokenPipeError):  # rung already, or gone
                pass

    def _find_listeners(self) -> None:
        self._hang_up()
        for path in self._bell_path.parent.glob("*.bell"):
            try:
                self._bells.append(os.open(path, os.O_WRONLY | os.O_NONBLOCK))
            except OSError as error:
                if error.errno not in (errno.ENXIO, errno.ENOENT):
                    raise
                path.unlink(missing_ok=True)  # its listener was killed
        self._newest_listener = self._board[NEWEST_LISTENER]

    def _hang_up(self) -> None:
        while self._bells:
            os.close(self._bells.pop())
