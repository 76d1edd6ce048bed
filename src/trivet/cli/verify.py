"""`trivet verify`."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from trivet.cli import options
from trivet.cli.output import warn
from trivet.errors import SetupError

if TYPE_CHECKING:
    from trivet.workflows.verify import Request


@click.command(short_help="Check a change that anyone made.")
@click.option("--base", metavar="REF", help="The commit to compare with. Default: a pull request's base, or HEAD.")
@options.check_options
@options.hidden_check_option
@click.option("--task", metavar="TEXT", help="What the change should do. The evaluator then judges it too.")
@options.evaluator_option
@click.option("--hook", type=click.Choice(["claude", "pre-commit"]), help="Answer as this kind of hook.")
@options.timeout_option
@options.safety_options
@options.workspace_option
@options.json_option
def verify(base: str | None, task: str | None, hook: str | None, root: Path, as_json: bool, **flags: object) -> None:
    """Run the gate on the working tree: the checks must pass by the tests as they stood at the base."""
    from trivet.cli.session import finish, watching
    from trivet.workflows import verify as workflow

    if hook == "claude":
        _answer_claude(lambda: _request(root, base, task, flags))
        return
    if hook == "pre-commit":
        _leave_the_hooks_environment()
    request = _request(root, base, task, flags)
    with watching() as frontend:
        folder = workflow.verify(request, frontend)
    # Rewording a commit, or running every hook on a clean tree, leaves nothing to refuse.
    if hook != "pre-commit" or workflow.outcome(folder)[0].changed:
        finish(folder, as_json)


def _request(root: Path, reference: str | None, task: str | None, flags: dict[str, object]) -> "Request":
    from msgspec import structs

    from trivet.gate.base import Base
    from trivet.settings import load_settings
    from trivet.settings.task import check_task
    from trivet.workflows.verify import Request

    base = Base(root, reference)
    settings = load_settings(root, flags, warn, base.read)
    if task is None and flags["evaluator"]:
        raise SetupError("An evaluator needs to know what the change should do. Add --task TEXT.")
    if task is not None and not settings.spec("evaluator"):
        raise SetupError("A task needs a model to judge it. Add --evaluator SPEC.")
    # In the sandbox, the evaluator's commands leave nothing behind.
    yes = settings.yes or (settings.safety.sandbox and flags["yes"] is None)
    settings = structs.replace(settings, evaluator=settings.spec("evaluator"), yes=yes)
    return Request(root, base, settings, "" if task is None else check_task(task))


def _leave_the_hooks_environment() -> None:
    """pre-commit activates the environment that it made for trivet, which lacks the project's dependencies."""
    if Path(sys.prefix).name.startswith("py_env-"):
        folders = os.environ["PATH"].split(os.pathsep)
        os.environ["PATH"] = os.pathsep.join(folder for folder in folders if Path(folder).parent != Path(sys.prefix))


def _answer_claude(request: Callable[[], "Request"]) -> None:
    import msgspec

    from trivet.inputs import read_hook_input
    from trivet.workflows import stop_hook
    from trivet.workflows.session import Frontend
    from trivet.workflows.verify import verify

    # To Claude Code, exit 2 means "go back to work", so a fault of set-up must never end with it.
    try:
        stop = msgspec.json.decode(read_hook_input().strip() or b"{}", type=stop_hook.Stop)
        answer = stop_hook.answer(stop, verify(request(), Frontend()))
    except (SetupError, msgspec.DecodeError, RecursionError) as error:
        answer = {"systemMessage": f"trivet could not verify: {error}"}
    click.echo(msgspec.json.encode(answer))
