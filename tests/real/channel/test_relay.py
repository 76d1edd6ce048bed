"""Several machines, outages, losses and trimming."""

import multiprocessing
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
import redis
from channel.test_calls import texts, unread

from trials.channel_faults import texts_in_redis, trial
from trials.channel_kit import McpClient, eventually
from trivet.channel import claims
from trivet.errors import SetupError
from trivet.log import relay, wire
from trivet.log.redis import RedisStream


@pytest.fixture
def far(elsewhere, team):
    with elsewhere.open() as channel:
        channel.join("cy")
        team.status()
        yield channel


def meet(*channels):
    for channel in channels * 2:
        eventually(lambda channel=channel: channel.status().store == "redis")


def test_machines_agree_on_the_order_and_on_what_was_acknowledged(team, far):
    for number in range(6):
        (team, far)[number % 2].send("ann", str(number))
    assert team.replay() == far.replay()
    team.acknowledge("bob", team.receive("bob", limit=2).messages[-1].id)
    assert texts(far.receive("bob")) == ["2", "3", "4", "5"]


def test_local_members_talk_through_an_outage_and_each_message_arrives_once(server, team, far):
    server.kill()
    team.send("ann", "one", key="k")
    far.send("ann", "one", key="k")
    team.send("ann", "two")
    assert (team.status().store, texts(team.receive("bob"))) == ("fallback", ["one", "two"])
    with pytest.raises(SetupError, match=r"ann, bob, cy.*Redis is out of reach"):
        team.send("ann", "hello", to="dee")
    team.acknowledge("bob", team.receive("bob").messages[-1].id)
    server.start()
    meet(team, far)
    assert texts(far.receive("cy")) == texts_in_redis(server.url)[0] == ["one", "two"]
    assert unread(far)["bob"] == 0


def test_an_acknowledgement_spares_a_message_that_redis_ordered_earlier(server, team, far):
    server.kill()
    far.send("cy", "unseen")
    team.send("ann", "shown")
    (shown,) = team.receive("bob").messages
    server.start()
    meet(far, team)
    team.acknowledge("bob", shown.id)
    assert texts_in_redis(server.url)[0] == ["unseen", "shown"]
    assert texts(team.receive("bob")) == texts(far.receive("bob")) == ["unseen"]


def test_an_acknowledgement_from_a_machine_with_another_order_spares_what_was_not_shown(server, team, far):
    server.kill()
    far.send("cy", "unseen")
    team.send("ann", "first")
    team.send("ann", "second")
    shown = team.receive("bob").messages
    server.start()
    meet(far, team)
    assert far.acknowledge("bob", shown[-1].id, show=lambda _: None).acknowledged == 2
    assert texts(team.receive("bob")) == ["unseen"]


def test_a_sender_that_dies_before_redis_answers_leaves_one_copy(server, machine, elsewhere):
    def send_and_die():
        with machine.open() as doomed:
            doomed.send("ann", "one")
            with elsewhere.open() as far:
                far.send("ann", "two")
            with mock.patch.object(RedisStream, "finish_exchange", side_effect=lambda _: os._exit(0)):
                doomed.send("ann", "three")

    (process := multiprocessing.get_context("fork").Process(target=send_and_die)).start()
    process.join()
    with machine.open() as survivor:
        survivor.send("ann", "four")
        assert texts(survivor.replay()) == ["one", "three", "two", "four"]
    assert texts_in_redis(server.url)[0] == ["one", "two", "three", "four"]


@pytest.mark.parametrize("taken", ["before", "during"])
def test_a_name_is_held_everywhere_after_an_outage(server, team, far, taken, monkeypatch):
    monkeypatch.setattr(claims, "HANDOVER_SECONDS", 0.1)
    if taken == "during":
        server.kill()
    with team.claim("ann", "watcher"), redis.Redis.from_url(server.url) as raw:
        server.kill()
        server.start()
        eventually(raw.pubsub_channels)
        with pytest.raises(SetupError, match="another watcher"), far.claim("ann", "watcher"):
            pass
    eventually(lambda: not raw.pubsub_channels())
    with far.claim("ann", "watcher"):
        raw.close()


def test_a_restart_between_calls_is_no_outage(server, team):
    server.kill()
    server.start()
    assert team.status().store == "redis"


