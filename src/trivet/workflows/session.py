"""Opens a run's journal, workspace and agents, and records how the run ends."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from trivet.agents.acp.cli import Cli, agent_readiness, load_cli, names_cli
from trivet.agents.agent import Agent
from trivet.agents.budget import Budget
from trivet.agents.loop import ModelAgent
from trivet.errors import LimitReached, SetupError, Unverifiable
from trivet.gate.gate import Gate
from trivet.gate.hidden import hidden_paths
from trivet.log import runs
from trivet.log.journal import Journal
from trivet.models import load_model, pick_model
from trivet.models.model import Model, ModelMisconfigured
from trivet.records.checks import Check
from trivet.records.events import Built, Checking, Ended, Event, Started, Status
from trivet.records.messages import ModelOptions
from trivet.records.pair_events import Spoke
from trivet.records.plan import Role
from trivet.records.settings import Settings
from trivet.roles.stage import Stage
from trivet.settings import user_file
from trivet.tools.approval import Approvals, Ask
from trivet.workspace.pulse import pulse
from trivet.workspace.sandbox import Sandbox
from trivet.workspace.workspace import Workspace

SCRATCH = "scratch"


@dataclass(frozen=True)
class Frontend:
    on_event: Callable[[Event], None] = lambda event: None
    ask: Ask | None = None  # None: there is no terminal


@dataclass(frozen=True)
class Conclusion:
    status: Status
    reason: str
    kept_round: int | None = None
    resumable: bool = False


def pick_spec() -> str:
    """A provider that is set up, or else an agent CLI that is logged in."""
    try:
        return pick_model()
    except SetupError as error:
        agents = agent_readiness()
        if ready := next((agent.spec for agent in agents if agent.spec), None):
            return ready
        raise SetupError("\n  ".join([str(error), *(agent.detail for agent in agents)])) from None


def load_spec(spec: str, settings: Settings, role: Role) -> Model | Cli:
    """Starts nothing, and raises SetupError for what can be known to be wrong."""
    options = settings.models.get(spec, ModelOptions())
    loaded = load_cli(spec, settings) if names_cli(spec) else load_model(spec, options)
    if settings.max_cost is not None and not loaded.priced:
        raise SetupError(
            f"The price of {spec} is not known, so --max-cost could not hold. Give it in {user_file()}, "
            f'in dollars a million tokens: [models."{spec}"] price = {{ input = 3, output = 15 }}'
        )
    if settings.text_tools and role == "generator" and not isinstance(loaded, Cli):
        from trivet.models.text_tools import TextTools

        return TextTools(loaded)
    return loaded


def load_models(settings: Settings, roles: tuple[Role, ...]) -> dict[Role, Model | Cli]:
    return {role: load_spec(settings.spec(role) or "", settings, role) for role in roles}


def make_agent(loaded: Model | Cli, journal: Journal, budget: Budget, task: str) -> Agent:
    if not isinstance(loaded, Cli):
        return ModelAgent(loaded, journal, budget)

    from trivet.agents.acp.agent import CliAgent

    return CliAgent(loaded, journal, budget, task)


@contextmanager
def new_journal(root: Path) -> Iterator[Journal]:
    """Holds the workspace. A run that is refused before any model has answered leaves nothing behind."""
    folder = runs.new_run(root)
    with closing(Journal(folder)) as journal:
        try:
            with runs.exclusive(folder):
                yield journal
        except SetupError:
            if not journal.tally.replies:
                shutil.rmtree(folder, ignore_errors=True)
            raise


def set_stage(
    journal: Journal, started: Started, models: dict[Role, Model | Cli], ask: Ask | None, conceal: Sequence[Path] = ()
) -> Stage:
    root, settings = Path(started.root), started.settings
    trusted = () if settings.checks_from_project else settings.checks
    sandbox = Sandbox(root, settings.safety, journal.folder / SCRATCH, commands=trusted)
    workspace = Workspace(root, journal, sandbox, [*hidden_paths(root, settings.hidden_checks), *conceal])
    budget = Budget(journal.tally, settings)

    def on_check(check: Check, purpose: str) -> None:
        budget.check_time()
        journal.append(Checking(check, purpose))

    gate = Gate(workspace, allowed=settings.allow_test_change, timeout=budget.command_timeout, on_check=on_check)
    agents = {role: make_agent(model, journal, budget, started.task) for role, model in models.items()}
    approvals = Approvals(journal, None if settings.yes else ask)
    return Stage(started.task, started.rules, settings, workspace, gate, approvals, budget, agents)


def begin(journal: Journal, frontend: Frontend, *opening: Event) -> None:
    journal.listeners.append(frontend.on_event)
    for event in opening:
        journal.append(event)
    runs.mark_started(journal.folder)


def conclude(stage: Stage, work: Callable[[Stage], Conclusion]) -> None:
    """Do the work, and journal its end whichever way that comes."""
    try:
        stage.workspace.recover()
        with pulse(stage.journal.folder):
            _end(stage, work(stage))
    except KeyboardInterrupt:
        _end(stage, Conclusion("interrupted", "Stopped before the end.", resumable=True))
    except LimitReached as error:
        _end(stage, Conclusion("failed", str(error), resumable=True))
    except (Unverifiable, SetupError) as error:
        _end(stage, Conclusion("unverified", str(error), resumable=True))
        has_begun = stage.journal.find(Built, 1) or stage.journal.find(Spoke, 1)
        if isinstance(error, SetupError | ModelMisconfigured) and not has_begun:
            raise SetupError(str(error)) from None
    finally:
        stage.workspace.folder.stop_watching()


def _end(stage: Stage, conclusion: Conclusion) -> None:
    workspace = stage.workspace
    end = workspace.sync()
    start = workspace.without_agents_since(workspace.history.first or end)
    changed = tuple(workspace.work(start, end))
    reason = workspace.sandbox.redact(conclusion.reason)
    stage.journal.append(
        Ended(conclusion.status, reason, changed, start, end, conclusion.kept_round, conclusion.resumable)
    )
    workspace.folder.remember()
    if not conclusion.resumable:
        workspace.sandbox.discard()
