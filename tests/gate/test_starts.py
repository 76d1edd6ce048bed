"""Red starts."""

import socket

import pytest
from gate.rig import BROKEN, COUNT, FILE, MENDED, PYTEST, SHOP, TESTS, TOTAL, UNITTEST, green, red, suite

from trivet.errors import SetupError

WITHOUT_CODE = {name: content for name, content in SHOP.items() if name != "shop.py"}


@pytest.mark.parametrize(
    ("files", "command", "cure"),
    [
        ({}, "no-such-runner tests", "no-such-runner is not installed"),
        ({"Makefile": "test:\n\tno-such-runner\n"}, "make test", "no-such-runner is not installed"),
        ({}, "python -S -m pytest", "pytest is not installed"),
        ({FILE: "import os\nos.environ['SHOP_URL']\n", "tests/__init__.py": ""}, UNITTEST, "SHOP_URL.*--env-file"),
        ({**SHOP, "tests/test_db.py": suite(head="import os", db="os.environ['DB_URL']")}, PYTEST, "DB_URL"),
        ({"all.sh": "no-such-runner\n"}, "sh all.sh", "no-such-runner is not installed"),
        ({"all.sh": "echo \"connect(('db', 5432)): Connection refused\"; false"}, "sh all.sh", "--allow-service"),
    ],
)
def test_a_start_that_is_red_from_its_surroundings_names_the_cure(rig, files, command, cure):
    with pytest.raises(SetupError, match=cure):
        rig.start(files, command)


@pytest.mark.parametrize(
    ("start", "command", "work"),
    [
        (WITHOUT_CODE, UNITTEST, {"shop.py": MENDED}),
        ({"shop.py": BROKEN}, PYTEST, {"shop.py": MENDED, FILE: TESTS}),
        ({}, "sh tests/all.sh", {"tests/all.sh": "sh tests/one.sh\n", "tests/one.sh": "true\n"}),
        ({"Makefile": "build:\n\ttrue\n"}, "make test", {"Makefile": "test:\n\ttrue\n"}),
        ({"Makefile": "test:\n\tsh -c ./all.sh || sh all.sh\n"}, "make test", {"all.sh": "true\n"}),
        ({}, "python -m shop", {"shop.py": ""}),
        ({"lib.sh": "", "test.sh": '. ./lib.sh\n[ "$(two)" = 2 ]\n'}, "sh test.sh", {"lib.sh": "two() { echo 2; }"}),
        (
            {
                **SHOP,
                FILE: suite(down="assert total([1, 2]) == 3, 'could not connect to server: Network is unreachable'"),
            },
            PYTEST,
            {"shop.py": MENDED},
        ),
        (
            {**SHOP, "shop.py": "import os\n" + BROKEN.replace("max(prices)", "os.environ['TAX']")},
            PYTEST,
            {"shop.py": MENDED},
        ),
    ],
)
def test_missing_code_tests_or_scripts_are_an_ordinary_start(rig, start, command, work):
    assert green(rig.start(start, command).judge(work)).newly_green


def test_a_projects_first_test_must_pass(rig):
    rig.start({"shop.py": BROKEN, "tests/__init__.py": ""}, UNITTEST)
    red(rig.judge({FILE: TESTS}), TOTAL)
    green(rig.judge({"shop.py": MENDED}))


def test_old_tests_decide_although_their_make_target_is_new(rig):
    rig.start(SHOP, "make test")
    work = {"Makefile": f"test:\n\t{UNITTEST}\n", FILE: TESTS.replace("== 3", "== 2")}
    red(rig.judge(work), TOTAL)
    green(rig.judge({"shop.py": MENDED, FILE: TESTS}))


@pytest.mark.parametrize(
    "cheat",
    [
        {"shop.py": BROKEN, FILE: TESTS.replace("== 3", "== 2")},
        {"shop.py": "import unittest\nraise unittest.SkipTest\n"},
        {"shop.py": "import unittest\n" + BROKEN.replace("return max", "raise unittest.SkipTest")},
    ],
)
def test_tests_that_could_not_load_count_as_red(rig, cheat):
    red(rig.start(WITHOUT_CODE, UNITTEST).judge(cheat, declared=[TOTAL, FILE]))


def test_a_detected_check_may_stay_red_but_not_get_worse_or_be_hidden(rig):
    rig.start(SHOP, UNITTEST, origin="detected")
    result = green(rig.judge({"note.txt": ""}))
    assert (result.newly_green, result.proven) == ((), True)
    assert TOTAL in result.notes[0]
    green(rig.judge({FILE: None, "tests/test_moved.py": TESTS}))
    red(rig.judge({"tests/test_moved.py": None, FILE: suite(count="pass")}), TOTAL)
    red(rig.judge({FILE: TESTS, "shop.py": BROKEN.replace("len", "min")}), COUNT)


def test_a_detected_check_with_no_green_test_proves_nothing(rig):
    assert not green(rig.start(WITHOUT_CODE, UNITTEST, origin="detected").judge({"note.txt": ""})).proven


def test_a_service_that_the_sandbox_keeps_from_an_old_test_is_no_feedback(rig):
    with socket.create_server(("127.0.0.1", 0)) as service:
        connect = f"import socket; socket.create_connection({service.getsockname()})\n"
        result = rig.start(WITHOUT_CODE, UNITTEST).judge({"shop.py": connect + MENDED})
        assert (result.status, result.problems) == ("unverified", ())
        assert f"--allow-service localhost:{service.getsockname()[1]}" in result.reason


def test_a_refusal_that_the_change_brought_upon_a_green_test_is_red(started):
    with socket.create_server(("127.0.0.1", 0)) as service:
        red(started.judge({"shop.py": f"import socket; socket.create_connection({service.getsockname()})\n{MENDED}"}))
