"""Eight clients on three machines talk while they and Redis are killed. Run scripts/real/channel.sh first.

Usage: channel_faults.py [MESSAGES [SEED]]. The seed fixes the faults and the message counts at which they strike;
the scheduler decides the rest. A machine is a state folder.
"""

import multiprocessing
import random
import sys
import tempfile
import time
import zlib
from collections import Counter
from pathlib import Path

import msgspec
import redis

from trials.channel_kit import Machine, RedisServer, eventually

NAMES = [f"client{number}" for number in range(8)]
FAULTS = {"kill a client": 6, "kill Redis": 2, "kill Redis and lose its data": 1}


def notes(folder, name, kind):
    """The lines that a client wrote in full before it was killed."""
    path = folder / f"{name}.{kind}"
    return path.read_text().split("\n")[:-1] if path.exists() else []


def client(machine, folder, name, count, keep):
    """After a kill it repeats, with the same key, the send that it had not seen accepted."""
    with (
        machine.open(keep=keep) as channel,
        (folder / f"{name}.accepted").open("ab", buffering=0) as accepted,
        (folder / f"{name}.shown").open("ab", buffering=0) as shown,
    ):
        start = len(notes(folder, name, "accepted"))
        for number in range(start, count):
            channel.send(name, f"{name} {number}", key=str(number))
            accepted.write(b"\n")
            if number % 10 == 0:
                read_page(channel, name, shown)
        while count == start and read_page(channel, name, shown):
            pass


def read_page(channel, name, shown):
    messages = channel.receive(name).messages
    if messages:
        # The leading line end closes a line that a kill cut short.
        shown.write("".join(f"\n{message.text}." for message in messages).encode() + b"\n")
        channel.acknowledge(name, messages[-1].id)
    return messages


def violations(texts, senders, count):
    """How `texts` differs from each sender's messages, once each and in order."""
    expected = {f"{name} {number}" for name in senders for number in range(count)}
    last, disordered = {}, 0
    for name, number in map(str.split, texts):
        disordered += int(number) < last.get(name, 0)
        last[name] = int(number)
    return Counter(lost=len(expected - set(texts)), twice=len(texts) - len(set(texts)), disordered=disordered)


def texts_in_redis(url):
    """Read without trivet, whose own reading could hide a duplicate."""
    with redis.Redis.from_url(url) as server:
        blocks = [fields[b"block"] for _, fields in server.xrange("trivet:1:{team}:archive")]
        stream = [fields[b"body"] for _, fields in server.xrange("trivet:1:{team}:log")]
    archived = [body for block in blocks for _, body in msgspec.msgpack.decode(zlib.decompress(block))]
    events = map(msgspec.json.decode, archived + stream)
    return [event[1]["text"] for event in events if event[0] == "said"], len(stream)


def trial(folder, messages=20_000, seed=1):
    chance, count, keep = random.Random(seed), messages // len(NAMES), messages // 10
    kinds = [kind for kind, share in FAULTS.items() for _ in range(share * max(1, messages // 2000))]
    chance.shuffle(kinds)
    schedule = zip(sorted(chance.sample(range(messages * 9 // 10), len(kinds))), kinds, strict=True)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["trials.channel_kit", "trivet.log.relay"])

    with RedisServer(folder / "redis") as server:
        machines = [Machine(folder / f"machine{number}", server.url) for number in range(3)]
        clients, struck = {}, Counter()

        def start(name):
            machine = machines[NAMES.index(name) % len(machines)]
            clients[name] = context.Process(target=client, args=(machine, folder, name, count, keep), daemon=True)
            clients[name].start()

        def progress():
            assert all(process.exitcode in (None, 0) for process in clients.values()), "a client failed"
            return sum(len(notes(folder, name, "accepted")) for name in NAMES)

        for name in NAMES:
            start(name)
        for due, kind in schedule:
            eventually(lambda due=due: progress() >= due, 300)
            struck[kind] += progress() < messages
            if kind == "kill a client":
                name = chance.choice(NAMES)
                clients[name].kill()
                clients[name].join()
                start(name)
            else:
                server.kill() if kind == "kill Redis" else server.wipe()
                time.sleep(chance.uniform(0, 0.1))
                server.start()
        for process in clients.values():
            process.join()
        assert progress() == messages
        for _ in range(2):  # first every machine hands over what it holds, then every client reads the rest
            for name in NAMES:
                start(name)
                clients[name].join()

        stored, stream_length = texts_in_redis(server.url)
        found = {"Redis": violations(stored, NAMES, count)}
        for machine in (*machines, Machine(folder / "newcomer", server.url)):
            with machine.open() as channel:
                found[machine.folder.name] = violations([m.text for m in channel.follow(wait=0)], NAMES, count)
        for name in NAMES:  # showing a message again after a kill is right, so only first showings count
            shown = dict.fromkeys(line[:-1] for line in notes(folder, name, "shown") if line.endswith("."))
            found[name] = violations(list(shown), set(NAMES) - {name}, count)
    return {place: dict(+counts) for place, counts in found.items() if +counts}, dict(struck), stream_length


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        problems, struck, stream_length = trial(Path(scratch), *map(int, sys.argv[1:]))
    print(f"faults while messages were being sent: {struck}\nentries left in the stream: {stream_length}")
    print(problems or "none lost, stored twice or out of order: in Redis, on any machine, or as shown to any client")
    sys.exit(bool(problems))
