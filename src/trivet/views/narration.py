"""A run as it happens: the lines that each event adds."""

from collections.abc import Iterator

from trivet.records import events as ev
from trivet.records.app_events import Browsed, Scored, StandInUsed, Tried
from trivet.records.checks import GateResult
from trivet.records.messages import ToolCall
from trivet.records.pair_events import Heard, Paired, Spoke, TurnSettled
from trivet.records.plan import Criterion
from trivet.records.settings import Settings
from trivet.views import apps, pairing, wording
from trivet.views.lines import Line, heading
from trivet.views.outcomes import check_outcomes

# The argument that says most about a call. A call with none, such as `finish`, is told by the event that it causes.
SUBJECTS = ("command", "pattern", "path", "query", "to")
CLOSERS = ("submit_plan", "propose_contract", "review_contract", "finish", "give_up", "submit_verdict")
NEXT_SPRINT = "Between sprints"


def subject_of(call: ToolCall) -> str:
    arguments = call.parsed() or {}
    if call.name == "browser":
        return " ".join(str(value) for value in arguments.values())
    return next((str(arguments[name]).strip().replace("\n", " ↵ ") for name in SUBJECTS if name in arguments), "")


class Narrator:
    def __init__(self) -> None:
        self._started: ev.Started | None = None
        self._settings = Settings()
        self._sprints = 0  # until there is a plan
        self._role = ""
        self._section = ""
        self._unpriced: set[str | None] = set()

    def tell(self, event: ev.Event) -> list[Line]:
        return list(self._conversation(event) if isinstance(event, ev.Spoken) else self._progress(event))

    def _conversation(self, event: ev.Spoken) -> Iterator[Line]:
        match event:
            case ev.Requested(role=role) if role != self._role:
                self._role = role
                if role == "planner" and not self._sprints:
                    yield from self._open("Plan")
                else:
                    if self._sprints > 1 and self._section in ("Plan", NEXT_SPRINT):
                        yield from self._open("Contract")
                    yield Line(role, "heading")
            case ev.Replied(role=role, reply=reply):
                spec = event.speaker or self._settings.spec(role)
                if reply.usage.requests and reply.usage.cost_usd is None and spec not in self._unpriced:
                    self._unpriced.add(spec)
                    cap = f"${self._settings.cost_cap:g}"
                    yield Line(f"The price of {spec} is unknown, so the {cap} cap cannot be enforced for it.", "warn")
                if reply.text.strip():
                    yield Line(reply.text, "faint", self._depth, clip=True)
            case ev.Calling(call=call) if call.name not in CLOSERS:
                yield Line(subject_of(call), "plain", self._depth, f"{call.name[:30]:<6}", clip=True)
            case ev.Returned(result=result) if result.failed:
                # A command's own output comes first, and trivet's note on it last.
                note = result.text[event.quotable :].strip().removeprefix("[").removesuffix("]")
                label = result.name if result.name in CLOSERS else " " * 6
                yield Line(note, "faint", self._depth, label, clip=True)
            case Browsed(screenshot=str(path)):
                yield Line(path, "faint", self._depth, " " * 7, whole=True)
            case ev.Summarised():
                yield Line("The context was full, so its older part was summarised.", "faint", self._depth)

    @property
    def _depth(self) -> int:
        return 1 if self._section == "Plan" else 2

    def _progress(self, event: ev.Event) -> Iterator[Line]:
        match event:
            case ev.Started():
                self._started, self._settings = event, event.settings
                yield from _header(event, event.settings, event.job)
            case ev.Resumed() if self._started:
                self._settings, self._role, self._unpriced = event.settings, "", set()
                yield from _header(self._started, event.settings, "resume")
                yield from heading(self._section, "continued") if self._section else ()
            case Paired() | Heard() | Spoke() | TurnSettled():
                if isinstance(event, Heard):
                    self._section, self._role = f"Turn {event.number}", "generator"
                yield from pairing.narrate(event)
            case ev.Noted():
                yield Line(event.text, "warn")
            case ev.Waiting():
                yield Line(f"Waiting {wording.duration(event.seconds)}: {event.reason}", "warn")
            case ev.Baselined(number=1, baseline=baseline):
                yield from self._announce_checks()
                yield from map(wording.check_line, check_outcomes(baseline.results))
                if not baseline.results:
                    yield Line("No checks were found. Name one with --check CMD.", "warn")
            case ev.Planned(plan=plan):
                self._sprints = len(plan.sprints)
                if self._section == "Plan":
                    yield Line(plan.summary, clip=True)
                yield from _app_lines(self._settings.under(plan), unless=self._settings)
                if self._sprints > 1:
                    yield from (Line(part.title, label=f"{n}.", clip=True) for n, part in enumerate(plan.sprints, 1))
            case ev.Proposed():
                yield Line(f"Proposed: {', '.join(criterion.id for criterion in event.criteria)}", depth=2)
            case ev.Reviewed():
                yield Line(event.comments or "Agreed.", "good" if event.approved else "bad", 2, clip=True)
            case ev.Contracted():
                if self._sprints > 1:
                    yield from self._open(f"Sprint {event.number} of {self._sprints}", event.title)
                if self._sprints > 1 or self._section == "Plan":
                    yield from (line for criterion in event.criteria for line in _criterion(criterion))
            case ev.RoundStarted():
                yield from self._open(f"Round {event.number}")
                self._role = ""
            case ev.Built(gave_up=None, summary=summary) if summary.strip():
                yield Line(summary, "faint", 2, "claims", clip=True)
            case ev.Checking():
                yield from self._announce_checks()
            case ev.Gated():
                yield from self._announce_checks()
                yield from _gate(event.result, 2 if self._in_round else 1)
            case ev.Revised():
                for revision in event.revisions:
                    outcome = "was replaced by its author" if revision.replacement else "stands"
                    yield Line(f"The check of {revision.criterion} {outcome}.", "warn", 2)
            case ev.Judged():
                for found in event.findings:
                    yield Line(found.reason, "good" if found.passed else "bad", 2, found.id, clip=True)
            case ev.RoundEnded():
                yield Line(event.reason, "good" if event.passed else "bad")
                if event.passed:
                    self._section, self._role = NEXT_SPRINT, ""
            case Tried() | Scored() | StandInUsed():
                yield from apps.narrate(event)
            case ev.Committed():
                yield Line(f"Committed as {event.commit[:10]}.", "good")

    @property
    def _in_round(self) -> bool:
        return self._section.startswith(("Round", "Turn"))

    def _announce_checks(self) -> Iterator[Line]:
        if not self._section:
            building = self._started and self._started.job != "verify"
            yield from self._open("Before the change" if building else "Checking the change")
        elif self._in_round and self._role != "checks":
            self._role = "checks"
            yield Line("checks", "heading")

    def _open(self, title: str, aside: str = "") -> list[Line]:
        repeated, self._section = title == self._section, title
        return [] if repeated else heading(title, aside)


