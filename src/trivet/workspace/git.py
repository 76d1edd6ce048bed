"""Calls to git."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from trivet.errors import SetupError

OLDEST_VERSION = (2, 32)  # the first that can be told to leave out the user's configuration

# A hook starts trivet with the first kind set, and they would point every call at the hook's repository or index.
# The second kind change what a path or a question means.
_WITHHELD = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|NAMESPACE|PREFIX"
    r"|QUARANTINE_PATH)|GIT_(\w+_PATHSPECS|ATTR_SOURCE|CONFIG|DIFF_OPTS|EXTERNAL_DIFF)"
)
# For trivet's own store, where none of the user's configuration applies.
ISOLATED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_PARAMETERS": "",
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "core.attributesFile",
    "GIT_CONFIG_VALUE_0": os.devnull,
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_LITERAL_PATHSPECS": "1",
}
# Otherwise glibc hands zlib's memory back to the system after each file, which is most of a small file's cost.
KEEPS_MEMORY = {"MALLOC_TRIM_THRESHOLD_": "16000000"}
UNTRANSLATED = {"LANGUAGE": "C"}  # for calls whose messages are read


class GitError(SetupError):
    pass


class Git:
    def __init__(self, folder: Path, variables: Mapping[str, str] | None = None, *settings: str) -> None:
        self.folder = folder
        # A repository that a model made could name any program as its file-system monitor.
        self._options = [word for setting in ("core.fsmonitor=false", *settings) for word in ("-c", setting)]
        inherited = {name: value for name, value in os.environ.items() if not _WITHHELD.fullmatch(name)}
        self._environment = {**inherited, "GIT_OPTIONAL_LOCKS": "0", **(variables or {})}

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        command = ["git", *self._options, *arguments]
        try:
            return subprocess.Popen(
                command, cwd=self.folder, env=self._environment, stdin=pipe, stdout=pipe, stderr=pipe
            )
        except FileNotFoundError as error:
            raise SetupError(
                f"{error.filename} was not found. trivet needs git, and the folder {self.folder}."
            ) from None

    def attempt(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        with self.start(*arguments) as process:
            output, errors = process.communicate(stdin)
        return subprocess.CompletedProcess(arguments, process.returncode, output, errors)

    def __call__(self, *arguments: str, stdin: bytes = b"") -> bytes:
        done = self.attempt(*arguments, stdin=stdin)
        if done.returncode:
            raise failure(done)
        return done.stdout

    def ask(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """For commands that exit with 1 to say no. Any other failure is not an answer."""
        done = self.attempt(*arguments, stdin=stdin)
        if done.returncode not in (0, 1):
            raise failure(done)
        return done.stdout

    def enabled(self, setting: str, *, default: bool) -> bool:
        return self("config", "--type=bool", f"--default={default}", setting).strip() == b"true"


def failure(done: subprocess.CompletedProcess[bytes], cure: str = "") -> GitError:
    """Raises another error if git is too old, since that is then the likely cause."""
    supported_version()
    command = next(word for word in done.args if re.fullmatch(r"\w[\w-]*", word))
    said = (done.stderr + done.stdout[-2000:]).decode(errors="replace").strip()
    return GitError(f"git {command} failed: {said}\n{cure}".strip())


def supported_version() -> str:
    done = Git(Path("/"), ISOLATED).attempt("--version")
    if not (found := re.search(rb"(\d+)\.(\d+)", done.stdout)):
        raise GitError(f"git does not run: {done.stderr.decode(errors='replace').strip()} Install it again.")
    version = done.stdout.decode(errors="replace").strip()
    if tuple(map(int, found.groups())) < OLDEST_VERSION:
        raise GitError(
            "This is {}, and trivet needs {}.{} or later. Install a newer git.".format(version, *OLDEST_VERSION)
        )
    return version


def joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def repository_root(folder: Path) -> Path | None:
    """The top of the repository that `folder` is part of. A folder that a repository ignores is not part of it."""
    git = Git(folder, UNTRANSLATED)
    found = git.attempt("rev-parse", "--show-toplevel")
    if found.returncode:
        if re.search(rb"not a git repository|must be run in a work tree", found.stderr):
            return None
        raise failure(found)
    top = Path(os.fsdecode(found.stdout).removesuffix("\n"))
    return None if top != folder and git.ask("check-ignore", ".") else top
