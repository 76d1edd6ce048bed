"""Each round of a run, or turn of a pair: what was claimed, and what the gate and the evaluator made of it."""

from pathlib import Path

from msgspec import Struct, structs

from trivet.records import events as ev
from trivet.records.app_events import Browsed, Scored, Tried
from trivet.records.checks import GateResult, Problem, Tree
from trivet.records.pair_events import Heard, Spoke, TurnSettled
from trivet.records.plan import Finding
from trivet.roles.evidence import Evidence
from trivet.views.outcomes import CheckOutcome, check_outcomes
from trivet.views.page.calls import Calls


class Receipt(Struct, frozen=True):
    """The gate's word on one tree."""

    status: str
    tree: Tree
    reason: str
    checks: tuple[CheckOutcome, ...]
    problems: tuple[Problem, ...]

    @classmethod
    def of(cls, gate: GateResult) -> "Receipt":
        checks = tuple(check_outcomes(gate.results, gate.problems))
        return cls(gate.status, gate.tree, gate.reason, checks, gate.problems)


class Source(Struct, frozen=True):
    """The evaluator's call whose output bears out a finding's evidence."""

    call: int
    tool: str
    command: str | None


class Screenshot(Struct, frozen=True):
    file: str  # in the run's folder
    actor: str
    call: int


class Round(Struct):
    number: int
    sprint: int = 1
    start: int = 0  # this and the next are places among the run's checkpoints
    end: int | None = None
    heard: Heard | None = None
    spoke: Spoke | None = None
    built: ev.Built | None = None
    receipt: Receipt | None = None
    tried: Tried | None = None
    judged: ev.Judged | None = None
    sources: dict[str, Source] = {}  # by finding
    sent_back: list[str] = []  # why the harness refused a verdict
    last_words: str = ""  # the evaluator's, which may be all that there is of a verdict
    screenshots: list[Screenshot] = []
    scored: Scored | None = None
    passed: bool | None = None  # None: it has not ended
    reason: str = ""
    settled: TurnSettled | None = None
    overruled: bool = False  # its latest assessment stopped short of the evaluator

    def as_it_stands(self) -> "Round":
        if not (self.overruled and self.judged):
            return self
        return structs.replace(self, judged=None, scored=None, screenshots=[], sent_back=[], last_words="")


class Rounds:
    def __init__(self, calls: Calls) -> None:
        self.all: dict[int, Round] = {}
        self.current: Round | None = None
        self.ended: ev.Ended | None = None
        self._checkpoints: list[ev.Checkpoint] = []
        self._calls = calls
        self._judging: list[ev.Spoken] = []  # the latest evaluator's conversation
        self._call_of: dict[str, int] = {}  # by its output

    def add(self, event: ev.Event) -> None:
        match event:
            case ev.Checkpoint():
                self._checkpoints.append(event)
            case ev.RoundStarted():
                self._open(event.number).sprint = event.sprint
            case Heard():
                self._open(event.number).heard = event
            case Spoke():
                self._open(event.number).spoke = event
            case ev.Built():
                self._open(event.number).built = event
            case ev.Gated():
                played = self._open(event.number)
                played.receipt, played.end = Receipt.of(event.result), len(self._checkpoints)
                played.overruled = event.result.status != "green"
                played.tried = None if played.overruled else played.tried
            case Tried():
                played = self._open(event.number)
                played.tried, played.overruled = event, bool(event.failure)
            case Scored():
                self._open(event.number).scored = event
            case ev.Judged():
                played = self._open(event.number)
                played.judged, played.sources = event, self._sources(event.findings)
            case ev.RoundEnded():
                played, self.current = self._open(event.number), None
                played.passed, played.reason = event.passed, event.reason
            case TurnSettled():
                played, self.current = self._open(event.number), None
                played.settled, played.end = event, len(self._checkpoints)
            case ev.Ended():
                self.ended = event
                if self.current and self.current.end is None:
                    self.current.end = len(self._checkpoints)
            case ev.Resumed():
                self.ended = None
                if self.current and not self.current.receipt:
                    self.current.end = None

    def overhear(self, event: ev.Spoken, actor: str) -> None:
        if self.current and isinstance(event, Browsed) and event.screenshot:
            self.current.screenshots.append(Screenshot(Path(event.screenshot).name, actor, self._calls.count))
        if not self.current or actor != "evaluator":
            return
        if self._judging and self._judging[0].thread != event.thread:
            self._judging, self._call_of = [], {}
        self._judging.append(event)
        if isinstance(event, ev.Replied) and event.reply.text.strip():
            self.current.last_words = event.reply.text
        elif isinstance(event, ev.Returned):
            self._call_of[event.result.text[: event.quotable]] = self._calls.revisions[-1].number
            if event.result.failed and event.result.name == "submit_verdict":
                self.current.sent_back.append(event.result.text)

    def checkpoints_in(self, number: int) -> list[ev.Checkpoint]:
        """The whole run's, if there is no such round."""
        played = self.all.get(number)
        return self._checkpoints[played.start : played.end] if played else self._checkpoints

    def _open(self, number: int) -> Round:
        if number not in self.all:
            self.all[number] = Round(number, start=max(len(self._checkpoints) - 1, 0))
        self.current = self.all[number]
        return self.current

    def _sources(self, findings: tuple[Finding, ...]) -> dict[str, Source]:
        evidence, sources = Evidence(self._judging), {}
        for finding in findings:
            support = [(seen, quote) for seen, quote in evidence.support(finding.evidence) if quote]
            if support:
                best, _ = min(reversed(support), key=lambda each: each[0].is_reading(each[1]))
                sources[finding.id] = Source(self._call_of[best.raw], best.tool, best.command)
        return sources
