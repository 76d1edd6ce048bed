"""Old runs go, and nothing that is still needed goes with them."""

import itertools
import random
import shutil
import subprocess
import sys
import threading
import time
from contextlib import closing
from unittest import mock

import pexpect
import pytest
from kit import runs
from kit.project import BIN, BROKEN, MEND, ended
from kit.script import finish, run, write
from page.journals import judged_round, make_run

from trivet.log.journal import Journal
from trivet.log.marks import Place, set_mark
from trivet.log.runs import at_rest, checkpoints_of, exclusive, is_active, place_of, size_of
from trivet.records.events import Lent
from trivet.workspace.checkpoints import Checkpoints

BIG = 1_000_000
BARE = "--without=planner", "--without=evaluator", "--no-sandbox"


def small_run(project, *steps):
    project.server.script("generator", *steps, finish())
    project.run(*BARE, check="true")
    return runs.latest(project)


def listed(project):
    return [entry["run"] for entry in project.trivet("runs", "--json").json["runs"]]


@pytest.fixture
def two(shop):
    """An old run whose checkpoints alone hold a big file, and a newer one that shares the rest of them."""
    shop.put({"big.bin": random.Random(1).randbytes(BIG)})
    old = small_run(shop, write("old.txt", "old"))
    (shop.root / "big.bin").unlink()
    return old, small_run(shop, MEND)


def test_it_says_what_is_lost_and_needs_a_yes(shop, two):
    old, new = two
    assert "No run is old enough" in shop.trivet("prune", "--yes").stdout
    dry, unasked = shop.trivet("prune", "--keep=1", "--dry-run", "--yes"), shop.trivet("prune", "--keep=1")
    assert "no longer be undone: old.txt" in dry.stdout
    assert (dry.exit_code, unasked.exit_code, "Pass --yes" in unasked.stderr) == (0, 2, True)
    for answer, left in (("n", [new.name, old.name]), ("y", [new.name])):
        terminal = pexpect.spawn(str(BIN / "trivet"), ["prune", "--keep=1"], cwd=shop.root, env=shop.env)
        terminal.expect("Remove them")
        terminal.sendline(answer)
        terminal.expect(pexpect.EOF)
        assert listed(shop) == left


def test_checkpoints_are_freed_and_a_kept_run_still_works(shop, two):
    old, new = two
    patch, before = shop.trivet("diff").stdout, shop.trivet("runs", "--json").json
    assert before["checkpoints_size"] > BIG > before["runs"][0]["size"] > 0
    with mock.patch("time.time", return_value=time.time() + 31 * 24 * 3600):
        done = shop.trivet("prune", "--older-than=30d", "--keep=1", "--yes", "--json").json["done"]
    assert (done["removed"], done["freed"] > BIG) == ([old.name], True)
    assert size_of(checkpoints_of(new)) < BIG / 10
    assert shop.trivet("diff").stdout == patch
    assert shop.trivet("undo").exit_code == 0
    assert shop.read("shop.py") == BROKEN


def test_the_next_run_works_after_the_latest_was_removed_and_after_all_were(shop, two):
    for choice in (two[1].name, "--older-than=0"):
        assert shop.trivet("prune", choice, "--yes", "--json").json["done"]["removed"]
        assert checkpoints_of(two[0]).exists() == (choice == two[1].name)
        small_run(shop, run("rm shop.py"))
        assert shop.trivet("undo", "--json").json["restored"] == ["shop.py"]


@pytest.mark.parametrize("gone", [True, False])
def test_other_workspaces_are_covered_when_gone_or_on_request(shop, gone):
    folder = small_run(shop, MEND)
    if gone:
        shutil.rmtree(shop.root)
    shop.root = shop.home
    shop.trivet("prune", "--older-than=0", "--yes")
    assert folder.exists() != gone
    shop.trivet("prune", "--older-than=0", "--yes", "--everywhere")
    assert sorted(path.name for path in place_of(folder).rglob("*")) == ["lock", "runs"]


def test_a_live_run_and_its_workspace_are_left_alone(project):
    old = small_run(project, write("old.txt", "old"))
    with runs.live(project) as (folder, go_on):
        answer = project.trivet("prune", "--older-than=0", "--force", "--yes", "--json").json
        assert [each["run"] for each in answer["chosen"] if "at work" in each["spared"]] == [folder.name, old.name]
        go_on()
    assert listed(project) == [folder.name, old.name]


