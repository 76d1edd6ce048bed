"""Keeps secrets out of what leaves the state folder: exports, reports and the page.

Tool output is redacted before it is journalled. What the user and the models wrote is not, and checkpoints hold every
small file as it is.
"""

import functools
import json
import re
import stat
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar, cast

import msgspec
from msgspec import Struct, structs

from trivet.log.journal import Journal
from trivet.log.runs import checkpoints_of
from trivet.records.events import Checkpoint, Resumed, Started
from trivet.records.messages import Echo, Piece, ToolCall
from trivet.records.stored import AnyEvent
from trivet.views.shapes import likely_secrets, without_likely_secrets, without_secret_fields
from trivet.workspace.checkpoints import Checkpoints
from trivet.workspace.git import GitError
from trivet.workspace.sandbox.boundary import locate
from trivet.workspace.sandbox.envfile import read_found, tokens_in_settings, variables_in
from trivet.workspace.sandbox.environment import host_secrets
from trivet.workspace.sandbox.secrets import Redactor, is_private_name, is_secret_name
from trivet.workspace.sandbox.survey import repository_of

T = TypeVar("T")

WITHHELD = "[The content of this file is left out, since it may hold secrets.]\n"
NO_DIFF = "No file's content is shown: the run's --env-file is gone or has changed, so its secrets cannot be found.\n"
LONGEST_REMEMBERED = 200
_FILE_PATCH = re.compile(
    r"(?m)^(?P<head>diff --git (?P<paths>.*)\n(?:(?:index|old|new|deleted|similarity|rename|---|\+\+\+) .*\n)*+)"
    r"(?:@@ .*\n(?:[ +@\\-].*\n?)*+|(?P<binary>GIT binary patch)\n(?:(?!diff --git ).*\n)*+)"
)


class Scrubber:
    """Call it on any value that came from the run, to get the same kind of value without secrets."""

    def __init__(self, folder: Path) -> None:
        with closing(Journal(folder)) as journal:
            root = Path(journal.started().root)
            openings: list[Started | Resumed] = [*journal.only(Started), *journal.only(Resumed)]
            trees = [checkpoint.tree for checkpoint in journal.only(Checkpoint)]
        store = Checkpoints(checkpoints_of(folder))
        readings = [(locate(root, name), each.time) for each in openings if (name := each.settings.safety.env_file)]
        given = [path for path, _ in readings if path.is_file()]
        self._given_names = {each.name for path, _ in readings for each in (path, path.resolve())}
        # A command may have written a value into any file. Nothing else can tell where, as no copy is kept.
        self.has_lost_secrets = not all(
            _is_unchanged(path, since) or _is_stored(path, root, store, trees) for path, since in readings
        )
        self._short_text = functools.lru_cache(4096)(self._text)  # names, ids and commands come again and again
        self._redactor = Redactor({root.name, *(path.name for path in root.glob("*"))})
        folders = {root, repository_of(root)}
        found = [path for place in folders for path in place.glob(".env*") if is_secret_name(path.name)]
        stored = self._stored_variables(store, set(trees))
        for variables in (*map(read_found, given + found), *stored, host_secrets(), tokens_in_settings(folders)):
            self._redactor.learn(variables)
        # A password in the task or a check may come back bare, in what a model says or a command prints.
        for text in _strings(msgspec.to_builtins(openings)):
            for secret in likely_secrets(text):
                self._redactor.learn({"SECRET": secret[1]})

    def __call__(self, value: T) -> T:
        return cast(T, self._scrubbed(value))

    def patch(self, patch: bytes | str) -> str:
        """A git patch. Of a secret file or a binary one, only the head stays."""
        text = patch if isinstance(patch, str) else patch.decode(errors="replace")
        if self.has_lost_secrets and text:
            text = NO_DIFF + _FILE_PATCH.sub(lambda found: found["head"] + WITHHELD, text)
        return self._text(text)

    def _file_patch(self, patch: re.Match[str]) -> str:
        names = [PurePosixPath(side.rstrip('"')).name for side in re.split(r' "?b/', patch["paths"])]
        secret = any(is_private_name(name) or name in self._given_names for name in names)
        return patch["head"] + WITHHELD if secret or patch["binary"] else patch[0]

    def _scrubbed(self, value: object) -> object:
        match value:
            case str():
                return self._short_text(value) if len(value) <= LONGEST_REMEMBERED else self._text(value)
            case None | int() | float():
                return value
            case tuple() | list():
                return type(value)(map(self._scrubbed, value))
            case dict():
                return dict(zip(self._distinct(value), map(self._scrubbed, value.values()), strict=True))
            case Echo():  # signatures and encrypted reasoning are for the provider alone
                thoughts = (Piece("thinking", self._text(piece.thought)) for piece in value.pieces if piece.thought)
                return Echo(value.provider, tuple(thoughts))
            case ToolCall():
                return ToolCall(value.id, self._text(value.name), self._arguments(value.arguments))
            case Struct():
                fields = structs.asdict(value).items()
                return structs.replace(value, **{name: self._scrubbed(each) for name, each in fields})
        return value

    def _distinct(self, keys: Collection[object]) -> Iterator[object]:
        """Two tests may differ only in a secret, and neither's outcome may replace the other's."""
        uses = Counter[object]()
        for key in keys:
            clean = free = self._scrubbed(key)
            while free != key and (uses[free] or free in keys):
                uses[clean] = max(uses[clean], 1) + 1
                free = f"{clean} ({uses[clean]})"
            uses[free] += 1
            yield free

    def _arguments(self, written: str) -> str:
        """JSON's escapes would hide a secret's shape."""
        with suppress(ValueError, RecursionError):
            arguments = json.loads(written, strict=False)
            return written if (clean := without_secret_fields(self(arguments))) == arguments else json.dumps(clean)
        return self._text(written)

    def _text(self, text: str) -> str:
        # Briefs and commands' output hold patches too.
        clean = _FILE_PATCH.sub(self._file_patch, text) if "diff --git " in text else text
        clean = without_likely_secrets(self._redactor.redact(clean))
        # With TOKEN=failed in a file that an agent wrote, a run must still show as failed.
        return text if clean != text and text in _fixed_words() else clean

    def _holds_variables(self, name: str) -> bool:
        return is_secret_name(name) or name in self._given_names

    def _stored_variables(self, checkpoints: Checkpoints, trees: set[str]) -> Iterator[Mapping[str, str]]:
        """From every version of such a file during the run, since it may have changed or gone."""
        files = checkpoints.versions(trees, lambda path: self._holds_variables(path.rpartition("/")[2]))
        return (variables_in(file.content.decode("utf-8-sig", "replace")) for file in files)


def _is_unchanged(path: Path, since: float) -> bool:
    """By the status time, which also moves when an older file takes its place."""
    return path.is_file() and max(path.stat().st_ctime, path.lstat().st_ctime) <= since


def _is_stored(path: Path, root: Path, store: Checkpoints, trees: Sequence[str]) -> bool:
    with suppress(GitError, ValueError):  # the checkpoints are lost, or the file is outside the workspace
        file = store.read(trees[0], path.resolve().relative_to(root).as_posix()) if trees else None
        return bool(file and stat.S_ISREG(file.mode))
    return False


@functools.cache
def _fixed_words() -> set[str]:
    """Every value of a field that has a fixed set of them."""

    def choices(schema: Any) -> Iterator[str]:
        if isinstance(schema, dict):
            yield from schema.get("enum", ())
        for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
            yield from choices(part)

    return set(choices(msgspec.json.schema(AnyEvent)))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings(part)
