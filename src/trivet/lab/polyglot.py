"""Aider's polyglot exercises as tasks. As in Aider's benchmark, the instructions are shown and the tests are not."""

import re
from pathlib import Path, PurePosixPath

from msgspec import Struct

from trivet.errors import SetupError
from trivet.lab.results import load
from trivet.lab.tasks import Files, Task, packed, read_files
from trivet.workspace.checkpoints import File

CONFIG = ".meta/config.json"
INSTRUCTIONS = (".docs/introduction.md", ".docs/instructions.md", ".docs/instructions.append.md")
TEST_FOLDERS = ("tests/", "src/test/")
GRADING_SECONDS = 180
COMMANDS = {  # by the suffix of the tests
    ".py": "python -m pytest",
    ".go": "go test ./...",
    ".rs": "cargo test -- --include-ignored",
    ".js": 'rm -rf node_modules && ln -s "${NODE_PATH:?must name a node_modules folder}" node_modules && npm test',
    ".java": "./gradlew test",
    # The exercises' CMake file goes by its folder's name, and reports no single test.
    ".cpp": "c++ -std=c++17 -pthread -DEXERCISM_RUN_ALL_TESTS *.cpp test/tests-main.cpp -o tests.bin"
    " && ./tests.bin --reporter junit --out report.xml",
}
# All tests but the first come switched off, for a learner to switch on.
SWITCHED_OFF = re.compile(rb"\bx(?=test\()|@Disabled\([^)]*\)")


class Roles(Struct):
    solution: list[str]
    test: list[str]
    example: list[str] = []


class Config(Struct):
    files: Roles


def exercises_in(folder: Path) -> dict[str, Path]:
    """`folder` is the whole benchmark, or one language's part of it."""
    found = (path for top in ("", "*/") for path in folder.glob(f"{top}exercises/practice/*/{CONFIG}"))
    return {f"{path.parents[4].name}-{path.parents[1].name}": path.parents[1] for path in found}


def exercise_files(folder: Path) -> Files:
    roles, files = load(folder / CONFIG, Config).files, read_files(folder)
    command = next((COMMANDS[suffix] for test in roles.test if (suffix := Path(test).suffix) in COMMANDS), None)
    if not command:
        raise SetupError(
            f"{folder} has no tests in a known language ({', '.join(COMMANDS)}). Leave it out with --task."
        )
    project = {
        path: file
        for path, file in files.items()
        if not path.startswith((".meta/", ".docs/", ".approaches/", ".articles/"))
    }
    tests = {
        path for path in project if path in roles.test or path.endswith("_test.go") or path.startswith(TEST_FOLDERS)
    }
    instructions = "\n".join(
        files[path].content.decode("utf-8-sig", "replace") for path in INSTRUCTIONS if path in files
    )
    request = (
        f"Do this in {', '.join(roles.solution)}. Tests that you cannot see will call it by the names given there."
    )
    parts = {
        "workspace": {path: file for path, file in project.items() if path not in tests},
        "grader": {
            path: File(SWITCHED_OFF.sub(b"", file.content), file.mode) if path in tests else file
            for path, file in project.items()
            if path not in roles.solution
        },
        "solution": _reference(roles, files),
    }
    task = Task(f"{instructions}\n{request}", command, timeout=GRADING_SECONDS)
    return packed(task, {f"{part}/{path}": file for part, held in parts.items() for path, file in held.items()})


def _reference(roles: Roles, files: Files) -> Files:
    """An example takes the place of the solution's file of its kind. Java's have their real names."""
    answer = {}
    for example in (PurePosixPath(path) for path in roles.example if path in files):
        for target in (PurePosixPath(path) for path in roles.solution if path.endswith(example.suffix)):
            answer[str(target.with_name(example.name) if example.suffix == ".java" else target)] = files[str(example)]
    if manifest := files.get(".meta/Cargo-example.toml"):
        answer["Cargo.toml"] = manifest
    return answer
