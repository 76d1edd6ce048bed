"""Finds Playwright and a Chromium for it."""

import functools
import importlib.util
import shutil
from pathlib import Path

from trivet.errors import MissingExtra, SetupError

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


def find_chromium() -> str:
    if not importlib.util.find_spec("playwright"):
        raise MissingExtra("Judging a served app with Playwright", "browser")
    # Ubuntu's packages of these names are snaps, which cannot start inside a sandbox.
    found = (path for name in NAMES if (path := shutil.which(name)) and not _is_snap(Path(path)))
    if path := next(found, None) or _playwrights_own():
        return path
    raise SetupError(
        "A served app is judged in a browser, and there is no Chromium on PATH. "
        "Install your system's chromium package, or run: playwright install chromium"
    )


def _is_snap(path: Path) -> bool:
    with path.open("rb") as file:
        return path.resolve().name == "snap" or b"/snap/bin/" in file.read(4096)


@functools.cache
def _playwrights_own() -> str | None:
    from anyio.from_thread import start_blocking_portal
    from playwright.async_api import async_playwright

    with start_blocking_portal() as portal, portal.wrap_async_context_manager(async_playwright()) as playwright:
        path = playwright.chromium.executable_path
    return path if Path(path).exists() else None
