"""The task, as an argument, a file or standard input."""

import re
import sys
from pathlib import Path

from trivet.errors import SetupError
from trivet.inputs import MB, check_size

LONGEST_TASK = 2 * MB  # more than the widest window holds


def read_task(argument: str | None, file: Path | None = None) -> str:
    if argument is not None and file is not None:
        raise SetupError("Give the task once: as an argument or with --task-file.")
    if argument == "-" or file == Path("-"):
        return _decode(sys.stdin.buffer.read(LONGEST_TASK + 1) if sys.stdin else b"", "The task on standard input")
    if file is not None:
        try:
            with file.open("rb") as stream:
                return _decode(stream.read(LONGEST_TASK + 1), f"The task in {file}")
        except OSError as error:
            raise SetupError(f"Cannot read the task in {file}: {error.strerror}.") from None
    if argument is None:
        raise SetupError('Say what to do: trivet run "your task", or --task-file FILE, or - for standard input.')
    return check_task(argument)


def check_task(text: str) -> str:
    return _decode(text.encode(errors="surrogatepass"), "The task")


def _decode(content: bytes, subject: str) -> str:
    check_size(len(content), LONGEST_TASK, subject, "Put the bulk in a file, and name it in the task.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise SetupError(f"{subject} is not UTF-8 text. Save it as UTF-8.")
    if not text.strip():
        raise SetupError(f"{subject} is empty. Say what should be done.")
    return re.sub(r"\r\n?", "\n", text).strip()
