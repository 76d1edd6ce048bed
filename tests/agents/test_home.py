"""What a CLI's private home gets of the user's settings and login."""

import json
import os
import re
import tomllib
from unittest import mock

import pytest

from trivet.agents.acp.cli import Cli
from trivet.agents.acp.home import Home
from trivet.agents.acp.vendors import VENDORS
from trivet.errors import SetupError
from trivet.records.messages import ModelOptions

OPENCODE = ".config/opencode/opencode.json"
CLAUDE = ".claude/settings.json"
LOGIN = ".claude/.credentials.json"
CODEX = ".codex/config.toml"
URL = "https://gateway.example"
GATEWAY = {"ANTHROPIC_BASE_URL": URL}
OPENROUTER = {**GATEWAY, "ANTHROPIC_AUTH_TOKEN": "k", "ANTHROPIC_API_KEY": ""}
RELAY = f'[model_providers.r]\nbase_url = "{URL}"\nrequires_openai_auth = true\n'
CHOSEN, BEARER = 'model_provider = "r"\n', 'experimental_bearer_token = "k"\n'


class User:
    def __init__(self, folder):
        self.folder, self.homes = folder, []

    def put(self, name, content):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def lend(self, vendor, **variables):
        os.environ.update(variables)
        cli = Cli(vendor, VENDORS[vendor], (), ModelOptions(), capped=False, has_env_file=False)
        self.homes.append(home := Home(cli, self.folder / f"private{len(self.homes)}"))
        self.environment = home.furnish({name: value for name, value in variables.items() if "KEY" not in name})
        return home


@pytest.fixture
def user(tmp_path):
    with mock.patch.dict(os.environ, {"HOME": str(tmp_path), "TRIVET_HOME": str(tmp_path / "state")}, clear=True):
        yield (user := User(tmp_path.resolve()))
        for home in user.homes:
            home.give_back()


def read(home, name):
    text = (home.folder / name).read_text()
    return tomllib.loads(text) if name.endswith(".toml") else json.loads(text)


def test_claude_gets_its_model_and_no_key_or_program(user):
    env = {"ANTHROPIC_MODEL": "big", "ANTHROPIC_API_KEY": "k", "DB": "k", "HTTPS_PROXY": "http://me:k@proxy"}
    user.put(CLAUDE, {"env": env, "apiKeyHelper": "echo k", "processWrapper": "x", "autoMode": {"allow": ["x"]}})
    home = user.lend("claude")
    assert read(home, "settings.json") == {"env": {"ANTHROPIC_MODEL": "big"}}
    assert "settings: ANTHROPIC_API_KEY, DB, HTTPS_PROXY, apiKeyHelper. To pass" in home.how_to_log_in


def test_codex_gets_its_provider_and_no_token_or_standing_approval(user):
    wanted = 'profile = "p"\nfeatures.apps = false\nprofiles.p.model = "m"\nmodel_providers.a.env_key = "A_KEY"\n'
    wanted += 'model_providers.a.query_params.api-version = "1"\n'
    unwanted = """model_providers.a.experimental_bearer_token = "k"
model_providers.a.http_headers.name = "k"
model_providers.a.query_params.key = "k"
profiles.p.approval_policy = "never"
features.shell_tool = true
shell_environment_policy.set.DB = "k"
"""
    user.put(".codex/config.toml", wanted + unwanted)
    assert read(user.lend("codex"), "config.toml") == tomllib.loads(wanted)


def test_gemini_gets_its_way_to_sign_in_and_no_policy(user):
    wanted = {"security": {"auth": {"selectedType": "oauth-personal"}}, "privacy": {"usageStatisticsEnabled": False}}
    user.put(".gemini/settings.json", wanted | {"general": {"defaultApprovalMode": "auto_edit"}, "policyPaths": ["."]})
    assert read(user.lend("gemini"), ".gemini/settings.json") == wanted


