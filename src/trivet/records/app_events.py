"""What a journal holds of a served app, of the browser that uses it, and of polishing."""

from typing import Literal

from trivet.records.browsing import Break, Move, Recording
from trivet.records.checks import Tree
from trivet.records.events import Answered, Asked, Spoken, Step
from trivet.records.plan import Plan
from trivet.records.settings import Settings

# The specification


class PlanShown(Asked, frozen=True, kw_only=True):
    """Answered "yes" to build it, or "no" with the changes that the planner should make."""

    kind: Literal["plan"] = "plan"  # type: ignore[assignment]
    plan: Plan
    settings: Settings
    priced: bool  # whether a cap on cost could hold


class PlanAnswered(Answered, frozen=True, kw_only=True):
    plan: Plan | None = None  # as the user edited it
    settings: Settings | None = None  # with the caps that the user raised


class PlanAccepted(Step, frozen=True):
    settings: Settings


# The app


class AppOpened(Spoken, frozen=True):
    """The thread has a new view of the app. Its earlier moves have left no trace there."""


class Browsed(Spoken, frozen=True):
    move: Move
    screenshot: str | None = None  # its path


class Tried(Step, frozen=True):
    """The harness started a round's app, and replayed the recordings on it."""

    tree: Tree
    failure: str | None = None  # why it did not start
    log: str = ""
    replayed: int = 0
    breaks: tuple[Break, ...] = ()


class Recorded(Step, frozen=True):
    """Every recording that stands after a round's verdict, earlier sprints' included."""

    recordings: tuple[Recording, ...]


class StandInUsed(Step, frozen=True):
    pass


# Rubrics


class Scored(Step, frozen=True):
    scores: dict[str, float]
    total: float
    critique: str = ""


class Polished(Step, frozen=True):
    """A sprint's polishing has ended, and the workspace holds the round that was kept."""

    kept_round: int
    reason: str


# Going back to a round


class Conditions(Step, frozen=True):
    """What a round's end rested on, besides its tree."""

    settings: Settings
    notes: tuple[str, ...] = ()  # the gate's, which name what was installed


class SetAside(Step, frozen=True):
    """An unfinished round's work made way for the best round. None: it is back in the workspace."""

    tree: Tree | None
