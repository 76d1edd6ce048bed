"""Hand edits inside dependency folders.

Checkpoints leave these folders out, so a patched runner would be in no diff. A file that has changed there since the
start must be accounted for by an installer: its package is new or has a new version, or its bytes are as they were.
"""

import base64
import csv
import hashlib
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from trivet.gate.runners.manifests import json_object
from trivet.records.checks import Baseline, Installed, Tree
from trivet.workspace.checkpoints import UNCOVERED_FOLDER
from trivet.workspace.workspace import Workspace

_ENVIRONMENT_FILE = re.compile(
    r"bin/((de)?[Aa]ctivate.*|pydoc\.bat)|.*/_virtualenv\.(py|pth)|pyvenv\.cfg|CACHEDIR\.TAG|\.gitignore|\.lock|lib64"
)
_NODE_PACKAGE = re.compile(r"(?:.*/)?node_modules/(?:@[^/]+/)?[^/]+")
_NODE_STATE = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
_NODE_CODE = (".js", ".cjs", ".mjs", ".json")


def record(workspace: Workspace, tree: Tree) -> Installed:
    # File times come from a coarser clock than Python's, so the start is read from that clock.
    with tempfile.TemporaryFile(dir=workspace.journal.folder) as marker:
        since = os.fstat(marker.fileno()).st_ctime_ns
    uncovered = tuple(path for path, entry in workspace.checkpoints.files(tree).items() if entry == UNCOVERED_FOLDER)
    digests: dict[str, str] = {}
    for folder in _dependency_folders(workspace, uncovered):
        if folder.name == "node_modules":
            digests |= {_release(p, workspace): _node_digest(files) for p, files in _node_packages(folder).items()}
        else:
            digests |= {_release(path.parent, workspace): _record_digest(path) for path in _records(folder)}
    return Installed(since, uncovered, digests)


@dataclass
class Audit:
    edited: list[Path] = field(default_factory=list)  # by hand
    added: list[str] = field(default_factory=list)  # packages


def audit(workspace: Workspace, baseline: Baseline, tree: Tree) -> Audit:
    found = Audit()
    if start := baseline.installed:
        changes = workspace.checkpoints.changes(baseline.tree, tree)
        new = [path for path, change in changes.items() if change.after == UNCOVERED_FOLDER]
        for folder in _dependency_folders(workspace, [*start.folders, *new]):
            (_audit_node if folder.name == "node_modules" else _audit_python)(folder, start, workspace, found)
    return found


def _dependency_folders(workspace: Workspace, uncovered: Sequence[str]) -> list[Path]:
    folders = [workspace.root / path for path in uncovered if (workspace.root / path).is_dir()]
    return [path for path in folders if path.name == "node_modules" or (path / "pyvenv.cfg").exists()]


def _walk(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    for entry in os.scandir(folder):
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path)
        else:
            yield entry


def _changed(entry: os.DirEntry[str]) -> int:
    """No program can set this time back."""
    return entry.stat(follow_symlinks=False).st_ctime_ns


def _release(package: Path, workspace: Workspace) -> str:
    manifest = package / "package.json"
    version = json_object(manifest.read_bytes()).get("version") if manifest.is_file() else None
    return f"{package.relative_to(workspace.root)}{f'@{version}' if version else ''}"


def _records(environment: Path) -> list[Path]:
    return list(environment.glob("lib/*/site-packages/*.dist-info/RECORD"))


def _rows(record: Path) -> list[list[str]]:
    return [row for row in csv.reader(record.read_text(errors="replace").splitlines()) if len(row) > 1]


def _record_digest(record: Path) -> str:
    """Of a wheel's own files: scripts and metadata differ from one installer to the next."""
    rows = sorted(row[:2] for row in _rows(record) if row[1] and not re.match(r"\.\./|[^/]*\.dist-info/", row[0]))
    return hashlib.sha1(repr(rows).encode()).hexdigest()


def _audit_python(folder: Path, start: Installed, workspace: Workspace, found: Audit) -> None:
    if not (changed := [Path(entry.path) for entry in _walk(folder) if _changed(entry) > start.since]):
        return
    is_new = folder / "pyvenv.cfg" in changed
    listed: dict[str, str] = {}
    finished: dict[str, int] = {}  # for the files of a new package: when its installer wrote the record
    for record in _records(folder):
        known = start.digests.get(_release(record.parent, workspace))
        files = {os.path.normpath(record.parent.parent / row[0]): row[1] for row in _rows(record)}
        if known is None:
            found.added.append(record.parent.stem)
            finished |= dict.fromkeys(files, record.stat().st_ctime_ns)
        # A project that is installed from its own folder changes without a new version.
        if known in (None, _record_digest(record)) or record.with_name("direct_url.json").exists():
            listed |= files
    for path in changed:
        if path.parent.name == "__pycache__":
            path.unlink()  # it could be forged, and Python makes it again from the source
        elif path.lstat().st_ctime_ns <= finished.get(str(path), 0):
            continue  # some wheels are patched after their hashes were taken
        elif not _matches(path, listed.get(str(path))) and not (
            is_new and _made_with_environment(path, folder, workspace.root)
        ):
            found.edited.append(path)


def _matches(path: Path, listed: str | None) -> bool:
    if not listed or not path.is_file():
        return listed == "" and path.name == "RECORD"
    return listed == "sha256=" + base64.urlsafe_b64encode(_digest(path)).decode().rstrip("=")


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _made_with_environment(path: Path, folder: Path, root: Path) -> bool:
    target = path.resolve()
    is_interpreter = path.parent.name == "bin" and target.name.startswith("py") and not target.is_relative_to(root)
    return is_interpreter or bool(_ENVIRONMENT_FILE.fullmatch(str(path.relative_to(folder))))


def _node_packages(folder: Path) -> dict[Path, list[os.DirEntry[str]]]:
    packages = defaultdict(list)
    for entry in _walk(folder):
        if (package := _NODE_PACKAGE.match(entry.path)) and not re.search(r"/\.(?!bin$)[^/]*$", package[0]):
            packages[package[0]].append(entry)  # folders such as .cache and .vite are no packages
    return {Path(package): files for package, files in packages.items()}


def _node_digest(files: list[os.DirEntry[str]]) -> str:
    digest = hashlib.sha1()
    for path in sorted(Path(entry.path) for entry in files):
        if path.is_symlink():
            digest.update(bytes(path.readlink()))
        elif path.is_file() and (path.name.endswith(_NODE_CODE) or not path.suffix):
            digest.update(bytes(path) + _digest(path))
    return digest.hexdigest()


def _audit_node(folder: Path, start: Installed, workspace: Workspace, found: Audit) -> None:
    # Each installer writes its state last.
    finished = max(((folder / name).lstat().st_ctime_ns for name in _NODE_STATE if (folder / name).exists()), default=0)
    for package, files in _node_packages(folder).items():
        if not (changed := [entry for entry in files if _changed(entry) > start.since]):
            continue
        release = _release(package, workspace)
        known = start.digests.get(release)
        if known == _node_digest(files):
            continue
        is_links = package.name == ".bin" or package.is_symlink()
        if is_links or (known is None and len(changed) == len(files)):
            changed = [entry for entry in changed if _changed(entry) > finished]
            found.added += [] if is_links or changed else [release.rpartition("node_modules/")[2]]
        found.edited += [Path(entry.path) for entry in changed]
