"""Which of the host's files commands may see, as settled when the run starts."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from trivet.errors import SetupError
from trivet.home import state_home
from trivet.records.safety import Safety
from trivet.workspace.sandbox.backend import within
from trivet.workspace.sandbox.home import credentials
from trivet.workspace.sandbox.mounts import SYSTEM
from trivet.workspace.sandbox.secrets import is_private_name, is_secret_name, without_passwords
from trivet.workspace.sandbox.survey import git_folders, survey
from trivet.workspace.sandbox.toolchains import is_too_wide

_TEST_DATA = {"fixtures", "__fixtures__", "testdata"}


class Boundary:
    def __init__(self, root: Path, repository: Path, safety: Safety, needed: Sequence[Path]) -> None:
        """`needed` is what commands must read besides the repository and what the user has allowed."""
        self.root = root
        allowed = [_allowed(root, name) for name in safety.readable]
        self._unmasked = {path.resolve() for path in allowed}
        found, histories = survey(repository), git_folders(repository)
        self.readable = [repository, *histories, *allowed, *needed]
        self.secret_files = self.secrets_among(found.secrets)
        # Only the repositories of the start are the user's. One that a build clones must stay deletable.
        self._git = [*(path for path in found.git if not path.is_symlink()), *histories]
        beside = self.secrets_among(path for folder in (*allowed, *needed) for path in _env_files_in(folder))
        secret = [*self.secret_files, *beside, *credentials(), state_home()]
        secret += [locate(root, safety.env_file).resolve()] if safety.env_file else []
        self.hidden = _git_settings(self._git) | {path: b"" for path in secret if path not in self._unmasked}
        self._off_limits = tuple(f"{path}/" for path in self.hidden if not within(root, [path]))

    def protected(self) -> list[Path]:
        return [path for path in {*self._git, self.root / ".git"} if within(path, [self.root])]

    def secrets_among(self, paths: Iterable[Path]) -> list[Path]:
        """A link is followed only to a likely name, or `.env -> check.sh` would blank a check."""
        targets = [path.resolve() for path in paths]
        likely = [path for path in targets if is_secret_name(path.name) or "secret" in path.name or path.stem == "env"]
        return [path for path in likely if path not in self._unmasked and not self._is_test_data(path)]

    def is_secret(self, path: Path, named: Callable[[str], bool] = is_private_name) -> bool:
        path = self.root / path
        real = Path(os.path.realpath(path))
        if real in self._unmasked:
            return False
        by_name = any(named(each.name) for each in (path, real)) and not os.path.isdir(real)  # noqa: PTH112
        return (by_name and not self._is_test_data(real)) or f"{real}/".startswith(self._off_limits)

    def is_out_of_sight(self, path: Path) -> bool:
        """Whether commands cannot see a path that the user could reasonably show them."""
        visible = [place.resolve() for place in (*SYSTEM, *self.readable)]
        above = any(within(place, [path]) for place in visible)
        return not (within(path, visible) or above or self.is_secret(path, is_secret_name) or is_too_wide(path))

    def _is_test_data(self, path: Path) -> bool:
        return within(path, [self.root]) and not _TEST_DATA.isdisjoint(path.relative_to(self.root).parts)


def locate(root: Path, name: str) -> Path:
    return root / os.path.expanduser(name)  # noqa: PTH111 (which leaves an unknown ~name alone)


def _allowed(root: Path, name: str) -> Path:
    path = locate(root, name)
    if not os.path.exists(path):  # noqa: PTH110
        raise SetupError(f"--allow-read {name}: there is no such file or folder.")
    if is_too_wide(path):
        raise SetupError(f"--allow-read {name} would show private files. Name a folder in it, or pass --no-sandbox.")
    return path


def _env_files_in(folder: Path) -> list[Path]:
    """Only at the top: an editable install may be another project, but a toolchain is too large to search."""
    return [path for path in folder.glob(".env*") if is_secret_name(path.name) and path.is_file()]


def _git_settings(folders: Iterable[Path]) -> dict[Path, bytes]:
    """Stand-ins for the settings files that hold a token, as a CI checkout's do."""
    settings = {path: path.read_bytes() for path in filter(os.path.isfile, (folder / "config" for folder in folders))}
    return {path: clean for path, text in settings.items() if (clean := without_passwords(text)) != text}
