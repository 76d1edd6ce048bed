"""The servers behind `openai-chat` and `ollama`, each refusing or failing in its own words."""

import json
from itertools import pairwise

import pytest
from models.rig import READ
from models.strict.server import Fail, Say, sse

from trivet.models.model import ContextOverflow, ModelError, ModelMisconfigured
from trivet.records.messages import Image, Prompt

PIXEL = Image("image/gif", bytes.fromhex("47494638396101000100800000000000ffffff2c00000000010001000002024401003b"))
chat = pytest.mark.parametrize("rig", ["openai-chat"], indirect=True)
ollama = pytest.mark.parametrize("rig", ["ollama"], indirect=True)
both = pytest.mark.parametrize("rig", ["openai-chat", "ollama"], indirect=True)


def has_limit(body):
    return "max_tokens" in body


def asks_for_usage(body):
    return "stream_options" in body


def prompts_after_a_result(body):
    return ("tool", "user") in pairwise(message["role"] for message in body["messages"])


def lacks_thinking(body):
    return any(message["role"] == "assistant" and "reasoning_content" not in message for message in body["messages"])


def has_image(body):
    return "image_url" in json.dumps(body)


def refusing(rig, *rules):
    """Each rule is a test of the body, a status and a message. Returns the list of refusals so far."""
    refusals, answer = [], rig.server.answer

    def picky(path, headers, body):
        for broken, status, message in rules:
            if broken(body):
                refusals.append(message)
                return status, rig.server.dialect.error(status, message), {}
        return answer(path, headers, body)

    rig.server.answer = picky
    return refusals


def converse(rig):
    rig.load(max_output_tokens=555, retries=0)
    for _ in range(2):
        rig.ask(Say(calls=[READ]))
        rig.answer(images=(PIXEL,))
        rig.history.append(Prompt("Go on."))
    assert rig.ask(Say("Done.")).text == "Done."
    assert (len(rig.last.all("result")), rig.last.all("user").count("Go on.")) == (2, 2)
    assert rig.last.body.get("max_tokens", rig.last.body.get("max_completion_tokens")) == 555