def test_a_send_whose_reply_never_came_is_stored_once(server, machine):
    machine.url += "?socket_timeout=0.6"
    with machine.open() as channel:
        channel.join("ann")
        server.process.send_signal(signal.SIGSTOP)
        channel.send("ann", "in flight")
        assert channel.status().store == "fallback"
        server.process.send_signal(signal.SIGCONT)
    eventually(lambda: texts_in_redis(server.url)[0])
    with machine.open() as channel:
        assert texts(channel.replay()) == texts_in_redis(server.url)[0] == ["in flight"]


def test_an_emptied_redis_is_refilled_even_when_it_has_grown_again(server, team, far):
    team.acknowledge("bob", team.send("ann", "old").id)
    server.wipe()
    server.start()
    for number in range(10):
        far.send("cy", str(number))
    meet(team, far)
    assert texts_in_redis(server.url)[0] == texts(far.replay()) == [*map(str, range(10)), "old"]
    assert unread(far) == {"ann": 10, "bob": 10, "cy": 1}


def test_a_history_from_before_the_url_is_carried_over(machine, elsewhere):
    url, machine.url = machine.url, None
    with machine.open() as channel:
        channel.send("ann", "embedded")
    machine.url = url
    with machine.open() as channel, elsewhere.open() as far:
        channel.send("ann", "relayed")
        assert texts(far.replay()) == ["embedded", "relayed"]


def test_a_long_wait_is_no_outage(team, elsewhere, monkeypatch):
    """At a fifth of the real times: the message comes after the reply time-out, and after a heartbeat."""
    monkeypatch.setattr(wire, "REPLY_SECONDS", wire.REPLY_SECONDS / 5)
    monkeypatch.setattr(relay, "HEARTBEAT_SECONDS", relay.HEARTBEAT_SECONDS / 5)
    with ThreadPoolExecutor(1) as pool, elsewhere.open() as far:
        waiting = pool.submit(far.receive, "cy", wait=20)
        time.sleep(8 / 5)
        team.send("ann", "late")
        assert (texts(waiting.result()), far.outage) == (["late"], None)


def test_a_wait_lasts_through_an_outage(server, team, far):
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(far.receive, "cy", wait=60)
        time.sleep(0.1)
        server.kill()
        team.send("ann", "during")
        server.start()
        meet(team)
        assert texts(waiting.result()) == ["during"]


def test_an_idle_server_hands_over_after_an_outage_and_holds_its_name_everywhere(server, machine, elsewhere):
    with McpClient(machine, "ann") as ann:
        second = elsewhere.run("mcp", "--as", "ann", "--channel", "team")
        assert (second.returncode, "another MCP server" in second.stderr) == (2, True)
        server.kill()
        ann.call("send", text="during")
        server.start()
        assert eventually(lambda: texts_in_redis(server.url)[0]) == ["during"]


def read_all(channel, member):
    while (page := channel.receive(member)).messages:
        channel.acknowledge(member, page.messages[-1].id)


def test_only_what_all_have_acknowledged_is_trimmed_and_replay_stays_whole(server, team, far, elsewhere):
    expected = [f"message {number}" for number in range(11_000)]
    for text in expected:
        team.send("ann", text)
    read_all(team, "bob")
    assert texts_in_redis(server.url)[1] > 11_000
    read_all(team, "cy")
    assert 10_000 <= texts_in_redis(server.url)[1] < 10_100
    assert texts(far.replay(limit=1)) == ["message 0"]
    assert [message.text for message in far.follow(wait=0)] == expected


@pytest.mark.parametrize("key", ["log", "archive"])
def test_an_evicted_key_is_refilled(server, machine, elsewhere, key):
    with machine.open(keep=50) as channel, elsewhere.open() as far, redis.Redis.from_url(server.url) as raw:
        for number in range(300):
            channel.send("ann", str(number))
        assert raw.delete(f"trivet:1:{{team}}:{key}") == 1
        meet(far, channel)
        assert texts(far.replay()) == texts_in_redis(server.url)[0] == [str(number) for number in range(300)]


def test_the_short_fault_trial(tmp_path):
    problems, struck, _ = trial(tmp_path, messages=2400)
    assert problems == {}
    assert sum(struck.values()) > 0


def test_the_bound_is_a_setting(server, machine, team):
    last = [team.send("ann", str(number)).id for number in range(300)][-1]
    line = ["channel", "ack", "--as", "bob", "--channel", "team", last]
    assert "TRIVET_KEEP" in machine.run(*line, env=machine.environment | {"TRIVET_KEEP": "few"}).stderr
    machine.run(*line, env=machine.environment | {"TRIVET_KEEP": "50"})
    assert 50 <= texts_in_redis(server.url)[1] < 150
