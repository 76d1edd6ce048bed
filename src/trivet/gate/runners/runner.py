"""What the gate needs to know about a test runner."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from trivet.records.checks import Outcome

# Takes a file's original and current text, and gives the current text with the original's tests.
Restore = Callable[[str, str], str]

# Ends the id of a failure that hides no test, such as that of a hook. Once mended, it is simply gone.
OUTSIDE_TESTS = "::(outside tests)"


class Case(Struct, frozen=True):
    id: str
    outcome: Outcome
    file: str = ""
    detail: str = ""
    load_error: bool = False  # stands for tests that could not be built, imported or set up
    title: str = ""  # what the runner's name filter matches


@dataclass
class Report:
    """One invocation of a runner."""

    cases: list[Case] = field(default_factory=list)
    complete: bool = False
    support: list[str] = field(default_factory=list)  # files that the runner's configuration made it load


@dataclass(frozen=True)
class Runner:
    name: str  # also the suffix of its report files
    read: Callable[[str, Path], Report | None]  # a report's text and the workspace; None if no tests were asked for
    command: str  # a regular expression for the start of a simple command that is sure to leave a report
    assets: tuple[str, ...] = ()  # regular expressions, each searched in "/" + a file's path
    shared: Mapping[str, Restore] = field(default_factory=dict)  # likewise, for files that are only partly tests
