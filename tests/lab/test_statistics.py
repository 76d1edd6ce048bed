"""The known values are from Newcombe (1998), Fagerland, Lydersen and Laake (2014), and Student's sleep data."""

import random
import subprocess
import sys

import pytest

from trivet.lab import statistics
from trivet.lab.statistics import Difference, Estimate

EXTRA_SLEEP = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]


def near(*values):
    return pytest.approx(values, abs=5e-4)


@pytest.mark.parametrize(
    ("hits", "of", "low", "high"),
    [
        (81, 263, 0.2527, 0.3676),
        (15, 148, 0.0578, 0.1617),
        (0, 20, 0, 0.1684),
        (1, 29, 0.0009, 0.1776),
        (20, 20, 0.8316, 1),
    ],
)
def test_a_share_has_the_exact_interval(hits, of, low, high):
    found = statistics.share([1] * hits + [0] * (of - hits))
    assert (found.value, found.low, found.high) == near(hits / of, low, high)


def test_paired_shares_get_mcnemars_exact_test():
    found = statistics.share_difference([1] + [-1] * 7 + [0] * 13)
    assert (found.value, found.low, found.high, found.p) == near(-0.2857, -0.5083, -0.0134, 0.0703)
    assert found.sign == 0


def test_it_takes_six_wins_and_no_loss_to_be_evidence():
    assert [statistics.share_difference([1] * wins + [0] * 30).sign for wins in (0, 5, 6)] == [0, 0, 1]


def test_arms_that_always_agree_are_not_shown_to_be_equal():
    found = statistics.share_difference([0] * 10)
    assert found.low < -0.2 < 0.2 < found.high


def test_paired_amounts_get_students_interval_and_an_exact_test():
    found = statistics.mean_difference(EXTRA_SLEEP)
    assert (found.value, found.low, found.high, found.p) == near(1.58, 0.7001, 2.4599, 4 / 2**10)


def test_one_task_gives_no_interval_and_no_evidence():
    assert statistics.mean([3]) == Estimate(3)
    assert statistics.mean_difference([3]).sign == statistics.mean_difference([3, 3, 3]).sign == 0


def test_many_arms_need_stronger_evidence():
    family = statistics.adjusted([Difference(1, p=p) for p in (0.01, 0.04, 0.5, 1)])
    assert tuple(member.p for member in family) == near(0.04, 0.08, 2 / 3, 1)


def test_equal_arms_seldom_look_different():
    dice = random.Random(1)
    samples = ([(dice.random() < 0.6) - (dice.random() < 0.6) for _ in range(40)] for _ in range(200))
    assert sum(abs(statistics.share_difference(sample).sign) for sample in samples) <= 10


def test_without_scipy_the_cure_is_named():
    program = "import sys; sys.modules['scipy'] = None; from trivet.cli import main; main(['bench', 'report', '.'])"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env={})
    assert (done.returncode, "`lab` extra" in done.stderr) == (2, True)
