"""`trivet report`, as HTML and as Markdown."""

import html
import random
import re
import shutil

import pytest
from kit import runs
from kit.project import MEND, PYTEST, ended
from kit.script import finish, run
from markdown_it import MarkdownIt
from page.journals import judged_round, make_run

from trivet.log.journal import Journal
from trivet.log.runs import checkpoints_of, exclusive
from trivet.records import events as ev
from trivet.records.app_events import Browsed, Scored, Tried
from trivet.records.browsing import Break, Move, Recording
from trivet.records.checks import GateResult
from trivet.records.messages import Reply, ToolCall, ToolResult, Usage
from trivet.records.plan import Criterion, Finding
from trivet.views.markdown import MOST_ITEMS, markdown
from trivet.views.page.charts import MOST_POINTS, Axis, chart
from trivet.views.page.diffs import MOST_LINES
from trivet.views.page.run import RunPage
from trivet.views.page.story import Story
from trivet.views.result import read_result, result_of

SECRET = "Zq81-correct-horse"


def report(project, *flags):
    done = project.trivet("report", *flags)
    assert done.exit_code == 0, done.output
    return done.stdout


def words(project, section):
    body = report(project, "--format=html").split(f'<section id="{section}">')[1].partition("</section>")[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", body)).split())


def test_a_real_run_can_be_told_at_every_moment_and_its_shares_add_up(project):
    folder, story = runs.passed(project), Story()
    for event in Journal(folder):
        story.add(event)
        told = story.tell(active=True)
        assert sum(share.seconds for share in told.shares) == pytest.approx(told.result.seconds, abs=0.001)
        assert sum(share.usage.input_tokens for share in told.shares) == told.result.usage.input_tokens
    assert told.result == read_result(folder)
    brief = report(project)
    assert f"trivet run {folder.name}: passed" in brief
    assert "The generator had claimed: All tests pass." in brief
    assert f"**waived by you:** `{runs.WAIVED}`" in brief


@pytest.mark.parametrize(
    ("events", "told"),
    [
        ((), "Interrupted The run was cut off"),
        ((ev.RoundStarted(1, 1, ""), ev.Ended("interrupted", "Stopped.", resumable=True)), "trivet resume"),
        ((ev.Ended("unverified", "The evaluator was down."),), "Unverified The evaluator was down."),
        ((*judged_round(1), ev.Ended("passed", "Good."), ev.Undone()), "Passed and since undone"),
        ((ev.Built(1, gave_up="Too hard."), ev.Ended("failed", "It gave up.")), "Failed It gave up."),
    ],
)
def test_every_ending_is_told(project, events, told):
    make_run(project, *events)
    assert told in words(project, "outcome")


def test_the_file_chooses_the_form_and_only_a_report_is_overwritten(project):
    make_run(project)
    for name, expected in (("a report.html", "<!doctype html>"), ("é.md", "### ")):
        for _ in range(2):
            assert report(project, "-o", str(project.root / name)) == ""
            assert expected in project.read(name)
    project.put({"index.html": "Mine"})
    refused = project.trivet("report", "-o", str(project.root / "index.html"))
    assert (refused.exit_code, project.read("index.html")) == (2, "Mine")


@pytest.mark.parametrize("form", ["html", "markdown"])
def test_a_secret_is_in_no_part_of_a_report(project, form):
    said = f"{'x ' * 95}{SECRET}"  # where a long line is clipped
    call = ToolCall("1", "run", f'{{"command": "{said}"}}')
    work = [
        ev.Replied("t", "generator", Reply(said, (call,))),
        ev.Calling("t", call),
        ("generator", {".env": f"DB_PASSWORD={SECRET}\nOTHER=1\n", "db.py": f"connect('{SECRET}')\n"}),
        ev.Returned("t", ToolResult("1", "run", said)),
        ev.Built(1, said),
    ]
    played = judged_round(1, Finding("task", False, said, said), work=work)
    make_run(project, ("user", {}), *played, ev.Ended("failed", said), task=f"Use {SECRET}")
    text = report(project, "--format", form)
    assert (SECRET[:6] in text, "OTHER" in text, "hidden:DB_PASSWORD" in text) == (False, False, True)


def test_a_diff_names_odd_files_bounds_long_ones_and_leaves_out_the_users_saves(project):
    start = {"old name.py": "a = 1\nb = 2\n", "gone.txt": "x\n", "crlf.txt": "one\r\ntwo\r\n"}
    changes = {"old name.py": None, "new é.py": start["old name.py"], "gone.txt": None, "crlf.txt": "one\r\n2\r\n"}
    changes |= {'q"\n.txt': "-- a\n@@ -1 +1 @@\n", "long.txt": "line\n" * 2 * MOST_LINES, "z.bin": "\0\1"}
    work = [("generator", changes), ("user", {"mine.txt": "Mine\n"})]
    make_run(project, ("user", start), *judged_round(1, work=work))
    diff = words(project, "rounds")
    for part in ("old name.py → new é.py renamed", "gone.txt deleted +0 −1", "onetwo2", 'q" .txt new +2', "more lines"):  # noqa: RUF001
        assert part in diff
    assert ("z.bin new, binary" in diff, "mine.txt" in diff, "\\r" in diff) == (True, False, False)


def test_a_report_needs_neither_the_workspace_nor_the_checkpoints(project):
    work = {"new.txt": "Words\n", "keys.local": "Private\n"}
    folder = make_run(project, ("user", {".gitignore": "*.local\n"}), ("generator", work))
    project.put({".gitignore": "*.txt\n"})
    change = words(project, "change")
    assert ("Words" in change, "Private" in change) == (True, False)
    shutil.rmtree(project.root)
    project.root = project.home
    text = report(project, folder.name, "--format=html")
    assert ("Words" in text, "Private" in text) == (True, False)
    shutil.rmtree(checkpoints_of(folder))
    assert "The diff cannot be shown." in report(project, folder.name, "--format=html")


def test_a_replay_that_broke_and_then_held_is_told_of_its_criterion(project):
    broken = Break(Recording(1, "clear", "Clear wipes.", (), "0 cells", "page"), "It stays.")
    make_run(
        project,
        ev.Contracted(1, "Paint", (Criterion("clear", "Clear wipes."),), ()),
        *judged_round(1, Finding("clear", True, "Yes.")),
        *judged_round(2, Finding(broken.recording.id, False, "No."), sprint=2, work=[Tried(2, "", breaks=(broken,))]),
        *judged_round(3, sprint=2, work=[Tried(3, "", replayed=1)]),
    )
    assert "1.clear: Clear wipes. Failed in round 2, fixed in round 3." in words(project, "setbacks")


def test_cost_is_charted_where_known_and_is_never_shown_as_nothing(project):
    make_run(project, *(ev.Replied("t", "generator", Reply(usage=Usage(1, 9, 0, 1, cost))) for cost in (0.5, None)))
    spending = words(project, "spending")
    assert ("Cost so far, where the price is known" in spending, spending.endswith("unknown")) == (True, True)


def test_a_long_series_is_thinned_and_keeps_its_peak():
    drawn = chart("Size", {"a": [(x, 100 if x == 4321 else 1) for x in range(10_000)]}, Axis(), Axis())
    heights = re.findall(r"[ML] \S+ ([\d.]+)", drawn.svg)
    assert (len(heights) <= MOST_POINTS + 2, len(set(heights))) == (True, 2)


def test_no_text_can_act_in_markdown(project):
    pieces = [*"`*_[]()<>!#-+|~\\&=\n\r ", "```", "1. ", "<b>", "@ann", "#12", "http://a.example", "&lt;", "a", "\x1b["]
    chance, started = random.Random(7), Journal(make_run(project)).started()

    def parse(text):
        events = [started, *judged_round(1, Finding("task", False, text)), ev.Noted(text), ev.Ended("failed", text)]
        return MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown(result_of(events)))

    def shape(tokens):
        return [part.type for token in tokens for part in token.children or [token] if part.type not in plain]

    plain = ("text", "code_inline")
    for _ in range(300):
        tokens = parse("".join(chance.choices(pieces, k=chance.randint(1, 8))) + "z")
        assert shape(tokens) == shape(parse("z"))
        prose = " ".join(part.content for token in tokens for part in token.children or () if part.type == "text")
        assert not re.search("[@#\x1b]|://", prose)


