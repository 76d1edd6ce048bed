"""One sprint: [ generate -> gate -> judge ] x rounds."""

from trivet.errors import LimitReached, Unverifiable
from trivet.records.app_events import Conditions, Polished, SetAside
from trivet.records.checks import Baseline
from trivet.records.events import Baselined, Built, Gated, Noted, Planned, Revised, RoundEnded, RoundStarted
from trivet.records.messages import Prompt
from trivet.roles import briefs, scoring
from trivet.roles.generator import build
from trivet.roles.stage import Stage
from trivet.views.wording import counted
from trivet.workflows.agreement import Agreement
from trivet.workflows.assessment import Assessor
from trivet.workflows.rounds import Round, best_of, is_polished
from trivet.workflows.session import Conclusion


class SprintInProgress:
    def __init__(self, stage: Stage, planned: Planned, baseline: Baseline, previous: "SprintInProgress | None") -> None:
        self.number: int = previous.number + 1 if previous else 1
        self.rounds: list[Round] = []
        self.last_round: int = previous.last_round if previous else 0
        self._stage, self._journal, self._workspace = stage, stage.journal, stage.workspace
        self._first_round = self.last_round + 1
        self._baseline = baseline
        self._plan = briefs.sprint_text(planned.plan.summary, planned.plan.sprints[self.number - 1])
        self._agreement = Agreement(stage, planned, self.number, baseline.tree)
        is_last = self.number == len(planned.plan.sprints)
        inherited = [best_of(previous.rounds)] if previous else []
        self._assessor = Assessor(stage, self.number, is_last, self._plan, baseline, self._agreement, inherited)
        self._current: set[int] = set()  # the rounds assessed since the generator last had a chance to install

    def play(self) -> Conclusion:
        self._catch_up()
        if polished := self._journal.find(Polished, self.number):
            return Conclusion("passed", polished.reason, polished.kept_round)
        try:
            return self._play_to_the_end()
        except LimitReached as error:
            if not self._has_passed:
                raise
            best = self._restore(best_of(self.rounds))
            reason = (
                f"Round {best.number} had passed and is kept, but polishing was cut short. {error}. "
                f"To finish the sprint with no more polishing, add --rounds {len(self.rounds)}."
            )
            return Conclusion("failed", reason, best.number, resumable=True)

    def next_start(self) -> Baselined:
        baseline = self._stage.gate.advance(self._agreement.added_to(self._baseline), best_of(self.rounds).gate)
        return Baselined(self.number + 1, baseline)

    def _catch_up(self) -> None:
        journal = self._journal
        while (started := journal.find(RoundStarted, self.last_round + 1)) and started.sprint == self.number:
            self.last_round = started.number
            if revised := journal.find(Revised, started.number):
                self._agreement.adopt(revised)
            if journal.find(RoundEnded, started.number) and not self._is_mid_round:
                self.rounds.append(Round.of(started.number, journal))

    def _play_to_the_end(self) -> Conclusion:
        between_failures = self.rounds and not self._has_passed and not self._is_mid_round
        if between_failures and not best_of(self.rounds).stands_under(self._stage.settings):
            self._reassess(best_of(self.rounds))  # the fault may have been in the settings that this resume replaces
        while True:
            failure = self._play_rounds()
            # Going back to a round takes back no install, so its pass is shown again before it counts.
            while self._stage.rubric and self._has_passed and best_of(self.rounds).number not in self._current:
                self._reassess(best_of(self.rounds))
            if self._has_passed:
                return self._pass()
            if failure:
                return self._fail(failure)

    def _play_rounds(self) -> Conclusion | None:
        """Returns the failure that stopped them, if one did."""
        try:
            while not (self.rounds and is_polished(self.rounds)):
                if failure := self._reason_to_stop():
                    return failure
                self._play_round()
        except Unverifiable as error:
            if not self._has_passed:
                raise
            self._journal.append(Noted(f"Polishing was cut short. {error}"))
        return None

    def _reason_to_stop(self) -> Conclusion | None:
        """What happened under other settings says nothing of what these will bring."""
        settings, conditions = self._stage.settings, self._journal.find(Conditions, self.last_round)
        if conditions and conditions.settings == settings:
            if (why := self._journal.get(Built, self.last_round).gave_up) is not None and self._has_begun:
                return Conclusion("failed", f"The generator gave up: {why}")
            alike = [played for played in self.rounds if played.conditions.settings == settings]
            if any(self._repeats(alike[-1], past) for past in alike[:-1]):
                return Conclusion("failed", "The rounds repeat the same files and failures.")
        if len(self.rounds) >= settings.most_rounds:
            return Conclusion("failed", f"No pass in {counted(len(self.rounds), 'round')}.", resumable=True)
        return None

    def _play_round(self) -> None:
        journal = self._journal
        self._current.clear()
        if not self._is_mid_round:
            self.last_round += 1
        elif (aside := journal.find(SetAside, self.last_round)) and aside.tree:
            self._workspace.restore(aside.tree)
            journal.append(SetAside(self.last_round, None))
        built = journal.find(Built, self.last_round) or self._generate(self.last_round)
        if built.gave_up is None:
            self.rounds.append(self._close(journal.append(self._assessor.assess(built, self.rounds))))
        else:
            journal.append(Conditions(built.number, self._stage.settings))

    def _reassess(self, played: Round) -> None:
        """It calls on no generator, so it uses no round."""
        journal, place = self._journal, self.rounds.index(self._restore(played))
        ended = self._assessor.assess(journal.get(Built, played.number), self.rounds[:place], played)
        if ended.reason != played.ended.reason:
            journal.append(Noted(f"Round {played.number} was checked again. The first time: {played.ended.reason}"))
            journal.append(ended)
        self.rounds[place] = self._close(ended)

    def _close(self, ended: RoundEnded) -> Round:
        notes = self._journal.get(Gated, ended.number).result.notes
        self._journal.append(Conditions(ended.number, self._stage.settings, notes))
        self._current.add(ended.number)
        return Round.of(ended.number, self._journal)

    def _generate(self, number: int) -> Built:
        journal, now = self._journal, self._workspace.sync()
        started = journal.find(RoundStarted, number) or journal.append(RoundStarted(number, self.number, now))
        landmarks = {"round": started.tree, "sprint": self._baseline.tree}
        landmarks |= {str(earlier.number): earlier.gate.tree for earlier in self.rounds}
        return build(self._stage, started, self._prompt(), landmarks)

    def _prompt(self) -> Prompt:
        stage, workspace = self._stage, self._workspace
        named = briefs.files_named_in(f"{stage.task} {self._plan}", workspace)
        if not self.rounds:
            brief = briefs.sections(
                task=stage.task,
                plan=self._plan,
                criteria=briefs.criteria_text(self._agreement.criteria) if self._plan else "",
                workspace=briefs.listing(workspace, self._baseline.tree),
                # Told of the tests, a tiny model writes tests without end. It hears of them if a round is red.
                checks_at_the_start="" if stage.settings.text_tools else briefs.checks_text(self._baseline.results),
                serve=stage.serve or "",
                rubric=scoring.rubric_text(stage.rubric),
            )
            return Prompt(brief, named)
        # A run that is resumed with more rounds goes on from its best round, which need not be its last.
        held = next((past for past in reversed(self.rounds) if self._holds(past)), self.rounds[-1])
        moved = "" if held.number == self.last_round - 1 else f"The files are back as round {held.number} left them.\n"
        return Prompt(moved + held.ended.feedback, named if stage.settings.text_tools else {})

    @property
    def _has_begun(self) -> bool:
        return self.last_round >= self._first_round

    @property
    def _is_mid_round(self) -> bool:
        return self._has_begun and not self._journal.find(Conditions, self.last_round)

    @property
    def _has_passed(self) -> bool:
        return any(played.ended.passed for played in self.rounds)

    def _holds(self, played: Round) -> bool:
        """Whether the workspace holds that round's work."""
        return not self._workspace.agents_work(played.gate.tree, self._workspace.sync())

    def _repeats(self, played: Round, earlier: Round) -> bool:
        same_failures = played.ended.reason == earlier.ended.reason
        return same_failures and not self._workspace.work(earlier.gate.tree, played.gate.tree)

    def _pass(self) -> Conclusion:
        best = best_of(self.rounds)
        reason = best.ended.reason
        if self._stage.rubric:
            self._restore(best)  # even the last: an earlier round may have been brought back, and lost its place
            if best.number != self.last_round:
                reason += f" Round {best.number} is kept, as the best."
            self._journal.append(Polished(self.number, best.number, reason))
        return Conclusion("passed", reason, best.number)

    def _fail(self, failure: Conclusion) -> Conclusion:
        if not self.rounds:
            return Conclusion("failed", failure.reason)
        best = self._restore(best_of(self.rounds)).ended
        kept = f" Round {best.number} is kept:" if len(self.rounds) > 1 else ""
        return Conclusion("failed", f"{failure.reason}{kept} {best.reason}", best.number, failure.resumable)

    def _restore(self, played: Round) -> Round:
        aside = self._journal.find(SetAside, self.last_round)
        if self._is_mid_round and not (aside and aside.tree):
            self._journal.append(SetAside(self.last_round, self._workspace.sync()))
        if not self._holds(played):
            self._workspace.restore(played.gate.tree)
        return played
