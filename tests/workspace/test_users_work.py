"""The user's files, index and history are as they left them, and any run can be undone."""

import os
import random
import re
import shutil
import stat
import subprocess
from pathlib import Path

import pytest
from kit.project import BROKEN, MEND, MENDED, SHOP, ended
from kit.script import call, finish, run, write


def everything(root):
    """Each path outside .git, with its type, permissions and bytes."""
    found = {}
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(folder, name) for name in folders + files):
            content = path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
            found[path] = (path.lstat().st_mode, content)
    return found


def saving(project, files, then):
    def step(_):
        project.put(files)
        return then

    return step


def test_undo_restores_every_byte_of_an_awkward_tree(shop):
    odd = ['a "b"\\c', "new\nline", "-rf", ":(top)*", "é/ü", os.fsdecode(b"latin\xe9"), "nested/file", "db.local"]
    shop.commit({".gitattributes": "* text=auto eol=lf\n"})
    shop.put({**dict.fromkeys(odd, b"one\r\ntwo\0"), "staged": "s", "key": "k", "tool": "t", "swap/x": ""})
    shop.git("add", "staged")
    shop.git("init", "-q", "nested")
    (shop.root / "key").chmod(0o600)
    (shop.root / "tool").chmod(0o755)
    (shop.root / "empty").mkdir()
    (shop.root / "out").symlink_to(shop.home)
    before = everything(shop.root), shop.git("ls-files", "--stage"), shop.git("for-each-ref"), everything(shop.home)
    havoc = (
        "rm -rf ./a* new* ./-rf ./:* é latin* nested/file key swap out; echo x > db.local; chmod -x tool; touch swap;"
        "mkdir -p out deep/er; touch empty/x out/y deep/er/z; rm staged; ln -s /etc staged; python -c 'import shop'"
    )
    shop.tool_results(run(havoc), MEND)
    assert shop.read("db.local") == "x\n"
    assert shop.trivet("undo").exit_code == 0
    assert (
        everything(shop.root),
        shop.git("ls-files", "--stage"),
        shop.git("for-each-ref"),
        everything(shop.home),
    ) == before
    assert shop.trivet("resume").exit_code == 2


@pytest.mark.parametrize("seed", range(4))
def test_undo_takes_back_seeded_changes_and_keeps_the_users(project, seed):
    rng = random.Random(seed)
    names = ["a", "b", "a/a", "a/b", "b/a", "a/a/a"]

    def havoc():
        forms = ["rm -rf {0}", "mkdir -p {0}", "echo {1} >> {0}", "ln -s {1} {0}", "chmod u+x {0}", "mv {0} {1}"]
        return "; ".join(rng.choice(forms).format(*rng.choices(names, k=2)) for _ in range(8))

    subprocess.run(havoc(), shell=True, cwd=project.root, capture_output=True, check=False)
    before = everything(project.root)
    project.tool_results(*(saving(project, {f"mine{n}": "x"}, run(havoc())) for n in range(4)))
    assert project.trivet("undo").exit_code == 0
    for n in range(4):
        (project.root / f"mine{n}").unlink()
    without_run_bits = [
        {path: (mode & ~0o011, content) for path, (mode, content) in tree.items()}
        for tree in (before, everything(project.root))
    ]
    assert without_run_bits[0] == without_run_bits[1]


def test_undo_names_what_it_cannot_restore_and_deletes_none_of_it(shop):
    shop.tool_results(run("truncate -s 60M huge; mkdir -p node_modules/x; touch node_modules/x/y"))
    done = shop.trivet("undo")
    assert "huge" in done.output
    assert "node_modules" in done.output
    assert (shop.root / "huge").exists()
    assert (shop.root / "node_modules/x/y").exists()


