"""Being the only live process under a name, on this machine and on others. A crash gives the name up."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from trivet.channel.address import Address
from trivet.errors import SetupError
from trivet.log.locks import FileLock

HANDOVER_SECONDS = 1.0  # a client that restarts its server may start the new one first


@contextmanager
def hold(address: Address, name: str, refusal: str) -> Iterator[None]:
    with ExitStack() as stack:
        attempts = [stack.enter_context(closing(FileLock(address.folder() / f"{name}.claim"))).take_if_free]
        if address.url:
            from trivet.log.presence import Presence

            attempts.append(stack.enter_context(closing(Presence(address.url, address.name, name))).take_if_free)
        deadline = time.monotonic() + HANDOVER_SECONDS
        while not all(take() for take in attempts):
            if time.monotonic() > deadline:
                raise SetupError(f"{refusal}. Stop it, or choose another name with --as.")
            time.sleep(HANDOVER_SECONDS / 10)
        yield
