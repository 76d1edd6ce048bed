"""The user's git settings change no answer, and a failure of git is never taken for one."""

import os
import zlib
from contextlib import closing

import pytest
from kit.project import BROKEN, MENDED

from trivet.log.journal import Journal
from trivet.workspace.checkpoints import EMPTY_TREE, PLAIN, Checkpoints, Entry, File
from trivet.workspace.commit import commit_work
from trivet.workspace.git import Git, GitError
from trivet.workspace.ledger import Ledger
from trivet.workspace.merge import merge
from trivet.workspace.scan import Scanner


@pytest.fixture(autouse=True)
def _at_home(project, monkeypatch):
    monkeypatch.setattr(os, "environ", project.env)


@pytest.fixture
def store(tmp_path):
    return Checkpoints(tmp_path / "store")


def commit(project, change, message="Work"):
    (folder := project.state / "workspace/runs/run").mkdir(parents=True)
    with closing(Journal(folder)) as journal:
        ledger = Ledger(project.root, journal)
        start = ledger.sync()
        change()
        commit_work(ledger, start, ledger.sync(), message)


@pytest.mark.parametrize(
    "variables",
    [
        {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "color.ui", "GIT_CONFIG_VALUE_0": "always"},
        {"GIT_CONFIG_PARAMETERS": "'color.ui=always' 'diff.interHunkContext=9' 'core.bigFileThreshold=1'"},
        {"GIT_DIFF_OPTS": "--unified=3"},
        {"GIT_ICASE_PATHSPECS": "1"},
    ],
)
def test_merges_and_patches_ignore_the_users_settings(project, tmp_path, variables):
    (project.home / ".config/git").mkdir(parents=True)
    (project.home / ".config/git/attributes").write_text("* -diff\n")
    project.env |= variables
    store = Checkpoints(tmp_path / "store")
    base, ours, theirs = (File(text, PLAIN) for text in (b"a\nb\nc\n", b"x\nb\nz\n", b"a\ny\nc\n"))
    assert merge(store, base, ours, theirs, favour_theirs=False).content == b"x\ny\nz\n"
    tree = store.derive(EMPTY_TREE, {"file": base})
    assert b"+a\n+b\n" in store.patch(EMPTY_TREE, tree)
    assert store.read(tree, "file") == base


def test_a_damaged_file_is_not_loaded_in_part(store):
    file = File(os.urandom(100_000), PLAIN)
    (folder := store.folder / "objects" / file.entry.id[:2]).mkdir()
    (folder / file.entry.id[2:]).write_bytes(zlib.compress(b"blob 100000\0" + file.content)[:50_000])
    with pytest.raises(GitError, match="have lost"):
        list(store.load([Entry(PLAIN, file.entry.id)]))


@pytest.mark.parametrize("variable", ["GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"])
def test_ignore_rules_hold_past_a_link_and_whatever_paths_are_set_to_mean(shop, store, variable):
    shop.env[variable] = "1"
    for name in ("link", "link.local"):
        (shop.root / name).symlink_to("tests")
    asked = ["link/a", "link.local/a/b", "shop.py", "secrets.local"]
    assert Scanner(shop.root, store.folder).ignored(iter(asked)) == {"link.local/a/b", "secrets.local"}


def test_ignore_rules_that_cannot_be_asked_are_an_error(shop, store):
    scanner = Scanner(shop.root, store.folder)
    shop.put({".git/config": "[unclosed"})
    with pytest.raises(GitError, match="bad config"):
        scanner.ignored(["secrets.local"])


@pytest.mark.parametrize(
    "rule", [{".git/info/attributes": "* text=auto\n"}, {".git/config": "[core]\nautocrlf=true\n"}]
)
def test_a_file_committed_with_crlf_keeps_it(project, rule):
    broken, mended = (text.replace("\n", "\r\n") for text in (BROKEN, MENDED))
    project.commit({"shop.py": broken, "unix": "old\n"})
    project.put({**rule, "unix": "old\r\n", "shop.py": broken + "MINE = 1\r\n"})
    commit(project, lambda: project.put({"shop.py": mended + "MINE = 1\r\n", "unix": "new\r\n"}))
    assert Git(project.root)("show", "HEAD:shop.py", "HEAD:unix") == f"{mended}new\n".encode()


def test_a_commit_keeps_the_modes_that_the_file_system_cannot(project):
    project.put({"plain": "", "tool": ""})
    (project.root / "tool").chmod(0o755)
    (project.root / "link").symlink_to("plain")
    project.commit({})
    for setting, value in (("core.fileMode", "false"), ("core.symlinks", "false"), ("commit.cleanup", "strip")):
        project.git("config", setting, value)
    (project.root / "link").unlink()
    project.put({"link": "plain"})

    def change():
        for name in ("link", "new", "plain", "tool"):
            project.put({name: "changed"})
            (project.root / name).chmod(0o755)

    commit(project, change, "#12 is mended")
    modes = [row.split()[0] for row in project.git("ls-tree", "HEAD").splitlines()]
    assert modes == ["120000", "100644", "100644", "100755"]
    assert (project.git("status", "--porcelain"), project.git("log", "-1", "--format=%s")) == ("", "#12 is mended\n")


def test_an_old_git_is_named_by_doctor_and_when_it_fails(project, tmp_path):
    (tmp_path / "git").write_text('#!/bin/sh\n[ "$3" = --version ] && echo git version 2.25.1 || exit 129\n')
    (tmp_path / "git").chmod(0o755)
    project.env["PATH"] = f"{tmp_path}:{project.env['PATH']}"
    with pytest.raises(GitError, match=r"2\.25\.1.*2\.32 or later"):
        Checkpoints(tmp_path / "store")
    assert "2.32 or later" in " ".join(project.trivet("doctor").output.split())


@pytest.mark.parametrize(
    "commands",
    [
        ["config splitIndex.sharedIndexExpire now", "config core.splitIndex true", "update-index --split-index"],
        ["config splitIndex.sharedIndexExpire now", "update-index --split-index", "add notes"],
        ["rm --cached empty", "add --intent-to-add empty"],
        ["update-index --chmod=+x notes", "update-index --assume-unchanged notes"],
    ],
)
def test_a_commit_takes_nothing_from_the_users_index_and_leaves_it_whole(project, commands):
    project.commit({"shop.py": BROKEN, "notes": "old", "empty": ""})
    project.put({"notes": "mine"})
    for command in commands:
        project.git(*command.split())
    staged = project.git("ls-files", "-v", "--stage", "notes", "empty")
    commit(project, lambda: project.put({"shop.py": MENDED}))
    assert project.git("show", "--format=", "--name-only").split() == ["shop.py"]
    assert project.git("ls-files", "-v", "--stage", "notes", "empty") == staged
