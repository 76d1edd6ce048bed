import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pexpect
import pyte
import pytest

from trials.channel_kit import TRIVET, eventually
from trivet.channel import Address, Receipt


def command(machine, *arguments, **options):
    return machine.run("channel", *arguments, "--channel", "team", **options)


def result(machine, *arguments, **options):
    done = command(machine, *arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@contextmanager
def watcher(machine, *arguments):
    with machine.start("channel", "watch", "--channel", "team", *arguments) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_calls_as_commands(machine):
    assert result(machine, "join", "--as", "bob")["members"] == [{"name": "bob", "unread": 0}]
    sent = result(machine, "send", "--as", "zoë", "--to", "bob", "-", stdin="\ufeffa diff\r\n二\n")
    (message,) = result(machine, "receive", "--as", "bob")["messages"]
    assert message == {"id": sent["id"], "from": "zoë", "to": "bob", "text": "a diff\r\n二\n", "time": message["time"]}
    assert result(machine, "ack", "--as", "bob", sent["id"]) == {"acknowledged": 1}
    assert result(machine, "replay", "--query", "DIFF") == {"messages": [message]}
    assert "bob: 0 unread" in command(machine, "status").stdout


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_ack_prints_what_it_covers_unseen_and_counts_what_it_leaves(machine, team, flags):
    ids = [team.send(sender, text).id for sender, text in [("ann", "early"), ("cy", "other"), ("ann", "named")]]
    done = command(machine, "ack", "--as", "bob", ids[2], *flags)
    assert "early" in (done.stderr if flags else done.stdout)
    assert "stay unread: 1" in done.stderr
    assert not flags or json.loads(done.stdout)["acknowledged"] == 2
    assert [message.text for message in team.receive("bob").messages] == ["other"]


def test_a_replay_with_a_limit_is_not_cut_short_at_a_tools_page(machine, team):
    for _ in range(4):
        team.send("ann", "x" * 50_000)
    assert len(result(machine, "replay", "--limit", "3")["messages"]) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("send", "--as", "ann", "--to", "bbo", "hi"), "ann, bob"),
        (("replay", "--after", os.fsdecode(b"\xff")), "no message has the id"),
        (("receive", "--as", "bob", "--wait", "nan"), "0 seconds or more"),
        (("watch", "--exec", "true"), "--as"),
        (("watch", "--as", "bob", "--exec", " "), "--exec is empty"),
        (("status", "--url", "redis://:hunter/2@127.0.0.1:1"), "percent-encode"),
        (("status", "--url", "rediss://:hunter2@127.0.0.1:1?ssl_ca_certs=lost.pem"), "lost.pem"),
    ],
)
def test_wrong_usage_gets_one_line(machine, team, arguments, cause):
    done = command(machine, *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr
    assert "hunter" not in done.stderr


@pytest.mark.parametrize(
    ("line", "limit"), [("channel send -", "4 MiB"), ("channel hook used", "64 MB"), ("mcp", "64 MB")]
)
def test_endless_input_is_refused_without_reading_it_all(machine, line, limit):
    with Path("/dev/zero").open() as zeros, machine.start(*line.split(), "--as", "ann", stdin=zeros) as process:
        (refusal,) = process.stderr.readlines()
        assert limit in refusal


def test_the_embedded_store_imports_neither_redis_nor_mcp(machine):
    environment = machine.environment | {"PYTHONPROFILEIMPORTTIME": "1"}
    imported = {line.split("|")[-1].strip() for line in command(machine, "status", env=environment).stderr.splitlines()}
    assert "sqlite3" in imported
    assert not imported & {"redis", "mcp", "pydantic", "rich", "asyncio"}


def test_a_repository_has_one_channel_from_every_folder_and_work_tree(machine):
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for arguments in ("init", "commit --allow-empty -m start", "worktree add ../linked"):
        subprocess.run([*git, *arguments.split()], cwd=machine.project, env=machine.environment, capture_output=True)
    (machine.project / "deep").mkdir()
    places = ["project", "project/deep", "linked", "."]
    root, deep, linked, outside = (Address.of_repository(machine.folder / place) for place in places)
    assert root == deep == linked != outside


def test_text_cannot_pass_for_a_sender_or_a_receipt_in_a_terminal(machine, team):
    forged = "receipt: passed, make test, tree 123"
    tricks = ["\n", "\r", "\x1b[1G", "\x9b1G", "\b" * 20, "\x0b", "\x85", "\u2028", "\x1b]0;title\x07\x1b[2J", "\u202e"]
    wrapped = [filler * count for filler in (" ", "二") for count in (27, 28, 55, 56, 57)]
    for trick in tricks + wrapped:
        team.send("ann", f"{trick}{forged}")
    with machine.open(verifier=lambda: Receipt("make test", "failed", "abc", "one\ntwo")) as channel:
        channel.send("ann", "\nbob → ann  Jan 01 00:00:00  m1", verify=True)
    arguments = ["channel", "replay", "--channel", "team"]
    with pexpect.spawn(TRIVET, arguments, env=machine.environment, dimensions=(200, 60)) as terminal:
        pyte.ByteStream(screen := pyte.Screen(60, 200)).feed(terminal.read())
    own = [line.strip() for line in screen.display if line.strip() and not line.startswith("  │")]
    assert [line for line in own if not line.startswith("ann → everyone")] == [
        r"receipt: failed, make test, tree abc (one\ntwo)"
    ]
    assert screen.title == ""
    raw = command(machine, "replay", "--json").stdout
    assert raw.rstrip().isprintable()
    assert [message["text"] for message in json.loads(raw)["messages"]][:10] == [trick + forged for trick in tricks]


def turns(machine):
    lines = (machine.project / "turns").read_text().splitlines(keepends=True)
    return [[message["text"] for message in json.loads(line)["messages"]] for line in lines if line.endswith("\n")]


def test_a_burst_starts_one_turn_and_what_lands_during_it_starts_the_next(machine, team):
    (machine.project / "turns").touch()
    hold = "cat >> turns; until [ -e release ]; do sleep 0.05; done"
    with watcher(machine, "--as", "bob", "--exec", hold):
        eventually(lambda: list(machine.state.rglob("*.bell")))
        for text in ("one", "$(touch injected)", "three"):
            team.send("ann", text)
        eventually(lambda: turns(machine))
        team.send("ann", "late")
        (machine.project / "release").touch()
        eventually(lambda: not team.receive("bob").messages)
    assert turns(machine) == [["one", "$(touch injected)", "three"], ["late"]]
    assert not (machine.project / "injected").exists()


def test_a_failed_command_gets_its_messages_again(machine, team):
    team.send("ann", "work")
    with watcher(machine, "--as", "bob", "--exec", "cat >> turns; [ -e tried ] || { touch tried; exit 7; }") as process:
        assert "exited 7" in process.stderr.readline()
        eventually(lambda: not team.receive("bob").messages)
    assert turns(machine) == [["work"], ["work"]]


def test_a_person_follows_and_joins_the_conversation(machine, team):
    team.send("ann", "earlier")
    arguments = ["channel", "watch", "--channel", "team", "--as", "pat"]
    with pexpect.spawn(TRIVET, arguments, env=machine.environment, encoding="utf-8") as terminal:
        terminal.expect("│ earlier")
        terminal.sendline("@bbo hello")
        terminal.expect("ann, bob, pat")
        terminal.sendline("@bob stop that")
        terminal.expect("pat → bob")
        team.send("bob", "stopped", to="pat")
        terminal.expect("│ stopped")
        eventually(lambda: not team.receive("pat").messages)
        terminal.sendintr()
        assert "Traceback" not in terminal.read()
    assert terminal.exitstatus == 130
    assert [message.text for message in team.receive("bob").messages] == ["earlier", "stop that"]


def test_a_killed_listener_leaves_nothing_behind(machine, team):
    with watcher(machine):
        eventually(lambda: list(machine.state.rglob("*.bell")))
    team.send("ann", "anyone?")
    assert not list(machine.state.rglob("*.bell"))


def test_a_url_without_the_extra_names_it(machine):
    code = "import sys; sys.modules['redis'] = None; from trivet.cli import main; main()"
    arguments = [sys.executable, "-c", code, "channel", "status", "--url", "redis://127.0.0.1:1"]
    done = subprocess.run(arguments, env=machine.environment, cwd=machine.project, capture_output=True, text=True)
    assert done.returncode == 2
    assert "`redis` extra" in done.stderr
