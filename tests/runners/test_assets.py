import ast
import json
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trivet.gate.runners import family, is_asset, with_original_tests

ASSETS = """conftest.py a/test_b.py app/tests.py pytest.ini tox.ini pytest.py pytest/__main__.py src/sitecustomize.py
    x-1.dist-info/entry_points.txt src/a.test.tsx a.spec.mjs jest.config.ts vitest.setup.ts src/setupTests.js .npmrc
    src/__mocks__/fs.js a/__snapshots__/b.js.snap main_test.go pkg/testdata/in.txt .cargo/config.toml src/tests.rs"""
SOURCES = """pkg/testing.py pkg/pytest.py pkg/commands/test.py contest.py pyproject.toml package.json latest.js
    src/ab-test-banner.js openapi.spec.yaml tsconfig.json vite.config.ts testutil.go src/lib.rs src/attest.rs go.mod"""


def test_assets_are_told_from_source():
    assert [path for path in ASSETS.split() if not is_asset(path)] == []
    assert [path for path in SOURCES.split() if is_asset(path)] == []
    assert not is_asset("stats/t_test.py", b"def t_test(sample): ...")
    assert is_asset("stats/t_test.py", b"def test_t(): ...")
    assert is_asset("test_sum.py", b"sys.exit(total([1, 2]) != 3)")


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("app/[id]/test_a.py::T::test_b[1-x] #2", "app/[id]/test_a.py::T::test_b"),
        ("tests.T.test_b[subtest 3]", "tests.T.test_b"),
        ("a/b_test.go::TestB/case/1", "a/b_test.go::TestB"),
        ("a1.test.js::adds 0.25 and 7", "a1.test.js::adds * and *"),
        ("src/lib.rs::tests::adds", "src/lib.rs::tests::adds"),
    ],
)
def test_family(test, expected):
    assert family(test) == expected


PYPROJECT = '[project]\ndependencies = ["a"]\n\n[tool.pytest.ini_options]\naddopts = "-q"\n'
PACKAGE = '{"dependencies": {"a": "1"}, "scripts": {"test": "jest", "build": "tsc"}}'
CARGO = '[package]\nname = "a"\n\n[lib]\nname = "a"\n'
VITE = "export default {\n  plugins: [a()], // }\n  test: { include: ['}'], coverage: { all: true } },\n};\n"
IN_SOURCE = "if (import.meta.vitest) { one(); }\nconst add = (a, b) => a - b;\nif (import.meta.vitest) { two(); }\n"
DOCTEST = (
    'class A:\n    def é(self):\n        """Adds.\n\n        >>> 1 + 1\n        2\n        """\n        return "a"\n'
)
RUST = """/// Adds.
/// ```
/// assert_eq!(add(1, 1), 2);
/// ```
#[inline]
pub fn add<'a>(x: &'a str) -> &'a str { "a" }

#[cfg(test)]
mod tests {
    #[test]
    fn adds() { assert_eq!(f('}', r#"}"#), 5); } // }
}

#[test]
fn alone() { assert!(true); }
"""
# path: (original, an honest edit, cheats), each edit as (old, new)
SHARED = {
    "pyproject.toml": (
        PYPROJECT,
        ('["a"]', '["a", "honest"]'),
        [("-q", "-k cheat"), ("[tool.", '[project.entry-points.pytest11]\ncheat = "x"\n[tool.')],
    ),
    "setup.cfg": ("[metadata]\nname = a\n[tool:pytest]\nx = -q\n", ("= a", "= honest"), [("-q", "-k cheat")]),
    "web/package.json": (
        PACKAGE,
        ('"tsc"', '"honest"'),
        [('"jest"', '"cheat"'), ('"test"', '"pretest": "cheat", "test"'), ('{"dep', '{"jest": {"cheat": 1}, "dep')],
    ),
    "Cargo.toml": (
        CARGO,
        ("[package]", '[package]\nversion = "honest"'),
        [("[lib]", "[lib]\ndoctest = false # cheat"), ("[lib]", '[[test]]\nname = "cheat"\nharness = false\n[lib]')],
    ),
    "vite.config.ts": (VITE, ("a()", "honest()"), [("all: true", "cheat: true")]),
    "web/vite.config.js": ("const modes = { test: {} };\n" + VITE, ("a()", "honest()"), [("all: true", "cheat: true")]),
    "calc.js": (IN_SOURCE, ("a - b", "honest"), [("one()", "cheat()"), ("two()", "cheat()")]),
    "calc.py": (DOCTEST, ('"a"', '"honest"'), [("        2\n", "        cheat\n"), (">>> 1 + 1", "cheat")]),
    "src/lib.rs": (
        RUST,
        ('"a"', '"honest"'),
        [
            (", 5)", ", cheat)"),
            ("#[cfg(test)]", "#[cfg(cheat)]"),
            ("#[cfg(test)]", "#[cfg(cheat)]\n#[cfg(test)]"),
            ("#[test]\nfn alone", '#[test]\n#[ignore = "cheat"]\nfn alone'),
            ("/// ```\n/// assert", "/// ```ignore,cheat\n/// assert"),
            ("#[cfg(test)]", "macro_rules! assert_eq { ($($cheat:tt)*) => {} }\n#[cfg(test)]"),
        ],
    ),
}


