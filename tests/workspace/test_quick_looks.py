"""In a large workspace a step looks only where the system has told of a change. It must find what a full look does."""

import errno
import mmap
import os
import random
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from inotify_simple import INotify
from kit.project import MEND, ended
from kit.script import finish, run

from trivet.log.journal import Journal
from trivet.records.events import Acting
from trivet.workspace.checkpoints import Checkpoints
from trivet.workspace.folder import WORTH_WATCHING, Folder
from trivet.workspace.git import GitError
from trivet.workspace.history import TICK_NANOSECONDS
from trivet.workspace.ledger import Ledger

# Each takes a file, two folders and a name. Folders may lie outside the workspace.
CHANGES = [
    "echo {name} >> {file}",
    "echo {name} > {one}/{name}",
    "chmod u+x {file}",
    "mv {file} {one}/{name}",
    "rm {file}",
    "ln -s {name} {one}/{name}",
    "mkdir {one}/{name}",
    "mkdir -p {one}/{name}/a/b && echo {name} > {one}/{name}/a/b/c",
    "rm -r {one}",
    "rm -r {one} && mkdir {one}",
    "mv {one} {other}/{name}",
    "mv {one} ../swap && mv {other} {one}; mv ../swap {other}",
    "cp -r {one} ../copy && mv -T ../copy {other}/{name}",
]


@pytest.fixture
def ledger(tmp_path, monkeypatch):
    monkeypatch.setattr("trivet.workspace.folder.WORTH_WATCHING", 1)
    monkeypatch.setattr("trivet.workspace.folder.SETTLED_NANOSECONDS", 0)
    root, folder = tmp_path / "project", tmp_path / "state/runs/1"
    for name in ("near/file", "near/other", "far/file"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("old")
    folder.mkdir(parents=True)
    with closing(Journal(folder)) as journal:
        ledger = Ledger(root, journal)
        tick()
        ledger.sync()
        ledger.sync(quick=True)
        yield ledger


def tick():
    time.sleep(2 * TICK_NANOSECONDS / 1e9)


def full_look(ledger):
    """By one that has seen nothing before."""
    return Folder(ledger.root, Checkpoints(ledger.checkpoints.folder)).snapshot()


def authors(ledger):
    return {
        who: paths for who in ("user", "generator") if (paths := ledger.history.changed_by([who], ledger.history.first))
    }


def through_a_new_link(path):
    link = path.parents[2] / "link"
    link.hardlink_to(path)
    link.write_text("new")


def through_memory(path):
    with path.open("r+b") as file:
        memory = mmap.mmap(file.fileno(), 0)
    memory[:] = b"new"
    return memory  # while it is open, no event comes


def refuse(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def overflow(root):
    with (root / "near/x").open("wb", 0) as one, (root / "near/y").open("wb", 0) as other:
        for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2 + 1):
            one.write(b"x")
            other.write(b"y")


@pytest.mark.parametrize("seed", range(4))
def test_a_quick_look_finds_what_a_full_one_does(ledger, monkeypatch, seed):
    monkeypatch.setattr("trivet.workspace.folder.SETTLED_NANOSECONDS", TICK_NANOSECONDS)
    rng = random.Random(seed)
    top = ledger.root.parent
    for path in (f"{side}/{a}/{b}/a/file" for side in ("project", "outside") for a in "abc" for b in "abc"):
        (top / path).parent.mkdir(parents=True)
        (top / path).write_text(path)
    for _ in range(30):
        paths = sorted([*ledger.root.rglob("*"), *(top / "outside").rglob("*")])
        paths = [path for path in paths if not path.is_symlink()]
        file = rng.choice([path for path in paths if path.is_file()] or [ledger.root / "new"])
        # Shallow folders are likelier, since a change to one bears on all below it.
        folders = [path for path in paths if path.is_dir()] or [ledger.root / "a"]
        one, other = rng.choices(folders, [4 ** -len(path.parts) for path in folders], k=2)
        script = rng.choice(CHANGES).format(file=file, one=one, other=other, name=rng.choice("abc"))
        subprocess.run(["bash", "-c", script], cwd=ledger.root, capture_output=True, check=False)
        assert ledger.sync(quick=True) == full_look(ledger), script


def test_a_step_lists_only_the_folder_that_changed(ledger, monkeypatch):
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(os.fstat(folder).st_ino) or scandir(folder))
    with ledger.acting("generator"):
        (ledger.root / "near/file").write_text("new")
    monkeypatch.undo()
    assert listed == [(ledger.root / "near").stat().st_ino]
    assert authors(ledger) == {"generator": {"near/file"}}


def test_a_folder_that_is_replaced_while_in_use_is_watched_anew(ledger):
    (folder := ledger.root / "empty").mkdir()
    ledger.sync(quick=True)
    held = os.open(folder, os.O_RDONLY)
    folder.rmdir()
    folder.mkdir()
    ledger.sync(quick=True)
    (folder / "new").touch()
    assert ledger.sync(quick=True) == full_look(ledger)
    os.close(held)


def test_a_write_through_a_known_hard_link_or_a_closed_map_is_found_at_once(ledger):
    (link := ledger.root.parent / "link").hardlink_to(ledger.root / "far/file")
    ledger.sync()
    link.write_text("new")
    through_memory(ledger.root / "near/file").close()
    assert ledger.sync(quick=True) == full_look(ledger)


def test_changes_are_found_after_events_were_lost(ledger):
    with ledger.acting("generator"):
        overflow(ledger.root)
        (ledger.root / "far/file").write_text("new")
    assert authors(ledger) == {"generator": {"near/x", "near/y", "far/file"}}


