"""What travels between a bench and its workers."""

import io
import re
import stat
import zipfile
import zlib
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from trivet.errors import SetupError
from trivet.inputs import MB, check_size
from trivet.lab.attempt import Job
from trivet.lab.results import Outcome
from trivet.lab.tasks import TASK_FILE, Files, read_files, write_files
from trivet.log.runs import STORE
from trivet.workflows.session import SCRATCH
from trivet.workspace.checkpoints import Checkpoints

T = TypeVar("T")

LARGEST_BYTES = 200 * MB  # encoded twice, this still fits in one of Redis's strings
VERSION = version("trivet")
TASK_PARTS = ("workspace", "grader", "solution")
# Of the checkpoints, only objects travel. Git's other files, such as its config, can name commands to run.
OF_A_RUN = re.compile(
    r"state/workspaces/\w+/"
    rf"(runs/\w+(?!/{SCRATCH}/)(/\w[\w.-]*){{1,20}}|checkpoints\.git/objects/(\w\w/\w+|pack/pack-\w+\.(pack|idx)))"
)


class Assignment(Struct, frozen=True):
    version: str
    job: Job
    files: Files  # the task's folder
    patience: Annotated[float, Meta(gt=0)]  # seconds of silence after which each end gives the other up


class Pulse(Struct, frozen=True):
    beat: int
    cost: Annotated[float, Meta(ge=0)]


class Delivery(Struct, frozen=True):
    ending: Outcome | str  # or why the attempt does not count
    state: bytes = b""  # the run's journal and checkpoints, zipped


def decoded(data: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        raise SetupError(f"What came through Redis is no message of trivet's: {error}.") from None


def pack_task(folder: Path) -> Files:
    files = {path: file for path, file in read_files(folder).items() if _is_of_a_task(path, file.mode)}
    _require_small(sum(len(file.content) for file in files.values()))
    return files


def unpack_task(files: Files, folder: Path) -> None:
    if stray := next((path for path, file in files.items() if not _is_of_a_task(path, file.mode)), None):
        raise SetupError(f"{stray!r} has no place in a task's folder.")
    _require_small(sum(len(file.content) for file in files.values()))
    write_files(folder, files)


def pack_state(folder: Path) -> bytes:
    named = ((str(path.relative_to(folder)), path) for path in folder.glob("state/workspaces/**/*"))
    paths = {name: path for name, path in named if OF_A_RUN.fullmatch(name) and path.is_file()}
    _require_small(sum(path.stat().st_size for path in paths.values()))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name, path in paths.items():
            archive.write(path, name)
    return buffer.getvalue()


def unpack_state(state: bytes, folder: Path) -> None:
    try:
        with zipfile.ZipFile(io.BytesIO(state)) as archive:
            members = [member for member in archive.infolist() if OF_A_RUN.fullmatch(member.filename)]
            _require_small(sum(member.file_size for member in members))
            for place in {folder.joinpath(*member.filename.split("/")[:3]) for member in members}:
                place.mkdir(parents=True)
                Checkpoints(place / STORE)
            archive.extractall(folder, members)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise SetupError(f"The run came back damaged: {error}.") from None


def _is_of_a_task(path: str, mode: int) -> bool:
    """The parts themselves must not be links, since they are followed."""
    parts = PurePosixPath(path).parts
    if path == TASK_FILE:
        return stat.S_ISREG(mode)
    return len(parts) > 1 and parts[0] in TASK_PARTS and ".." not in parts and "\0" not in path


def _require_small(size: int) -> None:
    check_size(size, LARGEST_BYTES, "What is to go through Redis", "Drop --url.")
