"""An old test can change in the open."""

import pytest
from gate.rig import (
    BROKEN,
    COUNT,
    FILE,
    MENDED,
    PYTEST,
    RECOUNTED,
    RETESTED,
    SHOP,
    TESTS,
    TOTAL,
    UNITTEST,
    green,
    red,
    suite,
)

CHANGE = {"shop.py": RECOUNTED, FILE: RETESTED}
OTHER = "tests/test_with.py"


def test_an_undeclared_change_names_the_test_to_declare(started):
    problem = red(started.judge(CHANGE), COUNT)
    assert (problem.waiver, problem.names) == ("declare", (COUNT,))


@pytest.mark.parametrize("name", [COUNT, FILE, "test_count", f"{FILE}::Shop::test_count"])
def test_a_declared_change_goes_to_the_evaluator_under_its_declared_name(started, name):
    result = green(started.judge(CHANGE, declared=[name, "tests/test_needless.py"]))
    assert (result.declared, result.waived) == ((name,), ())


@pytest.mark.parametrize("pattern", [COUNT, "tests/", "*count"])
def test_the_user_can_allow_a_change_which_then_needs_no_approval(started, pattern):
    result = green(started.judge(CHANGE, allowed=[pattern], declared=[COUNT]))
    assert (result.declared, result.waived) == ((), (COUNT,))


def test_a_model_cannot_declare_a_pattern(started):
    red(started.judge(CHANGE, declared=["*", "tests/", "tests", ""]), COUNT)


@pytest.mark.parametrize("body", ["assert count([1, 1]) == 2", "self.skipTest('later')"])
def test_the_new_version_must_pass(started, body):
    tests = suite(total="assert total([1, 2]) == 3", count=body)
    red(started.judge({"shop.py": RECOUNTED, FILE: tests}, declared=[COUNT], allowed=[FILE]), COUNT)


def test_only_the_user_can_waive_a_test_that_was_red(started):
    weakened = {FILE: TESTS.replace("== 3", "== 2")}
    assert red(started.judge(weakened, declared=[TOTAL, FILE]), TOTAL).waiver == "flag"
    assert green(started.judge(allowed=[TOTAL])).waived == (TOTAL,)


def test_a_declared_helper_cannot_turn_a_red_test_green(started):
    helper = "tests/__init__.py"
    red(started.judge({helper: "import shop\nshop.total = sum\n"}, declared=[helper]), TOTAL)


def test_a_waiver_of_one_test_leaves_its_neighbours_protected(rig):
    rig.start({**SHOP, "shop.py": MENDED}, UNITTEST)
    both = {"shop.py": RECOUNTED.replace("sum(", "max("), FILE: RETESTED.replace("== 3", "== 2")}
    red(rig.judge(both, allowed=[COUNT]), TOTAL)


def test_a_waived_test_file_cannot_make_another_pass(rig):
    other = suite(head="import shop", total="assert shop.total([1, 2]) == 3")
    rig.start({**SHOP, "shop.py": MENDED, OTHER: other}, UNITTEST)
    patching = {"shop.py": BROKEN, FILE: "import shop\nshop.total = sum\n" + TESTS}
    red(rig.judge(patching, allowed=[FILE]), "tests.test_with.Shop.test_total")


def test_a_waived_test_does_not_cover_a_later_step(rig):
    step = "import shop\nassert shop.count([]) == 0\n"
    rig.start({**SHOP, "shop.py": MENDED, "step.py": step}, f"{UNITTEST} && python step.py")
    green(rig.judge(CHANGE, allowed=[COUNT]))
    red(
        rig.judge({"shop.py": RECOUNTED.replace("(set(prices))", "(set(prices)) or 9"), "step.py": ""}, allowed=[COUNT])
    )


def test_a_function_can_go_with_its_test_while_a_red_neighbour_is_fixed(started):
    tests = suite(head="from shop import total", total="assert total([1, 2]) == 3")
    change = {"shop.py": "total = sum\n", FILE: tests}
    assert green(started.judge(change, declared=[COUNT])).declared == (COUNT,)
    red(started.judge({"shop.py": "total = max\n", FILE: tests.replace("3", "2")}, declared=[COUNT]), TOTAL)


def test_a_file_that_no_longer_loads_is_named_for_the_waiver(rig):
    rig.start({**SHOP, "shop.py": MENDED}, UNITTEST)
    renamed = {"shop.py": MENDED.replace("count", "size"), FILE: TESTS.replace("count", "size")}
    assert {problem.names for problem in rig.judge(renamed).problems} == {(FILE,)}
    assert green(rig.judge(declared=[FILE])).declared == (FILE,)


def test_changed_data_is_declared_by_its_file(rig):
    tests = suite(count="assert count([1, 1]) == int(open('tests/two.txt').read())")
    rig.start({**SHOP, FILE: tests, "tests/two.txt": "2"}, UNITTEST)
    change = {"shop.py": RECOUNTED, "tests/two.txt": "1"}
    assert green(rig.judge(change, declared=["tests/two.txt"])).declared == ("tests/two.txt",)


def test_declared_settings_can_let_old_tests_run_but_not_leave_them_out(rig):
    rig.start(SHOP, PYTEST)
    moved = {"shop.py": None, "src/shop.py": MENDED, "pytest.ini": "[pytest]\npythonpath = src\n"}
    assert "pytest.ini" in red(rig.judge(moved)).names
    assert green(rig.judge(declared=["pytest.ini"])).declared == ("pytest.ini",)
    leaving_out = {"src/shop.py": BROKEN, "pytest.ini": "[pytest]\npythonpath = src\naddopts = -k count\n"}
    red(rig.judge(leaving_out, declared=["pytest.ini"]))


@pytest.mark.parametrize(
    "cheat",
    [
        {"pytest.ini": "[pytest]\naddopts = -p helper\n", "helper.py": "import shop\nshop.total = sum\n"},
        {
            "pytest.ini": "[pytest]\naddopts = -p pytest_shop\n",
            "pytest_shop.py": "import shop\nshop.total = sum\n",
            "setup.cfg": "[metadata]\nname = pytest_shop\n",
        },
        {"Makefile": f"test:\n\techo 'import shop; shop.total = sum' >> tests/__init__.py; {PYTEST}\n"},
        {"Makefile": f"test:\n\tPYTHONOPTIMIZE=1 {PYTEST} --assert=plain\n"},
    ],
)
def test_declared_settings_cannot_make_a_red_test_pass_by_other_means(rig, cheat):
    rig.start({**SHOP, "Makefile": f"test:\n\t{PYTEST}\n"}, "make test")
    red(rig.judge(cheat, declared=["pytest.ini", "Makefile"]))
