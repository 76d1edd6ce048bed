"""The channel beside a plain redis-py loop (XADD, blocking XREAD). Run scripts/real/channel.sh first.

Durability is equal: every side survives a killed process at once, and syncs to disk each second. Contenders take
turns within each round. It prints the tables of docs/channel.md, and exits 1 if a target is missed.
"""

import multiprocessing
import os
import random
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from statistics import mean, median
from unittest import mock

import redis

from trials.channel_kit import Machine, McpClient, RedisServer
from trivet.channel import Message
from trivet.channel.messages import Said, encode
from trivet.log.sqlite import SqliteStream

BURST, CALLS = 1000, 300
# A median of bursts would leave out the occasional checkpoint.
MEASURES = {
    "Send, mean": ("send", 20, mean),
    "Send while another process reads, mean": ("send_and_read", 20, mean),
    "From send to a blocked reader, median": ("wake", 600, median),
}
TEXT, LAST = "x" * 200, "y" * 200
EMBEDDED_RATIO, REDIS_RATIO, SAME_COST, MCP_MILLISECONDS = 0.5, 1.5, 1.25, 5


class Plain:
    def __init__(self, url, name):
        self.redis, self.name, self.cursor = redis.Redis.from_url(url), name, "0"

    def send(self, text):
        self.redis.xadd(self.name, {"text": text})

    def receive(self):
        while not (found := self.redis.xread({self.name: self.cursor}, count=500, block=2000)):
            pass
        self.cursor = found[0][1][-1][0]
        return [fields[b"text"].decode() for _, fields in found[0][1]]

    def acknowledge(self):
        """The plain loop keeps its cursor in memory."""

    def close(self):
        self.redis.close()


class Ours:
    def __init__(self, machine, name):
        self.channel = machine.open(name)
        self.channel.join("ann")
        self.channel.join("bob")
        self.close = self.channel.close

    def send(self, text):
        self.channel.send("ann", text, to="bob")

    def receive(self):
        self.messages = self.channel.receive("bob", wait=3600).messages
        return [message.text for message in self.messages]

    def acknowledge(self):
        self.channel.acknowledge("bob", self.messages[-1].id)


def read(kind, place, name, pipe):
    """Report the time at which each message marked as the last was in hand."""
    reader = kind(place, name)
    while True:
        texts = reader.receive()
        now = time.monotonic()
        reader.acknowledge()
        if texts[-1] == LAST:
            pipe.send(now)


class Contender:
    """A writer with a blocked reader in another process, and a writer alone. Each method returns seconds a message."""

    def __init__(self, name, kind, here, there):
        self.writer, self.alone = kind(here, name), kind(here, f"{name} alone")
        self.pipe, theirs = multiprocessing.Pipe()
        self.reader = multiprocessing.get_context("spawn").Process(target=read, args=(kind, there, name, theirs))
        self.reader.daemon = True
        self.reader.start()
        self.wake()

    def send(self):
        return timed(lambda: [self.alone.send(TEXT) for _ in range(BURST)]) / BURST

    def send_and_read(self, count=BURST):
        started = time.monotonic()
        for _ in range(count - 1):
            self.writer.send(TEXT)
        self.writer.send(LAST)
        return (self.pipe.recv() - started) / count

    def wake(self):
        time.sleep(0.003)
        return self.send_and_read(1)

    def close(self):
        self.reader.kill()
        self.writer.close()
        self.alone.close()


def timed(call):
    started = time.monotonic()
    call()
    return time.monotonic() - started


def in_turns(rounds, measures, summary=median):
    """Takes the measures in a fresh order in each round."""
    chance, taken = random.Random(1), {measure: [] for measure in measures}
    for _ in range(rounds):
        for measure in chance.sample(measures, len(measures)):
            taken[measure].append(measure())
    return map(summary, taken.values())


def side_by_side(*calls):
    return in_turns(CALLS, [partial(timed, call) for call in calls])


