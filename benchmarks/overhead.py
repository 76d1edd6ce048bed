"""What the harness itself costs, beside mini-swe-agent, when a scripted model answers at once.

Both run the same shell steps and then the same one-line fix. trivet has its defaults on, so it also plans, sandboxes
and checkpoints each step, runs the tests before and after, and has an evaluator judge. The two take turns, and each
figure is a median. The peer is installed into .tools/ on first use. The exit code is 1 if a target is missed.
Name a provider as the argument to use its API in place of Chat Completions.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise, takewhile
from pathlib import Path
from statistics import median

import psutil

from benchmarks.dialects import DIALECTS

ROUNDS = 7
TARGET = 0.5  # of each of the peer's figures
TOOLS = Path(__file__).resolve().parents[1] / ".tools/benchmarks"
PEER, PROJECT_TOOLS = TOOLS / "mini-swe-agent-2.4.6", TOOLS / "pytest-9.2.0"
TRIVET = Path(sys.executable).with_name("trivet")
CACHED, FRESH = 0.1, 1.25  # times the price of plain input
TASK = "Make add() add."
FIX = "sed -i.old 's/a - b/a + b/' calc.py && rm calc.py.old"
PROJECT = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n",
    "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n\n[tool.pytest.ini_options]\n',
}


def commands(steps, kilobytes):
    """Each prints lines of 64 bytes that no other step prints."""
    return [f"seq -f 'step {step:03} line %03g {'.' * 45}' {kilobytes * 16}" for step in range(steps)] + [FIX]


def trivet(work, provider="openai-chat"):
    criterion = {"id": "c1", "text": "add() adds"}
    verdict = {"id": "c1", "passed": True, "reason": "As read", "evidence": "return a + b"}
    script = [
        ("submit_plan", {"summary": TASK, "sprints": [{"title": TASK, "steps": [TASK], "criteria": [criterion]}]}),
        *[("run", {"command": command}) for command in work],
        ("finish", {"summary": "Done."}),
        ("read", {"path": "calc.py"}),
        ("submit_verdict", {"criteria": [verdict]}),
    ]
    return [TRIVET, "run", TASK, "--model", f"{provider}:{DIALECTS[provider].model}", "--yes"], script


def peer(work, provider="openai-chat"):
    script = [("bash", {"command": command}) for command in [*work, "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"]]
    return [PEER / "bin/mini", "--agent-class", "default", *DIALECTS[provider].peer_options, "-t", TASK], script


class Model(ThreadingHTTPServer):
    """Answers from a script, and bills each request's characters as a prefix cache would."""

    daemon_threads = True

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.first_request, self.bill = script, None, 0
        self.previous, self.outputs, self.contender, self.cpu_times = [], 0, None, []

    def charge(self, request):
        pieces = [json.dumps(piece) for piece in (request.get("tools"), *request["messages"])]
        repeated = takewhile(lambda pair: pair[0] == pair[1], zip(pieces, self.previous, strict=False))
        cached = sum(len(piece) for piece, _ in repeated)
        self.bill += CACHED * cached + FRESH * (sum(map(len, pieces)) - cached)
        self.previous = pieces
        self.outputs += "line 032" in pieces[-1]

    def next_call(self, request):
        """Its id, name and arguments; None where a summary is asked for."""
        if not self.first_request:
            self.first_request = time.monotonic()
            (self.contender,) = psutil.Process().children()
        used = self.contender.cpu_times()
        self.charge(request)
        if not request.get("tools") or request.get("tool_choice") == "none":
            return None
        self.cpu_times.append(used)
        return f"call_{len(self.script)}", *self.script.pop(0)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        size = int(self.headers["content-length"])
        request = json.loads(self.rfile.read(size))
        dialect = next((dialect for dialect in DIALECTS.values() if dialect.path in self.path), None)
        if not dialect:  # both ask Ollama about the model, and go on without an answer
            self.send_error(404)
            return
        call = self.server.next_call(request | {"messages": request[dialect.history]})
        streamed = request.get("stream") or "alt=sse" in self.path
        body = dialect.reply(call, size // 4, streamed).encode()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if streamed else "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@dataclass
class Cost:
    first_request: float
    start_cpu: float
    whole_run: float
    cpu: float
    memory: float
    bill: float
    steps: list[float]  # processor seconds until each scripted reply, and from the last to the end


def environment(home, url=""):
    return {
        "PATH": f"{PROJECT_TOOLS}/bin:/usr/local/bin:/usr/bin:/bin",
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "OPENAI_BASE_URL": f"{url}/v1",
        **dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"), url),
        **dict.fromkeys(("OLLAMA_HOST", "OLLAMA_API_BASE"), url),
        **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"), "sk-dummy-0123456789"),
        "MSWEA_CONFIGURED": "true",
        "MSWEA_COST_TRACKING": "ignore_errors",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }


@contextmanager
def fresh_project():
    """A folder that holds `project` and `home`."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "home").mkdir()
        (folder / "project").mkdir()
        for file, text in PROJECT.items():
            (folder / "project" / file).write_text(text)
        yield folder


def timed(command, folder, url=""):
    """When it began and ended, its processor time with its children's, and the megabytes of the largest process."""
    with tempfile.TemporaryFile() as log:
        variables, start = environment(folder / "home", url), time.monotonic()
        process = subprocess.Popen(
            command, cwd=folder / "project", env=variables, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        _, process.returncode, used = os.wait4(process.pid, 0)
        end = time.monotonic()
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command[0]} failed:\n{log.read().decode()[-3000:]}")
    return start, end, used.ru_utime + used.ru_stime, used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def play(command, script, folder):
    """The cost of one run, which must go through the script and make the fix."""
    printing = sum(arguments.get("command", "").startswith("seq ") for _, arguments in script)
    with Model(script) as model:
        threading.Thread(target=model.serve_forever, args=(0.1,), daemon=True).start()
        start, end, cpu, megabytes = timed(command, folder, f"http://127.0.0.1:{model.server_port}")
        model.shutdown()
    if script or "a + b" not in (folder / "project/calc.py").read_text() or model.outputs != printing:
        sys.exit(f"{command[0]} did not do the work.")
    totals = [0, *(sum(used[:4]) for used in model.cpu_times), cpu]
    steps = [later - earlier for earlier, later in pairwise(totals)]
    start_cpu = sum(model.cpu_times[0][:2])
    return Cost(model.first_request - start, start_cpu, end - start, cpu, megabytes, model.bill / 1e6, steps)


def measure(contender, work, provider="openai-chat"):
    with fresh_project() as folder:
        return play(*contender(work, provider), folder)


def help_seconds():
    with fresh_project() as folder:
        start, end, *_ = timed([TRIVET, "--help"], folder)
    return end - start


def install(folder):
    """Into a virtual environment of its own, from the folder's name."""
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-q", "==".join(folder.name.rsplit("-", 1))], check=True)
        (folder / "installed").touch()


def compare(label, field, pairs):
    ours, theirs = ([getattr(cost, field) for cost in side] for side in zip(*pairs, strict=True))
    shares = [one / other for one, other in zip(ours, theirs, strict=True)]
    print(
        f"{label:44}{median(ours):8.2f}{median(theirs):8.2f}{median(shares):8.2f}  {min(shares):.2f}-{max(shares):.2f}"
    )
    return median(shares)


def main(provider="openai-chat"):
    if provider not in DIALECTS:
        sys.exit(f"Name one of {', '.join(DIALECTS)}, or none.")
    install(PEER)
    install(PROJECT_TOOLS)

    def both(steps, kilobytes):
        return [measure(contender, commands(steps, kilobytes), provider) for contender in (trivet, peer)]

    both(1, 2)  # so that both have their bytecode
    rounds = [both(100, 2) for _ in range(ROUNDS)]
    print(f"{'':44}{'trivet':>8}{'peer':>8}{'share':>8}  range")
    shares = {"first request": compare("first request, s", "first_request", rounds)}
    compare("  CPU of the main process until then, s", "start_cpu", rounds)
    shares["whole run"] = compare("100 steps of 2 KB, s", "whole_run", rounds)
    compare("  CPU with child processes, s", "cpu", rounds)
    shares["memory"] = compare("  peak memory of the largest process, MB", "memory", rounds)
    if provider == "openai-chat":  # the bill's sum knows no other API's cache markers
        shares["bill"] = compare("200 steps of 4 KB, million characters billed", "bill", [both(200, 4)])
    print(f"{'trivet --help, s':44}{median(help_seconds() for _ in range(3 * ROUNDS)):8.2f}")
    if missed := [name for name, share in shares.items() if share > TARGET]:
        sys.exit(f"More than {TARGET} of the peer's: {', '.join(missed)}.")


if __name__ == "__main__":
    main(*sys.argv[1:2])
