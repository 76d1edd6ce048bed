"""Gives the real command each input of docs/limits.md, just under its limit and far past it. Only models are scripted.

Each try has 2 GB of address space (a browser 8 GB of data) and two minutes. It must say what is expected, with no
traceback. An argument picks the tries whose names contain it. Needs prlimit, Chromium and redis-server.
"""

import gzip
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection

from kit.project import BIN, SHOP, TASK
from kit.script import Say, call, edit, run, write

from trials.limits_kit import CHECK, GB, KB, MB, RUN, SECONDS, Try, goes_well, wait_until

LEVELS = 100_000
ENDLESS = "/dev/zero"
TOO_DEEP = "nested more than 100 levels"
BRACKETS = "[" * LEVELS + "]" * LEVELS
DEEP_JSON, DEEP_TOML, DEEP_KEY = f'{{"a": {BRACKETS}}}', f"a = {BRACKETS}", "a" + ".a" * LEVELS + " = 1"
PASSED = "PASSED"
GIVE_UP = call("give_up", reason="Only looking")


def padded(start, size, line="# " + "so it goes " * 7 + "\n"):
    return lambda path: path.write_text(start + line * ((size - len(start)) // len(line)))


def endless(path):
    path.symlink_to(ENDLESS)


def deep_folder(path):
    subprocess.run(["mkdir", "-p", str(path) + "/a" * 1500], check=True)


def of_a_file(name, file, start, most, line, accepted, deep=()):
    """Just under the limit, far past it, and nested."""
    limit = f"larger than {most // MB} MB" if most >= MB else f"larger than {most // KB} KB"
    yield Try(f"{name}, just under", accepted, line, {file: padded(start, most)})
    yield Try(f"{name}, 10 GB", limit, line, {file: 10 * GB})
    for text in deep:
        yield Try(f"{name}, nested as {text[:7]}", TOO_DEEP, line, {file: text[:most]})


def from_users():
    whole, toml = (*RUN, CHECK, TASK), (DEEP_TOML, DEEP_KEY)
    yield from of_a_file("task", "~/task", TASK, 2 * MB, (*RUN, CHECK, "--task-file=../home/task"), PASSED)
    yield Try("task, endless", "larger than 2 MB", (*RUN, CHECK, "-"), {"-": endless})
    yield from of_a_file("rules", "AGENTS.md", "", MB, whole, PASSED)
    yield from of_a_file("trivet.toml", "trivet.toml", "rounds = 2\n", MB, whole, PASSED, toml)
    yield from of_a_file("pyproject.toml", "pyproject.toml", "[tool.trivet]\n", MB, whole, PASSED)
    yield Try("pyproject.toml, nested", TOO_DEEP, files={"pyproject.toml": f"[tool.trivet]\n{DEEP_KEY}"})
    yield Try("a check of 900 KB", "UNVERIFIED", (*RUN, TASK), {"trivet.toml": f'check = "true {"a " * 450_000}"'})
    yield Try(
        "a check, nested",
        "The check exited",
        (*RUN, TASK),
        {"trivet.toml": f'check = "{"$(" * 30_000}true{")" * 30_000}"'},
    )
    yield Try("rounds, 1e300", PASSED, (*whole, "--rounds=1e300", "--max-time=1e300", "--command-timeout=1e300"))
    for name, text in {"pyproject.toml": DEEP_KEY, "package.json": DEEP_JSON, "Cargo.toml": DEEP_TOML}.items():
        yield Try(f"{name}, nested, for detection", "Wrote", ("init",), {name: text})
    read_by_others = {"setup.cfg": "Still red", "tox.ini": "Still red", ".gitignore": "git check-ignore failed"}
    for name in ("package.json", "Makefile", ".npmrc", ".env", *read_by_others):
        yield Try(f"{name}, 10 GB", read_by_others.get(name, PASSED), (*RUN, TASK), {name: 10 * GB})
    rubric = ("run", TASK, "--rubric=rubric.toml")
    yield from of_a_file("rubric", "rubric.toml", "[clarity]\n", 20 * KB, rubric, "--yes", toml[:1])
    prompt = (*whole, "--prompt=generator=../home/own.md")
    yield from of_a_file("prompt", "~/own.md", "", 100 * KB, prompt, PASSED)
    given = (*whole, "--env-file=../home/env")
    yield Try("--env-file, just under", PASSED, given, {"~/env": padded("A=", 128 * KB, "x")})
    yield Try("--env-file, endless", "at most", given, {"~/env": endless})
    yield Try("--env-file, doubling", "filled in", given, {"~/env": "A=abcdefgh\n" + "A=${A}${A}\n" * 60})
    mocked = (*whole, "--model=mock:../home/mock.toml")
    yield from of_a_file("mock script", "~/mock.toml", "", 20 * MB, mocked, "has no reply", toml)
    codex = ("connect", "codex", "--as=ann")
    yield from of_a_file("Codex's settings", ".codex/config.toml", "", MB, codex, "config.toml", toml)
    for name in (".mcp.json", ".claude/settings.local.json"):
        line = ("connect", "claude", "--as=ann")
        yield Try(f"{name}, endless", "larger than 1 MB", line, {name: endless})
        yield Try(f"{name}, nested", TOO_DEEP, line, {name: DEEP_JSON})
        yield Try(f"{name}, open comments", "left as it was", line, {name: "/* " * 300_000})


def from_hooks_and_the_channel():
    send, hook = ("channel", "send", "--as=ann", "-"), ("channel", "hook", "used", "--as=ann")
    yield Try("message, just under", '"id"', (*send, "--json"), {"-": "x" * (4 << 20)})
    long_line = {"-": lambda path: path.write_text("x" * 9 * MB + "\nshort\n")}
    yield Try("message, typed", "over the limit", ("channel", "watch", "--as=ann"), long_line, meanwhile=watching)
    yield Try("message, endless", "over the limit", send, {"-": endless})
    for line in (hook, ("verify", "--hook=claude", CHECK)):
        yield Try(f"{line[0]} hook, endless", "larger than 64 MB", line, {"-": endless})
        yield Try(f"{line[0]} hook, nested", "recursion", line, {"-": DEEP_JSON})
    large = json.dumps({"session_id": "1", "tool_response": "x" * 63 * MB})
    yield Try("channel hook, just under", "exit 0", hook, {"-": large})
    mcp = ("mcp", "--as=ann")
    yield Try("--url-file, endless", "exit 2", (*mcp, f"--url-file={ENDLESS}"))
    yield Try("MCP, endless", "larger than 64 MB", mcp, {"-": endless})
    for name, says, text in (
        ("a message just under", "structuredContent", lambda: json.dumps("x" * (4 << 20))),
        ("a request just under", "over the limit of 4 MiB", lambda: json.dumps("x" * 63 * MB)),
        ("nested", '"error"', lambda: BRACKETS),
    ):
        yield Try(f"MCP, {name}", says, mcp, meanwhile=sending(text))


def watching(process, output):
    wait_until(lambda: "short" in output.read_text())
    process.terminate()
    return ""


def sending(text):
    def send(process, output):
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "trial", "version": "1"}}
        requests = (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": {"name": "send", "arguments": {"text": "TEXT"}}},
        )
        lines = "".join(json.dumps({"jsonrpc": "2.0", **request}) + "\n" for request in requests)
        process.stdin.write(lines.replace('"TEXT"', text()).encode())
        process.stdin.flush()
        wait_until(lambda: output.read_text().count('"jsonrpc"') > 1)
        return ""

    return send