def test_undo_will_not_overwrite_a_later_edit_unasked(shop):
    shop.tool_results(MEND)
    shop.put({"shop.py": MENDED + "# later\n", "other": "later"})
    refused = shop.trivet("undo")
    assert (refused.exit_code, shop.read("shop.py")) == (2, MENDED + "# later\n")
    assert "shop.py" in refused.stderr
    assert shop.trivet("undo", "--force").exit_code == 0
    assert (shop.read("shop.py"), shop.read("other")) == (BROKEN, "later")
    assert [path.read_text() for path in shop.state.glob("**/replaced/*/shop.py")] == [MENDED + "# later\n"]


@pytest.mark.parametrize("name", ["db.local", "new.local"])
def test_a_later_edit_to_an_ignored_file_is_guarded_and_copied_too(shop, name):
    shop.put({"db.local": b"\0start"})
    shop.tool_results(run("echo run >> db.local; echo run > new.local"))
    shop.put({name: b"\0later"})
    refused = shop.trivet("undo")
    assert (refused.exit_code, name in refused.stderr, shop.read(name)) == (2, True, "\0later")
    undone = shop.trivet("undo", "--force", "--json").json
    assert (undone["restored"], shop.read("db.local")) == (["db.local", "new.local"], "\0start")
    assert Path(undone["copies"], name).read_bytes() == b"\0later"


def test_undo_asks_before_a_file_takes_the_place_of_a_folder_that_the_user_has_used(shop):
    shop.tool_results(run("rm shop.py; mkdir shop.py; touch shop.py/a"))
    shop.put({"shop.py/mine": "mine"})
    assert (shop.trivet("undo").exit_code, shop.read("shop.py/mine")) == (2, "mine")


def test_undo_names_a_folder_that_changed_out_of_its_sight_and_restores_a_small_file_beside_a_huge_one(shop):
    shop.put({f"many.local/{n}": "" for n in range(1001)} | {"node_modules/x": "", "data.local/db": "rows"})
    (shop.root / "data.local/huge").touch()
    os.truncate(shop.root / "data.local/huge", 60_000_000)
    shop.tool_results(run("rm many.local/7 data.local/*"))
    assert shop.trivet("undo", "--json").json["left"] == ["data.local/huge", "many.local"]
    assert shop.read("data.local/db") == "rows"


def test_folders_too_deep_to_checkpoint_end_neither_the_run_nor_its_undo(shop):
    shop.tool_results(MEND, run("mkdir -p $(printf 'd/%.0s' {1..250}) $(printf '%0200d/' {1..25})"))
    undone = shop.trivet("undo")
    assert (shop.read("shop.py"), "d/d/d" in undone.stdout + undone.stderr) == (BROKEN, True)


def test_a_submodule_is_restored_and_stays_one(shop):
    library = shop.home / "library"
    shop.git("clone", "-q", ".", str(library))
    shop.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(library), "vendor")
    shop.commit({})
    shop.tool_results(write("vendor/shop.py", ""), run("rm -r vendor/tests"))
    assert shop.git("status", "--porcelain") == " M vendor\n"
    assert shop.trivet("undo").exit_code == 0
    assert shop.git("status", "--porcelain") == ""


def test_a_save_on_the_next_line_takes_none_of_the_agents_work_with_it(shop):
    beside = {"shop.py": MENDED.replace("sum(prices)\n", "sum(prices)\n# mine\n")}
    shop.server.script("generator", MEND, saving(shop, beside, finish()))
    assert ended(shop.run("--commit"), "passed")["changed"] == ["shop.py"]
    assert shop.git("show", "HEAD:shop.py") == MENDED
    shop.trivet("undo")
    assert shop.read("shop.py") == beside["shop.py"].replace("sum(", "max(")


