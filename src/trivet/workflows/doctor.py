"""What a run here would find, and the cure for each fault. No model is called and no check is run."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from trivet.agents.acp.cli import agent_readiness
from trivet.errors import SetupError
from trivet.gate.detect import detect_checks
from trivet.home import state_folder
from trivet.log.journal import Journal
from trivet.models import Readiness, readiness
from trivet.records.safety import Safety
from trivet.records.settings import Settings
from trivet.settings import load_settings, user_file
from trivet.workflows.session import load_spec
from trivet.workspace.git import supported_version
from trivet.workspace.sandbox import Sandbox

PROBE_SECONDS = 30


class Diagnosis(Struct, frozen=True):
    part: str
    state: Literal["good", "warn", "bad", "open"]  # only "bad" stops a run; "open" is a provider that is not in use
    detail: str


def examine(root: Path) -> Iterator[Diagnosis]:
    yield _attempt("git", _git)
    yield _attempt("state", lambda: _state(root))
    settings, ignored = Settings(), list[str]()
    try:
        settings = load_settings(root, {}, ignored.append)
        yield Diagnosis("settings", "good", f"your own {'are' if user_file().is_file() else 'can go'} in {user_file()}")
    except SetupError as error:
        yield Diagnosis("settings", "bad", str(error))
    yield from (Diagnosis("settings", "warn", text) for text in ignored)
    if settings.safety.sandbox:
        yield _attempt("sandbox", probe_sandbox)
    else:
        yield Diagnosis("sandbox", "warn", "off in your settings: commands can reach all your files and the network")
    try:
        yield from _checks(root, settings)
    except (SetupError, OSError) as error:
        yield Diagnosis("checks", "bad", f"They could not be looked for: {error}")
    yield from _models(settings)


def probe_sandbox() -> str:
    """Run one command in the sandbox, on an empty folder. Raises SetupError with the cure."""
    with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as scratch:
        sandbox = Sandbox(Path(root), Safety(), Path(scratch))
        with sandbox.open("gate") as shell:
            done = shell.run("true", timeout=PROBE_SECONDS)
    if done.exit_code:
        raise SetupError(f"A command in the sandbox failed: {done.output.strip()} --no-sandbox does without it.")
    return "works, with private views" if sandbox.layered else "works; files are swapped in place of private views"


def detected_checks(root: Path) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        return detect_checks(root, Sandbox(root, Safety(sandbox=False), Path(scratch)).environment)


def _attempt(part: str, probe: Callable[[], str]) -> Diagnosis:
    try:
        return Diagnosis(part, "good", probe())
    except (SetupError, OSError) as error:
        return Diagnosis(part, "bad", str(error))


def _git() -> str:
    if not shutil.which("git"):
        raise SetupError("git is not on PATH, and checkpoints need it. Install it with your package manager.")
    return supported_version()


def _state(root: Path) -> str:
    try:
        home = state_folder()
        with tempfile.TemporaryDirectory(dir=home) as folder:
            Journal(Path(folder)).close()
    except OSError as error:
        raise SetupError(
            f"Cannot write {error.filename}: {error.strerror}. Set TRIVET_HOME to another folder."
        ) from None
    if home.is_relative_to(root):
        return f"{home}; start runs in a project's folder, since this one holds it"
    return str(home)


def _checks(root: Path, settings: Settings) -> Iterator[Diagnosis]:
    commands = settings.checks or detected_checks(root)
    for command in commands:
        yield Diagnosis("checks", "good", f"{command}  ({'from settings' if settings.checks else 'detected'}; not run)")
    if not commands:
        yield Diagnosis("checks", "warn", "None was found here. Name one with --check CMD, or in trivet.toml.")


def _models(settings: Settings) -> Iterator[Diagnosis]:
    chosen = [settings.spec(role) for role in settings.roles]
    for spec in dict.fromkeys(filter(None, chosen)):
        try:
            load_spec(spec, settings, "evaluator")
            yield Diagnosis("model", "good", f"{spec}  (from settings; not called)")
        except SetupError as error:
            yield Diagnosis("model", "bad", str(error))
    agents = agent_readiness()
    if not all(chosen):
        yield from _providers(agents)
    yield from map(_offer, agents)


def _providers(agents: list[Readiness]) -> Iterator[Diagnosis]:
    providers = readiness()
    if picked := next((found.spec for found in (*providers, *agents) if found.spec), None):
        yield Diagnosis("model", "good", f"{picked}  (picked when none is named; not called)")
    else:
        yield Diagnosis(
            "model", "warn", "None is set up. `verify` and `demo` need none; for `run`, any of these will do:"
        )
    yield from map(_offer, providers)


def _offer(found: Readiness) -> Diagnosis:
    return Diagnosis(found.provider, "good" if found.spec else "open", found.detail)
