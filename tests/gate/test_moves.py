"""Old tests and builds follow the product's files, and take nothing else from the change."""

import pytest
from gate.rig import BROKEN, FILE, MENDED, TESTS, derived, green, red

from trivet.gate.assets import Assets
from trivet.gate.makefile import with_build_edits
from trivet.gate.moves import Moves
from trivet.records.checks import Check, CheckResult
from trivet.workspace.checkpoints import EMPTY_TREE, Checkpoints

BESIDE = TESTS.replace("from shop", "from .shop")


def package(name, code, tests=BESIDE):
    return {f"{name}/__init__.py": "", f"{name}/shop.py": code, f"{name}/test_shop.py": tests}


def test_tests_can_move_with_their_code_but_cannot_be_weakened_on_the_way(rig):
    rig.start(package("old", BROKEN), "python3 -m unittest")
    gone = dict.fromkeys(package("old", BROKEN))
    assert "new/test_shop.py" in green(rig.judge(gone | package("new", MENDED))).notes[0]
    red(rig.judge(package("new", BROKEN, BESIDE.replace("== 3", "== 2"))), "old.test_shop.Shop.test_total")


def test_an_import_that_an_old_test_pins_cannot_go_unasked(started):
    red(started.judge({"shop.py": None, "sums.py": MENDED, FILE: TESTS.replace("from shop", "from sums")}))


@pytest.fixture(scope="module")
def updated(tmp_path_factory):
    store = Checkpoints(tmp_path_factory.mktemp("moves") / "store")

    def updated(files, change, command="true"):
        start = derived(store, EMPTY_TREE, files)
        result = CheckResult(Check(command, "user"), 0, 0, "", {"a": "passed"})
        edits = Moves(Assets(store, result, result, start, derived(store, start, change)), result).edits()
        return {path: file and file.content.decode() for path, file in edits.items()}

    return updated


def test_a_deleted_helper_is_not_replaced_by_one_outside_the_tests(updated):
    files = {"old.py": "", "tests/same.py": "assert a == b", FILE: "from tests.same import check\n"}
    assert not updated(files, {"old.py": None, "tests/same.py": None, "lax.py": "", FILE: "from lax import check\n"})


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


def test_a_case_cannot_move_out_of_its_tests_reach(updated):
    files = {"old.py": "", "tests/test_a.py": "glob", "tests/cases/a.json": "one", "tests/cases/b.json": "two"}
    rename = {"old.py": None, "new.py": ""}
    assert not updated(files, rename | {"tests/cases/b.json": None, "tests/pending/b.json": "two"})
    moved = dict.fromkeys(files) | rename | {"tests/unit/test_a.py": "glob", "tests/unit/cases/a.json": "one"}
    assert not updated(files, moved)
    assert updated(files, moved | {"tests/unit/cases/b.json": "two"})["tests/unit/cases/b.json"] == "two"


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
        ("-Werror", "-Werror -Ilax", False),
        ("-Werror", "-Werror -lm;true", False),
        ("check: t\n", "renew:\n\t./shop > tests/a.txt\ncheck: renew t\n", False),
        ("./t", "-./t", False),
        ("./t", "./add.sh ./t", False),
        ("check: t", ".IGNORE:\nSHELL = true\ncheck: t", False),
        ("check: t", "first:\n\ttrue\ncheck: t", False),
    ],
)
def test_a_makefile_takes_only_edits_to_what_is_built(old, new, taken):
    edited = MAKEFILE.replace(old, new)
    assert with_build_edits(MAKEFILE, edited, ["add.c", "add.sh"], ["old.c"]) == (edited if taken else MAKEFILE)


@pytest.mark.parametrize(
    ("name", "text", "taken"),
    [
        ("old", "int f() {}", True),
        ("t", "int f() {}", False),
        ("test_old", "int f() {}", False),
        ("old", "int main() { return f(); }", False),
    ],
)
def test_a_makefile_loses_a_source_but_no_test(updated, name, text, taken):
    files = {"Makefile": MAKEFILE.replace("old.o", f"{name}.o"), f"{name}.c": text, "tests/t.c": ""}
    assert bool(updated(files, {"Makefile": MAKEFILE.replace(" old.o", ""), f"{name}.c": None}, "make check")) == taken
