"""A run in the Agent Trajectory Interchange Format.

The root trajectory is the harness's. Each conversation had a context of its own, so each is a subagent's trajectory.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.metadata import version

from trivet.records import events as ev
from trivet.records.pair_events import Paired
from trivet.records.tally import Tally
from trivet.views.export.source import Source, as_json
from trivet.views.export.steps import Step, conversation, step_of
from trivet.views.lines import plain
from trivet.views.narration import Narrator

VERSION = "ATIF-v1.7"  # the first with subagents in the same file
NOTES = (
    "The root's steps are the harness's, and each conversation is a subagent. The root's totals include theirs. "
    "Secrets are replaced by [hidden], and screenshots are left out."
)
BOOKKEEPING = (ev.Acting, ev.Checkpoint, ev.Lent, ev.Checking, ev.Waiting)

Fields = Iterator[tuple[str, object]]


@dataclass
class _Thread:
    name: str
    role: str = ""
    speaker: str = ""
    model: str | None = None
    positions: list[int] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)


def atif(source: Source) -> Iterator[str]:
    yield from _object(_Run(source).fields())
    yield "\n"


class _Run:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._version = version("trivet")
        self._threads: dict[str, _Thread] = {}  # filled as the root's steps are written
        self._partners: dict[str, str] = {}

    def fields(self) -> Fields:
        source = self._source
        yield from self._head(source.run, "trivet", None)
        yield "notes", NOTES
        yield "steps", _numbered(self._steps())
        yield "subagent_trajectories", (_object(self._subagent(thread)) for thread in self._threads.values())
        yield "final_metrics", _totals(source.account.tally)
        yield "extra", {"result": source.result(), "patch": source.patch(), "marks": source.marks()}

    def _head(self, trajectory: str, agent: str, model: str | None) -> Fields:
        yield "schema_version", VERSION
        yield "session_id", self._source.run
        yield "trajectory_id", trajectory
        yield "agent", {"name": agent, "version": self._version, "model_name": model and self._source.text(model)}

    def _steps(self) -> Iterator[Step]:
        narrator = Narrator()
        for position, stored in self._source.events():
            if isinstance(stored, Paired):
                self._partners = stored.agents
            if isinstance(stored, ev.Spoken):
                yield from self._follow(position, stored)
            elif not isinstance(stored, BOOKKEEPING):
                event = self._source.clean(stored)
                yield _harness_step(event, plain(narrator.tell(event)).strip()) | {"extra": {"event": event}}

    def _follow(self, position: int, event: ev.Spoken) -> Iterator[Step]:
        thread = self._threads.setdefault(event.thread, _Thread(event.thread))
        thread.positions.append(position)
        thread.tally.add(event)
        if isinstance(event, ev.TurnStarted):
            thread.role = event.role
            handed_over = {"results": [{"subagent_trajectory_ref": [{"trajectory_id": thread.name}]}]}
            yield step_of(event, "system", f"The {event.role}'s turn: {event.turn}") | {"observation": handed_over}
        elif isinstance(event, ev.Replied):
            thread.speaker = event.speaker
            thread.model = self._partners.get(event.speaker) or self._source.account.settings.spec(event.role)

    def _subagent(self, thread: _Thread) -> Fields:
        yield from self._head(thread.name, f"trivet {thread.speaker or thread.role}", thread.model)
        yield "steps", _numbered(conversation(map(self._source.at, thread.positions)))
        yield "final_metrics", _totals(thread.tally)


def _harness_step(event: ev.Event, narrated: str) -> Step:
    match event:
        case ev.Started():
            return step_of(event, "user", event.task)
        case ev.Planned():
            return step_of(event, "system", f"Plan: {event.plan.summary}")
        case ev.Ended():
            return step_of(event, "system", f"{event.status}: {event.reason}")
    return step_of(event, "system", narrated or type(event).__name__)


def _totals(tally: Tally) -> dict[str, float | None]:
    usage = tally.usage
    return {
        "total_prompt_tokens": usage.input_tokens,
        "total_completion_tokens": usage.output_tokens,
        "total_cached_tokens": usage.cached_tokens,
        "total_cost_usd": usage.cost_usd,
    }


def _numbered(steps: Iterator[Step]) -> Iterator[list[str]]:
    return ([as_json({"step_id": number} | step)] for number, step in enumerate(steps, 1))


def _object(fields: Fields) -> Iterator[str]:
    """JSON in pieces, so that no run is ever in memory whole. An iterator is an array, of items that come in pieces."""
    for number, (name, value) in enumerate(fields):
        yield f'{"," if number else "{"}"{name}":'
        if isinstance(value, Iterator):
            yield "["
            for index, pieces in enumerate(value):
                yield ",\n" if index else "\n"
                yield from pieces
            yield "]"
        else:
            yield as_json(value)
    yield "}"
