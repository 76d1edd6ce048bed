import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trivet.gate.scripts import Survey

FILES = {
    "app.py": "",
    "judge.py": "",
    "sub/judge.py": "",
    "run_tests.sh": "",
    "ci/all.sh": '#!/bin/sh\n# python judge.py\n. "$(dirname "$0")/lib.sh"\npython app.py || exit 1\necho done\n',
    "ci/lib.sh": "",
    "want.txt": "",
    "got.txt": "",
    "unit.js": "",
    "build.js": "",
    "grade.py": "import sys, app\nsys.exit(app.total() != 3)\n",
    "middle.sh": "set -e\n(cd sub && true)\npython app.py\nif python grade.py; then echo ok; fi\necho done\n",
    "loop.sh": "for case in cases/*.py; do\n  python $case\ndone\n",
    "cases/a.py": "assert 1\n",
    "tox.ini": "[testenv]\ncommands =\n  python app.py\n  python grade.py\n",
    "noxfile.py": "session.run('python', 'grade.py')",
    "run_tests.py": "import subprocess\nassert subprocess.check_output(['python', 'mark.py']) == b'PASS'\n",
    "mark.py": "print('PASS' if high else 'FAIL')",
    "tool.sh": "node cli.js\nnode --test\n",
    "cli.js": "const assert = require('node:assert')\nconsole.log('FAILED to write')\n",
    "all.py": "import subprocess\nsubprocess.run(['python', 'app.py'])\nsubprocess.run(['python', 'grade.py'])\n",
    "sub/package.json": json.dumps({"scripts": {"pretest": "node ../build.js", "test": "python judge.py"}}),
    "other.mk": "test:\n\tpython app.py out\n\tgrep 3 out\n\tfor d in sub; do (cd $$d && python judge.py); done\n",
    "package.json": json.dumps({"scripts": {"test": "npm run unit", "unit": "node unit.js app.js", "a": "npm run a"}}),
    "Makefile": "test: out.txt\n\t$(MAKE) inner\ninner:\n\t@python judge.py\nout.txt:\n\tpython app.py\n",
}


def survey(command):
    return Survey(lambda path: FILES[path].encode() if path in FILES else None, FILES).follow(command)


@pytest.mark.parametrize(
    ("command", "judges"),
    [
        ("A=1 timeout 5 uv run python -W error judge.py app.py", {"judge.py"}),
        ("cd sub && python ./judge.py 2>&1 | tee log", {"sub/judge.py"}),
        ("bash -ec 'python judge.py >/dev/null'", {"judge.py"}),
        ("./run_tests.sh | grep OK", {"run_tests.sh"}),
        ("sh ci/all.sh", {"ci/all.sh", "ci/lib.sh"}),
        ("python app.py | diff -u - want.txt", {"want.txt"}),
        ("python app.py > got.txt; cmp got.txt want.txt", {"want.txt"}),
        ("diff got.txt want.txt", set()),
        ("npm test", {"unit.js"}),
        ("npm run a", set()),
        ("make test", {"judge.py", "Makefile", "makefile", "GNUmakefile"}),
        ("sh middle.sh", {"middle.sh", "grade.py"}),
        ("sh loop.sh", {"loop.sh", "cases/a.py"}),
        ("tox -e py", {"tox.ini", "grade.py"}),
        ("python -m nox", {"noxfile.py", "grade.py"}),
        ("python all.py", {"all.py", "grade.py"}),
        ("npm test --workspaces", {"build.js", "sub/judge.py"}),
        ("make -f other.mk", {"other.mk", "sub/judge.py"}),
        ("python app.py > got && python judge.py && diff got -", {"judge.py"}),
        ("python judge.py app.py && grep def app.py", {"judge.py"}),
        ("sh tool.sh", {"tool.sh"}),
        ("python run_tests.py", {"run_tests.py"}),
        ("python app.py out && grep 3 out; python grade.py && grep 3 out", {"grade.py"}),
        ("python app.py | grep 3", set()),
        ("python app.py > out && diff <(python app.py) out", set()),
        ('test $(python app.py) = "$(python app.py)"', set()),
        ("! python app.py bad", set()),
        ("mypy app.py; python -m doctest app.py; python -c 'import app' app.py", set()),
    ],
)
def test_judges_are_told_from_the_program_under_test(command, judges):
    assert survey(command).judges == judges


def test_what_comes_before_an_endless_nesting_still_counts():
    assert survey("python judge.py; " + "$(" * 30_000).judges == {"judge.py"}


WORDS = [
    *FILES,
    "make",
    "npm",
    "python",
    "sh",
    "cd",
    "-m",
    "-c",
    "-C",
    "-f",
    "test",
    "for",
    "in",
    "do",
    "done",
    *"'\"()|&<>;$\\\n",
    "",
    "\0",
]


@settings(derandomize=True, max_examples=200, database=None, deadline=None)
@given(st.lists(st.sampled_from(WORDS), max_size=8))
def test_any_text_can_be_surveyed_and_only_real_scripts_are_found(words):
    assert survey(" ".join(words)).judges <= {*FILES, "makefile", "GNUmakefile"}


@pytest.mark.parametrize(
    "manifest", [b'{"scripts": ["test"]}', b'{"scripts": "test"}', b"[" * 100_000], ids=["list", "text", "nested"]
)
def test_a_malformed_manifest_has_no_scripts(manifest):
    assert Survey({"package.json": manifest}.get).follow("npm test").lacking == {"package.json"}
