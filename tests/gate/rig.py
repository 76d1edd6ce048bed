"""A real workspace and sandbox, with the gate in front of it."""

import base64
import hashlib

import msgspec

from trivet.gate.gate import Gate
from trivet.gate.hidden import hidden_paths
from trivet.records.checks import Baseline, Check
from trivet.records.safety import Safety
from trivet.workspace.checkpoints import PLAIN, File
from trivet.workspace.sandbox import Sandbox
from trivet.workspace.workspace import Workspace

UNITTEST = "python -m unittest"  # starts far quicker than pytest
PYTEST = "python -m pytest -q"
BROKEN = "def total(prices):\n    return max(prices)\n\n\ndef count(prices):\n    return len(prices)\n"
MENDED = BROKEN.replace("max(", "sum(")
RECOUNTED = MENDED.replace("len(prices)", "len(set(prices))")
FILE = "tests/test_shop.py"
TOTAL, COUNT = "tests.test_shop.Shop.test_total", "tests.test_shop.Shop.test_count"
TOTAL_IN_PYTEST = f"{FILE}::Shop::test_total"


def suite(name="Shop", head="from shop import count, total", **tests):
    methods = "".join(f"\n    def test_{test}(self):\n        {body}\n" for test, body in tests.items())
    return f"import unittest\n{head}\n\n\nclass {name}(unittest.TestCase):{methods}"


TESTS = suite(total="assert total([1, 2]) == 3", count="assert count([1, 1]) == 2")
RETESTED = TESTS.replace("1]) == 2", "1]) == 1")
SHOP = {"shop.py": BROKEN, "tests/__init__.py": "", FILE: TESTS, ".gitignore": "*.local\n"}


class Rig:
    def __init__(self, project, journal):
        self.project, self.journal = project, journal
        self.purposes = []
        self.on_check = lambda: None

    def start(self, files, *commands, origin="user", hidden=(), sandbox=True):
        self.project.put(files)
        root = self.project.root
        box = Sandbox(root, Safety(sandbox=sandbox), self.journal.folder / "scratch")
        self.workspace = Workspace(root, self.journal, box, hidden_paths(root, hidden))
        checks = [Check(command, origin) for command in commands] + [Check(command, "hidden") for command in hidden]
        self.baseline = self.gate().start(checks)
        return self

    def gate(self, allowed=(), timeout=60):
        def on_check(_, purpose):
            self.purposes.append(purpose)
            self.on_check()

        return Gate(self.workspace, allowed=allowed, timeout=lambda: timeout, on_check=on_check)

    def change(self, files):
        """As the generator. None deletes a file."""
        with self.workspace.acting("generator"):
            self.project.put({name: content for name, content in files.items() if content is not None})
            for name in files:
                if files[name] is None:
                    (self.project.root / name).unlink()

    def judge(self, files=None, *, allowed=(), **options):
        """With a new gate and a baseline that has been through JSON, as after a resume."""
        self.change(files or {})
        self.purposes.clear()
        baseline = msgspec.json.decode(msgspec.json.encode(self.baseline), type=Baseline)
        return self.gate(allowed).judge(baseline, **options)

    def trial(self, command, kind="new", timeout=60):
        return self.gate(timeout=timeout).trial(Check(command, "model", "c1"), self.baseline.tree, kind)

    def adopt(self, command, kind="new"):
        trial = self.trial(command, kind)
        assert trial.objection is None
        self.baseline = msgspec.structs.replace(self.baseline, results=(*self.baseline.results, trial.result))

    def advance(self, result):
        self.baseline = self.gate().advance(self.baseline, green(result))


def derived(store, tree, files):
    """Each file is a text, a File, or None to delete it."""
    return store.derive(tree, {p: File(it.encode(), PLAIN) if isinstance(it, str) else it for p, it in files.items()})


def digest(content):
    """As a wheel's RECORD gives it."""
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(content.encode()).digest()).decode().rstrip("=")


def green(result):
    assert result.status == "green", (result.problems, result.reason)
    return result


def red(result, *tests):
    """The first problem of a result that must be red for exactly these tests, if any are given."""
    assert result.status == "red", result
    assert not tests or {test for problem in result.problems for test in problem.tests} == set(tests), result.problems
    return result.problems[0]
