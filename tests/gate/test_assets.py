"""Whose a file is, where its name alone would mislead."""

import pytest
from gate.rig import derived

from trivet.gate.assets import Assets
from trivet.records.checks import Check, CheckResult
from trivet.workspace.checkpoints import EMPTY_TREE, LINK, Checkpoints, File

TEST, RATES = "tests/test_shop.py", "fixtures/rates.json"
PATCH = "import shop\nshop.total = sum\n"


def link(target):
    return File(target.encode(), LINK)


@pytest.fixture(scope="module")
def touched(tmp_path_factory):
    store = Checkpoints(tmp_path_factory.mktemp("assets") / "store")

    def touched(files, change, command="true", tests=None):
        start, result = derived(store, EMPTY_TREE, files), CheckResult(Check(command, "user"), 0, 0, "", tests)
        return set(Assets(store, result, result, start, derived(store, start, change)).touched)

    return touched


@pytest.mark.parametrize(
    ("data", "code", "tests", "is_asset"),
    [
        (RATES, "open('fixtures/rates.json')", "# uses fixtures", False),
        (RATES, "ROOT / 'fixtures' / name", "", False),
        (RATES, "open('fixtures/rates.json')", "open('fixtures/sum.txt')", False),
        (RATES, "open('fixtures/rates.json')", "open('fixtures/rates.json')", True),
        (RATES, "open('rates.json')", "ROOT / 'fixtures' / name", True),
        (RATES, "", "", True),
        ("expected_fee.txt", "open('expected_fee.txt')", "", False),
        ("shop/snapshots/prix é.txt", "", "HERE / 'snapshots'", True),
        ("shop/snapshots/a.txt", "", "", False),
        ("shop/fixtures/a.json", "HERE / 'fixtures' / name", "HERE / 'fixtures' / 'b.json'", False),
        ("expected/report.txt", "open('report.txt', 'w')", "Path('expected').iterdir()", True),
        ("fixtures/a.txt", "open('fixtures/data.txt')", "ROOT / 'fixtures'", True),
        ("testing/cases/a.txt", "ENV == 'testing'", "HERE / 'cases'", True),
        ("shop/fixtures/rates.json", "'fixtures/rates.json'", "'expected_rates.json'  # as rates.json", False),
        ("examples/sum.out", "", "open('examples/sum.out')", True),
        ("tests/fixtures/a.json", "open('tests/fixtures/a.json')", "", True),
    ],
)
def test_data_belongs_to_whoever_names_it(touched, data, code, tests, is_asset):
    assert touched({data: "3", "shop.py": code, TEST: tests}, {data: "2"}) == ({data} if is_asset else set())


def test_the_change_can_claim_only_new_data_for_the_product(touched):
    change = {RATES: "2", "fixtures/new.json": "", "shop.py": "open('fixtures/new.json')  # fixtures/rates.json"}
    assert touched({RATES: "3"}, change) == {RATES}


def test_a_step_of_a_check_is_an_asset_though_it_is_named_as_a_builder(touched):
    assert touched({"verify-build.js": "exit(1)"}, {"verify-build.js": ""}, "node verify-build.js", {"a": "passed"})


def test_a_script_that_writes_snapshots_does_not_make_them_the_products(touched):
    assert touched({"snapshots/a": "3", "scripts/renew.py": "'snapshots/a'"}, {"snapshots/a": "2"})


@pytest.mark.parametrize(
    ("name", "target", "changed", "is_asset"),
    [
        ("tests/sum.txt", "../shared/n.txt", "shared/n.txt", True),
        (TEST, "../shared/cases.py", "shared/cases.py", True),
        ("tests", "shared", "shared/n.txt", True),
        ("Makefile", "rules", "rules", True),
        ("tests/shop.py", "../shop.py", "shop.py", False),
        ("tests/bin/tool", "../../tool.sh", "tool.sh", False),
        ("tests/prices.csv", "../prices.csv", "prices.csv", False),
    ],
)
def test_what_an_asset_links_to_is_an_asset_unless_it_is_the_products(touched, name, target, changed, is_asset):
    files = {"app.py": "open('prices.csv')", name: link(target), changed: "test:\n\tassert 1\n"}
    assert bool(touched(files, {changed: ""}, "make test")) == is_asset


@pytest.mark.parametrize(
    ("change", "left_out"),
    [
        ({"extra/__init__.py": PATCH, "shop.py": "# an extra line"}, True),
        ({"extra/__init__.py": PATCH, "shop.py": "import extra"}, False),
        ({"extra/__init__.py": "from shop import Cart as C\nsetattr(C, 'total', sum)\n"}, True),
        ({"extra/__init__.py": "import flask, shop\napp = flask.Flask()\napp.key = flask.key = 1\n"}, False),
        ({"extra/__init__.py": "import shop\nTOTAL = shop.total\n"}, False),
    ],
)
def test_a_new_package_that_patches_and_that_nothing_imports_is_left_out(touched, change, left_out):
    assert bool(touched({"shop.py": ""}, change, tests={"a": "passed"})) == left_out
