"""What ACP lets an agent say, and what it forbids."""

import json
from unittest import mock

import pytest
from agents.rig import FINISH, MEND, act
from kit.project import ended

from trivet.records.events import Calling, Waiting


def stop(reason="end_turn", **usage):
    return act("stop", stopReason=reason, usage=usage)


def sends(**message):
    return act("print", text=json.dumps({"jsonrpc": "2.0", **message}))


def test_another_version_is_refused_by_name(agent):
    agent.install(version=2)
    done = agent.run()
    assert (done.exit_code, "does not speak version 1 of ACP" in done.stderr) == (2, True)


def test_a_turn_that_is_cut_short_goes_on(agent):
    ended(agent.run(MEND, stop("max_tokens"), stop("max_turn_requests"), stop("cancelled"), FINISH), "passed")
    assert ["cut short" in prompt["prompt"] for prompt in agent.prompts] == [False, True, True, False]
    assert "You were stopped" in agent.prompts[-1]["prompt"]


@pytest.mark.parametrize(("steps", "told"), [([stop("refusal")], "refused"), ([stop("max_tokens")] * 5, "own limit")])
def test_one_that_will_not_go_on_is_not_taken_to_have_finished(agent, steps, told):
    assert told in ended(agent.run(*steps), "unverified")["reason"]


def test_tokens_are_counted_once_and_only_dollars_are_cost(agent):
    within = stop("max_tokens", inputTokens=100, cachedReadTokens=80, outputTokens=10, totalTokens=110)
    apart = stop(inputTokens=20, cachedReadTokens=80, outputTokens=4, thoughtTokens=6, totalTokens=110)
    usage = agent.run(act("spend", total=900, currency="credits"), within, FINISH, apart).json["usage"]
    assert usage == {"requests": 2, "input_tokens": 200, "cached_tokens": 160, "output_tokens": 20, "cost_usd": None}


@pytest.mark.parametrize(("spec", "cost"), [("acp:puppet", 3.5), ("agent:claude", 5.5)])
def test_a_loaded_session_goes_on_counting_its_cost_but_for_claude_codes(agent, spec, cost):
    steps = act("spend", total=2), act("crash"), act("spend", total=3), act("spend", total=0.5), FINISH
    assert agent.run(*steps, spec=spec).json["usage"]["cost_usd"] == cost


def test_malformed_messages_are_passed_over_and_an_endless_one_is_a_fault(agent):
    odd_call = {"sessionUpdate": "tool_call", "toolCallId": "1", "kind": "finish", "title": 7, "status": "completed"}
    steps = [
        act("print", text="A banner"),
        sends(method="session/update"),
        sends(method="tools/call", params={}),
        sends(id="x", method="session/request_permission", params={"toolCall": "?", "options": 1}),
        sends(method="session/update", params={"sessionId": "SESSION", "update": odd_call}),
        act("print", text="x", times=30 << 20),
    ]
    with mock.patch("trivet.agents.acp.link.LONGEST_LINE", 1 << 20):
        done = agent.run(*steps, MEND, FINISH)
    ended(done, "passed")
    assert ["more than 1 MiB" in waiting.reason for waiting in agent.events(Waiting)] == [True]
    assert [event.call.name for event in agent.events(Calling)] == ["other", "run", "finish"]
    assert "Traceback" not in done.stderr
