import signal
from unittest import mock

import pytest
from agents.rig import FINISH, MEND, STOP, act, mcp, shell
from kit import script
from kit.project import MENDED, TASK, ended

from trivet.records.events import Calling, Waiting


@pytest.mark.parametrize(
    ("fault", "told"),
    [(act("crash"), "out of memory"), (act("hang"), "silent"), (act("fail", code=-32603), "Scripted trouble")],
)
def test_it_is_started_again_in_its_conversation_and_uses_no_round(agent, shop, fault, told):
    shop.settings('[models."agent:claude"]\ntimeout = 4' if told == "silent" else "")
    assert ended(agent.run(MEND, fault, FINISH), "passed")["rounds"] == 1
    assert agent.prompts[0]["session"] == agent.prompts[-1]["session"]
    assert "You were stopped" in agent.prompts[-1]["prompt"]
    assert any(told in event.reason for event in agent.events(Waiting))
    assert [event.call.name for event in agent.events(Calling)] == ["run", "finish"]


def test_one_that_keeps_crashing_leaves_the_run_unverified(agent, shop):
    shop.settings('[models."agent:claude"]\nretries = 1')
    reason = ended(agent.run(act("crash"), act("crash")), "unverified")["reason"]
    assert "out of memory" in reason
    assert "trivet resume" in reason


def test_one_that_never_starts_is_a_fault_of_the_set_up(agent):
    done = agent.run(spec="acp:sh -c 'echo bad flag >&2'")
    assert (done.exit_code, "does not start. It stopped. bad flag" in done.stderr) == (2, True)


def test_a_crash_after_the_closing_call_costs_nothing(agent):
    ended(agent.run(MEND, FINISH, act("crash")), "passed")
    assert len(agent.prompts) == 1


def test_a_spent_quota_is_waited_for_within_the_limit_on_time(agent, shop):
    shop.settings('[models."agent:claude"]\nretries = 0')
    done = agent.run(act("fail", code=-32003), flags=["--max-time=30s"])
    assert "limit on time" in ended(done, "failed")["reason"]
    agent.steps = [act("fail", code=429), MEND, FINISH]
    with mock.patch("trivet.agents.acp.agent.FIRST_QUOTA_WAIT", 1):
        assert ended(shop.trivet("resume", "--max-time=1h", "--json"), "passed")["rounds"] == 1
    assert "out of quota" in agent.events(Waiting)[0].reason


def test_logged_out_names_the_cure(agent, shop):
    shop.env["ANTHROPIC_API_KEY"] = "sk-dummy-of-the-user"
    done = agent.run(act("fail", code=-32000))
    assert done.exit_code == 2
    assert "/login" in done.stderr
    assert "TRIVET_AGENT_KEYS=ANTHROPIC_API_KEY" in done.stderr


@pytest.mark.parametrize("loads", [True, False])
def test_after_a_kill_the_turn_goes_on_and_its_changes_are_still_its_own(agent, shop, loads):
    agent.install(loads)
    unreported = act("quietly", command=MEND[1]["command"])
    agent.steps = [shell("expr 1200 + 34"), unreported, lambda: process.send_signal(signal.SIGKILL), act("hang")]
    with shop.spawn(*agent.line()) as process:
        process.communicate()
    agent.steps = [FINISH]
    assert ended(shop.trivet("resume", "--json"), "passed")["changed"] == ["shop.py"]
    before, after = agent.prompts
    assert (before["session"] == after["session"]) == loads
    assert ("expr 1200 + 34 -> 1234" in after["prompt"]) != loads
    assert "Make total() add up." in after["prompt"]


def test_the_cap_on_cost_stops_it_within_a_turn_and_keeps_the_work(agent, shop):
    steps = act("spend", total=0.5), MEND, act("spend", total=1.25), shell("touch dear")
    result = ended(agent.run(*steps, flags=["--max-cost=1"]), "failed")
    assert "limit on cost" in result["reason"]
    assert result["usage"]["cost_usd"] == 1.25
    assert (shop.read("shop.py"), result["changed"]) == (MENDED, ["shop.py"])


def test_a_cap_on_cost_needs_a_cost(agent, shop):
    assert "price" in agent.run(spec="acp:puppet", flags=["--max-cost=1"]).stderr
    assert "did not say what it spent" in agent.run(STOP, flags=["--max-cost=1"]).stderr
    shop.settings('[models."acp:puppet"]\nprice = { input = 100, output = 1000 }')
    done = agent.run(MEND, FINISH, spec="acp:puppet", flags=["--max-cost=1"])
    assert ended(done, "passed")["usage"]["cost_usd"] == 0.2


def test_a_logout_late_in_a_pair_leaves_it_unverified_and_resumable(agent, shop):
    agent.steps = [MEND, FINISH, STOP, act("fail", code=-32000)]
    shop.server.script("bob", script.finish(), script.run("grep sum shop.py") + script.finish(done=True))
    agents = "--agent=ann=agent:claude", "--agent=bob=openai-chat:bob"
    result = ended(shop.trivet("pair", TASK, *agents, "--check=grep sum shop.py", "--yes", "--json"), "unverified")
    assert (result["turns"], "/login" in result["reason"]) == (2, True)
    agent.steps = [mcp("finish", summary="Back", done=True)]
    assert ended(shop.trivet("resume", "--json"), "passed")["turns"] == 4
