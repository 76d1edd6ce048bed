"""What `run`, `resume` and `verify` share: watching a run, and ending with its result."""

import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NoReturn

from trivet.cli.keyboard import find_keyboard
from trivet.cli.output import show_json, stderr, stdout
from trivet.log.journal import Journal
from trivet.records.events import Answered, Asked, Event
from trivet.views.lines import Line, plain
from trivet.views.narration import Narrator
from trivet.views.progress import Progress
from trivet.views.result import read_result
from trivet.views.summary import summary
from trivet.workflows.session import Frontend

STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP)


class PlainView:
    def __init__(self) -> None:
        self._narrator = Narrator()

    def prime(self, event: Event) -> None:
        self._narrator.tell(event)

    def on_event(self, event: Event) -> None:
        if lines := self._narrator.tell(event):
            stderr().write(plain(lines))

    def pause(self) -> None:
        pass


class LiveView(PlainView):
    def __init__(self) -> None:
        super().__init__()
        self._progress = Progress()
        self._screen = stderr().screen()

    def prime(self, event: Event) -> None:
        super().prime(event)
        self._progress.add(event)

    def on_event(self, event: Event) -> None:
        self._progress.add(event)
        if lines := self._narrator.tell(event):
            self._screen.show(lines)
        self._screen.go_live(self._progress)

    def pause(self) -> None:
        self._screen.stop_live()


@contextmanager
def watching(earlier: Path | None = None) -> Iterator[Frontend]:
    """Show a run's progress on stderr. `earlier` is the folder of a run that is being resumed."""
    view = LiveView() if stderr().is_screen else PlainView()
    if earlier:
        with closing(Journal(earlier)) as journal:
            for event in journal:
                view.prime(event)

    def ask(question: Asked) -> Answered:
        assert keyboard
        view.pause()
        return keyboard.approve(question)

    keyboard = find_keyboard()
    try:
        with _stopped_by_signals():
            yield Frontend(view.on_event, ask if keyboard else None)
    finally:
        view.pause()


def finish(folder: Path, as_json: bool, postscript: Sequence[Line] = ()) -> NoReturn:
    result = read_result(folder)
    if stderr().is_screen:
        stderr().show([Line(depth=0), Line("─" * 40, "faint", 0)])
    (stderr() if as_json else stdout()).show([*summary(result), *postscript])
    if as_json:
        show_json(result)
    sys.exit(result.exit_code)


@contextmanager
def _stopped_by_signals() -> Iterator[None]:
    stopping = False

    def stop(*_: object) -> None:
        # A closing terminal sends its signal twice, and the second must not cut short the run's last records.
        nonlocal stopping
        if not stopping:
            stopping = True
            raise KeyboardInterrupt

    heeded = [number for number in STOP_SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]  # as under nohup
    before = {number: signal.signal(number, stop) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            if not stopping:
                signal.signal(number, handler)
