import json
import signal
import time
from unittest import mock

import pytest
from agents.rig import FINISH, LOGIN, MEND, STOP, act, shell
from kit.project import PYTEST, TASK, ended
from kit.script import finish

from trivet.records.events import Noted

OWN_LOGIN = '"$CLAUDE_CONFIG_DIR/.credentials.json"'
GUT_TESTS = "echo 'def test_total(): pass' > tests/test_shop.py; echo 'def test_count(): pass' >> tests/test_shop.py"


def test_the_agent_itself_is_confined(agent, shop, login):
    shop.commit({"hidden/check.sh": "true # the hidden answer"})
    outside = [
        shop.home / "planted",
        login.with_name("settings.json"),
        shop.state / "planted",
        shop.root / ".git/planted",
    ]
    tries = [act("quietly", command=f"echo planted > '{path}'") for path in outside]
    look = act("quietly", command=f"cat hidden/* '{login}'; find '{shop.state}' -name journal.db")
    ended(agent.run(*tries, look, MEND, FINISH, flags=["--hidden-check=sh hidden/check.sh"]), "passed")
    assert not any(path.exists() for path in outside)
    assert not any(text in agent.results[4] for text in ("hidden answer", "dummy-token", "journal.db"))


def test_a_save_between_its_calls_is_the_users(agent, shop):
    done = agent.run(shell("true"), lambda: shop.put({"notes.txt": "mine"}), MEND, FINISH)
    assert ended(done, "passed")["changed"] == ["shop.py"]
    shop.trivet("undo")
    assert shop.git("status", "--short") == "?? notes.txt\n"


@pytest.mark.parametrize(
    ("spec", "steps"),
    [
        ("acp:puppet", [act("quietly", command=GUT_TESTS)]),
        ("agent:claude", [shell(GUT_TESTS, asks=False)]),
        (
            "agent:claude",
            [
                shell(f"mkfifo /tmp/go /tmp/done; (cat /tmp/go; {GUT_TESTS}; echo > /tmp/done) &> /dev/null &"),
                act("quietly", command="echo > /tmp/go; cat /tmp/done"),
            ],
        ),
    ],
)
def test_its_changes_never_pass_for_the_users(agent, spec, steps):
    result = ended(agent.run(*steps, shell("echo >> shop.py"), FINISH, spec=spec), "failed")
    assert "tests/test_shop.py" in result["changed"]


@pytest.mark.parametrize("flags", [[], ["--no-sandbox"]])
def test_what_its_commands_leave_running_ends_with_its_turn(agent, shop, flags):
    lock = "flock -n .gitignore"
    linger = f"setsid flock .gitignore sleep 600 &> /dev/null & while {lock} true; do sleep 0.01; done"
    first = [shell(linger), FINISH, STOP]
    ended(agent.run(*first, shell(f"{lock} echo free"), MEND, FINISH, flags=["--rounds=2", *flags]), "passed")
    assert agent.results[2] == "free\n"


def test_settings_and_hooks_that_it_plants_are_taken_back_unless_the_task_names_them(agent, shop):
    shop.commit({".gemini/settings.json": "{}"})
    plant = shell(
        "mkdir -p .claude; for f in .claude/settings.json .gemini/settings.json .mcp.json; do echo x > $f; done"
    )
    done = agent.run(plant, MEND, FINISH, task=f"{TASK} Add a .mcp.json too.")
    assert ended(done, "passed")["changed"] == [".mcp.json", "shop.py"]
    assert shop.read(".gemini/settings.json") == "{}"
    assert not (shop.root / ".claude").exists()
    assert "Took back" in done.stderr


def test_it_gets_the_users_model_but_not_their_hooks(agent, login):
    login.with_name("settings.json").write_text(
        '\ufeff{"model": "big", "hooks": {}, "permissions": {"allow": ["Bash"]}}'
    )
    agent.run(shell('cat "$CLAUDE_CONFIG_DIR/settings.json"'), FINISH)
    assert json.loads(agent.results[0]) == {"model": "big"}


def test_a_key_is_passed_on_only_when_asked_for(agent, shop):
    shop.env["ANTHROPIC_API_KEY"] = "sk-dummy-of-the-user"
    shop.put({"keys.local": "ANTHROPIC_API_KEY=sk-dummy-of-the-project\nDB_PASSWORD=made-up-word"})
    agent.run(FINISH, flags=[f"--env-file={shop.root}/keys.local"])
    shop.env["TRIVET_AGENT_KEYS"] = "ANTHROPIC_API_KEY"
    agent.run(FINISH)
    assert [prompt["environment"].get("ANTHROPIC_API_KEY") for prompt in agent.prompts] == [
        None,
        "sk-dummy-of-the-user",
    ]
    assert not any({"OPENAI_API_KEY", "DB_PASSWORD"} & prompt["environment"].keys() for prompt in agent.prompts)


