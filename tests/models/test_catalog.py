import subprocess
import sys
import time

import pytest
from models.strict.server import KEY, Say

from trivet.errors import SetupError
from trivet.models import load_model, pick_model, readiness
from trivet.models.model import ModelError, ModelMisconfigured, Request

SCRIPT = """
[[planner]]
text = "Voilà."

[[generator]]
tool = "read"
arguments = { path = "a.py" }

[[generator]]
text = "Done."
tool = "finish"
"""
SDKS = {"anthropic", "openai", "google.genai", "ollama", "pydantic_ai", "PIL"}


def ask(model, role, replies_so_far):
    return model.complete(Request("", [], [], time.monotonic() + 60, print, role, replies_so_far))


@pytest.mark.parametrize(
    ("spec", "variables", "cure"),
    [
        ("gpt-4o", {}, "PROVIDER:MODEL"),
        ("antropic:claude", {}, "Did you mean anthropic:claude"),
        ("ollama:", {}, "ollama:MODEL"),
        ("anthropic:claude", {}, "Set ANTHROPIC_API_KEY"),
        ("gemini:argon", {"GEMINI_API_KEY": " "}, "Set GEMINI_API_KEY"),
        ("openai-chat:llama", {}, "OPENAI_BASE_URL"),
        ("openai-chat:llama", {"OPENAI_BASE_URL": "localhost:8080"}, "OPENAI_BASE_URL is not a web address"),
        ("openai:gpt", {"OPENAI_BASE_URL": "http://127.0.0.1/openai?api-version=1"}, "end the address with /openai/v1"),
        ("ollama:llama", {"OLLAMA_HOST": "127.0.0.1:port"}, "OLLAMA_HOST is not a web address"),
        ("openai:gpt", {"OPENAI_API_KEY": "sk-“secret”"}, "Copy the key again"),
        ("mock:absent.toml", {}, "absent.toml: No such file"),
    ],
)
def test_a_fault_in_the_set_up_is_named_before_any_request(monkeypatch, spec, variables, cure):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SetupError, match=cure):
        load_model(spec)


