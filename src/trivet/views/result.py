"""What a run came to. This is the object that `--json` prints and that `trivet.run` returns."""

from collections.abc import Iterable
from contextlib import closing
from math import ceil
from pathlib import Path

from msgspec import Struct

from trivet.log.journal import Journal
from trivet.log.runs import is_active
from trivet.records import events as ev
from trivet.records.checks import GateResult, Problem
from trivet.records.messages import Usage
from trivet.views.account import NO_GATE, Account
from trivet.views.apps import BrokenReplay
from trivet.views.outcomes import CheckOutcome, CriterionOutcome, RevisedCheck, RoundOutcome, check_outcomes
from trivet.views.pairing import Failure, RefusedClaim

EXIT_CODES: dict[ev.Status, int] = {"passed": 0, "failed": 1, "unverified": 3, "interrupted": 130}


class Result(Struct, frozen=True, kw_only=True):
    run: str
    status: ev.Status
    reason: str
    rounds: int
    changed: tuple[str, ...]
    usage: Usage
    seconds: float
    failing: tuple[str, ...]  # in the round that the workspace holds
    problems: tuple[Problem, ...]  # likewise
    waived: tuple[str, ...]
    declared: tuple[str, ...]
    dropped: tuple[str, ...]
    flaky: tuple[str, ...]
    checks: tuple[CheckOutcome, ...]
    history: tuple[RoundOutcome, ...]
    criteria: tuple[CriterionOutcome, ...]
    revised: tuple[RevisedCheck, ...]
    notes: tuple[str, ...]
    commits: tuple[str, ...]
    kept_round: int | None
    job: str
    root: str
    task: str
    resumable: bool
    resume_flags: tuple[str, ...]  # raises the limit that stopped the run
    active: bool
    undone: bool
    scores: dict[str, float]  # of the round that the workspace holds, with their weighted mean
    score: float | None
    broken_replays: tuple[BrokenReplay, ...]
    screenshots: tuple[str, ...]
    stand_in_used: bool
    turns: int | None  # this and the next two are a pair's
    failures: tuple[Failure, ...]
    refused_claims: tuple[RefusedClaim, ...]

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.status]


def read_result(folder: Path) -> Result:
    with closing(Journal(folder)) as journal:
        journal.started()
        return result_of(journal, active=is_active(folder))


def result_of(events: Iterable[ev.Event], *, active: bool = False) -> Result:
    account = Account()
    for event in events:
        account.add(event)
    return result_from(account, active=active)


def unfinished(*, active: bool) -> ev.Ended:
    """Stands in for the end of a run whose journal has none."""
    reason = "The run is still at work." if active else "The run was cut off before it could end."
    return ev.Ended("interrupted", reason, resumable=not active)


def failing_tests(gate: GateResult) -> tuple[str, ...]:
    named = (test for problem in gate.problems for test in problem.tests)
    return _once([*named, *(test for result in gate.results for test in result.failed)])


def result_from(account: Account, *, active: bool = False) -> Result:
    assert account.started, "every journal begins with Started"
    ended = account.ended or unfinished(active=active)
    # For each sprint, the round that stands: the kept one, or else its last.
    candidates = (*sorted(account.gates), *account.kept, ended.kept_round)
    standing = {account.sprints[n]: n for n in candidates if n in account.gates and n}
    held = max(standing.values(), default=0)
    scored = None if held in account.overruled else account.app.scored.get(held)
    gates = [account.gates[number] for number in standing.values()]
    last = gates[-1] if gates else NO_GATE
    return Result(
        run=account.started.run,
        status=ended.status,
        reason=ended.reason,
        rounds=len(account.sprints),
        changed=ended.changed,
        usage=account.tally.usage,
        seconds=round(account.tally.seconds, 3),
        failing=failing_tests(last),
        problems=last.problems,
        waived=_once(name for gate in gates for name in gate.waived),
        declared=_once(name for gate in gates for name in gate.declared),
        dropped=_once(name for gate in gates for name in gate.dropped),
        flaky=_once(account.flaky),
        checks=tuple(check_outcomes(last.results, last.problems)),
        history=tuple(_round(account, end) for end in account.ends.values()),
        criteria=tuple(
            outcome
            for sprint in sorted({*account.contracts, *standing})
            for outcome in account.criteria(sprint, standing.get(sprint, 0))
        ),
        revised=tuple(account.revised),
        notes=_once([*account.notes, *account.app.notes, *(note for gate in gates for note in gate.notes)]),
        commits=tuple(account.commits),
        kept_round=ended.kept_round,
        job=account.started.job,
        root=account.started.root,
        task=account.started.task,
        resumable=ended.resumable and not account.undone and account.started.job != "verify",
        resume_flags=_resume_flags(account, ended),
        active=active and not account.ended,
        undone=account.undone,
        scores=scored.scores if scored else {},
        score=scored.total if scored else None,
        broken_replays=account.app.broken_replays,
        screenshots=tuple(account.app.screenshots),
        stand_in_used=account.app.stand_in_used,
        turns=account.pair.turns if account.pair.paired else None,
        failures=tuple(account.pair.failures),
        refused_claims=tuple(account.pair.refused),
    )


def _round(account: Account, ended: ev.RoundEnded) -> RoundOutcome:
    gate = account.gates.get(ended.number, NO_GATE)
    only_models = gate.only_model_checks_red
    sprint, claim = account.sprints.get(ended.number, 1), account.claims.get(ended.number, "")
    return RoundOutcome(ended.number, sprint, ended.passed, ended.reason, claim, failing_tests(gate), only_models)


def _resume_flags(account: Account, ended: ev.Ended) -> tuple[str, ...]:
    settings, tally = account.settings, account.tally
    if ended.status != "failed" or not ended.resumable:
        return ()
    most_turns = account.pair.paired.turns if account.pair.paired else 0
    last_sprint = max(account.sprints.values(), default=0)
    played = sum(account.sprints.get(number) == last_sprint for number in account.ends)
    limits = (
        (0 < most_turns <= account.pair.turns, f"--turns={2 * most_turns}"),
        (ended.kept_round is not None and played >= settings.most_rounds, f"--rounds={2 * settings.most_rounds}"),
        (tally.known_cost >= settings.cost_cap, f"--max-cost={2 * tally.known_cost:.4g}"),
        (tally.seconds >= settings.max_time, f"--max-time={ceil(2 * tally.seconds / 60)}m"),
    )
    return tuple(flag for reached, flag in limits if reached)


def _once(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))