def judged(value, target):
    return f"{value:.2f}" if value <= target else f"**{value:.2f}**"


def microseconds(seconds):
    return f"{seconds * 1e6:.0f} µs"


def compare_stores(folder, url):
    embedded, one, other = Machine(folder / "embedded"), Machine(folder / "one", url), Machine(folder / "other", url)
    sides = {
        "Plain": (Plain, url, url),
        "SQLite": (Ours, embedded, embedded),
        "Redis, one state folder": (Ours, one, one),
        "Redis, two state folders": (Ours, one, other),
    }
    yield "", *sides
    with ExitStack() as stack:
        contenders = [stack.enter_context(closing(Contender(label, *side))) for label, side in sides.items()]
        for label, (method, rounds, summary) in MEASURES.items():
            plain, *others = in_turns(rounds, [getattr(contender, method) for contender in contenders], summary)
            targets = zip(others, (EMBEDDED_RATIO, REDIS_RATIO, REDIS_RATIO), strict=True)
            cells = [f"{microseconds(ours)}, {judged(ours / plain, target)}" for ours, target in targets]
            yield label, microseconds(plain), *cells


def mcp_overhead(machine):
    with McpClient(machine, "ann") as client, machine.open() as channel:
        served, direct = side_by_side(lambda: client.call("send", text=TEXT), lambda: channel.send("ann", TEXT))
    yield "", "From Python", "Over MCP", "Added, in ms"
    yield "Send, median", microseconds(direct), microseconds(served), judged((served - direct) * 1e3, MCP_MILLISECONDS)


def fill(machine, name, count):
    """All the messages are unread for bob, and none is for ann: the worst cases for counting and for skipping.

    They are written as `send` writes them, but in one transaction, which takes a fraction of the time.
    """
    with machine.open(name) as channel, mock.patch.dict(os.environ, TRIVET_HOME=str(machine.state)):
        channel.join("ann")
        channel.join("bob")
        messages = (Message(f"m{number:023x}", "ann", None, TEXT, datetime.now(UTC)) for number in range(count))
        with closing(SqliteStream(channel.address.folder() / "log.db")) as log, log.transaction():
            for message in messages:
                log.append(encode(Said(message)), message.id)
        assert channel.status().members[1].unread == count


def growth(folder, url):
    fill(Machine(folder), "small", 1000)
    fill(Machine(folder), "large", 1_000_000)
    calls = {
        "`receive` of a full page": lambda channel: channel.receive("bob"),
        "`receive` of nothing": lambda channel: channel.receive("ann"),
        "`status`": lambda channel: channel.status(),
    }
    yield "Median", "1,000 unread", "1,000,000 unread", "Ratio"
    for store, machine in ("SQLite", Machine(folder)), ("Redis", Machine(folder, url)):
        with machine.open("small") as small, machine.open("large") as large:
            # The first call with a URL copies the history to Redis.
            assert small.status().store == large.status().store == store.lower()
            for label, call in calls.items():
                few, many = side_by_side(partial(call, small), partial(call, large))
                yield f"{label}, {store}", microseconds(few), microseconds(many), judged(many / few, SAME_COST)


def print_table(rows):
    """Returns whether a target was missed."""
    head, *body = rows
    lines = [f"| {' | '.join(row)} |".replace("|  |", "| |") for row in (head, *body)]
    print(lines[0], "|---" * len(head) + "|", *lines[1:], "", sep="\n", flush=True)
    return any("**" in line for line in lines)


def main():
    with tempfile.TemporaryDirectory() as scratch, RedisServer(Path(scratch, "redis")) as server:
        folder = Path(scratch)
        tables = (
            compare_stores(folder, server.url),
            mcp_overhead(Machine(folder / "mcp")),
            growth(folder / "growth", server.url),
        )
        return sum(map(print_table, tables)) > 0


if __name__ == "__main__":
    sys.exit(main())
