"""Adding trivet's MCP server to an agent CLI's configuration, and taking it out again."""

import codecs
import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
import tomlkit
from tomlkit.items import InlineTable

from trivet.channel import jsonc
from trivet.channel.clients import Client
from trivet.errors import SetupError
from trivet.home import state_folder, state_home
from trivet.inputs import LARGEST_SETTINGS, parse_toml, read_file
from trivet.workspace.checkpoints import File
from trivet.workspace.files import write_file

SERVER = "trivet"


class Edit(msgspec.Struct):
    """Kept so that an undo can be exact, as long as nobody else has changed the file."""

    before: bytes | None
    after: bytes


class Registration:
    def __init__(self, client: Client, root: Path) -> None:
        self._client, self._root = client, root
        paths = [root / name for name in client.files]
        self.path = next((path for path in paths if path.exists()), paths[-1])
        self._is_toml = self.path.suffix == ".toml"
        stem = state_folder("connections") / hashlib.sha256(os.fsencode(paths[-1])).hexdigest()[:16]
        self._edit_file, self._url_file = stem.with_suffix(".edit"), stem.with_suffix(".url")

    def url_options(self, url: str | None) -> list[str]:
        """The URL may hold a password, so it goes into a private file that the configuration names."""
        return ["--url-file", str(self._url_file)] if url else []

    def add(self, command: list[str], url: str | None) -> None:
        command = [*command, *self.url_options(url)]
        # Some CLIs clear the environment of their servers, which would then keep a channel of their own.
        entry = self._client.entry(command, {"TRIVET_HOME": str(state_home())})
        current = self._read()
        updated = self._edited(current, lambda text: self._put(text, entry))
        original = self._without_trivet(current) if self._edit_file.exists() else current
        replace_file(self._url_file, url.encode() if url else None)
        replace_file(self._edit_file, msgspec.json.encode(Edit(original, updated)))
        if updated != current:
            replace_file(self.path, updated)

    def remove(self) -> bool:
        """Say whether there was anything to remove."""
        current = self._read()
        updated = self._without_trivet(current)
        if updated != current:
            replace_file(self.path, updated)
        if updated is None and current and self.path.parent != self._root:
            with suppress(OSError):
                self.path.parent.rmdir()
        replace_file(self._edit_file, None)
        replace_file(self._url_file, None)
        return updated != current

    def _read(self) -> bytes | None:
        if self.path.is_symlink() and not self.path.exists():
            raise SetupError(f"{self.path} is a link to nothing. Repair or remove it.")
        try:
            return read_file(self.path, LARGEST_SETTINGS) if self.path.exists() else None
        except OSError as error:
            raise SetupError(f"cannot read {self.path}: {error.strerror}.") from None

    def _without_trivet(self, current: bytes | None) -> bytes | None:
        if self._edit_file.exists():
            edit = msgspec.json.decode(self._edit_file.read_bytes(), type=Edit)
            if edit.after == current:
                return edit.before
        return current and self._edited(current, self._remove)

    def _edited(self, content: bytes | None, change: Callable[[str], str]) -> bytes:
        content = content or b""
        try:
            text = change(content.decode("utf-8-sig"))
            self._servers(text)
        except ValueError as error:
            raise SetupError(f"{self.path} is left as it was: {error}. Correct it, and try again.") from None
        return text.encode("utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8")

    def _servers(self, text: str) -> dict[str, object]:
        settings = parse_toml(text) if self._is_toml else jsonc.loads(text if text.strip() else "{}")
        if not (isinstance(settings, dict) and isinstance(servers := settings.get(self._client.table, {}), dict)):
            raise ValueError(f"it should map {self._client.table!r} to a table of servers")
        return servers

    def _put(self, text: str, entry: dict[str, object]) -> str:
        existing = self._servers(text).get(SERVER)
        if isinstance(existing, dict):  # keep what the user has added to it
            entry = existing | entry
        if entry == existing:
            return text
        if not self._is_toml:
            return jsonc.put(text if text.strip() else "{}\n", (self._client.table, SERVER), entry)
        text = self._remove(text)
        document = tomlkit.parse(text)
        if isinstance(servers := document.get(self._client.table), InlineTable):
            servers[SERVER] = entry
            return document.as_string()
        # At the end, because tomlkit can put a new table in front of dotted keys, and so capture them.
        section = "\n" * bool(text) + tomlkit.dumps({self._client.table: {SERVER: entry}})
        return text + section.replace("\n", "\r\n" if "\r\n" in text else "\n")

    def _remove(self, text: str) -> str:
        if SERVER not in self._servers(text):
            return text
        if not self._is_toml:
            return jsonc.remove(text, (self._client.table, SERVER))
        document = tomlkit.parse(text)
        del document.setdefault(self._client.table, {})[SERVER]
        return document.as_string()


def replace_file(path: Path, content: bytes | None) -> None:
    """All or nothing, so that a full disk leaves the old bytes. A link and a mode are kept; a new file is private."""
    try:
        if content is None:
            path.unlink(missing_ok=True)
        else:
            write_file(path.resolve(), File(content, path.stat().st_mode if path.exists() else 0o600))
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}.") from None
