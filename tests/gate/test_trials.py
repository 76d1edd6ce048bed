"""Checks that models write."""

import pytest
from gate.rig import BROKEN, FILE, MENDED, PYTEST, SHOP, UNITTEST, green, red, suite


@pytest.mark.parametrize(
    ("command", "kind", "objection"),
    [
        ("true", "new", "passes already"),
        ("false", "keep", "must pass before"),
        ("python -c 'import shop; if 1: pass'", "new", "SyntaxError"),
        (f"{PYTEST} shop.py", "new", "finds no test"),
        ("echo 'open", "new", "unexpected EOF"),
        ("no-such-program --test", "new", "no program no-such-program"),
    ],
)
def test_a_check_that_cannot_serve_goes_back(rig, command, kind, objection):
    assert objection in rig.start(SHOP).trial(command, kind).objection


def test_a_check_that_hangs_goes_back(rig):
    assert "never ended" in rig.start({}).trial("sleep 60", timeout=0.2).objection


@pytest.mark.parametrize(
    ("command", "work"),
    [
        ("python -c 'import till'", {"till.py": ""}),
        ("python shop.py && python shop.py | grep ready", {"shop.py": BROKEN + "print('ready')\n"}),
        (f"grep -q test_more {FILE}", {FILE: suite(more="pass")}),
        (f"{PYTEST} {FILE}::Shop::test_more", {FILE: suite(more="pass")}),
        (f"{UNITTEST} tests.test_shop.Shop.test_more", {FILE: suite(more="pass")}),
        (f"{UNITTEST} tests.test_more", {"tests/test_more.py": suite(more="pass")}),
    ],
)
def test_a_models_check_may_await_what_the_task_creates(rig, command, work):
    rig.start(SHOP, "true").adopt(command)
    red(rig.judge({"note.txt": ""}, last_sprint=False))
    green(rig.judge(work))


def test_checks_with_one_command_share_one_run(started):
    started.adopt(UNITTEST)
    assert len(green(started.judge({"shop.py": MENDED})).results) == 2
    assert started.purposes.count("on the change") == 1
