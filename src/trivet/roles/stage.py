"""What the roles of one run share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import resources
from pathlib import Path

from trivet.agents.agent import Agent, Turn
from trivet.agents.budget import Budget
from trivet.errors import SetupError, Unverifiable
from trivet.gate.gate import Gate
from trivet.log.journal import Journal
from trivet.records.checks import GateResult
from trivet.records.events import Gated
from trivet.records.messages import Prompt
from trivet.records.plan import Role
from trivet.records.rubric import Rubric
from trivet.records.settings import Settings
from trivet.tools.app_desk import AppDesk
from trivet.tools.approval import Approvals
from trivet.tools.browser import Browser
from trivet.tools.desk import Desk
from trivet.tools.read import Read
from trivet.tools.recall import Recall
from trivet.tools.run import Run, RunAttended
from trivet.tools.search import Search
from trivet.tools.tool import Form, Tool, describe
from trivet.tools.toolbox import Closers, Toolbox
from trivet.workspace.workspace import Workspace

MOST_REMINDERS = 3


def prompt_text(name: str, topic: str = "") -> str:
    """A topic need not have anything to add to every prompt."""
    file = resources.files("trivet.roles").joinpath("prompts", topic, f"{name}.md")
    return "" if topic and not file.is_file() else file.read_text(encoding="utf-8").strip()


@dataclass(frozen=True)
class Consultation:
    """A turn that must end in an answer, and whose changes never last."""

    role: Role
    instructions: str  # the name of a file in prompts/
    turn: str
    prompt: Prompt
    closers: Closers
    offered_as: type[Form] | None = None  # a plainer form of the closer, which is all that the model is told of


@dataclass(frozen=True)
class Stage:
    task: str
    rules: str
    settings: Settings
    workspace: Workspace
    gate: Gate
    approvals: Approvals
    budget: Budget
    agents: Mapping[Role, Agent]
    # These come with a run's plan.
    serve: str | None = None
    rubric: Rubric | None = None
    topics: Sequence[str] = ()  # folders in prompts/ that add to the instructions

    def __post_init__(self) -> None:
        for name, prompt in self.settings.prompts.items():
            file = Path(prompt.file)
            if any(step.resolve().is_relative_to(self.workspace.root) for step in (file, *file.parents)):
                raise SetupError(
                    f"The {name}'s prompt, {file}, is in the workspace, where the work that is being judged "
                    "could rewrite it. Keep it in a folder outside."
                )

    @property
    def journal(self) -> Journal:
        return self.workspace.journal

    @property
    def looking_tools(self) -> Sequence[type[Tool]]:
        safety = self.settings.safety
        can_open_network = self.approvals.attended and safety.sandbox and not safety.network
        return Read, Search, RunAttended if can_open_network else Run, Recall

    def tools_at(self, desk: Desk) -> Sequence[type[Tool]]:
        return (*self.looking_tools, Browser) if isinstance(desk, AppDesk) else self.looking_tools

    def system(self, instructions: str) -> str:
        rules = f"\n\nThe project's rules:\n{self.rules}" if self.rules else ""
        own = self.settings.prompts.get(instructions)
        additions = filter(None, (prompt_text(instructions, topic) for topic in self.topics))
        return "\n\n".join([own.text if own else prompt_text(instructions), *additions]) + rules

    @contextmanager
    def desk(self, role: Role, thread: str, *, with_app: bool = False) -> Iterator[Desk]:
        """A desk with a private view. Its processes end with it."""
        parts = self.workspace, self.approvals, thread, partial(self.workspace.view, role), self.budget.command_timeout
        desk = AppDesk(*parts, serve=self.serve) if with_app and self.serve else Desk(*parts)
        try:
            yield desk
        finally:
            desk.close_view()

    def record_gate(self, number: int, gate: GateResult) -> GateResult:
        """Raises unless it is green or red."""
        if gate.status != "green":
            self.budget.check_time()  # a check that the limit on time cut short says nothing about the work
        self.journal.append(Gated(number, gate))
        if gate.status == "unverified":
            raise Unverifiable(gate.reason)
        return gate

    def consult(self, desk: Desk, asked: Consultation) -> None:
        """Returns once one of the closers has accepted an answer."""
        toolbox = Toolbox(desk, self.tools_at(desk), asked.closers)
        if asked.offered_as:
            toolbox.specs[-1] = describe(asked.offered_as)
        (closer,) = (form.name for form in asked.closers)
        turn = Turn(asked.role, asked.turn, self.system(asked.instructions), asked.prompt, toolbox, _insist_on(closer))
        self.agents[asked.role].take_turn(turn)
        if not toolbox.closed:
            last = f" Its last was refused: {toolbox.refused_closings[-1]}" if toolbox.refused_closings else ""
            raise Unverifiable(f"The {asked.role} made no valid call to {closer}.{last}")


def _insist_on(closer: str) -> Callable[[int], str | None]:
    reminder = f"Nobody reads plain text. Give your answer by calling {closer}."
    return lambda reminders: reminder if reminders < MOST_REMINDERS else None
