"""The ways of attempting a task that an ablation compares."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import get_args

from msgspec import structs

from trivet.errors import SetupError
from trivet.lab.results import Arm
from trivet.records.plan import Role
from trivet.records.safety import Safety
from trivet.records.settings import Part, Settings
from trivet.settings import adjusted, load_settings
from trivet.settings.values import nearest
from trivet.workflows.session import load_models, pick_spec

LONE, GATE, HARNESS = "lone", "gate", "harness"
NO_OTHER_ROLE = ["planner", "evaluator"]
REMOVALS = (*(f"no-{part}" for part in get_args(Part)), "no-retries")
STANDARD = (LONE, GATE, HARNESS, *REMOVALS)


def base_settings(root: Path, flags: Mapping[str, object], warn: Callable[[str], None]) -> Settings:
    """The user's settings, less those that speak of the project at `root` and not of how to work."""
    settings = load_settings(root, flags, warn)
    return structs.replace(
        settings,
        model=settings.model or (None if all(map(settings.spec, settings.roles)) else pick_spec()),
        checks=settings.checks if flags.get("check") else (),
        checks_from_project=False,
        hidden_checks=(),
        serve=None,
        rubric=None,
        yes=True,
        commit=False,
        safety=require_sandbox(settings.safety),
    )


def require_sandbox(safety: Safety) -> Safety:
    if not safety.sandbox:
        raise SetupError("A bench needs the sandbox, to keep the answers from the roles. Pass --sandbox.")
    return safety


def is_priced(settings: Settings) -> bool:
    """Raises SetupError for whatever can be known to be wrong with the models."""
    return all(model.priced for model in load_models(settings, settings.roles).values())


def make_arms(names: Sequence[str], settings: Settings) -> dict[str, Arm]:
    """An arm that would remove what is already absent is left out."""
    arms = {name: Arm(adjusted(settings, flags_of(name, settings)), lone=name == LONE) for name in names}
    return {name: arm for name, arm in arms.items() if name not in REMOVALS or arm.settings != settings}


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
    return {"without": list(dict.fromkeys([*settings.without, *parts]))}
