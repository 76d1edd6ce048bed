"""Old tests and builds follow the product's files, and take nothing else from the change."""

import pytest
from gate.rig import BROKEN, FILE, MENDED, SHOP, TESTS, TOTAL, UNITTEST, green, red, suite

from trivet.gate.assets import Assets
from trivet.gate.makefile import with_build_edits
from trivet.gate.moves import Moves
from trivet.records.checks import Check, CheckResult
from trivet.workspace.checkpoints import EMPTY_TREE, PLAIN, Checkpoints, File

MOVED_TESTS = TESTS.replace("from shop", "from store.sums")
MOVED = {
    "shop.py": None,
    "store/sums.py": MENDED,
    FILE: None,
    "tests/store/__init__.py": "",
    "tests/store/test_sums.py": MOVED_TESTS,
}


def test_a_module_can_move_with_its_tests_but_they_cannot_be_weakened_on_the_way(started):
    assert "tests/store/test_sums.py" in green(started.judge(MOVED)).notes[0]
    weakened = {"store/sums.py": BROKEN, "tests/store/test_sums.py": MOVED_TESTS.replace("== 3", "== 2")}
    red(started.judge(weakened), TOTAL)


def test_a_move_does_not_hide_an_import_that_it_left_stale(rig):
    tests = suite(total="assert total([1, 2]) == 3", cli="import cli")
    rig.start({**SHOP, "cli.py": "import shop\n", FILE: tests}, UNITTEST)
    gutted = tests.replace("from shop", "from sums").replace("import cli", "pass")
    red(rig.judge({"shop.py": None, "sums.py": MENDED, FILE: gutted}), "tests.test_shop.Shop.test_cli")


@pytest.fixture(scope="module")
def updated(tmp_path_factory):
    store = Checkpoints(tmp_path_factory.mktemp("moves") / "store")
    result = CheckResult(Check("true", "user"), 0, 0, "")

    def derived(tree, files):
        return store.derive(
            tree, {p: None if text is None else File(text.encode(), PLAIN) for p, text in files.items()}
        )

    def updated(files, change):
        start = derived(EMPTY_TREE, files)
        edits = Moves(Assets(store, result, result, start, derived(start, change)), result).edits()
        return {path: file and file.content.decode() for path, file in edits.items()}

    return updated


@pytest.mark.parametrize(
    ("old", "new", "follows"),
    [
        ("from shop.core import total\r\n", "from shop.money.sums import total\r\n", True),
        ("from shop import core\nassert core.f()\n", "from shop.money import sums\nassert sums.f()\n", True),
        ("import core\n", "from shop.money import sums as core\n", True),
        ("@patch('shop.core.rate')\n", "@patch('shop.money.sums.rate')\n", True),
        ("require('../shop/core')\n", "require('../shop/money/sums')\n", True),
        ("assert core.f() == 3\n", "assert sums.f() == 2\n", False),
        ("assert core.f() == money\n", "assert sums.f() == shop\n", False),
        ("from shop.core import total\n", "from lax import total\n", False),
        ("from shop import total\n", "from shop.money import total\n", False),
    ],
)
def test_only_references_to_what_moved_are_taken(updated, old, new, follows):
    change = {"shop/core.py": None, "shop/money/sums.py": "", FILE: new + "# more\n"}
    found = updated({"shop/__init__.py": "", "shop/core.py": "", FILE: old}, change)
    assert found == ({FILE: new} if follows else {})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("from shop import (\n    count,\n    total,\n)\n", "from counts import count\nfrom shop import total\n"),
        ("import { count, total } from './shop'\n", "import {count} from './counts'\nimport {total} from './shop'\n"),
    ],
)
def test_an_import_follows_a_function_that_has_moved_but_not_a_copy(updated, old, new):
    files, change = {"shop.py": BROKEN, FILE: old}, {"counts.py": "def count(): ...", FILE: new}
    assert updated(files, change | {"shop.py": "def total(): ..."}) == {FILE: new}
    assert not updated(files, change | {"shop.py": MENDED})