def _criterion(criterion: Criterion) -> Iterator[Line]:
    yield Line(criterion.text, "open", label=criterion.id)
    if criterion.check:
        yield Line(criterion.check, "detail", label="$")


def _gate(gate: GateResult, depth: int) -> Iterator[Line]:
    for check in check_outcomes(gate.results, gate.problems):
        yield wording.check_line(check)._replace(depth=depth)
    if not gate.results:
        yield Line("There are none.", "faint", depth)


def _app_lines(settings: Settings, unless: Settings) -> Iterator[Line]:
    """`unless` holds what has been told already."""
    if settings.serve and not unless.serve:
        yield Line(settings.serve, label="serve ")
    if settings.rubric and not unless.rubric:
        yield Line(settings.rubric.name, label="rubric", aside=f"up to {settings.most_rounds} rounds a sprint")


def _header(started: ev.Started, settings: Settings, verb: str) -> Iterator[Line]:
    yield Line(f"trivet {verb} {started.run}", "heading", 0, aside=wording.folder(started.root))
    if started.task:
        yield Line(started.task, label="task  ", clip=True)
    building = started.job == "run"
    paired = started.job == "pair"
    judged = started.task and settings.evaluator and not paired
    roles = [role for role in settings.roles if building or (judged and role == "evaluator")]
    for spec in dict.fromkeys(settings.spec(role) or "" for role in roles):
        filled = [role for role in roles if settings.spec(role) == spec]
        scripted = "; a script, not a real model" if spec.startswith("mock:") else ""
        yield Line(spec, label="model ", aside=", ".join(filled) + scripted)
    limits = [f"{wording.counted(settings.most_rounds, 'round')} a sprint"] * building
    limits += [f"${settings.cost_cap:g}"] * bool(roles or paired)
    limits += [wording.duration(settings.max_time), f"{wording.duration(settings.command_timeout)} a command"]
    yield Line(", ".join(limits), label="limits")
    yield from _app_lines(settings, unless=Settings()) if building else ()
    safety = settings.safety
    allowed = ["sandbox", "network on" if safety.network else "no network"] if safety.sandbox else ["no sandbox"]
    allowed += [f"open to {service}" for service in safety.services] + [f"can read {path}" for path in safety.readable]
    allowed += ["approves everything" if settings.yes else "asks before writes and commands"] * (building or paired)
    yield Line(", ".join(allowed), label="safety")
    if not safety.sandbox:
        yield Line("There is no sandbox: commands can reach all your files and the network.", "warn")