def from_models():
    def tool(name, says, step, **files):
        return Try(name, says, files=files, steps=(step,))

    yield tool("arguments, nested", "not valid JSON", Say(calls=[("read", DEEP_JSON)]))
    yield tool("arguments, nested 900 deep", "do not fit", Say(calls=[("read", f'{{"path": {"[" * 900}{"]" * 900}}}')]))
    yield tool("a write of 10 MB", PASSED, write("large", "0123456789\n" * 900_000))
    yield tool("a reply of 10 MB", PASSED, Say("so it goes " * 900_000) + run("true"))
    yield tool("a command of 1 MB", PASSED, run("true " + "a " * 500_000))
    yield tool("a command, nested", PASSED, run("(" * 30_000 + "true" + ")" * 30_000))
    yield tool("a path, nested", "200", write("a/" * 1500 + "b", "x") + call("read", path="a/" * LEVELS))
    yield tool("a pattern, nested", "The search failed", call("search", pattern="(" * 30_000 + ")" * 30_000))
    yield tool("output of 1 GB", PASSED, run("head -c 1G /dev/zero | tr '\\0' x"))
    kinds = {"empty lines": "\n", "one line": "x"}
    for name, line in kinds.items():
        large = padded("", 50 * MB, line)
        yield tool(f"read, just under, {name}", PASSED, call("read", path="large"), large=large)
        yield tool(f"edit, just under, {name}", "old is not in", edit("large", "absent", "new"), large=large)
        yield tool(f"search, 50 MB, {name}", "matches", call("search", pattern="absent", path="large"), large=large)

    def numbered(path):
        path.write_text("".join(f"value_{number} = compute({number}, 1)\n" for number in range(1_300_000)))

    yield tool("edit, just under, code", "old is not in", edit("large", "value_7 = compute(8)", "new"), large=numbered)
    yield tool("read, 10 GB", "larger than 50 MB", call("read", path="large"), large=10 * GB)
    yield tool("edit, 10 GB", "larger than 50 MB", edit("large", "old", "new"), large=10 * GB)
    yield tool("search, 10 GB", "shop.py:1:", call("search", pattern="total"), large=10 * GB)
    nested = {"pyproject.toml": DEEP_KEY, "package.json": DEEP_JSON, "test_deep.py": "x = " + "-" * LEVELS + "1"}
    for name, text in nested.items():
        yield Try(f"{name} made nested", PASSED, files={name: ""}, steps=(write(name, text),))


