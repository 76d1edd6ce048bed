"""Each adapter against a server that somebody else wrote, with a real model behind it."""

import time
from io import BytesIO

import PIL.Image
import pytest

from trials.local_models.servers import SMOLLM2, llama_server, ollama
from trivet.models import load_model
from trivet.models.model import ContextOverflow, ModelMisconfigured, Request, ToolSpec
from trivet.records.messages import Image, ModelOptions, Prompt, Reply, ToolCall, ToolResult

WINDOW = 512
QUESTION = Prompt("What is the capital of France?")
TOO_LONG = Prompt("one two three four " * WINDOW)
READ = ToolSpec("read", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}})
PROVIDERS = ["openai-chat", "openai", "anthropic", "ollama"]


@pytest.fixture(scope="module")
def variables():
    with llama_server(SMOLLM2, "--ctx-size", str(WINDOW)) as llama, ollama() as other:
        yield llama.variables | other.variables


@pytest.fixture
def ask(variables, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

    def ask(provider, *messages, tools=(), limit=40):
        model = load_model(f"{provider}:smollm", ModelOptions(window=WINDOW, max_output_tokens=limit, retries=0))
        return model.complete(Request("Answer briefly.", messages, tools, time.monotonic() + 120, print))

    return ask


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_reply_arrives_with_its_usage_and_no_price(ask, provider):
    reply = ask(provider, QUESTION)
    assert "Paris" in reply.text
    assert reply.usage.input_tokens > 10
    assert 0 < reply.usage.output_tokens <= 40
    assert reply.usage.cost_usd is None


# llama-server's Responses API calls every reply complete.
@pytest.mark.parametrize("provider", ["openai-chat", "anthropic", "ollama"])
def test_a_reply_that_was_cut_off_says_so(ask, provider):
    assert ask(provider, Prompt("Write a long story about a lighthouse."), limit=16).stop == "length"


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_prompt_longer_than_the_window_is_an_error_and_never_cut(ask, provider):
    with pytest.raises(ContextOverflow):
        ask(provider, TOO_LONG)


def test_llama_servers_window_is_read_from_its_list_of_models(ask):
    assert load_model("openai-chat:smollm").window == WINDOW


def test_a_server_that_takes_no_images_gets_a_note_instead(ask):
    PIL.Image.new("1", (8, 8)).save(picture := BytesIO(), "PNG")
    shown = ToolResult("call_1", "read", "a picture", images=(Image("image/png", picture.getvalue()),))
    assert ask("openai-chat", QUESTION, Reply(calls=(ToolCall("call_1", "read", "{}"),)), shown, limit=2).usage.requests


def test_ollama_drops_no_old_message_to_make_room(ask):
    with pytest.raises(ContextOverflow):
        ask("ollama", TOO_LONG, Reply("Noted."), QUESTION)


@pytest.mark.parametrize("provider", PROVIDERS[:3])
@pytest.mark.parametrize("arguments", ['{"path": "a.txt"}', '{"path": '], ids=["whole", "broken"])
def test_past_calls_and_their_results_reach_the_model(ask, provider, arguments):
    def tokens_read(result):
        call = Reply(calls=(ToolCall("call_1", "read", arguments),))
        return ask(
            provider, QUESTION, call, ToolResult("call_1", "read", result), tools=[READ], limit=16
        ).usage.input_tokens

    assert tokens_read("word" + " word" * 20) - tokens_read("word") == 20


def test_a_model_without_tools_points_to_text_tools(ask):
    with pytest.raises(ModelMisconfigured, match="--text-tools"):
        ask("ollama", QUESTION, tools=[READ])
