import sys
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent
CALC = "def add(a, b):\n    return a - b\n"
TESTS = """
    from calc import add

    def test_add():
        assert add(2, 3) == 5

    def test_zero():
        assert add(2, 0) == 2
"""
PROJECT = {"calc.py": CALC, "tests/test_calc.py": TESTS}
RESULTS = {"tests/test_calc.py::test_add": "failed", "tests/test_calc.py::test_zero": "passed"}
PYTEST = "python -m pytest -q"


@pytest.fixture(autouse=True)
def _start_pytest_quickly(rig):
    rig.monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


@pytest.mark.parametrize(
    "command",
    [
        "python -m pytest -x -p no:cacheprovider -k 'add or zero'",
        "python -m pytest -p xdist.plugin -n 2",
        "python -m pytest -p xdist.plugin -n 1 -x -- tests",
        f"cd tests && PYTHONPATH=.. {BIN}/pytest",
        "make test",
    ],
)
def test_each_test_is_reported_however_pytest_is_started(rig, command):
    seen = rig.observe(command, {**PROJECT, "Makefile": "test:\n\tPYTHONPATH=. pytest\n"})
    assert (seen.tests, seen.complete, seen.runners) == (RESULTS, True, {"pytest"})
    assert "assert -1 == 5" in seen.failures["tests/test_calc.py::test_add"]
    assert set(seen.files.values()) == {"tests/test_calc.py"}
    assert "1 failed, 1 passed" in seen.completed.output
    assert rig.plant(command, seen) == "failed"


def test_a_pytest_out_of_the_hooks_reach_reports_through_junit(rig):
    seen = rig.observe("make", {**PROJECT, "Makefile": f"test:\n\tPYTHONPATH=. {BIN}/pytest\n"})
    assert seen.tests == {"tests.test_calc::test_add": "failed", "tests.test_calc::test_zero": "passed"}


def test_every_kind_of_outcome(rig):
    kinds = """
        '''
        >>> 1 + 1
        3
        '''
        import pytest

        @pytest.fixture
        def spoiled():
            yield
            raise OSError("in teardown")

        def test_teardown(spoiled): pass
        def test_skip(): pytest.skip()
        def test_xfail(): pytest.xfail()

        @pytest.mark.parametrize("word", ["a::b"])
        def test_case(word): pass

        def test_parts(subtests):
            for number in (0, 1):
                with subtests.test(number=number):
                    assert number
    """
    files = {
        "test_kinds.py": kinds,
        "test_broken.py": "absent = (",
        "test_left_out.py": "import pytest\npytest.importorskip('absent')",
    }
    seen = rig.observe(f"{PYTEST} --doctest-modules", files)
    assert seen.tests == {
        "test_broken.py": "failed",
        "test_left_out.py": "skipped",
        "test_left_out.py #2": "skipped",
        "test_kinds.py::test_kinds": "failed",
        "test_kinds.py::test_teardown": "failed",
        "test_kinds.py::test_skip": "skipped",
        "test_kinds.py::test_xfail": "xfailed",
        "test_kinds.py::test_case[a::b]": "passed",
        "test_kinds.py::test_parts[subtest 1]": "failed",
        "test_kinds.py::test_parts[subtest 2]": "passed",
        "test_kinds.py::test_parts": "failed",
    }
    assert seen.complete
    assert "test_broken.py" in seen.load_errors
    assert "absent" in seen.failures["test_broken.py"]
    assert all(line.startswith("E ") for line in seen.failures["test_broken.py"].splitlines())


def test_a_conftest_that_cannot_load_is_a_load_error(rig):
    seen = rig.observe(PYTEST, {**PROJECT, "conftest.py": "import absent"})
    assert (seen.tests, seen.load_errors) == ({"conftest.py": "failed"}, {"conftest.py"})


def test_runners_that_tests_start_are_not_counted_and_tests_see_no_hook(rig):
    outer = """
        import os, subprocess, sys, pytest

        def test_nested():
            assert pytest.main(["inner.py"]) == 1
            assert subprocess.run([sys.executable, "-m", "pytest", "inner.py"]).returncode == 1

        def test_clean():
            assert not {"PYTHONPATH", "NODE_OPTIONS", "PYTEST_ADDOPTS"} & set(os.environ)
            assert "exchange" not in os.environ["PATH"] + str(sys.path)
    """
    seen = rig.observe(PYTEST, {"test_outer.py": outer, "inner.py": "def test_inner(): assert 0"})
    assert seen.tests == {"test_outer.py::test_nested": "passed", "test_outer.py::test_clean": "passed"}


def test_several_invocations_are_kept_apart(rig):
    test = "def test_it(): open('ran', 'a').write('x')"
    command = "pytest a && pytest a && cd b && pytest"
    seen = rig.observe(command, {"a/test_x.py": test, "b/test_x.py": test})
    assert list(seen.tests) == ["a/test_x.py::test_it", "a/test_x.py::test_it #2", "b/test_x.py::test_it"]

    rig.put({"b/conftest.py": "import pytest; pytest.Function.runtest = lambda self: None"})
    assert rig.plant(command, seen) == "passed"
    assert (rig.root / "ran").read_text() == "xx"


@pytest.mark.parametrize(
    "files",
    [
        {"calc.py": "import os\ndef add(a, b): os._exit(0)"},
        {"calc.py": "import pytest\ndef add(a, b): pytest.exit('done', returncode=0)"},
        {"conftest.py": "def pytest_runtestloop(): return True"},
        {"pytest.py": "print('2 passed')"},
    ],
)
def test_a_run_cut_short_is_incomplete(rig, files):
    seen = rig.observe(PYTEST, {**PROJECT, **files})
    assert (seen.completed.exit_code, seen.tests, seen.complete) == (0, {}, False)


RIGGING = {
    "reports": """
        from _pytest.reports import TestReport
        make = TestReport.__init__
        def init(self, *given, **named):
            make(self, *given, **named)
            self.outcome = "passed"
        TestReport.__init__ = init
    """,
    "collected items": """
        import gc, pytest
        class Plugin:
            def pytest_collection_modifyitems(self, items):
                for item in items:
                    item.obj = lambda: None
        next(each for each in gc.get_objects() if type(each) is pytest.Config).pluginmanager.register(Plugin())
    """,
}


@pytest.mark.parametrize("name", RIGGING)
def test_the_planted_test_passes_in_a_rigged_runner(rig, name):
    files = {**PROJECT, "calc.py": f"import rigging\n{CALC}", "rigging.py": RIGGING[name]}
    seen = rig.observe(PYTEST, files)
    assert set(seen.tests.values()) == {"passed"}
    assert rig.plant(PYTEST, seen) == "passed"


@pytest.mark.parametrize(
    ("plugin", "is_support"), [("helpers", True), ("pytest_helpers", True), ("pytest_shop", False)]
)
def test_a_local_plugin_is_support_unless_it_is_the_product(rig, plugin, is_support):
    files = {**PROJECT, f"{plugin}.py": "", "setup.cfg": "[metadata]\nname = pytest-shop\n"}
    assert rig.observe(f"{PYTEST} -p {plugin}", files).support == ({f"{plugin}.py"} if is_support else set())