def from_runners():
    line = (*RUN, "--check=grep -q sum shop.py && sh report.sh > report.xml", TASK)
    cases = "seq -f '<testcase name=\"t%.0f\"><system-out>{}</system-out></testcase>' {}"
    repeat = f"yes '{{}}' | head -n {LEVELS}".format
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(12))
    scripts = {
        "just under": f"echo '<testsuite>'; {cases.format('x' * 1200, 200_000)}; echo '</testsuite>'",
        "1 GB": f"echo '<testsuite>'; {cases.format('x' * 1000, 1_000_000)}; echo '</testsuite>'",
        "nested": f"{repeat('<testsuite>')}; {repeat('</testsuite>')}",
        "with entities": f"echo '<!DOCTYPE testsuite [<!ENTITY e0 \"x\">{entities}]><testsuite>&e12;</testsuite>'",
    }
    for name, script in scripts.items():
        says = PASSED if name in ("just under", "nested") else "without a complete report"
        yield Try(f"report, {name}", says, line, {"report.sh": script, ".gitignore": "report.xml\n"})


def from_suites():
    line = ("bench", "run", "../home/suite", "--model=openai-chat:generator", "--without=planner,evaluator")
    grade = "grep -q sum shop.py && echo '<testsuite><testcase name=\\\"a\\\"/></testsuite>' > report.xml"
    task = f'prompt = "{TASK}"\ngrade = "{grade}"\ncheck = "grep -q sum shop.py"\n'
    sound = {"~/suite/task.toml": task, "~/suite/workspace/shop.py": SHOP["shop.py"]}
    for each in of_a_file("task.toml", "~/suite/task.toml", task, 20 * MB, line, "1: 100%", (DEEP_TOML, DEEP_KEY)):
        yield Try(each.name, each.says, line, sound | each.files)
    bulk = {f"~/suite/workspace/part{number}": 49 * MB for number in range(5)}
    yield Try("a task's folder, just under", "1: 100%", line, sound | bulk)
    yield Try("a task's folder, 10 GB", "larger than 250 MB", line, sound | {"~/suite/workspace/large": 10 * GB})
    yield Try("a task's folder, nested", "200 levels", line, sound | {"~/suite/workspace/deep": deep_folder})
    yield Try("a billion repeats", "--repeats", (*line, f"--repeats={GB}"), sound)
    yield Try("results, 10 GB", "larger than 20 MB", ("bench", "report", "."), {"bench.json": 10 * GB})
    yield Try("results, nested", "damaged", ("bench", "report", "."), {"bench.json": DEEP_JSON})
    with redis() as url:
        yield Try("parcel, 245 MB", "larger than 200 MB", (*line, f"--url={url}"), sound | bulk)
        smaller = dict(list(bulk.items())[:4])
        yield Try("parcel, just under", "1: 100%", (*line, f"--url={url}"), sound | smaller, meanwhile=working(url))

    def problem(test):
        code = {"prompt": "def f():\n", "canonical_solution": "    pass\n", "entry_point": "f"}
        return json.dumps({"task_id": "a", "test": test, **code}) + "\n"

    line = ("bench", "run", "suite.gz", *line[3:])
    suites = {
        "just under": ("a is left out", lambda: problem("# " + "x" * 1_990_000) * 25),
        "nested signs": ("nested too deeply", lambda: problem("-" * LEVELS + "1")),
        "nested sums": ("nested too deeply", lambda: problem("1" + "+1" * LEVELS)),
    }
    for name, (says, text) in suites.items():
        files = {"suite.gz": lambda path, text=text: path.write_bytes(gzip.compress(text().encode(), 1))}
        yield Try(f"HumanEval, {name}", says, line, files)
    bomb = {"suite.gz": lambda path: path.write_bytes(gzip.compress(bytes(10 * MB)) * 1000)}
    yield Try("HumanEval, 10 GB unpacked", "larger than 50 MB", line, bomb)


