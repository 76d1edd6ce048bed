"""A walk that follows no link, and passes over what it cannot read."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path


def entries_below(top: Path | str, unentered: Collection[str]) -> Iterator[os.DirEntry[str]]:
    """Everything below `top`, but for the content of folders with these names."""
    waiting = [os.fspath(top)]
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                yield entry
                if entry.is_dir(follow_symlinks=False) and entry.name not in unentered:
                    waiting.append(entry.path)
