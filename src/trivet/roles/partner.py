"""One of the two agents of a pair. Both have the generator's tools."""

from collections.abc import Sequence

from trivet.agents.agent import Agent, Turn
from trivet.records.checks import GateResult, Tree
from trivet.records.messages import Prompt
from trivet.records.pair_events import Heard, Spoke
from trivet.roles import briefs
from trivet.roles.generator import GiveUp, building_tools
from trivet.roles.stage import Stage
from trivet.tools.tool import Form
from trivet.tools.toolbox import Closers

LONGEST_MESSAGE = 20_000
END_WITH_FINISH = "Your partner does not hear plain text, and only tool calls act. End your turn by calling finish."
HAND_OVER = (
    "After this turn your context is archived, and you go on from this turn's summary. "
    "Put in it the decisions so far and all that is still open."
)


class Finish(Form, frozen=True):
    """End your turn. summary is your message to your partner; done says that the whole goal is met."""

    name = "finish"

    summary: str
    changed_tests: tuple[str, ...] = ()
    done: bool = False


def speak(stage: Stage, agent: Agent, heard: Heard, thread: str, brief: str, landmarks: dict[str, Tree]) -> Spoke:
    journal, number, name = stage.journal, heard.number, heard.speaker
    closers: Closers = {
        Finish: lambda call: journal.append(Spoke(number, name, call.summary, call.done, call.changed_tests)),
        GiveUp: lambda call: journal.append(Spoke(number, name, call.reason, gave_up=True)),
    }

    def remind(reminders: int) -> str | None:
        return None if reminders else END_WITH_FINISH

    with building_tools(stage, thread, landmarks, closers) as toolbox:
        system = stage.system("partner")
        agent.take_turn(Turn("generator", f"turn {number}", system, Prompt(brief), toolbox, remind, name))
    return journal.find(Spoke, number) or journal.append(Spoke(number, name, ""))


def messages_text(heard: Heard, partner: str) -> str:
    """Every line is quoted, so that no message can pose as the harness or as another sender."""
    parts = []
    for place, (sender, text) in enumerate(heard.messages):
        heading = f"{sender}, turn {heard.number - 1}" if sender == partner else f"{sender}, from outside the pair"
        cut = f"\n[{len(text) - LONGEST_MESSAGE} more characters]" if len(text) > LONGEST_MESSAGE else ""
        receipt = f"\n[{heard.receipts[place][:LONGEST_MESSAGE]}]" if place in heard.receipts else ""
        parts.append(f"{heading}:\n{quoted(text[:LONGEST_MESSAGE])}{cut}{receipt}")
    return "\n\n".join(parts)


def quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())


def gate_text(number: int, gate: GateResult) -> str:
    lines = [f"After turn {number} the gate was {gate.status}."]
    lines.append(briefs.problems_text(gate.problems) or briefs.checks_text(gate.results))
    named: dict[str, Sequence[str]] = {
        "Old tests that were changed; by saying done you approve that": gate.declared,
        "Tests that were removed or skipped": gate.dropped,
    }
    lines += [f"{label}: {briefs.some(tests)}" for label, tests in named.items() if tests]
    return "\n".join(filter(None, [*lines, *gate.notes]))
