"""A workspace that is a copy of the user's checkout, as that stood at another time.

Commands borrow what is installed for the checkout. They must import the copy's code, and never see the checkout's.
"""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from trivet.workspace.sandbox.backend import within
from trivet.workspace.sandbox.survey import git_folders

NODE_MODULES = "node_modules"


def link_installed(checkout: Path, root: Path) -> None:
    """Node finds packages by their place alone."""
    if (checkout / NODE_MODULES).is_dir() and not os.path.lexists(root / NODE_MODULES):
        (root / NODE_MODULES).symlink_to(checkout / NODE_MODULES)


def import_path(checkout: Path, root: Path, environment: Mapping[str, str]) -> str:
    """A PYTHONPATH that leads to the copy wherever an editable install, or the variable, leads to the checkout."""
    given = [Path(folder) for folder in environment.get("PYTHONPATH", "").split(os.pathsep) if folder]
    editable = [target for target in _editable_targets(environment) if within(target, [checkout])]
    moved = [root / path.relative_to(checkout) if within(path, [checkout]) else path for path in (*given, *editable)]
    return os.pathsep.join(dict.fromkeys(map(str, [*moved, *_source_folders(root)])))


def other_versions(checkout: Path, root: Path, environment: Mapping[str, str]) -> list[Path]:
    """The checkout's files and history, and installed releases of the copy's packages."""
    borrowed = {programs.parent for programs in _programs(environment) if _is_environment(programs.parent)}
    files = [path for path in checkout.glob("*") if path not in borrowed and not path.is_symlink()]
    names = {path.parent.name for folder in _source_folders(root) for path in folder.glob("*/__init__.py")}
    names |= {path.name for folder in _source_folders(root) for path in folder.glob("*.py")}
    installed = [packages / name for packages in _site_packages(environment) for name in names]
    return [*files, *git_folders(checkout), *filter(Path.exists, installed)]


def _is_environment(folder: Path) -> bool:
    return folder.name == NODE_MODULES or any(os.path.lexists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))


def _source_folders(root: Path) -> list[Path]:
    return [root / "src", root] if (root / "src").is_dir() and not (root / "src/__init__.py").exists() else [root]


def _programs(environment: Mapping[str, str]) -> list[Path]:
    return [folder for folder in map(Path, environment["PATH"].split(os.pathsep)) if folder.is_absolute()]


def _site_packages(environment: Mapping[str, str]) -> list[Path]:
    prefixes = dict.fromkeys([*(programs.parent for programs in _programs(environment)), Path.home() / ".local"])
    return [packages for prefix in prefixes for packages in prefix.glob("lib/python*/*-packages")]


def _editable_targets(environment: Mapping[str, str]) -> Iterator[Path]:
    for packages in _site_packages(environment):
        for note in packages.glob("*.pth"):
            yield from map(Path, re.findall(r"(?m)^/.*", os.fsdecode(note.read_bytes())))
        for note in packages.glob("__editable__*finder.py"):
            mapping = "".join(re.findall(r"(?m)^MAPPING\b.*", os.fsdecode(note.read_bytes())))
            yield from (Path(package).parent for package in re.findall(r"'(/[^']+)'", mapping))
