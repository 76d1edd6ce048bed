"""An append-only stream in a SQLite file.

An append survives the death of the process at once, and a power cut after a second, as with Redis's
`appendfsync everysec`.
"""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from trivet.errors import SetupError
from trivet.log.locks import holding

FORMAT = 1
FLUSH_SECONDS = 1.0
CHECKPOINT_PAGES = 8000  # a checkpoint makes an append wait for the disk, and durability does not need it
NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb", "afpfs", "fuse.sshfs", "lustre", "ceph", "fuse.glusterfs")

# `id` and `mark` serve a stream that is relayed through Redis: see `relay`.
SCHEMA = "CREATE TABLE IF NOT EXISTS entries (position INTEGER PRIMARY KEY, id TEXT, mark TEXT, body BLOB NOT NULL)"


class NewerFormat(SetupError):
    def __init__(self, place: object, stored: int, known: int) -> None:
        super().__init__(f"{place} has format {stored}, and this trivet reads {known}. Upgrade trivet.")


class SqliteStream:
    def __init__(self, path: Path, schema: Sequence[str] = (), *, version: int = FORMAT) -> None:
        """`schema` creates the caller's own tables, in a new file. `version` numbers the file's format."""
        self._path, self._version = path, version
        self._flush_timer: threading.Timer | None = None
        try:
            self._open(schema)
        except (OSError, sqlite3.DatabaseError) as error:
            raise self._explain(error) from error

    def append(self, body: bytes, id: str | None = None, mark: str | None = None) -> int:
        cursor = self.execute("INSERT INTO entries (id, mark, body) VALUES (?, ?, ?)", (id, mark, body))
        if self._flush_timer is None:
            self._flush_timer = timer = threading.Timer(FLUSH_SECONDS, self._flush)
            timer.daemon = True
            timer.start()
        return cursor.lastrowid or 0

    def read(self, after: int = 0) -> Iterator[tuple[int, bytes]]:
        return self.execute("SELECT position, body FROM entries WHERE position > ? ORDER BY position", (after,))

    def last(self) -> bytes | None:
        row = self.execute("SELECT body FROM entries ORDER BY position DESC LIMIT 1").fetchone()
        return row[0] if row else None

    def close(self) -> None:
        if timer := self._flush_timer:
            timer.cancel()
            self._flush()
        self._db.close()

    def execute(self, statement: str, values: Sequence[object] = ()) -> sqlite3.Cursor:
        try:
            return self._db.execute(statement, values)
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                yield self._db
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error

    def _open(self, schema: Sequence[str]) -> None:
        if not self._path.exists():
            _require_local_disk(self._path.parent)
            self._path.touch(mode=0o600)
        self._db = sqlite3.connect(self._path, isolation_level=None, timeout=30, check_same_thread=False)
        self._db.execute("PRAGMA synchronous = NORMAL")
        self._db.execute(f"PRAGMA wal_autocheckpoint = {CHECKPOINT_PAGES}")
        (stored,) = self._db.execute("PRAGMA user_version").fetchone()
        if stored > self._version:
            self._db.close()
            raise NewerFormat(self._path, stored, self._version)
        if stored == 0:
            self._create(schema)

    def _create(self, schema: Sequence[str]) -> None:
        # Two processes that switch one file to WAL at once fail without waiting, so creators take turns.
        with holding(self._path.parent):
            self._db.execute("PRAGMA page_size = 1024")  # each append writes a whole page
            self._db.execute("PRAGMA journal_mode = WAL")
            with self.transaction() as db:
                for statement in (SCHEMA, *schema, f"PRAGMA user_version = {self._version}"):
                    db.execute(statement)

    def _flush(self) -> None:
        self._flush_timer = None
        # SQLite keeps no lock on the WAL file, so closing a second descriptor of it releases none.
        with suppress(FileNotFoundError), Path(f"{self._path}-wal").open("rb") as wal:
            os.fsync(wal.fileno())

    def _explain(self, error: Exception) -> SetupError:
        damaged = getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        cure = "Move that file away." if damaged else "Free some space there, or set TRIVET_HOME to another folder."
        return SetupError(f"cannot use {self._path}: {error}. {cure}")


def _require_local_disk(folder: Path) -> None:
    """WAL shares memory between processes, so two hosts that open one file over a network corrupt it."""
    import psutil

    mounts = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    folder = folder.resolve()
    kind = next((mounts[place] for place in (folder, *folder.parents) if place in mounts), "")
    if kind.startswith(NETWORK_FILE_SYSTEMS):
        raise SetupError(
            f"{folder} is on a network file system ({kind}), where SQLite's locks are not safe. "
            "Set TRIVET_HOME to a folder on a local disk."
        )
