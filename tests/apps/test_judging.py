"""What counts as having run the work, what a judge leaves behind, and a run with no judge."""

from unittest import mock

import pytest
from kit.project import BROKEN, MENDED, ended
from kit.script import PROOF, finish, run, verdict, write

from trivet.log.journal import Journal

ALONE = "--without=planner", "--without=evaluator"


@pytest.mark.parametrize(
    ("command", "settled_by"),
    [
        ("cd . && grep -nE 'sum|max' shop.py 2>&1 | head -3", "reading"),
        ("git diff", "reading"),
        ("python -c 'import inspect, shop; print(inspect.getsource(shop.total))' | tail -2", "running"),
    ],
)
def test_a_command_that_only_shows_a_file_is_reading(shop, command, settled_by):
    shop.server.script("evaluator", run(command), verdict(evidence="return sum(prices)"))
    assert ended(shop.run(check="true"), "passed")["criteria"][0]["settled_by"] == settled_by


def test_what_a_judge_leaves_beyond_the_checkpoints_is_named(shop):
    shop.server.script("evaluator", run(f"mkdir node_modules; touch node_modules/data; {PROOF}"), verdict())
    notes = ended(shop.run("--no-sandbox", check="true"), "passed")["notes"]
    assert [note for note in notes if "stay as they are: node_modules" in note]


def test_a_verdict_is_weighed_without_going_through_the_journal(shop):
    scans = []

    def judging(request):
        scans.append(scan.call_count)
        return verdict(evidence="never seen") if request.results else run(PROOF)

    shop.server.script("evaluator", judging)
    with mock.patch.object(Journal, "__iter__", autospec=True, side_effect=Journal.__iter__) as scan:
        ended(shop.run(check="true"), "unverified")
    assert scans[2:] == scans[:1] * len(scans[2:]) != []


def test_with_no_judge_tests_that_are_still_red_go_back_to_the_generator(shop):
    wrong = write("shop.py", BROKEN.replace("max(prices)", "700 + 77"))
    shop.server.script("generator", wrong + finish(), write("shop.py", MENDED) + finish())
    assert ended(shop.run(*ALONE, check=None, rounds=3), "passed")["rounds"] == 2
    assert "777 == 3" in shop.server.requests["generator"][1].last


def test_with_no_judge_rounds_that_turn_nothing_green_fail(shop):
    shop.server.script("generator", write("shop.py", BROKEN + "# fixed\n") + finish())
    assert "Still red: tests/test_shop.py::test_total" in ended(shop.run(*ALONE, check=None), "failed")["reason"]
