"""Writing a file so that a failure leaves its old bytes."""

import io
import os
import re
import secrets
import stat
from functools import partial
from pathlib import Path

from trivet.workspace.checkpoints import File

DRAFT = re.compile(r"(.*/)?\.trivet-[0-9a-f]{8}")


def read_file(path: Path | str) -> File:
    mode = os.lstat(path).st_mode
    if stat.S_ISLNK(mode):
        return File(os.fsencode(Path(path).readlink()), mode)
    with io.FileIO(path) as stream:  # half the cost of pathlib's way, which counts in a first checkpoint
        return File(stream.readall(), mode)


def write_file(path: Path, file: File) -> None:
    """Replace `path` in one step. A file that is there keeps its owner and permissions, apart from the run bits."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".trivet-{secrets.token_hex(4)}")
    try:
        if stat.S_ISLNK(file.mode):
            draft.symlink_to(os.fsdecode(file.content))
        else:
            old = path.lstat() if path.is_file() and not path.is_symlink() else None
            with open(draft, "xb", opener=partial(os.open, mode=stat.S_IMODE(file.mode))) as stream:
                if old:
                    _inherit(stream.fileno(), old, executable=bool(file.mode & stat.S_IXUSR))
                stream.write(file.content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _inherit(descriptor: int, old: os.stat_result, *, executable: bool) -> None:
    permissions = stat.S_IMODE(old.st_mode)
    if executable != bool(permissions & stat.S_IXUSR):
        permissions = permissions | (permissions & 0o444) >> 2 if executable else permissions & ~0o111
    if os.geteuid() == 0:
        os.fchown(descriptor, old.st_uid, old.st_gid)
    os.fchmod(descriptor, permissions)
