"""What a journal holds of two agents taking turns. A step's `number` is its turn."""

from msgspec import field

from trivet.records.checks import Tree
from trivet.records.events import Event, Step


class Paired(Event, frozen=True):
    """The pair's own settings. A resumed run may append new ones."""

    agents: dict[str, str]  # name to SPEC; the first one starts
    turns: int
    rotate_every: int
    channel: str | None = None  # None: that of the repository


class Heard(Step, frozen=True):
    """What the channel held for the speaker as its turn began."""

    speaker: str
    messages: tuple[tuple[str, str], ...]  # each a sender and a text
    last_id: str | None
    receipts: dict[int, str] = field(default_factory=dict)  # in words, by their message's place


class Spoke(Step, frozen=True):
    speaker: str
    summary: str
    done: bool = False
    changed_tests: tuple[str, ...] = ()
    gave_up: bool = False


class TurnSettled(Step, frozen=True):
    speaker: str
    tree: Tree
    changed: bool
    claims: bool = False  # a `done` with a green gate, which now waits for the partner
    passed: bool = False
    refusal: str = ""  # why the harness did not accept this turn's `done` as the end
    rejects: bool = False  # the speaker did not confirm its partner's claim of the turn before
