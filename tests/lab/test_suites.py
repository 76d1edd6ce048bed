import gzip
import json

import pytest
from lab.rig import own_environment

from trivet.errors import SetupError
from trivet.lab.grading import Grader
from trivet.lab.suites import open_suite
from trivet.lab.tasks import read_task, starting_files, write_files

PROBLEM = {
    "task_id": "HumanEval/7",
    "prompt": 'def double(n):\n    """Twice n, for the café."""\n',
    "entry_point": "double",
    "canonical_solution": "    return 2 * n\n",
    "test": "def check(candidate):\n    assert True\n    assert candidate(1) == 2\n    assert candidate(21) == 42\n",
}
EXERCISE = {
    ".docs/instructions.md": "\ufeffDouble a number.\r\n",
    ".docs/instructions.append.md": "Mind the sign.",
    ".meta/config.json": json.dumps(
        {"files": {"solution": ["two.py"], "test": ["two_test.py"], "example": [".meta/example.py"]}}
    ),
    ".meta/example.py": "def double(n):\n    return 2 * n\n",
    "two.py": "def double(n):\n    pass\n",
    "two_test.py": "from two import double\n\ndef test_it():\n    assert double(21) == 42\n",
}


def only_task(project, suite):
    ((name, files),) = open_suite(suite).items()
    write_files(folder := project.root.parent / name, files())
    return folder


def shown(folder):
    return read_task(folder).prompt + "".join(file.content.decode() for file in starting_files(folder).values())


def test_humaneval_shows_half_of_the_assertions(project):
    project.put({"set.jsonl.gz": gzip.compress(f"\ufeff{json.dumps(PROBLEM)}\r\n\r\n".encode())})
    folder = only_task(project, project.root / "set.jsonl.gz")
    assert (folder.name, "double(1) == 2" in shown(folder), "42" in shown(folder)) == ("humaneval-7", True, False)
    with own_environment(project):
        assert Grader(folder).flaw() is None


def test_a_lone_assertion_stays_hidden(project):
    project.put(
        {"set.jsonl": json.dumps(PROBLEM | {"test": "def check(candidate):\n    assert candidate(21) == 42\n"})}
    )
    folder = only_task(project, project.root / "set.jsonl")
    assert (read_task(folder).check, "42" in shown(folder)) == ((), False)


@pytest.mark.parametrize("top", ["", "python"])
def test_an_exercise_shows_its_instructions_and_no_test_or_example(project, top):
    project.put({f"python/exercises/practice/two/{path}": text for path, text in EXERCISE.items()})
    folder = only_task(project, project.root / top)
    assert (folder.name, list(starting_files(folder))) == ("python-two", ["two.py"])
    assert read_task(folder).prompt.split()[:6] == ["Double", "a", "number.", "Mind", "the", "sign."]
    with own_environment(project):
        assert Grader(folder).flaw() is None


def test_a_tasks_history_is_left_behind(project):
    project.put(
        {
            "one/task.toml": '\ufeffprompt = "Go"\r\ngrade = "pytest"\r\ncheck = "make"',
            "one/workspace/.git/HEAD": "",
            "one/workspace/a b.py": "",
        }
    )
    folder = only_task(project, project.root)
    assert (list(starting_files(folder)), read_task(folder).check) == (["a b.py"], ("make",))


@pytest.mark.parametrize(
    ("name", "content"),
    [("", ""), ("set.jsonl", "{}"), ("set.jsonl.gz", "plain"), ("set.jsonl", json.dumps(PROBLEM | {"test": "def ("}))],
)
def test_what_is_no_suite_is_refused(project, name, content):
    project.put({name or "readme": content})
    with pytest.raises(SetupError, match=r"HumanEval\.jsonl|not valid Python"):
        only_task(project, project.root / name)
