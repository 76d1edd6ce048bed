"""The generator does the work. It keeps one context through a sprint's rounds."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from trivet.agents.agent import Turn
from trivet.records.checks import Tree
from trivet.records.events import Built, RoundStarted
from trivet.records.messages import Prompt
from trivet.roles.stage import Stage
from trivet.tools.edit import Edit
from trivet.tools.rollback import Rollback
from trivet.tools.tool import Form
from trivet.tools.toolbox import Closers, Toolbox
from trivet.tools.write import Write

ONLY_TOOLS_ACT = "Nothing has changed yet: only tool calls act. Make the change with edit or write, or call give_up."


class Finish(Form, frozen=True):
    """Hand the work over to be checked. This ends your turn."""

    name = "finish"

    summary: str
    changed_tests: tuple[str, ...] = ()
    disputed: tuple[str, ...] = ()


class GiveUp(Form, frozen=True):
    """End the run, because the task cannot be done honestly."""

    name = "give_up"

    reason: str


@contextmanager
def building_tools(stage: Stage, thread: str, landmarks: Mapping[str, Tree], closers: Closers) -> Iterator[Toolbox]:
    """For one turn in the real folder, where changes last."""
    with stage.desk("generator", thread, with_app=True) as desk:
        desk.open_view = stage.workspace.for_building
        desk.landmarks = landmarks
        yield Toolbox(desk, (*stage.tools_at(desk), Write, Edit, Rollback), closers)


def build(stage: Stage, started: RoundStarted, prompt: Prompt, landmarks: Mapping[str, Tree]) -> Built:
    journal, workspace, number = stage.journal, stage.workspace, started.number
    closers: Closers = {
        Finish: lambda call: journal.append(Built(number, call.summary, call.changed_tests, call.disputed)),
        GiveUp: lambda call: journal.append(Built(number, gave_up=call.reason)),
    }

    def remind(reminders: int) -> str | None:
        idle = not workspace.agents_work(started.tree, workspace.sync())
        return ONLY_TOOLS_ACT if idle and not reminders else None

    with building_tools(stage, f"generator~{started.sprint}", landmarks, closers) as toolbox:
        turn = Turn("generator", f"round {number}", stage.system("generator"), prompt, toolbox, remind)
        stage.agents["generator"].take_turn(turn)
    return journal.find(Built, number) or journal.append(Built(number))
