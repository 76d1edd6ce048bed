"""A short form of trials/kills.py."""

import random

import pytest
from kit.kills import Job
from kit.project import MEND, ended
from kit.script import finish


@pytest.mark.parametrize("name", ["commit", "pair", "undo"])
def test_a_job_that_is_killed_goes_on_to_the_end_of_an_unbroken_one(name):
    job = Job(name)
    kills, end = job.broken(random.Random(name))
    assert kills
    assert end == job.unbroken


def test_undo_removes_the_draft_that_a_kill_left_in_the_middle_of_a_write(shop):
    shop.server.script("generator", MEND, finish())
    ended(shop.run(), "passed")
    shop.put({"tests/.trivet-5dd12a70": "half", ".trivet-notes": "mine"})
    assert shop.trivet("undo").exit_code == 0
    assert [path.name for path in shop.root.rglob(".trivet-*")] == [".trivet-notes"]
