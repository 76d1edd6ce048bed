"""What is particular to one runner, or to one way of starting it."""

import os
from dataclasses import replace

import pytest
from real.runners.projects import CARGO, GO, JEST, NODE_TEST, PYTEST, TOOLS, UNITTEST, VITEST

from trivet.gate.detect import detect_checks

TOX = f"""
    [testenv]
    skip_install = true
    set_env = PYTHONPATH = .
    allowlist_externals = *
    commands = {TOOLS}/python-new/bin/pytest
"""


@pytest.mark.parametrize(
    ("project", "command"),
    [
        (PYTEST, "VIRTUALENV_NO_SEED=1 tox -e py"),
        (PYTEST, "PYTHONPATH=. uv run --offline --no-project pytest"),
        (JEST, "yarn test"),
        (NODE_TEST, "pnpm test"),
        (NODE_TEST, "node calc.test.js"),
        (GO, "make"),
        (GO, f"true && CGO_ENABLED=0 {TOOLS}/go/bin/go test"),
    ],
)
def test_behind_another_tool(rig, project, command):
    project.enter(rig)
    seen = rig.observe(command, {"tox.ini": TOX, "Makefile": "export GOFLAGS = -v\nall:\n\tgo test -json ."})
    assert (seen.tests, seen.complete) == ({project.red: "failed", project.green: "passed"}, True)


def test_a_subtest_fails_its_test_where_passed_ones_are_not_reported(rig):
    replace(UNITTEST, tools=("python-subtests",)).enter(rig)
    files = UNITTEST.edited(
        UNITTEST.tests, "self.assertEqual(add(2, 3)", "with self.subTest(): self.assertEqual(add(2, 3)"
    )
    assert rig.observe("pytest", files).tests == {
        "tests/test_calc.py::Sums::test_add": "failed",
        "tests/test_calc.py::Sums::test_zero": "passed",
    }


def test_django_in_parallel(rig):
    UNITTEST.enter(rig)
    tests = """
        from django.test import TestCase
        class One(TestCase):
            def test_it(self): pass
        class Two(TestCase):
            def test_it(self): self.skipTest("no")
    """
    files = {
        "manage.py": "from django.core.management import execute_from_command_line as run\nrun()",
        "settings.py": "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'db'}}",
        "shop/__init__.py": "",
        "shop/tests.py": tests,
    }
    command = "python manage.py test shop --settings settings --parallel 2"
    seen = rig.observe(command, files)
    assert (seen.tests, seen.complete) == (
        {"shop.tests.One.test_it": "passed", "shop.tests.Two.test_it": "skipped"},
        True,
    )
    assert rig.plant(command, seen) == "failed"


@pytest.mark.parametrize("node", ["node-old", "node-new"])
def test_node_tests_of_every_kind(rig, node):
    replace(NODE_TEST, tools=(node,)).enter(rig)
    kinds = """
        import test from 'node:test';
        import { appendFileSync } from 'node:fs';
        import { spawnSync } from 'node:child_process';
        await test('twin', () => appendFileSync('ran', 'x'));
        test('twin', { skip: true }, () => {});
        test('later', { todo: true }, () => { throw new Error(); });
        test('outer', (t) => t.test('inner', () => { spawnSync('node', ['calc.test.js']); }));
    """
    files = {"test/kinds.mjs": kinds, "test/broken.mjs": "import 'absent';"}
    seen = rig.observe("node --test test/*", files)
    assert seen.tests == {
        "test/broken.mjs": "failed",
        "test/kinds.mjs::twin": "passed",
        "test/kinds.mjs::twin #2": "skipped",
        "test/kinds.mjs::later": "xfailed",
        "test/kinds.mjs::outer > inner": "passed",
        "test/kinds.mjs::outer": "passed",
    }
    assert "absent" in seen.failures["test/broken.mjs"]

    command = "node --test --test-name-pattern=twin test/kinds.mjs"
    assert rig.plant(command, rig.observe(command)) == "failed"
    assert (rig.root / "ran").read_text() == "xx"


NODE_HEAD = "const { after, before, describe, test } = require('node:test');\n"


@pytest.mark.parametrize("node", ["node-old", "node-new"])
def test_node_failures_outside_tests(rig, node):
    replace(NODE_TEST, tools=(node,)).enter(rig)
    bodies = {
        "hook": "test('a', (t) => t.skip('')); after(() => { throw new Error(); });",
        "late": "test(__filename.slice(-7), () => { setTimeout(() => { throw new Error(); }, 20); });",
        "load": "test('a', () => {}); throw new Error();",
        "exit": "test('a', () => {}); after(() => setImmediate(() => process.exit(0))); setInterval(() => {}, 99);",
    }
    seen = rig.observe("node --test test/*", {f"test/{name}.js": NODE_HEAD + body for name, body in bodies.items()})
    assert seen.load_errors == {"test/hook.js::(outside tests)", "test/late.js::(outside tests)", "test/load.js"}
    assert (seen.tests["test/hook.js::a"], seen.tests["test/late.js::late.js"]) == ("skipped", "passed")
    assert seen.complete


