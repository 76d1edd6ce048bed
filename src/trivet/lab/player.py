"""The process in which one attempt's run takes place: `python -m trivet.lab.player`, in the workspace."""

import os
import signal
import sys
import threading
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from trivet.errors import SetupError
from trivet.lab.arms import is_priced
from trivet.lab.lone import work_alone
from trivet.models.model import ContextOverflow, ModelError
from trivet.records.settings import Settings
from trivet.roles.stage import Stage
from trivet.workflows.run import opened, work_through
from trivet.workflows.session import Conclusion, Frontend, conclude

EXIT_SETUP = 2


class Order(Struct, frozen=True):
    prompt: str
    settings: Settings
    lone: bool
    conceal: tuple[str, ...]
    allowance: float | None


class Outage(Exception):
    """A model could not be asked, which says nothing about the arm."""


def play(order: Order) -> None:
    def work(stage: Stage) -> Conclusion:
        try:
            return work_alone(stage) if order.lone else work_through(stage)
        except ContextOverflow:
            raise
        except ModelError as error:
            raise Outage(str(error)) from None

    settings = order.settings
    if order.allowance and is_priced(settings):
        settings = structs.replace(settings, max_cost=order.allowance)
    with opened(Path.cwd(), order.prompt, settings, Frontend(), list(map(Path, order.conceal))) as stage:
        conclude(stage, work)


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
    except (SetupError, Outage) as error:
        print(error, file=sys.stderr)
        sys.exit(EXIT_SETUP)
