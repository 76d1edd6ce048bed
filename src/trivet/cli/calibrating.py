"""What `bench calibrate` does: choose rounds, have them judged, and report."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from msgspec import structs

from trivet.cli.bar import progress_bar
from trivet.cli.benching import DEFAULT_TOTAL_COST, EXIT_UNFINISHED
from trivet.cli.output import show_json, stderr, stdout, warn
from trivet.errors import SetupError
from trivet.home import state_folder
from trivet.lab.calibration.examples import tasks_quoted_in
from trivet.lab.calibration.judges import Panel, Version
from trivet.lab.calibration.sample import Choice, Half, Sample, choose, known_by_marks, known_by_tests
from trivet.lab.calibration.scores import calibration_of
from trivet.lab.calibration.wording import calibration_lines, judging_line
from trivet.lab.results import Results
from trivet.log import runs
from trivet.records.settings import Settings
from trivet.settings import load_settings
from trivet.settings.values import read_prompt
from trivet.views.wording import counted, dollars
from trivet.workflows.session import load_spec, pick_spec


@dataclass(frozen=True)
class Request:
    """The options that are not settings."""

    results: Path | None
    root: Path
    against: str | None
    blind: bool
    half: Half | None
    limit: int | None
    patterns: tuple[str, ...]
    jobs: int
    max_total_cost: float | None
    as_json: bool


def carry_out(given: dict[str, Any]) -> int:
    """Returns the exit code."""
    asked = Request(**{field.name: given.pop(field.name) for field in fields(Request)})
    versions = _versions(_settings(asked, given), asked)
    sample, panel = _sample(asked, versions), _panel(asked)
    cases = [(version, known.stored) for known in sample.rounds for version in versions]
    with panel.claimed():
        left = [case for case in cases if not panel.judging(*case)]
        with progress_bar("Judgings", len(cases), len(cases) - len(left)) as advance:
            panel.hear(left, asked.jobs, lambda done: advance(judging_line(done), f"Judgings, {dollars(panel.spent)}"))
    calibration = calibration_of(sample, versions, panel)
    (stderr() if asked.as_json else stdout()).show(calibration_lines(calibration))
    if asked.as_json:
        show_json(calibration)
    if calibration.waiting:
        cause = f"{dollars(panel.spent)} reaches --max-total-cost" if panel.is_spent else "The provider failed"
        warn(f"{cause}, so the figures lack {counted(calibration.waiting, 'round')}. Run it again to go on.")
    return EXIT_UNFINISHED if calibration.waiting else 0


def _settings(asked: Request, flags: dict[str, Any]) -> Settings:
    settings = load_settings(asked.root, flags, warn)
    if not settings.safety.sandbox:
        raise SetupError("A replay needs the sandbox, which guards your files and the answers. Pass --sandbox.")
    spec = settings.spec("evaluator") or pick_spec()
    if not load_spec(spec, settings, "evaluator").priced:
        if asked.max_total_cost:
            raise SetupError(f'The price of {spec} is not known, so no limit could hold. Give it in [models."{spec}"].')
        warn(f"The price of {spec} is not known, so no limit on cost holds.")
    return structs.replace(settings, evaluator=spec, yes=True)


def _versions(settings: Settings, asked: Request) -> list[Version]:
    version = Version(settings, asked.blind)
    if asked.against is None:
        return [version]
    prompts = {} if asked.against == "built-in" else {"evaluator": read_prompt(asked.against, Path.cwd())}
    other = Version(structs.replace(settings, prompts=prompts), asked.blind)
    if other.id == version.id:
        raise SetupError("The two prompts are the same. Give the new one with --prompt evaluator=FILE.")
    return [other, version]


def _sample(asked: Request, versions: list[Version]) -> Sample:
    known = list(known_by_tests(Results(asked.results)) if asked.results else known_by_marks(asked.root))
    quoted = {task for version in versions for task in tasks_quoted_in(version.prompt)}
    sample = choose(known, Choice(asked.blind, asked.half, asked.limit, asked.patterns), quoted)
    if not known:
        raise SetupError(
            f"No round in {asked.results or asked.root} has a known truth. "
            "Mark verdicts with `trivet mark`, or name the results of a `trivet bench run`."
        )
    if not sample.rounds:
        left_out = "; ".join(f"{counted(count, 'round')} {why}" for why, count in sample.left_out.items())
        raise SetupError(f"No round is left to judge. Left out: {left_out}. Mark more, or try --blind.")
    return sample


def _panel(asked: Request) -> Panel:
    cap = asked.max_total_cost or DEFAULT_TOTAL_COST
    if not asked.results:
        return Panel(state_folder("calibrations", runs.place_for(asked.root).name), (), cap)
    return Panel(asked.results / "calibration", [asked.results], cap)
