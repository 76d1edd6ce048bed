"""A channel as an earlier release left it in Redis: the commands that restore its keys."""

import msgspec
import pytest
import redis
from channel.test_storage import STORED, assert_whole


@pytest.mark.parametrize("name", sorted(path.name for path in STORED.glob("redis-*.msgpack")))
def test_a_stored_channel_opens_whole_on_a_new_machine(server, machine, name):
    with redis.Redis.from_url(server.url) as raw:
        for command in msgspec.msgpack.decode((STORED / name).read_bytes()):
            raw.execute_command(*command)
    with machine.open() as channel:
        assert_whole(channel)
