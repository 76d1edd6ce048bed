import json
import subprocess

from kit.project import BIN, MENDED, PYTEST

from trials.channel_kit import Machine, McpClient


def test_the_gate_decides_a_receipt_whatever_the_text_claims(shop):
    shop.commit({"trivet.toml": f'check = ["{PYTEST}"]\n'})
    machine = Machine(shop.home)
    place = ["-C", str(shop.root)]
    shop.put({"tests/test_shop.py": "def test_nothing():\n    pass\n"})
    machine.run("channel", "send", "--as", "ann", "--channel", "team", "--verify", *place, "All green.")
    shop.git("checkout", "tests")
    shop.put({"shop.py": MENDED})
    with McpClient(machine, "ann", *place) as ann:
        sent = ann.call("send", text="Mended.", verify=True)

    done = machine.run("channel", "receive", "--as", "bob", "--channel", "team", "--json")
    cheated, mended = (message["receipt"] for message in json.loads(done.stdout)["messages"])
    assert (cheated["result"], mended["result"], mended["command"]) == ("failed", "passed", PYTEST)
    assert "" != cheated["tree"] != mended["tree"] != ""
    assert sent["receipt"] == mended


def test_a_hidden_check_that_cannot_run_is_not_shown_to_the_sender(shop):
    shop.put({"shop.py": MENDED})
    hidden = {"TRIVET_CHECK": "true", "TRIVET_HIDDEN_CHECK": "echo the answer is 42; no-such-runner"}
    line = [BIN / "trivet", "channel", "send", "--as", "ann", "--verify", "Mended."]
    done = subprocess.run(line, cwd=shop.root, env=shop.env | hidden, capture_output=True, text=True)
    assert "answer" not in done.stdout + done.stderr
    assert (done.returncode, "A hidden check cannot run" in done.stderr) == (2, True)
