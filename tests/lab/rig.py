"""Small suites, and `trivet bench` run on them."""

import json
import os
from unittest import mock

from click.testing import CliRunner
from kit.project import BROKEN, MENDED, PYTEST, TASK, TESTS

from trivet.cli import main
from trivet.lab.tasks import Task, write_task

HIDDEN_TESTS = "from shop import total\n\n\ndef test_unseen_prices():\n    assert total([40, 2]) == 42\n"
ROLES = [f"--{role}=openai-chat:{role}" for role in ("planner", "generator", "evaluator")]


def add_task(project, name="sum", files=(), **keys):
    texts = {
        "workspace/shop.py": BROKEN,
        "workspace/test_shop.py": TESTS,
        "grader/test_hidden.py": HIDDEN_TESTS,
        "solution/shop.py": f"{MENDED}# the reference answer\n",
        **dict(files),
    }
    task = Task(**{"prompt": TASK, "grade": f"{PYTEST} test_hidden.py", "check": (PYTEST,), **keys})
    write_task(project.root / name, task, {path: text.encode() for path, text in texts.items() if text is not None})
    return project.root / name


def own_environment(project):
    return mock.patch.dict(os.environ, project.env, clear=True)


def bench_line(project, command, *flags):
    return ["bench", command, str(project.root), f"--out={project.root.parent / 'out'}", *ROLES, "--json", *flags]


def bench(project, command, *flags):
    with own_environment(project):
        done = CliRunner().invoke(main, bench_line(project, command, *flags), catch_exceptions=False)
    done.json = json.loads(done.stdout)
    return done
