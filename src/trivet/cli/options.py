"""Options that several commands share.

A setting's flag reaches its command under the setting's name, unparsed, and as None or () when it is absent. So a
command takes `**flags` and hands them to `trivet.settings.load_settings`.
"""

from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def together(*options: Callable[[F], F]) -> Callable[[F], F]:
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


def _run_ids(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    from trivet.log.runs import runs_of

    folders = runs_of(context.params.get("root") or Path.cwd())
    return [folder.name for folder in folders if folder.name.startswith(typed)]


switch = partial(click.option, default=None)
repeatable = partial(click.option, multiple=True)

workspace_option = click.option(
    "-C",
    "root",
    default=".",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The workspace. Default: the current folder.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object on stdout.")
run_argument = click.argument("name", metavar="[RUN]", required=False, shell_complete=_run_ids)

prompt_option = repeatable("--prompt", metavar="ROLE=FILE", help="Replace a role's prompt. Repeatable.")
evaluator_option = together(click.option("--evaluator", metavar="SPEC", help="The model that judges."), prompt_option)
model_options = together(
    click.option(
        "--model", metavar="SPEC", help="The model for every role, as PROVIDER:MODEL. Default: one that is set up."
    ),
    click.option("--planner", metavar="SPEC", help="The model that plans."),
    click.option("--generator", metavar="SPEC", help="The model that builds."),
    evaluator_option,
    switch("--text-tools/--no-text-tools", help="For a generator that cannot call tools."),
)

test_change_option = repeatable(
    "--allow-test-change", metavar="PATTERN", help="Let the tests or files that match change. Repeatable."
)
check_options = together(
    repeatable("--check", metavar="CMD", help="A command that must pass. Repeatable. Default: detected."),
    test_change_option,
)
hidden_check_option = repeatable("--hidden-check", metavar="CMD", help="A check that no model sees. Repeatable.")

serve_option = click.option("--serve", metavar="CMD", help="Starts a web app on $PORT, to be judged in a browser.")
rubric_option = click.option("--rubric", metavar="design|product|FILE", help="Score the work too, and polish it.")

timeout_option = click.option("--command-timeout", metavar="TIME", help="The limit for one command. Default: 10m.")
cap_options = together(
    click.option("--max-cost", metavar="USD", help="Stop at this cost. Default: 20."),
    click.option("--max-time", metavar="TIME", help="Stop after this long. Default: 4h."),
    timeout_option,
)
limit_options = together(
    click.option("--rounds", metavar="N", help="The most rounds for each sprint. Default: 5, or 15 with a rubric."),
    cap_options,
)

sandbox_options = together(
    switch("--network/--no-network", help="Let commands reach the network and loopback. Default: off."),
    repeatable("--allow-service", metavar="HOST:PORT|SOCKET", help="Open one local service to commands. Repeatable."),
    repeatable("--allow-read", metavar="PATH", type=click.Path(), help="Let commands read this path. Repeatable."),
    click.option("--env-file", metavar="FILE", type=click.Path(), help="Variables for commands, hidden from models."),
    switch("--sandbox/--no-sandbox", help="Confine commands. Default: on."),
)
safety_options = together(
    switch("-y", "--yes/--ask", help="Allow writes and commands without asking. Default: ask."), sandbox_options
)
