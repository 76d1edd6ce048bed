"""The asynchronous side: ACP on a CLI's stdio, and MCP for the turn's tools. All that they hear goes to one inbox."""

import asyncio
import logging
import queue
import socket
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from acp import RequestError
from acp.connection import Connection

from trivet.agents.acp.wire import Fault, Json, dig

LONGEST_LINE = 1 << 26

T = TypeVar("T")

# A broken connection is told as a Fault. With no handler, the SDK would print its traceback too.
logging.getLogger("acp").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Heard:
    method: str
    params: Json
    answer: Future[Any] = field(default_factory=Future)


class _BoundedLines(asyncio.StreamReader):
    """The SDK would go on past the limit, and gather a line of any length."""

    overrun = False

    async def readuntil(self, separator: Any = b"\n") -> bytes:
        try:
            return await super().readuntil(separator)
        except asyncio.LimitOverrunError:
            self.overrun = True
            return b""


class Link:
    def __init__(self, stdin: socket.socket, stdout: socket.socket) -> None:
        self.inbox: queue.SimpleQueue[Heard | Future[Any]] = queue.SimpleQueue()  # with each request that has ended
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._connection = self.start(self._connect(stdin, stdout)).result()

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def request(self, method: str, params: Json) -> Future[Json]:
        pending = self.start(self._request(method, params))
        pending.add_done_callback(self.inbox.put)
        return pending

    def notify(self, method: str, params: Json) -> None:
        self.start(self._connection.send_notification(method, params))

    async def ask(self, method: str, params: Json) -> Any:
        self.inbox.put(heard := Heard(method, params))
        return await asyncio.shield(asyncio.wrap_future(heard.answer))

    def close(self) -> None:
        self.start(self._close()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _connect(self, stdin: socket.socket, stdout: socket.socket) -> Connection:
        _, writer = await asyncio.open_connection(sock=stdin)
        self._reader = reader = _BoundedLines(LONGEST_LINE)
        incoming, _ = await self._loop.create_connection(lambda: asyncio.StreamReaderProtocol(reader), sock=stdout)
        self._ends = writer.transport, incoming
        # The SDK's typed client drops the usage and the errors that vendors put in fields of their own.
        return Connection(self._hear, writer, reader)

    async def _request(self, method: str, params: Json) -> Json:
        try:
            answer = await self._connection.send_request(method, params)
        except RequestError as error:
            raise Fault(f"{error} {error.data or ''}".strip(), error.code, error.data) from None
        except OSError:
            too_long = f"It sent a message of more than {LONGEST_LINE >> 20} MiB."
            raise Fault(too_long if self._reader.overrun else "It stopped.") from None
        return answer if isinstance(answer, dict) else {}

    async def _hear(self, method: str, params: Any, is_notification: bool) -> Any:
        if is_notification:
            if method == "session/update" and isinstance(dig(params, "update"), dict):
                self.inbox.put(Heard(method, params))
            return None
        if method != "session/request_permission":
            raise RequestError.method_not_found(method)
        if not (isinstance(dig(params, "toolCall"), dict) and isinstance(params.get("options"), list)):
            raise RequestError.invalid_params()
        return await self.ask(method, params)

    async def _close(self) -> None:
        for end in self._ends:
            end.abort()
        with suppress(OSError):
            await self._connection.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