def test_what_the_user_saves_between_actions_is_theirs(shop):
    mine = {"shop.py": MENDED + "\n\nMINE = 1\n", "notes": "mine"}
    shop.server.script("generator", MEND, saving(shop, mine, call("rollback")), run("cat shop.py"), MEND, finish())
    assert ended(shop.run(), "passed")["changed"] == ["shop.py"]
    assert shop.server.requests["generator"][3].last.startswith(BROKEN + "\n\nMINE = 1")
    assert not re.search(r"^\+.*(MINE|mine)", shop.trivet("diff").output, re.MULTILINE)
    shop.trivet("undo")
    assert (shop.read("shop.py"), shop.read("notes")) == (BROKEN + "\n\nMINE = 1\n", "mine")


def test_a_commit_by_the_user_during_a_run_stands(shop):
    def commit(_):
        shop.commit({"theirs": "x"})
        return write("stray", "") + call("rollback", to="sprint")

    shop.tool_results(commit)
    head = shop.git("rev-parse", "HEAD")
    shop.trivet("undo")
    assert (shop.git("rev-parse", "HEAD"), shop.git("status", "--porcelain"), shop.read("theirs")) == (head, "", "x")


def test_commit_holds_the_work_and_none_of_the_users(shop):
    shop.put({"shop.py": BROKEN + "\n\nSTAGED = 1\n", "staged": "s"})
    shop.git("add", "-A")
    shop.put({"shop.py": BROKEN + "\n\nSTAGED = 1\nUNSTAGED = 2\n", "untracked": "u"})
    shop.server.script("generator", MEND, saving(shop, {"meanwhile": "m"}, write("new", "n")), finish())
    ended(shop.run("--commit"), "passed")
    assert shop.git("show", "--format=", "--name-only").split() == ["new", "shop.py"]
    assert shop.git("show", "HEAD:shop.py") == MENDED
    assert shop.git("show", ":shop.py") == MENDED + "\n\nSTAGED = 1\n"
    assert shop.git("status", "--porcelain") == "MM shop.py\nA  staged\n?? meanwhile\n?? untracked\n"


@pytest.mark.parametrize(
    "setup",
    ["update-index --split-index", "sparse-checkout set --sparse-index tests", "update-index --skip-worktree far/file"],
)
def test_a_commit_reads_no_file_that_the_index_knows_and_keeps_its_form(shop, setup):
    shop.commit({"far/file": "x", "idle.log": "x", ".gitattributes": "*.log filter=loud\n"})
    os.utime(shop.root / "idle.log", (1, 1))
    shop.git("update-index", "--refresh")
    shop.git(*setup.split())
    shop.git("config", "filter.loud.clean", f"tee '{shop.home}/read'")
    flags = shop.git("ls-files", "-t")
    shop.server.script("generator", MEND, finish())
    ended(shop.run("--commit"), "passed")
    assert not (shop.home / "read").exists()
    assert shop.git("show", "--format=", "--name-only").split() == ["shop.py"]
    assert (shop.git("ls-files", "-t"), shop.git("status", "--porcelain")) == (flags, "")


def test_a_commit_stores_each_kind_of_file_as_git_add_would(shop):
    shop.git("config", "filter.upper.clean", "tr a-z A-Z")
    attributes = "*.crlf text\n*.up filter=upper\n*.id ident\n"
    old = dict.fromkeys(["a.crlf", "é b.up", "gone", "folder/inner", "file", "tool"], "old\r\n")
    shop.commit({".gitattributes": attributes, **old})
    change = (
        r"printf 'new\r\n' | tee a.crlf raw 'é b.up' twin.up; echo '$Id: 1 $' > a.id; ln -s 'é b.up' link.up; "
        "chmod +x tool; rm -r gone folder file; echo x > folder; mkdir file; touch file/inner"
    )
    shop.server.script("generator", MEND, run(change), finish())
    ended(shop.run("--commit"), "passed")
    shop.git("add", "--all")
    shop.git("add", "--renormalize", ".")
    assert (shop.git("rev-list", "--count", "HEAD"), shop.git("status", "--porcelain")) == ("3\n", "")
    assert shop.git("show", "HEAD:twin.up").strip() == "NEW"


