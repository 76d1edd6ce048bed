"""Keeps what a result needs of a journal, and lets the conversations go by."""

from collections.abc import Iterable

from trivet.records import events as ev
from trivet.records.app_events import PlanAccepted, Polished, Tried
from trivet.records.checks import GateResult
from trivet.records.plan import Criterion, Finding, Plan
from trivet.records.settings import Settings
from trivet.records.tally import Tally
from trivet.views.apps import AppAccount
from trivet.views.outcomes import CriterionOutcome, RevisedCheck
from trivet.views.pairing import PairAccount

NO_GATE = GateResult("", "unverified")


class Account:
    def __init__(self) -> None:
        self.tally = Tally()
        self.started: ev.Started | None = None
        self.ended: ev.Ended | None = None
        self._settings = Settings()
        self._plan = Plan("", ())
        self.undone = False
        self.contracts: dict[int, tuple[Criterion, ...]] = {}  # by sprint
        self.sprints: dict[int, int] = {}  # this and the next four are by round
        self.claims: dict[int, str] = {}
        self.gates: dict[int, GateResult] = {}
        self._findings: dict[int, tuple[Finding, ...]] = {}
        self.ends: dict[int, ev.RoundEnded] = {}
        self.overruled: set[int] = set()  # rounds whose latest assessment stopped short of a verdict
        self.revised: list[RevisedCheck] = []
        self.flaky: list[str] = []
        self.notes: list[str] = []
        self.commits: list[str] = []
        self.pair = PairAccount()
        self.app = AppAccount()
        self.kept: list[int] = []  # by polishing

    @property
    def settings(self) -> Settings:
        return self._settings.under(self._plan)

    def add(self, event: ev.Event) -> None:
        if not self.ended or isinstance(event, ev.Resumed):  # an undo, days later, is no time at work
            self.tally.add(event)
        self.pair.add(event)
        self.app.add(event)
        match event:
            case ev.Spoken():
                pass
            case ev.Started():
                self.started, self._settings = event, event.settings
            case ev.Resumed():
                self.ended, self._settings = None, event.settings
            case PlanAccepted():
                self._settings = event.settings
            case ev.Planned():
                self._plan = event.plan
            case Polished():
                self.kept.append(event.kept_round)
            case ev.Ended():
                self.ended = event
            case ev.Undone():
                self.undone = True
            case ev.Noted():
                self.notes.append(event.text)
            case ev.Committed():
                self.commits.append(event.commit)
            case ev.Contracted():
                self.contracts[event.number] = event.criteria
            case ev.RoundStarted():
                self.sprints[event.number] = event.sprint
            case ev.Built():
                self.claims[event.number] = event.summary
            case ev.Gated():
                self.sprints.setdefault(event.number, 1)
                self.gates[event.number] = event.result
                self.flaky += event.result.flaky
                # The verdict is kept, since a green gate can bring it back with no new event.
                self.overruled.discard(event.number)
                if event.result.status != "green":
                    self.overruled.add(event.number)
            case Tried(failure=str()):
                self.overruled.add(event.number)
            case ev.Judged():
                self._findings[event.number] = event.findings
            case ev.RoundEnded():
                self.ends[event.number] = event
            case ev.Revised():
                self.revised += (
                    RevisedCheck(r.criterion, r.original, r.replacement.check.command if r.replacement else None)
                    for r in event.revisions
                )

    def criteria(self, sprint: int, number: int) -> Iterable[CriterionOutcome]:
        """How a sprint's criteria stood after the round `number`."""
        gate = self.gates.get(number, NO_GATE)
        verdict = () if number in self.overruled else self._findings.get(number, ())
        findings = {finding.id: finding for finding in verdict}
        # The gate lists earlier sprints' checks first, so of two with one id this sprint's stands.
        results = {result.check.criterion: result for result in gate.results}
        red = {problem.check for problem in gate.problems}
        contract = {criterion.id: criterion for criterion in self.contracts.get(sprint, ())}
        replayed = {broken.id: broken.text for broken in self.app.broken_replays}
        for name in dict.fromkeys([*contract, *findings]):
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
