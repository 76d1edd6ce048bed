"""`trivet pair`."""

from pathlib import Path

import click

from trivet.cli import options
from trivet.cli.channel import channel_option, url_option
from trivet.cli.output import warn
from trivet.errors import SetupError


@click.command(short_help="Let two agents take turns, each checking the other.")
@click.argument("goal", required=False)
@click.option("--task-file", metavar="FILE", type=click.Path(path_type=Path), help="Read the goal from this file.")
@options.repeatable("--agent", "agents", metavar="NAME=SPEC", help="One of the two agents. The first one starts.")
@click.option("--turns", type=click.IntRange(1), default=100, metavar="N", help="The most turns. Default: 100.")
@click.option(
    "--rotate-every", type=click.IntRange(2), default=15, metavar="N", help="Turns to a fresh context. Default: 15."
)
@channel_option
@url_option
@options.prompt_option
@options.check_options
@options.hidden_check_option
@options.cap_options
@options.safety_options
@options.workspace_option
@options.json_option
def pair(
    goal: str | None,
    task_file: Path | None,
    agents: tuple[str, ...],
    turns: int,
    rotate_every: int,
    name: str | None,
    url: str | None,
    root: Path,
    as_json: bool,
    **flags: object,
) -> None:
    """Have two agents take turns on GOAL, until one says done, the checks agree, and the other has reproduced that.

    To steer them: trivet channel send --as YOU TEXT
    """
    from trivet.channel.channel import check_name
    from trivet.cli.session import finish, watching
    from trivet.records.pair_events import Paired
    from trivet.settings import load_settings
    from trivet.settings.task import read_task
    from trivet.workflows.pair import start

    given = {member: spec for member, _, spec in (agent.partition("=") for agent in agents)}
    if len(agents) != 2 or len(given) != 2 or not all(given.values()):
        raise SetupError("A pair is two agents with different names: --agent ann=agent:claude --agent bob=agent:codex")
    for member in given:
        check_name(member)
    specs = {
        member: load_settings(root, {"generator": spec}, lambda _: None).generator or spec
        for member, spec in given.items()
    }
    settings = load_settings(root, {**flags, "commit": False}, warn)
    text = read_task(goal, task_file)
    with watching() as frontend:
        folder = start(root, text, Paired(specs, turns, rotate_every, name), url, settings, frontend)
    finish(folder, as_json)
