"""task -> plan -> for each sprint: contract -> [ generate -> gate -> judge ] x rounds -> result

A resumed run goes through the same code from the top. Each step that the journal already holds is taken from it.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import structs

from trivet.apps.chromium import find_chromium
from trivet.errors import SetupError
from trivet.log.journal import Journal
from trivet.records.app_events import PlanAccepted
from trivet.records.events import Baselined, Noted, Planned, Resumed, Started
from trivet.records.plan import Plan
from trivet.records.settings import Settings
from trivet.roles.planner import make_plan
from trivet.roles.stage import Stage
from trivet.tools.approval import Ask
from trivet.workflows.commits import commit_sprint
from trivet.workflows.opening import check_usage, first_baseline
from trivet.workflows.review import awaits_review, review
from trivet.workflows.rounds import best_of
from trivet.workflows.session import (
    Conclusion,
    Frontend,
    begin,
    conclude,
    load_models,
    new_journal,
    pick_spec,
    set_stage,
)
from trivet.workflows.sprint import SprintInProgress
from trivet.workspace.rules import read_rules


def start(root: Path, task: str, settings: Settings, frontend: Frontend) -> Path:
    """Run a task to its end. Returns the run's folder."""
    with opened(root, task, settings, frontend) as stage:
        _carry_out(stage, stage.journal.started(), frontend)
    return stage.journal.folder


@contextmanager
def opened(
    root: Path, task: str, settings: Settings, frontend: Frontend, conceal: Sequence[Path] = ()
) -> Iterator[Stage]:
    """A new run, in which nothing has been done yet. No role can see what is in `conceal`."""
    check_usage(root, settings, frontend)
    if settings.rubric and "evaluator" in settings.without:
        raise SetupError("It is the evaluator that scores a rubric. Drop --rubric, or --without evaluator.")
    if settings.serve:
        find_chromium()
    picked = None if all(map(settings.spec, settings.roles)) else pick_spec()
    settings = structs.replace(settings, **{role: settings.spec(role) or picked for role in settings.roles})
    models = load_models(settings, settings.roles)
    with new_journal(root) as journal:
        started = Started(journal.folder.name, "run", str(root), task, read_rules(root), settings)
        stage = set_stage(journal, started, models, frontend.ask, conceal)
        begin(journal, frontend, started)
        if picked:
            journal.append(Noted(f"Picked {picked}, which is set up on this machine. Choose another with --model."))
        yield stage


def resume(journal: Journal, started: Started, frontend: Frontend) -> None:
    stage = set_stage(journal, started, load_models(started.settings, started.settings.roles), frontend.ask)
    journal.listeners.append(frontend.on_event)
    journal.append(Resumed(started.settings))
    _carry_out(stage, started, frontend)


class _NewSettings(Exception):
    """The user changed the caps or the sandbox at the plan's review, so the stage must be set again."""


def _carry_out(stage: Stage, started: Started, frontend: Frontend) -> None:
    work = partial(work_through, ask=frontend.ask)
    try:
        conclude(stage, work)
    except _NewSettings:
        started = structs.replace(started, settings=stage.journal.get(PlanAccepted, 1).settings)
        models = load_models(stage.settings, stage.settings.roles)
        conclude(set_stage(stage.journal, started, models, frontend.ask), work)


def work_through(stage: Stage, ask: Ask | None = None) -> Conclusion:
    journal = stage.journal
    baseline = first_baseline(stage)
    if not journal.find(Planned, 1):
        make_plan(stage, baseline)
    if ask and awaits_review(stage):
        if (settings := review(stage, baseline, ask)) is None:
            return Conclusion("failed", "The plan was declined.", resumable=True)
        if settings != stage.settings:
            raise _NewSettings
    planned = journal.get(Planned, 1)
    stage, sprint = staged_for(planned.plan, stage), None
    for number in range(1, len(planned.plan.sprints) + 1):
        sprint = SprintInProgress(stage, planned, baseline, previous=sprint)
        conclusion = sprint.play()
        if conclusion.status != "passed":
            break
        if stage.settings.commit:
            commit_sprint(stage, planned.plan, number, best_of(sprint.rounds).gate.tree)
        if number < len(planned.plan.sprints):
            baseline = (journal.find(Baselined, number + 1) or journal.append(sprint.next_start())).baseline
    return conclusion


def staged_for(plan: Plan, stage: Stage) -> Stage:
    settings = stage.settings.under(plan)
    if settings.serve:
        find_chromium()
    involved = {"product": len(plan.sprints) > 1, "app": settings.serve, "rubric": settings.rubric}
    topics = [topic for topic, applies in involved.items() if applies]
    return replace(stage, settings=settings, serve=settings.serve, rubric=settings.rubric, topics=topics)
