"""A desk at which an app is served."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from trivet.apps.app import App, open_app
from trivet.apps.server import NotStarted
from trivet.records.app_events import AppOpened
from trivet.records.checks import Tree
from trivet.tools.desk import Desk
from trivet.tools.tool import Refused
from trivet.workspace.view import View

DATA_FILES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".log", ".db", ".sqlite", ".sqlite3")


@dataclass(kw_only=True)
class AppDesk(Desk):
    serve: str
    served_tree: Tree | None = None  # the files as they stood when the browser was last used
    _app: App | None = None
    _apps_files: set[str] = field(default_factory=set)

    @property
    def view(self) -> View:
        """A judge's commands find the app running, and what it writes for them is not their edit."""
        if not self.judged_tree:
            return super().view
        return replace(self.app.view, written=self._written_by_commands)

    @property
    def app(self) -> App:
        if self._app is None:
            self._app = self._closing.enter_context(self._opened())
            if self.judged_tree:
                with self.using(self._app):
                    self._app.server.start()
        return self._app

    @contextmanager
    def using(self, app: App) -> Iterator[None]:
        try:
            with app.view.acting():
                yield
        except NotStarted as error:
            raise Refused(f"The app did not start: {error}. Its log:\n{error.log}") from None
        finally:
            if self.judged_tree:
                self._apps_files |= app.view.written()
            else:
                self.served_tree = self.workspace.history.last

    @contextmanager
    def _opened(self) -> Iterator[App]:
        journal = self.workspace.journal
        journal.append(AppOpened(self.thread))
        try:
            with open_app(super().view, self.serve, self.command_timeout, journal) as app:
                yield app
        finally:
            self._app, self._apps_files = None, set()

    def _written_by_commands(self) -> set[str]:
        """A command that calls the app is taken to have left to it the data files that it does not name."""
        written = self.app.view.written() - self._apps_files
        command = call.arguments if (call := self.workspace.journal.last_call) else ""
        if any(word in command for word in ("PORT", *self.app.server.ports.values())):
            self._apps_files |= {p for p in written if p.endswith(DATA_FILES) and PurePosixPath(p).name not in command}
        return written - self._apps_files
