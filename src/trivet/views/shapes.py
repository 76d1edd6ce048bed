"""Finds secrets that nobody named, by how they look."""

import re
from collections.abc import Iterator

_NAMES = "password|passwd|passphrase|secret|token|(?:api|access|secret|private)[_-]?key|_auth"
_KEY_PREFIXES = ("sk[-_]", "rk_", "gh[pousr]_", "github_pat_", "glpat-", "xox", "hf_", "npm_", "pypi-")
_WORD = r"""[^\s"'`&;,(){}<>\[\]\\]"""
_VALUE = rf"(?![$%*-]){_WORD}{{6,4096}}+(?![(\[])"  # not a variable, a placeholder, a flag or a call

# Each pattern's group is the secret. Patterns are tried only on text whose lower case holds one of their hints. A hint
# begins with plain letters, which makes a search for it many times quicker.
_SHAPES = {
    ("://",): (r"://[^/\s:@]*+:(?![${])([^/\s]+)@", r"://([\w-]{20,}+)@"),
    ("authorization",): (r"""(?i)authorization["']?[:=] *["']?(?:bearer|basic|token) +([\w.~+/=-]{6,})""",),
    ("private key",): (r"BEGIN[A-Z ]{1,12}PRIVATE KEY(?: BLOCK)?-----\s*+((?:(?!-----END)[\w\s+/=:,\\-])++)",),
    tuple(rf"{prefix}\S{{16}}" for prefix in _KEY_PREFIXES): (
        rf"\b((?:{'|'.join(_KEY_PREFIXES)})(?=[\w-]{{0,80}}\d)[\w-]{{16,}})",
    ),
    ("akia", "aiza", "eyj"): (r"\b(AKIA[A-Z\d]{16}|AIza[\w-]{35}|(?<!-)eyJ[\w-]{8,}+\.[\w-]++\.[\w-]+)",),
    # In code, `token=token` names a value and is not one. So a value is quoted, holds a digit, or is a shell's.
    tuple(rf"""{name}["']? *[:=]""" for name in ("pass(?:word|wd|phrase)", "secret", "token", "key", "_auth")): (
        rf"""(?i)(?:{_NAMES})["']? *[:=] *["'](?![$%{{<])([^\s"']{{6,}}+)["']""",
        rf"(?i)(?:{_NAMES})(?:=|: +)(?={_WORD}{{0,80}}\d)({_VALUE})",
        rf"(?:{_NAMES.upper()})=({_VALUE})",
    ),
    ("--",): (rf"--[a-z-]{{0,20}}(?:{_NAMES})[= ]({_VALUE})",),
}
_COMPILED = [(list(map(re.compile, hints)), list(map(re.compile, patterns))) for hints, patterns in _SHAPES.items()]
_SECRET_FIELD = re.compile(rf"(?i)(?:{_NAMES}|authorization|cookie)$")
_FIELD_VALUE = re.compile(r"(?s)(?![$%{<]|\[hidden[\w:]*\]$).{6}")  # not a variable or a placeholder


def likely_secrets(text: str) -> Iterator[re.Match[str]]:
    lowered = text.lower()
    for hints, patterns in _COMPILED:
        if any(hint.search(lowered) for hint in hints):
            for pattern in patterns:
                yield from pattern.finditer(text)


def without_likely_secrets(text: str) -> str:
    pieces, done = [], 0
    for start, end in sorted(found.span(1) for found in likely_secrets(text)):
        if start >= done:
            pieces += [text[done:start], "[hidden]"]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def without_secret_fields(value: object, name: str = "") -> object:
    """In decoded JSON, where only its key may show that a value is a secret."""
    match value:
        case dict():
            return {key: without_secret_fields(each, key) for key, each in value.items()}
        case list():
            return [without_secret_fields(each, name) for each in value]
        case str() | int() if _FIELD_VALUE.match(str(value)) and _SECRET_FIELD.search(name):
            return "[hidden]"
    return value
