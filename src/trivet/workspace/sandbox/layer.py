"""A private copy-on-write view of the workspace, kept in the format of Linux's overlay file system."""

import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_OPAQUE = "user.overlay.opaque"


class Layer:
    """Three levels make the view: what commands wrote, over what the harness prepared, over the real files."""

    def __init__(self, root: Path, folder: Path) -> None:
        self.root = root
        self.prepared = folder / "prepared"
        self.upper = folder / "upper"
        self.prepared.mkdir()
        self.upper.mkdir()

    def write(self, path: str, content: bytes, mode: int) -> None:
        target = self._vacate(path)
        if stat.S_ISLNK(mode):
            target.symlink_to(os.fsdecode(content))
        else:
            target.write_bytes(content)
            target.chmod(stat.S_IMODE(mode))

    def delete(self, path: str) -> None:
        if self.locate(path):
            os.mknod(self._vacate(path), stat.S_IFCHR)

    def names_in(self, folder: str) -> Iterator[str]:
        levels = [level / folder for level in (self.upper, self.prepared, self.root) if _is_folder(level / folder)]
        return (entry.name for level in levels for entry in level.iterdir() if self.locate(f"{folder}/{entry.name}"))

    def written(self) -> set[str]:
        """Paths that commands created, opened for writing or deleted."""
        touched = set(_files(self.upper, ""))
        # A folder that was deleted or replaced leaves one mark, which stands for every file that it held.
        marks = touched | {path for path in _folders(self.upper) if _is_opaque(self.upper / path)}
        below = (self.prepared, self.root)
        covered = {path for mark in marks for level in below for path in _files(level, mark) if _find(below, path)}
        return covered | {path for path in touched if not _is_whiteout(self.upper / path)}

    def locate(self, path: str) -> Path | None:
        return self.root if path in ("", ".") else _find((self.upper, self.prepared, self.root), path)

    def _vacate(self, path: str) -> Path:
        """Make room for an entry in the prepared level, never following a link that was put there before."""
        *folders, name = _parts(path)
        parent = self.prepared
        for folder in folders:
            parent /= folder
            if not _is_folder(parent):
                replaces = os.path.lexists(parent)
                parent.unlink(missing_ok=True)
                parent.mkdir()
                if replaces:
                    os.setxattr(parent, _OPAQUE, b"y")
        target = parent / name
        if _is_folder(target):
            shutil.rmtree(target)
        target.unlink(missing_ok=True)
        return target


def _parts(path: str) -> tuple[str, ...]:
    parts = PurePosixPath(path).parts
    if not parts or parts[0] == "/" or ".." in parts:
        raise ValueError(f"{path!r} is not a path inside the workspace")
    return parts


def _find(levels: tuple[Path, ...], path: str) -> Path | None:
    *folders, name = _parts(path)
    for folder in folders:
        merged = []
        for entry in (level / folder for level in levels if os.path.lexists(level / folder)):
            if not _is_folder(entry):
                break
            merged.append(entry)
            if _is_opaque(entry):
                break
        levels = tuple(merged)
    found = next((level / name for level in levels if os.path.lexists(level / name)), None)
    return None if found is None or _is_whiteout(found) else found


def _files(level: Path, path: str) -> Iterator[str]:
    """Everything but folders, at or under a path."""
    if _is_folder(level / path):
        for name in os.listdir(level / path) if os.access(level / path, os.R_OK | os.X_OK) else ():  # noqa: PTH208
            yield from _files(level, f"{path}/{name}" if path else name)
    elif os.path.lexists(level / path):
        yield path


def _folders(level: Path) -> Iterator[str]:
    return (os.path.relpath(folder, level) for folder, _, _ in os.walk(level))


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not path.is_symlink()  # noqa: PTH112 (Path.is_dir raises where access is denied)


def _is_whiteout(path: Path) -> bool:
    return stat.S_ISCHR(path.lstat().st_mode)


def _is_opaque(folder: Path) -> bool:
    try:
        return os.getxattr(folder, _OPAQUE) == b"y"
    except OSError:
        return False
