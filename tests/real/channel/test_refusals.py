"""What a Redis server answers when it is not well, or not the kind that the channel needs."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from channel.test_calls import texts

from trials.channel_faults import texts_in_redis
from trials.channel_kit import Machine, RedisServer, eventually, free_port
from trivet.errors import SetupError
from trivet.log.redis import START, RedisStream


@pytest.fixture
def raw(server):
    with redis.Redis.from_url(server.url) as client:
        yield client


@pytest.mark.parametrize(
    ("harm", "mend", "cure"),
    [
        ("CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0", "raise maxmemory"),
        ("REPLICAOF 127.0.0.1 {unused}", "REPLICAOF NO ONE", "URL of the primary"),
        ("CONFIG SET min-replicas-to-write 1", "CONFIG SET min-replicas-to-write 0", "replicas"),
        ("ACL SETUSER default -xadd", "ACL SETUSER default +xadd", "Allow this user"),
        ("ACL SETUSER default -evalsha", "ACL SETUSER default +evalsha", "Allow this user"),
    ],
)
def test_a_refused_write_names_its_cure_and_stores_nothing(server, raw, team, harm, mend, cure):
    raw.execute_command(*harm.format(unused=free_port()).split())
    with pytest.raises(SetupError, match=cure):
        team.send("ann", "refused")
    raw.execute_command(*mend.split())
    team.send("ann", "taken")
    assert texts(team.replay()) == texts_in_redis(server.url)[0] == ["taken"]


def test_the_rights_that_the_refusal_names_are_enough(tmp_path, server, raw):
    rights = ["~trivet:*", "+@stream", "+@scripting", "+@string", "+@keyspace"]
    raw.execute_command("ACL", "SETUSER", "agent", "on", ">word", *rights)
    with Machine(tmp_path, server.url.replace("//", "//agent:word@")).open(keep=1) as channel:
        for number in range(300):
            channel.send("ann", str(number))
        assert (channel.receive("ann", wait=0.01).messages, channel.status().store) == ([], "redis")
    assert texts_in_redis(server.url)[1] < 300


def test_a_forgotten_script_is_no_outage(raw, team):
    raw.script_flush()
    team.send("ann", "one")
    assert team.outage is None


def test_a_server_that_is_busy_with_a_script_is_an_outage(server, raw, team):
    raw.config_set("lua-time-limit", 10)
    with socket.create_connection(("127.0.0.1", server.port)) as other:
        other.sendall(b'EVAL "while true do end" 0\r\n')
        with pytest.raises(redis.ResponseError, match="BUSY"):
            eventually(lambda: not raw.ping())
        team.send("ann", "meanwhile")
        assert "BUSY" in team.outage
        raw.script_kill()
        other.recv(1)
    eventually(lambda: team.status().store == "redis")
    assert texts_in_redis(server.url)[0] == ["meanwhile"]


def test_a_server_that_is_loading_is_an_outage(tmp_path):
    flags = "--key-load-delay", "20000", "--loading-process-events-interval-bytes", "1024"
    with (
        RedisServer(tmp_path / "server", "--enable-debug-command", "yes", *flags) as server,
        redis.Redis.from_url(server.url) as raw,
        Machine(tmp_path, server.url).open() as channel,
        socket.create_connection(("127.0.0.1", server.port)) as other,
    ):
        channel.join("ann")
        raw.config_set("rdbcompression", "no")
        raw.mset({str(number): "x" * 2000 for number in range(100)})
        other.sendall(b"DEBUG RELOAD\r\n")
        eventually(lambda: raw.info("persistence")["loading"])
        channel.send("ann", "meanwhile")
        assert "loading" in channel.outage
        eventually(lambda: channel.status().store == "redis")
        assert texts_in_redis(server.url)[0] == ["meanwhile"]


def test_a_wait_lasts_through_a_failover(raw, team, elsewhere):
    with ThreadPoolExecutor(1) as pool, elsewhere.open() as far:
        waiting = pool.submit(far.receive, "bob", wait=60)
        eventually(lambda: raw.info("clients")["blocked_clients"])
        raw.replicaof("127.0.0.1", free_port())
        raw.replicaof("NO", "ONE")
        team.send("ann", "after")
        assert texts(waiting.result()) == ["after"]


@pytest.mark.parametrize(
    ("flags", "database", "cause"),
    [
        (("--cluster-enabled", "yes", "--cluster-port", "{unused}"), 0, "Cluster is not supported"),
        (("--rename-command", "XRANGE", ""), 0, "6.2 or later"),
        ((), 99, "DB index"),
    ],
)
def test_the_wrong_kind_of_server_is_an_error(tmp_path, flags, database, cause):
    with (
        RedisServer(tmp_path / "server", *(flag.format(unused=free_port()) for flag in flags)) as server,
        Machine(tmp_path, f"{server.url}/{database}").open() as channel,
        pytest.raises(SetupError, match=cause),
    ):
        channel.status()


def test_a_backlog_of_large_messages_comes_in_replies_of_bounded_size(server, team, elsewhere):
    expected = [f"{number:300000}" for number in range(30)]
    for text in expected:
        team.send("ann", text)
    stream = RedisStream(server.url, "team")
    stream.connect()
    entries, complete = stream.exchange(START)
    stream.disconnect()
    assert (len(entries) < 15, complete) == (True, False)
    with elsewhere.open() as far:
        assert [message.text for message in far.follow(wait=0)] == expected


def test_a_newer_format_is_refused_by_name_and_not_refilled(raw, team, elsewhere):
    assert raw.get("trivet:{team}:format") == b"1"
    raw.flushall()
    raw.set("trivet:{team}:format", 2)
    with elsewhere.open() as newcomer:
        for channel in team, newcomer:
            with pytest.raises(SetupError, match=r"team.*has format 2.*Upgrade"):
                channel.send("ann", "refused")
    assert raw.keys() == [b"trivet:{team}:format"]
