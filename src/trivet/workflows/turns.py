"""A pair's turns: hear, work, gate, tell."""

from collections.abc import Mapping

from trivet.agents.agent import Agent
from trivet.channel import Channel
from trivet.records.checks import Baseline, GateResult
from trivet.records.events import Ended
from trivet.records.pair_events import Heard, Paired, Spoke, TurnSettled
from trivet.roles.partner import speak
from trivet.roles.stage import Stage
from trivet.views.conversation import describe
from trivet.workflows.pair_brief import PairBrief
from trivet.workflows.reproduction import Reproduction
from trivet.workflows.session import Conclusion

MOST_IDLE_TURNS = 6
LONGEST_WAIT = 5.0  # for a message that is already sent; only someone who acts under an agent's name can have taken it


class Turns:
    def __init__(
        self, stage: Stage, paired: Paired, agents: Mapping[str, Agent], channel: Channel, baseline: Baseline
    ) -> None:
        self._stage, self._journal, self._workspace = stage, stage.journal, stage.workspace
        self._paired, self._agents, self._channel, self._baseline = paired, agents, channel, baseline
        self._names = list(paired.agents)
        self._brief = PairBrief(stage, paired, baseline)

    def play(self) -> Conclusion:
        journal = self._journal
        trees, idle = {self._baseline.tree}, 0
        overruled = self._last_turn_before_a_failure()
        for number in range(1, self._paired.turns + 1):
            heard = journal.find(Heard, number) or journal.append(self._hear(number))
            spoke = journal.find(Spoke, number) or self._work(heard)
            if spoke.gave_up and number > overruled:
                return Conclusion("failed", f"{spoke.speaker} gave up: {spoke.summary}")
            settled = journal.find(TurnSettled, number) or journal.append(self._settle(spoke))
            if not journal.find(Heard, number + 1):
                self._tell(spoke)
            if settled.passed:
                claimant = self._speaker(number - 1)
                return Conclusion(
                    "passed", f"{claimant} said done, the gate agreed, and {spoke.speaker} reproduced it."
                )
            steered = any(sender not in self._names for sender, _ in heard.messages)
            idle = 0 if steered or (settled.changed and settled.tree not in trees) else idle % MOST_IDLE_TURNS + 1
            trees.add(settled.tree)
            if idle == MOST_IDLE_TURNS and number > overruled:
                return Conclusion("failed", f"The pair stalled: {idle} turns in a row brought nothing new.")
        return Conclusion("failed", f"No pass in {self._paired.turns} turns.", resumable=True)

    def _last_turn_before_a_failure(self) -> int:
        """Who resumes a pair that stalled or gave up wants it to go on."""
        events = self._journal.backwards()
        next((event for event in events if isinstance(event, Ended) and event.status == "failed"), None)
        return next((event.number for event in events if isinstance(event, Spoke)), 0)

    def _speaker(self, number: int) -> str:
        return self._names[(number - 1) % 2]

    def _hear(self, number: int) -> Heard:
        """Messages are acknowledged only once the journal holds them, so a crash loses none."""
        name = self._speaker(number)
        messages = self._channel.receive(name, wait=LONGEST_WAIT if number > 1 else 0, room=2**30).messages
        heard = [(message.sender, message.text) for message in messages]
        before = self._journal.find(Spoke, number - 1)
        lost = [(before.speaker, before.summary)] if before and before.speaker not in dict(heard) else []
        receipts = {place: describe(each.receipt) for place, each in enumerate(messages, len(lost)) if each.receipt}
        return Heard(number, name, (*lost, *heard), messages[-1].id if messages else None, receipts)

    def _work(self, heard: Heard) -> Spoke:
        if heard.last_id:
            self._channel.acknowledge(heard.speaker, heard.last_id)
        before = self._journal.find(TurnSettled, heard.number - 1)
        landmarks = {"round": before.tree if before else self._baseline.tree, "sprint": self._baseline.tree}
        thread = f"{heard.speaker}~{self._brief.epoch(heard.number)}"
        return speak(self._stage, self._agents[heard.speaker], heard, thread, self._brief.text(heard), landmarks)

    def _tell(self, spoke: Spoke) -> None:
        text = spoke.summary.strip() or "(no message)"
        key = f"{self._journal.folder.name}/{spoke.number}"  # a resumed run sends its last message again
        self._channel.send(spoke.speaker, text, to=self._speaker(spoke.number + 1), key=key)

    def _settle(self, spoke: Spoke) -> TurnSettled:
        workspace, number = self._workspace, spoke.number
        before = self._journal.find(TurnSettled, number - 1)
        tree = workspace.sync()
        changed = bool(workspace.work(before.tree if before else self._baseline.tree, tree))
        claimed = bool(before and before.claims)
        if not (changed or spoke.done):
            return TurnSettled(number, spoke.speaker, tree, changed, rejects=claimed)
        gate = self._gate(number)
        changed |= bool(workspace.work(tree, gate.tree))
        obstacle = self._obstacle(gate) if spoke.done else ""
        claims = spoke.done and not obstacle
        confirms = passed = False
        if before and claimed and claims:
            reproduction = Reproduction(workspace, gate)
            changed = reproduction.differs_from(before.tree)
            confirms = not changed
            passed = confirms and reproduction.done
        refusal = "It ran no check on these files itself." if confirms and not passed else obstacle
        rejects = claimed and (changed or not spoke.done)
        return TurnSettled(number, spoke.speaker, gate.tree, changed, claims, passed, refusal, rejects)

    def _gate(self, number: int) -> GateResult:
        turns = (self._journal.get(Spoke, turn) for turn in range(1, number + 1))
        declared = list(dict.fromkeys(name for spoke in turns for name in spoke.changed_tests))
        return self._stage.record_gate(number, self._stage.gate.judge(self._baseline, declared=declared))

    def _obstacle(self, gate: GateResult) -> str:
        if gate.status == "red":
            return "The gate was red."
        if not self._workspace.agents_work(self._baseline.tree, gate.tree):
            return "Nothing has been changed."
        return "" if gate.results and gate.proven else "No check shows that anything works. Add tests."
