"""An append-only stream in Redis, whose oldest entries move to compressed blocks.

An entry's id in Redis is its *mark*: its position, and a hash of every entry id up to it. A mark thus names one exact
history, and a Redis that lost data cannot hold a mark from after the loss unless it holds all that came before.
"""

import hashlib
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from trivet.errors import SetupError
from trivet.log.sqlite import NewerFormat
from trivet.log.wire import Wire

Entry = tuple[str, bytes]  # id, body
Reply = tuple[list[Entry], bool] | None

FORMAT = 1
START = "0-0"
NO_NEWS: Reply = ([], True)
PAGE = 100  # entries in one block of the archive, and about as many in one reply
BATCH_BYTES = 1 << 20  # about the most in one request or reply: the server does nothing else while a script copies it

# Answers with the entries after a mark, or with nil if the stream does not hold that mark. A full page ends with
# 'more'. Otherwise it also appends the offered entries that are not among them. The caller knows everything up to its
# mark, so this is enough to store each id once, however often a call is repeated. ARGV[2] is the mark that a lone
# offered entry gets if nothing came before it, which spares the usual call a fifth of its time.
EXCHANGE = f"""
local stream, archive, mark = KEYS[1], KEYS[2], ARGV[1]
local found = redis.call('XRANGE', stream, mark, '+', 'COUNT', '2')
if #ARGV == 4 and #found == 1 and found[1][1] == mark then
  redis.call('XADD', stream, ARGV[2], 'id', ARGV[3], 'body', ARGV[4])
  return {{}}
end
if mark ~= '{START}' then
  if not found[1] or table.remove(found, 1)[1] ~= mark then return nil end
elseif found[1] and not found[1][1]:find('^1%-') then
  if redis.call('EXISTS', archive) == 1 then return nil end
  redis.call('DEL', stream) -- its beginning was evicted, so let the members refill it
  found = {{}}
elseif not found[1] then
  redis.call('DEL', archive)
end
local held, size, step = {{}}, 0, found
found = {{}}
while step[1] do
  for _, entry in ipairs(step) do
    mark, size, found[#found + 1] = entry[1], size + #(entry[2][4] or ''), entry
    held[entry[2][2]] = true
  end
  if #found >= {PAGE} or size >= {BATCH_BYTES} then
    found[#found + 1] = 'more'
    return found
  end
  step = redis.call('XRANGE', stream, '(' .. mark, '+', 'COUNT', '8')
end
for i = 3, #ARGV, 2 do
  if not held[ARGV[i]] then
    local digest = redis.sha1hex(mark .. ARGV[i]):sub(1, 11)
    mark = string.format('%d-%d', mark:match('^%d+') + 1, tonumber(digest, 16))
    redis.call('XADD', stream, mark, 'id', ARGV[i], 'body', ARGV[i + 1])
  end
end
return found
"""

# Archives and trims in one step, unless somebody else has trimmed meanwhile.
ARCHIVE = f"""
local last = redis.call('XRANGE', KEYS[1], ARGV[1], ARGV[1])[1]
local first = redis.call('XRANGE', KEYS[1], '-', '+', 'COUNT', 1)[1]
if not last or last[1]:match('^%d+') - first[1]:match('^%d+') ~= {PAGE - 1} then return end
redis.call('XADD', KEYS[2], ARGV[1], 'block', ARGV[2])
redis.call('XTRIM', KEYS[1], 'MAXLEN', redis.call('XLEN', KEYS[1]) - {PAGE})
"""


def mark_after(mark: str, entries: Sequence[Entry]) -> str:
    for id, _ in entries:
        digest = hashlib.sha1((mark + id).encode(), usedforsecurity=False).hexdigest()[:11]
        mark = f"{position_of(mark) + 1}-{int(digest, 16)}"
    return mark


def position_of(mark: str) -> int:
    return int(mark.partition("-")[0])


def key_of(stream: str, part: str) -> str:
    return f"trivet:{FORMAT}:{{{stream}}}:{part}"


