"""Reads a manifest, and restores its test settings while keeping the rest."""

import configparser
import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import tomlkit

from trivet.gate.runners.runner import Restore
from trivet.inputs import parse_toml, shallow

Table = dict[str, Any]


@dataclass(frozen=True)
class Format:
    load: Callable[[str], Table]
    dump: Callable[[Table], str]

    def restoring(self, *settings: str) -> Restore:
        """Each setting is a path of keys, with spaces between them and wildcards in the last."""

        def restore(original: str, current: str) -> str:
            before, after = self._parse(original), self._parse(current)
            if before is None:
                return current
            if after is None:
                return original  # the runner's own parser may accept what this one cannot
            changed = [_graft(before, after, setting.split()) for setting in settings]
            return self.dump(after) if any(changed) else current

        return restore

    def _parse(self, text: str) -> Table | None:
        try:
            return _table(self.load(text)) if text.strip() else {}
        except (ValueError, configparser.Error):
            return None


def json_object(text: str | bytes | None) -> Table:
    """Empty for anything else."""
    try:
        return _table(json.loads(text or ""))
    except (ValueError, RecursionError):
        return {}


def scripts_in(manifest: Table) -> Table:
    return _table(manifest.get("scripts"))


def _table(value: object) -> Table:
    return value if isinstance(value, dict) else {}


def _graft(source: Table, target: Table, keys: list[str]) -> bool:
    key, *deeper = keys
    if deeper:
        branch = _table(target.get(key))
        if changed := _graft(_table(source.get(key)), branch, deeper):
            target[key] = branch
        return changed
    wanted, present = ({name: table[name] for name in table if fnmatchcase(name, key)} for table in (source, target))
    for name in present:
        del target[name]
    target.update(wanted)
    return wanted != present


def _ini() -> configparser.ConfigParser:
    return configparser.ConfigParser(interpolation=None, strict=False)


def _load_ini(text: str) -> Table:
    parser = _ini()
    parser.read_string(text)
    return {section: dict(parser[section]) for section in parser.sections()}


def _dump_ini(table: Table) -> str:
    parser, text = _ini(), io.StringIO()
    parser.read_dict(table)
    parser.write(text)
    return text.getvalue()


INI = Format(_load_ini, _dump_ini)
JSON = Format(partial(shallow, json.loads), lambda table: json.dumps(table, indent=2) + "\n")
TOML = Format(parse_toml, tomlkit.dumps)
