import json

import pytest

from trivet.gate.detect import detect_checks

PYTEST = {"tests/test_a.py": "def test_a(): pass"}
UNITTEST = {"tests/test_a.py": "import unittest"}
DJANGO = {"manage.py": "import django", "shop/tests.py": "from django.test import TestCase"}


def package(script, **more):
    return {"package.json": json.dumps({"scripts": {"test": script}, **more})}


@pytest.mark.parametrize(
    ("files", "programs", "expected"),
    [
        ({"README.md": "", "node_modules/x/test_a.py": "", ".venv/test_a.py": ""}, "python", []),
        (PYTEST, "python3", ["python3 -m pytest"]),
        (UNITTEST, "python pytest", ["python -m pytest"]),
        (UNITTEST, "python", ["python -m unittest discover -s tests"]),
        ({**UNITTEST, "tests/__init__.py": ""}, "python", ["python -m unittest"]),
        ({"tests.py": "import unittest"}, "python pytest", ["python -m unittest"]),
        (DJANGO, "python pytest", ["python manage.py test"]),
        ({**DJANGO, "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = s"}, "python", ["python -m pytest"]),
        ({**PYTEST, "uv.lock": ""}, "uv", ["uv run python -m pytest"]),
        ({**PYTEST, "uv.lock": "", ".venv/pyvenv.cfg": ""}, "uv python", ["python -m pytest"]),
        ({**PYTEST, "poetry.lock": ""}, "poetry", ["poetry run python -m pytest"]),
        ({**PYTEST, "tox.ini": "[testenv]\ndeps = pytest"}, "python tox", ["tox -e py"]),
        (package("jest"), "", ["npm test"]),
        (package('echo "Error: no test specified" && exit 1'), "", []),
        (package("echo start && jest"), "", ["npm test"]),
        ({"package.json": "{", "test/a.js": "require('node:test')"}, "", ["node --test"]),
        (package("jest", packageManager="yarn@4"), "yarn", ["yarn test"]),
        ({**package("jest"), "pnpm-lock.yaml": ""}, "pnpm", ["pnpm test"]),
        ({**package("jest"), "pnpm-lock.yaml": ""}, "", ["npm test"]),
        ({**package("jest"), "bun.lock": ""}, "bun", ["bun run test"]),
        (package("jest --watchAll"), "", ['PATH="$PWD/node_modules/.bin:$PATH"; jest']),
        (package("react-scripts test"), "", ["CI=true npm test"]),
        ({**package("pytest"), **PYTEST}, "python", ["npm test"]),
        ({"go.mod": ""}, "", ["go test ./..."]),
        ({"Cargo.toml": "[workspace]", **PYTEST}, "python", ["python -m pytest", "cargo test --workspace"]),
        ({"Makefile": ".PHONY: test\r\ntest: unit\r\nunit:\r\n\t$(PYTHON) -m x\r\n", **PYTEST}, "make", ["make test"]),
        ({"Makefile": "test:\n\tgo test ./...", "go.mod": "", **package("jest")}, "make", ["make test", "npm test"]),
        ({"Makefile": "test:\n\t./all.sh", "go.mod": ""}, "make", ["make test"]),
        ({"Makefile": "check:\n\truff check", **PYTEST}, "make python", ["python -m pytest"]),
        ({"api/setup.py": "", "api/test_a.py": ""}, "python", ["python -m pytest"]),
        ({"api/go.mod": "", "examples/a/go.mod": ""}, "", ["(cd api && go test ./...)"]),
        ({"api/setup.py": "", "api/test_a.py": "", **package("jest")}, "python", ["npm test", "python -m pytest"]),
        ({"shop/__init__.py": "", "shop/setup.py": "", "shop/test_a.py": ""}, "python", ["python -m pytest"]),
        ({"Makefile": "test := 1\n.PHONY: test\n"}, "make", []),
    ],
)
def test_detection(tmp_path, files, programs, expected):
    contents = {f"project/{name}": text for name, text in files.items()} | {
        f"bin/{name}": "" for name in programs.split()
    }
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8-sig")
        (tmp_path / name).chmod(0o755)
    assert detect_checks(tmp_path / "project", {"PATH": str(tmp_path / "bin")}) == expected
