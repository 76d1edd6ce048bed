"""Writing to the user, whose pipe may close, whose disk may fill and whose terminal may hang up at any moment."""

import errno
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TextIO, cast

from trivet.errors import SetupError
from trivet.views.lines import Line, plain, visible

if TYPE_CHECKING:
    from trivet.views.screen import Screen

NOBODY_IS_READING = (errno.EPIPE, errno.EIO, errno.EBADF)


class Output:
    """Only a result that is lost to its reader is an error. Progress that cannot be shown never stops a run."""

    def __init__(self, file: TextIO | None, *, holds_result: bool = False) -> None:
        self._file = file  # None: the descriptor was closed before trivet started
        self._holds_result = holds_result
        self.encoding = file.encoding if file else "utf-8"

    def show(self, lines: Iterable[Line]) -> None:
        if self.is_screen:
            self.screen().show(lines)
        else:
            self.write(plain(lines))

    def screen(self) -> "Screen":
        from trivet.views.screen import Screen

        return Screen(cast(TextIO, self))

    @property
    def is_screen(self) -> bool:
        return self.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")

    def isatty(self) -> bool:
        return bool(self._file and self._file.isatty())

    def write(self, content: str | bytes) -> None:
        if not self._file:
            return
        try:
            self._file.buffer.write(content.encode(self.encoding, "replace") if isinstance(content, str) else content)
            self._file.flush()
        except OSError as error:
            # Or else Python would try the rest again on its way out, complain, and change the exit code.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._file.fileno())
            if self._holds_result and error.errno not in NOBODY_IS_READING:
                raise SetupError(f"Cannot write the output: {error.strerror}.") from None

    def flush(self) -> None:
        self.write(b"")


def stdout() -> Output:
    return Output(sys.stdout, holds_result=True)


def stderr() -> Output:
    return Output(sys.stderr)


def show(lines: Iterable[Line]) -> None:
    stdout().show(lines)


def show_json(value: object) -> None:
    import json

    import msgspec

    stdout().write(f"{json.dumps(msgspec.to_builtins(value))}\n")


def warn(text: str) -> None:
    stderr().write(f"trivet: {visible(text)}\n")


def write_new(file: Path, pieces: Iterable[str]) -> None:
    """All of it or nothing, and never over another file."""
    try:
        stream = file.open("x", encoding="utf-8")
    except FileExistsError:
        raise SetupError(f"{file} is there already, and was left as it is. Name another file.") from None
    try:
        with stream:
            stream.writelines(pieces)
    except BaseException:
        file.unlink()
        raise
