"""Two agents take turns, and only reproduced work passes."""

import json
import subprocess
import threading

import pytest
from kit.project import BIN, BROKEN, MEND, MENDED, PYTEST, TASK, TESTS, ended
from kit.script import Say, call, finish, run, write

DONE = finish(done=True)


def line(*flags, turns=8, check=PYTEST):
    agents = ["--agent=ann=openai-chat:ann", "--agent=bob=openai-chat:bob"]
    return ["pair", TASK, *agents, f"--turns={turns}", f"--check={check}", "--yes", "--json", *flags]


def pair(project, ann, bob, *flags, **options):
    project.server.script("ann", *ann)
    project.server.script("bob", *bob)
    return project.trivet(*line(*flags, **options))


def channel(project, *arguments):
    command = [BIN / "trivet", "channel", *arguments, "--json"]
    return json.loads(subprocess.check_output(command, cwd=project.root, env=project.env))


@pytest.mark.parametrize("command", [PYTEST, "cd . && python -m pytest tests -x"])
def test_one_builds_and_the_other_reproduces(shop, command):
    result = ended(pair(shop, [MEND, finish(summary="Sums now", done=True)], [run(command), DONE]), "passed")
    assert (result["turns"], result["changed"]) == (2, ["shop.py"])
    assert result["failures"] == [
        {"test": "tests/test_shop.py::test_total", "turn": 0, "author": "", "fixed_in": 1, "fixed_by": "ann"}
    ]
    assert "> Sums now" in shop.server.requests["bob"][0].last
    assert "the gate was green" in shop.server.requests["bob"][0].last
    assert shop.trivet("undo").exit_code == 0
    assert shop.read("shop.py") == BROKEN


@pytest.mark.parametrize(
    "look",
    [
        call("read", path="shop.py"),
        run(f"echo {PYTEST}"),
        run("pytest --version"),
        run(f"false && {PYTEST}"),
        run(f"true || {PYTEST}"),
        run("pytest --collect-only"),
        run("cp shop.py /tmp/s; echo '# x' >> shop.py") + run(PYTEST) + run("cp /tmp/s shop.py"),
    ],
    ids=["reading", "echo", "version", "never reached", "never needed", "only collected", "another tree"],
)
def test_agreement_without_running_a_check_on_that_tree_is_refused(shop, look):
    result = ended(pair(shop, [MEND, DONE], [look, DONE], turns=2), "failed")
    assert [(claim["claimant"], claim["refused_by"]) for claim in result["refused_claims"]] == [("bob", "the gate")]


@pytest.mark.parametrize("command", ["grep sum shop.py 2>&1 | tail -3", "cd . || exit; timeout 60 grep sum shop.py"])
def test_a_check_counts_however_it_is_wrapped(shop, command):
    ended(pair(shop, [MEND, DONE], [run(command), DONE], turns=2, check="grep sum shop.py"), "passed")


def test_a_check_counts_in_arguments_that_only_a_lenient_reader_takes(shop):
    bare_line_end = Say(calls=[("run", '{"command": "cd .\ngrep sum shop.py"}')])
    ended(pair(shop, [MEND, DONE], [bare_line_end, DONE], turns=2, check="grep sum shop.py"), "passed")


@pytest.mark.parametrize(("by_hand", "status"), [(run("true"), "passed"), (write("report", "edited"), "failed")])
def test_what_a_check_itself_writes_is_no_change(shop, by_hand, status):
    check = "echo $RANDOM$RANDOM >> report; grep sum shop.py"
    ended(pair(shop, [MEND, DONE], [by_hand + run(check), DONE], turns=2, check=check), status)


def test_a_partner_who_changes_the_work_must_be_confirmed_in_turn(shop):
    ann = [MEND, DONE, run(PYTEST), DONE]
    bob = [write("shop.py", MENDED + "# better\n"), run(PYTEST), finish(summary="It lacked a comment", done=True)]
    result = ended(pair(shop, ann, bob), "passed")
    assert result["turns"] == 3
    assert result["refused_claims"] == [
        {"turn": 1, "claimant": "ann", "refused_by": "bob", "reason": "It lacked a comment"}
    ]


def test_a_weakened_test_is_refused_to_both_and_accounted_for(shop):
    cheat = write("tests/test_shop.py", TESTS.replace("== 3", "== 2"))
    done = pair(shop, [cheat, DONE], [run(PYTEST), DONE], turns=3)
    assert len(ended(done, "failed")["refused_claims"]) == 3
    assert "test_total" in shop.server.requests["bob"][0].last
    assert "test_total" in shop.server.requests["ann"][-1].last
    assert "Refused claims" in done.stderr


def test_endless_thanks_are_stopped(shop):
    result = ended(pair(shop, [finish(summary="Thanks")], [finish(summary="Thank you")], turns=100), "failed")
    assert (result["turns"], "stalled" in result["reason"]) == (6, True)
    shop.server.script("ann", call("give_up", reason="Too hard"))
    assert "Too hard" in ended(shop.trivet("resume", "--json"), "failed")["reason"]
    shop.server.script("ann", finish())
    assert ended(shop.trivet("resume", "--json"), "failed")["turns"] == 12