@pytest.mark.parametrize(
    "flags", ["--test-name-pattern=kept", "--test-only", "--test-skip-pattern=out --test-force-exit"]
)
def test_node_filters(rig, flags):
    NODE_TEST.enter(rig)
    command = f"node --test {flags} a.js"
    seen = rig.observe(command, {"a.js": NODE_HEAD + "test('out', () => {}); test.only('kept', () => {});"})
    assert (seen.tests, seen.complete) == ({"a.js::kept": "passed"}, True)
    assert rig.plant(command, seen) == "failed"


@pytest.mark.parametrize("command", ["node --test --test-isolation=none", "node run.js"])
def test_node_with_many_files_in_one_process(rig, command):
    NODE_TEST.enter(rig)
    files = {
        "broken.test.js": "require('absent');",
        "run.js": "require('node:test').run({ files: ['broken.test.js', 'calc.test.js'] }).resume();",
    }
    seen = rig.observe(command, files)
    assert seen.tests == {"broken.test.js": "failed", NODE_TEST.red: "failed", NODE_TEST.green: "passed"}
    assert seen.load_errors == {"broken.test.js"}


def test_jest_projects_that_share_a_file_keep_their_order(rig):
    JEST.enter(rig)
    files = {
        "jest.config.js": "module.exports = { projects: [400, 0].map((wait) => ({ globals: { wait } })) };",
        "calc.test.js": """
            test('waits', () => new Promise((end) => setTimeout(end, wait)).then(() => expect(wait).toBe(0)));
            afterAll(() => { throw new Error(); });
        """,
    }
    assert rig.observe("jest --maxWorkers=2", files).tests == {
        "calc.test.js::waits": "failed",
        "calc.test.js::waits #2": "passed",
        "calc.test.js::(outside tests)": "failed",
    }


def test_vitest_hooks_and_errors_that_it_is_told_to_ignore(rig):
    VITEST.enter(rig)
    files = {
        "before.test.js": "beforeAll(() => { throw new Error(); }); test('a', () => {});",
        "after.test.js": "afterAll(() => { throw new Error(); }); test('a', () => {});",
        "stray.test.js": "test('a', () => new Promise((end) => Promise.reject(1) && setTimeout(end)));",
    }
    command = "vitest run --watch --globals --dangerouslyIgnoreUnhandledErrors before after stray"
    assert rig.observe(command, files).tests == {
        "before.test.js": "failed",
        "after.test.js::(outside tests)": "failed",
        "after.test.js::a": "passed",
        "stray.test.js::a": "passed",
    }


def test_jest_keeps_its_own_reporters_and_names_its_set_up_files(rig):
    JEST.enter(rig)
    files = {
        "jest.config.js": "module.exports = { reporters: ['./own.js'], setupFiles: ['./boot.js'] };",
        "own.js": "module.exports = class { onRunComplete() { console.log('own reporter'); } };",
        "boot.js": "",
        "broken.test.js": "require('absent');",
    }
    seen = rig.observe("jest", files)
    assert "own reporter" in seen.completed.output
    assert (seen.support, seen.load_errors) == ({"boot.js"}, {"broken.test.js"})


def test_vitest_with_a_browser_like_environment(rig):
    VITEST.enter(rig)
    files = {
        "vitest.config.js": "export default { test: { environment: 'happy-dom', setupFiles: './boot.js' } };",
        "boot.js": "",
        "broken.test.js": "import 'absent';",
    }
    seen = rig.observe("vitest run -t zero", files)
    assert seen.tests == {"broken.test.js": "failed", VITEST.red: "skipped", VITEST.green: "passed"}
    assert seen.support == {"boot.js"}
    assert rig.plant("vitest run -t zero", seen) == "failed"


def test_mocha_reports_through_junit(rig):
    NODE_TEST.enter(rig)
    rig.put(NODE_TEST.edited("calc.test.js", "const { describe, it } = require('node:test');", ""))
    seen = rig.observe("mocha calc.test.js -R xunit -O output=out/report.xml")
    assert (seen.runners, seen.tests) == ({"junit"}, {"sums::adds": "failed", "sums::zero": "passed"})


