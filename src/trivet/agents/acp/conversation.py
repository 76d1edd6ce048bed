"""One running CLI, with one ACP session in it."""

import hashlib
import json
import queue
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from importlib.metadata import version

from trivet.agents.acp.cli import Cli
from trivet.agents.acp.home import Home
from trivet.agents.acp.link import Heard, Link
from trivet.agents.acp.masks import Masks
from trivet.agents.acp.spending import cost_in
from trivet.agents.acp.wire import UNSUPPORTED_VERSION, Fault, Json, dig
from trivet.errors import SetupError
from trivet.models.model import ToolSpec
from trivet.tools.desk import Desk
from trivet.workspace.checkpoints import PLAIN, File
from trivet.workspace.files import write_file
from trivet.workspace.sandbox.resident import Resident

PROTOCOL_VERSION = 1
CANCELLED = {"outcome": {"outcome": "cancelled"}}
FOLDER = "agents"  # in the run's
SECONDS_FOR_TOOLS = 10  # a CLI may list them after it has opened the session, or only when it needs them


class Conversation:
    def __init__(self, cli: Cli, desk: Desk, tools: Sequence[ToolSpec], *, builds: bool) -> None:
        self.thread, self.tools = desk.thread, tools
        self.session = ""
        self.remembers = False  # what was said in this thread before
        self.system: str | None = None  # the instructions that this process was last given
        self.cost = 0.0  # of the whole session, as it last reported
        self._cli, self._workspace = cli, desk.workspace
        self._tools_listed = False
        name = hashlib.sha256(f"{cli.spec} {desk.thread}".encode()).hexdigest()[:12]
        folder = desk.workspace.journal.folder.resolve() / FOLDER / name
        self._session_file = folder / "session"
        self.home = Home(cli, folder / "home")
        sandbox = desk.workspace.sandbox
        with ExitStack() as stack:
            stack.callback(self.home.give_back)
            settings = [desk.workspace.root / name for name in cli.vendor.project_settings]
            self.masks = Masks(desk.workspace, settings)
            stack.callback(self.masks.close)
            with sandbox.hosting(shlex.join(cli.command), self.home.folder, settings):
                if builds:  # a session apart from the desk's, so that the CLI outlasts the turn
                    self.shell = stack.enter_context(sandbox.open("generator", conceal=desk.workspace.hidden))
                else:
                    stack.callback(desk.close_view)
                    self.shell = desk.view.shell
            # What its own commands print goes to its vendor unredacted, so it gets no value that models may not see.
            plain = {name: value for name, value in self.shell.environment.items() if sandbox.redact(value) == value}
            self.resident = Resident(self.shell, cli.command, self.home.furnish(plain))
            stack.callback(self.resident.close)
            self.link = Link(self.resident.stdin, self.resident.stdout)
            stack.callback(self.link.close)
            self._closing = stack.pop_all()

    def close(self) -> None:
        self._closing.close()

    def open(self, patience: Callable[[], float]) -> None:
        from trivet.agents.acp.served import serve_tools  # while the CLI starts

        vendor = self._cli.vendor
        server = serve_tools(self.link, self.tools, self.shell.exchange)
        abilities = self._greet(patience)
        place = {"cwd": str(self._workspace.root), "mcpServers": [server], "_meta": dict(vendor.session_options)}
        if dig(abilities, "loadSession") and self._session_file.exists():
            self.session, cost = json.loads(self._session_file.read_bytes())
            self.cost = 0.0 if vendor.forgets_cost else cost
            self._session_file.unlink()  # a session that crashes the CLI is not tried twice
            with suppress(Fault):
                self._call("session/load", {"sessionId": self.session, **place}, patience)
                self.remembers = True
        if not self.remembers:
            self.session, self.cost = self._call("session/new", place, patience).get("sessionId", ""), 0.0
        if not self.session:
            raise Fault("It opened no session.")
        self.note_cost(self.cost)
        if vendor.mode:
            self._call("session/set_mode", {"sessionId": self.session, "modeId": vendor.mode}, patience)
        deadline = time.monotonic() + SECONDS_FOR_TOOLS
        with suppress(queue.Empty):
            while not self._tools_listed:
                if isinstance(heard := self.link.inbox.get(timeout=max(0, deadline - time.monotonic())), Heard):
                    self._overhear(heard)
        self.resident.settle_in()

    def note_cost(self, total: float) -> None:
        """A loaded session goes on counting from its total, which must not be paid twice."""
        self.cost = total
        write_file(self._session_file, File(json.dumps([self.session, total]).encode(), PLAIN))

    def until(self, pending: Future[Json], patience: Callable[[], float], watch: Callable[[], None]) -> Iterator[Heard]:
        """What the CLI says before it answers a request.

        `patience` gives the seconds of silence to allow. `watch` looks at the masks, and is called when that is due.
        """
        while (heard := self._next(patience(), watch)) is not pending:
            if isinstance(heard, Heard):
                yield heard

    def _next(self, seconds: float, watch: Callable[[], None]) -> object:
        deadline = time.monotonic() + seconds
        while True:
            left = max(0, deadline - time.monotonic())
            if not self.masks.seconds_to_next_look and self.link.inbox.empty():
                watch()
            try:
                return self.link.inbox.get(timeout=min(left, self.masks.seconds_to_next_look))
            except queue.Empty:
                if not left:
                    raise Fault(f"It was silent for {seconds:.0f} s.") from None

    def _greet(self, patience: Callable[[], float]) -> object:
        """Returns what it is able to do."""
        client = {"name": "trivet", "version": version("trivet")}
        hello = {"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {}, "clientInfo": client}
        answer: Json = {}
        try:
            answer = self._call("initialize", hello, patience)
        except Fault as fault:
            if fault.code != UNSUPPORTED_VERSION:
                raise
        if answer.get("protocolVersion") != PROTOCOL_VERSION:
            title = self._cli.vendor.title
            raise SetupError(f"{title} does not speak version {PROTOCOL_VERSION} of ACP. Install a release that does.")
        return answer.get("agentCapabilities")

    def _call(self, method: str, params: Json, patience: Callable[[], float]) -> Json:
        pending = self.link.request(method, params)
        for heard in self.until(pending, patience, lambda: self.masks.look(acted=False)):
            self._overhear(heard)
        return pending.result()

    def _overhear(self, heard: Heard) -> None:
        """Outside a turn nothing is allowed, and what a loaded session replays is in the journal already."""
        self._tools_listed |= heard.method == "tools/list"
        self.cost = cost_in(heard.params.get("update")) or self.cost
        heard.answer.set_result(CANCELLED)
