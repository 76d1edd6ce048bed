"""What a served app's pass may rest on."""

import pytest
from apps.scores import scored
from kit.project import ended
from kit.script import call, criterion, finish, plan, run, sprint, write
from real.apps.samples import BUILD_NOTES, STATIC, answers, browser, build

POST = "python -c \"import urllib.request as r; r.urlopen('http://localhost:$PORT/notes', b'By' + b' API')\""
HANDLER = "send('/notes')"


def test_reading_the_source_passes_no_behaviour(project):
    project.server.script("planner", plan(sprint(criterion("add"), criterion("docs"))))

    def given(evidence, docs_reason="Files only: it is there"):
        rows = [("add", "Works", evidence), ("docs", docs_reason, "Start the server")]
        criteria = [{"id": name, "passed": True, "reason": why, "evidence": quote} for name, why, quote in rows]
        return call("submit_verdict", criteria=criteria)

    looks = browser("open") + call("read", path="README.md") + call("read", path="index.html")
    use = browser("type", target="#note", text="Buy milk") + browser("click", target="text=Add")
    project.server.script(
        "evaluator",
        *(looks, given(HANDLER, "It is there")),
        *(use + run("grep -n send index.html") + run("grep -rh send ."), given(HANDLER)),
        *(run("cat notes.txt"), given("First\nBuy milk")),
    )
    result = ended(build(project, "python server.py", BUILD_NOTES + write("README.md", "Start the server")), "passed")
    assert [each["settled_by"] for each in result["criteria"]] == ["running", "reading"]
    requests = project.server.requests["evaluator"]
    assert "the evidence for add, docs comes from reading" in requests[2].last
    assert "the evidence for add comes from reading" in requests[4].last


@pytest.mark.parametrize(
    ("command", "edited"),
    [
        (f"{POST}; echo '<p>Mended' >> inde?.html", "index.html"),  # is no data file, though it goes unnamed
        (f"{POST}; echo Planted >> notes.txt", "notes.txt"),  # is named
        ("echo Planted >> note?.txt", "notes.txt"),  # does not call the app
    ],
)
def test_only_data_files_count_as_the_apps_own_writing(project, command, edited):
    project.server.script("evaluator", run(command), run(POST), answers(sum=None))
    ended(build(project, "python server.py", BUILD_NOTES), "failed")
    editing, calling = project.server.requests["evaluator"][-1].results
    assert f"This command changed {edited}, which" in editing
    assert "changed" not in calling


def test_a_right_serve_command_mends_a_run_whose_rounds_repeated(project):
    project.server.script("evaluator", browser("open"), answers(sum="listitem: First"))
    assert "repeat" in ended(build(project, "python servre.py", BUILD_NOTES, rounds=5), "failed")["reason"]
    assert ended(project.trivet("resume", "--serve=python server.py", "--json"), "passed")["rounds"] == 2


@pytest.mark.parametrize(("serve", "fault"), [(f"cat node_modules/.a && {STATIC}", "not start"), (STATIC, "refused")])
def test_the_kept_round_is_started_and_replayed_again(project, serve, fault):
    page = "<script>fetch('node_modules/.a').then((r) => r.text()).then((t) => document.write(t))</script>"
    work = write("index.html", page) + run("mkdir node_modules; echo A library at work > node_modules/.a")
    project.server.script("evaluator", browser("open"), scored(7, evidence="A library at work"), answers(sum=None))
    turns = work + finish(), run("rm node_modules/.a") + call("give_up", reason="No more ideas")
    assert fault in ended(build(project, serve, *turns, flags=["--rubric=design"], rounds=2), "failed")["reason"]
