"""What one sprint owes to the next."""

from gate.rig import BROKEN, FILE, MENDED, SHOP, TESTS, TOTAL, TOTAL_IN_PYTEST, green, red


def test_a_users_check_may_stay_red_until_the_last_sprint(started):
    started.advance(started.judge({"note.txt": ""}, last_sprint=False))
    red(started.judge(), TOTAL)
    green(started.judge({"shop.py": MENDED}))


def test_a_red_test_cannot_be_bent_in_one_sprint_and_met_in_the_next(started):
    started.advance(started.judge({FILE: TESTS.replace("== 3", "== 1")}, last_sprint=False))
    red(started.judge({"shop.py": BROKEN.replace("max", "min")}), TOTAL)


def test_the_first_tests_of_a_project_without_checks_must_pass(rig):
    rig.start({})
    red(rig.judge(SHOP, last_sprint=False), TOTAL_IN_PYTEST)
    assert TOTAL_IN_PYTEST in green(rig.judge({"shop.py": MENDED})).newly_green


def test_a_sprints_tests_are_detected_and_protected_in_the_next(rig):
    rig.start({})
    rig.advance(rig.judge({**SHOP, "shop.py": MENDED}, last_sprint=False))
    red(rig.judge({"shop.py": BROKEN, FILE: TESTS.replace("== 3", "== 2")}), TOTAL_IN_PYTEST)
