"""Input that is too large or too deeply nested. trials/limits.py tries each input at full size."""

import gzip
import json
import os

import pytest

from trivet.errors import SetupError
from trivet.inputs import DEEPEST, parse_json, parse_toml, read_file
from trivet.lab.suites import open_suite

NESTINGS = {
    "arrays": (parse_json, lambda levels: "[" * levels + "]" * levels),
    "inline tables": (parse_toml, lambda levels: "a = " + "{a = " * (levels - 1) + "1" + "}" * (levels - 1)),
    "a dotted key": (parse_toml, lambda levels: " . ".join(["'a'"] * levels) + " = 1"),
    "a heading": (parse_toml, lambda levels: "[" + ".".join(['"a"'] * (levels - 1)) + "]"),
}
DEEP = "[" * 5_000 + "]" * 5_000
TASK = 'prompt = "a"\ngrade = "true"\n'


def sparse(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.truncate(path, 10**12)


@pytest.mark.parametrize(("parse", "nested"), NESTINGS.values(), ids=NESTINGS)
def test_nesting_is_allowed_up_to_the_limit(parse, nested):
    assert parse(nested(DEEPEST))
    for levels in (DEEPEST + 1, 100_000):
        with pytest.raises(ValueError, match="nested more than 100"):
            parse(nested(levels))


def test_a_file_may_be_as_large_as_the_limit(tmp_path):
    (path := tmp_path / "file").write_bytes(bytes(1000))
    assert read_file(path, 1000) == bytes(1000)
    with pytest.raises(SetupError, match=r"larger than 0\.999 KB"):
        read_file(path, 999)


@pytest.mark.parametrize(
    ("name", "deep", "line"),
    [
        ("trivet.toml", f"a = {DEEP}", ("run", "Do it")),
        ("pyproject.toml", f"[tool.trivet]\na = {DEEP}", ("run", "Do it")),
        ("own.json", DEEP, ("run", "Do it", "--rubric=own.json")),
        ("own.json", DEEP, ("run", "Do it", "--model=mock:own.json", "--check=true", "--yes")),
        (".mcp.json", DEEP, ("connect", "claude", "--as=ann")),
        (".claude/settings.local.json", DEEP, ("connect", "claude", "--as=ann")),
        (".codex/config.toml", f"a = {DEEP}", ("connect", "codex", "--as=ann")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_huge_or_deep_file_is_named(project, monkeypatch, name, deep, line):
    monkeypatch.chdir(project.root)
    project.put({name: deep})
    for cause in ("nested more than", "is larger than"):
        done = project.trivet(*line)
        assert (done.exit_code, name in done.stderr, cause in done.stderr) == (2, True, True), done.stderr
        sparse(project.root / name)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda task: sparse(task / "task.toml"), "larger than 20 MB"),
        (lambda task: sparse(task / "workspace/data"), "larger than 250 MB"),
        (lambda task: (task / "task.toml").write_text(f"a = {DEEP}"), "nested more than"),
        (lambda task: (task / ("a/" * 201)).mkdir(parents=True), "over 200 levels"),
    ],
)
def test_a_huge_or_deep_task_is_refused(tmp_path, spoil, cause):
    (tmp_path / "task.toml").write_text(TASK)
    spoil(tmp_path)
    with pytest.raises(SetupError, match=cause):
        open_suite(tmp_path)[tmp_path.name]()


@pytest.mark.parametrize(
    ("test", "copies", "cause"),
    [("#" * 10**6, 10_000, "larger than 50 MB"), ("#" * 3 * 10**6, 1, "larger than 2 MB"), ("-" * 10**5, 1, "nested")],
    ids=["suite", "problem", "nesting"],
)
def test_huge_or_deep_problems_are_refused(tmp_path, test, copies, cause):
    problem = {"task_id": "a", "prompt": "", "entry_point": "f", "canonical_solution": "", "test": test}
    (suite := tmp_path / "suite.gz").write_bytes(gzip.compress(json.dumps(problem).encode()) * copies)
    with pytest.raises(SetupError, match=cause):
        open_suite(suite)["a"]()
