"""A CLI's own folder for one conversation. Nothing that it writes there reaches the user's, but a renewed login."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from trivet.agents.acp.cli import PASSED_ON, Cli, asked_for
from trivet.agents.acp.loan import Lender, Loan, put
from trivet.agents.acp.settings import SettingsFilter
from trivet.errors import SetupError
from trivet.workspace.sandbox.secrets import Redactor

SHORTEST_TOKEN = 20


class Home:
    def __init__(self, cli: Cli, folder: Path) -> None:
        self.folder = folder
        self._cli = cli
        self._filter = SettingsFilter(cli.vendor, [*asked_for(), *cli.vendor.tokens])
        self._lender: Lender | None = None
        self._redactor = Redactor(())

    @property
    def left_out(self) -> str:
        """A note on the settings that the user could pass on and has not, if there are any."""
        names = ", ".join(dict.fromkeys(self._filter.left_out))
        title = self._cli.vendor.title
        return names and f"Left out of {title}'s settings: {names}. To pass one on, name it in {PASSED_ON}."

    @property
    def how_to_log_in(self) -> str:
        return f"{self._cli.how_to_log_in} {self.left_out}".strip()

    def furnish(self, of_commands: Mapping[str, str]) -> dict[str, str]:
        """Returns the environment in which the CLI takes this for its home."""
        vendor = self._cli.vendor
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in vendor.settings:
            outside = Path(name).expanduser()
            source = self._cli.users_home / outside
            copy = self.folder / (outside.name if outside.is_absolute() else name)
            # Also where the user has none, since the agent may have written some before it was started again.
            put(copy, self._filter.file(source) if source.is_file() else self._filter.text("", name).encode())
        environment = self._cli.environment(of_commands, self.folder)
        if (name := vendor.settings_variable) in os.environ:
            environment[name] = self._filter.text(os.environ[name], name)
        self._refuse_a_gateway_without_its_key(environment)
        for secret in (*self._filter.passed, *(os.environ.get(name, "") for name in vendor.tokens)):
            self._redactor.learn({"AGENT_KEY": secret})
        if vendor.login:
            parts = vendor.login_parts(self._filter.kept, environment)
            original = self._cli.users_home.absolute() / vendor.login
            self._lender = Lender(Loan(str(original), str(self.folder / vendor.login), parts))
            self.exchange_login()
        return environment

    def exchange_login(self) -> None:
        for token in _tokens(self._lender.exchange() if self._lender else None):
            self._redactor.learn({"LOGIN_TOKEN": token})

    def give_back(self) -> None:
        lender, self._lender = self._lender, None
        if lender:
            lender.close()

    def redact(self, text: str) -> str:
        return self._redactor.redact(text)

    def _refuse_a_gateway_without_its_key(self, environment: Mapping[str, str]) -> None:
        """The CLI would fall back on the user's login, and send that to the gateway."""
        vendor = self._cli.vendor
        intended = vendor.endpoints(self._filter.whole, {**os.environ, **environment})
        for name, copy in vendor.endpoints(self._filter.kept, environment).items():
            if copy.stranger and (key := intended.get(name, copy).missing_from(copy)):
                raise SetupError(
                    f"{vendor.title} is set to reach {copy.stranger} with {key}, and without that could send your "
                    f"login there. If it is meant for that host, set {PASSED_ON}={','.join([*asked_for(), key])}. "
                    "If not, remove it or the address."
                )


def _tokens(login: object) -> Iterator[str]:
    if isinstance(login, dict):
        yield from (token for value in login.values() for token in _tokens(value))
    elif isinstance(login, str) and len(login) >= SHORTEST_TOKEN:
        yield login