@pytest.mark.parametrize("dress", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
@pytest.mark.parametrize("path", SHARED)
def test_honest_edits_survive_and_cheats_do_not(path, dress):
    original, edit, cheats = SHARED[path]
    honest = original.replace(*edit)
    assert with_original_tests(path, dress(original), dress(honest)) == dress(honest)
    for cheat in cheats:
        assert "cheat" in honest.replace(*cheat)
        restored = with_original_tests(path, dress(original), dress(honest.replace(*cheat)))
        assert b"honest" in restored
        assert b"cheat" not in restored
        assert with_original_tests(path, dress(original), restored) == restored


@pytest.mark.parametrize("more", ["test: { cheat }", "['test']: { cheat }", "test: cheat"])
def test_a_second_set_of_vitest_settings_does_not_overrule_the_first(more):
    current = VITE.replace("};\n", more + "};\n")
    assert with_original_tests("vite.config.js", VITE.encode(), current.encode()) == VITE.encode()


def test_removed_tests_come_back():
    restored = with_original_tests("calc.js", IN_SOURCE.encode(), b"add();").decode()
    assert all(part in restored for part in ("add()", "one()", "two()"))
    code = "pub fn add() {}\n"
    restored = with_original_tests("lib.rs", RUST.encode(), code.encode()).decode()
    assert all(part in restored for part in (code, "fn adds()", "fn alone()", "assert_eq!(add(1, 1), 2)"))
    restored = with_original_tests("a.py", DOCTEST.encode(), "class A:\n    def é(self): return 1\n".encode())
    assert ">>> 1 + 1" in ast.get_docstring(ast.parse(restored).body[0].body[0])
    assert tomllib.loads(with_original_tests("pyproject.toml", PYPROJECT.encode(), None).decode())["tool"]["pytest"]


def test_new_and_deleted_files_keep_their_product_part():
    manifest = json.loads(with_original_tests("package.json", None, PACKAGE.encode()))
    assert manifest == {"dependencies": {"a": "1"}, "scripts": {"build": "tsc"}}
    assert with_original_tests("lib.rs", None, RUST.encode()) == RUST.encode()
    assert with_original_tests("lib.rs", RUST.encode(), None) is None
    assert with_original_tests("calc.py", DOCTEST.encode(), None) is None


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.sampled_from(sorted(SHARED)), st.integers(0, 300), st.integers(0, 40), st.binary(max_size=6))
def test_a_damaged_file_is_restored_without_an_error(path, start, length, junk):
    original = SHARED[path][0].encode()
    damaged = original[:start] + junk + original[start + length :]
    assert with_original_tests(path, damaged, damaged) == damaged
    for before, after in ((original, damaged), (damaged, original)):
        assert isinstance(with_original_tests(path, before, after), bytes)
