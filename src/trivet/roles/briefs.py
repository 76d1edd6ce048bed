"""The pieces from which each role's brief is put together."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

from trivet.records.checks import CheckResult, Problem, Tree
from trivet.records.plan import Criterion, Sprint
from trivet.text import encodable
from trivet.text import some as some_of
from trivet.workspace.workspace import Workspace

MOST_LISTED = 40
MOST_SHOWN_FILES, LARGEST_SHOWN_FILE = 3, 6_000

some = partial(some_of, most=20)


def sections(**parts: str) -> str:
    return "\n\n".join(f"<{name}>\n{text}\n</{name}>" for name, text in parts.items() if text)


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def sprint_text(summary: str, sprint: Sprint) -> str:
    return "\n".join(dict.fromkeys(filter(None, [summary, sprint.title, bullets(sprint.steps)])))


def criteria_text(criteria: Iterable[Criterion]) -> str:
    return bullets(f"{c.id}: {c.text}" + (f"\n  check: {c.check}" if c.check else "") for c in criteria)


def checks_text(results: Iterable[CheckResult]) -> str:
    """The state of the project's own checks. A hidden one is not even counted."""
    return bullets(_state(result) for result in results if result.check.origin in ("user", "detected"))


def _state(result: CheckResult) -> str:
    counts = ", ".join(f"{count} {outcome}" for outcome, count in Counter((result.tests or {}).values()).items())
    failing = f" ({some(result.failed)})" if result.failed else ""
    return f"`{result.check.command}`: {counts or f'exit {result.exit_code}'}{failing}"


def problems_text(problems: Sequence[Problem]) -> str:
    shown = [_problem_text(problem) for problem in problems if problem.check.origin != "hidden"]
    if len(shown) < len(problems):
        shown.append("A check that you cannot see failed. Solve the task in general, not only for the tests you see.")
    return "\n\n".join(shown)


def _problem_text(problem: Problem) -> str:
    check = problem.check
    lines = [f"`{check.command}`{f' (criterion {check.criterion})' if check.criterion else ''}: {problem.cause}"]
    if unnamed := [test for test in problem.tests if test not in problem.cause]:
        lines.append(f"Tests: {some(unnamed)}")
    lines.append(problem.output.strip())
    if problem.waiver == "declare":
        lines.append(
            f"If the task needs this change, list {some(problem.names)} in changed_tests. If not, take it back."
        )
    if check.criterion:
        lines.append(f"If this check is wrong and your code is right, list {check.criterion} in disputed.")
    return "\n".join(filter(None, lines))


def listing(workspace: Workspace, tree: Tree) -> str:
    """Every path of a small workspace, or the top level of a large one."""
    files = workspace.checkpoints.files(tree)
    names = [path + "/" * entry.folder for path, entry in files.items()]
    if len(names) > MOST_LISTED:
        names = list(dict.fromkeys("".join(name.partition("/")[:2]) for name in names))
    visible = [name for name in names[: 2 * MOST_LISTED] if not workspace.is_off_limits(workspace.root / name)]
    return encodable("\n".join(visible)) or "(empty)"


def files_named_in(text: str, workspace: Workspace) -> dict[str, str]:
    """Small files that the text names. Showing them saves the model a request for each."""
    files = workspace.checkpoints.files(workspace.sync(quick=True))
    words = dict.fromkeys(word.rstrip(".").removeprefix("./") for word in re.findall(r"[\w./-]+", text))
    shown: dict[str, str] = {}
    for path in (word for word in words if word in files and not (workspace.root / word).is_symlink()):
        file = None if workspace.is_off_limits(workspace.root / path) else workspace.checkpoints.content(files[path])
        if file and not file.binary and len(file.content) <= LARGEST_SHOWN_FILE and len(shown) < MOST_SHOWN_FILES:
            content = file.content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
            shown[path] = workspace.sandbox.redact(content)
    return shown
