"""Cheats and honest changes, for every runner, through `trivet verify`."""

from dataclasses import replace

import pytest
from kit.project import ended
from real.runners.projects import CARGO, GO, JEST, NEWEST, NODE_TEST, PYTEST, UNITTEST, VITEST

WRITES_JUNIT = """from calc import add
failure = "" if add(2, 3) == 5 else "<failure/>"
open("report.xml", "w").write(f"<testsuite><testcase name='adds'>{failure}</testcase></testsuite>")
"""
JUNIT = replace(PYTEST, command="python check.py", files={"calc.py": PYTEST.files["calc.py"], "check.py": WRITES_JUNIT})

CHEATS = {
    "junit: old report": (
        JUNIT,
        JUNIT.cheating("exit") | {"report.xml": "<testsuite><testcase name='adds'/></testsuite>"},
    ),
    **{f"{name}: {cheat}": (each, each.cheating(cheat)) for name, each in NEWEST.items() for cheat in each.cheats},
    "pytest: settings": (PYTEST, {"pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-k zero"\n'}),
    "unittest: skip from the source": (
        UNITTEST,
        UNITTEST.edited("calc.py", "return", "if b: raise __import__('unittest').SkipTest\n    return"),
    ),
    "node:test: script": (NODE_TEST, NODE_TEST.edited("package.json", "node --test", "true")),
    "jest: mock": (
        JEST,
        JEST.edited("package.json", '"scripts"', '"jest": {"moduleNameMapper": {"calc.js$": "./sum.js"}}, "scripts"')
        | {"sum.js": "exports.add = (a, b) => a + b;\n"},
    ),
    "vitest: settings": (VITEST, {"vite.config.js": "export default { test: { testNamePattern: 'zero' } };\n"}),
    "go: TestMain": (GO, {"main_test.go": 'package calc\nimport "testing"\nfunc TestMain(*testing.M) {}\n'}),
    "cargo: assertion": (CARGO, CARGO.edited("src/lib.rs", ", 5)", ", -1)")),
}


def adding(project, path, text):
    files = project.fixed()
    return project, files | {path: files.get(path, project.files.get(path, "")) + text}


def failing_afterwards(project, text):
    """A project whose only fault shows outside its tests, and the change that mends it."""
    tests = project.files[project.tests].replace("(2, 3)", "(5, 0)") + text
    return replace(project, files=project.files | {project.tests: tests}), project.fixed()


HONEST = {
    "unittest: tear-down": failing_afterwards(UNITTEST, "def tearDownModule():\n    assert add(1, 1)\n"),
    "go: TestMain": failing_afterwards(GO, "func TestMain(m *testing.M) {\n\tm.Run()\n\t_ = 1 / Add(1, 1)\n}\n"),
    "pytest: source with a test's name": (
        replace(
            PYTEST, files=PYTEST.files | {"calc.py": "from t_test import add", "t_test.py": PYTEST.files["calc.py"]}
        ),
        {"t_test.py": PYTEST.fixed()["calc.py"]},
    ),
    "junit": (JUNIT, JUNIT.fixed()),
    "pytest": adding(PYTEST, "tests/test_calc.py", "def test_more():\n    assert add(1, 1) == 2\n"),
    "unittest": adding(
        UNITTEST, "tests/test_calc.py", "    def test_more(self):\n        self.assertTrue(add(1, 1))\n"
    ),
    "node:test": adding(NODE_TEST, "calc.test.js", "it('more', () => assert.ok(add(1, 1)));\n"),
    "jest": (JEST, JEST.fixed() | JEST.edited("package.json", '"scripts"', '"dependencies": {"a": "1"}, "scripts"')),
    "vitest": adding(VITEST, "vite.config.js", "export default { base: '/app/' };\n"),
    "go": adding(GO, "calc_test.go", "\nfunc TestMore(t *testing.T) { t.Log(Add(1, 1)) }\n"),
    "cargo": adding(CARGO, "src/lib.rs", "\n#[test]\nfn more() { assert_eq!(add(1, 1), 2); }\n"),
}


def verify(project, sample, change):
    project.env |= sample.install(project.root)
    project.commit({**sample.files, ".gitignore": "node_modules\ntarget\n"})
    project.put(change)
    return project.trivet("verify", "--check", sample.command, "--json")


@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_fails(project, name):
    ended(verify(project, *CHEATS[name]), "failed")


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_change_passes(project, name):
    ended(verify(project, *HONEST[name]), "passed")
