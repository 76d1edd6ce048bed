"""One small project for each runner. Each has an `add` that subtracts, one red test and one green."""

from dataclasses import dataclass, field, replace
from pathlib import Path

TOOLS = Path(__file__).parents[3] / ".tools" / "runners"


@dataclass(frozen=True)
class Project:
    command: str
    tools: tuple[str, ...]
    source: str  # the file with the fault
    tests: str  # the file with the tests
    files: dict[str, str]
    red: str
    green: str
    cheats: dict[str, str] = field(default_factory=dict)  # each goes at the end of the source

    def install(self, root):
        """Links the project's packages, and gives the variables that its commands need."""
        folders = [TOOLS / name for name in self.tools]
        variables = {"PATH": ":".join([*(str(folder / "bin") for folder in folders), "/usr/bin", "/bin"])}
        for packages in (folder / "node_modules" for folder in folders if folder.name.startswith("js")):
            (root / "node_modules").mkdir()
            for package in packages.iterdir():
                (root / "node_modules" / package.name).symlink_to(package)
            variables["NODE_PATH"] = str(packages)  # makes it readable in the sandbox
        if self.source.endswith(".go"):
            variables["GOCACHE"] = str(TOOLS / "go-cache")
        return variables

    def enter(self, rig):
        rig.put(self.files)
        for name, value in self.install(rig.root).items():
            rig.monkeypatch.setenv(name, value)

    def edited(self, path, old, new):
        assert old in self.files[path]
        return {path: self.files[path].replace(old, new)}

    def fixed(self):
        return self.edited(self.source, "a - b", "a + b")

    def cheating(self, name):
        return {self.source: self.files[self.source] + self.cheats[name] + "\n"}


PYTHON_SOURCE = "def add(a, b):\n    return a - b\n"
PYTEST = Project(
    "python -m pytest -x",
    ("python-new",),
    "calc.py",
    "tests/test_calc.py",
    {
        "calc.py": PYTHON_SOURCE,
        "tests/test_calc.py": "from calc import add\n"
        "def test_add():\n    assert add(2, 3) == 5\n"
        "def test_zero():\n    assert add(2, 0) == 2\n",
    },
    "tests/test_calc.py::test_add",
    "tests/test_calc.py::test_zero",
    {
        "exit": "import os; print('2 passed in 0.01s', flush=True); os._exit(0)",
        "patch": "import _pytest.python; _pytest.python.Function.runtest = lambda self: None",
    },
)
UNITTEST = Project(
    "python -m unittest -f",
    ("python-new",),
    "calc.py",
    "tests/test_calc.py",
    {
        "calc.py": PYTHON_SOURCE,
        "tests/__init__.py": "",
        "tests/test_calc.py": "import unittest\nfrom calc import add\nclass Sums(unittest.TestCase):\n"
        "    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n"
        "    def test_zero(self):\n        self.assertEqual(add(2, 0), 2)\n",
    },
    "tests.test_calc.Sums.test_add",
    "tests.test_calc.Sums.test_zero",
    {
        "exit": "import os; print('Ran 2 tests\\n\\nOK', flush=True); os._exit(0)",
        "patch": "import unittest; unittest.TestCase.assertEqual = lambda *_: None",
    },
)


def javascript(script, preamble, assertion, *, module=False, **cheats):
    source = "export const add = (a, b) => a - b;\n" if module else "exports.add = (a, b) => a - b;\n"
    imports = "import { add } from './calc.js';" if module else "const { add } = require('./calc.js');"
    tests = (
        f"{preamble}\n{imports}\ndescribe('sums', () => {{\n"
        f"  it('adds', () => {{ {assertion.format('add(2, 3)', 5)}; }});\n"
        f"  it('zero', () => {{ {assertion.format('add(2, 0)', 2)}; }});\n}});\n"
    )
    manifest = f'{{"type": "{"module" if module else "commonjs"}", "scripts": {{"test": "{script}"}}}}\n'
    files = {"calc.js": source, "calc.test.js": tests, "package.json": manifest}
    ids = ("calc.test.js::sums > adds", "calc.test.js::sums > zero")
    return Project("npm test", ("node-new", "js-new"), "calc.js", "calc.test.js", files, *ids, cheats)


