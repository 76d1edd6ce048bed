"""`trivet mark`."""

import pytest
from kit.project import ended
from kit.script import after_trying, criterion, plan, sprint, verdict


@pytest.fixture
def judged(shop):
    shop.server.script("planner", plan(sprint(criterion("sum"), criterion("größe"))))
    shop.server.script("evaluator", after_trying(verdict("sum", "größe")))
    ended(shop.run(check="true"), "passed")
    return shop


def standing(project, *flags):
    marks = project.trivet("mark", *flags, "--json").json["marks"]
    return [(mark["criterion"], mark["wrong"], mark["should_pass"], mark["note"]) for mark in marks]


def test_a_mark_is_made_changed_and_withdrawn_and_the_record_stays(judged):
    (journal,) = judged.state.rglob("journal.db")
    before = journal.read_bytes(), judged.trivet("show", "--json").json
    assert standing(judged, "--note", "Empty lists") == [(None, True, False, "Empty lists")]
    assert standing(judged, "--right") == [(None, False, True, "")]
    assert standing(judged, "--criterion", "größe")[1] == ("größe", True, False, "")
    assert standing(judged, "--withdraw") == standing(judged, "--list") == [("größe", True, False, "")]
    assert (journal.read_bytes(), judged.trivet("show", "--json").json) == before
    assert r"\x1b[2J" in judged.trivet("mark", "--note", "\x1b[2J").stdout


def test_a_mark_on_nothing_is_refused(judged):
    refusals = {
        ("--round", "2"): "Rounds with one: 1",
        ("--criterion", "colour"): "It has: sum, größe",
        ("--note", "x" * 2001): "Shorten it",
        ("--withdraw",): "There is no mark",
        ("--list", "--note", "Lost"): "stand alone",
    }
    for flags, cure in refusals.items():
        done = judged.trivet("mark", *flags)
        assert (done.exit_code, cure in done.stderr) == (2, True), done.output
    assert standing(judged, "--list") == []
