"""A progress bar on stderr. Where that is no terminal, each step's line says how far along it is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import TextIO, cast

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from trivet.cli.output import stderr
from trivet.views.lines import Line, plain

Advance = Callable[[Line | None, str], None]  # what to say of the step, and the bar's new title


@contextmanager
def progress_bar(title: str, total: int, done: int = 0) -> Iterator[Advance]:
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    console = Console(file=cast(TextIO, stderr()), markup=False, emoji=False, highlight=False)
    steps = count(done + 1)
    with Progress(
        *columns,
        console=console,
        disable=not stderr().is_screen,
        transient=True,
        refresh_per_second=2,
        speed_estimate_period=24 * 3600,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        task = bar.add_task(title, total=total, completed=done)

        def advance(line: Line | None, title: str) -> None:
            bar.update(task, completed=(step := next(steps)), description=title)
            if line:
                console.out(plain([line._replace(label=f"{step}/{total}")]), end="")

        yield advance
