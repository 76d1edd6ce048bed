"""`trivet channel`: the channel's calls as commands."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from trivet.cli.options import json_option, workspace_option
from trivet.cli.output import show_json, stdout, warn
from trivet.errors import SetupError

if TYPE_CHECKING:
    from trivet.channel import Channel, Message, Page, Receipt

LONGEST_URL = 10_000

member_option = click.option("--as", "member", required=True, metavar="NAME", help="Your name on the channel.")
channel_option = click.option("--channel", "name", metavar="NAME", help="Default: the channel of this repository.")
url_option = click.option(
    "--url", envvar="TRIVET_URL", show_envvar=True, metavar="URL", help="A Redis that links several machines."
)
url_file_option = click.option(
    "--url-file",
    "stored_url",
    type=click.File(encoding="utf-8-sig", errors="replace"),
    callback=lambda _, __, file: file and file.read(LONGEST_URL).strip(),
    metavar="FILE",
    help="Read the URL from a file.",
)
limit_option = click.option("--limit", type=click.IntRange(1), metavar="N", help="At most this many messages.")
after_option = click.option("--after", metavar="ID", help="Start after this message.")


def open_channel(root: Path, name: str | None, url: str | None) -> Channel:
    from trivet.channel import Address, Channel
    from trivet.channel.channel import KEEP

    def run_gate() -> Receipt:
        from trivet.workflows.verify import receipt

        return receipt(root)

    address = Address.of_repository(root, url) if name is None else Address(name, url)
    keep = os.environ.get("TRIVET_KEEP", str(KEEP))
    if not keep.isdecimal():
        raise SetupError(f"TRIVET_KEEP is {keep!r}. Set it to the number of entries that stay in the Redis stream.")
    return Channel(address, verifier=run_gate, keep=int(keep))


def with_channel(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that choose a channel, and pass it, open, as the first argument."""

    @channel_option
    @url_option
    @workspace_option
    @json_option
    @functools.wraps(command)
    def wrapper(root: Path, name: str | None, url: str | None, **options: Any) -> None:
        with open_channel(root, name, url) as opened:
            command(opened, **options)
            if opened.outage:
                warn("Redis is out of reach. Other machines get these messages when trivet next reaches it from here.")

    return wrapper


@click.group()
def channel() -> None:
    """Talk with agents over a durable log."""


@channel.command()
@member_option
@with_channel
def join(channel: Channel, member: str, as_json: bool) -> None:
    """Become a member, with the whole history to read."""
    channel.join(member)
    print_status(channel, as_json)


@channel.command()
@click.argument("text")
@member_option
@click.option("--to", metavar="NAME", help="The recipient. Default: everyone else.")
@click.option("--key", metavar="KEY", help="Sends with the same key are stored once.")
@click.option("--verify", is_flag=True, help="Run the project's checks, and attach a receipt.")
@with_channel
def send(channel: Channel, member: str, text: str, as_json: bool, **options: Any) -> None:
    """Send TEXT, or with - what is on stdin."""
    from trivet.channel.messages import MAX_TEXT_BYTES
    from trivet.views.conversation import describe

    if text == "-":
        text = sys.stdin.buffer.read(MAX_TEXT_BYTES + 8).decode("utf-8-sig", "surrogateescape")
    sent = channel.send(member, text, **options)
    report(sent, sent.id, as_json)
    if sent.receipt:
        click.echo(describe(sent.receipt), err=True)
    if sent.note:
        warn(sent.note)


@channel.command()
@member_option
@click.option("--wait", type=float, default=0, metavar="SECONDS", help="With no message, block this long for one.")
@limit_option
@with_channel
def receive(channel: Channel, member: str, wait: float, limit: int | None, as_json: bool) -> None:
    """Show your messages, until you acknowledge them."""
    from trivet.channel.messages import PAGE_MESSAGES

    page = channel.receive(member, wait=wait, limit=limit or PAGE_MESSAGES)
    print_page(page, as_json, "More are waiting. Acknowledge these to see them.")


