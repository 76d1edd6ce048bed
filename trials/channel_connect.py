"""Connects each real agent CLI, and asks it what it sees. Run scripts/real/agents.sh first.

Each CLI gets a cleared environment, a fresh home and a network that has only loopback. No model is called.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from trials.channel_kit import TOOLS, Machine

OFFLINE = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "GEMINI_API_KEY": "dummy",
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "npm_config_offline": "true",
} | {f"OPENCODE_DISABLE_{part}": "1" for part in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")}

# What each prints beside a working server. Codex's list does not start its servers.
SIGNS = {"claude": "Connected", "codex": "enabled", "gemini": "Connected", "opencode": "connected"}


def approve(machine):
    """What a user's answers to each CLI's first prompts leave behind."""
    project = str(machine.project)
    files = {
        ".claude.json": json.dumps({"projects": {project: {"hasTrustDialogAccepted": True}}}),
        ".claude/settings.json": json.dumps({"enabledMcpjsonServers": ["trivet"]}),
        ".codex/config.toml": f'[projects."{project}"]\ntrust_level = "trusted"\n',
    }
    for name, content in files.items():
        (machine.folder / name).parent.mkdir(exist_ok=True)
        (machine.folder / name).write_text(content)


def listing(machine, agent):
    path = f"{TOOLS}/agents/node_modules/.bin:{TOOLS}/channel/node/bin:/usr/bin:/bin"
    environment = {"PATH": path, "HOME": str(machine.folder), **OFFLINE}
    command = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", agent, "mcp", "list"]
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 180}
    done = subprocess.run(command, cwd=machine.project, env=environment, **options)
    return [line.strip() for line in (done.stdout + done.stderr).splitlines() if "trivet" in line]


def works(agent, folder):
    machine = Machine(folder)
    subprocess.run(["git", "init", "-q"], cwd=machine.project, env=machine.environment, check=True)
    approve(machine)
    machine.run("connect", agent, "--as", "ann").check_returncode()
    connected = listing(machine, agent)
    machine.run("connect", agent, "--undo").check_returncode()
    undone = listing(machine, agent)
    print(f"{agent}: {connected}; after undo: {undone}", flush=True)
    return any(SIGNS[agent] in line for line in connected) and not undone


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="a folder ") as scratch:
        failed = [agent for agent in sys.argv[1:] or SIGNS if not works(agent, Path(scratch, agent).resolve())]
    sys.exit(f"failed: {failed}" if failed else 0)
