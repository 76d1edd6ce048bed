"""A worker's end: makes the attempts that a bench sends, with this machine's keys and inside its sandbox."""

import hashlib
import math
import socket
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

import msgspec
from msgspec import structs

from trivet.errors import SetupError
from trivet.home import state_folder
from trivet.lab.attempt import Job, attempt, known_cost
from trivet.lab.grading import Grader
from trivet.lab.remote.parcels import VERSION, Assignment, Delivery, Pulse, decoded, pack_state, unpack_task
from trivet.lab.remote.queue import InertJob, open_queue, pulse_key, reaching_redis, redis, rq, wanted_key
from trivet.lab.results import Outcome
from trivet.lab.tasks import TASK_FILE, read_task, write_task
from trivet.records.safety import Safety
from trivet.records.settings import Settings
from trivet.settings.sources import LOCAL_PROGRAMS

BEATS_IN_PATIENCE = 10
# A setting that is not named here never reaches a worker's run, so a new one is safe by default.
A_JOB_MAY_CHOOSE = (
    *("model", "planner", "generator", "evaluator", "models", "text_tools", "without", "prompts"),
    *("checks", "allow_test_change", "rounds", "max_cost", "max_time", "command_timeout"),
)


@dataclass(frozen=True)
class Terms:
    """What the worker's own user allows."""

    safety: Safety
    programs: Collection[str] = ()  # SPECs that start a program or read a file
    checkout: Path | None = None  # this machine's copy of the repository that tasks were mined from

    def applied_to(self, job: Job) -> Job:
        for spec in map(job.settings.spec, job.settings.roles):
            if not spec or ("".join(spec.lower().split()).startswith(LOCAL_PROGRAMS) and spec not in self.programs):
                raise SetupError(f"The model {spec} is not allowed here. Start the worker with --allow-model.")
        chosen = {name: getattr(job.settings, name) for name in A_JOB_MAY_CHOOSE}
        return structs.replace(job, settings=Settings(**chosen, checks_from_project=True, yes=True, safety=self.safety))


def serve(url: str, queue_name: str, terms: Terms, say: Callable[[str], None]) -> None:
    """Until a signal stops it. After the first, it finishes the attempt in hand."""

    sound: set[bytes] = set()

    class OurJob(InertJob):
        def perform(self) -> object:
            try:
                delivery = _fulfil(decoded(self.args, tuple[Assignment])[0], terms, self, sound)
            except (SetupError, OSError) as error:
                delivery = Delivery(str(error))
            ending = delivery.ending
            say(f"{self.description}: {ending if isinstance(ending, str) else ending.status}")
            if isinstance(ending, str):
                delivery = structs.replace(delivery, ending=f"On {socket.gethostname()}: {ending}")
            return msgspec.to_builtins(delivery)

    queue = open_queue(url, queue_name, OurJob)
    with reaching_redis():
        # It need not fork, since each run has a process of its own.
        worker = rq.SimpleWorker([queue], connection=queue.connection, job_class=OurJob, serializer=queue.serializer)
        say(f"Waiting for attempts in the queue {queue_name}.")
        worker.work(logging_level="WARNING")


def _fulfil(assignment: Assignment, terms: Terms, sent: InertJob, sound: set[bytes]) -> Delivery:
    if assignment.version != VERSION:
        raise SetupError(f"The bench runs trivet {assignment.version} and the worker {VERSION}. Install the same.")
    if not sent.connection.exists(wanted_key(sent.id)):
        raise SetupError("No bench waits for this attempt any longer.")
    job = terms.applied_to(assignment.job)
    with TemporaryDirectory(dir=state_folder("worker"), ignore_cleanup_errors=True) as scratch:
        task_folder, folder = Path(scratch, "task"), Path(scratch, "attempt")
        with _beating(sent, assignment.patience, folder) as unwanted:
            unpack_task(assignment.files, task_folder)
            _point_at(terms.checkout, task_folder)
            # Without the tests' tools, right work would be graded as a false pass.
            if (digest := hashlib.sha256(msgspec.json.encode(assignment.files, order="sorted")).digest()) not in sound:
                if flaw := Grader(task_folder, terms.safety).flaw():
                    raise SetupError(f"The task cannot be graded here. {flaw}")
                sound.add(digest)
            ending: Outcome | str
            try:
                ending = attempt(job, task_folder, folder, unwanted)
            except SetupError as error:
                ending = str(error)
            except KeyboardInterrupt:
                ending = "The bench has stopped waiting for this attempt."
            return Delivery(ending, pack_state(folder))


def _point_at(checkout: Path | None, task_folder: Path) -> None:
    """Commands are shown what is installed in `copy_of`, so a task may not choose that place."""
    if (task := read_task(task_folder)).copy_of:
        if not checkout:
            raise SetupError("The task was mined from a repository. Start the worker with --checkout and a copy of it.")
        (task_folder / TASK_FILE).unlink()
        write_task(task_folder, structs.replace(task, copy_of=str(checkout)), {})


@contextmanager
def _beating(sent: InertJob, patience: float, folder: Path) -> Iterator[Event]:
    """Tells the bench what the attempt has cost so far. The event is set once the bench no longer waits."""
    unwanted, over = Event(), Event()

    def beat() -> None:
        last_wanted = time.monotonic()
        for number in count():
            with suppress(redis.RedisError, SetupError):  # the journal may be half made
                pulse = msgspec.json.encode(Pulse(number, known_cost(folder)))
                sent.connection.set(pulse_key(sent.id), pulse, ex=math.ceil(patience))
                last_wanted = time.monotonic() if sent.connection.exists(wanted_key(sent.id)) else -math.inf
            if time.monotonic() - last_wanted > patience:
                unwanted.set()
            if over.wait(patience / BEATS_IN_PATIENCE):
                return

    Thread(target=beat, daemon=True).start()
    try:
        yield unwanted
    finally:
        over.set()
