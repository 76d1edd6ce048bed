"""Staying on the channel: a command that is woken for new messages, or a person who reads and types."""

import math
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NoReturn

from trivet.channel.channel import Channel
from trivet.channel.messages import MAX_TEXT_BYTES, Message, Page, encode
from trivet.errors import SetupError

QUIET_SECONDS = 1.0  # a burst ends with this much silence,
BURST_SECONDS = 5.0  # or after this long
BURST_MESSAGES = 10_000
LONGEST_RETRY_SECONDS = 300


def wake(channel: Channel, member: str, command: str, folder: Path, report: Callable[[str], None]) -> NoReturn:
    """Run `command` for each burst, with the page on stdin. Its messages come again until it exits 0."""
    pause = 1
    with channel.claim(member, "watcher"):
        while True:
            page = next_burst(channel, member)
            stdin = encode(page) + b"\n"
            code = subprocess.run(command, shell=True, cwd=folder, input=stdin).returncode
            if code == 0:
                channel.acknowledge(member, page.messages[-1].id)
                pause = 1
            else:
                report(f"the command exited {code}, so nothing was acknowledged. It runs again in {pause} s.")
                time.sleep(pause)
                pause = min(2 * pause, LONGEST_RETRY_SECONDS)


def converse(channel: Channel, member: str, after: str | None, report: Callable[[str], None]) -> Iterator[Message]:
    """Everybody's messages as they land, while the lines on stdin are sent. What is shown is acknowledged."""
    channel.join(member)
    threading.Thread(target=_send_lines, args=(Channel(channel.address), member, report), daemon=True).start()
    for message in channel.follow(after=after):
        yield message
        if message.is_for(member) and channel.receive(member, limit=1, peek=True).messages == [message]:
            channel.acknowledge(member, message.id)


def _send_lines(channel: Channel, member: str, report: Callable[[str], None]) -> None:
    # Unbuffered: a thread that is blocked in the buffered stdin makes Python abort when it exits.
    with channel, open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as typed:
        for line in _line_starts(typed):
            text = line.decode(errors="surrogateescape").strip()
            directed = re.fullmatch(r"@(\S+)\s+(.+)", text)
            try:
                if text:
                    channel.send(member, directed[2] if directed else text, to=directed[1] if directed else None)
            except SetupError as error:
                report(str(error))


def _line_starts(stream: IO[bytes]) -> Iterator[bytes]:
    """Of a line that is too long for a message, enough to have it refused."""
    is_start = True
    while part := stream.readline(2 * MAX_TEXT_BYTES):
        if is_start:
            yield part
        is_start = part.endswith(b"\n")


def next_burst(channel: Channel, member: str, wait: float = math.inf, *, peek: bool = False) -> Page:
    def unread() -> Page:
        return channel.receive(member, wait=wait, limit=BURST_MESSAGES, room=MAX_TEXT_BYTES, peek=peek)

    page = unread()
    deadline = time.monotonic() + BURST_SECONDS
    while page.messages and not page.more and time.monotonic() < deadline:
        time.sleep(QUIET_SECONDS)
        earlier, page = page, unread()
        if page == earlier:
            break
    return page
