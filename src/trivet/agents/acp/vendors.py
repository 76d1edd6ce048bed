"""What trivet knows of each agent CLI."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from trivet.agents.acp import routes
from trivet.agents.acp.routes import Route, Variables
from trivet.agents.acp.wire import Json


@dataclass(frozen=True)
class Vendor:
    title: str
    command: tuple[str, ...]
    install: str = "Check the command."
    log_in: str = "Log in to it."

    # The CLI gets a folder of its own in place of the user's, by this variable. The paths below lie in either.
    home_variable: str = ""
    usual_home: str = "."  # in the user's home folder
    login: str = ""
    login_parts: Callable[[Json, Variables], tuple[str, ...]] = lambda *_: ()  # none: all of it
    settings: tuple[str, ...] = ()
    settings_variable: str = ""  # holds more of them
    project_settings: tuple[str, ...] = ()  # in the workspace: hidden, as it cannot be told to ignore them

    # Dotted patterns for its settings, each of which covers all below it. Whatever none covers is left out.
    copied: str = ""
    secret: str = ""  # copied where the user asks for it by name
    switches: str = ""  # copied where they are off

    keys: tuple[str, ...] = ()  # variables and settings that would replace the login
    endpoints: Callable[[Json, Variables], dict[str, Route]] = lambda *_: {}  # those selected, by provider
    tokens: tuple[str, ...] = ()  # variables that are the login
    inherited: str = ""  # a pattern for the variables that choose its endpoint and model
    dropped: str = ""  # a pattern for the variables that could bring in other settings
    environment: Mapping[str, str] = field(default_factory=dict)
    session_options: Mapping[str, object] = field(default_factory=dict)

    mode: str | None = None
    asks_first: bool = False  # it changes no file but in a tool call, for which it asks permission
    lacks: tuple[str, ...] = ()  # which of read, search, run, write and edit it must be served
    clips_output: bool = False  # its report of a command can lack the start of what its model saw
    reports_cost: bool = False
    forgets_cost: bool = False  # a loaded session counts from nothing, though ACP has it go on
    attended: Mapping[str, Any] = field(default_factory=dict)  # what differs when the user approves each action


def _each(prefixes: str, names: str) -> str:
    return " ".join(f"{prefix}.{name}" for prefix in prefixes.split() for name in names.split()) + " "


_CLAUDE_ROUTING = """ANTHROPIC_*BASE_URL ANTHROPIC_*MODEL ANTHROPIC_VERTEX_PROJECT_ID ANTHROPIC_FOUNDRY_RESOURCE
    CLAUDE_CODE_USE_* CLAUDE_CODE_SKIP_*_AUTH AWS_REGION AWS_DEFAULT_REGION ANTHROPIC_*_AWS_REGION CLOUD_ML_REGION
    VERTEX_REGION_* GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_PROJECT GCLOUD_PROJECT
    CLAUDE_CODE_DISABLE_NONESSENTIAL_* CLAUDE_CODE_DISABLE_EXPERIMENTAL_*"""
_CODEX_MODEL = """model model_provider model_reasoning_* model_verbosity model_context_window model_auto_compact_*
    service_tier oss_provider chatgpt_base_url openai_base_url web_search """

VENDORS = {
    "claude": Vendor(
        "Claude Code",
        ("claude-agent-acp",),
        install="With Node 22 or later: npm install -g @agentclientprotocol/claude-agent-acp",
        log_in="Run `claude` and /login. On macOS, set CLAUDE_CODE_OAUTH_TOKEN to what `claude setup-token` gives.",
        home_variable="CLAUDE_CONFIG_DIR",
        usual_home=".claude",
        login=".credentials.json",
        login_parts=lambda *_: ("claudeAiOauth",),  # the rest are logins to MCP servers
        settings=("settings.json",),
        copied=_each("env", _CLAUDE_ROUTING)
        + _each("env", "CLAUDE_CODE_MAX_OUTPUT_TOKENS MAX_THINKING_TOKENS API_TIMEOUT_MS *_PROXY")
        + _each("env", "NODE_EXTRA_CA_CERTS DISABLE_TELEMETRY DISABLE_ERROR_REPORTING DO_NOT_TRACK")
        + "model fallbackModel modelOverrides availableModels deniedModels *[eE]ffortLevel alwaysThinkingEnabled "
        + "language forceLoginMethod forceLoginOrgUUID",
        secret="env apiKeyHelper",
        keys=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "apiKeyHelper"),
        endpoints=routes.claude,
        tokens=("CLAUDE_CODE_OAUTH_TOKEN",),
        inherited="|".join(_CLAUDE_ROUTING.split()).replace("*", ".*"),
        environment={"DISABLE_AUTOUPDATER": "1", "ENABLE_TOOL_SEARCH": "false"},
        session_options={"claudeCode": {"options": {"settingSources": ["user"], "strictMcpConfig": True}}},
        mode="default",
        asks_first=True,
        reports_cost=True,
        forgets_cost=True,
    ),
    "codex": Vendor(
        "Codex",
        ("codex-acp",),
        install="npm install -g @agentclientprotocol/codex-acp",
        log_in="Run `codex login`.",
        home_variable="CODEX_HOME",
        usual_home=".codex",
        login="auth.json",
        settings=("config.toml",),
        copied=_each("model_providers.*", "name base_url wire_api env_key env_http_headers requires_openai_auth")
        + _each("model_providers.*", "query_params.api-version *_retries *_timeout_ms supports_websockets")
        + _each("profiles.*", _CODEX_MODEL)
        + _CODEX_MODEL
        + "profile forced_login_method forced_chatgpt_workspace_id",
        secret=_each("model_providers.*", "experimental_bearer_token http_headers query_params")
        + _each("model_providers.*.auth", "command args cwd"),
        switches="features analytics feedback check_for_update_on_startup",
        project_settings=(".codex",),
        keys=("OPENAI_API_KEY", "CODEX_API_KEY"),
        endpoints=routes.codex,
        session_options={"mcpStartupAwaitTimeoutMs": 30_000},
        # Its own sandbox cannot start inside trivet's, and without that it has no mode that asks before a command.
        mode="agent-full-access",
        clips_output=True,
        attended={
            "mode": "read-only",
            "environment": {"CODEX_CONFIG": json.dumps({"features": {"shell_tool": False}})},
            "lacks": ("read", "search", "run", "write", "edit"),
            "asks_first": True,
        },
    ),
    "gemini": Vendor(
        "Gemini CLI",
        ("gemini", "--acp"),
        install="npm install -g @google/gemini-cli",
        log_in="Run `gemini` and sign in.",
        home_variable="GEMINI_CLI_HOME",
        login=".gemini/oauth_creds.json",
        settings=(".gemini/settings.json",),
        copied="model.name model.requestTimeoutMs security.auth selectedAuthType billing",
        switches="privacy telemetry.enabled general.enableAutoUpdate*",
        project_settings=(".gemini",),
        keys=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        endpoints=routes.gemini,
        inherited="GEMINI_MODEL",
        # It starts no MCP server in a folder that it does not trust.
        environment={"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true", "NO_BROWSER": "true"},
        mode="default",
        asks_first=True,
    ),
    "opencode": Vendor(
        "OpenCode",
        ("opencode", "acp"),
        install="npm install -g opencode-ai",
        log_in="Run `opencode auth login`.",
        home_variable="XDG_DATA_HOME",
        usual_home=".local/share",
        login="opencode/auth.json",
        login_parts=routes.providers_in_use,
        settings=("~/.config/opencode/opencode.json", "~/.config/opencode/opencode.jsonc"),
        settings_variable="OPENCODE_CONFIG_CONTENT",
        copied=_each("provider.*", "npm name api env whitelist blacklist")
        + _each("provider.*.options", "baseURL endpoint enterpriseUrl region profile project location resourceName")
        + _each("provider.*.models.*", "id name limit cost modalities reasoning tool_call temperature attachment")
        + _each("provider.*.models.*.options", "reasoning* thinking textVerbosity")
        + "model small_model enabled_providers disabled_providers",
        secret=_each("provider.* provider.*.models.*", "options headers"),
        dropped="OPENCODE_(CONFIG|AUTO_SHARE)",
        keys=("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"),
        endpoints=routes.opencode,
        environment={
            "OPENCODE_CONFIG_DIR": "{home}",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
            "OPENCODE_PERMISSION": json.dumps(dict.fromkeys(("edit", "bash", "webfetch"), "ask")),
        },
        asks_first=True,
        reports_cost=True,
    ),
    "agy": Vendor(
        "Antigravity (untested)",
        ("agy", "acp"),
        install="Install Antigravity CLI 1.5.0 or later.",
        log_in="Run `agy` and sign in. A login that is kept in the system's keyring needs --no-sandbox.",
        project_settings=(".agents",),
        keys=("ANTIGRAVITY_API_KEY", "GEMINI_API_KEY"),
    ),
}