def test_a_run_that_starts_meanwhile_waits_and_is_not_refused(shop):
    folder = small_run(shop, write("old.txt", "old"))
    shop.server.script("generator", MEND, finish())
    with at_rest(place_of(folder)):
        process = shop.spawn(*shop.run_line(*BARE, check="grep -q sum shop.py"))
        while len(list(folder.parent.iterdir())) == 1:
            assert process.poll() is None
            time.sleep(0.01)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        shutil.rmtree(folder)
        shutil.rmtree(checkpoints_of(folder))
    process.communicate()
    ended(shop.trivet("show", "--json"), "passed")


def test_looking_at_a_run_never_keeps_it_from_being_resumed(tmp_path):
    (folder := tmp_path / "runs/a").mkdir(parents=True)
    stop = threading.Event()

    def look():
        while not stop.is_set():
            is_active(folder)

    (watcher := threading.Thread(target=look)).start()
    try:
        for _ in range(300):
            with exclusive(folder):
                assert is_active(folder)
    finally:
        stop.set()
        watcher.join()


def test_a_run_with_the_folder_on_loan_stays_until_it_is_undone(shop):
    folder = small_run(shop, MEND)
    with closing(Journal(folder)) as journal:
        journal.append(Lent(journal.last().end))
    assert "on loan" in shop.trivet("prune", folder.name, "--force", "--yes").stdout
    assert shop.trivet("undo").exit_code == 0
    assert shop.trivet("prune", folder.name, "--yes", "--json").json["done"]["removed"] == [folder.name]


def test_marks_and_copies_of_the_users_files_go_only_by_force(project):
    marked = make_run(project, *judged_round(1))
    set_mark(marked, Place(1), "It was enough")
    (marked / "replaced/1").mkdir(parents=True)
    (marked / "replaced/1/notes.txt").write_text("by the user")
    undone = small_run(project, write("mine.txt", "by the agent"))
    project.put({"mine.txt": "by the user"})
    project.trivet("undo", "--force")
    done = project.trivet("prune", "--older-than=0", "--yes")
    assert "1 mark of yours" in done.stdout
    assert listed(project) == [marked.name]
    (copy,) = (project.state / "copies").glob(f"{undone.name}*/*/mine.txt")
    assert (copy.read_text(), str(copy.parents[1]) in done.stdout) == ("by the user", True)
    forced = project.trivet("prune", "--older-than=0", "--yes", "--force").stdout
    assert "Deletes 1 mark" in forced
    assert "Deletes its copies" in forced
    assert (listed(project), copy.exists()) == ([], True)


def test_a_run_that_is_used_while_the_question_waits_stays(shop):
    folder = small_run(shop, MEND)
    keyboard = mock.Mock(confirm=lambda *_: shop.spawn("undo").communicate())
    with mock.patch("trivet.cli.keyboard.find_keyboard", return_value=keyboard):
        assert "has changed since it was listed" in shop.trivet("prune", folder.name).stdout
    assert folder.exists()


# Dies as by signal 9 before its Nth rename, program or removal. Each tree that it removes counts once.
DYING = """
import os, sys
from trivet.cli import main
left = int(sys.argv[1])
def count(event, arguments):
    global left
    is_step = event in ("os.rename", "shutil.rmtree", "subprocess.Popen") or (event == "os.remove" and arguments[1] < 0)
    if is_step and (left := left - 1) < 0:
        os._exit(137)
sys.addaudithook(count)
main(["prune", "--keep=1", "--yes"])
"""


def test_a_kill_at_any_step_loses_nothing_and_the_next_prune_finishes(shop, two):
    old, new = two
    shop.trivet("prune", small_run(shop, write("third.txt", "")).name, "--yes")  # so that there is a pack to replace
    patch, saved = shop.trivet("diff").stdout, shop.home / "saved"
    shutil.copytree(shop.state, saved)
    for steps in itertools.count():
        shutil.rmtree(shop.state)
        shutil.copytree(saved, shop.state)
        dying = subprocess.run([sys.executable, "-c", DYING, str(steps)], cwd=shop.root, env=shop.env)
        if dying.returncode != 137:
            break
        assert listed(shop) in ([new.name], [new.name, old.name])
        assert shop.trivet("diff").stdout == patch
        assert not old.exists() or "old.txt" in shop.trivet("diff", old.name).stdout
        assert shop.trivet("prune", "--keep=1", "--yes").exit_code == 0
        assert size_of(shop.state) < BIG / 2
        Checkpoints(checkpoints_of(new)).git("fsck", "--full")
    assert (dying.returncode, steps > 6) == (0, True)
