"""cargo test, read from what the scripts in `injected/shell` keep."""

import os
import re
from pathlib import Path

from trivet.gate.runners import rust_source
from trivet.gate.runners.manifests import TOML
from trivet.gate.runners.runner import OUTSIDE_TESTS, Case, Report, Runner
from trivet.records.checks import Outcome

_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "failed": "failed", "ignored": "skipped"}
# A record is a result, perhaps a message of several lines, and last the test's name.
_LOGGED = re.compile(
    r"^logged (ok|failed|ignored)\b(?s:.*?) (\S+)(?=\nlogged (?:ok|failed|ignored)\b|\Z)", re.MULTILINE
)
_DOCTEST = re.compile(r"^test (\S.*?) - (.*?) ?\(line (\d+)\).* \.\.\. (ok|FAILED|ignored)", re.MULTILINE)
_SECTION = re.compile(r"^---- (.*) stdout ----\n((?:(?!---- |failures:).*\n)*)", re.MULTILINE)


def _read(text: str, root: Path) -> Report:
    kind, workspace, body, *_ = [*text.split("\n", 2), "", ""]
    body, _, status = re.sub(r"\x1b[\[(][\d;]*[mB]", "", body).rstrip("\n").rpartition("\n")
    folder = Path(os.path.relpath(workspace or root, root))
    report = (_read_build if kind == "build" else _read_run)(body, folder, status != "0")
    report.complete &= status.isdigit()
    return report


def _read_build(output: str, folder: Path, failed: bool) -> Report:
    """Compiler errors and doctests. rustdoc runs each doctest in a process of its own, and keeps what that prints."""
    if failed and not re.search(r"^ *(Running|Doc-tests) ", output, re.MULTILINE):
        manifest, errors = str(folder / "Cargo.toml"), output[max(output.find("\nerror"), 0) :]
        return Report([Case(manifest, "failed", manifest, errors, load_error=True)], complete=True)
    doctests = output.partition(" Doc-tests ")[2]
    details, cases = dict(_SECTION.findall(doctests)), []
    for file, item, line, result in sorted(_DOCTEST.findall(doctests), key=lambda each: int(each[2])):
        detail = details.get(f"{file} - {item} (line {line})".replace("  ", " "), "")
        outcome = _OUTCOMES[result.lower()]
        cases.append(Case(f"{folder / file}::{item or 'crate'} (doctest)", outcome, str(folder / file), detail))
    return Report(cases, complete=True)


def _read_run(body: str, folder: Path, failed: bool) -> Report:
    log, _, output = body.partition("\noutput\n")
    # The first of the sources that rustc lists for a binary is its crate's root.
    source = re.search(r": ((?:\\ |\S)+)", log)
    file = str(folder / source[1].replace("\\ ", " ")) if source else str(folder)
    if log.endswith("\nunlisted"):
        return Report([Case(file, "failed" if failed else "passed", file, output)], complete=True)
    details = dict(_SECTION.findall(output))
    results = {name: _OUTCOMES[result] for result, name in _LOGGED.findall(log)}
    cases = [Case(f"{file}::{name}", results[name], file, details.get(name, "")) for name in sorted(results)]
    listed = re.findall(r"^listed (\S+): test$", log, re.MULTILINE)
    complete = "begun" in log.split("\n") and set(listed) <= set(results)
    if failed and "failed" not in results.values():
        cases.append(Case(file + OUTSIDE_TESTS if complete else file, "failed", file, output, load_error=True))
    return Report(cases, complete)


RUNNER = Runner(
    name="cargo",
    read=_read,
    command=r"cargo( \+\S+)? test",
    assets=(r"/(tests?|[^/]+_tests?)\.rs$", r"/\.cargo/config(\.toml)?$", r"/\.config/nextest\.toml$"),
    shared={
        r"/Cargo\.toml$": TOML.restoring(
            "test", "lib test", "lib doctest", "lib harness", "package autotests", "profile test"
        ),
        r"\.rs$": rust_source.restore,
        r"\.md$": rust_source.restore_in_prose,
    },
)