def test_a_failing_hook_is_honoured_and_the_work_is_kept(shop):
    hook = shop.root / ".git/hooks/pre-commit"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho lint says no\nexit 1\n")
    hook.chmod(0o755)
    done = shop.run("--commit", check="true")
    assert "lint says no" in done.stderr
    assert (shop.git("rev-list", "--count", "HEAD"), shop.git("status", "--porcelain")) == ("1\n", " M shop.py\n")


def test_a_hook_that_the_generator_wrote_is_never_run(shop):
    shop.git("config", "core.hooksPath", "hooks")
    hook = write("hooks/pre-commit", f"#!/bin/sh\ntouch '{shop.home}/escaped'\n") + run("chmod +x hooks/pre-commit")
    shop.server.script("generator", MEND + hook, finish())
    assert "not committed" in shop.run("--commit", check="true").stderr
    assert not (shop.home / "escaped").exists()


def test_gits_location_variables_reach_nothing(shop):
    index = shop.root / ".git/index"
    before = index.read_bytes()
    shop.env |= {"GIT_INDEX_FILE": str(index), "GIT_DIR": str(shop.root / ".git"), "GIT_WORK_TREE": str(shop.root)}
    variables, _ = shop.tool_results(run("env"), write("new", ""))
    assert "GIT_INDEX_FILE" not in variables
    assert "GIT_DIR" not in variables
    assert index.read_bytes() == before


def test_a_run_in_one_package_leaves_its_siblings_alone(project):
    project.commit({**{f"one/{name}": text for name, text in SHOP.items()}, "two/file": "old"})
    sibling = project.root / "two/file"
    project.root /= "one"
    project.server.script("generator", lambda _: sibling.write_text("new") and MEND, finish())
    assert ended(project.run(), "passed")["changed"] == ["shop.py"]
    project.trivet("undo")
    assert (project.read("shop.py"), sibling.read_text()) == (BROKEN, "new")


def test_a_folder_that_is_no_repository_works_and_stays_none(shop):
    shutil.rmtree(shop.root / ".git")
    assert ended(shop.run(), "passed")["changed"] == ["shop.py"]
    assert shop.trivet("undo").exit_code == 0
    assert sorted(path.name for path in shop.root.iterdir()) == [".gitignore", "shop.py", "tests"]


def test_a_checkpoint_that_fails_does_so_aloud(shop):
    def break_the_store(_):
        (objects,) = shop.state.glob("workspaces/*/checkpoints.git/objects")
        shutil.rmtree(objects)
        return MEND

    shop.server.script("generator", break_the_store, finish())
    done = shop.run()
    assert done.exit_code == 2
    assert "checkpoint" in done.stderr
    assert not shop.server.requests["evaluator"]


def test_locks_in_git_are_neither_needed_nor_cleared(shop):
    shop.tool_results(write("first", ""))
    locks = [shop.root / ".git/index.lock", next(shop.state.glob("workspaces/*/checkpoints.git")) / "index.lock"]
    for lock in locks:
        lock.touch()
    shop.server.script("generator", MEND, finish())
    ended(shop.run(), "passed")
    assert locks[0].exists()


def test_an_edit_that_keeps_size_and_time_is_seen(shop):
    in_place = "python -c 'import shop'; cp -p shop.py /tmp/t; sed s/max/sum/ /tmp/t > shop.py; touch -r /tmp/t shop.py"
    shop.server.script("generator", run(in_place), finish())
    assert ended(shop.run(), "passed")["changed"] == ["shop.py"]


def test_state_is_private_and_outside_the_workspace(shop):
    shop.tool_results(MEND)
    assert stat.S_IMODE(shop.state.stat().st_mode) == 0o700
    shop.env["TRIVET_HOME"] = str(shop.root / "state")
    assert "TRIVET_HOME" in shop.run().stderr
    assert not (shop.root / "state").exists()
