"""A store that cannot be used says so, however early git dies. So does a folder too large to store."""

import os
import random
import shutil

import pytest

from trivet.errors import SetupError
from trivet.workspace.checkpoints import EMPTY_FOLDER, EMPTY_TREE, PLAIN, Checkpoints, File
from trivet.workspace.folder import Folder
from trivet.workspace.git import GitError


@pytest.mark.parametrize("limit", ["MOST_FILES", "MOST_BYTES"])
def test_a_folder_past_a_limit_is_refused_at_the_start_but_not_later(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(f"trivet.workspace.scan.{limit}", 2)
    (root := tmp_path / "project").mkdir()
    for name in "abc":
        (root / name).write_text(name)
    folder = Folder(root, store := Checkpoints(tmp_path / "store"))
    with pytest.raises(SetupError, match=r"too much to checkpoint.*\.gitignore"):
        folder.first_snapshot()
    assert set(store.files(folder.snapshot())) == set("abc")


def test_a_listing_is_the_same_whatever_was_listed_before(tmp_path):
    rng, store, tree = random.Random(0), Checkpoints(tmp_path / "store"), EMPTY_TREE
    names = ["a", "a/b", "a-b", "a0", "a/b/c", "é", "tab\tand\nline", os.fsdecode(b"\xe9"), "\U0001f600"]
    for _ in range(25):
        edits = [None, EMPTY_FOLDER, File(rng.randbytes(1), PLAIN)]
        tree = store.derive(tree, {name: rng.choice(edits) for name in rng.sample(names, 3)})
        assert list(store.files(tree).items()) == list(Checkpoints(store.folder).files(tree).items())


def test_a_broken_store_is_named_and_not_taken_for_a_closed_pipe(tmp_path, monkeypatch):
    store, file = Checkpoints(tmp_path / "store"), File(b"text", PLAIN)
    shutil.rmtree(store.folder / "objects")
    start = store.git.start

    def start_and_die(*arguments):
        process = start(*arguments)
        process.wait()
        return process

    monkeypatch.setattr(store.git, "start", start_and_die)
    with pytest.raises(GitError, match="could not be saved"):
        store.derive(EMPTY_TREE, {"a": file})
    with pytest.raises(GitError, match="lost the file"):
        list(store.load([file.entry]))
