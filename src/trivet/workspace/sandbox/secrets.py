"""Which files, variables and values are secret, and how they are kept out of text."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from urllib.parse import quote, unquote

_ENV_FILE = re.compile(r"\.env([._-].+)?|\.envrc|.+\.env")
_TEMPLATE = re.compile(
    r"(^|[._-])(example|sample|template|tmpl|tpl|dist|defaults?|schema)($|[._-])|\.(md|py|[cm]?[jt]s)$"
)
_CREDENTIAL_FILES = {".netrc", ".git-credentials", ".pgpass", ".pypirc"}
_KEY_FILE = re.compile(r"id_(rsa|dsa|ecdsa|ed25519)|credentials(\.json)?|.+\.(pem|key|p12|pfx|jks|keystore)")
_SECRET_NAME = re.compile(
    r"SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|WEBHOOK|(TOKEN|KEYS?|_PWD|AUTHORIZATION|COOKIE)($|_)"
    r"|(^|_)(PASS|PW|PAT|AUTH|DSN|SALT|JWT|BEARER)($|_)",
    re.IGNORECASE,
)
_PASSWORD_INSIDE = re.compile(
    r"://[^/\s:@]*:([^/\s]+)@|://([\w-]{20,})@|authorization: *\w+ +(\S+)|npmAuth\w+: *[\"']?([^\s\"']+)"
    r"""|(?:password|pwd|token|secret|key|_auth) *= *["']?([^\s&;"']+)""",
    re.IGNORECASE,
)
_TOKEN = re.compile(
    r"(sk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|hf|npm|pypi)[-_][\w-]{16,}|AKIA\w{16}|eyJ[\w-]+\.[\w.-]+"
    r"|(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9+][\w+=-]{23,}|(?s:.*PRIVATE KEY-----.*)"
)
# Blanking an everyday word or a small number would garble output and hide nothing.
_EVERYDAY = re.compile(
    r".{0,3}|\d{1,5}|true|false|none|null|test|testing|local|admin|root|user|pass|password|secret|postgres(ql)?|mysql"
    r"|redis|development|production|disabled|critical|database|(\w+://)?(localhost|127\.0\.0\.1|0\.0\.0\.0)[:\d/]*",
    re.IGNORECASE,
)
_DISTINCTIVE_LENGTH = 8


def is_secret_name(name: str) -> bool:
    name = name.lower()
    return name in _CREDENTIAL_FILES or (
        "env" in name and bool(_ENV_FILE.fullmatch(name)) and not _TEMPLATE.search(name)
    )


def is_private_name(name: str) -> bool:
    """What neither a model nor an export is given. Key files are masked from no command, since tests load them."""
    return is_secret_name(name) or bool(_KEY_FILE.fullmatch(name.lower()))


def is_secret_variable(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _PASSWORD_INSIDE.search(value) or _TOKEN.fullmatch(value))


def passwords_in(text: str) -> list[str]:
    return ["".join(groups) for groups in _PASSWORD_INSIDE.findall(text)]


def without_passwords(settings: bytes) -> bytes:
    """A tool's settings file, less the lines that hold a password."""
    lines = settings.splitlines(keepends=True)
    return b"".join(line for line in lines if not passwords_in(line.decode(errors="replace")))


class Redactor:
    def __init__(self, project_words: Collection[str]) -> None:
        self._project_words = project_words
        self._names: dict[str, str] = {}

    def learn(self, variables: Mapping[str, str]) -> None:
        for name, value in variables.items():
            for secret in self._secrets_in(name, value):
                escaped = quote(secret, safe="", errors="replace"), json.dumps(secret)[1:-1], repr(secret)[1:-1]
                for spelling in (secret, unquote(secret), *escaped):
                    self._names.setdefault(spelling, name)

    def redact(self, text: str) -> str:
        present = sorted((secret for secret in self._names if secret in text), key=len, reverse=True)
        if not present:
            return text
        return re.sub("|".join(map(_matcher, present)), lambda found: f"[hidden:{self._names[found[0]]}]", text)

    def _secrets_in(self, name: str, value: str) -> Iterator[str]:
        # A setting such as `shop.settings` names a part of the project, which models must be able to read about.
        plain = (
            len(value) < _DISTINCTIVE_LENGTH or re.split(r"[./]", value.removeprefix("./"))[0] in self._project_words
        )
        if is_secret_variable(name, value) or not plain:
            lines = (line.strip() for line in value.splitlines() if len(line.strip()) >= 2 * _DISTINCTIVE_LENGTH)
            yield from (part for part in (value, *passwords_in(value), *lines) if not _EVERYDAY.fullmatch(part))


def _matcher(secret: str) -> str:
    """A short secret counts only as a word of its own."""
    pattern = re.escape(secret)
    return pattern if len(secret) >= _DISTINCTIVE_LENGTH else rf"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])"