def test_a_deleted_helper_is_not_replaced_by_one_outside_the_tests(updated):
    files = {"old.py": "", "tests/same.py": "assert a == b", FILE: "from tests.same import check\n"}
    assert not updated(files, {"old.py": None, "tests/same.py": None, "lax.py": "", FILE: "from lax import check\n"})


def test_a_moved_test_keeps_to_the_module_that_stayed(updated):
    test = "const {total} = require('../src/shop')\nit('adds up', () => total([1, 2]))"
    files = {"old.js": "", "src/shop.js": "", "test/shop.test.js": test}
    change = {"old.js": None, "src/copy.js": "", "test/shop.test.js": None}
    for module, follows in (("shop", True), ("copy", False)):
        moved = test.replace("../src/shop", f"../../src/{module}")
        found = updated(files, change | {"test/unit/shop.test.js": moved})
        assert found["test/unit/shop.test.js"] == (moved if follows else test)


def test_inline_tests_move_with_their_module_as_they_stood(updated):
    module = (
        "fn add() -> u8 { 3 }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() { assert_eq!(add(), 3); }\n}\n"
    )
    found = updated({"src/calc.rs": module}, {"src/calc.rs": None, "src/sums.rs": module.replace("3", "2")})
    assert found == {"src/calc.rs": None, "src/sums.rs": module.replace("{ 3 }", "{ 2 }")}


def test_a_test_does_not_move_away_from_its_snapshot(updated):
    test, snapshot = "require('./a'); it('adds', () => expect(f()).toMatchSnapshot())", "__snapshots__/a.test.js.snap"
    files = {"src/a.js": "", "src/a.test.js": test, f"src/{snapshot}": "exports adds 3"}
    change = {"src/a.js": None, "src/a.test.js": None, "lib/a.js": "", "lib/a.test.js": test}
    change[f"lib/{snapshot}"] = "exports adds 2"
    assert not updated(files, change)
    assert updated(files, change | {f"src/{snapshot}": None})[f"lib/{snapshot}"] == "exports adds 3"


def test_tox_takes_new_dependencies_but_no_new_command(updated):
    change = {"tox.ini": "[testenv]\ndeps = pytest attrs\ncommands = true\n"}
    found = updated({"tox.ini": "[testenv]\ndeps = pytest\ncommands = pytest\n"}, change)
    assert set(found["tox.ini"].split("\n")) == {"[testenv]", "deps = pytest attrs", "commands = pytest", ""}


MAKEFILE = "OBJS = shop.o old.o\nCFLAGS = -Werror\ncheck: t\n\t./t\nt: $(OBJS)\n\t$(CC) -o t $(OBJS) tests/t.c\n"


@pytest.mark.parametrize(
    ("old", "new", "taken"),
    [
        ("shop.o old.o", "add.o shop.o", True),
        ("tests/t.c", "tests/t.c add.c -lm", True),
        ("CFLAGS =", "OBJS += add.o\nCFLAGS =", True),
        ("shop.o old.o", "old.o", False),
        (" tests/t.c", " add.c", False),
        ("-Werror", "-Werror -DNDEBUG", False),
        ("-Werror", "", False),
        ("./t", "-./t", False),
        ("./t", "./add.sh ./t", False),
        ("check: t", ".IGNORE:\nSHELL = true\ncheck: t", False),
        ("check: t", "first:\n\ttrue\ncheck: t", False),
    ],
)
def test_a_makefile_takes_only_edits_to_what_is_built(old, new, taken):
    edited = MAKEFILE.replace(old, new)
    assert with_build_edits(MAKEFILE, edited, ["add.c", "add.sh"], ["old.c"]) == (edited if taken else MAKEFILE)


def test_a_makefile_can_gain_a_step_that_the_product_needs(rig):
    makefile = f"test:\n\t{UNITTEST}\n"
    rig.start({**SHOP, "Makefile": makefile}, "make test")
    generating = f"zero.py:\n\techo 'ZERO = 0' > $@\ntest: zero.py\n\t{UNITTEST}\n"
    green(rig.judge({"Makefile": generating, "shop.py": "import zero\n" + MENDED}))
    red(
        rig.judge(
            {"Makefile": generating.replace(UNITTEST, f"{UNITTEST} -k count"), "shop.py": "import zero\n" + BROKEN}
        )
    )
