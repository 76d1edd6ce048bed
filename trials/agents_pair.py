"""The real Claude Code and Gemini CLI pair for 100 turns over a real Redis. Only the model is scripted.

They build small programs whose tests use a second live Redis. On the way the channel's Redis is restarted, Gemini CLI
is killed, and trivet is killed and resumed. Run `scripts/real/agents.sh` first, then: python -m trials.agents_pair
"""

import itertools
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing, suppress
from pathlib import Path

import psutil

from trials.agent_kit import AgentMachine, ScriptedVendors, go_offline
from trials.channel_kit import Machine, RedisServer
from trivet.log.journal import FILE_NAME, Journal
from trivet.records.events import Checking, Gated, Replied, Requested, Resumed, Waiting
from trivet.records.pair_events import Heard, Spoke, TurnSettled

TURNS = 100
REDIS_DOWN, REDIS_UP, AGENT_KILLED, TRIVET_KILLED, RECALLING = 24, 27, 42, 67, 96
CHECK = "python -m unittest"

CLIENT = """import socket
def redis(*words):
    with socket.create_connection(("127.0.0.1", {port})) as server:
        server.sendall(" ".join(map(str, words)).encode() + b"\\r\\n")
        return server.recv(4096).decode().split()[-1].lstrip(":+")
"""
# Each program: its function's body, what two calls of it give, and a slip that its first version has.
PROGRAMS = {
    "counter": ("return redis('INCR', key)", ["1", "2"], "INCR/DECR"),
    "jobs": ("redis('RPUSH', key, 'a', 'b'); return redis('LPOP', key)", ["a", "b"], "LPOP/RPOP"),
    "lock": ("return redis('SET', key, 1, 'NX') == 'OK'", [True, False], "NX/XX"),
    "scores": (
        "redis('ZADD', key, 1, 'a', 2, 'b'); return redis('ZREVRANGE', key, 0, 0)",
        ["b", "b"],
        "REVRANGE/RANGE",
    ),
}
TURNS_A_PROGRAM = TURNS // len(PROGRAMS)


def summary(turn):
    return f"Turn-{turn:03} notes: café ✓, {'details ' * 20}end of {turn:03}."


def work(turn):
    """A program is built with a slip, its partner mends it, and then every third turn adds a test."""
    index, step = divmod(turn - 1, TURNS_A_PROGRAM)
    name, (body, results, slip) = list(PROGRAMS.items())[index]
    right, wrong = slip.split("/")
    if step == 1:
        return f"sed -i 's/{wrong}/{right}/' {name}.py"
    if step and turn % 3:
        return f"cat {name}.py"
    source = f"from client import redis\ndef use(key):\n    {body.replace(right, wrong)}\n"
    head = f"import unittest\nfrom {name} import redis, use\nclass Test(unittest.TestCase):\n"
    start = f"cat > {name}.py <<'E'\n{source}E\ncat > test_{name}.py <<'E'\n{head}E\n" * (step == 0)
    steps = f"redis('DEL', {turn}); self.assertEqual([use({turn}), use({turn})], {results})"
    test = f"    def test_{turn}(self):\n        {steps}\n"
    return f"{start}cat >> test_{name}.py <<'E'\n{test}E\n"


class Script:
    def __init__(self, channel_redis):
        self.channel_redis = channel_redis
        self.steps, self.sent, self.recalled = Counter(), defaultdict(list), ""
        self.trivet, self.processor = None, {}

    def __call__(self, request):
        turn = max(map(int, re.findall(r"Turn (\d+) of at most", request.text)))
        self.sent[turn].append(len(json.dumps(request.body)))
        self.processor.setdefault(turn, sum(psutil.Process(self.trivet.pid).cpu_times()[:2]))
        step = self.steps[turn]
        self.steps[turn] += 1
        steps = [request.shell(CHECK)]
        steps += [request.shell(work(turn))] * (turn < TURNS)
        steps += [request.mcp("recall", query="turn 20")] * (turn == RECALLING)
        steps += [None] * (turn in (AGENT_KILLED, TRIVET_KILLED))  # the request that dies with its sender
        steps += [request.mcp("finish", summary=summary(turn), done=turn >= TURNS - 1), "Done."]
        if turn == RECALLING and step == 3:
            self.recalled = json.dumps(request.body["contents"][-1], ensure_ascii=False)
        if step == 0 and turn in (REDIS_DOWN, REDIS_UP):
            self.channel_redis.kill() if turn == REDIS_DOWN else self.channel_redis.start()
        return steps[min(step, len(steps) - 1)] or self.kill(turn)

    def kill(self, turn):
        trivet = psutil.Process(self.trivet.pid)
        for process in trivet.children(recursive=True) if turn == AGENT_KILLED else [trivet]:
            with suppress(psutil.NoSuchProcess):
                if process == trivet or process.cmdline()[-1:] == ["--acp"]:
                    process.kill()
        return 500


