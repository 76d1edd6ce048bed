"""go test, read from what the scripts in `injected/shell` keep of its output."""

import os
import re
from collections import defaultdict
from pathlib import Path

from trivet.gate.runners.runner import OUTSIDE_TESTS, Case, Report, Runner
from trivet.records.checks import Outcome

_OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_MARKED = re.compile(r"\x16 *(?:=== (RUN|CONT|NAME)|--- (PASS|FAIL|SKIP):) *(\S*)")
_DID_NOT_BUILD = re.compile(r"FAIL(?:\t|\\t)(\S+) \[(?:build|setup) failed\]")


def _read(text: str, root: Path) -> Report:
    kind, folder, index, output, *_ = [*text.split("\n", 3), "", "", ""]
    if kind == "build":
        return _read_build(output, dict(re.findall(r"([^\t ]+) ([^\t]+)", index)), root)
    files = {function: file for file, function in re.findall(r"([^\t]+):func ([^\t]+)", index)}
    return _read_run(output, files, Path(os.path.relpath(folder or root, root)))


def _read_build(output: str, modules: dict[str, str], root: Path) -> Report:
    cases = []
    messages = "\n".join(line for line in output.splitlines() if re.match(r"#|\S+\.go:\d|\t|go: ", line))
    for package in dict.fromkeys(_DID_NOT_BUILD.findall(output)):
        module = max((name for name in modules if f"{package}/".startswith(f"{name}/")), key=len, default=None)
        folder = os.path.relpath(modules[module] + package.removeprefix(module), root) if module else ""
        cases.append(Case(package, "failed", folder, messages or output, load_error=True))
    return Report(cases, complete=True)


def _read_run(output: str, files: dict[str, str], folder: Path) -> Report:
    output, _, status = output.rstrip("\n").rpartition("\n")
    outcomes: dict[str, Outcome | None] = {}
    printed, current = defaultdict[str, list[str]](list), ""
    for line in output.split("\n"):
        if marked := _MARKED.search(line):
            action, result, current = marked.groups()
            if action == "RUN" and not current.startswith("Benchmark"):  # which has no result unless it fails
                outcomes.setdefault(current, None)
            elif result and outcomes.get(current) != "failed":  # -count repeats a test
                outcomes[current] = _OUTCOMES[result]
        elif "\x16" not in line:
            printed[current].append(line)

    def case(name: str, outcome: Outcome) -> Case:
        file = str(folder / files.get(name.partition("/")[0], "_test.go"))
        return Case(f"{file}::{name}", outcome, file, "\n".join(printed[name]))

    verdicts = re.findall(r"\x16(PASS|FAIL)$", output, re.MULTILINE)
    if verdicts == ["PASS"]:  # so whatever failed was started by a test, with testing.RunTests, and was meant to
        outcomes |= {name: "passed" for name, outcome in outcomes.items() if outcome == "failed"}
    failed = status != "0"
    cases = [case(name, outcome or "failed") for name, outcome in outcomes.items() if outcome or failed]
    if failed and all(each.outcome != "failed" for each in cases):
        name = f"{folder}/{OUTSIDE_TESTS if cases and verdicts else ''}"
        cases.append(Case(name, "failed", str(folder), output.replace("\x16", ""), load_error=True))
    # A TestMain may decide to run nothing, as those of integration tests do.
    finished = bool(verdicts) or ("TestMain" in files and not outcomes)
    return Report(cases, complete=status.isdigit() and finished and None not in outcomes.values())


RUNNER = Runner(name="go", read=_read, command=r"go test(?!.* -exec)", assets=(r"_test\.go$",))
