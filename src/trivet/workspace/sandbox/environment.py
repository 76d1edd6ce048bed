"""The variables that commands get."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from trivet.workspace.sandbox.origin import import_path
from trivet.workspace.sandbox.secrets import is_secret_variable

_WITHHELD = re.compile(
    r"GIT_(?!AUTHOR_|COMMITTER_|SSL_CA|EXEC_PATH).*"  # set by a hook, these would aim git at the user's index
    r"|(TRIVET|OPENAI|ANTHROPIC|GEMINI|OLLAMA|CLAUDE|CODEX|SSH|GPG|DBUS|TMUX|SUDO|ACTIONS)(_.*)?"
    r"|GITHUB_(ENV|PATH|OUTPUT|STATE|STEP_SUMMARY)|XDG_RUNTIME_DIR|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY"
    r"|BASH_ENV|ENV|SHELLOPTS|BASHOPTS|CDPATH|PWD|OLDPWD|SHLVL|_|FORCE_COLOR|CLICOLOR_FORCE|PYTHONPYCACHEPREFIX|TMP|TEMP"
)
_EXECUTABLE_MAGIC = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_UNATTENDED = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER"), "cat"),
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR"), "false"),
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "TERM": "dumb",
    "PYTHONUNBUFFERED": "1",  # or a command that times out would show nothing
    "PYTHONDONTWRITEBYTECODE": "1",
}


def host_secrets() -> dict[str, str]:
    """A variable that only names a file or a switch is withheld, but its value is no secret."""
    return {
        name: value
        for name, value in os.environ.items()
        if is_secret_variable(name, value) and not (value.startswith("/") and os.path.lexists(value))
    }


def command_environment(root: Path, repository: Path, given: Mapping[str, str], origin: Path | None) -> dict[str, str]:
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not _WITHHELD.fullmatch(name) and not is_secret_variable(name, value)
    }
    environment = {"HOME": str(Path.home()), **inherited, **_UNATTENDED, **given}
    folders = [root, *(parent for parent in root.parents if parent.is_relative_to(repository))]
    folders += [origin] if origin else []
    path = environment.get("PATH", os.defpath).split(os.pathsep)
    if python := _python_environment(folders):
        environment["VIRTUAL_ENV"] = str(python)
        path.insert(0, str(python / "bin"))
    # Node's programs go after the system's, so that a file dropped there cannot stand in for `make` or `python`.
    path += [str(folder / "node_modules/.bin") for folder in folders]
    environment["PATH"] = os.pathsep.join(dict.fromkeys(filter(None, path)))
    if origin:
        environment["PYTHONPATH"] = import_path(origin, root, environment)
    return environment


def _python_environment(folders: list[Path]) -> Path | None:
    """The activated environment, unless that is trivet's own; then the project's."""
    activated = os.environ.get("VIRTUAL_ENV")
    candidates = [Path(activated)] if activated and Path(activated).resolve() != Path(sys.prefix).resolve() else []
    names = [*filter(None, [os.environ.get("UV_PROJECT_ENVIRONMENT")]), ".venv", "venv", "env", ".env"]
    candidates += [folder / name for folder in folders for name in names]
    candidates += [path for folder in folders for path in sorted(folder.glob("*env*"))]
    return next(filter(_is_virtual_environment, candidates), None)


def _is_virtual_environment(folder: Path) -> bool:
    """A script or a link to `true` that calls itself `python` does not make one."""
    try:
        if not ((folder / "pyvenv.cfg").is_file() and (folder / "bin/python").is_file()):
            return False
        with (folder / "bin/python").open("rb") as interpreter:
            return interpreter.read(4) in _EXECUTABLE_MAGIC and (folder / "bin/python").resolve().name.startswith("py")
    except OSError:
        return False
