"""The `trivet` command. Each command's module is imported only when that command is used."""

import importlib
import sys
from contextlib import suppress
from typing import Any, NoReturn

import click

from trivet.cli import output
from trivet.errors import SetupError

EXIT_SETUP = 2
EXIT_UNVERIFIED = 3
EXIT_INTERRUPTED = 130

# Command name to module. The module holds a click command of the same name.
COMMANDS = {
    "run": "run",
    "resume": "run",
    "verify": "verify",
    "pair": "pair",
    "runs": "history",
    "show": "history",
    "diff": "history",
    "undo": "history",
    "ui": "ui",
    "report": "report",
    "export": "export",
    "replays": "replays",
    "prune": "history",
    "mark": "mark",
    "prompt": "mark",
    "bench": "bench",
    "worker": "worker",
    "channel": "channel",
    "mcp": "mcp",
    "connect": "connect",
    "demo": "start",
    "init": "start",
    "doctor": "start",
    "completion": "start",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"trivet.cli.{COMMANDS[cmd_name]}"), cmd_name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            near = get_close_matches(args[0].lower(), COMMANDS, n=1)
            hint = f"Did you mean {near[0]}?" if near else 'To hand over a task: trivet run "your task"'
            ctx.fail(f"No such command {args[0]!r}. {hint}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        as_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            with suppress(OSError):
                error.show()
            _stop(error.format_message(), EXIT_SETUP, as_json=as_json)
        except (SetupError, OSError) as error:
            if isinstance(error, BrokenPipeError):
                raise
            output.warn(message := _explain(error))
            _stop(message, EXIT_SETUP, as_json=as_json)
        except KeyboardInterrupt:
            _stop("Interrupted.", EXIT_INTERRUPTED, as_json=as_json)
        except (click.exceptions.Exit, click.Abort, click.ClickException):
            raise
        except Exception as error:  # Python's own exit code, 1, would say that the work was checked and failed
            import traceback

            output.warn(f"{traceback.format_exc()}This is a fault in trivet, and says nothing about the work.")
            _stop(repr(error), EXIT_UNVERIFIED, as_json=as_json)

    def main(self, *args: Any, **options: Any) -> Any:
        try:
            return super().main(*args, **options)
        except OSError as error:  # from printing the help or the version
            output.warn(_explain(error))
            _stop("", EXIT_SETUP, as_json=False)


def _explain(error: SetupError | OSError) -> str:
    if isinstance(error, SetupError) or not error.strerror:
        return str(error)
    if not error.filename:
        return f"{error.strerror}."
    return f"Cannot use {error.filename}: {error.strerror}. `trivet doctor` may name the cure."


def _stop(message: str, code: int, *, as_json: bool) -> NoReturn:
    with suppress(SetupError):
        if as_json:
            output.show_json({"error": message})
        output.stdout().flush()
    sys.exit(code)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="trivet")
def main() -> None:
    """Make coding agents prove their work. New here? Try `trivet demo`.

    Exit codes: 0 passed, 1 failed, 2 wrong usage or set-up, 3 unverified, 130 interrupted.
    """
