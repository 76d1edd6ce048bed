"""What a look at the workspace finds, without reading any file."""

import os
import stat
from collections.abc import Iterator

from msgspec import Struct

from trivet.workspace.checkpoints import Entry


class Stamp(Struct, array_like=True, gc=False):
    mode: int
    size: int
    inode: int
    links: int
    written_at: int
    changed_at: int  # nothing can set this back


class Listing(Struct, array_like=True):
    """What lies directly in one folder, by its path from the root."""

    files: dict[str, Stamp] = {}
    folders: list[str] = []
    has_hard_links: bool = False


class Scan(Struct):
    listings: dict[str, Listing] = {}
    marks: dict[str, Entry] = {}  # for the folders that have no covered content

    def stamp(self, path: str) -> Stamp | None:
        listing = self.listings.get(path.rpartition("/")[0])
        return listing.files.get(path) if listing else None

    def differing_from(self, other: "Scan") -> Iterator[tuple[str, Stamp, Stamp | None]]:
        """Each file whose stamp is not the same in `other`, with its stamps here and there."""
        for folder, listing in self.listings.items():
            if listing is not (theirs := other.listings.get(folder)):
                for path, stamp in listing.files.items():
                    if stamp != (their_stamp := theirs.files.get(path) if theirs else None):
                        yield path, stamp, their_stamp


def stamp_of(status: os.stat_result) -> Stamp | None:
    if not (stat.S_ISREG(mode := status.st_mode) or stat.S_ISLNK(mode)):
        return None
    return Stamp(mode, status.st_size, status.st_ino, status.st_nlink, status.st_mtime_ns, status.st_ctime_ns)