def test_a_round_with_no_verdict_shows_what_the_evaluator_did_instead(project):
    make_run(
        project,
        ev.RoundStarted(1, 1, ""),
        ev.TurnStarted("judge", "evaluator", "verdict", ""),
        ev.Returned("judge", ToolResult("1", "submit_verdict", "Not accepted: no evidence.", failed=True)),
        ev.Replied("judge", "evaluator", Reply("It looks fine to me.")),
    )
    assert re.search("No verdict.*Not accepted: no evidence.*It looks fine to me", words(project, "rounds"))


@pytest.mark.parametrize(("shots", "form", "warned"), [(1, "html", True), (0, "html", False), (1, "markdown", False)])
def test_a_report_that_holds_a_screenshot_says_that_it_is_not_scrubbed(project, shots, form, warned):
    work = [Browsed("judge", Move("screenshot"), "screenshot-1.png")] * shots
    folder = make_run(project, *judged_round(1, work=work), task='src="data:image/png;base64,')
    (folder / "screenshot-1.png").write_bytes(b"A picture")
    assert ("no secret is removed" in project.trivet("report", f"--format={form}").stderr) == warned


def test_a_run_that_waits_for_its_user_says_so(project):
    with exclusive(make_run(project, ev.Asked("write", "Change shop.py", ""))):
        assert "At work Waiting for your answer in the terminal: Change shop.py" in words(project, "outcome")


