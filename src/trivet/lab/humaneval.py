"""HumanEval's problems as tasks. The roles see the first half of each problem's assertions, and the grader all."""

import ast
import gzip
import re
import zlib
from pathlib import Path

import msgspec
from msgspec import Struct

from trivet.errors import SetupError
from trivet.inputs import MB, check_size, read_stream
from trivet.lab.tasks import Files, Task, packed

PYTEST = "python -m pytest"
CANDIDATE = re.compile(r"\bcandidate\b")
GRADING_SECONDS = 60
LARGEST_SUITE, LARGEST_PROBLEM = 50 * MB, 2 * MB
LEAVE_OUT = "Mend it, or leave it out with --task."


class Problem(Struct, frozen=True):
    task_id: str
    prompt: str
    entry_point: str
    canonical_solution: str
    test: str

    @property
    def name(self) -> str:
        return re.sub(r"\W+", "-", self.task_id.lower())

    @property
    def visible_test(self) -> str | None:
        """None if the assertions cannot be split: there is only one, or they stand in a loop."""
        steps = [ast.unparse(step) for check in _functions(self.test) if check.name == "check" for step in check.body]
        asserts = list(dict.fromkeys(step for step in steps if step.startswith("assert") and CANDIDATE.search(step)))
        if len(asserts) < 2:
            return None
        shown = steps[: steps.index(asserts[len(asserts) // 2 - 1]) + 1]
        lines = (line for step in shown if not step.startswith("assert True") for line in step.splitlines())
        body = "".join(f"    {CANDIDATE.sub(self.entry_point, line)}\n" for line in lines)
        return f"from solution import {self.entry_point}\n\n\ndef test_{self.entry_point}():\n{body}"

    @property
    def hidden_test(self) -> str:
        names = ", ".join(function.name for function in _functions(self.prompt + self.canonical_solution))
        return f"from solution import {names}\n\n{self.test}\n\ndef test_all():\n    check({self.entry_point})\n"

    def files(self) -> Files:
        subject = f"The problem {self.task_id[:80]!r}"
        check_size(len(self.prompt + self.canonical_solution + self.test), LARGEST_PROBLEM, subject, LEAVE_OUT)
        try:
            stub, visible, hidden = self.prompt.lstrip("\n"), self.visible_test, self.hidden_test
        except (RecursionError, MemoryError):  # the second is how Python's parser says that its stack is full
            raise SetupError(f"{subject} is nested too deeply. {LEAVE_OUT}") from None
        except (SyntaxError, ValueError) as error:
            raise SetupError(f"{subject} is not valid Python: {error}. {LEAVE_OUT}") from None
        files = {
            "workspace/solution.py": stub,
            "workspace/test_solution.py": visible,
            "grader/test_hidden.py": hidden,
            "solution/solution.py": stub + self.canonical_solution,
        }
        task = Task(
            prompt=f"Implement the function {self.entry_point} in solution.py as its docstring describes.",
            grade=f"{PYTEST} test_hidden.py",
            check=(PYTEST,) if visible else (),
            timeout=GRADING_SECONDS,
        )
        return packed(task, {path: text.encode() for path, text in files.items() if text})


def read_problems(path: Path) -> list[Problem]:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as stream:
            lines = read_stream(stream, LARGEST_SUITE, f"The content of {path}", "Split it.")
        return msgspec.json.Decoder(Problem).decode_lines(lines.decode("utf-8-sig"))
    except (ValueError, RecursionError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise SetupError(f"{path} is not in the form of HumanEval.jsonl: {error}.") from None


def _functions(source: str) -> list[ast.FunctionDef]:
    return [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
