"""Attempts jobs side by side, under a cap on what they cost together."""

import math
import secrets
from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from urllib.parse import unquote

from msgspec import structs

from trivet.errors import LimitReached, SetupError
from trivet.lab.attempt import Job, attempt, known_cost
from trivet.lab.results import OUTCOME_FILE, VOID_FILE, Outcome, Results, Void, save
from trivet.views.wording import dollars

Attempter = Callable[[Job, Path, Path, Event], Outcome]

MOST_VOID_TASKS_IN_A_ROW = 3
MOST_LOSSES = 3  # of one job, which may itself be what kills its workers


class Lost(SetupError):
    """The attempt was cut off through no fault of its own, so it is made again."""


@dataclass(frozen=True)
class Limits:
    at_once: int = 1
    total_cost: float = math.inf


class Schedule:
    """An attempt's whole cap is set aside before it starts, so none needs to hear of the others.

    Smaller shares would weed out the dear attempts, and flatter the arm. Only the last of the money makes one.
    """

    def __init__(self, results: Results, limits: Limits, attempter: Attempter = attempt) -> None:
        self._results, self._limits, self._attempter = results, limits, attempter
        self._running: dict[Future[Outcome], tuple[Job, float]] = {}  # with each one's share
        self._losses = Counter[Path]()
        self._stop = Event()
        for folder in results.folder.glob("attempts/*/*/*"):
            if not (folder / OUTCOME_FILE).exists():
                self._abandon(folder, Void(folder.parent.name, unquote(folder.parents[1].name), "The bench stopped."))
        self.spent = sum(map(_cost_of, results.outcomes())) + sum(map(known_cost, results.abandoned.glob("*")))

    def play(self, jobs: Sequence[Job]) -> Generator[Outcome | Void]:
        """Raises LimitReached if it stops short. Closing the iterator stops whatever is running."""
        # Tasks that came to nothing before go last, or they could keep the others waiting in every sitting.
        earlier = {void.task for void in self._results.voids()}
        waiting, void_tasks = deque(sorted(jobs, key=lambda job: job.task in earlier)), set[str]()
        with ThreadPoolExecutor(self._limits.at_once) as pool:
            try:
                while waiting or self._running:
                    if len(void_tasks) >= MOST_VOID_TASKS_IN_A_ROW:
                        raise LimitReached(f"Attempts at {len(void_tasks)} tasks in a row did not count.")
                    while waiting and (share := self._share(waiting[0])) > 0:
                        job = waiting.popleft()
                        self._running[pool.submit(self._attempt, job, share)] = job, share
                    if not self._running:
                        raise LimitReached(
                            f"{dollars(self.spent)} is spent, and the rest would pass the limit of "
                            f"{dollars(self._limits.total_cost)}. Raise it with --max-total-cost."
                        )
                    for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                        if ended := self._settle(future, waiting):
                            void_tasks = void_tasks | {ended.task} if isinstance(ended, Void) else set()
                            yield ended
            finally:
                self._stop.set()

    def _share(self, job: Job) -> float:
        cap = job.settings.cost_cap
        free = self._limits.total_cost - self.spent - sum(share for _, share in self._running.values())
        must_wait = len(self._running) >= self._limits.at_once or (self._running and free < cap)
        return 0 if must_wait else min(cap, free)

    def _attempt(self, job: Job, share: float) -> Outcome:
        folder, is_short = self._folder_of(job), share < job.settings.cost_cap
        given = structs.replace(job, allowance=share) if is_short else job
        outcome = self._attempter(given, self._results.task_folder(job.task), folder, self._stop)
        if is_short and outcome.status == "failed" and _cost_of(outcome) >= share:
            raise LimitReached("The bench's money ran out.")
        save(folder / OUTCOME_FILE, outcome)
        return outcome

    def _settle(self, future: Future[Outcome], waiting: deque[Job]) -> Outcome | Void | None:
        job, _ = self._running.pop(future)
        try:
            outcome = future.result()
        except (SetupError, LimitReached) as error:
            folder, void = self._folder_of(job), Void(job.task, job.arm, str(error))
            self.spent += self._abandon(folder, void)
            self._losses[folder] += isinstance(error, Lost)
            if isinstance(error, LimitReached | Lost) and self._losses[folder] < MOST_LOSSES:
                waiting.appendleft(job)
                return None
            return void
        self.spent += _cost_of(outcome)
        return outcome

    def _abandon(self, folder: Path, void: Void) -> float:
        """Returns what the attempt had cost."""
        self._results.abandoned.mkdir(parents=True, exist_ok=True)
        save(folder / VOID_FILE, void)
        return known_cost(folder.rename(self._results.abandoned / secrets.token_hex(4)))

    def _folder_of(self, job: Job) -> Path:
        return self._results.attempt_folder(job.arm, job.task, job.repeat)


def _cost_of(outcome: Outcome) -> float:
    return outcome.usage.cost_usd or outcome.priced_usd
