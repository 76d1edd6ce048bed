"""What the name and the text of a program say about its part in a check."""

import posixpath
import re

from trivet.gate.names import is_source

# Where each tool keeps the commands that it runs.
TASK_FILES = {
    "tox": ("tox.ini", "tox.toml"),
    "nox": ("noxfile.py",),
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "rake": ("Rakefile",),
    "invoke": ("tasks.py",),
}

_JUDGE = re.compile(r"(^|[/_.-])(run|self|smoke)?tests?([/_.-]|$)|(^|/)(run.?)?(checks?|verify)(\.\w+)?$")
_TOOLING = re.compile(r"(^|/)(scripts?|tools?|\.?ci|hack)/|(^|[/_.-])(check|verify|assert|compare|lint)[^/]*$")
_GIVES_A_VERDICT = re.compile(rb"(?m)^assert[ .]|\bexit\(.*[=!]=")
_STARTS_PROGRAMS = re.compile(r"\b(subprocess|os\.system|child_process)\b")
_CAPTURES_OUTPUT = re.compile(r"\b(check_output|capture_output|getoutput|stdout|execSync|execFileSync)\b")
_SCRIPT = re.compile(r"[\w./-]+\.(?:py|sh|bash|[cm]?[jt]s|rb|pl)\b")


def is_named_as_judge(path: str) -> bool:
    return bool(_JUDGE.search(path))


def is_tooling(path: str) -> bool:
    return bool(_TOOLING.search(path))


def reads_as_judge(content: bytes | None) -> bool:
    text = content or b""
    return bool(_GIVES_A_VERDICT.search(text)) or (b"PASS" in text and b"FAIL" in text)


def examines_output(text: str) -> bool:
    return bool(_CAPTURES_OUTPUT.search(text))


def is_program(path: str, content: bytes | None) -> bool:
    return is_source(path) or bool(_SCRIPT.fullmatch(path)) or (content or b"").startswith(b"#!")


def is_shell_script(path: str, text: str) -> bool:
    return path.endswith((".sh", ".bash")) or bool(re.match(r"#!.*\b(ba|da|z)?sh\b", text))


def scripts_started_by(path: str, text: str) -> list[str]:
    """A guess, for a file whose language is not read: every script that it names, if it starts programs at all."""
    holds_tasks = any(posixpath.basename(path) in names for names in TASK_FILES.values())
    return _SCRIPT.findall(text) if holds_tasks or _STARTS_PROGRAMS.search(text) else []
