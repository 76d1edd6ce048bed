"""The planner looks at the workspace, and gives steps and criteria."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Literal

from msgspec import structs

from trivet.records.app_events import PlanShown
from trivet.records.checks import Baseline, CheckResult
from trivet.records.events import Baselined, Planned
from trivet.records.messages import Prompt
from trivet.records.plan import Criterion, Plan, Sprint
from trivet.roles import briefs, scoring
from trivet.roles.criteria import Trials, request_to_revise, tidy
from trivet.roles.rubrics import read_rubric
from trivet.roles.stage import Consultation, Stage
from trivet.tools.tool import Form, Refused

THREAD = "planner"
THE_TASK = Criterion("task", "The task is done, completely and correctly.")
NOT_A_PROJECT_YET = re.compile(r"(?i)\..*|(.*/)?(licen[cs]e|copying|readme|trivet\.toml|.*\.(md|rst|txt|pdf|png|jpg))")
ABOUT_THE_WEB = re.compile(
    r"(?i)\b(web[ -]?(app|site|page|ui|interface)|front[ -]?end|landing page|in (a|the) browser)"
)


class SubmitPlan(Form, frozen=True):
    """Hand in the plan. This ends your turn."""

    name = "submit_plan"

    summary: str
    sprints: tuple[Sprint, ...]


class SubmitAppPlan(SubmitPlan, frozen=True):
    """Hand in the plan. This ends your turn."""

    rubric: Literal["design", "product", ""] = ""
    serve: str = ""


def make_plan(stage: Stage, baseline: Baseline, wish: str = "") -> Planned:
    """`wish` is what the user wants changed in the plan that stands."""
    journal = stage.journal
    if "planner" in stage.settings.without:
        return journal.append(Planned(1, Plan("", (Sprint("", (), (THE_TASK,)),))))
    trials = Trials(stage, baseline.tree)

    def accept(submitted: SubmitAppPlan) -> None:
        rubric = read_rubric(submitted.rubric) if submitted.rubric else None
        _adopt(stage, Plan(submitted.summary, submitted.sprints, submitted.serve.strip() or None, rubric), trials)

    if wish:
        turn = f"plan {len(list(journal.only(PlanShown))) + 1}"
        asked = briefs.sections(plan=journal.get(Planned, 1).plan.as_text(), the_user_asks=wish)
        prompt = Prompt(f"{asked}\n\nCall submit_plan with the whole plan, changed as the user asks.")
    else:
        brief = briefs.sections(
            task=stage.task,
            workspace=briefs.listing(stage.workspace, baseline.tree),
            project_checks=briefs.checks_text(baseline.results) or "There are none yet.",
            serve=stage.settings.serve or "",
            rubric=scoring.rubric_text(stage.settings.rubric),
        )
        turn, prompt = "plan", Prompt(brief, briefs.files_named_in(stage.task, stage.workspace))
    _consult(stage, turn, prompt, accept)
    return journal.get(Planned, 1)


def adopt(stage: Stage, baseline: Baseline, plan: Plan) -> None:
    """Take a plan that the user has edited. Raises Refused."""
    _adopt(stage, plan, Trials(stage, baseline.tree))


def _adopt(stage: Stage, plan: Plan, trials: Trials) -> None:
    if not plan.sprints:
        raise Refused("A plan needs at least one sprint, with a title, steps and criteria.")
    sprints = tuple(structs.replace(sprint, criteria=tidy(sprint.criteria)) for sprint in plan.sprints)
    results: tuple[CheckResult, ...] = ()
    if len(sprints) == 1 or "sprints" in stage.settings.without:  # otherwise, checks are tried at each sprint's start
        sprint = _as_one(sprints)
        trials.send_back_if_wrong(sprint.criteria)
        criteria, results = trials.settle(sprint.criteria)
        sprints = (structs.replace(sprint, criteria=criteria),)
    stage.journal.append(Planned(1, structs.replace(plan, sprints=sprints), results))


def _consult(stage: Stage, turn: str, prompt: Prompt, accept: Callable[[SubmitAppPlan], None]) -> None:
    """The planner of an ordinary change hears nothing of products and apps."""
    settings, files = stage.settings, stage.workspace.checkpoints.files(stage.journal.get(Baselined, 1).baseline.tree)
    topics: tuple[str, ...] = ()
    if all(map(NOT_A_PROJECT_YET.fullmatch, files)):
        topics = ("product", "app")
    elif settings.serve or settings.rubric or ABOUT_THE_WEB.search(stage.task):
        topics = ("app",)
    asked = Consultation("planner", "planner", turn, prompt, {SubmitAppPlan: accept}, None if topics else SubmitPlan)
    with stage.desk("planner", THREAD) as desk:
        replace(stage, topics=topics).consult(desk, asked)


def reconsider(stage: Stage, turn: str, doubts: Mapping[Criterion, str]) -> list[Criterion]:
    """Send checks back to the planner. Returns the criteria as it gives them now."""
    offered: list[Criterion] = []

    def accept(submitted: SubmitPlan) -> None:
        offered.extend(criterion for sprint in submitted.sprints for criterion in sprint.criteria)

    _consult(stage, turn, request_to_revise(SubmitPlan.name, doubts), accept)
    return offered


def _as_one(sprints: tuple[Sprint, ...]) -> Sprint:
    criteria: dict[str, Criterion] = {}
    for number, sprint in enumerate(sprints, 1):
        for criterion in sprint.criteria:
            name = f"{criterion.id}.{number}" if criterion.id in criteria else criterion.id
            criteria[name] = structs.replace(criterion, id=name)
    steps = tuple(step for sprint in sprints for step in sprint.steps)
    return Sprint("; ".join(sprint.title for sprint in sprints), steps, tuple(criteria.values()))
