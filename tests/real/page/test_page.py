"""Real runs, with scripted models, on the page and in the report, in Chromium."""

import functools
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from kit import runs
from kit.project import Project
from playwright.sync_api import expect, sync_playwright

from trivet.apps.chromium import find_chromium
from trivet.log.marks import marks_of

AXE = Path(__file__).parents[3] / ".tools/page/node_modules/axe-core/axe.min.js"
SPELT_OUT = r"\x1b[31m\x1b]0;title\x07"
HOSTILE = runs.HOSTILE.replace(runs.ESCAPES, SPELT_OUT)
HOSTILE_FILE = runs.HOSTILE_FILE.replace(runs.ESCAPES, SPELT_OUT)
WIDE_AND_LIGHT = {"viewport": {"width": 1200, "height": 800}, "color_scheme": "light"}
NARROW_AND_DARK = {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium())


@contextmanager
def serving(project):
    with project.spawn("ui") as server:
        try:
            yield server.stdout.readline().decode().strip()
        finally:
            server.kill()


@pytest.fixture(scope="module")
def made():
    """Gives the project, folder and served address of a kind of run, which is made once."""
    with ExitStack() as stack:

        @functools.cache
        def make(kind):
            project = Project(Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp"))).resolve())
            stack.callback(project.server.close)
            home = stack.enter_context(serving(project))
            folder = getattr(runs, kind)(project, hostile=True)
            return project, folder, f"{home}runs/{folder.name}/"

        yield make


@contextmanager
def visiting(browser, address, looks=WIDE_AND_LIGHT):
    """Fails on any error, dialog or request to another place."""
    page, faults = browser.new_page(**looks), []
    own = ("data:", "/".join(address.split("/")[:4]) if address.startswith("http") else address)
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    try:
        page.goto(address)
        yield page
    finally:
        page.close()
    assert not faults


@pytest.fixture(params=["served", "report"])
def opened(request, browser, made):
    """Gives a kind of run's page with everything unfolded, and audits it afterwards."""
    with ExitStack() as stack:

        def open_run(kind):
            project, _, address = made(kind)
            looks = WIDE_AND_LIGHT
            if request.param == "report":
                file = project.home / "report.html"
                assert project.trivet("report", "-o", str(file)).exit_code == 0
                address, looks = file.as_uri(), {**NARROW_AND_DARK, "offline": True}
            page = stack.enter_context(visiting(browser, address, looks))
            unfold(page)
            stack.callback(audit, page)
            return page

        yield open_run


def unfold(page):
    expect(page.locator(".call").first).to_be_visible()
    open_all = "document.querySelectorAll('details').forEach((details) => (details.open = true))"
    page.evaluate(open_all)
    for diff in page.locator(".diff").all():
        diff.scroll_into_view_if_needed()
        expect(diff).not_to_contain_text("Loading")
    page.evaluate(open_all)


def audit(page):
    page.evaluate(AXE.read_text())
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in found] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.locator("main script, img[onerror]").count() == 0
    assert "\x1b" not in page.content()


def grid_row(page, name):
    cells = page.locator("#grid tr", has_text=name).first.locator("td")
    return cells.evaluate_all("(cells) => cells.map((cell) => cell.firstElementChild?.ariaLabel ?? '')")


def test_a_passed_run_shows_what_failed_on_the_way(opened):
    page = opened("passed")
    expect(page.locator("h1")).to_have_text("Passed")
    expect(page.locator(".reason")).to_contain_text("the evaluator accepted every criterion")
    expect(page.locator("#outcome")).to_contain_text("by running something: total is 23")
    expect(page.locator("#plan")).to_contain_text("sum holds")
    assert grid_row(page, "::test_total") == ["failed", "failed", "passed", "passed"]
    assert grid_row(page, "sum holds") == ["", "", "failed", "passed"]
    assert grid_row(page, runs.WAIVED) == ["passed", "passed", "waived", "waived"]
    for told in ("Red at the start, fixed in round 2", "Failed in round 2, fixed in round 3", "Waived by you"):
        expect(page.locator("#setbacks")).to_contain_text(told)
    expect(page.locator("#setbacks q").first).to_have_text("All tests pass.")
    expect(page.locator("#round-3 .added")).to_have_text(["# Adds the prices up."])
    expect(page.locator("#round-3")).to_contain_text("shop.total([20, 3])")
    expect(page.locator("#spending tbody th")).to_have_text(["Plan", "Build", "Checks", "Judge"])
    expect(page.get_by_role("img", name="Context of each request")).to_be_visible()
    for place in (".task", "#grid", "#round-2 .items:has(.name)"):
        expect(page.locator(place)).to_contain_text(HOSTILE)
    expect(page.locator("#round-1 .file > summary code")).to_have_text(HOSTILE_FILE)
    expect(page.locator("#calls")).to_contain_text(HOSTILE_FILE)


def test_a_failed_run_shows_the_kept_round_and_each_round_as_it_was(opened):
    page = opened("failed")
    expect(page.locator("h1")).to_have_text("Failed")
    expect(page.locator("#outcome")).to_contain_text("trivet resume")
    expect(page.locator("#round-1 > summary")).to_contain_text("kept")
    expect(page.locator("#round-2 .added")).to_contain_text(["min(prices)"])
    expect(page.locator("#round-2 .problem").first).to_contain_text("assert 1 == 3")
    expect(page.locator("#change")).not_to_contain_text("min(")


