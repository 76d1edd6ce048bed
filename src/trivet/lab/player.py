"""The process in which one attempt's run takes place: `python -m trivet.lab.player`, in the workspace."""

import os
import signal
import sys
import threading
from pathlib import Path

import msgspec
from msgspec import Struct

from trivet.errors import SetupError
from trivet.lab.lone import work_alone
from trivet.records.settings import Settings
from trivet.workflows.run import opened, start
from trivet.workflows.session import Frontend, conclude

EXIT_SETUP = 2


class Order(Struct, frozen=True):
    prompt: str
    settings: Settings
    lone: bool
    conceal: tuple[str, ...]


def play(order: Order) -> None:
    run = Path.cwd(), order.prompt, order.settings, Frontend(), list(map(Path, order.conceal))
    if not order.lone:
        start(*run)
        return
    with opened(*run) as stage:
        conclude(stage, work_alone)


def _interrupt_at_end_of_input() -> None:
    """So the run stops spending when the bench stops, however that stops."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGINT)


if __name__ == "__main__":
    order = msgspec.json.decode(sys.stdin.buffer.readline(), type=Order)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts out ignoring it
    threading.Thread(target=_interrupt_at_end_of_input, daemon=True).start()
    try:
        play(order)
    except SetupError as error:
        print(error, file=sys.stderr)
        sys.exit(EXIT_SETUP)
