"""The bench's end: has a worker make an attempt.

RQ would take minutes to notice a dead worker, and would run its job again without counting what it had spent. So each
job is sent once, and the bench sends a new one if the pulse stops. Nobody reads the result of a job that was given up.
"""

import math
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

import msgspec
from msgspec import structs

from trivet.errors import SetupError
from trivet.lab.attempt import COST_FILE, Job, run_in
from trivet.lab.remote.parcels import VERSION, Assignment, Delivery, Pulse, decoded, pack_task, unpack_state
from trivet.lab.remote.queue import pulse_key, reaching_redis, redis, rq, wanted_key
from trivet.lab.results import Outcome, save
from trivet.lab.schedule import Lost

SECONDS_BETWEEN_LOOKS = 1
SECONDS_TO_GRADE = 6 * 3600  # RQ wants a limit, though the run and each grading have their own
SECONDS_KEPT = 3600  # for a result that nobody collects


@dataclass(frozen=True)
class Sender:
    queue: rq.Queue
    patience: float

    def workers(self) -> int:
        """Counts a killed worker too, until its entry expires."""
        with reaching_redis():
            return rq.Worker.count(queue=self.queue)

    def attempt(self, job: Job, task_folder: Path, folder: Path, stop: Event) -> Outcome:
        """Like `trivet.lab.attempt.attempt`."""
        assignment, job_id = Assignment(VERSION, job, pack_task(task_folder), self.patience), secrets.token_hex(16)
        folder.mkdir(parents=True)
        with reaching_redis():
            self.queue.connection.set(wanted_key(job_id), 1, ex=math.ceil(self.patience))
            sent = self.queue.enqueue_call(
                "attempt",
                [msgspec.to_builtins(assignment)],
                job_id=job_id,
                description=f"{job.task} {job.arm}",
                timeout=math.ceil(job.settings.max_time) + SECONDS_TO_GRADE,
                result_ttl=SECONDS_KEPT,
                failure_ttl=SECONDS_KEPT,
            )
        try:
            delivery = self._await(sent, folder, stop)
        finally:
            with suppress(redis.RedisError, rq.exceptions.InvalidJobOperation):
                self.queue.connection.delete(wanted_key(job_id), pulse_key(job_id))
                sent.delete()
        if delivery.state:
            unpack_state(delivery.state, folder)
        if isinstance(delivery.ending, str) or not (run := run_in(folder)):
            raise SetupError(delivery.ending if isinstance(delivery.ending, str) else "The worker sent no run back.")
        return structs.replace(
            delivery.ending, task=job.task, arm=job.arm, repeat=job.repeat, run=str(run.relative_to(folder))
        )

    def _await(self, sent: rq.job.Job, folder: Path, stop: Event) -> Delivery:
        last_sign, last_pulse = time.monotonic(), None
        while time.monotonic() - last_sign < self.patience:
            if stop.is_set():
                raise KeyboardInterrupt
            try:
                if result := sent.latest_result(timeout=SECONDS_BETWEEN_LOOKS):
                    if result.return_value is None:
                        raise Lost("Its worker was stopped, or failed.")
                    return decoded(result.return_value, Delivery)
                is_queued, pulse = self._look(sent.id)
            except (redis.RedisError, msgspec.DecodeError):
                stop.wait(SECONDS_BETWEEN_LOOKS)
                continue
            if pulse and pulse != last_pulse:
                save(folder / COST_FILE, pulse.cost)
                last_sign, last_pulse = time.monotonic(), pulse
            elif is_queued:
                last_sign = time.monotonic()
        raise Lost(f"Nothing was heard of its worker for {self.patience:g} s.")

    def _look(self, job_id: str) -> tuple[bool, Pulse | None]:
        with self.queue.connection.pipeline() as pipeline:
            pipeline.set(wanted_key(job_id), 1, ex=math.ceil(self.patience))
            pipeline.lpos(self.queue.key, job_id)
            pipeline.get(pulse_key(job_id))
            _, position, pulse = pipeline.execute()
        return position is not None, msgspec.json.decode(pulse, type=Pulse) if pulse else None
