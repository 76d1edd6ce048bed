"""Runs a check with every runner that may be behind it reporting each test."""

import secrets
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from trivet.gate.runners import junit
from trivet.gate.runners.instruments import Instruments
from trivet.gate.runners.known import RUNNERS, named_in
from trivet.gate.runners.runner import Case, Report
from trivet.records.checks import Outcome
from trivet.text import abridged
from trivet.workspace.sandbox import Completed, Shell

_DETAIL_CHARACTERS = 4000
_CAN_PLANT = frozenset({"pytest", "unittest", "node:test", "jest", "vitest", "go"})


@dataclass
class Observation:
    completed: Completed
    runners: frozenset[str] = frozenset()  # those that started, or that the command plainly names
    tests: dict[str, Outcome] | None = None  # None: only the exit code was seen
    complete: bool = True  # every runner finished its report, and every collected test is in it
    failures: dict[str, str] = field(default_factory=dict)
    load_errors: frozenset[str] = frozenset()  # entries of `tests` that stand for tests that could not be loaded
    files: dict[str, str] = field(default_factory=dict)
    support: frozenset[str] = frozenset()  # test assets that a runner's configuration names, such as set-up files
    title: str = ""  # of a test that the command's name filter, if any, lets through


def observe(shell: Shell, root: Path, command: str, *, timeout: float) -> Observation:
    instruments = Instruments(shell, root)
    junit.prepare(instruments, root, command)
    completed = instruments.run(command, timeout)
    junit.gather(instruments, root, command)
    written = _reports(instruments, root)
    silent = named_in(command) - {runner for runner, _ in written}
    reports = [(runner, report) for runner, report in written if report]
    if not reports and not silent:
        return Observation(completed)
    cases = _by_unique_id([case for _, report in reports for case in report.cases], shell)
    if any(runner == "junit" for runner, _ in reports):
        silent -= {"pytest"}  # it may have used the fallback
    return Observation(
        completed,
        runners=frozenset(runner for runner, _ in reports) | silent,
        tests={name: case.outcome for name, case in cases.items()},
        # A runner that a failing command never reached owes no report.
        complete=all(report.complete for _, report in reports)
        and not (silent and (completed.exit_code == 0 or not reports)),
        failures={
            name: abridged(shell.redact(case.detail).strip(), _DETAIL_CHARACTERS, head=1 / 2)
            for name, case in cases.items()
            if case.outcome == "failed"
        },
        load_errors=frozenset(name for name, case in cases.items() if case.load_error),
        files={name: case.file for name, case in cases.items() if case.file},
        support=frozenset(path for _, report in reports for path in report.support),
        title=next((case.title for case in cases.values() if case.title and case.outcome == "passed"), ""),
    )


def plant(
    shell: Shell, root: Path, command: str, seen: Observation, *, timeout: float
) -> Literal["failed", "passed", "not run"]:
    """Runs the command again, with its tests loaded but replaced by one that must fail."""
    if not seen.runners & _CAN_PLANT:
        return "not run"
    token = secrets.token_hex(8)
    instruments = Instruments(shell, root)
    (instruments.folder / "plant").write_text(token)
    (instruments.folder / "title").write_text(seen.title, encoding="utf-8")
    instruments.run(command, timeout)
    outcomes = {
        case.outcome
        for runner, report in _reports(instruments, root)
        for case in (report.cases if report else ())
        # Go's results are printed, and it was told to run no other test: any other result is an imitation.
        if token in case.id or (runner == "go" and not case.load_error)
    }
    return "passed" if "passed" in outcomes else "failed" if "failed" in outcomes else "not run"


def _reports(instruments: Instruments, root: Path) -> list[tuple[str, Report | None]]:
    return [
        (name, Report() if text is None else RUNNERS[name].read(text, root.resolve()))
        for name, text in instruments.written()
        if name in RUNNERS
    ]


def _by_unique_id(cases: list[Case], shell: Shell) -> dict[str, Case]:
    seen, unique = Counter[str](), dict[str, Case]()
    for case in cases:
        name = base = shell.redact(case.id)
        if case.load_error and name in unique and unique[name].load_error:
            continue
        while name in unique:
            seen[base] += 1
            name = f"{base} #{seen[base] + 1}"
        unique[name] = case
    return unique
