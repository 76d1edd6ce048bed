"""All that a run's page tells, kept up to date one event at a time."""

from msgspec import Struct

from trivet.records import events as ev
from trivet.records.app_events import PlanAnswered
from trivet.records.checks import GateResult
from trivet.records.pair_events import Paired, Spoke
from trivet.records.plan import Criterion, Plan
from trivet.records.rubric import Rubric
from trivet.views.account import Account
from trivet.views.page.calls import Calls
from trivet.views.page.grid import START, Column, Grid, Moment, moments, tabulate
from trivet.views.page.rounds import Round, Rounds
from trivet.views.page.spending import Post, Share, Spending
from trivet.views.progress import Progress
from trivet.views.result import Result, result_from

CHECKING: Post = ("Checks", "trivet")
PHASES_IN_A_ROUND = {"planner": "Plan", "generator": "Build", "evaluator": "Judge"}


class Contract(Struct):
    objections: list[str] = []  # the evaluator's, to earlier offers
    criteria: tuple[Criterion, ...] | None = None  # None: not agreed


class Telling(Struct, frozen=True, kw_only=True):
    """Only what is shown, so that it is quick to scrub."""

    result: Result
    started: float
    activity: str
    cast: dict[str, str]  # each role's or agent's SPEC
    plan: Plan | None
    rubric: Rubric | None
    contracts: dict[int, Contract]  # by sprint
    rounds: list[Round]
    grid: Grid
    moments: list[Moment]
    shares: list[Share]


class Story:
    def __init__(self) -> None:
        self._account, self._progress = Account(), Progress()
        self.calls = Calls()
        self.rounds = Rounds(self.calls)
        self.spending = Spending(self._account.tally)
        self._started = 0.0
        self._agents: dict[str, str] = {}
        self._plan: Plan | None = None
        self._sprint = 1
        self._contracts: dict[int, Contract] = {}
        self._columns: dict[int, Column] = {}
        self._roles: dict[str, str] = {}  # by thread
        self._post = CHECKING
        self._question: str | None = None

    def add(self, event: ev.Event) -> None:
        self._account.add(event)
        self._progress.add(event)
        self._question = event.title if isinstance(event, ev.Asked) else None
        self.spending.pass_time(self._post)
        if isinstance(event, ev.Spoken):
            self._converse(event)
            return
        self.rounds.add(event)
        match event:
            case ev.Started():
                self._started = event.time
            case Paired():
                self._agents = event.agents
            case ev.Planned(plan=plan) | PlanAnswered(plan=Plan() as plan):
                self._plan = plan
            case ev.Reviewed(approved=False):
                self._contracts.setdefault(self._sprint, Contract()).objections.append(event.comments)
            case ev.Contracted():
                self._contracts.setdefault(event.number, Contract()).criteria = event.criteria
                self._sprint = event.number + 1
            case ev.Baselined(number=1, baseline=baseline) if baseline.results:
                self._columns[START] = Column(GateResult(baseline.tree, "green", baseline.results))
            case ev.Gated():
                self._columns[event.number] = Column(event.result)
            case ev.Checking() | ev.Built() | Spoke() | ev.RoundEnded():
                self._post = CHECKING

    def tell(self, *, active: bool) -> Telling:
        result, settings = result_from(self._account, active=active), self._account.settings
        rounds = [played.as_it_stands() for played in self.rounds.all.values()]
        table, failures = tabulate(self._columns, rounds, self._account)
        heard = set(self._roles.values())
        return Telling(
            result=result,
            started=self._started,
            activity=self._activity(),
            cast=self._agents or {role: settings.spec(role) or "" for role in settings.roles if role in heard},
            plan=self._plan,
            rubric=settings.rubric,
            contracts=self._contracts,
            rounds=rounds,
            grid=table,
            moments=moments(result.failures if self._agents else failures),
            shares=self.spending.shares(),
        )

    def _activity(self) -> str:
        if self._question is not None:
            return f"Waiting for your answer in the terminal: {self._question}"
        return f"{self._progress.actor}: {self._progress.activity()}"

    def _converse(self, event: ev.Spoken) -> None:
        if isinstance(event, ev.TurnStarted | ev.Requested):
            self._roles[event.thread] = event.role
        played = self.rounds.current
        self._post = _, actor = _post_of(self._roles.get(event.thread, "generator"), played)
        self.spending.add(event, self._post)
        self.calls.add(event, played.number if played else 0, actor)
        self.rounds.overhear(event, actor)


def _post_of(role: str, played: Round | None) -> Post:
    if played is None:
        return "Plan" if role == "planner" else "Contract", role
    return PHASES_IN_A_ROUND[role], played.heard.speaker if played.heard else role
