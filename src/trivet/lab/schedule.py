"""Attempts jobs side by side, under a cap on what they cost together."""

import math
import secrets
from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from msgspec import structs

from trivet.errors import LimitReached, SetupError
from trivet.lab.attempt import Job, attempt, known_cost
from trivet.lab.results import OUTCOME_FILE, Outcome, Results, save
from trivet.views.wording import dollars

Attempter = Callable[[Job, Path, Path, Event], Outcome]

MOST_VOIDS_IN_A_ROW = 3
MOST_LOSSES = 3  # of one job, which may itself be what kills its workers


class Lost(SetupError):
    """The attempt was cut off through no fault of its own, so it is made again."""


@dataclass(frozen=True)
class Limits:
    at_once: int = 1
    total_cost: float = math.inf


@dataclass(frozen=True)
class Void:
    """An attempt that does not count, and is tried again when the bench next runs."""

    job: Job
    reason: str


class Schedule:
    """Each attempt is given its share of the money before it starts, so none needs to hear of the others.

    One that runs out of a share smaller than its own cap is not counted, since the arm was not given its due.
    """

    def __init__(self, results: Results, limits: Limits, attempter: Attempter = attempt) -> None:
        self._results, self._limits, self._attempter = results, limits, attempter
        self._dearest = 0.0  # of the attempts so far
        self._running: dict[Future[Outcome], tuple[Job, float]] = {}  # with each one's share
        self._losses = Counter[Path]()
        self._stop = Event()
        for folder in results.folder.glob("attempts/*/*/*"):
            if not (folder / OUTCOME_FILE).exists():
                self._abandon(folder)
        self.spent = sum(map(self._cost_of, results.outcomes())) + sum(map(known_cost, results.abandoned.glob("*")))

    def play(self, jobs: Sequence[Job]) -> Generator[Outcome | Void]:
        """Raises LimitReached if the money runs out. Closing the iterator stops whatever is running."""
        waiting, voids = deque(jobs), 0
        with ThreadPoolExecutor(self._limits.at_once) as pool:
            try:
                while waiting or self._running:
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
                            voids = voids + 1 if isinstance(ended, Void) else 0
                            yield ended
                    if voids >= MOST_VOIDS_IN_A_ROW:
                        raise SetupError(f"{voids} attempts in a row did not count. Mend that, and run it again.")
            finally:
                self._stop.set()

    def _share(self, job: Job) -> float:
        """As the money runs low, fewer attempts run at once, so that each share is likely to be enough."""
        if (free_slots := self._limits.at_once - len(self._running)) <= 0:
            return 0
        free = self._limits.total_cost - self.spent - sum(share for _, share in self._running.values())
        share = min(job.settings.cost_cap, max(free / free_slots, 2 * self._dearest))
        return share if share <= free else 0 if self._running else free

    def _attempt(self, job: Job, share: float) -> Outcome:
        folder, is_short = self._folder_of(job), share < job.settings.cost_cap
        given = structs.replace(job, allowance=share) if is_short else job
        outcome = self._attempter(given, self._results.task_folder(job.task), folder, self._stop)
        if is_short and self._cost_of(outcome) >= share:
            raise LimitReached
        save(folder / OUTCOME_FILE, outcome)
        return outcome

    def _settle(self, future: Future[Outcome], waiting: deque[Job]) -> Outcome | Void | None:
        job, _ = self._running.pop(future)
        try:
            outcome = future.result()
        except (SetupError, LimitReached) as error:
            self._spend(self._abandon(folder := self._folder_of(job)))
            self._losses[folder] += isinstance(error, Lost)
            if isinstance(error, LimitReached | Lost) and self._losses[folder] < MOST_LOSSES:
                waiting.appendleft(job)
                return None
            return Void(job, str(error))
        self._spend(self._cost_of(outcome))
        return outcome

    def _spend(self, cost: float) -> None:
        self.spent += cost
        self._dearest = max(self._dearest, cost)

    def _abandon(self, folder: Path) -> float:
        """Returns what the attempt had cost."""
        if not folder.exists():
            return 0
        self._results.abandoned.mkdir(exist_ok=True)
        return known_cost(folder.rename(self._results.abandoned / secrets.token_hex(4)))

    def _cost_of(self, outcome: Outcome) -> float:
        cost = outcome.usage.cost_usd
        return known_cost(self._folder_of(outcome)) if cost is None else cost

    def _folder_of(self, it: Job | Outcome) -> Path:
        return self._results.attempt_folder(it.arm, it.task, it.repeat)
