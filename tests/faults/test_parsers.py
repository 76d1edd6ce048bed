"""Whatever a runner or a model writes is read without an error. FUZZ_EXAMPLES sets how long to search."""

import json
import os
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trivet.gate.embedded import with_original_definitions, without_tests
from trivet.gate.runners.known import RUNNERS, family, named_in
from trivet.roles.evaluator import SubmitVerdict
from trivet.roles.planner import SubmitPlan
from trivet.tools.arguments import parse_arguments
from trivet.tools.browser import Browser
from trivet.tools.run import Run
from trivet.tools.tool import Refused

fuzzed = settings(
    derandomize=True, database=None, deadline=None, max_examples=int(os.environ.get("FUZZ_EXAMPLES", "60"))
)
NOISE = ["\n", "\n", "\r", "\t", " ", "\0", "é", "\ufeff", "\x1b[1m", "0", "1", "/", "..", "::", "[", "'", "\\"]


def soup(*words):
    """Pieces of a format in any order, which reach further into a parser than random characters do."""
    return st.lists(st.sampled_from([*words, *words, *NOISE]), max_size=24).map("".join)


REPORTS = {
    "pytest": soup(
        *('{"finished": true}\n', '{"collected": ["a"]}\n', '{"idle": true}\n', '{"case": ', "}", "null"),
        *(f'{{"case": {{"id": "a", "outcome": "{outcome}"}}}}\n' for outcome in ("passed", "failed", "fine")),
    ),
    "go": soup(
        *("run\n", "build\n", "/app\n", "m /app\t", "a_test.go:func TestA\t", "FAIL\tm/a [build failed]\n", "\n0\n"),
        *("\x16=== RUN TestA\n", "\x16--- PASS: TestA\n", "\x16--- FAIL: TestA/b\n", "\x16PASS\n", "\x16FAIL\n"),
    ),
    "cargo": soup(
        *("run\n", "build\n", "/app\n", "t: src/lib.rs\n", "begun\n", "listed a: test\n", "\noutput\n", "\n0\n"),
        *("logged ok a\n", "logged failed", "---- a stdout ----\n", " Doc-tests ", "test a - b (line 1) ... ok\n"),
    ),
    "junit": soup(
        *("<testsuite>", "</testsuite>", '<testcase name="a">', "</testcase>", "<testcase/>", "<error/>", "&a;"),
        *('<?xml version="1.0" encoding="utf-16"?>', '<?xml version="1.0" encoding="no"?>', "<skipped/>"),
    ),
}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | soup("open", "\ud800", "[]", '{"id": 1}'),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["id", "title", "criteria"]), inner),
    max_leaves=6,
)


@pytest.mark.parametrize("runner", REPORTS)
@fuzzed
@given(data=st.data())
def test_any_report_is_read_and_passes_only_tests_that_it_names(runner, data):
    text = data.draw(REPORTS[runner])
    report = RUNNERS[runner].read(text, Path("/app"))
    passed = [case for case in (report.cases if report else ()) if case.outcome == "passed"]
    assert not passed or any(word in text for word in ("passed", "PASS", "ok", "<testcase"))


@fuzzed
@given(soup("pytest", "go test", "&&", "|", '"', "A=1 ", "a.go::T/x", "a.js::n 12", " #2"))
def test_any_command_or_test_id_is_read(text):
    assert named_in(text) <= RUNNERS.keys()
    assert len(family(text)) <= len(text)


@fuzzed
@given(
    *[soup("def test_a():", "\n    pass\n", "class TestA:", "import a\n", "@b\n", "test('test_a', () => {", "})")] * 2
)
def test_tests_are_cut_from_any_source(original, current):
    assert isinstance(with_original_definitions(original.encode(), current.encode()), bytes)
    for path in ("a.py", "a.js", "a.go", "a.rs"):
        assert isinstance(without_tests(path, original.encode(), ["test_a"]), bytes)


@pytest.mark.parametrize("form", [Run, Browser, SubmitPlan, SubmitVerdict])
@fuzzed
@given(data=st.data())
def test_any_arguments_fit_or_are_refused(form, data):
    arguments = data.draw(st.dictionaries(st.sampled_from(form.__struct_fields__), VALUES) | VALUES)
    with suppress(Refused):
        assert isinstance(parse_arguments(form, json.dumps(arguments)), form)
