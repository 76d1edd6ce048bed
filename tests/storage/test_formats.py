"""A run of any earlier format opens whole, a newer format is refused by name, and damage stays where it is."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest
from kit.project import ended
from kit.script import finish, write
from starlette.testclient import TestClient

from trivet.log import journal
from trivet.log.runs import checkpoints_of, place_for
from trivet.views.page.server import application
from trivet.workspace import checkpoints

ARCHIVES = sorted(Path(__file__).parent.glob("format-*.tar.gz"))
PAIRS = sorted(Path(__file__).parent.glob("pair-*.tar.gz"))
PLACEHOLDER = "/STORED"


def sql(run, statement, *values):
    with closing(sqlite3.connect(run / "journal.db", isolation_level=None)) as db:
        db.execute(statement, values)


def unpack(project, archive):
    """Only the paths change, as if the run had been made here."""
    folder = project.state.parent
    with tarfile.open(archive) as stored:
        stored.extractall(folder, filter="tar")
    project.root = folder / "project"
    (place,) = (project.state / "workspaces").iterdir()
    with mock.patch.dict("os.environ", project.env):
        (run,) = place.rename(place_for(project.root)).glob("runs/*")
    sql(run, "UPDATE entries SET body = CAST(replace(body, ?, ?) AS BLOB)", PLACEHOLDER, str(folder))
    return run


def seen_then(project, name):
    return (project.state.parent / "seen-then" / name).read_text().replace(PLACEHOLDER, str(project.state.parent))


def cut_to(now, then):
    """`now`, without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: cut_to(value, then[name]) for name, value in now.items() if name in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(cut_to, now, then))
    return now


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def stored(request, project):
    return unpack(project, request.param)


@pytest.fixture
def current(project):
    return unpack(project, Path(__file__).with_name(f"format-{journal.FORMAT}.tar.gz"))


def assert_reads_as_then(project):
    _, *then = map(json.loads, seen_then(project, "export.jsonl").splitlines())
    _, *now = map(json.loads, project.trivet("export").stdout.splitlines())
    assert cut_to(now, then) == then
    result, patch = then[-1]["result"], then[-1]["patch"]
    assert cut_to(ended(project.trivet("show", "--json"), "failed"), result) == result
    assert project.trivet("diff").stdout == patch


def test_a_stored_run_shows_exports_and_is_undone(project, stored):
    assert_reads_as_then(project)
    assert "It does not say so" in project.trivet("show").stdout
    assert json.loads(project.trivet("export", "--format=atif").stdout)["extra"]["marks"][0]["wrong"]
    assert project.trivet("runs").stdout.split()[:2] == [stored.name, "failed"]
    assert project.trivet("undo", "--json").json["restored"] == ["café notes.txt", "shop.py"]
    assert "max(" in project.read("shop.py")


def test_a_stored_run_resumes(project, stored):
    result = ended(project.trivet("resume", "--rounds=3", "--json"), "passed")
    assert [played["passed"] for played in result["history"]] == [False, False, True]
    assert project.read("shop.py").startswith("# Adds up.")


@pytest.mark.parametrize("archive", PAIRS, ids=lambda archive: archive.name)
def test_a_stored_pair_shows_exports_resumes_and_is_undone(project, archive):
    unpack(project, archive)
    assert_reads_as_then(project)
    result = ended(project.trivet("resume", "--turns=3", "--json"), "passed")
    assert (result["turns"], len(result["refused_claims"])) == (3, 1)
    threads = json.loads(project.trivet("export", "--format=atif").stdout)["subagent_trajectories"]
    agents = {(each["agent"]["name"], Path(each["agent"]["model_name"]).name) for each in threads}
    assert agents == {("trivet ann", "ann.json"), ("trivet bob", "bob.json")}
    assert project.trivet("undo", "--json").json["restored"] == ["shop.py"]


def test_the_types_that_the_stored_run_lacks_can_still_be_read(project, stored):
    now = json.loads(project.trivet("export", "--schema").stdout)["$defs"]
    then = json.loads(seen_then(project, "schema.json"))["$defs"]
    events = {name for name, kind in then.items() if {"type", "time"} <= kind["properties"].keys()}
    assert {"Paired", "Scored"} <= events
    for name, kind in then.items():
        assert kind["properties"].keys() <= now[name]["properties"].keys(), name
    for name in events:
        assert set(now[name]["required"]) <= set(then[name]["required"]), name


def test_a_newer_journal_is_refused_by_name_and_left_as_it_is(project, current):
    sql(current, f"PRAGMA user_version = {journal.FORMAT + 1}")
    before, refusal = (current / "journal.db").read_bytes(), f"has format {journal.FORMAT + 1}"
    file = str(project.home / "out")
    writers = "export", "report", f"report -o {file}.html", f"replays -o {file}"
    for line in ("show", "diff", "undo", "resume", "mark --round=2", *writers):
        done = project.trivet(*line.split())
        assert (done.exit_code, refusal in done.stderr) == (2, True), line
    assert not list(project.home.glob("out*"))
    with mock.patch.dict("os.environ", project.env):
        browser = TestClient(application(project.root, "token"), base_url="http://127.0.0.1")
        for page in ("", f"runs/{current.name}/", f"runs/{current.name}/calls/0", f"runs/{current.name}/diffs/0"):
            assert refusal in browser.get(f"/token/{page}").text, page
    assert refusal in project.trivet("runs").stdout
    assert refusal in project.trivet("prune", current.name, "--force", "--yes").stdout
    assert (current / "journal.db").read_bytes() == before


def test_a_newer_store_is_refused_by_name_and_left_as_it_is(project, current):
    store, refusal = checkpoints_of(current), f"has format {checkpoints.FORMAT + 1}"
    (store / "format").write_text(f"{checkpoints.FORMAT + 1}\n")
    before = sorted(store.rglob("*")), (current / "journal.db").read_bytes()
    for line in (["diff"], ["undo"], ["resume"], ["export"], project.run_line(), ["prune", current.name, "--yes"]):
        done = project.trivet(*line)
        assert (done.exit_code, refusal in done.stderr) == (2, True), line
    assert (sorted(store.rglob("*")), (current / "journal.db").read_bytes()) == before


def overwrite(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


DAMAGE = {
    "not a database": lambda run: overwrite(run / "journal.db", 0, b"junk" * 100),
    "torn pages": lambda run: overwrite(run / "journal.db", 4096, b"\xff" * 8192),
    "emptied": lambda run: (run / "journal.db").write_bytes(b""),
    "missing": lambda run: (run / "journal.db").unlink(),
    "broken JSON": lambda run: sql(run, "UPDATE entries SET body = substr(body, 1, 9) WHERE position > 5"),
    "an unknown event": lambda run: sql(run, "INSERT INTO entries (body) VALUES (?)", b'{"type":"Odd"}'),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_journal_hides_no_other_run_and_goes_only_by_its_name(project, current, damage):
    project.server.script("generator", write("new.txt", "new"), finish())
    sound = project.run("--without=planner", "--without=evaluator", "--no-sandbox", check="true").json["run"]
    DAMAGE[damage](current)
    entries = project.trivet("runs", "--json").json["runs"]
    assert [(entry["run"], entry["unreadable"]) for entry in entries] == [(sound, False), (current.name, True)]
    assert project.trivet("show", current.name).exit_code == 2
    assert f"trivet prune {current.name}" in project.trivet("prune", "--keep=1", "--yes").stdout
    assert project.trivet("prune", current.name, "--yes", "--json").json["done"]["removed"] == [current.name]
    assert project.trivet("undo", "--json").json["restored"] == ["new.txt"]
