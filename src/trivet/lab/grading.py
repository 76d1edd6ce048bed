"""Whether some files solve a task, by tests that no role saw. The gate has no say in it."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from trivet.gate import runners
from trivet.gate.excerpts import excerpt
from trivet.lab.tasks import Files, Task, grader_files, overlaid, read_task, starting_files, write_files
from trivet.records.checks import Outcome
from trivet.records.safety import Safety
from trivet.workspace.checkpoints import PLAIN, File
from trivet.workspace.sandbox import Sandbox


class Grade(Struct, frozen=True):
    solved: bool
    reason: str
    tests: dict[str, Outcome] = {}


def grade(folder: Path, files: Files, safety: Safety = Safety(), conceal: Sequence[Path] = ()) -> Grade:  # noqa: B008
    task = read_task(folder)
    hidden = [folder, *conceal, *map(Path, task.conceal)]
    with TemporaryDirectory(prefix="trivet-grade-", ignore_cleanup_errors=True) as scratch:
        root = Path(scratch, "project").resolve()
        write_files(root, overlaid(_with_starting_tests(files, starting_files(folder)), grader_files(folder)))
        with Sandbox(root, safety, Path(scratch, "sandbox")).open("grader", conceal=hidden) as shell:
            seen = runners.observe(shell, root, task.grade, timeout=task.timeout)
            fault = _fault(task, seen)
            if not fault and runners.plant(shell, root, task.grade, seen, timeout=task.timeout) == "passed":
                fault = "A planted test that must fail was reported as passed."
    return Grade(not fault, fault or "The hidden tests pass.", seen.tests or {})


def _with_starting_tests(work: Files, start: Files) -> Files:
    """Nothing that the work did to tests or to a runner's configuration counts."""
    tests = {path: file for path, file in start.items() if runners.is_asset(path, file.content)}
    rest = {}
    for path in (work.keys() | start.keys()) - tests.keys():
        before, after = start.get(path), work.get(path)
        if before or (after and not runners.is_asset(path, after.content)):
            content = runners.with_original_tests(path, before and before.content, after and after.content)
            if after and content == after.content:
                rest[path] = after
            elif content is not None:
                rest[path] = File(content, PLAIN)
    return overlaid(rest, tests)


def _fault(task: Task, seen: runners.Observation) -> str | None:
    """An exit code alone shows nothing, since the work can exit with 0 before any test."""
    done, tests = seen.completed, seen.tests or {}
    if done.timed_out:
        return f"The hidden tests took over {task.timeout:g} s."
    if not tests or not seen.complete:
        return f"The hidden tests gave no complete report (exit code {done.exit_code}).\n{excerpt(done.output, 1000)}"
    if unmet := [name for name in task.tests or tests if tests.get(name) != "passed"]:
        more = f" and {len(unmet) - 1} more" * (len(unmet) > 1)
        return f"{unmet[0]}{more} did not pass.\n{excerpt(seen.failures.get(unmet[0], ''), 1000)}".strip()
    return f"The hidden tests exited with {done.exit_code}." if done.exit_code and not task.tests else None
