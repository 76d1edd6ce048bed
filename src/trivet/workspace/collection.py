"""Frees the objects of a checkpoint store that nothing names any more."""

import re
import shutil
from collections.abc import Iterable
from contextlib import suppress

from trivet.workspace.checkpoints import Checkpoints

# Anything that looks like an id counts as one. So a new kind of event that names a tree needs no change here.
_IN_JSON, _ANYWHERE = re.compile(rb'"([0-9a-f]{40})"'), re.compile(rb"[0-9a-f]{40}")


def named_in(events: Iterable[bytes]) -> set[bytes]:
    return {name for event in events for name in _IN_JSON.findall(event)}


def keep_only(store: Checkpoints, names: set[bytes]) -> None:
    """No run may be at work. All that is kept is in a new pack before anything goes, so a kill loses nothing."""
    with suppress(FileNotFoundError):  # the next snapshot builds on the last one
        names = names | set(_ANYWHERE.findall((store.folder / "seen").read_bytes()))
    found = store.git("cat-file", "--batch-check=%(objectname)", stdin=b"".join(name + b"\n" for name in names))
    roots = b"".join(row for row in found.splitlines(keepends=True) if not row.endswith(b"missing\n"))
    objects = store.folder / "objects"
    loose, packs = list(objects.glob("??")), list(objects.glob("pack/*"))
    new = store.git("pack-objects", "-q", "--revs", "--delta-base-offset", "objects/pack/pack", stdin=roots)
    # Git finds a pack by its index, so that goes first.
    for path in sorted(packs, key=lambda path: path.suffix != ".idx"):
        if path.stem != f"pack-{new.decode().strip()}":
            path.unlink(missing_ok=True)
    for folder in loose:
        shutil.rmtree(folder, ignore_errors=True)