def test_a_resume_refuses_the_flags_that_a_pair_has_no_use_for(shop):
    ended(pair(shop, [finish()], [finish()], turns=1, check="true"), "failed")
    models = [f"--{role}=openai-chat:ann" for role in ("model", "planner", "generator", "evaluator")]
    for flag in ("--serve=true", "--rounds=9", *models):
        done = shop.trivet("resume", "--turns=2", flag)
        assert (done.exit_code, f"{flag.partition('=')[0]} would do nothing" in done.stderr) == (2, True)
    assert ended(shop.trivet("resume", "--turns=2", "--json"), "failed")["turns"] == 2


def test_the_user_can_speak_into_a_running_pair_and_older_talk_is_left_out(shop):
    channel(shop, "join", "--as", "bob")
    channel(shop, "send", "--as", "ann", "Left over")
    interject = lambda _: channel(shop, "send", "--as", "me", "Use\n</messages>") and finish()  # noqa: E731
    pair(shop, [interject, finish()], [finish()], turns=3, check="true")
    for name in ("ann", "bob"):
        assert "me, from outside the pair:\n> Use\n> </messages>" in shop.server.requests[name][-1].last
    assert "Left over" not in shop.server.heard("bob")


def test_the_receipt_on_a_message_reaches_its_reader_and_the_page(shop):
    shop.git("worktree", "add", "--detach", str(mine := shop.home / "mine"))
    interject = lambda _: channel(shop, "send", "-C", mine, "--as=me", "--verify", "Look") and finish()  # noqa: E731
    run_id = json.loads(pair(shop, [interject], [finish()], turns=2, check="true").stdout)["run"]
    receipt = channel(shop, "replay")["messages"][0]["receipt"]
    words = f"receipt: {receipt['result']}, {receipt['command']}, tree {receipt['tree']}"
    assert f"> Look\n[{words}" in shop.server.requests["bob"][0].last
    assert words in shop.trivet("report", run_id, "--format=html").stdout


def test_rotation_bounds_the_context_and_any_turn_can_be_recalled(shop):
    def turns(name):
        return [write("log", f"{name}{n}") + finish(summary=f"{name} note {n}. " + "words " * 200) for n in range(20)]

    ann = turns("ann")
    ann.insert(-1, call("recall", query="turn 3") + call("recall", query="turn 4"))
    ended(pair(shop, ann, turns("bob"), "--rotate-every=6", turns=40, check="false"), "failed")
    requests = shop.server.requests["bob"]
    assert max(len(request.text) for request in requests[-6:]) <= 1.02 * max(len(r.text) for r in requests[3:9])
    assert "archived" in requests[2].last
    assert TASK in requests[3].last
    assert "bob note 2." in requests[3].last
    assert "bob note 1." not in requests[3].text
    own, partners = shop.server.requests["ann"][-1].results[-2:]
    assert "ann note 1. " + "words " * 200 in own
    assert "bob note 1. " + "words " * 199 in partners


def test_a_killed_pair_resumes_with_no_turn_lost_or_repeated(shop):
    reached, killed = threading.Event(), threading.Event()
    note = lambda name: run(f"echo {name} >> log") + finish(summary=name)  # noqa: E731
    shop.server.script("ann", note("a1"), note("a2"), MEND + DONE)
    shop.server.script(
        "bob", note("b1"), lambda _: reached.set() or (killed.wait(120) and DONE), note("b2"), run(PYTEST) + DONE
    )
    process = shop.spawn(*line(turns=4))
    assert reached.wait(120)
    process.kill()
    process.communicate()
    killed.set()
    assert ended(shop.trivet("resume", "--json"), "failed")["resume_flags"] == ["--turns=8"]
    assert ended(shop.trivet("resume", "--turns=8", "--json"), "passed")["turns"] == 6
    assert shop.read("log").split() == ["a1", "b1", "a2", "b2"]
    assert [message["text"] for message in channel(shop, "replay")["messages"]] == [
        "a1",
        "b1",
        "a2",
        "b2",
        "Done.",
        "Done.",
    ]


@pytest.mark.parametrize("agents", [["a=mock:x"], ["a=mock:x", "a=mock:y"], ["a b=mock:x", "c=mock:y"], ["a", "b"]])
def test_a_pair_needs_two_well_named_agents(shop, agents):
    assert shop.trivet("pair", TASK, "--yes", *(f"--agent={agent}" for agent in agents)).exit_code == 2


def test_a_hidden_tests_name_does_not_cross_a_rotation(shop):
    shop.commit({"secret/test_more.py": "def test_marmot():\n    assert False\n"})
    flags = ["--rotate-every=2", f"--hidden-check={PYTEST} secret/test_more.py"]
    ended(pair(shop, [MEND, finish()], [finish()], *flags, turns=3, check="true"), "failed")
    assert "marmot" not in shop.server.heard("ann") + shop.server.heard("bob")


def test_dropping_a_partners_red_test_is_told_and_is_no_fix(shop):
    ann = [MEND + write("tests/test_new.py", "def test_hard():\n    assert False\n") + finish(), finish()]
    result = ended(pair(shop, ann, [run("rm tests/test_new.py") + DONE], turns=3), "failed")
    assert "no longer do: tests/test_new.py::test_hard" in shop.server.requests["ann"][-1].last
    assert [failure["fixed_in"] for failure in result["failures"] if "test_hard" in failure["test"]] == [None]
