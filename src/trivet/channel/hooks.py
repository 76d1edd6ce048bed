"""Puts the hooks that wake an agent CLI into a project's configuration, and takes them out again."""

import codecs
import json
import shlex
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any

from trivet.channel import jsonc
from trivet.channel.registration import replace_file
from trivet.errors import SetupError
from trivet.home import state_home
from trivet.inputs import LARGEST_SETTINGS, read_file

MARK = " channel hook "
LONGEST_WAIT = 7 * 24 * 3600  # seconds
USED, IDLE = "used", "idle"  # a conversation has called one of the channel's tools, or has ended its turn

FILES = {
    "claude": ".claude/settings.local.json",
    "gemini": ".gemini/settings.json",
    "opencode": ".opencode/plugins/trivet.js",
}


def _entries(agent: str, command: str) -> dict[str, dict[str, Any]]:
    used, idle = ({"type": "command", "command": f"{command} {event}"} for event in (USED, IDLE))
    if agent == "claude":
        return {
            "PostToolUse": {"matcher": "mcp__trivet__.*", "hooks": [used]},
            "Stop": {"hooks": [{**idle, "asyncRewake": True, "timeout": LONGEST_WAIT}]},
        }
    return {
        "AfterTool": {"matcher": "mcp_trivet_.*", "hooks": [{"name": "trivet", **used}]},
        "AfterAgent": {"hooks": [{"name": "trivet: waiting for messages", **idle, "timeout": LONGEST_WAIT * 1000}]},
    }


def add_hooks(agent: str, root: Path, command: list[str]) -> None:
    if agent not in FILES:
        return
    path, line = root / FILES[agent], ["env", f"TRIVET_HOME={state_home()}", *command]
    if agent == "opencode":
        plugin = resources.files("trivet.channel").joinpath("opencode.js").read_text(encoding="utf-8")
        path.parent.parent.mkdir(exist_ok=True)
        replace_file(path, plugin.replace('["COMMAND"]', json.dumps(line)).encode())
        return
    text, hooks, encoding = _read(path)
    for event, entry in _entries(agent, f"exec {shlex.join(line)}").items():
        text = jsonc.put(text, ("hooks", event), [*hooks.get(event, []), entry])
    replace_file(path, text.encode(encoding))


def remove_hooks(agent: str, root: Path) -> None:
    if agent not in FILES or not (path := root / FILES[agent]).exists():
        return
    if agent != "opencode":
        text, hooks, encoding = _read(path)
        if MARK not in json.dumps(hooks):
            return
        for event in _entries(agent, ""):
            others = [entry for entry in hooks.get(event, []) if MARK not in json.dumps(entry)]
            text = jsonc.put(text, ("hooks", event), others) if others else jsonc.remove(text, ("hooks", event))
        if not jsonc.loads(text)["hooks"]:
            text = jsonc.remove(text, ("hooks",))
        if "".join(text.split()) != "{}":
            replace_file(path, text.encode(encoding))
            return
    replace_file(path, None)
    with suppress(OSError):
        for folder in Path(FILES[agent]).parents[:-1]:
            (root / folder).rmdir()


def _read(path: Path) -> tuple[str, dict[str, list[Any]], str]:
    try:
        content = read_file(path, LARGEST_SETTINGS) if path.exists() else b""
        text = content.decode("utf-8-sig") if content.strip() else "{}\n"
        hooks = settings.get("hooks", {}) if isinstance(settings := jsonc.loads(text), dict) else None
        if not isinstance(hooks, dict) or any(isinstance(entries, dict) for entries in hooks.values()):
            raise ValueError("it should map 'hooks' to lists")
    except (ValueError, OSError) as error:
        raise SetupError(f"{path} is left as it was: {error}. Correct it, and try again.") from None
    return text, hooks, "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"
