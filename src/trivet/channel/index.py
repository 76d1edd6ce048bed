"""Tables derived from the log, so that no call's cost grows with the history."""

import sqlite3
from collections.abc import Iterator, Sequence
from itertools import groupby

from trivet.channel.messages import (
    Acknowledged,
    Addressed,
    Envelope,
    Joined,
    Member,
    Message,
    Said,
    Skimmed,
    decode,
    decode_said,
    encode,
    skim,
)
from trivet.log.shared import SharedStream

SCHEMA = (
    "CREATE TABLE IF NOT EXISTS progress AS SELECT 0 AS position",
    "CREATE TABLE IF NOT EXISTS messages (id TEXT PRIMARY KEY, position INTEGER) WITHOUT ROWID",
    "CREATE TABLE IF NOT EXISTS inbox (member TEXT, position INTEGER, PRIMARY KEY (member, position)) WITHOUT ROWID",
    # `shown` is how far `receive` has shown the inbox on this machine, and null before the first call.
    "CREATE TABLE IF NOT EXISTS members (name TEXT PRIMARY KEY, unread INTEGER, shown INTEGER) WITHOUT ROWID",
)
POSITIONS_OF_IDS = "SELECT position FROM messages WHERE id IN (SELECT value FROM json_each(?))"


class Index:
    def __init__(self, log: SharedStream) -> None:
        self._log = log
        self.position = 0  # how far the tables reached at the last `update`

    def update(self) -> None:
        """Call this with the stream's lock."""
        select = "SELECT position, (SELECT max(position) FROM entries) FROM progress"
        self.position, end = self._log.execute(select).fetchone()
        if end is None or end == self.position:
            return
        with self._log.transaction() as db:
            # In slices, so that a long history is never in memory at once.
            for _, rows in groupby(self._log.read(self.position), lambda row: row[0] >> 10):
                self._apply(db, [(position, skim(body)) for position, body in rows])
            db.execute("UPDATE progress SET position = ?", (end,))
        self.position = end

    def members(self) -> list[Member]:
        return [Member(*row) for row in self._log.execute("SELECT name, unread FROM members ORDER BY name")]

    def find(self, id: str) -> tuple[int, Message] | None:
        select = "SELECT position, body FROM messages JOIN entries USING (position) WHERE messages.id = ?"
        row = self._log.execute(select, (id if id.isascii() else "",)).fetchone()
        return row and (row[0], decode_said(row[1]).message)

    def unread(self, member: str) -> Iterator[Message]:
        select = "SELECT body FROM inbox JOIN entries USING (position) WHERE member = ? ORDER BY inbox.position"
        return (decode_said(body).message for (body,) in self._log.execute(select, (member,)))

    def unread_through(self, member: str, position: int) -> list[tuple[int, str]]:
        select = "SELECT position, id FROM inbox JOIN entries USING (position) WHERE member = ? AND position <= ?"
        return self._log.execute(select, (member, position)).fetchall()

    def any_unread(self, ids: Sequence[str]) -> bool:
        select = f"SELECT 1 FROM inbox WHERE member IN (SELECT name FROM members) AND position IN ({POSITIONS_OF_IDS})"
        return self._log.execute(select, (encode(ids).decode(),)).fetchone() is not None

    def shown(self, member: str) -> int | None:
        position: int | None = self._log.execute("SELECT shown FROM members WHERE name = ?", (member,)).fetchone()[0]
        return position

    def note_shown(self, member: str, last: str | None) -> None:
        position = found[0] if last and (found := self.find(last)) else 0
        if (shown := self.shown(member)) is None or shown < position:
            with self._log.lock:
                update = "UPDATE members SET shown = max(?, coalesce(shown, 0)) WHERE name = ?"
                self._log.execute(update, (position, member))

    def _apply(self, db: sqlite3.Connection, events: list[tuple[int, Skimmed]]) -> None:
        said = [(position, event.message) for position, event in events if isinstance(event, Addressed)]
        positions = {message.id: position for position, message in said}
        db.execute("INSERT OR IGNORE INTO messages SELECT key, value FROM json_each(?)", (encode(positions).decode(),))
        for (member,) in db.execute("SELECT name FROM members").fetchall():
            _deliver(db, member, iter(said))
        for _, event in events:
            if isinstance(event, Joined):
                if db.execute("INSERT OR IGNORE INTO members VALUES (?, 0, NULL)", (event.member,)).rowcount:
                    _deliver(db, event.member, history(self._log, through=events[-1][0]))
            elif isinstance(event, Acknowledged):
                delete = f"DELETE FROM inbox WHERE member = ? AND position IN ({POSITIONS_OF_IDS})"
                _count(db, event.member, -db.execute(delete, (event.member, encode(event.ids).decode())).rowcount)


def history(log: SharedStream, after: int = 0, through: float = float("inf")) -> Iterator[tuple[int, Message]]:
    for position, body in log.read(after):
        if position > through:
            return
        if isinstance(event := decode(body), Said):
            yield position, event.message


def _deliver(db: sqlite3.Connection, member: str, messages: Iterator[tuple[int, Envelope]]) -> None:
    if positions := [position for position, message in messages if message.is_for(member)]:
        insert = "INSERT INTO inbox SELECT ?, value FROM json_each(?)"
        _count(db, member, db.execute(insert, (member, encode(positions).decode())).rowcount)


def _count(db: sqlite3.Connection, member: str, change: int) -> None:
    if change:
        db.execute("UPDATE members SET unread = unread + ? WHERE name = ?", (change, member))
