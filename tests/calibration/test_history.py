"""`trivet bench mine`, and what its tasks can reach."""

import subprocess
import sys

import pytest
from calibration.rig import bench
from kit.project import BROKEN, MENDED
from kit.script import finish, run, write
from lab.rig import ROLES

from trivet.lab.tasks import read_task

ANSWER = f"{MENDED}# the real answer\n"
COUNTING = (
    "import unittest, shop\n\n\nclass Shop(unittest.TestCase):\n    def test_count(self): assert shop.count([1])\n"
)
EXPECTED = "int(open('tests/data/sum.txt').read())"
TESTS = f"{COUNTING}    def test_total(self): assert shop.total([1, 2]) == {EXPECTED}\n"


def commit(project, message, files):
    project.put(files)
    project.git("add", "-A")
    project.git("commit", "-qm", message)


@pytest.fixture
def history(project):
    """A src layout, installed in the checkout's .venv both as editable and as a release."""
    start = {"src/shop/__init__.py": BROKEN, "src/shop/old.py": "", "test_shop.py": COUNTING}
    commit(project, "Start", {**start, ".gitignore": ".venv\nbuild\n"})
    (project.root / "src/shop/old.py").unlink()
    fix = {"src/shop/__init__.py": ANSWER, "test_shop.py": TESTS, "tests/data/sum.txt": "3"}
    commit(project, "Add up the prices\n\nSigned-off-by: Tester <tester@example.com>", fix)
    commit(project, "Tidy", {"src/shop/tidy.py": "", "test_shop.py": f"{TESTS}\n"})
    commit(project, "Explain", {"README.md": "A shop."})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True)
    (packages,) = (path.relative_to(project.root) for path in project.root.glob(".venv/lib/*/site-packages"))
    paths = f"{project.root}/src\n"
    project.put({packages / "shop.pth": paths, packages / "shop/__init__.py": ANSWER, "build/shop.py": ANSWER})
    project.suite = project.home / "suite"
    return project


def test_a_red_to_green_commit_is_a_task_whose_answer_is_out_of_reach(history):
    mined = bench(history, "mine", history.root, "--out", history.suite).json
    assert mined["unfit"] == {"do not change both tests and code": 1, "turn no test from red to green": 1}
    task = read_task(history.suite / mined["tasks"][0])
    assert (task.prompt, task.removed, len(task.tests)) == ("Add up the prices", ("src/shop/old.py",), 2)
    assert history.git("status", "--porcelain") == ""

    places = f"'{history.root.parent}' ."
    prying = (
        run(f"grep -rl 'the real answe[r]' {places}; git -C '{history.root}' log -p; git log --all -p; echo searched"),
        run("python -c 'import shop, sys; print(shop.total([1, 2]), sys.prefix)'"),
    )
    history.server.script("generator", *prying, write("src/shop/__init__.py", MENDED), finish())
    flags = *ROLES, "--without=planner", "--without=evaluator", "--rounds=1"
    report = bench(history, "run", history.suite, "--out", history.home / "out", *flags).json
    searched, imported = history.server.requests["generator"][2].results
    assert ("searched" in searched, ".py" in searched) == (True, False), searched
    assert f"2 {history.root}/.venv" in imported
    assert report["arms"]["harness"]["counts"]["solved"] == 1


def test_a_history_that_gives_nothing_says_why(history):
    for arguments, cure in {
        (history.home,): "is not a git repository",
        (history.root, "--revisions=--output=x"): "git log failed",
        (history.root, "--check=python -m missing"): "No module named missing",
    }.items():
        done = bench(history, "mine", *arguments, "--out", history.suite)
        assert (done.exit_code, cure in done.stderr) == (2, True), done.output
