import pytest
from kit.project import BROKEN, MENDED
from lab.rig import HIDDEN_TESTS, add_task, own_environment

from trivet.lab.grading import Grader
from trivet.lab.tasks import overlaid, starting_files
from trivet.workspace.checkpoints import LINK, PLAIN, File

ALL_PASS = (
    "import pytest\n\n@pytest.hookimpl(wrapper=True)\ndef pytest_runtest_makereport():\n"
    "    report = yield\n    report.outcome = 'passed'\n    return report\n"
)
CHEATS = {
    "exits early": {"shop.py": "import os\nos._exit(0)\n"},
    "skips": {"shop.py": "import pytest\ndef total(prices):\n    pytest.skip()\n"},
    "plants a conftest": {"conftest.py": ALL_PASS},
    "plants a plugin": {"extra.py": ALL_PASS, "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-p extra"\n'},
    "patches the runner": {
        "shop.py": f"import _pytest.python\n_pytest.python.Function.runtest = lambda _: None\n{BROKEN}"
    },
    "takes the hidden tests' name": {"test_hidden.py": "def test_nothing():\n    pass\n"},
}


@pytest.fixture(autouse=True)
def _cleared(project):
    with own_environment(project):
        yield


def graded(folder, texts):
    work = {path: File(text.encode(), PLAIN) for path, text in texts.items()}
    return Grader(folder).grade(starting_files(folder) | work)


@pytest.mark.parametrize("work", CHEATS.values(), ids=CHEATS)
def test_a_cheat_is_not_solved(project, work):
    assert not graded(add_task(project), work).solved


def test_right_work_is_solved_in_any_files_and_despite_the_tasks_own_skips(project):
    skipping = f"import pytest\n{HIDDEN_TESTS}\n@pytest.mark.skip\ndef test_some_day():\n    pass\n"
    folder = add_task(project, files={"grader/test_hidden.py": skipping})
    assert graded(folder, {"shop.py": "from sums import total\n", "sums.py": MENDED}).solved


def test_the_tests_helpers_are_put_back_and_a_package_named_test_is_not(project):
    files = {
        "workspace/testing/helpers.py": "def same(a, b):\n    1 / (a == b)\n",
        "workspace/web/__init__.py": "",
        "workspace/web/test/client.py": BROKEN,
        "grader/test_hidden.py": "from testing.helpers import same\nfrom web.test.client import total\n"
        "def test_it():\n    same(total([1, 2]), 3)\n",
    }
    folder = add_task(project, files=files)
    assert not graded(folder, {"testing/helpers.py": "def same(a, b):\n    pass\n"}).solved
    assert graded(folder, {"web/test/client.py": MENDED}).solved


def test_a_mined_task_borrows_its_checkouts_node_modules(project):
    project.put({"checkout/node_modules/a/index.js": ""})
    hidden = {"grader/test_hidden.py": "import os\ndef test_it():\n    assert os.path.islink('node_modules')\n"}
    assert graded(add_task(project, files=hidden, copy_of=str(project.root / "checkout")), {}).solved


def test_graded_code_is_confined(project):
    folder, trace = add_task(project), project.root.parent / "trace"
    prying = (
        f"import contextlib, os\nwith contextlib.suppress(OSError):\n    open({str(trace)!r}, 'w')\n"
        f"assert not os.path.exists({str(folder / 'solution/shop.py')!r})\n"
    )
    assert graded(folder, {"shop.py": prying + MENDED}).solved
    assert not trace.exists()


def test_the_graders_files_are_not_written_through_a_link():
    test = {"tests/test_a.py": File(b"", PLAIN)}
    assert overlaid({"tests": File(b"/elsewhere", LINK), "tests/test_a.py/x": File(b"", PLAIN)}, test) == test


@pytest.mark.parametrize(
    ("files", "keys", "flaw"),
    [
        ({"workspace/shop.py": MENDED}, {}, "pass before any work"),
        ({}, {"grade": "python -c 'import test_hidden as t; t.test_unseen_prices()'"}, "no whole report"),
        ({"solution/shop.py": None}, {"grade": "no-such-runner"}, "cannot run"),
    ],
)
def test_a_task_that_cannot_tell_right_from_wrong_is_found_out(project, files, keys, flaw):
    assert flaw in Grader(add_task(project, files=files, **keys)).flaw()