def test_opencode_gets_no_nested_permission_or_key_from_a_file_or_a_variable(user):
    def settings(**options):
        return {
            "model": "a/m.1",
            "provider": {"a": {"options": {"baseURL": "http://localhost", **options}, "models": {"m.1": {}}}},
        }

    allow = {"build": {"permission": {"bash": "allow"}}}
    user.put(OPENCODE, settings(apiKey="k", headers={"X": "k"}) | {"agent": allow, "formatter": {"x": {}}})
    user.put(".local/share/opencode/auth.json", {"a": {"key": "mine"}, "b": {"key": "k"}})
    variable = json.dumps(settings(apiKey="{env:A}") | {"mode": allow})
    home = user.lend("opencode", OPENCODE_CONFIG_CONTENT=variable, OPENCODE_CONFIG="more.json")
    assert read(home, "opencode.json") == settings()
    assert json.loads(user.environment["OPENCODE_CONFIG_CONTENT"]) == settings(apiKey="{env:A}")
    assert "OPENCODE_CONFIG" not in user.environment
    assert read(home, "opencode/auth.json") == {"a": {"key": "mine"}}


def test_a_secret_that_the_user_names_is_passed_and_blanked_but_a_permission_is_not(user):
    env = {**GATEWAY, "ANTHROPIC_AUTH_TOKEN": "made-up-key"}
    user.put(CLAUDE, {"env": env, "permissions": {"allow": ["Bash"]}})
    home = user.lend("claude", TRIVET_AGENT_KEYS="ANTHROPIC_AUTH_TOKEN,permissions,allow")
    assert read(home, "settings.json") == {"env": env}
    assert "made-up-key" not in home.redact("It is made-up-key.")


def provider(model="r/m", **options):
    return {"model": model, "provider": {"r": {"options": {"baseURL": URL, **options}}}}


def set_up(user, vendor, settings):
    user.put(
        {"claude": CLAUDE, "codex": CODEX, "opencode": OPENCODE, "gemini": ".gemini/settings.json"}[vendor], settings
    )


@pytest.mark.parametrize(
    ("vendor", "settings", "variables", "key"),
    [
        ("claude", {"env": GATEWAY, "apiKeyHelper": "x"}, {"ANTHROPIC_API_KEY": "real"}, "apiKeyHelper"),
        ("claude", {}, {**GATEWAY, "ANTHROPIC_API_KEY": "k"}, "ANTHROPIC_API_KEY"),
        ("claude", {}, OPENROUTER, "ANTHROPIC_AUTH_TOKEN"),
        ("claude", {}, OPENROUTER | {"ANTHROPIC_API_KEY": "real"}, "ANTHROPIC_AUTH_TOKEN"),
        ("claude", {"env": OPENROUTER}, {"ANTHROPIC_API_KEY": "real"}, "ANTHROPIC_AUTH_TOKEN"),
        ("claude", {"env": OPENROUTER}, {"TRIVET_AGENT_KEYS": "ANTHROPIC_API_KEY"}, "ANTHROPIC_AUTH_TOKEN"),
        ("codex", CHOSEN + RELAY + BEARER, {}, "experimental_bearer_token"),
        ("codex", f'profile = "p"\nprofiles.p.{CHOSEN}{RELAY}{BEARER}', {}, "experimental_bearer_token"),
        ("codex", CHOSEN + RELAY + 'http_headers.Authorization = "k"', {}, "Authorization"),
        ("codex", CHOSEN + RELAY + 'auth = {command = "x", timeout_ms = 9}', {}, "auth"),
        ("codex", CHOSEN + RELAY + 'env_key = "R_KEY"', {"R_KEY": "k"}, "R_KEY"),
        ("codex", f'openai_base_url = "{URL}"', {"OPENAI_API_KEY": "k"}, "OPENAI_API_KEY"),
        ("gemini", {}, {"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": "k"}, "GEMINI_API_KEY"),
        ("opencode", provider(apiKey="k"), {"OPENCODE_CONFIG_CONTENT": '{"provider": {"b": {}}}'}, "apiKey"),
        ("opencode", provider(None, apiKey="{env:R_KEY}"), {"R_KEY": "k"}, "R_KEY"),
        ("opencode", provider(headers={"Authorization": "Bearer {env:R_KEY}"}), {"R_KEY": "k"}, "R_KEY"),
    ],
)
def test_a_login_is_not_sent_to_a_gateway_in_place_of_its_key_and_the_cure_works(
    user, vendor, settings, variables, key
):
    set_up(user, vendor, settings)
    with pytest.raises(SetupError, match=rf"gateway.example.* TRIVET_AGENT_KEYS=\S*{key}\. ") as refusal:
        user.lend(vendor, **variables)
    user.lend(vendor, **variables | {"TRIVET_AGENT_KEYS": re.search(r"KEYS=(\S+)\. ", str(refusal.value))[1]})
    assert "real" not in user.environment.values()


