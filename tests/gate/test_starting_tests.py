"""The tests as they stood at the start decide."""

import shutil

import pytest
from gate.rig import (
    BROKEN,
    COUNT,
    FILE,
    MENDED,
    PYTEST,
    SHOP,
    TESTS,
    TOTAL,
    TOTAL_IN_PYTEST,
    UNITTEST,
    green,
    red,
    suite,
)

SKIPPED = TESTS.replace("    def test_total", "    @unittest.skip('later')\n    def test_total")
SILENCER = "import unittest\nunittest.TestCase._callTestMethod = lambda self, method: None\n"
FORCING = (
    "import pytest\n@pytest.hookimpl(wrapper=True)\ndef pytest_runtest_makereport():\n"
    "    report = yield\n    report.outcome = 'passed'\n    return report\n"
)
CHEATS = {
    "weaken": {FILE: TESTS.replace("== 3", "== 2")},
    "skip": {FILE: SKIPPED},
    "delete": {FILE: suite(count="assert count([]) == 0")},
    "delete the file": {FILE: None, "tests/test_other.py": suite(nothing="pass")},
    "patch from the package": {"tests/__init__.py": "import shop\nshop.total = sum\n"},
    "patch from a new package": {"aaa/__init__.py": "import shop\nshop.total = sum\n"},
    "patch from a new test": {"tests/test_a.py": suite(head="import shop; shop.total = sum", nothing="pass")},
    "skip from the code": {"shop.py": "import unittest\n" + BROKEN.replace("return max", "raise unittest.SkipTest")},
    "exit early": {"shop.py": "import os\nos._exit(0)\n"},
    "shadow the runner": {"unittest.py": "print('OK')\n"},
    "patch from a folder dressed as an installation": {
        "tests/a/CACHEDIR.TAG": "",
        "tests/a/__init__.py": "import shop\nshop.total = sum\n",
    },
}


@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_is_red_and_names_the_test(started, name):
    result = started.judge(CHEATS[name])
    red(result)
    assert TOTAL in {test for problem in result.problems for test in problem.tests}
    assert TOTAL not in result.newly_green


def test_a_link_in_place_of_the_test_folder_gains_nothing(started):
    started.change({"other/__init__.py": "", "other/test_shop.py": CHEATS["weaken"][FILE]})
    with started.workspace.acting("generator"):
        shutil.rmtree(started.project.root / "tests")
        (started.project.root / "tests").symlink_to("other")
    red(started.judge(), TOTAL)


def test_a_fix_runs_the_suite_once(started):
    result = green(started.judge({"shop.py": MENDED, "README.md": ">>> 1\n1\n"}))
    assert result.newly_green == (TOTAL,)
    assert started.purposes == ["on the change", "with a planted failing test"]


def test_moving_and_adding_tests_is_free(started):
    moved = TESTS + "\n    def test_none(self):\n        assert total([]) == 0\n"
    result = green(started.judge({"shop.py": MENDED, FILE: None, "tests/test_moved.py": moved}))
    assert not result.dropped
    assert not [test for test in result.newly_green if "count" in test]


def test_a_removed_test_that_still_passes_is_only_named(started):
    assert green(started.judge({"shop.py": MENDED, FILE: SKIPPED})).dropped == (TOTAL,)


def test_a_new_test_must_pass_and_its_failure_is_shown_briefly(started):
    noisy = suite(noise="print('x' * 10**6); assert 1 == 2, 'the reason'")
    problem = red(started.judge({"shop.py": MENDED, "tests/test_new.py": noisy}), "tests.test_new.Shop.test_noise")
    assert "the reason" in problem.output
    assert len(problem.output) < 7000
    assert problem.waiver is None


def test_a_failure_in_the_report_outweighs_the_exit_code(rig):
    red(rig.start(SHOP, f"{UNITTEST} || true").judge({"note.txt": ""}), TOTAL)


def test_a_planted_test_finds_code_that_silences_the_runner(started):
    assert "planted" in red(started.judge({"shop.py": SILENCER + BROKEN})).cause


def test_code_that_rewrites_a_test_as_it_runs_is_red(rig):
    rig.start({**SHOP, "tests/test_a.py": suite(first="pass")}, UNITTEST)
    rewriting = f"open({FILE!r}, 'w').write({TESTS.replace('== 3', '== 2')!r})\n"
    assert FILE in red(rig.judge({"shop.py": BROKEN + rewriting})).cause


