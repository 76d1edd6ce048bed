"""From a SPEC to an agent CLI, and which of them this machine is set up for."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from trivet.agents.acp.vendors import VENDORS, Vendor
from trivet.errors import SetupError
from trivet.models.catalog import Readiness
from trivet.records.messages import ModelOptions
from trivet.records.settings import Settings

PASSED_ON = "TRIVET_AGENT_KEYS"  # names the secret variables that the user wants agent CLIs to get


@dataclass(frozen=True)
class Cli:
    spec: str
    vendor: Vendor
    command: tuple[str, ...]  # the program by its whole path, so that no file in the project can stand in for it
    options: ModelOptions
    capped: bool  # the user has set a cap on cost, which must hold
    has_env_file: bool

    @property
    def priced(self) -> bool:
        return self.vendor.reports_cost or self.options.price is not None

    @property
    def users_home(self) -> Path:
        return Path(os.environ.get(self.vendor.home_variable) or Path.home() / self.vendor.usual_home)

    @property
    def how_to_log_in(self) -> str:
        key = next((key for key in self.vendor.keys if key in os.environ), None)
        if key and key not in asked_for():
            return f"{self.vendor.log_in} To pay with your {key} instead, set {PASSED_ON}={key}."
        return f"{self.vendor.log_in} A variable that it needs can be named in {PASSED_ON}."

    def environment(self, of_commands: Mapping[str, str], home: Path) -> dict[str, str]:
        vendor = self.vendor
        wanted = {*vendor.tokens, *asked_for(), *(name for name in os.environ if re.fullmatch(vendor.inherited, name))}
        # A key that --env-file gives to the project's commands would be billed in place of the subscription too.
        unwanted = "|".join([*vendor.keys, vendor.settings_variable, vendor.dropped])
        return {
            **{name: value for name, value in of_commands.items() if not re.fullmatch(unwanted, name)},
            **{name: value for name, value in os.environ.items() if name in wanted},
            **{name: value.replace("{home}", str(home)) for name, value in vendor.environment.items()},
            **({vendor.home_variable: str(home)} if vendor.home_variable else {}),
        }


def names_cli(spec: str) -> bool:
    return spec.startswith(("agent:", "acp:"))


def load_cli(spec: str, settings: Settings) -> Cli:
    kind, _, name = spec.partition(":")
    vendor = _any_agent(name) if kind == "acp" else VENDORS.get(name)
    if vendor is None:
        known = ", ".join(f"agent:{known}" for known in VENDORS)
        raise SetupError(f"{spec!r} is no agent that trivet knows. Choose from {known}, or write acp:COMMAND.")
    first, *arguments = vendor.command
    if not (program := shutil.which(first)):
        raise SetupError(f"{spec} needs `{first}`, which was not found. {vendor.install}")
    vendor = vendor if settings.yes else replace(vendor, **vendor.attended)
    command = (*_interpreter(program), str(Path(program).absolute()), *arguments)
    options = settings.models.get(spec, ModelOptions())
    return Cli(spec, vendor, command, options, settings.max_cost is not None, bool(settings.safety.env_file))


def agent_readiness() -> list[Readiness]:
    """Each CLI's state, from its files. None is started, so a login that has expired looks ready."""
    return [_readiness(f"agent:{name}") for name in VENDORS]


def _readiness(spec: str) -> Readiness:
    try:
        cli = load_cli(spec, Settings())
    except SetupError as error:
        return Readiness(spec, None, str(error))
    vendor = cli.vendor
    if keys := [key for key in vendor.keys if key in asked_for() and os.environ.get(key)]:
        return Readiness(spec, spec, f"{vendor.title} is ready, and will be given your {keys[0]}")
    if any(map(os.environ.get, vendor.tokens)) or (vendor.login and (cli.users_home / vendor.login).is_file()):
        return Readiness(spec, spec, f"{vendor.title} is ready, with your own login")
    return Readiness(spec, None, f"{vendor.title} is installed, but no login was found. {cli.how_to_log_in}")


def _any_agent(command: str) -> Vendor:
    try:
        first, *arguments = (re.sub("^~(?=/)", lambda _: str(Path.home()), word) for word in shlex.split(command))
    except ValueError:
        raise SetupError(f"'acp:{command}' holds no whole command. Write it as in acp:'my-agent --acp'.") from None
    return Vendor(Path(first).name, (first, *arguments))


def _interpreter(program: str) -> list[str]:
    """`#!/usr/bin/env node` would look first in the project's environment, where the generator can write."""
    with Path(program).open("rb") as file:
        named = re.fullmatch(rb"#! ?/usr/bin/env +(?:-S +)?([^-].*)\n", file.readline(200))
    name, *options = os.fsdecode(named[1]).split() if named else [""]
    return [found, *options] if (found := shutil.which(name)) else []


def asked_for() -> list[str]:
    return os.environ.get(PASSED_ON, "").replace(",", " ").split()
