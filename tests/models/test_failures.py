"""Every way in which a request can fail, with every provider."""

import signal
import threading
import time
import traceback
from email.utils import formatdate

import pytest
from models.rig import READ
from models.strict.server import KEY, Fail, Say, sse

from trivet.errors import LimitReached
from trivet.models.model import ContextOverflow, ModelError, ModelMisconfigured
from trivet.models.providers import PROVIDERS
from trivet.records.messages import Price, Prompt


def test_retry_after_is_honoured_in_seconds_and_as_a_date(rig, slept):
    date = formatdate(time.time() + 3600, usegmt=True)
    limits = [Fail(429, headers={"retry-after": value}) for value in ("7200", "1.5", date)]
    assert rig.ask(*limits, Say("Done."), seconds=4 * 3600).text == "Done."
    assert slept == [7200, 1.5, pytest.approx(3600, abs=600)]
    assert [seconds for seconds, _ in rig.waits] == slept
    assert all("429" in reason for _, reason in rig.waits)


def test_a_wait_in_milliseconds_is_honoured(rig, slept):
    rig.ask(Fail(429, headers={"retry-after-ms": "2500"}), Say("Done."))
    assert slept == [2.5]


def test_a_wait_past_the_deadline_is_not_begun(rig, slept):
    with pytest.raises(LimitReached, match="7200 s"):
        rig.ask(Fail(429, headers={"retry-after": "7200"}))
    assert not slept


def test_an_outage_is_retried_with_growing_waits_and_then_reported(rig, slept):
    rig.load(retries=4)
    with pytest.raises(ModelError, match="scripted failure") as raised:
        rig.ask(*[Fail(status) for status in (500, 502, 503, 529, 408)])
    assert type(raised.value) is ModelError
    assert len(rig.server.seen) == 5
    assert len(slept) == 4
    assert slept == sorted(slept)


def test_a_rate_limit_gets_more_tries_than_an_outage(rig):
    rig.load(retries=1)
    assert rig.ask(*[Fail(429)] * 4, Say("Done.")).text == "Done."


@pytest.mark.parametrize("ending", ["cut", "reset", "silent", "garbage"])
def test_a_broken_stream_is_dropped_and_tried_again(rig, ending):
    rig.load(timeout=0.5 if ending == "silent" else 300)
    reply = rig.ask(Say("Half of", [READ], ending=ending), *[Say("Whole.")] * 6)
    assert (reply.text, reply.calls) == ("Whole.", ())
    assert ("went silent" in rig.waits[0][1]) == (ending == "silent")
    assert rig.last.items == [("user", "Fix it.")]


def test_the_deadline_ends_a_request_under_way(rig):
    rig.ask(Say("Ready."))
    rig.history.append(Prompt("Go on."))
    with pytest.raises(LimitReached):
        rig.ask(Say("Half of", ending="silent"), seconds=0.5)
    with pytest.raises(LimitReached):
        rig.ask(seconds=-1)


def test_ctrl_c_ends_a_request_and_closes_its_stream(rig):
    def interrupt():
        rig.server.stalled.wait()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        rig.ask(Say("Half of", ending="silent"))
    signal.signal(signal.SIGINT, previous)
    assert rig.server.hung_up.wait(60)
    assert rig.ask(Say("Done.")).text == "Done."


@pytest.mark.parametrize(
    ("rig", "reason"),
    [("anthropic", "refusal"), ("gemini", "SAFETY"), ("openai-chat", "content_filter"), ("openai-chat", "sensitive")],
    indirect=["rig"],
)
def test_a_refusal_is_reported_and_not_taken_for_a_reply(rig, reason):
    with pytest.raises(ModelError, match="refused to answer"):
        rig.ask(Say("I will", reason=reason))
    assert not rig.waits


@pytest.mark.parametrize(
    ("rig", "reason"),
    [
        ("gemini", "MALFORMED_FUNCTION_CALL"),
        *[("openai-chat", reason) for reason in ("error", "abort", "aborted", "network_error")],
        ("openai-chat", "insufficient_system_resource"),
    ],
    indirect=["rig"],
)
def test_a_reply_that_ends_in_an_error_is_paid_for_and_asked_for_again(rig, reason):
    rig.load(price=Price(input=0, output=1e6))
    reply = rig.ask(Say(reason=reason), Say(calls=[READ]))
    assert (len(reply.calls), reply.usage.cost_usd) == (1, 20)