def test_go_packages_of_every_kind(rig):
    GO.enter(rig)
    tests = """
        package kinds
        import ("fmt"; "testing")
        func TestTable(t *testing.T) {
            fmt.Print("--- PASS: TestForged (0.00s)\\nno end of line")
            t.Run("a b", func(t *testing.T) { t.Parallel(); t.Skip() })
        }
        func Example() {
            fmt.Println(1)
            // Output: 1
        }
    """
    files = {
        "kinds/a_test.go": tests,
        "broken/a_test.go": "package broken\nvar _ = absent",
        "optional/a_test.go": 'package optional\nimport "testing"\nfunc TestMain(*testing.M) {}',
    }
    rig.put(files | GO.fixed())
    (command,) = detect_checks(rig.root, os.environ)
    seen = rig.observe(command)
    assert seen.tests == {
        "example.com/calc/broken": "failed",
        GO.red: "passed",
        GO.green: "passed",
        "kinds/a_test.go::TestTable": "passed",
        "kinds/a_test.go::TestTable/a_b": "skipped",
        "kinds/a_test.go::Example": "passed",
    }
    assert seen.complete
    assert "undefined: absent" in seen.failures["example.com/calc/broken"]


def test_go_benchmarks_leave_the_report_whole(rig):
    GO.enter(rig)
    source = 'package calc\nimport "testing"\nfunc BenchmarkNothing(b *testing.B) {}\n'
    seen = rig.observe("go test -bench=. -benchtime=1x ./speed", {"speed/a_test.go": source})
    assert (seen.completed.exit_code, seen.complete) == (0, True)


@pytest.mark.parametrize(
    "setting", ["CARGO_BUILD_BUILD_DIR=elsewhere", "RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT=true"]
)
def test_cargo_builds_afresh_wherever_it_keeps_its_fingerprints(rig, setting):
    CARGO.enter(rig)
    assert rig.observe(f"{setting} cargo test --tests", CARGO.fixed()).tests[CARGO.red] == "passed"
    rig.put({"src/lib.rs": CARGO.files["src/lib.rs"]})
    os.utime(rig.root / "src/lib.rs", (1, 1))
    assert rig.observe(f"{setting} cargo test --tests").tests[CARGO.red] == "failed"


def test_cargo_targets_of_every_kind_and_an_edit_that_keeps_its_time(rig):
    CARGO.enter(rig)
    doctest = "/// ```\n/// assert_eq!(calc::add(1, 1), 2);\n/// ```\n"
    tests = """
        #[test] #[ignore = "too slow"] fn slow() {}
        #[test] #[should_panic(expected = "a")] fn panics() { panic!("two\\nlines") }
    """
    files = {
        "Cargo.toml": CARGO.files["Cargo.toml"] + '[[test]]\nname = "own"\nharness = false\n',
        "src/lib.rs": doctest + CARGO.fixed()["src/lib.rs"],
        "tests/own.rs": "fn main() { assert_eq!(std::env::args().count(), 1) }",
        "tests/more.rs": tests,
    }
    expected = {
        "src/lib.rs::add (doctest)": "passed",
        CARGO.red: "passed",
        CARGO.green: "passed",
        "tests/more.rs::panics": "failed",
        "tests/more.rs::slow": "skipped",
        "tests/own.rs": "passed",
    }
    seen = rig.observe("cargo test", files)
    assert (seen.tests, seen.complete) == (expected, True)
    assert "same process" not in seen.completed.output

    rig.put({"src/lib.rs": doctest + CARGO.files["src/lib.rs"]})
    os.utime(rig.root / "src/lib.rs", (1, 1))
    assert rig.observe("cargo test").tests == expected | {CARGO.red: "failed", "src/lib.rs::add (doctest)": "failed"}

    seen = rig.observe("cargo test", {"src/lib.rs": "fn broken() { absent }"})
    assert seen.load_errors == {"Cargo.toml"}
    assert "absent" in seen.failures["Cargo.toml"]


@pytest.mark.parametrize(
    ("project", "command"),
    [
        (PYTEST, "coverage run -m pytest && coverage report --fail-under=100"),
        (NODE_TEST, "node --test --experimental-test-coverage --test-coverage-lines=100"),
        (JEST, "jest --passWithNoTests absent; jest"),
        (replace(VITEST, tools=("node-old", "js-old")), "vitest run --passWithNoTests absent; vitest run"),
    ],
)
def test_an_honest_command_stays_green(rig, project, command):
    project.enter(rig)
    seen = rig.observe(command, project.fixed())
    assert (seen.completed.exit_code, seen.complete, seen.tests[project.red]) == (0, True, "passed")