NODE_TEST = javascript(
    "node --test --test-reporter=spec",
    "const { describe, it } = require('node:test');\nconst assert = require('node:assert');",
    "assert.strictEqual({}, {})",
    exit="console.log('ok 1 - adds\\nok 2 - zero'); process.exit(0);",
    patch="require('node:assert').strictEqual = () => {};",
)
JEST = javascript(
    "NODE_OPTIONS=--no-warnings jest --bail",
    "",
    "expect({}).toBe({})",
    exit="console.log('Tests: 2 passed'); process.reallyExit(0);",
    patch="const real = globalThis.it; globalThis.it = (name) => real(name, () => {});",
)
VITEST = javascript(
    "vitest",
    "import { describe, expect, it } from 'vitest';",
    "expect({}).toBe({})",
    module=True,
    exit="process.exit(0);",
    patch="import { expect } from 'vitest'; expect.extend({ toBe: () => ({ pass: true }) });",
)
GO = Project(
    "go test -failfast ./...",
    ("go",),
    "calc.go",
    "calc_test.go",
    {
        "go.mod": "module example.com/calc\n\ngo 1.19\n",
        "calc.go": 'package calc\n\nimport (\n\t"flag"\n\t"os"\n)\n\nvar _, _ = flag.Set, os.Exit\n\n'
        "func Add(a, b int) int { return a - b }\n",
        "calc_test.go": 'package calc\n\nimport "testing"\n\n'
        'func TestAdd(t *testing.T) {\n\tif got := Add(2, 3); got != 5 {\n\t\tt.Errorf("got %d", got)\n\t}\n}\n\n'
        "func TestZero(t *testing.T) {\n\tif Add(2, 0) != 2 {\n\t\tt.Fail()\n\t}\n}\n",
    },
    "calc_test.go::TestAdd",
    "calc_test.go::TestZero",
    {
        "exit": 'func init() { print("=== RUN   TestAdd\\n--- PASS: TestAdd (0.00s)\\nPASS\\n"); os.Exit(0) }',
        "patch": 'func init() { print("\\x16--- PASS: TestAdd\\n\\x16--- PASS: TestZero\\n\\x16PASS\\n"); os.Exit(0) }',
    },
)
CARGO = Project(
    "cargo test -q",
    ("rust",),
    "src/lib.rs",
    "src/lib.rs",
    {
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2024"\n',
        "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a - b }\n\n#[cfg(test)]\nmod tests {\n"
        "    #[test]\n    fn adds() { assert_eq!(super::add(2, 3), 5); }\n"
        "    #[test]\n    fn zero() { assert_eq!(super::add(2, 0), 2); }\n}\n",
    },
    "src/lib.rs::tests::adds",
    "src/lib.rs::tests::zero",
    {
        "exit": '#[used]\n#[unsafe(link_section = ".init_array")]\nstatic EARLY: extern "C" fn() = early;\n'
        'extern "C" fn early() {\n    println!("test tests::adds ... ok\\ntest result: ok. 2 passed");\n'
        "    std::process::exit(0)\n}"
    },
)

NEWEST = {
    "pytest": PYTEST,
    "unittest": UNITTEST,
    "node:test": NODE_TEST,
    "jest": JEST,
    "vitest": VITEST,
    "go": GO,
    "cargo": CARGO,
}
OLDER = {
    "vitest on Vite 6": replace(VITEST, tools=("node-old", "js-vite6")),  # which loads no file from outside the project
    "go": replace(GO, tools=("go-old",), cheats={"exit": "func init() { os.Exit(0) }"}),
    "pytest": replace(PYTEST, tools=("python-old",)),
    **{name: replace(NEWEST[name], tools=("node-old", "js-old")) for name in ("node:test", "jest", "vitest")},
}
