"""Going back to a round: to keep it after polishing, at a cap, or because a resume brings new settings."""

import pytest
from apps.scores import scored
from kit.project import BROKEN, MEND, MENDED, SHOP, TESTS, ended
from kit.script import Say, after_trying, call, finish, run, verdict, write

# Checkpoints do not look into node_modules, so no restore brings this back.
INSTALL = run("mkdir -p node_modules/.store; touch node_modules/.store/pad")
UNINSTALL = run("rm node_modules/.store/pad")
NEEDS_IT = "test -f node_modules/.store/pad"
GIVE_UP = call("give_up", reason="No more ideas")


def polish(shop, *turns, check=NEEDS_IT, rounds=9, flags=()):
    shop.put({".gitignore": SHOP[".gitignore"] + "node_modules/\n"})
    shop.server.script("generator", *turns)
    return shop.run("--rubric=design", *flags, check=check, rounds=rounds)


@pytest.mark.parametrize("ending", [write("look.txt", "bold") + finish(), GIVE_UP])
def test_a_pass_that_a_later_uninstall_has_broken_is_no_pass(shop, ending):
    shop.server.script("evaluator", after_trying(scored(7)))
    result = ended(polish(shop, MEND + INSTALL + finish(), UNINSTALL + ending, rounds=2), "failed")
    assert not [played for played in result["history"] if played["passed"]]
    assert any("Round 1 was checked again" in note and "It scores 7" in note for note in result["notes"])


def test_the_generator_gets_its_remaining_rounds_to_mend_a_broken_pass(shop):
    shop.server.script("evaluator", after_trying(scored(7), scored(10)))
    bold = [write("look.txt", look) + finish() for look in ("bold", "bolder", "plain")]
    turns = MEND + INSTALL + finish(), UNINSTALL + bold[0], bold[1], INSTALL + bold[2]
    assert ended(polish(shop, *turns), "passed")["kept_round"] == 4
    told = shop.server.requests["generator"][3].last
    assert "back as round 1" in told
    assert NEEDS_IT in told


def test_the_next_best_round_is_put_back_when_the_best_has_lost_its_pass(shop):
    shop.server.script("evaluator", after_trying(scored(9), scored(7), scored(8)))
    looks = [write("look.txt", look) + finish() for look in ("padded", "plain", "bold")]
    turns = MEND + INSTALL + looks[0], UNINSTALL + looks[1], looks[2]
    result = ended(polish(shop, *turns, check=f"! grep -s padded look.txt || {NEEDS_IT}"), "passed")
    assert (result["rounds"], result["kept_round"], shop.read("look.txt")) == (3, 3, "bold")


def test_a_kept_round_is_judged_afresh_when_the_installed_packages_differ(shop):
    install = run("mkdir -p node_modules/pad; echo '{}' | tee node_modules/{pad/package,.package-lock}.json")
    refusal = verdict(passed=False, reason="It needs pad")
    shop.server.script("evaluator", after_trying(scored(7), refusal))
    done = polish(shop, MEND + install + finish(), run("rm -r node_modules/pad") + GIVE_UP, check="true")
    assert "It needs pad" in ended(done, "failed")["reason"]
    assert not shop.server.requests["evaluator"][2].results


@pytest.mark.parametrize(("flags", "kept", "look"), [(["--rounds=1"], 1, "plain"), ([], 2, "half done")])
def test_a_cap_during_polishing_fails_keeps_the_best_and_can_be_resumed(shop, flags, kept, look):
    price = "price = { input = 0, output = 100000 }\n"  # a dollar a reply
    shop.settings("".join(f'[models."openai-chat:{role}"]\n{price}' for role in ("planner", "generator", "evaluator")))
    shop.server.script("evaluator", after_trying(scored(7), scored(10)))
    turns = MEND + write("look.txt", "plain") + finish(), write("look.txt", "half done"), finish()
    result = ended(polish(shop, *turns, check="true", flags=["--max-cost=5"]), "failed")
    assert (result["kept_round"], result["resumable"], shop.read("look.txt")) == (1, True, "plain")
    assert [
        words for words in ("Round 1 had passed", "--max-cost", "--rounds 1") if words not in result["reason"]
    ] == []
    result = ended(shop.trivet("resume", "--max-cost=20", *flags, "--json"), "passed")
    assert (result["kept_round"], shop.read("look.txt")) == (kept, look)


def test_an_allowed_test_change_passes_a_stopped_run_with_no_new_round(shop):
    work = write("shop.py", MENDED.replace("len(prices)", "9")) + write(
        "tests/test_shop.py", TESTS.replace("== 2", "== 9")
    )
    shop.server.script("generator", work + finish())
    ended(shop.run(), "failed")
    result = ended(shop.trivet("resume", "--allow-test-change=tests/test_shop.py", "--json"), "passed")
    assert (result["rounds"], len(shop.server.requests["generator"])) == (1, 1)
    assert any("The first time" in note and "test_count" in note for note in result["notes"])


def test_another_evaluator_is_asked_about_work_that_the_first_refused(shop):
    shop.server.script("evaluator", after_trying(verdict(passed=False)))
    shop.server.script("second", after_trying())
    assert "repeat" in ended(shop.run(check="true", rounds=5), "failed")["reason"]
    ended(shop.trivet("resume", "--evaluator=openai-chat:second", "--json"), "passed")
    assert not shop.server.requests["second"][0].results


@pytest.mark.parametrize("stuck", [GIVE_UP, write("shop.py", BROKEN + "# tried\n") + finish()])
def test_another_generator_goes_on_where_the_first_stopped(shop, stuck):
    shop.server.script("generator", stuck)
    shop.server.script("second", MEND + finish())
    first = ended(shop.run(check="grep -q sum shop.py", rounds=5), "failed")
    again = ended(shop.trivet("resume", "--json"), "failed")
    assert (again["reason"], again["usage"]) == (first["reason"], first["usage"])
    result = ended(shop.trivet("resume", "--generator=openai-chat:second", "--json"), "passed")
    assert result["rounds"] == first["rounds"] + 1


@pytest.mark.parametrize("flag", ["--turns=3", "--evaluator=openai-chat:second"])
def test_a_flag_that_would_do_nothing_is_refused(shop, flag):
    shop.server.script("generator", GIVE_UP)
    ended(shop.run("--without=evaluator", check="true"), "failed")
    done = shop.trivet("resume", flag)
    assert (done.exit_code, f"{flag.partition('=')[0]} would do nothing" in done.stderr) == (2, True)


def test_an_outage_during_polishing_passes_only_what_still_works(shop):
    shop.server.script("evaluator", after_trying(scored(7)))
    ended(polish(shop, MEND + INSTALL + finish(), UNINSTALL, Say(status=401)), "unverified")
