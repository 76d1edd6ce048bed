"""The local server: a workspace's runs, each run's page, and marks."""

import functools
import secrets
import threading
from collections.abc import Callable
from pathlib import Path

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from trivet.errors import SetupError
from trivet.log import marks
from trivet.log.runs import find_run, runs_of
from trivet.views.listing import entry_of
from trivet.views.page.run import TEMPLATES, RunPage
from trivet.views.shapes import without_likely_secrets

RUNS_A_PAGE = 50
CALLS_A_REQUEST = 4_000
FOLLOWED_RUNS = 4
LARGEST_BODY = 100_000  # bytes
OWN_NAMES = ("127.0.0.1", "localhost")
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # a page carries the rest of its policy in itself
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Marking(msgspec.Struct, frozen=True):
    place: marks.Place
    wrong: bool | None  # None: withdraw the mark
    note: str = ""


def application(root: Path, token: str) -> Starlette:
    """Everything lies under /TOKEN/. A cookie would not do: browsers send it to every port of this machine."""
    site = Site(root)
    routes = [
        Route("/", site.listing),
        Route("/older/{number:int}/", site.listing),
        Route("/runs/{run}/", site.of_run(_page)),
        Route("/runs/{run}/calls/{after:int}", site.of_run(_calls)),
        Route("/runs/{run}/diffs/{number:int}", site.of_run(_diff)),
        Route("/runs/{run}/screenshots/{name}", site.of_run(_screenshot)),
        Route("/runs/{run}/marks", site.mark, methods=["POST"], max_body_size=LARGEST_BODY),
    ]
    return Starlette(
        routes=[Mount(f"/{token}", routes=routes)],
        middleware=[Middleware(BaseHTTPMiddleware, functools.partial(_guard, token))],
        exception_handlers=dict.fromkeys((SetupError, msgspec.DecodeError, RecursionError), _explain),
    )


async def _guard(token: str, request: Request, go_on: RequestResponseEndpoint) -> Response:
    host = request.headers.get("host", "")
    # Any port will do, so that a forwarded one works.
    ours = host.partition(":")[0] in OWN_NAMES and request.headers.get("origin") in (None, f"http://{host}")
    given = request.scope["path"].removeprefix("/").partition("/")[0]
    if ours and secrets.compare_digest(given.encode(errors="replace"), token.encode()):
        response = await go_on(request)
    else:
        response = PlainTextResponse("Refused. Open the address that `trivet ui` printed.", 403)
    response.headers.update(HEADERS)
    return response


def _explain(request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 404 if request.method == "GET" else 400)


class Site:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._page_of = functools.lru_cache(FOLLOWED_RUNS)(RunPage)
        self._lock = threading.Lock()  # requests come on several threads, and a page changes as it catches up

    def listing(self, request: Request) -> Response:
        number, folders = request.path_params.get("number", 0), runs_of(self._root)
        entries = [entry_of(folder, sized=False) for folder in folders[number * RUNS_A_PAGE :][:RUNS_A_PAGE]]
        facts = {"root": str(self._root), "entries": entries, "total": len(folders), "before": number * RUNS_A_PAGE}
        render = functools.partial(TEMPLATES.get_template("runs.html").render, facts, number=number)
        return _unless_seen(request, str(hash(repr(facts))), functools.partial(render, hide=without_likely_secrets))

    def of_run(self, respond: Callable[[RunPage, Request], Response]) -> Callable[[Request], Response]:
        def endpoint(request: Request) -> Response:
            with self._lock:
                page = self._page_of(find_run(self._root, request.path_params["run"]))
                request.state.version = page.catch_up()
                return respond(page, request)

        return endpoint

    async def mark(self, request: Request) -> Response:
        marking = msgspec.json.decode(await request.body(), type=Marking)
        await run_in_threadpool(_store, find_run(self._root, request.path_params["run"]), marking)
        return Response(status_code=204)


def _store(folder: Path, marking: Marking) -> None:
    if marking.wrong is None:
        marks.withdraw_mark(folder, marking.place)
    else:
        marks.set_mark(folder, marking.place, marking.note, wrong=marking.wrong)


def _unless_seen(request: Request, version: str, render: Callable[..., str]) -> Response:
    """An open page asks again every second, and names the version that it has."""
    if request.query_params.get("seen") == version:
        return Response(status_code=204)
    return HTMLResponse(render(served=True, version=version, home=f"{request.scope['root_path']}/"))


def _page(page: RunPage, request: Request) -> Response:
    return _unless_seen(request, request.state.version, page.html)


def _calls(page: RunPage, request: Request) -> Response:
    batch = page.calls(request.path_params["after"], CALLS_A_REQUEST)
    return Response(msgspec.json.encode(batch), media_type="application/json")


def _diff(page: RunPage, request: Request) -> Response:
    return HTMLResponse(page.diff(request.path_params["number"]))


def _screenshot(page: RunPage, request: Request) -> Response:
    content = page.screenshot(request.path_params["name"])
    return Response(content, 200 if content else 404, media_type="image/png")