def test_a_report_tells_only_that_a_hidden_check_failed_and_holds_no_by_product(shop):
    (held := shop.home / "held_out.py").write_text("def test_unseen():\n    assert 'Tell' + 'tale' == ''\n")
    (shop.root / ".git/info/exclude").write_text("*.key2\n")
    shop.server.script("generator", MEND + run("echo $((6 * 1234567)) > made.key2"), finish())
    ended(shop.run("--without=planner", f"--hidden-check={PYTEST} {held}"), "failed")
    own = RunPage(runs.latest(shop))
    own.catch_up()
    telling = ("held_out", "test_unseen", "Telltale")
    assert all(word in own.html() for word in telling)
    for form in ("html", "markdown"):
        text = report(shop, "--format", form)
        assert "hidden check 1" in text
        assert [word for word in (*telling, "7407402") if word in text] == []


def test_markdown_keeps_failures_before_passes_and_counts_the_rest(project):
    findings = [Finding(f"c{n}", n > 1, "Why.") for n in range(MOST_ITEMS + 5)]
    gate = GateResult("", "green", waived=tuple(f"{'long' * 30}{n}" for n in range(14)))
    make_run(project, ev.Gated(1, gate), ev.Judged(1, "", tuple(findings)))
    brief = report(project)
    for part in ("❌ **c0**", "❌ **c1**", "Not listed here: ✅ 5", "and 4 more"):
        assert part in brief


def test_a_red_second_look_voids_a_rounds_verdict(project):
    played = judged_round(1, Finding("task", True, "It works."), work=[Scored(1, {"craft": 9}, 9)])
    make_run(project, *played[:-1], ev.Gated(1, GateResult("", "red")), ev.RoundEnded(1, False, "Red."))
    assert not re.search("It works|craft", words(project, "rounds"))


def test_each_call_has_one_row_though_told_twice_or_declined(project):
    vague, whole, declined = (
        ToolCall("1", "run", "{}"),
        ToolCall("1", "run", '{"command": "make"}'),
        ToolCall("2", "read", '{"path": "a"}'),
    )
    events = [ev.Calling("t", vague), ev.Replied("t", "generator", Reply(calls=(declined,))), ev.Calling("t", whole)]
    events += [ev.Returned("t", ToolResult(call.id, call.name, "", call is declined)) for call in (whole, declined)]
    page = RunPage(make_run(project, *events))
    page.catch_up()
    assert [(row["subject"], row["state"]) for row in page.calls()["rows"]] == [("make", "good"), ("a", "bad")]