class RedisStream:
    def __init__(self, url: str, name: str) -> None:
        self._url = url
        self._stream, self._archive = key_of(name, "log"), key_of(name, "archive")
        self._format = f"trivet:{{{name}}}:format"  # the one key that every release looks at
        self._wire = Wire(url)
        self._waiting: Wire | None = None
        self._script = b""

    def connect(self) -> None:
        if not self._script:
            self._check_format()
            self._script = self._wire.call("SCRIPT", "LOAD", EXCHANGE)

    def disconnect(self) -> None:
        self._script = b""
        self._wire.close()
        self.stop_waiting()

    def exchange(self, mark: str, offered: Sequence[Entry] = ()) -> Reply:
        """The entries after `mark`, and whether they reach the end. Only then was `offered` appended.

        None means that Redis does not hold the history that `mark` names.
        """
        self.start_exchange(mark, offered)
        return self.finish_exchange(mark)

    def start_exchange(self, mark: str, offered: Sequence[Entry]) -> str:
        """Returns the mark that the first offered entry gets if there is no news."""
        expected = mark_after(mark, offered[:1])
        flat = [part for entry in offered for part in entry]
        self._wire.send("EVALSHA", self._script, b"2", self._stream, self._archive, mark, expected, *flat)
        return expected

    def finish_exchange(self, mark: str) -> Reply:
        found = self._wire.receive()
        if found == []:
            return NO_NEWS
        if found is not None:
            more = found[-1] == b"more"
            return self._entries(found[:-1] if more else found), not more
        if (archived := self._read_archive(mark)) is not None:
            return archived, False
        self._check_format()  # a newer release may have moved the entries, and a refill would split the channel
        return None

    def start_waiting(self, mark: str, seconds: float) -> int:
        """Ask for what comes after `mark`. The socket that this returns is ready when `finish_waiting` has it."""
        self._waiting = self._waiting or Wire(self._url)
        self._waiting.send("XREAD", "COUNT", PAGE, "BLOCK", int(seconds * 1000), "STREAMS", self._stream, mark)
        return self._waiting.fileno()

    def finish_waiting(self) -> tuple[list[Entry], str]:
        """The entries that came, and the mark of the last."""
        if not (reply := self._waiting and self._waiting.receive()):
            return [], START
        found = reply[0][1]
        return self._entries(found), found[-1][0].decode()

    def stop_waiting(self) -> None:
        if self._waiting:
            self._waiting.close()

    def length(self) -> int:
        return int(self._wire.call("XLEN", self._stream))

    def oldest(self) -> tuple[list[Entry], str] | None:
        """The oldest block, and the mark of its last entry."""
        found = self._wire.call("XRANGE", self._stream, "-", "+", "COUNT", PAGE)
        return (self._entries(found), found[-1][0].decode()) if len(found) == PAGE else None

    def archive(self, block: Sequence[Entry], mark: str) -> None:
        packed = zlib.compress(msgspec.msgpack.encode(block))
        self._wire.call("EVAL", ARCHIVE, 2, self._stream, self._archive, mark, packed)

    def _check_format(self) -> None:
        stored = self._wire.call("GET", self._format)
        if stored is None:
            with suppress(SetupError):  # a server that takes no writes can still be read
                self._wire.call("SETNX", self._format, FORMAT)
        elif not stored.isdigit():
            raise SetupError(f"{self._format} holds a value that is not trivet's. Use another --channel.")
        elif int(stored) > FORMAT:
            raise NewerFormat(f"the channel in Redis ({self._format})", int(stored), FORMAT)

    def _read_archive(self, mark: str) -> list[Entry] | None:
        blocks = self._wire.call("XRANGE", self._archive, f"{position_of(mark) + 1}-0", "+", "COUNT", 1)
        if blocks:
            last, (_, packed) = blocks[0]
            block = msgspec.msgpack.decode(zlib.decompress(packed), type=list[Entry])
            entries = block[position_of(mark) % PAGE :]
        else:  # `mark` may be the last that was archived
            found = self._wire.call("XRANGE", self._stream, "-", "+", "COUNT", 1)
            if not found:
                return None
            last, entries = found[0][0], self._entries(found)
        return entries if mark_after(mark, entries) == last.decode() else None

    def _entries(self, found: list[Any]) -> list[Entry]:
        try:
            return [(id.decode(), body) for _, (_, id, _, body) in found]
        except ValueError:
            raise SetupError(f"{self._stream} holds entries that are not trivet's. Use another --channel.") from None
