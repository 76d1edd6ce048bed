"""Evidence that keeps working: replays, their export, and a run that is killed among them."""

import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

from kit.project import ended
from kit.script import call, criterion, edit, finish, plan, sprint, write
from real.apps.samples import BUILD_NOTES, answers, browser

PLUGINS = Path(__file__).parents[3] / ".tools/apps"
FILES_ONLY = "Files only: the title is in its file"


def click(name):
    """By the ref that the latest page gives, as models do."""
    return lambda request: browser("click", target=re.search(rf'"{name}".*?ref=(\w+)', request.results[-1])[1])


def adding(button):
    return browser("type", target="#note", text="Buy milk"), click(button)


def run_exported(project, file):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (file.parent / "conftest.py").write_text(
        "import pytest\n@pytest.fixture(scope='session')\n"
        f"def browser_type_launch_args(): return {{'executable_path': {shutil.which('chromium')!r}}}\n"
    )
    project.put({"notes.txt": "First\n"})
    environment = project.env | {"PORT": str(port), "PYTHONPATH": str(PLUGINS)}
    line = [sys.executable, "-m", "pytest", "-q", f"--base-url=http://127.0.0.1:{port}", file]
    with subprocess.Popen([sys.executable, "server.py"], cwd=project.root, env=environment) as server:
        try:
            return subprocess.run(line, cwd=file.parent, env=environment, capture_output=True, text=True).stdout
        finally:
            server.kill()


def test_replay_tells_of_a_regression_and_of_a_redesign_survives_a_kill_and_exports(project, tmp_path):
    server, waiting, killed = project.server, threading.Event(), threading.Event()

    def hang(request):
        waiting.set()
        killed.wait(300)
        return browser("snapshot")

    server.script("planner", plan(sprint(criterion("add")), sprint(criterion("title"))))
    server.script(
        "generator",
        BUILD_NOTES + finish(),
        edit("index.html", "send('/notes')", "") + write("title.txt", "A title of its own") + finish(),
        edit("index.html", 'onclick="">Add', "onclick=\"send('/notes')\">Keep") + finish(),
    )
    title = call("read", path="title.txt")
    server.script(
        "evaluator",
        *(*adding("Add"), answers(add="Buy milk")),
        title + browser("open"),
        answers(FILES_ONLY, title="A title of its own"),  # leaves the broken replay unanswered
        answers(FILES_ONLY, title="A title of its own", replay_1_add=None),
        *(title + browser("type", target="#note", text="Lost in the kill"), hang),
        answers(FILES_ONLY, title="A title of its own", replay_1_add="A title of its own"),  # is not from the browser
        *(*adding("Keep"), answers(FILES_ONLY, title="A title of its own", replay_1_add="Buy milk")),
    )
    first = project.spawn(*project.run_line("--serve=python server.py", "--without=contract", check=None, rounds=2))
    while not waiting.wait(0.2):
        assert first.poll() is None, first.stderr.read().decode()
    os.kill(first.pid, 9)
    first.communicate()
    killed.set()

    result = ended(project.trivet("resume", "--json"), "passed")
    broken = [(each["round"], each["id"], each["verdict"]) for each in result["broken_replays"]]
    assert broken == [(2, "replay:1:add", "regression"), (3, "replay:1:add", "redesign")]
    assert "These ids are missing: replay:1:add" in server.heard("evaluator")
    assert "try replay:1:add in the browser" in server.heard("evaluator")
    feedback = server.requests["generator"][2].last
    assert '3. click internal:role=button[name="Add"' in feedback
    assert "Expected: Buy milk" in feedback

    file = tmp_path / "test_app.py"
    assert project.trivet("replays", "-o", str(file), "--json").json["tests"] == 1
    assert "Lost in the kill" not in file.read_text()
    assert project.trivet("replays", "-o", str(file)).exit_code == 2
    assert "1 passed" in run_exported(project, file)
    project.put({"index.html": project.read("index.html").replace("send('/notes')", "")})
    assert "'Buy milk' is not in" in run_exported(project, file)
