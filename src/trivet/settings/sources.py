"""Where settings come from, which source wins, and what a project's file may not choose."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import platformdirs
from msgspec import structs

from trivet.errors import SetupError
from trivet.inputs import LARGEST_SETTINGS, check_size, parse_toml, read_file
from trivet.records.messages import ModelOptions
from trivet.records.settings import Settings
from trivet.settings.values import NAMES, plain, read_values

Values = dict[str, Any]
ReadFile = Callable[[str], bytes | None]

PROJECT_FILE = "trivet.toml"
PYPROJECT = "pyproject.toml"
ROLES = ("planner", "generator", "evaluator")

FIELDS = {
    "check": "checks",
    "hidden_check": "hidden_checks",
    "prompt": "prompts",
    "allow_service": "services",
    "allow_read": "readable",
}
CUMULATIVE = ("allow_test_change", "allow_service", "allow_read")

# A cloned repository is not trusted. A hidden check can see paths outside it, a commit runs hooks unconfined, and a
# prompt could tell the judge to pass anything.
USERS_ALONE = ("hidden_check", "prompt", "allow_service", "allow_read", "env_file")
LOOSE = {"yes": True, "commit": True, "network": True, "sandbox": False}
LOCAL_PROGRAMS = ("agent:", "acp:", "mock:")


def user_file() -> Path:
    return platformdirs.user_config_path("trivet") / PROJECT_FILE


def load_settings(
    root: Path, flags: Mapping[str, object], warn: Callable[[str], None], read: ReadFile | None = None
) -> Settings:
    """`flags` are named as in a file; None and () mean not given. `read` gives a project's file by name."""
    settings = _apply(Settings(), _user_values())
    project = _project_values(root, read or partial(_read, root), settings, warn)
    for values in (project, _environment_values(), _flag_values(flags)):
        settings = _apply(settings, values)
        if "check" in values:
            settings = structs.replace(settings, checks_from_project=values is project)
    return settings


def adjusted(settings: Settings, flags: Mapping[str, object]) -> Settings:
    """A run's own settings with new flags, and with what the user's file now says about models, such as a price."""
    return _apply(_apply(settings, {"models": _user_values().get("models", {})}), _flag_values(flags))


def has_pyproject_settings(root: Path) -> bool:
    return _pyproject_table(_read(root, PYPROJECT)) is not None


def _apply(settings: Settings, values: Values) -> Settings:
    # `model` speaks for every role, so it also overrules a role that a weaker source named.
    changes: Values = dict.fromkeys(ROLES) if "model" in values else {}
    safety: Values = {}
    for name, value in values.items():
        field = FIELDS.get(name, name)
        holder, target = (settings, changes) if hasattr(settings, field) else (settings.safety, safety)
        target[field] = tuple(dict.fromkeys(getattr(holder, field) + value)) if name in CUMULATIVE else value
    changes["prompts"] = settings.prompts | values.get("prompt", {})
    changes["models"] = settings.models | {
        spec: structs.replace(settings.models.get(spec, ModelOptions()), **options)
        for spec, options in values.get("models", {}).items()
    }
    return structs.replace(settings, **changes, safety=structs.replace(settings.safety, **safety))


def _flag_values(flags: Mapping[str, object]) -> Values:
    given = {name: value for name, value in flags.items() if value not in (None, ())}
    return read_values(given, Path.cwd(), lambda name: f"--{name.replace('_', '-')}")


def _environment_values() -> Values:
    given = {name: value for name in NAMES if (value := os.environ.get(f"TRIVET_{name.upper()}", "").strip())}
    return read_values(given, Path.cwd(), lambda name: f"TRIVET_{name.upper()}")


def _user_values() -> Values:
    path = user_file()
    table = _parse(_read(path.parent, path.name) or b"", str(path))
    return read_values(table, path.parent, lambda name: f"{name!r} in {path}")


def _project_values(root: Path, read: ReadFile, users: Settings, warn: Callable[[str], None]) -> Values:
    file, table = _project_table(read)
    label = f"{{!r}} in {file}".format
    # Dropped before they are read, since reading a path already tells whether it exists.
    refused = [name for name, value in table.items() if _is_users_alone(plain(name), value)]
    values = read_values({name: table[name] for name in table if name not in refused}, root, label)
    refused += _drop_loosening(values, users)
    if refused:
        warn(
            f"Ignored in {file}: {', '.join(refused)}. A project cannot choose that for you; "
            f"pass a flag, or put it in {user_file()}."
        )
    return values


def _is_users_alone(name: str, value: object) -> bool:
    if name in ("model", *ROLES):
        return "".join(str(value).lower().split()).startswith(LOCAL_PROGRAMS)
    return name.removesuffix("s") in USERS_ALONE


def _drop_loosening(values: Values, users: Settings) -> Iterator[str]:
    for name in list(values):
        if (name in LOOSE and values[name] == LOOSE[name]) or (name == "max_cost" and values[name] > users.cost_cap):
            del values[name]
            yield name
    for spec, options in values.get("models", {}).items():
        if options.pop("price", None) is not None:
            yield f"the price of {spec}"


def _project_table(read: ReadFile) -> tuple[str, Values]:
    if (content := read(PROJECT_FILE)) is not None:
        return PROJECT_FILE, _parse(content, PROJECT_FILE)
    return PYPROJECT, _pyproject_table(read(PYPROJECT)) or {}


def _pyproject_table(content: bytes | None) -> Values | None:
    # One that says nothing to trivet may be broken: mending it could be the task.
    if not content or not re.search(rb"(?im)tool\W+trivet|^\s*trivet\s*[.=]", content):
        return None
    return _tool_table(_toml(content, PYPROJECT), PYPROJECT)


def _parse(content: bytes, file: str) -> Values:
    """A table that was moved here from pyproject.toml may have kept its heading."""
    table = _toml(content, file)
    return (_tool_table(table, file) if len(table) == 1 else None) or table


def _tool_table(table: Any, file: str) -> Values | None:
    for heading in ("tool", "trivet"):
        table = next((value for name, value in table.items() if plain(name) == heading), None)
        if table is None:
            return None
        if not isinstance(table, dict):
            raise SetupError(f"In {file}, [tool.trivet] must be a table of settings.")
    return dict(table)


def _toml(content: bytes, file: str) -> Values:
    check_size(len(content), LARGEST_SETTINGS, file)
    try:
        return parse_toml(content.decode("utf-8-sig"))
    except UnicodeError:
        raise SetupError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise SetupError(f"{file} is not valid TOML: {error}.") from None


def _read(folder: Path, name: str) -> bytes | None:
    path = folder / name
    try:
        return read_file(path, LARGEST_SETTINGS) if path.is_file() else None
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None