RULES = {
    "OpenAI": (has_limit, 400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
    "Mistral": (asks_for_usage, 422, {"detail": [{"type": "extra_forbidden", "loc": ["body", "stream_options"]}]}),
    "Mistral's order": (prompts_after_a_result, 400, "Unexpected role 'user' after role 'tool'"),
    "Mistral's template": (prompts_after_a_result, 500, "conversation roles must alternate user and assistant roles"),
    "DeepSeek": (lacks_thinking, 400, "The `reasoning_content` in the thinking mode must be passed back to the API."),
    "DeepSeek's images": (has_image, 400, "messages[2]: unknown variant `image_url`, expected `text`"),
    "llama.cpp": (has_image, 500, "image input is not supported - hint: you may need to provide the mmproj"),
    "vLLM": (has_image, 400, "qwen is not a multimodal model"),
}


@chat
@pytest.mark.parametrize("server", RULES)
def test_what_a_server_refuses_once_is_not_sent_again(rig, server):
    refusals = refusing(rig, RULES[server])
    converse(rig)
    assert len(refusals) == 1
    assert ("An image was left out" in rig.last.all("result")[0]) == (has_image in RULES[server])


@chat
def test_one_server_may_refuse_all_of_it(rig):
    refusing(rig, *RULES.values())
    converse(rig)


@chat
def test_a_refusal_that_giving_way_does_not_cure_is_reported(rig):
    refusals = refusing(rig, (bool, 400, "conversation roles must alternate"))
    with pytest.raises(ModelError, match="must alternate") as raised:
        rig.ask()
    assert (type(raised.value), len(refusals)) == (ModelError, 2)


@chat
def test_an_overflow_that_mentions_images_does_not_switch_them_off(rig):
    rig.ask(Say(calls=[READ]))
    rig.answer(images=(PIXEL,))
    with pytest.raises(ContextOverflow):
        rig.ask(Fail(400, "longer than the maximum model length of 9. For image inputs, the number of tokens varies"))
    rig.ask(Say("Done."))
    assert rig.last.all("image")


@both
@pytest.mark.parametrize(
    "words",
    [
        "This model's maximum context length is 9 tokens.",
        "The decoder prompt (length 10) is longer than the maximum model length of 9.",
        "request (10 tokens) exceeds the available context size (9 tokens), try increasing it",
        "Context size has been exceeded.",
        "input length (10 tokens) exceeds the model's maximum context length (9 tokens)",
        "the prompt is longer than the context length currently available to the model",
        "prompt too long; exceeded max context length by 1 tokens",
        "The number of tokens to keep from the initial prompt is greater than the context length",
        "However, the model is loaded with context length of only 9 tokens, which is not enough.",
        "Reached context length of 9 tokens with model (arch: gpt-oss)",
        "litellm.ContextWindowExceededError: litellm.BadRequestError",
        "prompt is too long: 10 tokens > 9 maximum",
        "Please reduce the length of the messages or completion.",
    ],
)
def test_overflow_is_known_in_each_servers_words_whatever_its_status(rig, words):
    with pytest.raises(ContextOverflow):
        rig.ask(Fail(500, words))


@both
@pytest.mark.parametrize(
    "words", ["context deadline exceeded", "error parsing tool call: raw='prompt is too long', err=invalid character"]
)
def test_other_talk_of_contexts_is_no_overflow(rig, words):
    assert rig.ask(Fail(500, words), Say("Done.")).text == "Done."


@chat
@pytest.mark.parametrize(
    ("status", "code", "words", "error", "cure"),
    [
        (
            413,
            "rate_limit_exceeded",
            "Request too large for model: Limit 6000, Requested 9000",
            ContextOverflow,
            "6000",
        ),
        (429, "budget_exceeded", "Budget has been exceeded!", ModelError, "Add credit"),
        (403, 403, "This model requires moderation. Your input was flagged", ModelError, r"flagged\.$"),
        (400, "content_filter", "The response was filtered", ModelError, "was filtered"),
        (400, 400, '"auto" tool choice requires --enable-auto-tool-choice', ModelMisconfigured, "--text-tools"),
        (500, 500, "tools param requires --jinja flag", ModelMisconfigured, "--jinja.*--text-tools"),
        (404, 404, "No endpoints found that support tool use.", ModelMisconfigured, "--text-tools"),
    ],
    ids=["Groq", "LiteLLM", "OpenRouter's moderation", "Azure", "vLLM", "llama.cpp", "OpenRouter"],
)
def test_what_waiting_cannot_cure_ends_at_once_with_its_cure(rig, monkeypatch, status, code, words, error, cure):
    monkeypatch.setattr(rig.server.dialect, "error", lambda *_: {"error": {"code": code, "message": words}})
    with pytest.raises(ModelError, match=cure) as raised:
        rig.ask(Fail(status))
    assert (type(raised.value), rig.waits) == (error, [])


@both
@pytest.mark.parametrize("words", ["Loading model", "server busy, please try again."])
def test_a_server_that_is_loading_or_busy_is_waited_for_like_a_rate_limit(rig, words):
    rig.load(retries=1)
    assert rig.ask(*[Fail(503, words)] * 4, Say("Done.")).text == "Done."


@chat
def test_credit_that_is_only_held_is_waited_for(rig, slept):
    rig.ask(Fail(402, headers={"retry-after": "3"}), Say("Done."))
    assert slept == [3]


@chat
def test_a_call_that_groq_refuses_is_asked_for_again(rig, monkeypatch):
    monkeypatch.setattr(rig.server.dialect, "error", lambda *_: {"error": {"code": "tool_use_failed", "message": "No"}})
    assert rig.ask(Fail(400), Say(calls=[READ])).calls


@chat
def test_a_wrong_path_that_is_answered_with_200_names_the_address(rig):
    rig.server.pages["/v1/chat/completions"] = {"error": "Unexpected endpoint or method."}
    with pytest.raises(ModelMisconfigured, match=r"Unexpected endpoint.*OPENAI_BASE_URL"):
        rig.ask()
    assert len(rig.waits) == 1


@chat
def test_azures_annotations_and_keep_alive_comments_are_passed_over(rig, monkeypatch):
    blank = {"id": "", "object": "", "created": 0, "model": "", "usage": None}
    first = sse(blank | {"choices": [], "prompt_filter_results": []})
    note = sse(blank | {"choices": [{"index": 0, "finish_reason": None, "content_filter_results": {}}]})
    events = rig.server.dialect.events

    def annotated(*given):
        content, closing = events(*given)
        return [": keep-alive\n\n", first, *content, note], [*closing[:-1], note, closing[-1]]

    monkeypatch.setattr(rig.server.dialect, "events", annotated)
    reply = rig.ask(Say("Done."))
    assert (reply.text, reply.usage.output_tokens, rig.waits) == ("Done.", 10, [])


def ending_with(rig, monkeypatch, error):
    events = rig.server.dialect.events
    closing = [json.dumps({"error": error}) + "\n"]
    monkeypatch.setattr(rig.server.dialect, "events", lambda *given: (events(*given)[0], closing))


@ollama
def test_an_error_inside_ollamas_stream_is_an_outage(rig, monkeypatch):
    ending_with(rig, monkeypatch, "an error was encountered while running the model")
    rig.load(retries=1)
    with pytest.raises(ModelError, match=r"running the model\.$"):
        rig.ask(Say("Half of"), Say("Half of"))
    assert len(rig.waits) == 1


@ollama
def test_a_call_that_ollama_cannot_parse_for_lack_of_its_end_is_a_cut_off_reply(rig, monkeypatch):
    ending_with(rig, monkeypatch, 'returned invalid tool call arguments for "read": unexpected end of JSON input')
    reply = rig.ask(Say("Reading."))
    assert (reply.stop, reply.calls, rig.waits) == ("length", (), [])


@ollama
def test_a_cloud_model_that_wants_a_login_says_how(rig):
    with pytest.raises(ModelMisconfigured, match="ollama signin"):
        rig.ask(Fail(401, "unauthorized"))