def test_a_pair_shows_its_conversation_with_receipts(opened):
    page = opened("paired")
    expect(page.locator(".turn header b")).to_have_text(["ann", "bob", "ann"])
    expect(page.locator(".turn .badge")).to_contain_text(["refused", "the gate agrees", "reproduced"])
    expect(page.locator(".receipt h3")).to_contain_text(["red on tree", "green on tree", "green on tree"])
    expect(page.locator("#round-1")).to_contain_text(f"It works. {HOSTILE}")
    expect(page.locator("#round-2 .added")).to_contain_text(["sum(prices)"])
    expect(page.locator("#setbacks")).to_contain_text("ann said done in turn 1, and the gate refused.")
    expect(page.locator("#spending tbody tr")).to_contain_text(["ann", "bob", "trivet"])


def test_a_verification_shows_its_verdict_and_change(opened):
    page = opened("verified")
    expect(page.locator("h1")).to_have_text("Passed")
    expect(page.locator("#rounds")).to_contain_text(f"Seen to work. {HOSTILE}")
    expect(page.locator("#change .added")).to_contain_text(["A note.", "sum(prices)"])


def test_an_app_shows_screenshots_and_scores_beside_each_verdict(opened):
    page = opened("app")
    expect(page.locator("#round-1 .scores")).to_contain_text("4 needs 6")
    expect(page.get_by_role("img", name="Scores by round")).to_be_visible()
    expect(page.locator("#round-1 .shot")).to_have_count(1)
    page.locator("#round-2 .shot button").press("Enter")
    assert page.locator("#viewer img").evaluate("(image) => image.decode().then(() => image.naturalWidth)") > 600
    page.keyboard.press("Escape")


def test_calls_are_searched_from_the_keyboard(browser, made):
    with visiting(browser, made("passed")[2]) as page:
        tools = page.locator(".call [data-field=tool]")
        expect(tools.first).to_have_text("submit_plan")
        page.keyboard.press("/")
        page.keyboard.type("TOTAL is 23 tool:run")
        expect(page.locator(".call [data-field=where]")).to_have_text(["evaluator, round 2", "evaluator, round 3"])
        page.get_by_role("searchbox").fill("look first")
        expect(tools).to_have_text(["read"])
        page.locator("#round-3").get_by_role("link", name="call", exact=False).first.press("Enter")
        expect(page.locator(".call [data-field=output]")).to_contain_text(["total is 23"])
        page.locator("#grid").get_by_role("link", name="1").press("Enter")
        expect(page.locator("#round-1 blockquote")).to_be_visible()


def test_a_mark_is_stored_shown_and_withdrawn_and_the_journal_stays(browser, made):
    project, folder, address = made("passed")
    before = project.trivet("show", "--json").json
    with visiting(browser, address) as page:
        page.get_by_role("button", name="Mark this finding").press("Enter")
        page.keyboard.type("<b>Too kind</b>")
        audit(page)
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.locator("#round-3")).to_contain_text("marked wrong <b>Too kind</b>")
        ((number, criterion, wrong),) = ((mark.round, mark.criterion, mark.wrong) for mark in marks_of(folder))
        assert (number, criterion, wrong) == (3, "sum", True)
        assert "&lt;b&gt;Too kind" in project.trivet("report", "--format=html").stdout
        expect(page.get_by_role("button", name="Change the mark")).to_be_focused()
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Withdraw").click()
        expect(page.locator("#round-3")).not_to_contain_text("marked wrong")
    assert (marks_of(folder), project.trivet("show", "--json").json) == ([], before)


def test_a_live_run_is_listed_and_followed_without_disturbing_its_reader(browser, project):
    with serving(project) as home, visiting(browser, home) as page:
        expect(page.locator("main")).to_contain_text("There is no run here yet.")
        with runs.live(project, hostile=True) as (_, go_on):
            expect(page.locator(".runs .badge")).to_have_text("at work")
            audit(page)
            page.get_by_role("link", name=HOSTILE).click()
            expect(page.locator("h1")).to_have_text("At work")
            expect(page.locator(".reason")).to_have_text("generator: thinking")
            unfold(page)
            audit(page)
            page.get_by_role("searchbox").fill("round:2")
            go_on()
        expect(page.locator("h1")).to_have_text("Passed")
        expect(page.locator(".call [data-field=tool]")).to_have_text(["edit", "finish", "run", "submit_verdict"])
        expect(page.get_by_role("searchbox")).to_be_focused()
        expect(page.locator("#round-1 blockquote")).to_be_visible()
        page.locator("#round-2 .diff").scroll_into_view_if_needed()
        expect(page.locator("#round-2 .added")).to_contain_text(["sum(prices)"])
        assert grid_row(page, "::test_total") == ["failed", "failed", "passed"]


def test_the_policy_stops_a_script_that_is_not_the_reports_own(browser, made):
    project, *_ = made("verified")
    planted = "<script>document.title = 'ran'</script><main"
    (file := project.home / "planted.html").write_text(
        project.trivet("report", "--format=html").stdout.replace("<main", planted, 1)
    )
    page = browser.new_page()
    page.goto(file.as_uri())
    assert page.title().startswith("passed")
    page.close()
