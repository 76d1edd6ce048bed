"""The user's login, lent to one conversation. A refresh token works once, so a renewed copy must find its way back."""

import fcntl
import hashlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import msgspec

from trivet.errors import SetupError
from trivet.home import state_folder
from trivet.workspace.checkpoints import File
from trivet.workspace.files import write_file

PRIVATE = 0o100600
BACKUP = ".before-renewal"
RENEWABLE = re.compile("token|access|refresh|expir", re.IGNORECASE)

# Waits for the end of its input, which only trivet's death brings, and then runs this module.
_OUTLIVE = 'read -r _; exec "$@"'


class Loan(msgspec.Struct):
    original: str
    copy: str
    parts: tuple[str, ...]  # the entries of the file that are lent; none stands for all
    digest: str = ""  # of what both held when they last agreed

    def exchange(self) -> object:
        """Let whichever was renewed replace the other. Returns the login as lent."""
        try:
            whole = Path(self.original).read_bytes()
        except FileNotFoundError:
            return None
        login = self._lent_part(_parsed(whole))
        if login is None:  # the user's own CLI is in the middle of writing it
            return None
        if _digest(login) == self.digest:
            login = self.take_renewal() or login
        else:
            put(Path(self.copy), json.dumps(login).encode())
        self.digest = _digest(login)
        return login

    def take_renewal(self) -> object:
        """Only while the user's own is as it was lent: a login of theirs since then is the newer."""
        original, copy = Path(self.original), Path(self.copy)
        if not (original.is_file() and _is_plain(copy) and copy.is_file()):
            return None
        whole = _parsed(before := original.read_bytes())
        login = self._lent_part(whole)
        renewed = _renewed(login, _parsed(copy.read_bytes()))
        if _digest(login) != self.digest or renewed == login:
            return None
        write_file(original.with_name(original.name + BACKUP), File(before, PRIVATE))
        write_file(original.resolve(), File(json.dumps(_renewed(whole, renewed)).encode(), PRIVATE))
        return renewed

    def end(self) -> None:
        self.take_renewal()
        if _is_plain(copy := Path(self.copy)) and copy.is_file():
            copy.unlink()

    def _lent_part(self, whole: object) -> object:
        if self.parts and isinstance(whole, dict):
            return {name: value for name, value in whole.items() if name in self.parts}
        return whole


class Lender:
    """Keeps a loan on disk, out of the agent's reach, so that it is ended even if trivet is killed."""

    def __init__(self, loan: Loan) -> None:
        self._loan = loan
        for other in state_folder("logins").glob("*.json"):  # a machine that went down leaves its loans open
            with suppress(OSError):  # above all, where its lender lives and holds the lock
                _end_recorded(other, fcntl.LOCK_NB)
        self._record = state_folder("logins") / f"{uuid4().hex}.json"
        self._lock = self._record.with_suffix(".lock").open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self._note()
        line = ["/bin/sh", "-c", _OUTLIVE, "sh", sys.executable, "-P", "-m", __name__, str(self._record)]
        nowhere = subprocess.DEVNULL
        self._heir = subprocess.Popen(
            line, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, cwd="/", start_new_session=True
        )

    def exchange(self) -> object:
        before = self._loan.digest
        login = self._loan.exchange()
        if self._loan.digest != before:
            self._note()
        return login

    def close(self) -> None:
        self._heir.kill()
        self._heir.communicate()
        self._lock.close()
        _end_recorded(self._record)

    def _note(self) -> None:
        write_file(self._record, File(msgspec.json.encode(self._loan), PRIVATE))


def put(path: Path, content: bytes) -> None:
    """Write in a folder where the agent can write too."""
    if not _is_plain(path):
        raise SetupError(f"The agent has put a link in place of {path}. Remove it, then resume.")
    write_file(path, File(content, PRIVATE))


def _end_recorded(record: Path, manner: int = 0) -> None:
    with suppress(FileNotFoundError), _locked(record.with_suffix(".lock"), manner):
        with suppress(msgspec.DecodeError):  # a power cut can leave it empty
            msgspec.json.decode(record.read_bytes(), type=Loan).end()
        record.unlink()


@contextmanager
def _locked(path: Path, manner: int) -> Iterator[None]:
    with path.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | manner)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def _is_plain(path: Path) -> bool:
    """trivet must not follow a link of the agent's making."""
    return os.path.realpath(path) == str(path)


def _renewed(old: object, new: object, key: str = "") -> object:
    """`old`, with the tokens and times of `new`. No field, account or address comes from the agent's copy."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: _renewed(value, new.get(name), name) for name, value in old.items()}
    is_time = isinstance(old, int | float) and isinstance(new, int | float)
    fits = new and (is_time or (isinstance(old, str) and isinstance(new, str) and "://" not in new))
    return new if fits and RENEWABLE.search(key) else old


def _digest(login: object) -> str:
    return hashlib.sha256(json.dumps(login, sort_keys=True).encode()).hexdigest()


def _parsed(content: bytes) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(content)
    return None


if __name__ == "__main__":
    _end_recorded(Path(sys.argv[1]))
