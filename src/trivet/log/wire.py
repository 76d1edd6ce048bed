"""One connection to Redis, whose failures are sorted into outages and mistakes. No message holds the password."""

import re
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from trivet.errors import MissingExtra, SetupError

try:
    import hiredis
    import redis
except ModuleNotFoundError:
    raise MissingExtra("a Redis URL", "redis") from None

CONNECT_SECONDS = 2
REPLY_SECONDS = 3
PIECE_BYTES = 64 << 10  # the time-out covers a whole write, so a long one goes in pieces, or a slow link never ends it
INVALID_URL = (
    "the Redis URL is not valid. Write redis://[USER][:PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS, "
    "and percent-encode the password."
)

# redis-py has no class for these codes. UNBLOCKED ends a wait on a server that turns into a replica.
PASSING = re.compile(r"(BUSY|UNBLOCKED) ")
NO_CLUSTER = "Redis Cluster is not supported: give the URL of a single server."
# By the server's words, because before version 7 an error inside a script has no code of its own.
CURES = {
    "maxmemory": "Free some memory there, or raise maxmemory.",
    "read only replica": "Give the URL of the primary.",
    "MISCONF": "See the server's log: its disk may be full.",
    "WRONGTYPE": "Something else uses trivet's keys. Use another --channel, or another database.",
    "permissions|can't (run|access)|ACL": "Allow this user ~trivet:* +@stream +@scripting +@string +@keyspace.",
    "[Uu]nknown (Redis )?command": "The channel needs Redis 6.2 or later, or Valkey, with streams and scripts.",
    "cluster mode": NO_CLUSTER,
}


class Outage(Exception):
    """Redis cannot be reached now, and may be later."""


class Wire:
    """redis-py's connection without its client, which cannot wait on a socket and a pipe at once."""

    def __init__(self, url: str) -> None:
        try:
            if url.count("@") != urlsplit(url).netloc.count("@"):
                raise ValueError  # a part of the password would be taken for the host, and printed
            timeouts = {"socket_connect_timeout": CONNECT_SECONDS, "socket_timeout": REPLY_SECONDS}
            pool = redis.ConnectionPool.from_url(url.strip(), protocol=2, **timeouts)
            pool.connection_kwargs.update(protocol=2, decode_responses=False)
            self._connection: Any = pool.make_connection()
        except (ValueError, TypeError, redis.RedisError):
            raise SetupError(INVALID_URL) from None
        self.database: int = pool.connection_kwargs.get("db", 0)
        for option in ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile"):  # or a missing one would pass for an outage
            if (file := pool.connection_kwargs.get(option)) and not Path(file).is_file():
                raise SetupError(f"the Redis URL's {option} is {file}, and there is no such file.")

    def call(self, *command: str | bytes | int) -> Any:
        self.send(*command)
        return self.receive()

    def send(self, *command: str | bytes | int) -> None:
        pack: Any = hiredis.pack_command  # quicker than redis-py's own; its stub takes one argument only
        try:
            pieces = [packed := pack(command)]
            if len(packed) > PIECE_BYTES:
                pieces = [memoryview(packed)[at : at + PIECE_BYTES] for at in range(0, len(packed), PIECE_BYTES)]
            self._connection.send_packed_command(pieces, check_health=False)
        except redis.RedisError as error:
            raise _classify(error) from None
        except (ValueError, TypeError, AttributeError):  # redis-py tries most of a URL only when it connects
            raise SetupError(INVALID_URL) from None

    def receive(self) -> Any:
        try:
            return self._connection.read_response()
        except redis.RedisError as error:
            raise _classify(error) from None

    def fileno(self) -> int:
        return int(self._connection._sock.fileno())

    def close(self) -> None:
        self._connection.disconnect()


def _classify(error: redis.RedisError) -> Exception:
    # redis-py reports a refused password and a refused certificate as connection errors.
    if isinstance(error, redis.AuthenticationError):
        return SetupError("Redis refused the user name or password. Correct them in --url or TRIVET_URL.")
    cause = error.__context__
    if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError | ssl.SSLZeroReturnError):
        return SetupError(f"TLS to Redis failed: {cause}. For a private authority, add ?ssl_ca_certs=FILE to the URL.")
    codes = redis.exceptions
    if isinstance(error, codes.ConnectionError | codes.TimeoutError | codes.NoScriptError | codes.MasterDownError):
        return Outage(str(error))  # LOADING is a connection error
    if PASSING.match(str(error)):
        return Outage(str(error))
    if isinstance(error, codes.AskError | codes.ClusterDownError | codes.ClusterCrossSlotError | codes.TryAgainError):
        return SetupError(NO_CLUSTER)
    # A server without AUTH quotes that command's arguments, and a script's error ends with its hash.
    words = re.split(r", with args| script: \w{40}", str(error))[0].rstrip(". ")
    cure = next((cure for pattern, cure in CURES.items() if re.search(pattern, words)), "")
    return SetupError(f"Redis refused the request: {words}. {cure}".strip())
