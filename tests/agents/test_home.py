"""What a CLI's private home gets of the user's settings and login."""

import json
import os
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
GATEWAY = {"ANTHROPIC_BASE_URL": "https://gateway.example"}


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
        self.environment = home.furnish(variables)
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
    assert "TRIVET_AGENT_KEYS=ANTHROPIC_API_KEY,HTTPS_PROXY,apiKeyHelper" in home.how_to_log_in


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
        return {"model": "a/m.1", "provider": {"a": {"options": {"baseURL": "u", **options}, "models": {"m.1": {}}}}}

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


@pytest.mark.parametrize(
    ("settings", "variables", "key"),
    [({"env": GATEWAY, "apiKeyHelper": "x"}, {}, "apiKeyHelper"), ({}, {**GATEWAY, "ANTHROPIC_API_KEY": "k"}, "ANTH")],
)
def test_a_login_is_not_sent_to_a_gateway_in_place_of_its_key(user, settings, variables, key):
    user.put(CLAUDE, settings)
    with pytest.raises(SetupError, match=f"gateway.example.* TRIVET_AGENT_KEYS={key}"):
        user.lend("claude", **variables)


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
