"""A plan in the user's editor."""

import click
import msgspec
import tomlkit

from trivet.errors import SetupError
from trivet.inputs import parse_toml
from trivet.records.plan import Plan, Sprint
from trivet.roles.rubrics import read_rubric


class Draft(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    serve: str = ""
    rubric: str = ""
    summary: str
    sprints: tuple[Sprint, ...]


def draft_of(plan: Plan) -> str:
    rubric = plan.rubric.name if plan.rubric else ""
    draft = Draft(serve=plan.serve or "", rubric=rubric, summary=plan.summary, sprints=plan.sprints)
    table = msgspec.json.decode(msgspec.json.encode(draft))
    return tomlkit.dumps(table | {"summary": tomlkit.string(f"\n{plan.summary.strip()}\n", multiline=True)})


def edited(text: str) -> str:
    try:
        return click.edit(text, extension=".toml", require_save=False) or text
    except click.ClickException as error:
        raise SetupError(f"{error.message}. Name your editor in $EDITOR.") from None


def plan_of(text: str) -> Plan:
    try:
        draft = msgspec.convert(parse_toml(text), Draft)
    except ValueError as error:
        raise SetupError(f"{error}.") from None
    rubric = read_rubric(draft.rubric) if draft.rubric else None
    return Plan(draft.summary.strip(), draft.sprints, draft.serve.strip() or None, rubric)
