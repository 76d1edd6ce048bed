"""Scores, thresholds, polishing, and the best round kept."""

import itertools

import pytest
from apps.scores import scored
from kit import script
from kit.project import MEND, ended
from kit.script import Say, after_trying, call, criterion, finish, plan, sprint, write

from trivet.errors import SetupError
from trivet.roles.rubrics import read_rubric


def looks():
    """A generator whose every round leaves another look."""
    numbers = itertools.count(1)
    return lambda request: write("look.txt", str(next(numbers))) + finish()


def polish(shop, *verdicts, rounds=15):
    shop.server.script("generator", MEND, looks())
    shop.server.script("evaluator", after_trying(*verdicts))
    return shop.run("--rubric", "design", check="grep -q sum shop.py", rounds=rounds)


def test_polishing_goes_on_until_scores_stop_rising_and_keeps_the_best(shop):
    result = ended(polish(shop, *map(scored, (7, 9, 8, 9, 10))), "passed")
    assert (result["rounds"], result["kept_round"], result["score"], shop.read("look.txt")) == (4, 2, 9, "2")
    first, _, after_seven, after_nine, after_eight = (request.last for request in shop.server.requests["generator"])
    assert "purple gradient" in first
    assert all("refine it" in advice and "cramped" in advice for advice in (after_seven, after_nine))
    assert "Change direction" in after_eight


def test_one_low_score_fails_whatever_the_total_and_weights_choose_the_best(shop):
    verdicts = scored(7, craft=5, functionality=10), scored(7, craft=5, originality=9), scored(7, craft=5)
    result = ended(polish(shop, *verdicts, rounds=3), "failed")
    assert "craft 5 < 6" in result["reason"]
    assert (shop.read("look.txt"), result["scores"]["originality"]) == ("2", 9)


def test_scores_that_are_missing_or_out_of_range_go_back(shop):
    ended(polish(shop, script.verdict(), scored(7, craft=11), scored(10)), "passed")
    *_, missing, wrong = shop.server.requests["evaluator"][-1].results
    assert "for design_quality, originality, craft, functionality" in missing
    assert wrong.endswith("for craft.")


@pytest.mark.parametrize("ending", [call("give_up", reason="No more ideas"), Say(status=401)])
def test_a_pass_survives_polishing_that_breaks_off(shop, ending):
    shop.server.script("generator", MEND + finish(), write("shop.py", "half done"), ending)
    shop.server.script("evaluator", after_trying(scored(7)))
    assert ended(shop.run("--rubric", "design", check="true", rounds=5), "passed")["kept_round"] == 1
    assert "sum(" in shop.read("shop.py")


def test_a_resumed_run_leaves_a_polished_sprint_alone(shop):
    sprints = [sprint(criterion("sum")), sprint(criterion("more"))]
    shop.server.script("planner", call("submit_plan", summary="Two.", sprints=sprints, rubric="design"))
    polishing = MEND + write("look.txt", "best") + finish(), write("look.txt", "worse") + finish()
    shop.server.script("generator", *polishing, write("more.txt", "half"), Say(status=401), finish())
    shop.server.script("evaluator", after_trying(scored(8), scored(7), scored(10, "more")))
    ended(shop.run("--without=contract", "--commit", check="true", rounds=2), "unverified")
    result = ended(shop.trivet("resume", "--rounds=9", "--json"), "passed")
    assert (result["rounds"], shop.read("more.txt")) == (3, "half")
    assert shop.git("show", "HEAD~:look.txt") == "best"


def test_the_users_rubric_is_read_once_and_allows_fifteen_rounds(shop):
    shop.put({"my rubric.toml": '\ufeff["clarté"]\r\nthreshold = 9\r\nhigh = "Reads like prose"\r\n'})
    shop.server.script("generator", MEND + write("my rubric.toml", "[easy]\nthreshold = 1") + finish(), finish())
    shop.server.script("evaluator", after_trying(scored(8, clarté=8)))
    line = shop.run_line("--rubric", str(shop.root / "my rubric.toml"), check="true")
    done = shop.trivet(*(word for word in line if word not in ("--rounds", "1")))
    assert "clarté 8 < 9" in ended(done, "failed")["reason"]
    assert "15 rounds a sprint" in done.stderr
    assert "Reads like prose" in shop.server.heard("evaluator")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "names no score"),
        ("[a]\nweight = 0", "> 0"),
        ("[a]\nthreshold = 11", "<= 10"),
        ('[a]\nweight = "nan"', "> 0"),
        ("[a]\nwieght = 1", "wieght"),
    ],
)
def test_a_wrong_rubric_names_its_fault(tmp_path, text, cause):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(SetupError, match=cause):
        read_rubric("r.toml", tmp_path)


def test_a_number_in_quotation_marks_is_read_as_in_settings(tmp_path):
    (tmp_path / "r.toml").write_text('[a]\nweight = "2"')
    assert read_rubric("r.toml", tmp_path).dimensions["a"].weight == 2


@pytest.mark.parametrize("flags", [["--rubric=desing"], ["--rubric=product", "--without=evaluator"]])
def test_a_rubric_that_cannot_apply_is_refused_before_any_model_call(shop, flags):
    done = shop.run(*flags)
    assert (done.exit_code, "rubric" in done.stderr, dict(shop.server.requests)) == (2, True, {})


def test_an_ordinary_fix_hears_nothing_of_apps_and_rubrics(shop):
    shop.server.script("planner", plan())
    ended(shop.run(check="true"), "passed")
    heard = "".join(map(shop.server.heard, ("planner", "generator", "evaluator")))
    assert not [word for word in ("rubric", '"serve"', "browser", "scores", "specification") if word in heard]
