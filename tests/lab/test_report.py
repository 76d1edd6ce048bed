import pytest

from trivet.lab.arms import make_arms
from trivet.lab.page import render
from trivet.lab.report import make_report
from trivet.lab.results import Arm, Bench, Outcome
from trivet.lab.tables import report_lines
from trivet.records.messages import Usage
from trivet.records.settings import Settings
from trivet.views.lines import plain

KINDS = {
    "P": ("passed", True),
    "X": ("passed", False),
    "f": ("failed", False),
    "F": ("failed", True),
    "U": ("unverified", True),
}


def outcomes(arm, letters, cost=1.0, repeat=1, name="{}"):
    same = {"arm": arm, "repeat": repeat, "reason": "", "grade": "", "seconds": 1, "run": ""}
    return [
        Outcome(
            task=name.format(task),
            status=KINDS[letter][0],
            solved=KINDS[letter][1],
            usage=Usage(1, 90, 0, 10, cost),
            **same,
        )
        for task, letter in enumerate(letters)
    ]


def report_of(*groups):
    arms = dict.fromkeys((group[0].arm for group in groups), Arm(Settings()))
    return make_report(Bench((), arms), [outcome for group in groups for outcome in group])


def test_three_arms_that_always_agree_show_no_evidence():
    report = report_of(*(outcomes(arm, "PPf") for arm in ("harness", "lone", "gate")))
    assert [it.verdict for it in report.comparisons.values()] == ["no evidence"] * 2


def test_each_kind_of_outcome_is_counted():
    counts = report_of(outcomes("harness", "PPXXXfFU")).arms["harness"].counts
    assert counts == {
        "solved": 4,
        "true_passes": 2,
        "false_passes": 3,
        "false_failures": 1,
        "unverified": 1,
        "crashed": 0,
    }


@pytest.mark.parametrize(
    ("harness", "other", "cost", "verdict", "settings"),
    [
        ("PPPf", "PPPP", 0.5, "no evidence", {}),
        ("f" * 8, "P" * 8, 2, "better", {"without": ["planner"]}),
        ("f" * 8, "X" * 8, 0.5, "worse", {}),
        ("X" * 8 + "PP", "f" * 8 + "FU", 1, "mixed", {}),
        ("P" * 60, "F" * 60, 0.5, "worse", {}),
        ("f" * 16, "PX" * 8, 1, "mixed", {}),
        ("P" * 8, "P" * 8, 2, "dearer", {}),
        ("P" * 8, "P" * 8, 0.5, "cheaper, perhaps worse", {}),
        ("P" * 60, "P" * 60, 0.5, "cheaper, and as good", {"without": ["planner"]}),
    ],
)
def test_settings_change_only_on_evidence(harness, other, cost, verdict, settings):
    report = report_of(outcomes("harness", harness), outcomes("no-planner", other, cost))
    assert (report.comparisons["no-planner"].verdict, report.settings) == (verdict, settings)
    assert ('without = ["planner"]' in plain(report_lines(report))) == bool(settings)


def test_repeats_of_a_few_tasks_are_no_evidence():
    groups = [
        outcomes(arm, letters, repeat=n) for arm, letters in (("harness", "ff"), ("gate", "PP")) for n in range(20)
    ]
    assert report_of(*groups).comparisons["gate"].verdict == "no evidence"


def test_only_tasks_that_both_arms_attempted_are_compared():
    compared = report_of(outcomes("harness", "PP"), outcomes("lone", "PPffffffff")).comparisons["lone"]
    assert (compared.tasks, compared.differences["solved"].value) == (2, 0)


def test_an_unknown_cost_is_never_shown_as_nothing():
    text = plain(report_lines(report_of(outcomes("harness", "PP", None), outcomes("lone", "PP", None))))
    assert "unknown" in text
    assert "$" not in text


def test_names_stay_text():
    report = report_of(
        outcomes("harness", "PX", name="<img {}>"), outcomes("model=a:\x1b[2J<img>", "PX", name="<img {}>")
    )
    page = render(report, "<img>")
    assert "<img" not in page
    assert "\x1b" not in page + plain(report_lines(report))
    assert page.count('<figure class="chart">') == 4


def test_a_part_that_is_already_absent_gets_no_arm():
    arms = make_arms(
        ["harness", "no-planner", "no-evaluator", "evaluator=a:b"], Settings(model="a:a", without=("planner",))
    )
    assert {name: (arm.settings.roles, arm.settings.spec("evaluator")) for name, arm in arms.items()} == {
        "harness": (("generator", "evaluator"), "a:a"),
        "no-evaluator": (("generator",), "a:a"),
        "evaluator=a:b": (("generator", "evaluator"), "a:b"),
    }
