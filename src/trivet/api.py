"""trivet from Python."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TypedDict, Unpack

from trivet.errors import SetupError
from trivet.records.events import Event
from trivet.records.settings import Part
from trivet.settings import load_settings
from trivet.settings.task import check_task
from trivet.tools.approval import Ask
from trivet.views.result import Result, read_result
from trivet.workflows.run import start
from trivet.workflows.session import Frontend


class Options(TypedDict, total=False):
    """The settings, named as in trivet.toml. Here they take the place of flags."""

    model: str
    planner: str
    generator: str
    evaluator: str
    models: Mapping[str, Mapping[str, object]]
    text_tools: bool
    prompt: Mapping[str, str | Path]
    without: Sequence[Part]
    check: str | Sequence[str]
    hidden_check: str | Sequence[str]
    allow_test_change: str | Sequence[str]
    serve: str
    rubric: str | Path
    rounds: int
    max_cost: float
    max_time: float | str
    command_timeout: float | str
    yes: bool
    commit: bool
    sandbox: bool
    network: bool
    allow_service: str | Sequence[str]
    allow_read: str | Path | Sequence[str | Path]
    env_file: str | Path


def run(
    task: str,
    root: str | os.PathLike[str] = ".",
    *,
    on_event: Callable[[Event], None] = lambda event: None,
    ask: Ask | None = None,
    **options: Unpack[Options],
) -> Result:
    """Take a task to its end, as `trivet run` does, and print nothing.

    Pass `yes=True`, or `ask` to answer each approval. A run that does not pass still returns its result. Wrong usage
    or set-up raises SetupError. Ctrl-C is recorded, so that the run can be resumed, and then raised again.
    """
    if _first_process() != os.getpid():
        raise SetupError(
            "This process was forked after a run, and lacks the threads that trivet started. "
            'Use threads, or multiprocessing.get_context("spawn").'
        )
    workspace = Path(root).expanduser().resolve()
    settings = load_settings(workspace, options, warnings.warn)
    result = read_result(start(workspace, check_task(task), settings, Frontend(on_event, ask)))
    if result.status == "interrupted":
        raise KeyboardInterrupt
    return result


@cache
def _first_process() -> int:
    return os.getpid()
