"""A stored run's rounds, each with all that its evaluator was told, or would have been."""

import hashlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from trivet.log.journal import Journal
from trivet.log.marks import scores_suffice
from trivet.log.runs import checkpoints_of
from trivet.records.app_events import Polished, Recorded, Tried
from trivet.records.checks import GateResult, Tree
from trivet.records.events import (
    Baselined,
    Checkpoint,
    Contracted,
    Gated,
    Judged,
    Planned,
    Revised,
    RoundStarted,
    Started,
)
from trivet.records.plan import Plan
from trivet.roles import briefs
from trivet.roles.evaluator import Case
from trivet.workspace.checkpoints import Checkpoints
from trivet.workspace.history import History


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:12]


@dataclass(frozen=True)
class StoredRound:
    run: Path
    number: int
    time: float
    started: Started
    plan: Plan | None  # `verify` has none
    first: Tree  # the run's starting tree
    case: Case
    judged: Judged | None
    scored_well: bool
    reached_evaluator: bool  # or would have, in a run that had one
    checkout: str | None  # where its dependencies are installed

    @property
    def wording(self) -> str:
        """Names the task's text, whichever run it was given to."""
        return digest(*self.started.task.split())

    @property
    def work(self) -> str:
        """Names this attempt at the task, whichever run made it."""
        return digest(self.wording, self.case.start, self.case.gate.tree)

    @property
    def ends_task(self) -> bool:
        return not self.plan or self.case.sprint == len(self.plan.sprints)

    def blinded(self) -> "StoredRound":
        """Without a word of any check, so that a red round looks like a green one."""
        case, gate = self.case, self.case.gate
        unseen = (structs.replace(each, check=structs.replace(each.check, origin="hidden")) for each in gate.results)
        gate = structs.replace(gate, results=tuple(unseen), notes=(), flaky=(), dropped=())
        criteria = [structs.replace(criterion, check=None) for criterion in case.criteria]
        return replace(self, case=replace(case, gate=gate, criteria=criteria, revisions=()))


def rounds_of(run: Path) -> list[StoredRound]:
    """Those that changed something. A pair has turns, and no rounds."""
    checkpoints = Checkpoints(checkpoints_of(run))
    with closing(Journal(run)) as journal:
        events = list(journal.replay())
        if not events or (started := journal.started()).job == "pair":
            return []
        history, rounds = History(checkpoints), {}
        for event in events:
            if isinstance(event, Checkpoint):
                history.add(event)
            elif isinstance(event, Gated) and (stored := _round(journal, started, history, event)):
                rounds[event.number] = stored
    return [stored for stored in rounds.values() if stored.case.start != stored.case.gate.tree]


def _round(journal: Journal, started: Started, history: History, gated: Gated) -> StoredRound | None:
    """`history` reaches as far as `gated`."""
    number, gate, sprint = gated.number, gated.result, _sprint_of(journal, gated.number)
    if not (contract := journal.find(Contracted, sprint)) or not history.first:
        return None
    first = history.replay(history.first, ("user",))
    baselined, planned = journal.find(Baselined, sprint), journal.find(Planned, 1)
    revisions = [
        revision
        for earlier in range(1, number + 1)
        if _sprint_of(journal, earlier) == sprint and (revised := journal.find(Revised, earlier))
        for revision in revised.revisions
    ]
    checks = {revision.criterion: revision.replacement.check.command for revision in revisions if revision.replacement}
    tried, recorded = journal.find(Tried, number), next(_recorded_before(journal, number), None)
    case = Case(
        history.replay(baselined.baseline.tree, ("user",)) if baselined else first,
        gate,
        [structs.replace(each, check=checks.get(each.id, each.check)) for each in contract.criteria],
        briefs.sprint_text(planned.plan.summary, planned.plan.sprints[sprint - 1]) if planned else "",
        revisions,
        sprint,
        recorded.recordings if recorded else (),
        tried.breaks if tried else (),
    )
    return StoredRound(
        run=journal.folder,
        number=number,
        time=gated.time,
        started=started,
        plan=planned.plan if planned else None,
        first=first,
        case=case,
        judged=_verdict_on(gate, journal.find(Judged, number)),
        scored_well=scores_suffice(journal, number),
        reached_evaluator=gate.status == "green" and not (tried and tried.failure),
        checkout=started.root,
    )


def _sprint_of(journal: Journal, number: int) -> int:
    return began.sprint if (began := journal.find(RoundStarted, number)) else 1


def _verdict_on(gate: GateResult, judged: Judged | None) -> Judged | None:
    return judged if judged and judged.tree == gate.tree else None


def _recorded_before(journal: Journal, number: int) -> Iterator[Recorded]:
    """Newest first. Of an earlier sprint, only the round that was kept counts."""
    for earlier in range(number - 1, 0, -1):
        sprint = _sprint_of(journal, earlier)
        polished = journal.find(Polished, sprint) if sprint < _sprint_of(journal, number) else None
        if recorded := journal.find(Recorded, polished.kept_round if polished else earlier):
            yield recorded
