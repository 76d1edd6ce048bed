"""`trivet mcp`: the channel as an MCP server."""

from pathlib import Path

import click

from trivet.cli.channel import channel_option, member_option, open_channel, url_file_option, url_option
from trivet.cli.options import workspace_option

MAX_WAIT_SECONDS = 50  # OpenCode gives up on a call after 60


@click.command()
@member_option
@channel_option
@url_option
@url_file_option
@click.option(
    "--max-wait",
    type=click.FloatRange(0),
    default=MAX_WAIT_SECONDS,
    metavar="SECONDS",
    help=f"The longest that receive blocks. Default: {MAX_WAIT_SECONDS}.",
)
@click.option("--wake-codex", is_flag=True, help="Wake the Codex conversation that calls it, when messages come.")
@workspace_option
def mcp(
    member: str,
    name: str | None,
    url: str | None,
    stored_url: str | None,
    max_wait: float,
    wake_codex: bool,
    root: Path,
) -> None:
    """Serve the channel to an agent over MCP."""
    from trivet.channel.server import ChannelServer

    url = url if stored_url is None else stored_url
    ChannelServer(lambda: open_channel(root, name, url), member, max_wait, wakes_codex=wake_codex).serve()
