"""Before any model judges a served app, the harness starts it, and replays the steps behind what has passed."""

from collections.abc import Sequence

from trivet.apps.app import open_app
from trivet.apps.replay import journeys, replay
from trivet.apps.server import NotStarted
from trivet.errors import Unverifiable
from trivet.records.app_events import Tried
from trivet.records.browsing import Break, Recording
from trivet.records.checks import Check, Tree
from trivet.records.events import Checking, RoundEnded
from trivet.roles.stage import Stage


def try_app(stage: Stage, number: int, tree: Tree, recordings: Sequence[Recording]) -> Tried:
    journal, command = stage.journal, stage.serve
    assert command
    breaks: list[Break] = []
    try:
        for journey in journeys(recordings) or [[]]:
            journal.append(Checking(Check(command, "user"), "replaying" if journey else "starting the app"))
            with (
                stage.workspace.view("evaluator", tree) as view,
                open_app(view, command, stage.budget.command_timeout, journal) as app,
                view.acting(),
            ):
                app.server.start()
                breaks += (Break(found.recording, view.shell.redact(found.fault)) for found in replay(app, journey))
    except NotStarted as error:
        stage.budget.check_time()
        # An app that writes outside the workspace is the generator's to mend. Other refusals are the user's to lift.
        if "Read-only file system" not in error.log and (cure := stage.workspace.sandbox.cure(error.log)):
            raise Unverifiable(f"The app cannot start in the sandbox. {cure}") from None
        return journal.append(Tried(number, tree, str(error), error.log))
    return journal.append(Tried(number, tree, replayed=len(recordings), breaks=tuple(breaks)))


def not_started(tried: Tried, command: str | None) -> RoundEnded:
    reason = f"The app did not start: {tried.failure}."
    feedback = f"{reason} The harness ran `{command}`. Its log:\n\n{tried.log or '(empty)'}"
    return RoundEnded(tried.number, False, reason, f"{feedback}\n\nFix the cause, then call finish.")
