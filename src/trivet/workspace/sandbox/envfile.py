"""Reads the files in which a project keeps variables and secrets."""

import io
import os
from collections import ChainMap
from collections.abc import Iterable
from pathlib import Path

from dotenv.parser import parse_stream
from dotenv.variables import parse_variables

from trivet.errors import SetupError
from trivet.workspace.sandbox.secrets import passwords_in

_LARGEST = 128_000  # Linux refuses to start a program with a longer variable
_PACKAGE_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "pip.conf", "uv.toml", ".cargo/config.toml")


def read_given(path: Path) -> dict[str, str]:
    """The variables of --env-file. No message quotes the file, since any line may hold a secret."""
    try:
        text = _text(path)
    except OSError as error:
        raise SetupError(f"Cannot read --env-file {path}: {error.strerror}.") from None
    if len(text) > _LARGEST or "\0" in text:
        raise SetupError(f"--env-file {path} must be UTF-8 text of at most {_LARGEST:,} characters.")
    given: dict[str, str] = {}
    known, room = ChainMap(given, os.environ), _LARGEST
    for binding in parse_stream(io.StringIO(text)):
        if binding.error or (binding.key and not (binding.key.isidentifier() and binding.key.isascii())):
            blank_lines = len(binding.original.string) - len(binding.original.string.lstrip("\n"))
            raise SetupError(f"Line {binding.original.line + blank_lines} of --env-file {path} is not NAME=value.")
        if binding.key and binding.value is not None:
            parts = [atom.resolve(known) for atom in parse_variables(binding.value)]
            if (room := room - sum(map(len, parts))) < 0:
                raise SetupError(f"--env-file {path} passes {_LARGEST:,} characters once each ${{NAME}} is filled in.")
            given[binding.key] = "".join(parts)
    return given


def read_found(path: Path) -> dict[str, str]:
    """Whatever variables can be made out in a file that the user did not name."""
    try:
        return variables_in(_text(path))
    except OSError:
        return {}


def variables_in(text: str) -> dict[str, str]:
    return {binding.key: binding.value for binding in parse_stream(io.StringIO(text)) if binding.key and binding.value}


def tokens_in_settings(folders: Iterable[Path]) -> dict[str, str]:
    """Tokens in a project's package settings. Tools need the rest of these files, so they cannot be masked whole."""
    paths = [path for folder in folders for name in _PACKAGE_SETTINGS if (path := folder / name).is_file()]
    found = (token for path in paths if os.access(path, os.R_OK) for token in passwords_in(_text(path)))
    return {f"REGISTRY_TOKEN_{number}": token for number, token in enumerate(found, 1) if not token.startswith("$")}


def _text(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        return stream.read(_LARGEST + 1)
