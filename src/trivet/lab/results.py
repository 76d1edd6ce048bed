"""What a bench keeps, and where."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar
from urllib.parse import quote

import msgspec
from msgspec import Struct

from trivet.errors import SetupError
from trivet.inputs import MB, read_file
from trivet.records.checks import Tree
from trivet.records.messages import Usage
from trivet.records.settings import Settings
from trivet.workspace.checkpoints import PLAIN, File
from trivet.workspace.files import write_file

T = TypeVar("T")

LARGEST_RECORD = 20 * MB
OUTCOME_FILE = "outcome.json"
VOID_FILE = "void.json"


class Arm(Struct, frozen=True, omit_defaults=True):
    """One way to attempt the tasks."""

    settings: Settings
    lone: bool = False


class Bench(Struct, frozen=True):
    tasks: tuple[str, ...]
    arms: dict[str, Arm]
    repeats: int = 1


class GradedRound(Struct, frozen=True):
    number: int
    tree: Tree
    gate: Literal["green", "red", "unverified"]
    passed: bool | None  # None: the run stopped before the round's end
    solved: bool


class Outcome(Struct, frozen=True, kw_only=True):
    task: str
    arm: str
    repeat: int
    status: Literal["passed", "failed", "unverified", "crashed"]  # what the user would have been told
    reason: str
    solved: bool  # the truth, by the hidden tests
    grade: str  # its reason
    usage: Usage
    priced_usd: float = 0  # the part of the cost that is known, where some model has no price
    seconds: float
    run: str  # the run's folder, from the attempt's
    rounds: tuple[GradedRound, ...] = ()  # those that reached the gate


class Void(Struct, frozen=True):
    """An attempt that does not count."""

    task: str
    arm: str
    reason: str


@dataclass(frozen=True)
class Results:
    folder: Path

    @property
    def bench_file(self) -> Path:
        return self.folder / "bench.json"

    def bench(self) -> Bench:
        if not self.bench_file.is_file():
            raise SetupError(f"{self.folder} holds no results. Name the --out folder of a `trivet bench run`.")
        return load(self.bench_file, Bench)

    def task_folder(self, name: str) -> Path:
        return self.folder / "suite" / name

    def attempt_folder(self, arm: str, task: str, repeat: int) -> Path:
        return self.folder / "attempts" / quote(arm, safe="=") / task / str(repeat)

    @property
    def abandoned(self) -> Path:
        """Holds the folders of attempts that were cut off, and so do not count."""
        return self.folder / "abandoned"

    def voids(self) -> list[Void]:
        return [load(path, Void) for path in self.abandoned.glob(f"*/{VOID_FILE}")]

    def outcomes(self) -> list[Outcome]:
        return [load(path, Outcome) for path in sorted(self.folder.glob(f"attempts/*/*/*/{OUTCOME_FILE}"))]


def load(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(read_file(path, LARGEST_RECORD, "Delete it."), type=kind)
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{path} is damaged: {error}. Delete it, and run the bench again.") from None


def save(path: Path, value: object) -> None:
    """A reader sees all of the file or none of it."""
    write_file(path, File(msgspec.json.format(msgspec.json.encode(value)), PLAIN))
