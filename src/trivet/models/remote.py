"""A model behind an API: loading its SDK in the background, waiting, and trying again."""

import asyncio
import gc
import random
import sys
import threading
import time
from collections import Counter
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any, Protocol, TypeVar

from msgspec.structs import replace

from trivet.errors import LimitReached
from trivet.models.failures import Failure, Kind
from trivet.models.history import with_unique_ids
from trivet.models.model import Request
from trivet.models.providers import Endpoint
from trivet.records.messages import Reply

T = TypeVar("T")

LONGEST_BACKOFF = 30
RATE_LIMIT_PATIENCE = 5  # times the retries of an outage, because a rate limit ends by itself


class Backend(Protocol):
    """One attempt at a time, through one SDK."""

    @property
    def window(self) -> int: ...

    @property
    def priced(self) -> bool: ...

    async def send(self, request: Request) -> Reply:
        """Raises Failure unless the reply arrived whole."""


class RemoteModel:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._loading = _loader().submit(_connect, endpoint)
        self._reached = False

    @property
    def window(self) -> int:
        return self._backend().window

    @property
    def priced(self) -> bool:
        return self._backend().priced

    def complete(self, request: Request) -> Reply:
        failures: Counter[Kind] = Counter()
        wasted = 0.0
        while True:
            try:
                reply = _run(self._backend().send(request), request.deadline)
            except Failure as error:
                failure = error
                wasted += error.cost_usd or 0
            else:
                self._reached = True
                if wasted:
                    reply = replace(reply, usage=replace(reply.usage, cost_usd=wasted + (reply.usage.cost_usd or 0)))
                return with_unique_ids(reply, request.messages)
            # Outside the handler, so that no SDK error, which may quote the key, is chained to ours.
            if failure.kind is Kind.UNREACHABLE and self._reached:
                failure.kind = Kind.OUTAGE
            failures[failure.kind] += 1
            if failures[failure.kind] > self._retries(failure.kind):
                raise failure.as_error(self._endpoint)
            self._wait(failure, failures.total(), request)

    def _backend(self) -> Backend:
        if error := self._loading.exception():
            failure = Failure(Kind.NO_CLIENT, f"its client could not start: {error!r}")
            raise failure.as_error(self._endpoint)
        return self._loading.result()

    def _retries(self, kind: Kind) -> int:
        retries = self._endpoint.options.retries
        allowed = {
            Kind.RATE_LIMIT: retries * RATE_LIMIT_PATIENCE,
            Kind.OUTAGE: retries,
            Kind.UNREACHABLE: min(retries, 1),
        }
        return allowed.get(kind, 0)

    def _wait(self, failure: Failure, attempt: int, request: Request) -> None:
        backoff = min(2 ** (attempt - 1), LONGEST_BACKOFF) * random.uniform(0.5, 1)
        seconds = backoff if failure.retry_after is None else max(0, failure.retry_after)
        reason = failure.describe(self._endpoint)
        if time.monotonic() + seconds >= request.deadline:
            raise LimitReached(f"{reason}. The next try, in {seconds:.0f} s, would pass the time limit.")
        request.on_wait(seconds, reason)
        time.sleep(seconds)


def _connect(endpoint: Endpoint) -> Backend:
    with _collector_paused() if endpoint.provider.sdk not in sys.modules else nullcontext():
        if endpoint.provider.name == "ollama":
            from trivet.models.ollama import OllamaBackend

            return OllamaBackend(endpoint)
        if endpoint.provider.name == "openai-chat":
            from trivet.models.chat import ChatBackend

            return ChatBackend(endpoint)

        from trivet.models.direct import DirectBackend

        return DirectBackend(endpoint)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """An SDK's classes live until exit. Searching them for garbage would slow the import, the run and the exit."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()


def _run(work: Coroutine[Any, Any, T], deadline: float) -> T:
    remaining = min(deadline - time.monotonic(), threading.TIMEOUT_MAX)
    if remaining <= 0:
        work.close()
        raise LimitReached("The time limit was reached.")
    left: Future[None] = Future()  # made first, because Ctrl-C may land before the work's own future is handed back
    try:
        return asyncio.run_coroutine_threadsafe(_until(left, work), _event_loop()).result(remaining)
    except TimeoutError:
        raise LimitReached("The time limit was reached while the model was answering.") from None
    finally:
        left.set_result(None)


async def _until(left: Future[None], work: Coroutine[Any, Any, T]) -> T:
    """Cancelling closes the stream, so that the provider stops generating."""
    task = asyncio.create_task(work)
    left.add_done_callback(lambda _: task.get_loop().call_soon_threadsafe(task.cancel))
    return await task


@cache
def _loader() -> ThreadPoolExecutor:
    """One thread, because two that import one package can deadlock, and joined at exit, so no import is cut short."""
    return ThreadPoolExecutor(1, "trivet-import")


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """On a thread of its own, so that the caller may have a running loop, and Ctrl-C never lands inside an SDK."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="trivet-models", daemon=True).start()
    return loop
