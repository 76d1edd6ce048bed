"""Tasks from a repository's history: each a commit whose tests go from red to green."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import NamedTuple

from msgspec import structs

from trivet.errors import SetupError
from trivet.gate.detect import detect_checks
from trivet.gate.names import looks_like_asset
from trivet.lab.grading import Grade, grade, is_test_file
from trivet.lab.tasks import TASK_FILE, Files, Task, files_of, reference_files, starting_files, write_files, write_task
from trivet.records.safety import Safety
from trivet.workspace.checkpoints import Checkpoints
from trivet.workspace.git import Git, repository_root, split
from trivet.workspace.sandbox import Sandbox

NO_PASSING_TEST = "have no test that passes here"
ONE_SIDED = "do not change both tests and code"

_TRAILER = re.compile(r"(?im)^([\w-]+-(by|id|on): .*|\(cherry picked from commit \w+\))$")


class Commit(NamedTuple):
    id: str
    parent: str
    date: str
    message: str

    @property
    def name(self) -> str:
        return f"{self.date}-{self.id[:8]}"


class Unfit(Exception):
    """Why a commit makes no task."""

    def __init__(self, reason: str, detail: str = "") -> None:
        self.reason, self.detail = reason, detail


@dataclass(frozen=True)
class Recipe:
    checks: tuple[str, ...]  # detected at each commit, if empty
    safety: Safety
    timeout: float


class Miner:
    def __init__(self, repository: Path, recipe: Recipe) -> None:
        self._git, self._recipe = Git(repository), recipe
        if (found := self._git.attempt("rev-parse", "--absolute-git-dir")).returncode:
            raise SetupError(f"{repository} is not a git repository. Name one, or run this in it.")
        store = Path(os.fsdecode(found.stdout).removesuffix("\n"))
        self._objects, self._checkout = Checkpoints(store), repository_root(repository) or store
        self._safety = structs.replace(recipe.safety, copy_of=str(self._checkout))

    def commits(self, revisions: str) -> Iterator[Commit]:
        """Newest first, without merges and roots."""
        options = "--min-parents=1", "--max-parents=1", "--no-show-signature", "--encoding=UTF-8", "-z"
        log = self._git("log", *options, "--format=%H %P %cs %B", "--end-of-options", revisions, "--")
        return (Commit(*entry.split(" ", 3)) for entry in split(log))

    def mine(self, commit: Commit, suite: Path) -> None:
        """Adds the commit's task to the suite, unless it is there already. Raises Unfit."""
        if (suite / commit.name / TASK_FILE).exists():
            return
        if not (prompt := _TRAILER.sub("", commit.message).encode(errors="replace").decode().strip()):
            raise Unfit("have no message")
        files, removed = self._files(commit)
        suite.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix="trivet-mine-") as scratch:
            draft = Path(scratch, "task")
            task = Task(prompt, "true", removed=removed, timeout=self._recipe.timeout, copy_of=str(self._checkout))
            write_task(draft, task, files)
            task = self._tried(draft, structs.replace(task, grade=self._command(draft)))
        shutil.rmtree(suite / commit.name, ignore_errors=True)  # what a kill left: the task's file is written last
        write_task(suite / commit.name, task, files)

    def _files(self, commit: Commit) -> tuple[Files, tuple[str, ...]]:
        changes = self._objects.changes(commit.parent, commit.id)
        if not any(map(looks_like_asset, changes)):  # most commits end here, before any file is read
            raise Unfit(ONE_SIDED)
        answer = files_of(self._objects, commit.id, changes)
        project = self._objects.files(commit.id)
        tests = {path: file for path, file in answer.items() if is_test_file(path, file.content, project)}
        if not tests or changes.keys() == tests.keys():
            raise Unfit(ONE_SIDED)
        parts = {"workspace": files_of(self._objects, commit.parent), "grader": tests, "solution": answer}
        files = {f"{part}/{path}": file for part, held in parts.items() for path, file in held.items()}
        if any({"..", ".git"} & set(PurePosixPath(path.lower()).parts) for path in files):
            raise Unfit("hold a path that git itself would not check out")
        return files, tuple(path for path in changes if path not in answer)

    def _command(self, draft: Path) -> str:
        checks = list(self._recipe.checks)
        if not checks:
            write_files(root := draft.with_name("answer"), reference_files(draft) or {})
            checks = detect_checks(root, Sandbox(root, self._safety, draft.with_name("sandbox")).environment)
        if not checks:
            raise Unfit("have no test command that could be detected")
        return "; ".join(f"({check})" for check in checks) if checks[1:] else checks[0]

    def _tried(self, draft: Path, task: Task) -> Task:
        """Each side is graded twice, so that a flaky test is unlikely to make a task, or to spoil one."""
        before, after = starting_files(draft), reference_files(draft) or {}

        def graded(files: Files) -> Grade:
            write_task(draft, task, {})
            return grade(draft, files, self._safety)

        green = graded(after)
        if not (passing := [test for test, outcome in green.tests.items() if outcome == "passed"]):
            raise Unfit(NO_PASSING_TEST, green.reason)
        # A check that the real commit fails could never pass, whatever the work.
        task = structs.replace(task, tests=tuple(passing), check=self._recipe.checks if green.solved else ())
        if graded(before).solved:
            raise Unfit("turn no test from red to green")
        if not (again := graded(after)).solved or graded(before).solved:
            raise Unfit("have tests that are flaky, or cannot be trusted", again.reason)
        return task