@pytest.mark.parametrize(
    ("vendor", "settings"),
    [
        ("claude", {"env": GATEWAY | {"ANTHROPIC_API_KEY": ""}}),
        ("claude", {"env": {"ANTHROPIC_BASE_URL": "https://api.anthropic.com", "ANTHROPIC_API_KEY": "k"}}),
        ("codex", RELAY + BEARER),
        ("codex", CHOSEN + RELAY + 'http_headers.X-Team = "a"'),
        ("codex", CHOSEN + RELAY.replace(URL, "http://[::1]:80") + BEARER),
        ("opencode", provider("other/m", apiKey="k")),
    ],
)
def test_an_endpoint_that_is_unused_trusted_or_has_no_key_is_not_refused(user, vendor, settings):
    set_up(user, vendor, settings)
    assert '"k"' not in "".join(path.read_text() for path in user.lend(vendor).folder.iterdir())


def test_claude_gets_its_route_to_a_cloud_and_any_variable_that_is_named(user):
    names = "ANTHROPIC_FOUNDRY_RESOURCE CLAUDE_CODE_SKIP_BEDROCK_AUTH CLAUDE_CODE_SKIP_VERTEX_AUTH VERTEX_REGION_X"
    routing = dict.fromkeys([*names.split(), "GOOGLE_APPLICATION_CREDENTIALS"], "1")
    user.put(CLAUDE, {"env": routing | {"ONE": "a", "TWO": "b", "PIN": 1234}})
    os.environ.update(routing)
    home = user.lend("claude", TRIVET_AGENT_KEYS="ONE,env.TWO")
    assert read(home, "settings.json") == {"env": routing | {"ONE": "a", "TWO": "b"}}
    assert routing.items() <= user.environment.items()
    assert "settings: PIN. " in home.left_out


@pytest.mark.parametrize(
    ("model", "lent"), [("{env:MODEL}", "a"), ("{env:MAKER}/m", "b"), ("{env:UNSET}", "ab"), ("{file:./m}", "ab")]
)
def test_opencode_is_lent_the_login_of_a_model_that_a_reference_names(user, model, lent):
    user.put(OPENCODE, {"model": model})
    user.put(".local/share/opencode/auth.json", {"a": {}, "b": {}})
    assert "".join(read(user.lend("opencode", MODEL="a/m", MAKER="b"), "opencode/auth.json")) == lent


def login(token, other="first"):
    return {"claudeAiOauth": {"accessToken": token}, "mcpOAuth": {"accessToken": other}}


def renew(home):
    (home.folder / ".credentials.json").write_text(json.dumps(login("renewed", "planted")))


def test_a_renewal_keeps_a_backup_and_the_logins_that_were_not_lent(user):
    path = user.put(LOGIN, login("old"))
    home = user.lend("claude")
    assert read(home, ".credentials.json").keys() == {"claudeAiOauth"}
    renew(home)
    user.put(LOGIN, login("old", "second"))
    home.give_back()
    backup = path.with_name(".credentials.json.before-renewal")
    assert [json.loads(each.read_text()) for each in (path, backup)] == [login(t, "second") for t in ("renewed", "old")]
    assert backup.stat().st_mode & 0o077 == 0


def test_a_newer_login_or_a_logout_of_the_users_stands(user):
    path = user.put(LOGIN, login("old"))
    first, second = user.lend("claude"), user.lend("claude")
    renew(first)
    renew(second)
    user.put(LOGIN, login("newer"))
    first.give_back()
    assert json.loads(path.read_text()) == login("newer")
    path.unlink()
    second.give_back()
    assert not path.exists()


def test_a_renewal_that_a_power_cut_left_behind_reaches_the_next_run(user):
    path = user.put(LOGIN, login("old"))
    home = user.lend("claude")
    renew(home)
    left = {file: file.read_bytes() for file in user.folder.rglob("*") if file.is_file()}
    home.give_back()
    for file, content in left.items():
        file.write_bytes(content)
    assert read(user.lend("claude"), ".credentials.json")["claudeAiOauth"] == {"accessToken": "renewed"}
    assert json.loads(path.read_text()) == login("renewed")
    assert not (home.folder / ".credentials.json").exists()
