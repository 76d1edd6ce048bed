import os
from unittest import mock

import pytest
from kit.project import MENDED, PYTEST, TASK

import trivet

OPTIONS = {"generator": "openai-chat:generator", "without": ["planner", "evaluator"], "check": PYTEST}


@pytest.fixture(autouse=True)
def environment(shop):
    with mock.patch.dict(os.environ, shop.env, clear=True):
        yield


def test_run_asks_reports_events_and_returns_the_result(shop, capfd):
    events, questions = [], []

    def ask(question):
        questions.append(question.kind)
        return trivet.Answered("yes")

    result = trivet.run(TASK, shop.root, on_event=events.append, ask=ask, max_time="5m", **OPTIONS)
    assert isinstance(result, trivet.Result)
    assert (result.passed, result.changed, shop.read("shop.py")) == (True, ("shop.py",), MENDED)
    assert (questions, events[-1].status) == (["write"], "passed")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("options", "message"), [({}, "yes"), ({"ronds": 2}, "Did you mean rounds")])
def test_wrong_usage_raises(shop, options, message):
    with pytest.raises(trivet.SetupError, match=message):
        trivet.run(TASK, shop.root, **OPTIONS, **options)


def test_a_process_forked_after_a_run_is_refused_and_does_not_hang(shop):
    with pytest.raises(trivet.SetupError, match="yes"):
        trivet.run(TASK, shop.root, **OPTIONS)
    with mock.patch("os.getpid", return_value=0), pytest.raises(trivet.SetupError, match="spawn"):
        trivet.run(TASK, shop.root, yes=True, **OPTIONS)


def test_ctrl_c_is_recorded_and_then_reaches_the_caller(shop):
    def ask(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trivet.run(TASK, shop.root, ask=ask, **OPTIONS)
    assert shop.trivet("show", "--json").json["reason"] == "Stopped before the end."
