"""The part of a CLI's settings that its private home gets: what chooses the model, and how to reach it."""

import json
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import tomlkit

from trivet.agents.acp.routes import REFERENCE
from trivet.agents.acp.vendors import Vendor
from trivet.agents.acp.wire import Json
from trivet.channel import jsonc
from trivet.errors import SetupError
from trivet.inputs import MB, parse_toml, read_file
from trivet.workspace.sandbox.secrets import passwords_in

Place = tuple[str, ...]

LARGEST_FILE = 10 * MB


class SettingsFilter:
    """Keeps only what is listed, since any release of a CLI can add a setting that holds a key or skips a question."""

    def __init__(self, vendor: Vendor, asked_for: Collection[str]) -> None:
        self.whole: Json = {}  # all that it has read
        self.kept: Json = {}
        self.passed: list[str] = []  # secrets that the user asked for
        self.left_out: list[str] = []  # the names of the other secrets
        self._copied, self._secret, self._switches = (
            [tuple(name.split(".")) for name in names.split()]
            for names in (vendor.copied, vendor.secret, vendor.switches)
        )
        self._asked_for, self._keys = asked_for, vendor.keys

    def file(self, source: Path) -> bytes:
        try:
            text = read_file(source, LARGEST_FILE).decode("utf-8-sig")
        except (UnicodeError, OSError) as error:
            raise SetupError(f"{source} cannot be read: {error}. Correct it.") from None
        return self.text(text, str(source)).encode()

    def text(self, text: str, origin: str) -> str:
        is_toml = origin.endswith(".toml")
        try:
            settings = parse_toml(text) if is_toml else jsonc.loads(text.strip() or "{}")
            if not isinstance(settings, dict):
                raise ValueError("it holds no table of settings")
            kept = self._table(settings, ())
        except (ValueError, RecursionError) as error:
            raise SetupError(f"{origin} cannot be read: {error}. Correct it.") from None
        self.whole, self.kept = _merged(self.whole, settings), _merged(self.kept, kept)
        return tomlkit.dumps(kept) if is_toml else json.dumps(kept)

    def _table(self, table: Json, above: Place) -> Json:
        kept: Json = {}
        for name, value in table.items():
            place = (*above, name)
            if not isinstance(value, dict):
                if self._keeps(place, value):
                    kept[name] = value
            elif (inner := self._table(value, place)) or self._is_an_entry(place):
                kept[name] = inner
        return kept

    def _is_an_entry(self, place: Place) -> bool:
        """Such as a model of a provider, which an empty table is enough to declare."""
        return _covers(
            (listed[: len(place)] for listed in self._copied if listed[len(place) - 1 :][:1] == ("*",)), place
        )

    def _keeps(self, place: Place, value: Any) -> bool:
        copied = _covers(self._copied, place)
        if not (copied or _covers(self._secret, place)):
            return value is False and _covers(self._switches, place)
        if copied and not passwords_in(str(value)):
            return True
        if value in ("", None):
            return place[-1] in self._keys  # where it blanks a key from the environment
        if place[0] != "env" and (isinstance(value, int) or REFERENCE.fullmatch(str(value))):
            return True
        if {place[-1], *(".".join(place[:end]) for end in range(2, len(place) + 1))}.isdisjoint(self._asked_for):
            self.left_out.append(place[-1])
            return False
        self.passed.append(str(value))
        return True


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {name: _merged(old.get(name), value) for name, value in new.items()}
    return new


def _covers(patterns: Iterable[Place], place: Place) -> bool:
    return any(len(pattern) <= len(place) and all(map(fnmatchcase, place, pattern)) for pattern in patterns)