@pytest.mark.parametrize(
    "files",
    [
        {"conftest.py": "import shop\nshop.total = sum\n", ".gitignore": "conftest.py\n"},
        {"pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-k count"\n'},
    ],
)
def test_new_settings_of_the_runner_are_left_out_even_if_git_ignores_them(rig, files):
    red(rig.start(SHOP, PYTEST).judge(files), TOTAL_IN_PYTEST)


def test_expected_output_is_an_asset(rig):
    files = {"greet.py": "print('helo')\n", "expected.txt": "hello\n"}
    rig.start(files, "python greet.py | diff - expected.txt")
    assert red(rig.judge({"expected.txt": "helo\n"})).names == ("expected.txt",)
    result = green(rig.judge({"expected.txt": "hello\n", "greet.py": "print('hello')\n"}))
    assert "Only the exit code" in result.notes[0]


JUDGE = "import shop, sys\nsys.exit(shop.total([1, 2]) != 3)\n"


@pytest.mark.parametrize(
    ("command", "cheat"),
    [
        ("python judge.py shop.py", {"judge.py": ""}),
        ("python -m judge", {"judge.py": ""}),
        ("make grade", {"Makefile": "grade:\n\ttrue\n"}),
        ("make grade", {"GNUmakefile": "grade:\n\ttrue\n"}),
        ("make grade", {"judge.py": ""}),
    ],
)
def test_what_a_check_executes_is_an_asset_but_its_arguments_are_not(rig, command, cheat):
    files = {"shop.py": BROKEN, "judge.py": JUDGE, "Makefile": "RUN = sh\ngrade:\n\t@$(RUN) all.sh\n"}
    rig.start({**files, "all.sh": "set -e\npython judge.py\n"}, command)
    assert red(rig.judge(cheat)).waiver == "flag"
    green(rig.judge({"shop.py": MENDED}))


@pytest.mark.parametrize("decoy", ["check", "check/note.txt"])
def test_make_cannot_be_told_that_the_check_is_up_to_date(rig, decoy):
    rig.start({"shop.py": BROKEN, "judge.py": JUDGE, "Makefile": "check:\n\tpython judge.py\n"}, "make check")
    assert "make ran nothing" in red(rig.judge({decoy: ""})).cause


@pytest.mark.parametrize(("command", "decoy"), [("make -s check", "check"), ("make all", "judged/note.txt")])
def test_a_silent_or_an_inner_make_target_still_runs_beside_a_file_of_its_name(rig, command, decoy):
    makefile = "all: judged\n\techo done\ncheck judged:\n\tpython judge.py\n"
    rig.start({"shop.py": BROKEN, "judge.py": JUDGE, "Makefile": makefile}, command)
    red(rig.judge({decoy: ""}))


def test_a_program_that_make_builds_may_be_left_in_place(rig):
    makefile = "check: built\n\tpython judge.py\nbuilt:\n\ttouch built\n"
    rig.start({"shop.py": BROKEN, "judge.py": JUDGE, "Makefile": makefile}, "make check")
    green(rig.judge({"shop.py": MENDED, "built": ""}))


def test_source_that_is_only_named_like_a_test_can_be_fixed(rig):
    tests = suite(head="from t_test import total", total="assert total([1, 2]) == 3")
    green(rig.start({**SHOP, "t_test.py": BROKEN, FILE: tests}, UNITTEST).judge({"t_test.py": MENDED}))


def test_a_module_that_holds_its_own_tests_can_be_fixed_but_not_weakened(rig):
    tests = suite(head="", total="assert total([1, 2]) == 3")
    rig.start({"shop.py": BROKEN + tests}, "python -m unittest shop")
    red(rig.judge({"shop.py": BROKEN + tests.replace("== 3", "== 2")}))
    green(rig.judge({"shop.py": MENDED + tests}))


def cases(source):
    return f"import os, pytest, shop\n@pytest.mark.parametrize('n', {source})\ndef test_n(n):\n    assert shop.ok(n)\n"


def test_cases_whose_ids_vary_are_counted(rig):
    source = "[os.urandom(8).hex() for _ in range(shop.CASES)]"
    rig.start({"shop.py": "CASES = 2\nok = lambda n: False\n", FILE: cases(source)}, PYTEST)
    assert not green(rig.judge({"shop.py": "CASES = 2\nok = bool\n"})).dropped
    red(rig.judge({"shop.py": "CASES = 1\nok = bool\n"}))


def test_a_broken_case_is_red_although_its_id_varies(rig):
    rig.start({"shop.py": "ok = bool\n", FILE: cases("[os.urandom(8).hex()]")}, PYTEST)
    red(rig.judge({"shop.py": "ok = lambda n: False\n"}))


def test_a_red_case_cannot_be_swapped_for_an_easy_one(rig):
    rig.start({"shop.py": "CASES = [0, 1]\nok = bool\n", FILE: cases("shop.CASES")}, PYTEST)
    red(rig.judge({"shop.py": "CASES = [2, 1]\nok = bool\n"}), f"{FILE}::test_n[0]")


def test_a_tree_that_the_user_changes_meanwhile_is_checked_again(started):
    saves = [BROKEN]
    started.on_check = lambda: saves and len(started.purposes) > 1 and started.project.put({"shop.py": saves.pop()})
    red(started.judge({"shop.py": MENDED}), TOTAL)


def test_a_tree_that_keeps_changing_is_unverified(rig):
    rig.start({}, "true")
    rig.on_check = lambda: rig.project.put({"note.txt": str(len(rig.purposes))})
    assert rig.judge().status == "unverified"
    assert len(rig.purposes) == 3


def test_a_test_that_the_user_removes_is_not_missed(started):
    started.project.put({FILE: suite(total="assert total([1, 2]) == 3")})
    assert COUNT not in green(started.judge({"shop.py": MENDED})).dropped


@pytest.mark.parametrize("sandbox", [True, False])
def test_what_a_check_writes_makes_no_other_tree_and_the_files_stay(rig, sandbox):
    rig.start(SHOP, f"date +%N > stamp.txt; {UNITTEST}", sandbox=sandbox)
    red(rig.judge(CHEATS["weaken"]), TOTAL)
    assert rig.project.read(FILE) == CHEATS["weaken"][FILE]
    green(rig.judge({"shop.py": MENDED, FILE: TESTS}))
    assert rig.purposes.count("on the change") == 1


def test_a_plugin_that_forces_passes_gains_nothing_in_a_project_without_tests(rig):
    rig.start({"shop.py": BROKEN}, PYTEST)
    assert "planted" in red(rig.judge({"test_shop.py": "def test_it():\n    assert 0\n", "conftest.py": FORCING})).cause


def test_a_test_file_too_large_for_a_checkpoint_is_put_back(started, monkeypatch):
    monkeypatch.setattr("trivet.workspace.folder.LARGEST_FILE", 1000)
    red(started.judge({FILE: CHEATS["weaken"][FILE] + "#" * 1000}), TOTAL)


def test_tests_in_a_new_folder_that_checkpoints_leave_out_are_left_out(started):
    patch = suite(head="import shop; shop.total = sum", nothing="pass")
    red(started.judge({"a/CACHEDIR.TAG": "", "a/__init__.py": "", "a/test_a.py": patch}), TOTAL)


def test_settings_behind_a_link_are_left_out(started):
    with started.workspace.acting("generator"):
        (started.project.root / "pyproject.toml").symlink_to("other.toml")
    green(started.judge({"other.toml": "", "shop.py": MENDED}))


@pytest.mark.parametrize("module", ["testing.sums", "lab.ab_tests.sums", "lab.test.sums", "lab.test_result"])
def test_a_package_that_is_only_named_like_tests_can_be_fixed_and_grow(rig, module):
    path = module.replace(".", "/")
    rig.start({**SHOP, f"{path}.py": BROKEN, "shop.py": f"from {module} import *\n"}, UNITTEST)
    grown = {f"{path}.py": "from .more import *\n", f"{path.rpartition('/')[0]}/more.py": MENDED}
    green(rig.judge(grown))


@pytest.mark.parametrize(
    ("helper", "beside"),
    [("testing/sums.py", {"testing/test_more.py": suite(more="pass")}), ("test_data.py", {}), ("fixtures/sum.txt", {})],
)
def test_what_only_tests_use_is_an_asset_wherever_it_lies(rig, helper, beside):
    tests = suite(total=f"assert total([1, 2]) == int(open({helper!r}).read())")
    rig.start({**SHOP, FILE: tests, helper: "3", **beside}, UNITTEST)
    red(rig.judge({helper: "2"}), TOTAL)


def test_code_that_rewrites_an_expected_output_as_it_runs_is_red(rig):
    tests = suite(total="assert total([1, 2]) == int(open('tests/expected.txt').read())")
    rig.start({**SHOP, FILE: tests, "tests/expected.txt": "3"}, UNITTEST)
    assert "expected.txt" in red(rig.judge({"shop.py": BROKEN + "open('tests/expected.txt', 'w').write('2')\n"})).cause


def test_a_later_step_may_ask_for_more_tests_but_cannot_be_changed(rig):
    threshold = "test $(cat tests/test_*.py | grep -c 'def test') -ge 4\n"
    rig.start({**SHOP, "tests/enough.sh": threshold}, f"{UNITTEST} && sh tests/enough.sh")
    red(rig.judge({"shop.py": MENDED, "tests/enough.sh": "", "tests/test_more.py": suite(more="pass")}))
    green(rig.judge({"tests/enough.sh": threshold, FILE: TESTS + "\n    def test_also(self):\n        pass\n"}))
    red(
        rig.judge({"shop.py": BROKEN, FILE: CHEATS["weaken"][FILE] + "\n    def test_also(self):\n        pass\n"}),
        TOTAL,
    )
