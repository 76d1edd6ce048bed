"""The ways of attempting a task that an ablation compares."""

from collections.abc import Sequence
from typing import get_args

from trivet.errors import SetupError
from trivet.lab.results import Arm
from trivet.records.plan import Role
from trivet.records.settings import Part, Settings
from trivet.settings import adjusted
from trivet.settings.values import nearest

LONE, GATE, HARNESS = "lone", "gate", "harness"
NO_OTHER_ROLE = ["planner", "evaluator"]
REMOVALS = (*(f"no-{part}" for part in get_args(Part)), "no-retries")
STANDARD = (LONE, GATE, HARNESS, *REMOVALS)


def make_arms(names: Sequence[str], settings: Settings) -> dict[str, Arm]:
    return {name: Arm(adjusted(settings, flags_of(name, settings)), lone=name == LONE) for name in names}


def flags_of(name: str, settings: Settings) -> dict[str, object]:
    """What an arm changes, named as in trivet.toml."""
    role, _, spec = name.partition("=")
    if spec and role in ("model", *get_args(Role)):
        return {role: spec}
    if name not in STANDARD:
        hint = nearest(name, STANDARD) or f" The arms are {', '.join(STANDARD)}, and ROLE=SPEC."
        raise SetupError(f"There is no arm {name!r}.{hint}")
    if name == HARNESS:
        return {}
    if name == "no-retries":
        return {"rounds": 1}
    parts = NO_OTHER_ROLE if name in (LONE, GATE) else [name.removeprefix("no-")]
    return {"without": [*settings.without, *parts]}
