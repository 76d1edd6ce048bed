"""Files from an earlier release, files from a later one, and a full disk."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from trials.channel_kit import Machine
from trivet.channel import Receipt
from trivet.errors import SetupError

# One conversation, as each format stored it. These files never change: a new format adds its own.
STORED = Path(__file__).with_name("stored")
FOLDER = "channels/team-ca8b22d0db83"


def assert_whole(channel):
    *numbers, keyed, verified = channel.replay().messages
    assert [(m.sender, m.to, m.text) for m in numbers] == [("ann", "bob", str(number)) for number in range(100)]
    assert (keyed.to, keyed.text) == (None, "twö\r\n二")
    assert verified.receipt == Receipt("make test", "failed", "5f2c", "1 test failed")
    assert channel.send("ann", keyed.text, key="k").id == keyed.id
    assert (channel.receive("ann").messages, channel.receive("bob").messages) == ([verified], [keyed])
    later = channel.send("ann", "later").id
    channel.acknowledge("bob", keyed.id)
    assert [message.id for message in channel.receive("bob").messages] == [later]


def restore(machine, name):
    (machine.state / FOLDER).mkdir(parents=True)
    return shutil.copyfile(STORED / name, machine.state / FOLDER / "log.db")


@pytest.mark.parametrize("name", sorted(path.name for path in STORED.glob("log-*.db")))
def test_a_stored_channel_opens_whole(machine, name):
    restore(machine, name)
    with machine.open() as channel:
        assert_whole(channel)


def test_a_newer_file_is_refused_by_name_and_left_alone(machine):
    with closing(sqlite3.connect(path := restore(machine, "log-1.db"))) as db:
        db.execute("PRAGMA user_version = 2")
    before = path.read_bytes()
    done = machine.run("channel", "send", "--channel", "team", "--as", "ann", "refused")
    assert (done.returncode, "log.db has format 2" in done.stderr, path.read_bytes()) == (2, True, before)


def fill_the_disk(disk):
    """Runs with a small file system of its own at `disk`."""

    def refused(call, *arguments):
        with pytest.raises(SetupError, match="TRIVET_HOME"):
            call(*arguments)

    machine, accepted, ballast = Machine(disk), [], disk / "ballast"
    ballast.write_bytes(bytes(1 << 20))
    with machine.open() as channel:
        channel.join("bob")
        with pytest.raises(SetupError, match=r"disk is full.*Free some space"):
            accepted.extend(channel.send("ann", str(number)).id for number in range(100_000))
        refused(channel.receive, "bob")
        refused(channel.acknowledge, "bob", accepted[0])
        refused(machine.open, "another")
    with suppress(OSError):
        (disk / "rest").write_bytes(bytes(2 << 20))
    done = machine.run("channel", "send", "--channel", "team", "--as", "ann", "refused")
    assert (done.returncode, "Free some space" in done.stderr) == (2, True), done.stderr
    ballast.unlink()
    with machine.open() as channel:
        accepted.append(channel.send("ann", "later").id)
        assert [message.id for message in channel.receive("bob").messages] == accepted


def test_a_full_disk_is_named_and_loses_nothing(tmp_path):
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", str(1300 << 10), "--tmpfs", tmp_path]
    root = {"PYTHONPATH": str(Path(__file__).parents[2])}
    subprocess.run([*small_disk, sys.executable, __file__, tmp_path], env=root, check=True)


if __name__ == "__main__":
    fill_the_disk(Path(sys.argv[1]))
