"""Wakes an agent CLI that sits idle in its own terminal. Only the conversation that last used the channel is woken."""

import hashlib
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from uuid import uuid4

import msgspec
import psutil

from trivet.channel.channel import Channel
from trivet.channel.messages import Message
from trivet.channel.watching import QUIET_SECONDS, next_burst
from trivet.errors import SetupError

# No text of a message goes with it: the agent would take that for its user's words.
NEWS = "New on the trivet channel, from {senders}. Call its `receive` tool, act on the messages, then `acknowledge`."
HEADLESS = frozenset({"-p", "--print", "--prompt"})  # a CLI that was started so is about to exit, and is not held up


class HookInput(msgspec.Struct):
    session_id: str


class Bell:
    """Its state is in files, because each hook is a process of its own."""

    def __init__(self, channel: Channel, member: str) -> None:
        self._channel, self._member = channel, member
        stem = channel.address.folder() / hashlib.sha256(member.encode()).hexdigest()[:16]
        self._files = {name: stem.with_suffix(f".{name}") for name in ("conversation", "waiter", "announced")}

    def belongs_to(self, conversation: str) -> None:
        """It has just used the channel, so it is awake, and any wait on its behalf is over."""
        self._write(conversation=conversation, waiter="")

    def wait(self, conversation: str, *, wanted: Callable[[], bool] = lambda: True) -> str | None:
        """What to tell the conversation, once it has mail. Looks at least once, unless the conversation is another."""
        if self._read("conversation") != conversation:
            return None
        self._write(waiter=(ticket := uuid4().hex))
        while True:
            unread = next_burst(self._channel, self._member, wait=QUIET_SECONDS, peek=True).messages
            if self._read("waiter") != ticket:
                return None
            # An agent that leaves a message unacknowledged is told of it once, not for ever.
            if unread and (latest := f"{conversation} {unread[-1].id}") != self._read("announced"):
                self._write(announced=latest)
                return _news(unread)
            if not wanted():
                return None

    def _read(self, name: str) -> str:
        return self._files[name].read_text(encoding="utf-8") if self._files[name].exists() else ""

    def _write(self, **values: str) -> None:
        for name, value in values.items():
            self._files[name].write_text(value, encoding="utf-8")


def answer_hook(channel: Channel, member: str, payload: bytes, *, idle: bool) -> str | None:
    try:
        conversation = msgspec.json.decode(payload, type=HookInput).session_id
    except (ValueError, RecursionError) as error:
        raise SetupError(f"the hook's input names no conversation: {error}.") from None
    bell = Bell(channel, member)
    if not idle:
        bell.belongs_to(conversation)
        return None
    cli = psutil.Process(os.getppid())
    stays = HEADLESS.isdisjoint(word.partition("=")[0] for word in cli.cmdline())
    return bell.wait(conversation, wanted=lambda: stays and os.getppid() == cli.pid)


def keep_waking_codex(open_channel: Callable[[], Channel], member: str, thread: Callable[[], str]) -> None:
    """Codex holds a queued message until it is idle, so its MCP server can do the waking, with no hook."""
    while program := shutil.which("codex"):
        with suppress(SetupError), open_channel() as channel:
            bell = Bell(channel, member)
            bell.belongs_to(current := thread())
            if news := bell.wait(current, wanted=lambda: thread() == current):
                line = [program, "queue", "--thread", current, "--message", news]
                subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True)
        time.sleep(QUIET_SECONDS)


def _news(unread: list[Message]) -> str:
    return NEWS.format(senders=", ".join(dict.fromkeys(message.sender for message in unread)))
