"""What `trivet ui` serves, and to whom."""

import signal
import socket
import stat
from contextlib import closing, contextmanager
from pathlib import Path
from unittest import mock
from urllib.parse import unquote, urlsplit

import httpx
import psutil
import pytest
from page.journals import judged_round, make_run
from starlette.testclient import TestClient

from trivet.log.journal import Journal
from trivet.log.marks import marks_of
from trivet.log.sqlite import SqliteStream
from trivet.records import events as ev
from trivet.records.messages import ToolCall, ToolResult
from trivet.views.page.server import RUNS_A_PAGE, application

MARKING = {"place": {"round": 1}, "wrong": True, "note": "Too kind"}


@pytest.fixture
def client(project, monkeypatch):
    monkeypatch.setenv("TRIVET_HOME", str(project.state))
    return TestClient(application(project.root, "token"), base_url="http://127.0.0.1:8000")


@contextmanager
def serving(project, *flags):
    with project.spawn("ui", *flags) as server:
        try:
            yield server, server.stdout.readline().decode().strip()
        finally:
            server.kill()


def version_of(response):
    return response.text.split('data-version="')[1].partition('"')[0]


def test_it_listens_on_loopback_and_hands_the_token_to_a_browser_in_private(project):
    name = make_run(project).name
    (browser := project.home / "browser").write_text('#!/bin/sh\necho "$1"\n')
    browser.chmod(0o700)
    project.env["BROWSER"] = str(browser)
    with serving(project, "--open", name[:4]) as (server, first):
        argument, address = sorted([first, server.stdout.readline().decode().strip()])
        token, file = address.split("/")[3], Path(unquote(urlsplit(argument).path))
        assert (token in argument, address in file.read_text()) == (False, True)
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert {held.laddr.ip for held in psutil.Process(server.pid).net_connections()} == {"127.0.0.1"}
        response = httpx.get(address, trust_env=False, timeout=60)
        assert (f"run {name}" in response.text, "set-cookie" in response.headers) == (True, False)
        server.send_signal(signal.SIGINT)
        rest = b"".join(server.communicate()).decode()
    assert (server.returncode, token in rest, "Traceback" in rest, file.exists()) == (130, False, False, False)


def test_a_port_that_is_taken_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = project.trivet("ui", "--port", port := str(taken.getsockname()[1]))
    assert (done.exit_code, f"port {port}" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("prefix", "headers"),
    [
        ("", {}),
        ("/toke", {}),
        ("/tokené", {}),
        ("/token", {"host": "other.example:8000"}),
        ("/token", {"host": "localhost.example"}),
        ("/token", {"origin": "http://other.example"}),
        ("/token", {"origin": "http://127.0.0.1:8001"}),
        ("/token", {"origin": "null"}),
    ],
)
def test_a_request_without_the_token_or_from_elsewhere_is_refused(project, client, prefix, headers):
    folder = make_run(project, *judged_round(1))
    run = f"{prefix}/runs/{folder.name}"
    for path in (f"{prefix}/", f"{run}/", f"{run}/calls/0", f"{run}/diffs/1"):
        assert client.get(path, headers=headers).status_code == 403
    assert client.post(f"{run}/marks", json=MARKING, headers=headers).status_code == 403
    assert marks_of(folder) == []


def test_a_bad_mark_is_explained_and_a_good_one_stored(project, client):
    folder = make_run(project, *judged_round(1))
    marks = f"/token/runs/{folder.name}/marks"
    assert "no evaluator's verdict" in client.post(marks, json=MARKING | {"place": {"round": 9}}).text
    assert client.post(marks, content="{").status_code == 400
    assert client.post(marks, json=MARKING, headers={"origin": "http://127.0.0.1:8000"}).status_code == 204
    assert [mark.note for mark in marks_of(folder)] == ["Too kind"]


def test_no_file_of_a_run_is_served_but_its_screenshots(project, client):
    run = f"/token/runs/{make_run(project).name}"
    for path in (f"{run}/screenshots/journal.db", f"{run}/screenshots/..%2F..%2Flock", "/token/runs/absent/"):
        assert client.get(path).status_code == 404


def test_following_a_run_reads_only_what_is_new(project, client):
    folder = make_run(project, *judged_round(1), ev.Calling("t", ToolCall("1", "run", '{"command": "make"}')))
    page = f"/token/runs/{folder.name}/"
    seen, begun = {"seen": version_of(client.get(page))}, client.get(f"{page}calls/0").json()
    rows, read = [], SqliteStream.read

    def counting(stream, after=0):
        for row in read(stream, after):
            rows.append(row)
            yield row

    with mock.patch.object(SqliteStream, "read", counting):
        assert client.get(page, params=seen).status_code == 204
        with closing(Journal(folder)) as journal:
            journal.append(ev.Returned("t", ToolResult("1", "run", "Built")))
            journal.append(ev.Ended("unverified", "The evaluator was down."))
        assert "The evaluator was down." in client.get(page, params=seen).text
        ended = client.get(f"{page}calls/{begun['place']}").json()
    assert len(rows) == 2
    assert [(row["number"], row["state"]) for row in begun["rows"] + ended["rows"]] == [(1, "open"), (1, "good")]


def test_the_list_comes_in_pages_and_a_damaged_run_hides_no_other(project, client):
    folders = [make_run(project) for _ in range(RUNS_A_PAGE + 2)]
    (folders[0] / "journal.db").write_bytes(b"Not a database" * 100)
    first, second = (client.get(path).text for path in ("/token/", "/token/older/1/"))
    assert (first.count('<li id="run-'), second.count('<li id="run-')) == (RUNS_A_PAGE, 2)
    assert all(folder.name in first + second for folder in folders)
    assert "Move that file away." in client.get(f"/token/runs/{folders[0].name}/").text
