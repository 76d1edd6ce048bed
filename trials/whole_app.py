"""From an empty folder to a Vite, React, FastAPI and SQLite app in three sprints, killed and resumed in the second.

    python -m trials.whole_app

Supply Chromium, Node.js 20.19 or later, and npm. The packages are downloaded first, so that the generator installs
them inside a sandbox with no network. Only the model is scripted. It plants one fault in each sprint, and as the
evaluator it passes a criterion exactly when the browser or the database shows the expected line.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import tomllib
from pathlib import Path

from kit.project import Project, ended
from kit.script import Say, call, edit, finish, run, write
from real.apps.samples import answers, browser

FILES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
SERVE = ".venv/bin/uvicorn api:app --port $API_PORT & npx vite --port $PORT --strictPort"
INSTALL = "npm install --offline --no-audit && python3 -m venv .venv && .venv/bin/pip install -q -r requirements.txt"
SAVE = """<button onClick={async () => {
        const headers = { "content-type": "application/json" };
        const request = { method: "POST", headers, body: JSON.stringify(levels) };
        setStatus(`Saved ${await (await fetch("/api/levels", request)).json()}`);
      }}>Save</button>
      <ul>"""
PLAY = "<button onClick={() => setStatus(`Playing ${levels.length}`)}>Play</button>\n      <ul>"
QUERY = (
    """python3 -c 'import sqlite3; print(sqlite3.connect("levels.db").execute("select * from levels").fetchall())'"""
)

ADD = browser("type", target="role=textbox", text="Lava cave") + browser("click", target="text=Add")
TRIES = {  # how the evaluator tries each criterion, and the line that it looks for
    "add": (ADD, "listitem: Lava cave"),
    "save": (ADD + browser("click", target="text=Save") + run(QUERY), "[('Lava cave',)]"),
    "play": (ADD + browser("click", target="text=Play"), "status: Playing 1"),
}


def criteria(name):
    return [{"id": name, "text": f"A user can {name} a level."}]


def generator():
    """Each sprint's proposal, its faulty round, and its mended round."""
    first = sum((write(path, content) for path, content in FILES.items()), Say()) + run(INSTALL) + browser("open")
    rounds = {
        "add": (first, edit("main.jsx", "<button>Add", "<button onClick={add}>Add")),
        "save": (edit("main.jsx", "<ul>", SAVE), edit("api.py", "as database:", "as database, database:")),
        "play": (
            edit("main.jsx", "<ul>", PLAY) + edit("main.jsx", ">{level}</li>", ">{level.name}</li>"),
            edit("main.jsx", "{level.name}", "{level}"),
        ),
    }
    for name, (faulty, mended) in rounds.items():
        yield from (call("propose_contract", criteria=criteria(name)), faulty + finish(), mended + finish())


def evaluate(request):
    if "review_contract" in request.tools:
        return call("review_contract", approved=True)
    asked = re.findall(r"(?m)^- (\S+): ", request.messages[1]["content"].partition("<criteria>")[2])
    tries = {name: TRIES[name.rpartition(":")[2]] for name in asked}
    if not request.results:
        return sum((browser("open") + steps for steps, _ in tries.values()), Say())
    seen = re.sub(r" \[ref=\w+\]", "", "\n".join(request.results))
    return answers(**{name: line if line in seen else None for name, (_, line) in tries.items()})


def download(folder):
    """Returns the variables that let npm and pip install from there."""
    for name in ("package.json", "requirements.txt"):
        (folder / name).write_text(FILES[name])
    subprocess.run(["npm", "install", "--silent", "--no-audit", "--cache", "npm"], cwd=folder, check=True)
    pip = (
        [sys.executable, "-m", "venv", "venv"],
        ["venv/bin/pip", "download", "-qd", "wheels", "-r", "requirements.txt"],
    )
    for command in pip:
        subprocess.run(command, cwd=folder, check=True)
    registry = subprocess.check_output(["npm", "config", "get", "registry"], text=True).strip()
    npm = {"npm_config_cache": str(folder / "npm"), "npm_config_registry": registry}
    return npm | {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(folder / "wheels")}


def trial(project):
    server, judging_second_sprint, killed = project.server, threading.Event(), threading.Event()

    def evaluator(request):
        if "Saved 1" in request.text and not killed.is_set():
            judging_second_sprint.set()
            killed.wait()
        return evaluate(request)

    sprints = [{"title": name.title(), "steps": [], "criteria": criteria(name)} for name in TRIES]
    server.script("planner", call("submit_plan", summary="A level list.", sprints=sprints, serve=SERVE))
    server.script("generator", *generator())
    server.script("evaluator", evaluator)
    first = project.spawn(*project.run_line("--commit", task="A level maker.", check=None, rounds=2))
    while not judging_second_sprint.wait(1):
        assert first.poll() is None, first.stderr.read().decode()
    first.kill()
    print(first.communicate()[1].decode(), "Killed.\n")
    killed.set()
    resumed = project.trivet("resume", "--json")
    print(resumed.stderr)
    result = ended(resumed, "passed")
    refused = [played["reason"].split()[3] for played in result["history"] if not played["passed"]]
    assert refused == ["add:", "save:", "replay:1:add:"], refused
    assert project.git("log", "--format=%s").split() == ["Play", "Save", "Add"]
    assert subprocess.check_output(QUERY, shell=True, cwd=project.root) == b"[]\n", "the evaluator's data stayed"


def main():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as packages, tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        project = Project(Path(folder).resolve())
        project.env |= download(Path(packages))
        project.env["PATH"] += "".join(f":{Path(shutil.which(name)).parent}" for name in ("node", "chromium"))
        started = time.monotonic()
        trial(project)
        print(f"Each fault was caught, and the run passed, in {time.monotonic() - started:.0f} s.")


if __name__ == "__main__":
    main()
