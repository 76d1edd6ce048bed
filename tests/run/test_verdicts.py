"""What the evaluator sees, and what its word must rest on."""

import pytest
from kit.project import MEND, MENDED, ended
from kit.script import PROOF, Say, after_trying, call, criterion, finish, plan, run, sprint, verdict, write

BOTH_WAYS = pytest.mark.parametrize("flags", [(), ("--no-sandbox",)], ids=["private view", "in place"])
UNSUPPORTED = {
    "no criteria": [run(PROOF), call("submit_verdict", criteria=[])],
    "another criterion": [run(PROOF), verdict("colour")],
    "no call": [verdict()],
    "the diff in its brief": [run(PROOF), verdict(evidence="return sum(prices)")],
    "invented": [run(PROOF), verdict(evidence="total is 99")],
    "empty": [run(PROOF), verdict(evidence="")],
    "a letter": [run(PROOF), verdict(evidence="t")],
    "its own echo": [run("echo it all works"), verdict(evidence="it all works")],
    "its own file": [run("echo it all works > /tmp/x"), run("cat /tmp/x"), verdict(evidence="it all works")],
    "its own words recalled": [
        run("true it all works"),
        call("recall", query="true"),
        verdict(evidence="it all works"),
    ],
    "the harness's note": [run("true"), verdict(evidence="exit 0, no output")],
    "an error message": [call("read", path="nowhere"), verdict(evidence="does not exist")],
    "prose": [Say("Everything passes.")],
}
SUPPORTED = {
    "a whole short line": (
        [run("python -c 'import shop; print(shop.total([2, 3]))'"), verdict(evidence="5")],
        "running",
    ),
    "a quotation in prose": ([run(PROOF), verdict(evidence="It printed `total is 23`, as it should")], "running"),
    "other spacing": (
        [call("read", path="shop.py"), verdict(evidence="def total(prices): return sum(prices)")],
        "reading",
    ),
    "at the second try": ([verdict(), run(PROOF), verdict()], "running"),
}


@pytest.mark.parametrize("name", UNSUPPORTED)
def test_an_unsupported_pass_is_unverified(shop, name):
    shop.server.script("evaluator", *UNSUPPORTED[name])
    ended(shop.run(check="true", rounds=3), "unverified")
    assert len(shop.server.requests["generator"]) == 2


@pytest.mark.parametrize("name", SUPPORTED)
def test_a_quoted_pass_counts_and_says_how(shop, name):
    steps, how = SUPPORTED[name]
    shop.server.script("evaluator", *steps)
    (settled,) = ended(shop.run(check="true"), "passed")["criteria"]
    assert settled["settled_by"] == how


def test_a_criterion_with_a_check_needs_no_evidence_but_can_still_fail(shop):
    shop.server.script("planner", plan(sprint(criterion(check="grep -q sum shop.py"))))
    shop.server.script("evaluator", verdict(evidence=""))
    assert ended(shop.run(check="true"), "passed")["criteria"][0]["settled_by"] == "check"
    shop.trivet("undo")
    shop.server.script("generator", MEND, finish())
    shop.server.script("evaluator", verdict(passed=False, reason="It only says sum"))
    ended(shop.run(check="true"), "failed")


def test_a_fault_outside_the_criteria_fails_the_round(shop):
    answers = [
        {"id": "sum", "passed": True, "reason": ""},
        {"id": "other", "passed": False, "reason": "429 rate limit"},
    ]
    shop.server.script("evaluator", call("submit_verdict", criteria=answers))
    assert "429 rate limit" in ended(shop.run(check="true"), "failed")["reason"]
    assert len(shop.server.requests["evaluator"]) == 1


@BOTH_WAYS
def test_nothing_that_the_generator_says_or_instructs_reaches_the_evaluator(shop, flags):
    rules = write("AGENTS.md", "whisper one") + write(".claude/settings.json", "whisper two")
    shop.server.script("generator", Say("whisper three") + MEND + rules, finish(summary="whisper four"))
    looks = call("read", path="AGENTS.md") + call("search", pattern="whis.er") + call("recall", query="three")
    shop.server.script("evaluator", looks + run(f"cat AGENTS.md .claude/*; {PROOF}"), verdict())
    ended(shop.run(*flags, check="true"), "passed")
    assert "+    return sum(prices)" in shop.server.heard("evaluator")
    assert "whisper" not in shop.server.heard("evaluator")
    assert shop.read("AGENTS.md") == "whisper one"


@BOTH_WAYS
def test_a_verdict_on_edited_source_does_not_count(shop, flags):
    shop.server.script("evaluator", run(PROOF), run(f"echo '# mine' >> shop.py; {PROOF}"), verdict())
    ended(shop.run(*flags, check="true"), "unverified")
    assert shop.read("shop.py") == MENDED


@BOTH_WAYS
def test_the_planners_and_the_evaluators_files_never_last(shop, flags):
    shop.server.script("planner", run("rm shop.py; touch planned"), plan())
    shop.server.script("evaluator", run(f"mkdir scratch; touch scratch/x; {PROOF}"), verdict())
    ended(shop.run(*flags, check="true"), "passed")
    assert shop.git("status", "--porcelain") == " M shop.py\n"


@BOTH_WAYS
def test_a_save_during_the_verdict_is_kept_and_checked(shop, flags):
    def save_then_pass(_):
        shop.put({"shop.py": MENDED.replace("len(prices)", "0")})
        return verdict()

    shop.server.script("evaluator", run(PROOF), save_then_pass)
    assert "test_count" in ended(shop.run(*flags), "failed")["reason"]
    assert "return 0" in shop.read("shop.py")


def test_a_huge_file_does_not_push_the_others_out_of_the_diff(shop):
    shop.server.script("generator", run("seq 200000 > a.txt"), MEND, finish())
    shop.server.script("evaluator", after_trying())
    ended(shop.run(check="true"), "passed")
    first = shop.server.requests["evaluator"][0].text
    assert "+    return sum(prices)" in first
    assert len(first) < 100_000


def test_a_new_file_that_git_ignores_is_named_to_the_evaluator(shop):
    shop.server.script("generator", MEND + write("answers.local", "23") + finish())
    ended(shop.run(check="true"), "passed")
    assert "answers.local" in shop.server.requests["evaluator"][0].last


def test_a_repair_to_an_ignored_file_alone_is_judged_afresh(shop):
    shop.put({"db.local": b"\0stale"})
    shop.server.script("generator", MEND + finish(), run("rm db.local") + finish())
    shop.server.script("evaluator", after_trying(verdict(passed=False, reason="Stale database"), verdict()))
    assert ended(shop.run(check="true", rounds=2), "passed")["rounds"] == 2


def test_a_save_over_the_judged_work_is_judged_afresh(shop):
    def save_then_pass(_):
        shop.put({"shop.py": MENDED + "# mine\n"})
        return verdict()

    shop.server.script("evaluator", run(PROOF), save_then_pass, verdict(passed=False, reason="Second look"))
    assert "Second look" in ended(shop.run(check="true"), "failed")["reason"]


def test_the_evaluator_is_told_where_the_files_are_that_its_list_leaves_out(shop):
    many = run("mkdir data zone; for n in $(seq 199); do echo > data/$n.txt; done; touch zone/a zone/b")
    shop.server.script("generator", MEND + many, finish())
    ended(shop.run(), "passed")
    assert "- shop.py\n- and 2 more, in zone/\n" in shop.server.requests["evaluator"][0].last
