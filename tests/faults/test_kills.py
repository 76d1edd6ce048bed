"""A short form of trials/kills.py."""

import random

import pytest
from kit.kills import Job


@pytest.mark.parametrize("name", ["commit", "pair", "undo"])
def test_a_job_that_is_killed_goes_on_to_the_end_of_an_unbroken_one(name):
    job = Job(name)
    kills, end = job.broken(random.Random(name))
    assert kills
    assert end == job.unbroken
