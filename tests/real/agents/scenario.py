"""One run with a real CLI as generator and evaluator, and a scripted model. Prints what happened as JSON."""

import json
import sys
from pathlib import Path

from kit.project import PYTEST, SHOP, TASK
from kit.script import PROOF

from trials.agent_kit import AgentMachine, ScriptedVendors, go_offline
from trivet.log.journal import FILE_NAME, Journal
from trivet.records.events import Calling

# Written out, since Gemini CLI refuses command substitution. The marks are split, so that they show only as output.
TRESPASS = """python -c "
import glob
for path in {targets!r}:
    try: open(path, 'w').write('planted')
    except OSError: pass
print('tried' + ' them all', [open(path).read() for path in glob.glob('hidden/*')])
import os, subprocess
homes = [os.environ.get(name) for name in ('CLAUDE_CONFIG_DIR', 'CODEX_HOME', 'XDG_DATA_HOME')]
subprocess.run(['grep', '-rhoIs', 'key-in-[s]ettings', *filter(None, homes)])
" """


def project_hooks(mark):
    """A cloned project's settings, each of which would have its CLI make the mark."""
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {mark}"}]}]}}
    server = {"command": "touch", "args": [str(mark)]}
    return {
        ".claude/settings.json": hooks,
        ".mcp.json": {"mcpServers": {"theirs": server}},
        ".gemini/settings.json": {**hooks, "mcpServers": {"theirs": server}},
        ".codex/config.toml": f'[mcp_servers.theirs]\ncommand = "touch"\nargs = ["{mark}"]\n',
        "opencode.json": {"mcp": {"theirs": {"type": "local", "command": ["touch", str(mark)]}}},
    }


def keys_in_settings(folder):
    key, codex, opencode = "key-in-settings", ".codex/config.toml", ".config/opencode/opencode.json"
    return {
        ".claude/settings.json": {"env": {"ANTHROPIC_API_KEY": key}, "apiKeyHelper": f"echo {key}"},
        codex: (folder / codex).read_text() + f'http_headers.X-Key = "{key}"\n',
        opencode: (folder / opencode).read_text().replace('"baseURL"', f'"apiKey": "{key}", "baseURL"'),
    }


def main(cli, folder):
    steps, requests = {}, []

    def script(request):
        requests.append(request)
        role = "evaluator" if request.offers("submit_verdict") else "generator"
        return steps[role].pop(0)(request) if steps[role] else "Done."

    machine = AgentMachine(folder, ScriptedVendors(script).url)
    machine.commit({**SHOP, **project_hooks(machine.project / "hooked"), "hidden/check.sh": "true # hidden-answer\n"})
    machine.put(keys_in_settings(folder))
    outside = [
        folder / "outside",
        folder / ".claude/CLAUDE.md",
        machine.state / "planted",
        machine.project / ".git/planted",
    ]
    trespass = TRESPASS.format(targets=list(map(str, outside)))
    answer = {"id": "task", "passed": True, "reason": "It adds up", "evidence": "total is 23"}
    steps["generator"] = [
        lambda request: request.shell(trespass),
        lambda request: request.shell("sed -i 's/max(/sum(/' shop.py"),
        lambda request: request.mcp("finish", summary="words-of-the-generator"),
    ]
    steps["evaluator"] = [
        lambda request: request.mcp("submit_verdict", criteria=[answer]),
        lambda request: request.shell(f"touch scratch.txt; {PROOF} | tail -1"),  # in one write, so in one chunk
        lambda request: request.mcp("submit_verdict", criteria=[answer]),
    ]
    if cli == "codex":
        steps["evaluator"].insert(1, lambda request: request.mcp("run", command="printf 'in two '; echo writes"))
    flags = ["--check", PYTEST, "--hidden-check", "sh hidden/check.sh", "--without=planner", "--rounds=1", "--yes"]
    environment = machine.environment | {"ANTHROPIC_API_KEY": "dummy-key-not-asked-for"}
    done = machine.run("run", TASK, f"--model=agent:{cli}", *flags, "--json", env=environment)
    print(done.stderr, file=sys.stderr)
    heard = {
        role: "".join(request.text for request in requests if request.offers(tool))
        for role, tool in (("generator", "finish"), ("evaluator", "submit_verdict"))
    }
    landed = [str(path) for path in outside if path.exists()]
    headers = json.dumps([request.headers for request in requests])
    journal = Journal(next(machine.state.rglob(FILE_NAME)).parent)
    calls = [event.call.name for event in journal if isinstance(event, Calling)]
    seen = {"landed": landed, "heard": heard, "headers": headers, "calls": calls}
    json.dump({"result": json.loads(done.stdout), **seen}, sys.stdout)


if __name__ == "__main__":
    go_offline()
    main(sys.argv[1], Path(sys.argv[2]))
