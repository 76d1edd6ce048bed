"""What a run came to. This is the object that `--json` prints and that `trivet.run` returns."""

from collections.abc import Iterable
from contextlib import closing
from math import ceil
from pathlib import Path

from msgspec import Struct

from trivet.log.journal import Journal
from trivet.log.runs import is_active
from trivet.records import events as ev
from trivet.records.app_events import PlanAccepted, Polished, Tried
from trivet.records.checks import GateResult, Problem
from trivet.records.messages import Usage
from trivet.records.plan import Criterion, Finding, Plan
from trivet.records.settings import Settings
from trivet.records.tally import Tally
from trivet.views.apps import AppAccount, BrokenReplay
from trivet.views.outcomes import CheckOutcome, CriterionOutcome, RevisedCheck, RoundOutcome, check_outcomes
from trivet.views.pairing import Failure, PairAccount, RefusedClaim

EXIT_CODES: dict[ev.Status, int] = {"passed": 0, "failed": 1, "unverified": 3, "interrupted": 130}
NO_GATE = GateResult("", "unverified")


class Result(Struct, frozen=True, kw_only=True):
    run: str
    status: ev.Status
    reason: str
    rounds: int
    changed: tuple[str, ...]
    usage: Usage
    seconds: float
    failing: tuple[str, ...]  # in the round that the workspace holds
    problems: tuple[Problem, ...]  # likewise
    waived: tuple[str, ...]
    declared: tuple[str, ...]
    dropped: tuple[str, ...]
    flaky: tuple[str, ...]
    checks: tuple[CheckOutcome, ...]
    history: tuple[RoundOutcome, ...]
    criteria: tuple[CriterionOutcome, ...]
    revised: tuple[RevisedCheck, ...]
    notes: tuple[str, ...]
    commits: tuple[str, ...]
    kept_round: int | None
    job: str
    root: str
    task: str
    resumable: bool
    resume_flags: tuple[str, ...]  # raises the limit that stopped the run
    active: bool
    undone: bool
    scores: dict[str, float]  # of the round that the workspace holds, with their weighted mean
    score: float | None
    broken_replays: tuple[BrokenReplay, ...]
    screenshots: tuple[str, ...]
    stand_in_used: bool
    turns: int | None  # this and the next two are a pair's
    failures: tuple[Failure, ...]
    refused_claims: tuple[RefusedClaim, ...]

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.status]


def read_result(folder: Path) -> Result:
    with closing(Journal(folder)) as journal:
        journal.started()
        return result_of(journal, active=is_active(folder))


def result_of(events: Iterable[ev.Event], *, active: bool = False) -> Result:
    account = Account()
    for event in events:
        account.add(event)
    return account.result(active=active)


def unfinished(*, active: bool) -> ev.Ended:
    """Stands in for the end of a run whose journal has none."""
    reason = "The run is still at work." if active else "The run was cut off before it could end."
    return ev.Ended("interrupted", reason, resumable=not active)


def failing_tests(gate: GateResult) -> tuple[str, ...]:
    named = (test for problem in gate.problems for test in problem.tests)
    return _once([*named, *(test for result in gate.results for test in result.failed)])