@channel.command()
@click.argument("id")
@member_option
@with_channel
def ack(channel: Channel, member: str, id: str, as_json: bool) -> None:
    """Acknowledge your messages up to and including ID.

    An earlier one that you were not shown stays unread, or is printed first.
    """
    done = channel.acknowledge(member, id, show=lambda message: print_messages([message], err=as_json))
    report(done, f"Acknowledged {done.acknowledged}.", as_json)
    if done.note:
        warn(done.note)


@channel.command()
@after_option
@limit_option
@click.option("--query", metavar="TEXT", help="Only messages that contain this, in any letter case.")
@with_channel
def replay(channel: Channel, after: str | None, limit: int | None, query: str | None, as_json: bool) -> None:
    """Show or search everybody's messages."""
    from trivet.channel.messages import MAX_TEXT_BYTES

    if limit:
        page = channel.replay(after=after, limit=limit, query=query, room=MAX_TEXT_BYTES)
    else:
        page = channel.replay(after=after, query=query)
    while page.more and not (as_json or limit):
        print_messages(page.messages)
        page = channel.replay(after=page.messages[-1].id, query=query)
    print_page(page, as_json, "More follow. Use --after with the last id.")


@channel.command()
@with_channel
def status(channel: Channel, as_json: bool) -> None:
    """Show the store in use, and the members."""
    print_status(channel, as_json)


@channel.command()
@click.option("--as", "member", metavar="NAME", help="Your name on the channel.")
@click.option("--exec", "command", metavar="CMD", help="Run this for new messages, with them as JSON on stdin.")
@after_option
@with_channel
def watch(channel: Channel, member: str | None, command: str | None, after: str | None, as_json: bool) -> None:
    """Follow the conversation, join it, or wake a command.

    With --as, each line that you type is sent: to everyone, or to one member if it starts with @NAME.

    With --as and --exec, CMD runs once for each burst of messages, which are acknowledged when it exits 0.
    """
    from trivet.channel import watching

    if command is not None:
        if member is None or after:
            raise SetupError("--exec runs for one member's unacknowledged messages. Give --as NAME, and no --after.")
        if not command.strip():  # an unset shell variable would acknowledge everything
            raise SetupError("--exec is empty. Give the command that deals with the messages.")
        watching.wake(channel, member, command, click.get_current_context().params["root"], warn)
    if as_json:
        raise SetupError("watch never ends, so it has no JSON result. Use receive --wait, or --exec.")
    print_messages(watching.converse(channel, member, after, warn) if member else channel.follow(after=after))


def print_status(channel: Channel, as_json: bool) -> None:
    from trivet.views.conversation import roll_call

    status = channel.status()
    report(status, roll_call(status), as_json)


def print_page(page: Page, as_json: bool, hint: str) -> None:
    if as_json:
        show_json(page)
        return
    print_messages(page.messages)
    if page.more or not page.messages:
        click.echo(hint if page.more else "No messages.", err=True)


def print_messages(messages: Iterable[Message], *, err: bool = False) -> None:
    from shutil import get_terminal_size

    from trivet.views.conversation import as_text

    for message in messages:
        text = as_text(message, get_terminal_size().columns if sys.stdout.isatty() else None)
        # Unlike `stdout()`, this ends a watch that nobody reads, and stops an `ack` whose messages nobody saw.
        click.echo(text.encode(sys.stdout.encoding, "replace"), err=err)


def report(result: object, text: str, as_json: bool) -> None:
    if as_json:
        show_json(result)
    else:
        stdout().write(f"{text}\n")


@channel.command(hidden=True)
@click.argument("event", type=click.Choice(["used", "idle"]))
@member_option
@channel_option
@url_file_option
@workspace_option
def hook(event: str, member: str, name: str | None, stored_url: str | None, root: Path) -> None:
    """What `trivet connect` has an agent CLI run, with its hook's JSON on stdin. Exit 2 wakes the agent."""
    from trivet.channel.waking import answer_hook
    from trivet.inputs import read_hook_input

    try:
        with open_channel(root, name, stored_url) as opened:
            news = answer_hook(opened, member, read_hook_input(), idle=event == "idle")
    except SetupError as error:
        raise click.ClickException(str(error)) from None  # exit 1, or the agent would be woken with it for ever
    if news:
        click.echo(news, err=True)
        sys.exit(2)