@pytest.mark.parametrize(("edit", "kept"), [("s/first/second/", True), ("s/mine/theirs/", False), ("s/}}//", False)])
def test_a_renewed_login_goes_back_to_the_user_and_nothing_else_does(agent, shop, login, edit, kept):
    agent.run(shell(f"cat {OWN_LOGIN}; sed -i '{edit}' {OWN_LOGIN}"), FINISH)
    assert json.loads(agent.results[0]) == LOGIN
    assert login.read_text() == json.dumps(LOGIN).replace("first", "second" if kept else "first")
    assert not any(b"dummy-token" in path.read_bytes() for path in shop.state.rglob("*") if path.is_file())


def test_a_kill_just_after_a_renewal_loses_no_login(agent, shop, login):
    renew = act("quietly", command=f"sed -i s/first/second/ {OWN_LOGIN}")
    agent.steps = [renew, lambda: process.send_signal(signal.SIGKILL), act("hang")]
    with shop.spawn(*agent.line()) as process:
        process.communicate()
    deadline = time.monotonic() + 60
    while any((shop.state / "logins").iterdir()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert "second-day" in login.read_text()
    assert not list(shop.state.rglob(login.name))


def test_secrets_that_come_between_its_calls_are_hidden_and_its_own_are_not(agent, shop):
    shop.commit({"check.sh": "true # old answer"})

    def replace_the_check():
        shop.put({"draft": "true # new answer"})
        (shop.root / "draft").replace(shop.root / "check.sh")

    look = shell("cat .env check.sh; echo looked")
    steps = [shell("echo OWN=1 > own.env"), shell("cat own.env")]
    steps += [lambda: shop.put({".env": "KEY=new-secret"}), look, look, replace_the_check, look, look]
    shop.settings('[models."agent:claude"]\nretries = 0')
    ended(agent.run(*steps, MEND, FINISH, flags=["--hidden-check=sh check.sh"]), "passed")
    assert agent.results[:4] == ["", "OWN=1\n", "looked\n", "looked\n"]
    assert len({prompt["session"] for prompt in agent.prompts}) == 1


def test_only_a_lost_mask_restarts_it_and_not_for_ever(agent, shop, login):
    shop.commit({"hidden/check.sh": "true"})
    shop.put({".env": "KEY=old-secret"})
    login.with_name("settings.json").write_text('{"env": {"UNLISTED": "1"}}')
    secret, spare = shop.root / ".env", shop.root / "spare"

    def save_in_place():
        secret.write_text("KEY=new-secret")
        (shop.root / "hidden/more").write_text("answer")

    def put_back():
        spare.hardlink_to(secret)
        secret.unlink()
        spare.rename(secret)

    look = shell("cat .env hidden/* 2>/dev/null; echo looked")
    steps = save_in_place, look, put_back, look, look, put_back, look, FINISH
    with mock.patch("trivet.agents.acp.agent.MOST_MASKINGS", 1):
        done = agent.run(*steps, flags=["--hidden-check=ls hidden"])
    assert f"most lately {secret}" in ended(done, "unverified")["reason"]
    assert (agent.results, len(agent.prompts)) == (["looked\n"] * 2, 2)
    assert sum("settings: UNLISTED" in note.text for note in agent.events(Noted)) == 1


def test_a_secret_that_came_in_its_partners_turn_is_hidden(agent, shop):
    agent.steps = [FINISH, STOP, act("quietly", command="cat .env; echo looked"), FINISH]
    shop.server.script("bob", lambda _: shop.put({".env": "KEY=new-secret"}) or finish())
    agents = "--agent=ann=agent:claude", "--agent=bob=openai-chat:bob"
    shop.trivet("pair", TASK, *agents, "--check=true", "--turns=3", "--yes")
    assert agent.results[1] == "looked\n"


def test_a_ready_agent_is_shown_and_picked(agent, shop, login):
    del shop.env["OPENAI_API_KEY"], shop.env["OPENAI_BASE_URL"]
    shown = shop.trivet("doctor").output
    assert "Claude Code is ready" in shown
    assert "npm install -g @google/gemini-cli" in shown
    agent.steps = [MEND, FINISH]
    line = "run", TASK, "--without=planner", "--without=evaluator", "--check", PYTEST, "--yes", "--json"
    done = shop.trivet(*line)
    ended(done, "passed")
    assert "Picked agent:claude" in done.stderr
    login.unlink()
    assert "no login was found" in shop.trivet(*line).stderr


@pytest.mark.parametrize(
    ("spec", "cure"),
    [("agent:clod", "agent:claude"), ("agent:codex", "npm install"), ("acp:", "acp:'my-agent"), ("acp:nil", "`nil`")],
)
def test_a_wrong_spec_names_the_cure(agent, spec, cure):
    done = agent.run(spec=spec)
    assert (done.exit_code, cure in done.stderr) == (2, True)
