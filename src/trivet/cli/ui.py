"""`trivet ui`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click

from trivet.cli import options, output
from trivet.errors import SetupError

LOOPBACK = "127.0.0.1"


@click.command(short_help="See runs in a browser, live.")
@options.run_argument
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="PORT", help="Default: a free one.")
@options.switch("--open/--no-open", "opening", help="Open a browser. Default: if there is a terminal and a desktop.")
@options.workspace_option
def ui(name: str | None, port: int, opening: bool | None, root: Path) -> None:
    """Serve the workspace's runs to this machine until Ctrl-C, and print the address of their list, or of RUN.

    The address holds a token. Anyone who has it can read your runs, until this command ends.
    """
    import secrets
    import socket

    import uvicorn

    from trivet.log.runs import find_run
    from trivet.views.page.server import application

    place = f"runs/{find_run(root, name).name}/" if name else ""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise SetupError(f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Leave out --port.") from None
    token = secrets.token_urlsafe(24)
    address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/{place}"
    if opening is None:
        desktop = sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
        opening = output.stdout().isatty() and bool(desktop)
    # A log of requests would hold the token.
    config = uvicorn.Config(application(root, token), log_level="error", ws="none", proxy_headers=False)
    with listener, _browser_at(address) if opening else nullcontext():
        output.stdout().write(f"{address}\n")
        output.warn("Serving to this machine only. Ctrl-C stops it.")
        uvicorn.Server(config).run([listener])


@contextmanager
def _browser_at(address: str) -> Iterator[None]:
    """By way of a private file, since every user of a machine can read a browser's arguments."""
    import tempfile
    import threading
    import webbrowser

    from trivet.home import state_folder

    with tempfile.NamedTemporaryFile("w", dir=state_folder("ui"), suffix=".html") as file:
        file.write(f'<!doctype html><meta http-equiv="refresh" content="0; url={address}">')
        file.flush()
        threading.Thread(target=webbrowser.open, args=[Path(file.name).as_uri()], daemon=True).start()
        yield
