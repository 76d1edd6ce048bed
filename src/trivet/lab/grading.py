"""Whether some files solve a task, by tests that no role saw. The gate has no say in it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from msgspec import Struct

from trivet.gate import runners
from trivet.gate.names import folders_of_tests, looks_like_asset
from trivet.lab.tasks import (
    Files,
    Task,
    grader_files,
    lay_out,
    overlaid,
    read_files,
    read_task,
    reference_files,
    safety_for,
    starting_files,
)
from trivet.records.checks import Outcome
from trivet.records.safety import Safety
from trivet.text import abridged, some
from trivet.workspace.checkpoints import PLAIN, File
from trivet.workspace.sandbox import Sandbox, Shell

SHOWN = 1000  # characters of output
CANNOT_RUN = (126, 127)  # the shell's exit codes


class Grade(Struct, frozen=True):
    solved: bool
    reason: str
    tests: dict[str, Outcome] = {}


@dataclass(frozen=True)
class Grader:
    folder: Path  # the task's
    safety: Safety = field(default_factory=Safety)
    conceal: Sequence[Path] = ()

    def grade(self, files: Files) -> Grade:
        task = read_task(self.folder)
        with self._running(task, files) as (shell, seen):
            fault = self._fault(task, seen)
            if not fault and runners.plant(shell, shell.root, task.grade, seen, timeout=task.timeout) == "passed":
                fault = "A planted test that must fail was reported as passed."
        return Grade(not fault, fault or "The hidden tests pass.", seen.tests or {})

    def flaw(self) -> str | None:
        """Why this task could not tell right work from wrong on this machine."""
        task = read_task(self.folder)
        with self._running(task, starting_files(self.folder)) as (_, seen):
            if not self._fault(task, seen):
                return "Its hidden tests pass before any work."
        if (reference := reference_files(self.folder)) is None:
            cannot_run = seen.completed.exit_code in CANNOT_RUN
            return f"Its hidden tests cannot run.\n{abridged(seen.completed.output, SHOWN)}" if cannot_run else None
        graded = self.grade(reference)
        return None if graded.solved else f"Its reference answer is not graded as solved. {graded.reason}"

    @contextmanager
    def _running(self, task: Task, files: Files) -> Iterator[tuple[Shell, runners.Observation]]:
        graded = overlaid(_with_starting_tests(files, self.folder), grader_files(self.folder))
        with TemporaryDirectory(prefix="trivet-grade-", ignore_cleanup_errors=True) as scratch:
            root, safety = Path(scratch, "project").resolve(), safety_for(task, self.safety)
            lay_out(root, graded, safety)
            sandbox = Sandbox(root, safety, Path(scratch, "sandbox"))
            with sandbox.open("grader", conceal=[self.folder, *self.conceal]) as shell:
                yield shell, runners.observe(shell, root, task.grade, timeout=task.timeout)

    def _fault(self, task: Task, seen: runners.Observation) -> str | None:
        """An exit code alone shows nothing, since the work can exit with 0 before any test."""
        done, tests = seen.completed, seen.tests or {}
        if done.timed_out:
            return f"The hidden tests took over {task.timeout:g} s."
        if not tests or not seen.complete:
            return (
                f"The hidden tests gave no whole report (exit code {done.exit_code}).\n{abridged(done.output, SHOWN)}"
            )
        unmet = [name for name in task.tests or tests if tests.get(name) != "passed"]
        if unmet and not task.tests and "passed" in tests.values() and "failed" not in tests.values():
            unmet = sorted(set(unmet) - self._skipped_anyway(task))
        if unmet:
            return f"{some(unmet, 1)} did not pass.\n{abridged(seen.failures.get(unmet[0], ''), SHOWN)}".strip()
        return f"The hidden tests exited with {done.exit_code}." if done.exit_code and not task.tests else None

    def _skipped_anyway(self, task: Task) -> set[str]:
        """A skip is the work's doing, unless it also comes about without the work."""
        with self._running(task, reference_files(self.folder) or starting_files(self.folder)) as (_, seen):
            return {name for name, outcome in (seen.tests or {}).items() if outcome in ("skipped", "xfailed")}


def grade(folder: Path, files: Files, safety: Safety | None = None, conceal: Sequence[Path] = ()) -> Grade:
    return Grader(folder, safety or Safety(), conceal).grade(files)


def is_test_file(path: str, content: bytes, project: Collection[str]) -> bool:
    """Whether a file is a test, or a test's helper, data or configuration. `project` is every path."""
    if runners.is_asset(path):
        return runners.is_asset(path, content)
    # Packages of the product have such names too, as django/test has. The gate allows more, and is what is on trial.
    folders = list(map(PurePosixPath, folders_of_tests(path)))
    is_product = folders and all(it.name != "tests" and f"{it.parent}/__init__.py" in project for it in folders)
    return looks_like_asset(path) and not is_product


def _with_starting_tests(work: Files, folder: Path) -> Files:
    """Nothing that the work did to tests or to a runner's configuration counts."""
    start, answer = starting_files(folder), read_files(folder / "solution").keys() - grader_files(folder).keys()

    def is_test(path: str, file: File) -> bool:
        return is_test_file(path, file.content, start) and (runners.is_asset(path) or path not in answer)

    tests = {path: file for path, file in start.items() if is_test(path, file)}
    rest = {}
    for path in (work.keys() | start.keys()) - tests.keys():
        before, after = start.get(path), work.get(path)
        if before or (after and not is_test(path, after)):
            content = runners.with_original_tests(path, before and before.content, after and after.content)
            if after and content == after.content:
                rest[path] = after
            elif content is not None:
                rest[path] = File(content, PLAIN)
    return overlaid(rest, tests)
