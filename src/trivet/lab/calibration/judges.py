"""Has each version of the evaluator judge each round once, and keeps the verdicts."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from trivet.home import state_folder
from trivet.lab.calibration.replay import Judging, NotHeard, Replayer
from trivet.lab.calibration.rounds import StoredRound, digest
from trivet.lab.results import load, save
from trivet.log import runs
from trivet.records.events import Event, Replied, Requested, Summarised
from trivet.records.settings import Settings
from trivet.roles.stage import prompt_text


@dataclass(frozen=True)
class Version:
    settings: Settings
    blind: bool

    @property
    def name(self) -> str:
        return own.file if (own := self.settings.prompts.get("evaluator")) else "built-in"

    @property
    def prompt(self) -> str:
        return own.text if (own := self.settings.prompts.get("evaluator")) else prompt_text("evaluator")

    @property
    def id(self) -> str:
        """Changes with whatever could change a verdict, so that no stored one stands for another judge's."""
        settings, spec = self.settings, self.settings.spec("evaluator") or ""
        limits = settings.max_cost, settings.max_time, settings.command_timeout, settings.safety
        return digest(spec, self.prompt, msgspec.json.encode([settings.models.get(spec), limits, self.blind]).decode())


class Panel:
    def __init__(self, folder: Path, conceal: Sequence[Path], total_cost: float) -> None:
        self.spent = 0.0  # by this command
        self._folder, self._total_cost = folder, total_cost
        self._replayer = Replayer(folder, conceal, self._follow)
        self._interrupted = False
        self._lock = threading.Lock()

    def claimed(self) -> AbstractContextManager[None]:
        """Keeps out a second calibration, and `prune`."""
        return runs.exclusive(state_folder("workspaces", runs.place_for(self._folder).name, "runs", "calibrate"))

    def judging(self, version: Version, stored: StoredRound) -> Judging | None:
        path = self._path(version, stored)
        return load(path, Judging) if path.exists() else None

    def hear(
        self, cases: Sequence[tuple[Version, StoredRound]], jobs: int, on_done: Callable[[Judging | NotHeard], None]
    ) -> None:
        """Returns early if the total cost is reached. A judging that this cuts short leaves no verdict behind."""
        if jobs == 1:  # in this thread, Ctrl-C need not wait for a model's reply
            for case in cases:
                if judging := self._judge(*case):
                    on_done(judging)
            return
        with ThreadPoolExecutor(jobs) as pool:
            try:
                for done in as_completed([pool.submit(self._judge, *case) for case in cases]):
                    if judging := done.result():
                        on_done(judging)
            finally:
                self._interrupted = True

    @property
    def is_spent(self) -> bool:
        return self.spent >= self._total_cost

    @property
    def _must_stop(self) -> bool:
        return self._interrupted or self.is_spent

    def _judge(self, version: Version, stored: StoredRound) -> Judging | NotHeard | None:
        if self._must_stop:
            return None
        try:
            judging = self._replayer.replay(stored.blinded() if version.blind else stored, version.settings)
        except _Stopped:
            return None
        except NotHeard as failure:
            return failure
        save(self._path(version, stored), judging)
        return judging

    def _follow(self, event: Event) -> None:
        if isinstance(event, Replied | Summarised):
            with self._lock:
                self.spent += (event.reply if isinstance(event, Replied) else event).usage.cost_usd or 0
        elif isinstance(event, Requested) and self._must_stop:
            raise _Stopped

    def _path(self, version: Version, stored: StoredRound) -> Path:
        return self._folder / version.id / f"{stored.run.name}-{stored.number}-{stored.work}.json"


class _Stopped(Exception):
    pass
