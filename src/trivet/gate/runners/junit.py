"""Any runner that writes JUnit XML while the command runs."""

import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

from trivet.gate.runners.instruments import Instruments
from trivet.gate.runners.runner import OUTSIDE_TESTS, Case, Report, Runner
from trivet.records.checks import Outcome

_SEARCH_SECONDS = 60
_BUILD_FILES = ("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_FORGET_OLD_BUILDS = (
    r"find . \( -path '*/build/test-results' -o -path '*/target/maven-status' \) -prune -exec rm -r {} +"
)
_JVM_FOLDERS = r"/(surefire-reports|failsafe-reports|build/test-results)/"
# What Surefire and Gradle call the failure of a whole class, where they do not use its name.
_WHOLE_CLASS = ("", "classMethod", "initializationError", "executionError")
_JVM_NAME = re.compile(r"(\w+\.)*[A-Z][\w$]*")  # jest-junit and CTest too give each test its own name for a class
_FORBIDDEN_IN_XML = re.compile(r"(?i)[\0-\b\v\f\x0e-\x1f]|&#(x1b|27);")  # mocha writes an error's colours
_ABSOLUTE_XML = re.compile(r"""(?<![^\s='">:])/[^\s'";&|]+\.xml\b""")


def prepare(instruments: Instruments, root: Path, command: str) -> None:
    """Gradle runs no tests while their old reports are up to date, and Maven trusts the times of its old classes."""
    if _may_build_for_the_jvm(root, command):
        instruments.shell.run(_FORGET_OLD_BUILDS, timeout=_SEARCH_SECONDS)


def _may_build_for_the_jvm(root: Path, command: str) -> bool:
    return bool(re.search(r"\b(mvn|gradle)", command)) or any((root / name).exists() for name in _BUILD_FILES)


def gather(instruments: Instruments, root: Path, command: str) -> None:
    """Copies the XML that the command wrote in among the other reports."""
    if not instruments.reported():
        outside = {path for path in _ABSOLUTE_XML.findall(command) if not Path(path).is_relative_to(root)}
        places, paths = [".", *outside], "."
    elif _may_build_for_the_jvm(root, command):
        places, paths = ["."], _JVM_FOLDERS  # other XML would repeat what a reporter has said
    else:
        return
    script = instruments.folder / "shell" / "gather-junit"
    instruments.shell.run(shlex.join([str(script), paths, *places]), timeout=_SEARCH_SECONDS)


def _read(text: str, _root: Path) -> Report:
    try:
        document = ElementTree.fromstring(_FORBIDDEN_IN_XML.sub("", text).lstrip("\ufeff \r\n"))
    except ElementTree.ParseError:
        return Report()
    cases = []
    for suite in document.iter():
        tests = suite.findall("testcase")
        cases += [_case(test, suite.get("name", ""), alone=len(tests) == 1) for test in tests]
        if suite.tag == "testsuite" and not tests and (error := suite.find("error")) is not None:
            cases.append(Case(suite.get("name", "testsuite"), "failed", detail=_detail(error), load_error=True))
    return Report(cases, complete=True)


def _case(test: ElementTree.Element, suite: str, *, alone: bool) -> Case:
    owner, method = test.get("classname", suite), test.get("name", "")
    name = "::".join(filter(None, [owner, method]))
    for fault in (*test.findall("failure"), *test.findall("error")):
        is_a_class = _JVM_NAME.fullmatch(owner) and ("." in owner or owner == suite)
        if method in _WHOLE_CLASS or (method == owner and is_a_class):
            return Case(owner if alone else owner + OUTSIDE_TESTS, "failed", detail=_detail(fault), load_error=True)
        unloaded = fault.get("message") == "collection failure"
        return Case(name, "failed", detail=_detail(fault), load_error=unloaded)
    skipped = test.find("skipped") is not None or test.get("status") in ("notrun", "disabled", "skipped")
    outcome: Outcome = "skipped" if skipped else "passed"
    return Case(name, outcome)


def _detail(fault: ElementTree.Element) -> str:
    return "\n".join(filter(None, [fault.get("message"), fault.text]))


RUNNER = Runner(
    name="junit",
    read=_read,
    command=r"(?!)",  # no command is sure to write it
    assets=(r"/src/test/", r"/(phpunit\.xml(\.dist)?|\.rspec)$", r"_(spec|test)\.(rb|exs|dart|cc|cpp|c)$", r"\.bats$"),
)
