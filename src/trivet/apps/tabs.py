"""Makes moves in the newest tab, and notes what the page does meanwhile."""

import asyncio
import json
import re
import time
from contextlib import suppress
from operator import attrgetter

from msgspec import structs
from playwright.async_api import BrowserContext, ConsoleMessage, Dialog, Error, Page, Request, Response
from playwright.async_api import TimeoutError as TookTooLong

from trivet.apps.moves import CANCEL, Impossible, calls_of
from trivet.apps.sight import Sight
from trivet.records.browsing import Move

REF = re.compile(r"\[?(?:(?:aria-)?ref=)?((?:f\d+)?e\d+)\]?")
ACTION_TIMEOUT, LOADING_TIMEOUT = 8_000, 45_000  # milliseconds
QUIET_SECONDS, LONGEST_SETTLING = 0.12, 4
LONGEST_EVENT = 1_000
MOST_KEPT_EVENTS = 1_000
UNSHOWN = f"[The page is too large or busy to show in {ACTION_TIMEOUT // 1000} s: take a snapshot of one target]"


class Tabs:
    def __init__(self, context: BrowserContext) -> None:
        self.origin = ""  # the app's, which is left out of all that is shown
        self._context = context
        self._events: list[str] = []
        self._loading: set[Request] = set()
        self._answer: str | None = None
        context.set_default_timeout(ACTION_TIMEOUT)
        context.set_default_navigation_timeout(LOADING_TIMEOUT)
        context.on("page", self._on_page)
        context.on("dialog", self._on_dialog)
        context.on("console", self._on_console)
        context.on("weberror", lambda fault: self._note(f"Uncaught error: {fault.error.message}"))
        context.on("request", lambda request: self._loading.add(request))
        context.on("requestfinished", lambda request: self._loading.discard(request))
        context.on("requestfailed", self._on_failure)
        context.on("response", self._on_response)

    @property
    def connected(self) -> bool:
        return bool(self._context.browser and self._context.browser.is_connected())

    @property
    def address(self) -> str | None:
        """Where in the app the newest tab is. None: there is no tab, or it shows something else."""
        url = self._context.pages[-1].url if self._context.pages else ""
        return url.removeprefix(self.origin) if url.startswith(f"{self.origin}/") else None

    async def make(self, move: Move) -> Move:
        """Returns the move as it can be made again."""
        page = await self._page()
        move = structs.replace(move, target=await _lasting(page, move.target), to=await _lasting(page, move.to))
        self._answer = move.answer
        self._loading.clear()
        for call in calls_of(structs.replace(move, url=self.origin + (move.url or "/"))):
            method = attrgetter(call.method)(page.locator(call.target) if call.target else page)
            value = await method(*call.arguments, **call.options)
            if move.action == "evaluate":
                self._note(f"Value: {json.dumps(value, ensure_ascii=False, default=str)}")
        await self._settle()
        return structs.replace(move, answer=self._answer)

    async def look(self, move: Move) -> Sight:
        page = await self._page()
        part = page.locator(move.target) if move.target and move.action in ("snapshot", "screenshot") else page
        snapshot = await (_whole_snapshot(page) if part is page else part.aria_snapshot(mode="ai"))
        screenshot = await part.screenshot(timeout=LOADING_TIMEOUT) if move.action == "screenshot" else None
        events, self._events = tuple(dict.fromkeys(self._events)), []
        title = "" if snapshot == UNSHOWN else await page.title()  # which has no time-out
        return Sight(events, self.address or page.url, title, self._relative(snapshot), screenshot)

    async def number_elements(self) -> None:
        """Refs exist only once a snapshot has been taken."""
        await _whole_snapshot(await self._page())

    async def abandon(self) -> None:
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(asyncio.gather(*(page.close() for page in self._context.pages)), LONGEST_SETTLING)

    def explain(self, error: Error) -> str:
        """Playwright's message, with the end of its log, where it says what was in the way."""
        head, _, log = self._relative(error.message).partition("\nBrowser logs:")[0].partition("\nCall log:")
        steps = (line.strip(" -") for line in log.splitlines())
        reasons = dict.fromkeys(step for step in steps if re.search("waiting for loc|intercepts|is not|outside", step))
        return "; ".join([head.strip().removesuffix(".")[:LONGEST_EVENT], *list(reasons)[-2:]])

    async def _page(self) -> Page:
        return self._context.pages[-1] if self._context.pages else await self._context.new_page()

    async def _settle(self) -> None:
        """Wait for the requests that the move caused, and for those that they cause."""
        deadline, quiet = time.monotonic() + LONGEST_SETTLING, 0
        while quiet < 2 and time.monotonic() < deadline:
            await asyncio.sleep(QUIET_SECONDS / 2)
            with suppress(Error):  # a page that is busy or navigating answers late, which is the point
                await (await self._page()).evaluate("new Promise(done => setTimeout(done))")
            quiet = 0 if any(request.resource_type != "eventsource" for request in self._loading) else quiet + 1

    def _on_page(self, page: Page) -> None:
        page.on("download", lambda download: self._note(f"Downloaded {download.suggested_filename}"))
        page.on("crash", lambda _: self.abandon())
        if len(self._context.pages) > 1:
            self._note("A new tab opened, and is now the one in use.")

    async def _on_dialog(self, dialog: Dialog) -> None:
        self._answer = answer = dialog.default_value if self._answer is None else self._answer
        cancelled = answer.lower() == CANCEL
        self._note(f"Dialog ({dialog.type}, {'cancelled' if cancelled else 'accepted'}): {dialog.message}")
        with suppress(Error):
            await (dialog.dismiss() if cancelled else dialog.accept(answer))

    def _on_console(self, message: ConsoleMessage) -> None:
        if message.type in ("error", "warning") and not message.text.startswith("Failed to load resource"):
            self._note(f"Console {message.type}: {message.text}")

    def _on_failure(self, request: Request) -> None:
        self._loading.discard(request)
        if request.failure != "net::ERR_ABORTED":
            self._note(f"Failed request: {request.method} {request.url} ({request.failure})")

    def _on_response(self, response: Response) -> None:
        if response.status >= 400 and not response.url.endswith("/favicon.ico"):
            self._note(f"Failed request: {response.request.method} {response.url} ({response.status})")

    def _note(self, event: str) -> None:
        if len(self._events) < MOST_KEPT_EVENTS:
            self._events.append(" ".join(self._relative(event[: 2 * LONGEST_EVENT]).split())[:LONGEST_EVENT])

    def _relative(self, text: str) -> str:
        return text.replace(self.origin, "")


async def _whole_snapshot(page: Page) -> str:
    """The move has been made, however large the page that it led to."""
    try:
        return await page.aria_snapshot(mode="ai")
    except TookTooLong:
        return UNSHOWN


async def _lasting(page: Page, target: str | None) -> str | None:
    """A ref holds for one snapshot, so it becomes a selector by role, label or text."""
    if not (ref := REF.fullmatch(target or "")):
        return target
    locator = page.locator(f"aria-ref={ref[1]}")
    with suppress(Error):
        if await locator.count():
            # Playwright has no public name for a locator's selector.
            return str((await locator.normalize())._impl_obj._selector)
    raise Impossible(f"{ref[1]} is not on the page any more. Use a ref from the latest snapshot.")