def test_a_missing_sdk_names_its_extra(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setitem(sys.modules, "anthropic", None)
    with pytest.raises(SetupError, match=r"`anthropic` extra"):
        load_model("anthropic:claude")


def test_with_nothing_set_up_every_cure_is_listed():
    with pytest.raises(SetupError, match=r"(?s)ANTHROPIC_API_KEY.*OPENAI_API_KEY.*GEMINI_API_KEY.*ollama serve"):
        pick_model()
    assert [state.spec for state in readiness()] == [None] * 5


@pytest.mark.parametrize("rig", ["anthropic", "gemini", "openai-chat", "ollama"], indirect=True)
def test_what_is_set_up_is_picked_and_has_a_window(rig):
    assert pick_model() == rig.spec
    assert rig.load().window >= 32_768


def test_a_key_alone_picks_openais_own_api(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert pick_model().startswith("openai:")


@pytest.mark.parametrize("rig", ["openai-chat"], indirect=True)
@pytest.mark.parametrize("listing", [{"data": [{"id": "a"}, {"id": "b"}]}, {}, "a page"])
def test_no_guess_is_made_among_a_servers_models(rig, listing):
    rig.server.pages["/v1/models"] = listing
    with pytest.raises(SetupError, match="--model openai-chat:MODEL"):
        pick_model()


@pytest.mark.parametrize("rig", ["ollama"], indirect=True)
@pytest.mark.parametrize(("wanted", "window"), [(None, 32_768), (8000, 8000), (99_000, 40_960)])
def test_ollama_is_given_the_window_that_the_loop_plans_for(rig, wanted, window):
    assert rig.load(window=wanted).window == window
    rig.ask(Say("Done."))
    assert rig.last.body["options"]["num_ctx"] == window


@pytest.mark.parametrize("rig", ["ollama"], indirect=True)
def test_a_modelfiles_window_is_kept_unless_the_user_sets_one(rig):
    rig.server.pages["/api/show"] = rig.server.pages["/api/show"] | {"parameters": "top_k   20\nnum_ctx   8192"}
    assert (rig.load().window, rig.load(window=9000).window) == (8192, 9000)


@pytest.mark.parametrize("rig", ["ollama"], indirect=True)
@pytest.mark.parametrize("name", ["glm:cloud", "gpt-oss:120b-cloud"])
def test_a_cloud_model_has_its_whole_window_and_is_never_picked_unasked(rig, name):
    rig.server.pages["/api/tags"] = {"models": [{"model": name}, *rig.server.pages["/api/tags"]["models"]]}
    assert pick_model() == rig.spec
    assert load_model(f"ollama:{name}").window == 40_960


@pytest.mark.parametrize("rig", ["openai-chat"], indirect=True)
@pytest.mark.parametrize(
    ("cards", "window"),
    [
        ([{"id": "other", "max_model_len": 1000}, {"id": "gpt-4o", "max_model_len": 8192}], 8192),
        ([{"id": "any.gguf", "meta": {"n_ctx": 4096, "n_ctx_train": 40_960}}], 4096),
        ([{"id": "gpt-4o", "max_input_tokens": 16385.0}], 16_385),
        ([{"id": "a", "context_length": 1000}, {"id": "b", "context_length": 1000}], 128_000),
        ([{"id": "gpt-4o", "max_model_len": None, "meta": None, "context_length": "long"}], 128_000),
        ([{"meta": "odd"}], 128_000),
    ],
)
def test_the_window_that_a_server_lists_counts_unless_the_user_sets_one(rig, cards, window):
    rig.server.pages["/v1/models"] = {"data": cards}
    assert (rig.load().window, rig.load(window=9000).window) == (window, 9000)


@pytest.mark.parametrize("rig", ["ollama"], indirect=True)
def test_an_ollama_model_without_tools_is_not_picked_and_names_text_tools(rig):
    rig.server.pages["/api/show"] = {"model_info": {}, "capabilities": ["completion"]}
    with pytest.raises(SetupError, match="ollama pull"):
        pick_model()
    with pytest.raises(ModelMisconfigured, match="--text-tools"):
        rig.ask()


def test_a_mock_follows_its_script_from_any_step(tmp_path):
    script = tmp_path / "my script.toml"
    script.write_text(SCRIPT, encoding="utf-8-sig", newline="\r\n")
    first, second = (ask(load_model(f"mock:{script}"), "generator", step) for step in range(2))
    assert (first.calls[0].name, first.calls[0].arguments) == ("read", '{"path":"a.py"}')
    assert (second.text, second.calls[0].name, second.calls[0].arguments) == ("Done.", "finish", "{}")
    assert first.calls[0].id != second.calls[0].id
    assert ask(load_model(f"mock:{script}"), "planner", 0).text == "Voilà."
    with pytest.raises(ModelError, match="no reply 3 for the generator"):
        ask(load_model(f"mock:{script}"), "generator", 2)


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [("a.toml", '[[planner]]\ntol = "read"', "tol"), ("a.toml", "[[planner", "line|end"), ("a.json", "[]", "array")],
)
def test_a_faulty_script_is_refused_with_its_fault(tmp_path, name, text, fault):
    (tmp_path / name).write_text(text)
    with pytest.raises(SetupError, match=f"is not a mock's script.*({fault})"):
        load_model(f"mock:{tmp_path / name}")


@pytest.mark.parametrize(
    ("spec", "loaded"),
    [
        ("mock:script.toml", set()),
        ("anthropic:claude", {"anthropic", "pydantic_ai"}),
        ("ollama:llama", {"ollama"}),
        ("openai-chat:qwen", {"openai"}),
    ],
)
def test_only_the_provider_in_use_is_imported(tmp_path, monkeypatch, dead_url, spec, loaded):
    (tmp_path / "script.toml").write_text(SCRIPT, encoding="utf-8")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", dead_url)
    monkeypatch.setenv("OPENAI_BASE_URL", dead_url)
    code = f"import sys, trivet.models; trivet.models.load_model({spec!r}).window; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert SDKS.intersection(modules) == loaded
