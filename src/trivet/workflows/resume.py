"""Goes on with a stored run, whatever its job."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from trivet.errors import SetupError
from trivet.log import runs
from trivet.log.journal import Journal
from trivet.records.settings import Settings
from trivet.workflows import pair, run
from trivet.workflows.opening import take_up
from trivet.workflows.session import Frontend

NOT_FOR_A_PAIR = ("serve", "rounds", "model", "planner", "generator", "evaluator")


def resume(folder: Path, adjust: Callable[[Settings], Settings], frontend: Frontend, turns: int | None = None) -> None:
    with runs.exclusive(folder), closing(Journal(folder)) as journal:
        job = journal.started().job
        if (started := take_up(journal, lambda old: _usable(job, old, adjust(old), turns), frontend)) is None:
            return
        if started.job == "pair":
            pair.resume(journal, started, turns, frontend)
        else:
            run.resume(journal, started, frontend)


def _usable(job: str, old: Settings, new: Settings, turns: int | None) -> Settings:
    """A flag that would do nothing is refused."""
    idle = NOT_FOR_A_PAIR if job == "pair" else old.without
    unused = [name for name in idle if getattr(new, name, None) not in (None, getattr(old, name, None))]
    unused += ["turns"] * (job != "pair" and turns is not None)
    if unused:
        raise SetupError(f"--{unused[0]} would do nothing in this {job}. Drop it.")
    return new