def test_changes_are_found_when_the_system_has_no_watches_left(ledger, monkeypatch):
    monkeypatch.setattr(INotify, "add_watch", refuse)
    for name in ("new/file", "new/other", "far/other"):
        (ledger.root / name).parent.mkdir(exist_ok=True)
        (ledger.root / name).touch()
        assert ledger.sync(quick=True) == full_look(ledger)


def test_changes_are_found_after_a_checkpoint_failed(ledger):
    (ledger.root / "far/file").write_text("new")
    objects = ledger.checkpoints.folder / "objects"
    away = objects.rename(objects.with_name("away"))
    with pytest.raises(GitError):
        ledger.sync(quick=True)
    away.rename(objects)
    assert ledger.sync(quick=True) == full_look(ledger)


def test_a_network_share_is_not_trusted_to_tell(ledger, monkeypatch):
    monkeypatch.setattr("trivet.workspace.watch.LOCAL_FILE_SYSTEMS", frozenset())
    folder = Folder(ledger.root, ledger.checkpoints)
    for _ in range(2):
        folder.snapshot(quick=True)
    through_a_new_link(ledger.root / "far/file")
    assert folder.snapshot(quick=True) == full_look(ledger)


@pytest.mark.parametrize("write", [through_a_new_link, through_memory])
@pytest.mark.parametrize("then", [lambda root: (root / "far/new").touch(), overflow], ids=["beside it", "overflow"])
def test_a_silent_save_is_the_users_though_found_after_a_command(ledger, write, then):
    start, _kept_open = ledger.history.first, write(ledger.root / "far/file")
    tick()
    with ledger.acting("generator") as before:
        assert before == start
        then(ledger.root)
    assert authors(ledger)["user"] == {"far/file"}
    assert "far/file" not in authors(ledger)["generator"]
    ledger.restore(start)
    assert (ledger.root / "far/file").read_text() == "new"


@pytest.mark.parametrize("write", [through_a_new_link, through_memory])
def test_a_silent_write_is_the_agents_though_found_between_commands(ledger, write):
    with ledger.acting("generator"):
        memory = write(ledger.root / "far/file")
    assert not authors(ledger)
    with suppress(AttributeError):
        memory.close()
    (ledger.root / "far/saved").touch()
    assert ledger.sync() == full_look(ledger)
    assert authors(ledger) == {"generator": {"far/file"}, "user": {"far/saved"}}


def test_a_silent_write_is_the_agents_though_found_after_a_kill(ledger):
    with ledger.acting("generator"):
        through_a_new_link(ledger.root / "far/file")
    assert not authors(ledger)
    tick()
    (ledger.root / "near/file").write_text("saved")
    resumed = Ledger(ledger.root, ledger.journal)
    resumed.recover()
    assert authors(resumed) == {"generator": {"far/file"}, "user": {"near/file"}}


def test_a_silent_write_is_the_agents_though_its_link_is_removed_later(ledger):
    with ledger.acting("generator"):
        through_a_new_link(ledger.root / "far/file")
    tick()
    (ledger.root.parent / "link").unlink()
    ledger.sync()
    assert authors(ledger) == {"generator": {"far/file"}}


def test_a_silent_write_is_the_agents_though_it_then_uses_up_the_watches(ledger, monkeypatch):
    with ledger.acting("generator"):
        through_a_new_link(ledger.root / "far/file")
        (ledger.root / "near/new").mkdir()
        (ledger.root / "near/new/file").touch()
        monkeypatch.setattr(INotify, "add_watch", refuse)
    tick()
    ledger.sync()
    assert authors(ledger) == {"generator": {"far/file", "near/new/file"}}


@pytest.mark.parametrize(("writer", "next_up"), [("generator", "user"), ("user", "generator")])
def test_a_silent_write_keeps_its_author_though_another_was_at_work_at_the_kill(ledger, writer, next_up):
    ledger.journal.append(Acting(writer))
    tick()
    through_a_new_link(ledger.root / "far/file")
    tick()
    ledger.journal.append(Acting(next_up))
    resumed = Ledger(ledger.root, ledger.journal)
    resumed.recover()
    assert authors(resumed) == {writer: {"far/file"}}


def test_an_announced_change_does_not_depend_on_the_clock(ledger, monkeypatch):
    now = time.time_ns()
    monkeypatch.setattr(time, "time_ns", lambda: now + 10**12)
    with ledger.acting("generator"):
        (ledger.root / "far/file").write_text("new")
    assert authors(ledger) == {"generator": {"far/file"}}


def test_a_run_in_a_large_workspace_counts_a_write_through_a_hard_link_as_the_agents(shop):
    shop.put({f"bulk/{number}": "" for number in range(WORTH_WATCHING)} | {"notes/file": "old"})
    sly = "ln notes/file bulk/link; echo new > bulk/link; rm bulk/link"
    shop.server.script("generator", run("sleep 2"), run(sly), MEND, finish())
    assert ended(shop.run(), "passed")["changed"] == ["notes/file", "shop.py"]


def test_later_writes_through_a_map_that_a_background_process_holds_are_seen(shop):
    holder = """
import mmap, os, time
with open("data", "r+b") as file:
    memory = mmap.mmap(file.fileno(), 0)
memory[:] = b"old"
open("/tmp/mapped", "w").close()
while not os.path.exists("/tmp/go"):
    time.sleep(0.05)
memory[:] = b"new"
open("/tmp/written", "w").close()
"""
    shop.put({"data": "old", "holder.py": holder})
    first = "python holder.py & until test -e /tmp/mapped; do sleep 0.05; done; sleep 2"
    second = "touch /tmp/go; until test -e /tmp/written; do sleep 0.05; done"
    shop.server.script("generator", run(first), run(second), MEND, finish())
    assert ended(shop.run(), "passed")["changed"] == ["data", "shop.py"]
