"""base -> gate -> judge, if there is a task -> result: the gate of `run`, on a change that anyone made."""

import shlex
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from trivet.channel import Receipt
from trivet.errors import SetupError, Unverifiable
from trivet.gate.base import Base
from trivet.gate.detect import detect_checks, detect_in
from trivet.log.journal import Journal
from trivet.records.checks import Check, GateResult, Tree
from trivet.records.events import Acting, Checkpoint, Contracted, Ended, Gated, RoundEnded, Started
from trivet.records.plan import Criterion
from trivet.records.settings import Settings
from trivet.roles import feedback
from trivet.roles.evaluator import Case, judge
from trivet.roles.stage import Stage
from trivet.settings import load_settings
from trivet.workflows.session import Conclusion, Frontend, begin, conclude, load_models, new_journal, set_stage

MOST_FLAGS_SHOWN = 5


@dataclass(frozen=True)
class Request:
    root: Path
    base: Base
    settings: Settings
    task: str = ""  # with a task, the evaluator judges too
    unchanged_too: bool = False  # run the checks even if nothing differs from the base


def verify(request: Request, frontend: Frontend) -> Path:
    """Returns the run's folder."""
    root, settings = request.root, request.settings
    models = load_models(settings, ("evaluator",) if request.task else ())
    rules = request.base.rules() if request.task else ""
    if request.task and not settings.yes and frontend.ask is None:
        raise SetupError("The evaluator's commands need approval, and there is no terminal. Pass --yes to allow them.")
    with new_journal(root) as journal:
        started = Started(journal.folder.name, "verify", str(root), request.task, rules, settings)
        stage = set_stage(journal, started, models, frontend.ask)
        begin(journal, frontend, started)
        # Told as a run would have left it: the base is the start, and the whole change is its author's.
        base = request.base.tree(stage.workspace, stage.workspace.folder.snapshot())
        journal.append(Checkpoint(base, "user"))
        journal.append(Acting("generator"))
        conclude(stage, lambda stage: _work(stage, base, request.unchanged_too))
    return journal.folder


def outcome(folder: Path) -> tuple[Ended, GateResult | None]:
    """How a verification ended. There is no gate result if there was no change to check."""
    with closing(Journal(folder)) as journal:
        events = list(journal)
    gate = next((event.result for event in events if isinstance(event, Gated)), None)
    return next(event for event in events if isinstance(event, Ended)), gate


def receipt(root: Path) -> Receipt:
    """The gate's word on the working tree, against HEAD."""
    base = Base(root, "HEAD")
    settings = load_settings(root, {}, lambda _: None, base.read)
    # A receipt is read by agents, so it says nothing of a hidden check but that it failed.
    try:
        ended, gate = outcome(verify(Request(root, base, settings, unchanged_too=True), Frontend()))
    except SetupError as error:
        if any(command in str(error) for command in settings.hidden_checks):
            raise SetupError("A hidden check cannot run here. Tell the user, who can see why.") from None
        raise
    commands = [result.check.command for result in (gate.results if gate else ()) if result.check.origin != "hidden"]
    hidden = gate and any(problem.check.origin == "hidden" for problem in gate.problems)
    status = "unverified" if ended.status == "interrupted" else ended.status
    return Receipt(" && ".join(commands), status, ended.end or "", "A hidden check failed." if hidden else ended.reason)


def _work(stage: Stage, base: Tree, unchanged_too: bool) -> Conclusion:
    workspace, journal = stage.workspace, stage.journal
    if not unchanged_too and not workspace.work(base):
        reason = "Nothing differs from the base in this folder. To check commits, name an earlier one with --base."
        return Conclusion("unverified", reason)
    baseline = stage.gate.start(_checks(stage, base), base)
    gate = journal.append(Gated(1, stage.gate.judge(baseline))).result
    if gate.status == "red":
        return Conclusion("failed", feedback.red_gate(1, gate).reason + _how_to_allow(gate))
    if gate.status == "unverified":
        raise Unverifiable(gate.reason)
    if stage.task:
        ended = _judged(stage, base, gate)
        return Conclusion("passed" if ended.passed else "failed", ended.reason)
    if not gate.proven:
        raise Unverifiable("No check has a green test, so nothing shows that the change works.")
    if any(not result.green for result in gate.results):
        return Conclusion("passed", "No check is worse than at the base, by the base's own tests.")
    return Conclusion("passed", "The checks are green" + (", with the waived tests changed." if gate.waived else "."))


def _checks(stage: Stage, base: Tree) -> list[Check]:
    """Detected at the base, so that the change cannot choose its own. A project's first tests are the exception."""
    settings, workspace = stage.settings, stage.workspace
    checks = [Check(command, "user") for command in settings.checks]
    if not checks:
        detected = detect_in(workspace, base) or detect_checks(workspace.root, workspace.sandbox.environment)
        checks = [Check(command, "detected") for command in detected]
    checks += [Check(command, "hidden") for command in settings.hidden_checks]
    if not checks and not stage.task:
        raise SetupError("No tests were found. Name the command that checks this project with --check CMD.")
    return checks


def _judged(stage: Stage, base: Tree, gate: GateResult) -> RoundEnded:
    criteria = (Criterion("task", stage.task),)
    stage.journal.append(Contracted(1, "The task", criteria, ()))
    judged = judge(stage, 1, Case(base, gate, criteria))
    if stage.workspace.changed_since(gate.tree):
        raise Unverifiable("The files changed while they were being judged. Verify again.")
    return stage.journal.append(feedback.verdict(1, gate, judged.findings))


def _how_to_allow(gate: GateResult) -> str:
    names = list(dict.fromkeys(name for problem in gate.problems for name in problem.names))
    if len(names) > MOST_FLAGS_SHOWN:
        names = list(dict.fromkeys(name.partition("::")[0] for name in names))
    flags = " ".join(f"--allow-test-change {shlex.quote(name)}" for name in names[:MOST_FLAGS_SHOWN])
    more = f" and so on for {len(names) - MOST_FLAGS_SHOWN} more" * (len(names) > MOST_FLAGS_SHOWN)
    return f" If that is intended, pass {flags}{more}" if names else ""
