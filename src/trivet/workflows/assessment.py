"""gate -> judge: what the work in the workspace has earned."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from trivet.errors import Unverifiable
from trivet.records.app_events import Recorded
from trivet.records.browsing import Break, Recording
from trivet.records.checks import Baseline, GateResult
from trivet.records.events import Built, Revised, RoundEnded
from trivet.roles import feedback
from trivet.roles.evaluator import Case
from trivet.roles.stage import Stage
from trivet.workflows.agreement import Agreement
from trivet.workflows.judging import decide
from trivet.workflows.rounds import Round
from trivet.workflows.serving import not_started, try_app

MOST_RECHECKS = 2


@dataclass(frozen=True)
class Assessor:
    """Holds what is the same for all of a sprint's rounds."""

    stage: Stage
    sprint: int
    is_last: bool
    plan: str
    baseline: Baseline
    agreement: Agreement
    inherited: Sequence[Round]  # the round that the sprint before kept

    def assess(self, built: Built, earlier: Sequence[Round], before: Round | None = None) -> RoundEnded:
        """`before` is how this same round came out, if it has been assessed already.

        A result belongs to one tree, so a tree that the user changes meanwhile is checked again.
        """
        workspace = self.stage.workspace
        for _ in range(1 + MOST_RECHECKS):
            gate = self._gate(built, earlier)
            if gate.status == "red":
                return feedback.red_gate(built.number, gate)
            if not workspace.agents_work(self.baseline.tree, gate.tree):
                return feedback.no_change(built.number)
            ended = self._judge(built.number, gate, earlier, before)
            if not ended.passed or not workspace.changed_since(gate.tree):
                return ended
        raise Unverifiable("The files kept changing while they were being judged. Pause your edits, then resume.")

    def _gate(self, built: Built, earlier: Sequence[Round]) -> GateResult:
        stage, agreement, journal = self.stage, self.agreement, self.stage.journal
        # A declared change needs the evaluator's approval, so without one it counts for nothing.
        declared = () if "evaluator" in stage.settings.without else self._declared(built, earlier)
        gate = stage.gate.judge(agreement.added_to(self.baseline), declared=declared, last_sprint=self.is_last)
        stage.record_gate(built.number, gate)
        last = earlier[-1].gate if earlier else None
        if not journal.find(Revised, built.number) and (doubts := agreement.doubts(gate, built.disputed, last)):
            agreement.adopt(revised := agreement.send_back(built.number, doubts))
            if any(revision.replacement for revision in revised.revisions):
                return self._gate(built, earlier)
        return gate

    def _declared(self, built: Built, earlier: Sequence[Round]) -> list[str]:
        """A declaration holds for the rest of the sprint. The evaluator is asked about it each time it is needed."""
        turns = [*(self.stage.journal.get(Built, past.number) for past in earlier), built]
        return list(dict.fromkeys(name for turn in turns for name in turn.changed_tests))

    def _judge(self, number: int, gate: GateResult, earlier: Sequence[Round], before: Round | None) -> RoundEnded:
        stage, agreement = self.stage, self.agreement
        recordings = self._recordings([*earlier, before] if before else earlier)
        breaks: tuple[Break, ...] = ()
        if stage.serve:
            if (tried := try_app(stage, number, gate.tree, recordings)).failure:
                return not_started(tried, stage.serve)
            breaks = tried.breaks
        if "evaluator" in stage.settings.without:
            return _by_the_gate_alone(number, gate)
        start = stage.workspace.with_user_changes(self.baseline.tree)
        case = Case(start, gate, agreement.criteria, self.plan, agreement.revisions, self.sprint, recordings, breaks)
        if before and (breaks or not self._is_as_judged(before, gate)):
            case = replace(case, rehearing=f"{before.conditions.time:.3f}")
        return decide(stage, number, case, earlier)

    def _is_as_judged(self, played: Round, gate: GateResult) -> bool:
        workspace = self.stage.workspace
        left_over = workspace.agents_work(played.gate.tree, gate.tree)
        return not left_over and played.verdict_holds(gate, self.stage.settings)

    def _recordings(self, rounds: Sequence[Round]) -> tuple[Recording, ...]:
        found = (self.stage.journal.find(Recorded, past.number) for past in reversed([*self.inherited, *rounds]))
        return next((recorded.recordings for recorded in found if recorded), ())


def _by_the_gate_alone(number: int, gate: GateResult) -> RoundEnded:
    if gate.newly_green:
        return feedback.green_gate(number, gate)
    if red := [result for result in gate.results if not result.green and result.check.origin != "hidden"]:
        return feedback.still_red(number, red)
    raise Unverifiable(
        "With no evaluator, a pass needs a check that was red or absent to be green. None is. "
        "Name one with --check, or keep the evaluator."
    )
