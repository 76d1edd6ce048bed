"""The RQ queue, cut down so that what Redis holds can name no code to run."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from trivet.errors import MissingExtra, SetupError

try:
    import redis
    import rq
    from rq.serializers import DefaultSerializer, JSONSerializer
except ImportError:
    raise MissingExtra("A queue of workers", "workers") from None

from trivet.log.wire import CONNECT_SECONDS, Outage, Wire

__all__ = ["InertJob", "open_queue", "pulse_key", "reaching_redis", "redis", "rq", "wanted_key"]

REPLY_SECONDS = 60
CODE_AND_ADDRESSES = (b"callback", b"webhook")  # in the names of a job's fields

# RQ fetches some jobs without the queue's serializer, and would unpickle their `meta`.
DefaultSerializer.loads = JSONSerializer.loads


class InertJob(rq.job.Job):
    def restore(self, raw_data: dict[bytes, bytes]) -> Any:
        kept = {name: value for name, value in raw_data.items() if not any(it in name for it in CODE_AND_ADDRESSES)}
        return super().restore(kept)

    @property
    def func(self) -> None:
        return None


def open_queue(url: str, name: str, job_class: type[InertJob] = InertJob) -> rq.Queue:
    with reaching_redis():
        wire = Wire(url)  # for what it says of a wrong URL, password or certificate
        wire.call("PING")
        wire.close()
    connection = redis.Redis.from_url(url.strip(), socket_connect_timeout=CONNECT_SECONDS, socket_timeout=REPLY_SECONDS)
    return rq.Queue(f"trivet-{name}", connection, job_class=job_class, serializer=JSONSerializer)


@contextmanager
def reaching_redis() -> Iterator[None]:
    try:
        yield
    except (Outage, redis.RedisError) as error:
        raise SetupError(f"Cannot use Redis: {str(error).rstrip('.')}. Check --url or TRIVET_URL.") from None


def wanted_key(job_id: str) -> str:
    """Exists while a bench still waits for that job."""
    return f"trivet:bench:{job_id}:wanted"


def pulse_key(job_id: str) -> str:
    """Changes while a worker is at that job."""
    return f"trivet:bench:{job_id}:pulse"