@pytest.mark.parametrize("rig", ["openai-chat"], indirect=True)
def test_a_gateways_error_shows_the_words_of_the_provider_behind_it(rig, monkeypatch):
    body = {"error": {"code": 400, "message": "Provider returned error", "metadata": {"raw": "no such field"}}}
    monkeypatch.setattr(rig.server.dialect, "error", lambda *_: body)
    with pytest.raises(ModelError, match="Provider returned error: no such field"):
        rig.ask(Fail(400))


def test_a_client_that_cannot_start_says_why(rig, monkeypatch, dead_url):
    monkeypatch.setenv("ALL_PROXY", dead_url.replace("http", "gopher"))
    with pytest.raises(ModelMisconfigured, match=r"gopher.*proxy"):
        rig.ask()


def test_overflow_is_told_apart(rig):
    rig.history = [Prompt("word " * 60_000)]
    with pytest.raises(ContextOverflow):
        rig.ask()
    assert not rig.waits


def test_prose_about_errors_changes_nothing(rig):
    prose = "429 rate limit exceeded, retry after 60 s: overloaded, and the input exceeds the context length."
    assert rig.ask(Say(prose)).text == prose
    rig.history.append(Prompt("Go on."))
    with pytest.raises(ModelError) as raised:
        rig.ask(Fail(400, "bad field: rate limit 429, try again"))
    assert (type(raised.value), rig.waits) == (ModelError, [])


def test_a_bad_key_is_named_at_once_and_never_shown(rig, monkeypatch):
    variable = PROVIDERS[rig.provider].key_variables[0]
    wrong = KEY[::-1]
    monkeypatch.setenv(variable, wrong)
    with pytest.raises(ModelMisconfigured, match=variable) as raised:
        rig.ask()
    assert wrong not in "".join(traceback.format_exception(raised.value))
    assert not rig.waits


def test_a_key_that_a_server_quotes_is_not_shown_while_waiting(rig):
    rig.ask(Fail(429, f"too many requests from {KEY}"), Say("Done."))
    assert "too many requests from [key]" in rig.waits[0][1]


def test_a_wrong_model_is_named_at_once(rig):
    rig.spec += "-typo"
    with pytest.raises(ModelMisconfigured, match=r"typo.*model's name"):
        rig.ask()
    assert not rig.waits


def test_a_wrong_address_is_named_after_one_more_try(rig, monkeypatch, dead_url):
    variable = PROVIDERS[rig.provider].url_variable
    monkeypatch.setenv(variable, dead_url)
    with pytest.raises(ModelMisconfigured, match=variable):
        rig.ask()
    assert len(rig.waits) == 1


def test_a_server_that_goes_away_is_an_outage(rig):
    rig.load(retries=3)
    rig.ask(Say("Ready."))
    rig.history.append(Prompt("Go on."))
    rig.server.stop()
    with pytest.raises(ModelError) as raised:
        rig.ask(Say("On the connection that is still open", ending="reset"))
    assert (type(raised.value), len(rig.waits)) == (ModelError, 3)


@pytest.mark.parametrize("rig", ["openai-chat"], indirect=True)
@pytest.mark.parametrize(("code", "tries"), [(429, 6), (502, 2), (None, 2), (402, 1)])
def test_an_error_inside_a_stream_counts_like_its_status(rig, monkeypatch, code, tries):
    event = sse({"error": {"code": code, "message": "upstream trouble"}})
    monkeypatch.setattr(rig.server.dialect, "events", lambda *_: ([event], []))
    rig.load(retries=1)
    with pytest.raises(ModelError, match="upstream trouble"):
        rig.ask(*[Say()] * 6)
    assert len(rig.server.seen) == tries


@pytest.mark.parametrize("rig", ["openai", "openai-chat"], indirect=True)
def test_spent_credit_is_not_waited_for(rig, monkeypatch):
    error = rig.server.dialect.error
    monkeypatch.setattr(rig.server.dialect, "error", lambda *given: error(*given, "insufficient_quota"))
    with pytest.raises(ModelError, match="Add credit"):
        rig.ask(Fail(429))
    assert not rig.waits
