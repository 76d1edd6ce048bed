"""The choices that a run is started with."""

from typing import Literal

from msgspec import Struct, structs

from trivet.records.messages import ModelOptions
from trivet.records.plan import Plan, Role
from trivet.records.rubric import Rubric
from trivet.records.safety import Safety

Part = Literal["planner", "contract", "sprints", "evaluator"]

# The prompts that a user may replace. A proposer and a reviewer settle a sprint's contract; a partner is one of a pair.
PROMPTS = ("planner", "generator", "evaluator", "proposer", "reviewer", "partner")

DEFAULT_MAX_COST = 20.0
DEFAULT_ROUNDS, DEFAULT_ROUNDS_WITH_RUBRIC = 5, 15


class OwnPrompt(Struct, frozen=True):
    file: str
    text: str  # as the file was when the run started


class Settings(Struct, frozen=True, omit_defaults=True, kw_only=True):
    model: str | None = None  # fills each role that has no SPEC of its own
    planner: str | None = None
    generator: str | None = None
    evaluator: str | None = None
    models: dict[str, ModelOptions] = {}  # by SPEC
    prompts: dict[str, OwnPrompt] = {}  # by name in PROMPTS
    text_tools: bool = False
    without: tuple[Part, ...] = ()

    checks: tuple[str, ...] = ()  # detected if empty
    checks_from_project: bool = False  # then they are not trusted to name what the sandbox may show
    hidden_checks: tuple[str, ...] = ()
    allow_test_change: tuple[str, ...] = ()

    serve: str | None = None  # starts a web app that listens on $PORT
    rubric: Rubric | None = None

    rounds: int | None = None  # for each sprint; None: the default
    max_cost: float | None = None  # None: the default cap, which unpriced models may escape
    max_time: float = 4 * 3600
    command_timeout: float = 600

    yes: bool = False
    commit: bool = False
    safety: Safety = Safety()

    @property
    def roles(self) -> tuple[Role, ...]:
        every: tuple[Role, ...] = ("planner", "generator", "evaluator")
        return tuple(role for role in every if role not in self.without)

    @property
    def cost_cap(self) -> float:
        return DEFAULT_MAX_COST if self.max_cost is None else self.max_cost

    @property
    def most_rounds(self) -> int:
        return self.rounds or (DEFAULT_ROUNDS_WITH_RUBRIC if self.rubric else DEFAULT_ROUNDS)

    def under(self, plan: Plan) -> "Settings":
        """What the plan names fills in what the user left open."""
        rubric = None if "evaluator" in self.without else self.rubric or plan.rubric
        return structs.replace(self, serve=self.serve or plan.serve, rubric=rubric)

    def spec(self, role: Role) -> str | None:
        return {"planner": self.planner, "generator": self.generator, "evaluator": self.evaluator}[role] or self.model