@contextmanager
def redis():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    line = ["redis-server", "--port", str(port), "--bind", "127.0.0.1", "--save", ""]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL) as server:
        try:
            time.sleep(1)
            yield f"redis://127.0.0.1:{port}"
        finally:
            server.kill()


def working(url):
    def work(process, output):
        line = ["prlimit", f"--as={2 * GB}", BIN / "trivet", "worker", f"--url={url}"]
        with output.open("a") as log, subprocess.Popen(line, cwd=output.parent, stdout=log, stderr=log) as worker:
            wait_until(lambda: os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))
            worker.kill()
        return ""

    return work


def from_browsers():
    def page(name, says, html, *moves, **files):
        line = (*RUN[:2], "--without=planner", "--rounds=1", "--yes", "--serve=python -m http.server $PORT", TASK)
        steps = [call("browser", **move) for move in ({"action": "open"}, *moves)]
        # Chromium and Node reserve far more addresses than they use.
        return Try(name, says, (*line, CHECK), {"index.html": html, **files}, (*steps, GIVE_UP), f"--data={8 * GB}")

    upload, field = {"action": "upload", "file": "large"}, "<input type=file onchange='document.title = files[0].size'>"
    yield page("upload, just under", "titled '2000000'", field, upload, large=2 * MB)
    yield page("upload, 10 GB", "larger than", field, upload, large=10 * GB)
    yield page("page of 50,000 elements", "snapshot of one target", "<button>Buy</button>" * 50_000)
    yield page("page of 2,000,000 elements", "gave up", "<button>Buy</button>" * 2_000_000)
    nesting = f"let at = document.body; for (let i = 0; i < {LEVELS}; i++) at = at.appendChild(new Option('x'))"
    yield page("page, nested", "gave up", f"<body><script>{nesting}</script>")
    yield page("page with 200 MB of text", "gave up", "<body><script>document.body.title = 'x '.repeat(1e8)</script>")
    yield page("console, flooded", "more events", "<script>for (let i = 0; i < 3e4; i++) console.error(i)</script>")
    values = {"200 MB": "'x'.repeat(2e8)", "nested": "Array(3000).fill().reduce((inner) => [inner], [])"}
    for name, text in values.items():
        yield page(f"a script's value, {name}", "gave up", "", {"action": "evaluate", "text": text})


def from_the_page():
    def requesting(method, path, body=None):
        def request(process, output):
            wait_until(lambda: "http://" in output.read_text())
            _, _, host, token, *_ = output.read_text().partition("http:")[2].split()[0].split("/")
            (latest,) = output.parent.glob("state/workspaces/*/runs/*")
            with closing(HTTPConnection(host, timeout=SECONDS)) as connection:
                with suppress(ConnectionError):  # the answer may come before the request has gone
                    connection.request(method, f"/{token}/runs/{latest.name}/{path}", body and body())
                status = connection.getresponse().status
            process.terminate()
            return f"status {status}"

        return request

    def a_run(path):
        subprocess.run([BIN / "trivet", *RUN, CHECK, TASK], cwd=path.parent, capture_output=True, check=True)

    requests = {
        "a body of 10 GB": ("status 413", requesting("POST", "marks", lambda: (bytes(MB) for _ in range(10_000)))),
        "a nested body": ("status 400", requesting("POST", "marks", lambda: DEEP_JSON[:90_000])),
        "a path of 10 MB": ("status 400", requesting("GET", "x" * 10 * MB)),
        "a number of 30 digits": ("status", requesting("GET", "calls/" + "9" * 30)),
    }
    for name, (says, request) in requests.items():
        yield Try(f"ui, {name}", says, ("ui", "--no-open"), {"run": a_run}, meanwhile=request)


def main(wanted):
    groups = (
        from_users,
        from_hooks_and_the_channel,
        from_models,
        from_runners,
        from_suites,
        from_browsers,
        from_the_page,
    )
    chosen = (it for group in groups for it in group() if not wanted or any(word in it.name for word in wanted))
    faults = [it.name for it in chosen if not goes_well(it)]
    sys.exit(f"Faults: {'; '.join(faults)}." if faults else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