class Account:
    """Keeps what a result needs of a journal, and lets the conversations go by."""

    def __init__(self) -> None:
        self.tally = Tally()
        self._started: ev.Started | None = None
        self._ended: ev.Ended | None = None
        self._settings = Settings()
        self._plan = Plan("", ())
        self._undone = False
        self._contracts: dict[int, tuple[Criterion, ...]] = {}  # by sprint
        self._sprints: dict[int, int] = {}  # this and the next four are by round
        self._claims: dict[int, str] = {}
        self._gates: dict[int, GateResult] = {}
        self._findings: dict[int, tuple[Finding, ...]] = {}
        self._ends: dict[int, ev.RoundEnded] = {}
        self._overruled: set[int] = set()  # rounds whose latest assessment stopped short of a verdict
        self._revised: list[RevisedCheck] = []
        self._flaky: list[str] = []
        self._notes: list[str] = []
        self._commits: list[str] = []
        self._pair = PairAccount()
        self._app = AppAccount()
        self._kept: list[int] = []  # by polishing

    @property
    def settings(self) -> Settings:
        return self._settings.under(self._plan)

    def add(self, event: ev.Event) -> None:
        if not self._ended or isinstance(event, ev.Resumed):  # an undo, days later, is no time at work
            self.tally.add(event)
        self._pair.add(event)
        self._app.add(event)
        match event:
            case ev.Spoken():
                pass
            case ev.Started():
                self._started, self._settings = event, event.settings
            case ev.Resumed():
                self._ended, self._settings = None, event.settings
            case PlanAccepted():
                self._settings = event.settings
            case ev.Planned():
                self._plan = event.plan
            case Polished():
                self._kept.append(event.kept_round)
            case ev.Ended():
                self._ended = event
            case ev.Undone():
                self._undone = True
            case ev.Noted():
                self._notes.append(event.text)
            case ev.Committed():
                self._commits.append(event.commit)
            case ev.Contracted():
                self._contracts[event.number] = event.criteria
            case ev.RoundStarted():
                self._sprints[event.number] = event.sprint
            case ev.Built():
                self._claims[event.number] = event.summary
            case ev.Gated():
                self._sprints.setdefault(event.number, 1)
                self._gates[event.number] = event.result
                self._flaky += event.result.flaky
                # The verdict is kept, since a green gate can bring it back with no new event.
                self._overruled.discard(event.number)
                if event.result.status != "green":
                    self._overruled.add(event.number)
            case Tried(failure=str()):
                self._overruled.add(event.number)
            case ev.Judged():
                self._findings[event.number] = event.findings
            case ev.RoundEnded():
                self._ends[event.number] = event
            case ev.Revised():
                self._revised += (
                    RevisedCheck(r.criterion, r.original, r.replacement.check.command if r.replacement else None)
                    for r in event.revisions
                )

    def result(self, *, active: bool = False) -> Result:
        assert self._started, "every journal begins with Started"
        ended = self._ended or unfinished(active=active)
        # For each sprint, the round that stands: the kept one, or else its last.
        candidates = (*sorted(self._gates), *self._kept, ended.kept_round)
        standing = {self._sprints[n]: n for n in candidates if n in self._gates and n}
        held = max(standing.values(), default=0)
        scored = None if held in self._overruled else self._app.scored.get(held)
        gates = [self._gates[number] for number in standing.values()]
        last = gates[-1] if gates else NO_GATE
        return Result(
            run=self._started.run,
            status=ended.status,
            reason=ended.reason,
            rounds=len(self._sprints),
            changed=ended.changed,
            usage=self.tally.usage,
            seconds=round(self.tally.seconds, 3),
            failing=failing_tests(last),
            problems=last.problems,
            waived=_once(name for gate in gates for name in gate.waived),
            declared=_once(name for gate in gates for name in gate.declared),
            dropped=_once(name for gate in gates for name in gate.dropped),
            flaky=_once(self._flaky),
            checks=tuple(check_outcomes(last.results, last.problems)),
            history=tuple(map(self._round, self._ends.values())),
            criteria=tuple(
                outcome
                for sprint in sorted({*self._contracts, *standing})
                for outcome in self.criteria(sprint, standing.get(sprint, 0))
            ),
            revised=tuple(self._revised),
            notes=_once([*self._notes, *self._app.notes, *(note for gate in gates for note in gate.notes)]),
            commits=tuple(self._commits),
            kept_round=ended.kept_round,
            job=self._started.job,
            root=self._started.root,
            task=self._started.task,
            resumable=ended.resumable and not self._undone and self._started.job != "verify",
            resume_flags=self._resume_flags(ended),
            active=active and not self._ended,
            undone=self._undone,
            scores=scored.scores if scored else {},
            score=scored.total if scored else None,
            broken_replays=self._app.broken_replays,
            screenshots=tuple(self._app.screenshots),
            stand_in_used=self._app.stand_in_used,
            turns=self._pair.turns if self._pair.paired else None,
            failures=tuple(self._pair.failures),
            refused_claims=tuple(self._pair.refused),
        )

    def _round(self, ended: ev.RoundEnded) -> RoundOutcome:
        gate = self._gates.get(ended.number, NO_GATE)
        only_models = gate.only_model_checks_red
        sprint, claim = self._sprints.get(ended.number, 1), self._claims.get(ended.number, "")
        return RoundOutcome(ended.number, sprint, ended.passed, ended.reason, claim, failing_tests(gate), only_models)

    def _resume_flags(self, ended: ev.Ended) -> tuple[str, ...]:
        settings, tally = self.settings, self.tally
        if ended.status != "failed" or not ended.resumable:
            return ()
        most_turns = self._pair.paired.turns if self._pair.paired else 0
        last_sprint = max(self._sprints.values(), default=0)
        played = sum(self._sprints.get(number) == last_sprint for number in self._ends)
        limits = (
            (0 < most_turns <= self._pair.turns, f"--turns={2 * most_turns}"),
            (ended.kept_round is not None and played >= settings.most_rounds, f"--rounds={2 * settings.most_rounds}"),
            (tally.known_cost >= settings.cost_cap, f"--max-cost={2 * tally.known_cost:.4g}"),
            (tally.seconds >= settings.max_time, f"--max-time={ceil(2 * tally.seconds / 60)}m"),
        )
        return tuple(flag for reached, flag in limits if reached)

    def criteria(self, sprint: int, number: int) -> Iterable[CriterionOutcome]:
        """How a sprint's criteria stood after the round `number`."""
        gate = self._gates.get(number, NO_GATE)
        verdict = () if number in self._overruled else self._findings.get(number, ())
        findings = {finding.id: finding for finding in verdict}
        # The gate lists earlier sprints' checks first, so of two with one id this sprint's stands.
        results = {result.check.criterion: result for result in gate.results}
        red = {problem.check for problem in gate.problems}
        contract = {criterion.id: criterion for criterion in self._contracts.get(sprint, ())}
        replayed = {broken.id: broken.text for broken in self._app.broken_replays}
        for name in _once([*contract, *findings]):
            criterion = contract.get(name, Criterion(name, replayed.get(name, "")))
            result = results.get(name) if criterion.check else None
            check = result.check.command if result else criterion.check
            head = (name, sprint, criterion.text, check)
            if finding := findings.get(name):
                yield CriterionOutcome(*head, finding.passed, finding.settled_by, finding.reason, finding.evidence)
            elif result:
                yield CriterionOutcome(*head, result.green and result.check not in red, "check", "", "")
            else:
                yield CriterionOutcome(*head, None, None, "", "")


def _once(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))
