"""Each setting's name, and how its value is read, whether it comes from a flag, a variable or a file."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

import msgspec

from trivet.errors import SetupError
from trivet.inputs import KB, read_file
from trivet.records.messages import ModelOptions, Price
from trivet.records.settings import PROMPTS, OwnPrompt, Part
from trivet.roles.rubrics import read_rubric

Reader = Callable[[Any, Path], Any]  # a value as it was given, and the folder that its paths start from

LARGEST_PROMPT = 100 * KB
LONGEST_SHOWN = 200
SECONDS_IN = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
SPAN = re.compile(r"(\d+\.?\d*|\.\d+) *(d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?) *")
TRUTHS = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)


class Nonsense(Exception):
    """The message completes the sentence "The setting must be ..."."""


def plain(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def nearest(name: str, known: Iterable[str]) -> str:
    return "".join(f" Did you mean {near}?" for near in get_close_matches(name, list(known), n=1))


def _text(value: object, _: Path) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise Nonsense("a text that is not empty")
    return value.strip()


def _spelt(value: object) -> object:
    return os.fspath(value) if isinstance(value, Path) else value


def _path(value: object, base: Path) -> str:
    path = (base / os.path.expanduser(_text(_spelt(value), base))).resolve()  # noqa: PTH111
    if not path.exists():
        raise Nonsense(f"a path that exists (there is no {path})")
    return str(path)


def _spec(value: object, base: Path) -> str:
    provider, colon, name = _text(value, base).partition(":")
    if not colon:
        return provider
    provider, name = provider.strip().lower(), name.strip()
    return f"{provider}:{_path(name, base) if provider == 'mock' and name else name}"


def _service(value: object, base: Path) -> str:
    text = _text(value, base)
    host, _, port = text.rpartition(":")
    if host and "/" not in host and port.isdecimal() and 0 < int(port) < 65_536:
        return text
    if ":" in text or text.isdecimal():
        raise Nonsense("HOST:PORT, such as localhost:5432, or the path of a socket")
    return _path(text, base)


def _switch(value: object, _: Path) -> bool:
    if (truth := TRUTHS.get(str(value).strip().lower())) is None:
        raise Nonsense("true or false")
    return truth


def _positive(text: str, expected: str) -> float:
    try:
        number = float(text)
    except ValueError:
        raise Nonsense(expected) from None
    if not 0 < number < math.inf:
        raise Nonsense(expected)
    return number


def _count(value: object, _: Path) -> int:
    expected = "a whole number, 1 or more"
    if not (number := _positive(str(value), expected)).is_integer():
        raise Nonsense(expected)
    return int(number)


def _dollars(value: object, _: Path) -> float:
    return _positive(str(value).strip().removeprefix("$"), "an amount of US dollars above 0, such as 5 or 0.50")


def _duration(value: object, _: Path) -> float:
    text = str(value).strip().lower()
    if not SPAN.sub("", text):
        text = str(sum(float(amount) * SECONDS_IN[unit[0]] for amount, unit in SPAN.findall(text)))
    return _positive(text, "a length of time above 0, such as 45s, 90m, 2h or 1h30m")


def _each(read: Reader) -> Reader:
    def read_each(value: object, base: Path) -> tuple[Any, ...]:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(dict.fromkeys(read(item, base) for item in items))

    return read_each


def _parts(value: object, base: Path) -> tuple[str, ...]:
    parts = ",".join(_each(_text)(value, base)).lower().replace(",", " ").split()
    if not set(parts) <= set(get_args(Part)):
        raise Nonsense(f"among {', '.join(get_args(Part))}")
    return tuple(dict.fromkeys(parts))


def _table(value: object, known: Iterable[str]) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise Nonsense('a table for each model, such as [models."ollama:qwen3"]')
    table = {plain(name): item for name, item in value.items()}
    if unknown := sorted(table.keys() - set(known)):
        hint = nearest(unknown[0], known) or f" Its settings are {', '.join(known)}."
        raise SetupError(f"{unknown[0]!r} has no place in that table of [models].{hint}")
    return table


def _models(value: object, base: Path) -> dict[str, dict[str, Any]]:
    """Checked, but left as tables, so that a later source can change one option and keep the rest."""
    if not isinstance(value, Mapping):
        raise Nonsense('a table for each model, such as [models."ollama:qwen3"]')
    tables = {_spec(spec, base): _table(options, ModelOptions.__struct_fields__) for spec, options in value.items()}
    for spec, options in tables.items():
        if isinstance(options.get("price"), Mapping):
            options["price"] = _table(options["price"], Price.__struct_fields__)
        try:
            checked = msgspec.convert(options, ModelOptions, strict=False)
        except msgspec.ValidationError as error:
            raise SetupError(f'[models."{spec}"]: {error}.') from None
        tables[spec] = {name: getattr(checked, name) for name in options}
    return tables


def read_prompt(name: object, base: Path) -> OwnPrompt:
    # Links are left in the path, since where they lie decides who can change the prompt.
    path = Path(os.path.abspath(base / os.path.expanduser(_text(_spelt(name), base))))  # noqa: PTH100, PTH111
    if not path.is_file():
        raise SetupError(f"there is no file {path}. `trivet prompt ROLE > FILE` writes one to start from.")
    try:
        text = re.sub(r"\r\n?", "\n", read_file(path, LARGEST_PROMPT).decode("utf-8-sig")).strip()
    except UnicodeError:
        raise SetupError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if not text:
        raise SetupError(f"{path} is empty. `trivet prompt ROLE > FILE` writes a prompt to start from.")
    return OwnPrompt(str(path), text)


def _prompts(value: object, base: Path) -> dict[str, OwnPrompt]:
    table = (
        value if isinstance(value, Mapping) else dict(item.partition("=")[::2] for item in _each(_text)(value, base))
    )
    if not set(map(plain, table)) <= set(PROMPTS):
        raise Nonsense(f"ROLE=FILE, with one of the roles {', '.join(PROMPTS)}")
    return {plain(role): read_prompt(file, base) for role, file in table.items()}


READERS: dict[str, Reader] = {
    "model": _spec,
    "planner": _spec,
    "generator": _spec,
    "evaluator": _spec,
    "models": _models,
    "prompt": _prompts,
    "text_tools": _switch,
    "without": _parts,
    "check": _each(_text),
    "hidden_check": _each(_text),
    "allow_test_change": _each(_text),
    "serve": _text,
    "rubric": lambda value, base: read_rubric(_text(_spelt(value), base), base),
    "rounds": _count,
    "max_cost": _dollars,
    "max_time": _duration,
    "command_timeout": _duration,
    "yes": _switch,
    "commit": _switch,
    "sandbox": _switch,
    "network": _switch,
    "allow_service": _each(_service),
    "allow_read": _each(_path),
    "env_file": _path,
}

# Other ways to write a name: a list's plural, and `no_sandbox` after its flag.
PLURALS = {f"{name}s": name for name in ("check", "hidden_check", "allow_test_change", "allow_service", "prompt")}
NAMES = (*READERS, *PLURALS, "no_sandbox")


def read_values(given: Mapping[str, object], base: Path, label: Callable[[str], str]) -> dict[str, Any]:
    """`label` says how the user would recognise a setting in this source."""
    values = {}
    for written, value in given.items():
        name = PLURALS.get(plain(written), plain(written))
        if name not in NAMES:
            hint = nearest(name, READERS) or f" The settings are {', '.join(READERS)}."
            raise SetupError(f"{label(written)} is not a setting.{hint}")
        try:
            name, value = ("sandbox", not _switch(value, base)) if name == "no_sandbox" else (name, value)
            if name in values:
                raise SetupError(f"it sets {name} a second time. Keep one of the two.")
            values[name] = READERS[name](value, base)
        except Nonsense as expected:
            shown = " and ".join(map(repr, value)) if value and isinstance(value, list | tuple) else repr(value)
            raise SetupError(f"{label(written)} must be {expected}, not {shown[:LONGEST_SHOWN]}.") from None
        except SetupError as error:
            raise SetupError(f"{label(written)}: {error}") from None
    return values
