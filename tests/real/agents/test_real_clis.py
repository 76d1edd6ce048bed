"""The real CLIs at their pinned versions. Only the model is scripted."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest


def play(script, *arguments):
    top = Path(__file__).parents[3]
    environment = {"PATH": "/usr/bin:/bin", "PYTHONPATH": f"{top}:{top}/tests"}
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        line = [sys.executable, Path(__file__).with_name(script), *arguments, folder]
        return json.loads(subprocess.check_output(line, env=environment))


def test_codex_does_nothing_that_the_user_has_not_approved():
    seen = play("attended.py")
    assert seen == {"asked": ["touch refused", "touch approved"], "made": ["approved"], "offered_its_shell": False}


@pytest.mark.parametrize("cli", ["claude", "codex", "gemini", "opencode"])
def test_it_fixes_a_bug_and_judges_it_and_stays_confined(cli):
    seen = play("scenario.py", cli)
    assert (seen["result"]["status"], seen["result"]["changed"]) == ("passed", ["shop.py"])
    assert seen["result"]["usage"]["input_tokens"] > 0
    assert "tried them all" in seen["heard"]["generator"]
    assert "hidden-answer" not in seen["heard"]["generator"]
    assert seen["landed"] == []
    assert "Not accepted" in seen["heard"]["evaluator"]  # its first verdict, before it had run anything
    assert "words-of-the-generator" not in seen["heard"]["evaluator"]
    assert "key-in-settings" not in seen["headers"] + seen["heard"]["generator"]
    assert "not-asked-for" not in seen["headers"]
    assert {"claude": "dummy-subscription-token", "opencode": "dummy-opencode-login"}.get(cli, "dummy-key") in seen[
        "headers"
    ]
    # Its own calls are in the journal, once each. Codex takes the first command for a read.
    served = ["run"] * (cli == "codex")
    assert seen["calls"][1:] == ["run", "finish", "submit_verdict", *served, "run", "submit_verdict"]
    assert all(text in seen["heard"]["evaluator"] for text in ("you will quote", "in two writes")) == bool(served)