def times(events):
    """For each turn with a gate and no start of a CLI: the seconds that were neither in its prompt nor in the gate."""
    starts = [index for index, event in enumerate(events) if isinstance(event, Heard)]
    for begin, end in itertools.pairwise(starts):
        turn = events[begin : end + 1]
        if (turn[0].number - 1) % 15 < 2 or any(isinstance(event, Waiting | Resumed) for event in turn):
            continue

        if not any(isinstance(event, Gated) for event in turn):
            continue

        def first(kind, turn=turn):
            return next(event.time for event in turn if isinstance(event, kind))

        answered = max(event.time for event in turn if isinstance(event, Replied))
        around = turn[-1].time - turn[0].time - (answered - first(Requested))
        yield around - (first(Gated) - first(Checking))


def main(folder, channel_redis, test_redis):
    script = Script(channel_redis)
    machine = AgentMachine(folder / "machine", ScriptedVendors(script).url, channel_redis.url)
    machine.commit({"client.py": CLIENT.format(port=test_redis.port), ".gitignore": "__pycache__/\n"})
    agents = "--agent=ann=agent:claude", "--agent=bob=agent:gemini"
    flags = "--channel=team", f"--allow-service=localhost:{test_redis.port}", "--check", CHECK
    started = time.monotonic()
    with (folder / "progress").open("w") as progress:
        for line in (["pair", "Build four programs on Redis.", *agents, *flags, "--yes"], ["resume"]):
            script.trivet = machine.start(*line, "--json", stderr=progress, stdin=subprocess.DEVNULL)
            output, _ = script.trivet.communicate()
    result = json.loads(output)
    print(
        f"{result['status']} after {result['turns']} turns and {time.monotonic() - started:.0f} s: {result['reason']}"
    )
    with closing(Journal(next(machine.state.rglob(FILE_NAME)).parent)) as journal:
        events = list(journal)
    every = list(range(1, TURNS + 1))
    # Another machine, which has only what Redis holds.
    with Machine(folder / "other", channel_redis.url).open() as channel:
        heard = [message.text for message in channel.replay().messages]
    sent = {turn: sum(script.sent[turn]) for turn in (30, TURNS)}
    largest = {turn: max(script.sent[turn]) for turn in (30, TURNS)}
    findings = {
        "the pair passed": result["status"] == "passed",
        "each turn is in the journal once": all(
            [event.number for event in events if isinstance(event, kind)] == every
            for kind in (Heard, Spoke, TurnSettled)
        ),
        "each message is in Redis once, in order": heard == list(map(summary, every)),
        "the killed agent was started again": any("started again" in getattr(event, "reason", "") for event in events),
        "trivet was resumed": any(isinstance(event, Resumed) for event in events),
        f"bytes sent in a turn {sent}, and in its largest request {largest}": sent[TURNS] <= sent[30]
        and largest[TURNS] <= largest[30],
        "turn 20 was recalled verbatim": summary(20) in script.recalled,
    }
    seconds = list(times(events))
    median, worst = 1000 * statistics.median(seconds), 1000 * statistics.quantiles(seconds, n=20)[-1]
    print(f"a turn, beyond the CLI's prompt and the gate: median {median:.0f} ms, 95th percentile {worst:.0f} ms")
    spent = statistics.median(later - earlier for earlier, later in itertools.pairwise(script.processor.values()))
    print(f"a whole turn, in processor time of trivet's own process: median {1000 * spent:.0f} ms")
    for finding, holds in findings.items():
        print("ok  " if holds else "FAIL", finding)
    return all(findings.values())


if __name__ == "__main__":
    go_offline()
    with (
        tempfile.TemporaryDirectory(prefix="pair-", dir="/var/tmp") as scratch,
        RedisServer(Path(scratch, "channel")) as channel_redis,
        RedisServer(Path(scratch, "tests")) as test_redis,
    ):
        raise SystemExit(not main(Path(scratch), channel_redis, test_redis))
