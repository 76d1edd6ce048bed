"""Puts the reporters in a command's way, and collects what they wrote."""

import os
import re
import shlex
import shutil
import stat
import tempfile
import time
from pathlib import Path

from trivet.workspace.sandbox import Completed, Shell

_INJECTED = Path(__file__).with_name("injected")
_SHIMMED = ("python", "python3", "pytest", "coverage", "uv", "poetry", "node", "go", "cargo")
_MAX_REPORT_BYTES = 256 * 2**20  # for all of one command's reports together

_WRAPPED = ("go", "cargo")  # nothing but a shim can reach these
# A quoted string, which is left alone, or the start of a simple command that would lose a hook.
_LOSES_A_HOOK = re.compile(
    r"""'[^']*'|"(?:\\.|[^"\\])*"|\\."""
    r"|(?P<start>(?:^|&&|[;\n])[ \t(]*(?:export |env )?(?:\w+=[^\s'\"]* )*?)"
    rf"(?:PYTHONPATH=(?=\S)|(?P<program>(?:[\w.~$/-]*/)?(?P<name>{'|'.join(_WRAPPED)}))(?= ))"
)


class Instruments:
    """A fresh copy of the reporters. Commands can write to it, so it serves one command only."""

    def __init__(self, shell: Shell, root: Path) -> None:
        self.shell = shell
        self.folder = Path(tempfile.mkdtemp(dir=shell.exchange))
        self.reports = self.folder / "reports"
        self.reports.mkdir()
        (self.folder / "root").write_bytes(os.fsencode(root.resolve()))
        shutil.copytree(
            _INJECTED,
            self.folder,
            ignore=shutil.ignore_patterns("__pycache__"),
            copy_function=shutil.copyfile,
            dirs_exist_ok=True,
        )
        for script in (self.folder / "shell").iterdir():
            script.chmod(0o755)
        (self.folder / "node").rename(self.folder / "node_modules")  # which Node's coverage leaves out
        # On PATH, a shim for a missing program would mislead a Makefile that looks for it.
        present = [name for name in _SHIMMED if shutil.which(name, path=shell.environment.get("PATH", ""))]
        for place, names in (("bin", present), ("named", _WRAPPED)):
            (self.folder / place).mkdir()
            for name in names:
                (self.folder / place / name).symlink_to("../shell/shim")
        self._outlast_the_stamp()

    def _outlast_the_stamp(self) -> None:
        """File times move in ticks, and a report is fresh only if it is newer than `root`."""
        while self.folder.stat().st_mtime_ns <= (self.folder / "root").stat().st_mtime_ns:
            time.sleep(0.001)
            self.folder.touch()

    def run(self, command: str, timeout: float) -> Completed:
        if "<<" not in command:  # a here-document is text too
            command = _LOSES_A_HOOK.sub(_keeping_the_hook, command)
        return self.shell.run(command, timeout=timeout, env=self._environment())

    def _environment(self) -> dict[str, str]:
        def ahead(name: str, value: object, separator: str) -> str:
            return separator.join(filter(None, [str(value), self.shell.environment.get(name)]))

        # Reaches a pytest that the Python hook cannot; the hook takes it back out.
        fallback = shlex.quote(f"--junitxml={self.reports}/pytest.junit")
        return {
            "TRIVET_REPORTERS": str(self.folder),
            "PATH": ahead("PATH", self.folder / "bin", ":"),
            "PYTHONPATH": ahead("PYTHONPATH", self.folder / "python", ":"),
            "PYTEST_ADDOPTS": ahead("PYTEST_ADDOPTS", fallback, " "),
            "GRADLE_OPTS": ahead("GRADLE_OPTS", "-Dorg.gradle.caching=false", " "),
            "NODE_OPTIONS": ahead("NODE_OPTIONS", f'--require "{self.folder}/node_modules/preload.cjs"', " "),
        }

    def reported(self) -> bool:
        return any(self.reports.glob("*"))

    def written(self) -> list[tuple[str, str | None]]:
        """Each report's runner and text, in the order of their starts. The text is None if it cannot be trusted."""
        try:
            folder = os.open(self.reports, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        except OSError:
            return []
        try:
            reports, room = [], _MAX_REPORT_BYTES
            for name in sorted(os.listdir(folder)):  # noqa: PTH208 (a path could be swapped for a link meanwhile)
                text = _read_regular_file(folder, name, room)
                room -= len(text or "")
                reports.append((name.rpartition(".")[2], text))
            return reports
        finally:
            os.close(folder)


def _keeping_the_hook(found: re.Match[str]) -> str:
    if found["start"] is None:
        return found[0]
    if found["program"]:
        return f'{found["start"]}TRIVET_PROGRAM={found["program"]} "$TRIVET_REPORTERS/named/{found["name"]}"'
    return f'{found[0]}"$TRIVET_REPORTERS/python":'


def _read_regular_file(folder: int, name: str, limit: int) -> str | None:
    try:
        with os.fdopen(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as file:
            status = os.fstat(file.fileno())
            if stat.S_ISREG(status.st_mode) and status.st_size <= limit:
                return file.read(status.st_size).decode(errors="replace")
    except OSError:
        pass
    return None
