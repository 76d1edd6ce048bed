"""Criteria, checks and tests by round, and the moments at which each failed and was fixed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from trivet.records.browsing import REPLAY
from trivet.records.checks import GateResult
from trivet.views.account import Account
from trivet.views.outcomes import check_outcomes
from trivet.views.page.rounds import Round
from trivet.views.pairing import Failure
from trivet.views.result import failing_tests

MOST_TESTS = 100
START = 0  # the column of the checks as they were before any round


class Row(Struct, frozen=True):
    name: str
    about: str
    cells: dict[int, str]  # by round: a test's outcome, or "waived"


class Grid(Struct, frozen=True):
    columns: list[int]
    groups: dict[str, list[Row]]
    green: dict[int, int]  # how many tests passed, by round
    left_out: int  # tests that failed at some time, and have no row


class Moment(Struct, frozen=True):
    names: list[str]
    broke: int
    fixed: int | None


class Column:
    def __init__(self, gate: GateResult) -> None:
        self.tests: dict[str, str] = {}
        for result in gate.results:
            self.tests.update(result.tests or {})
        self.green = sum(outcome == "passed" for outcome in self.tests.values())
        self.notable = dict.fromkeys(gate.dropped, "skipped") | dict.fromkeys(gate.waived, "waived")
        self.notable |= dict.fromkeys(failing_tests(gate), "failed")
        self.tests |= self.notable
        # A model-written check stands in the grid as its criterion.
        self.checks = [check for check in check_outcomes(gate.results, gate.problems) if check.origin != "model"]


def tabulate(columns: Mapping[int, Column], rounds: Sequence[Round], account: Account) -> tuple[Grid, list[Failure]]:
    """Of the tests, only those with something to tell get a row."""
    criteria = _criteria([played for played in rounds if played.receipt], account)
    checks: dict[str, Row] = {}
    for number, column in columns.items():
        for check in column.checks:
            checks.setdefault(check.command, Row(check.command, "", {})).cells[number] = _word(check.green)
    names = dict.fromkeys(name for column in columns.values() for name in column.notable)
    tests = [Row(name, "", {n: c.tests[name] for n, c in columns.items() if name in c.tests}) for name in names]
    told_by_tests = {check.command for column in columns.values() for check in column.checks if check.tests}
    untold = (row for command, row in checks.items() if command not in told_by_tests)
    failures = [failure for row in (*criteria, *untold, *tests) for failure in _failures(row)]
    tests.sort(key=lambda row: -sum(outcome == "failed" for outcome in row.cells.values()))
    groups = {"Criteria": criteria, "Checks": list(checks.values()), "Tests": tests[:MOST_TESTS]}
    green = {number: column.green for number, column in columns.items() if column.tests}
    return Grid(list(columns), groups, green, len(tests[MOST_TESTS:])), failures


def moments(failures: Iterable[Failure]) -> list[Moment]:
    """What failed together and was fixed together is told once."""
    names = defaultdict(list)
    for failure in sorted(failures, key=lambda failure: failure.turn):
        names[failure.turn, failure.fixed_in].append(failure.test)
    return [Moment(together, *span) for span, together in names.items()]


def _criteria(rounds: Sequence[Round], account: Account) -> list[Row]:
    """A replay tells of an earlier sprint's criterion, so it goes in that one's row."""
    rows: dict[str, Row] = {}
    once_broken: dict[str, Row] = {}
    several = len({played.sprint for played in rounds}) > 1
    for played in rounds:
        if played.tried and not played.tried.failure:
            for held in once_broken.keys() - {broken.recording.id for broken in played.tried.breaks}:
                once_broken[held].cells[played.number] = "passed"
        for criterion in account.criteria(played.sprint, played.number):
            name = f"{played.sprint}.{criterion.id}" if several else criterion.id
            if replay := criterion.id.startswith(REPLAY):
                name = criterion.id.removeprefix(REPLAY).replace(":", ".", 1)
            row = rows.setdefault(name, Row(name, criterion.text, {}))
            if replay:
                once_broken[criterion.id] = row
            if criterion.passed is not None:
                row.cells[played.number] = _word(criterion.passed)
    return list(rows.values())


def _failures(row: Row) -> Iterator[Failure]:
    failure = None
    for number, outcome in row.cells.items():
        if outcome == "failed" and not failure:
            yield (failure := Failure(f"{row.name}: {row.about}" if row.about else row.name, number, ""))
        elif outcome == "passed" and failure:
            failure.fixed_in, failure = number, None


def _word(passed: bool) -> str:
    return "passed" if passed else "failed"
