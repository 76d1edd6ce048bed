"""What a worker takes from a job, and what a bench takes from a worker."""

import io
import zipfile

import pytest

from trivet.errors import SetupError
from trivet.lab.attempt import Job
from trivet.lab.remote.parcels import unpack_state, unpack_task
from trivet.lab.remote.worker import Terms
from trivet.records.safety import Safety
from trivet.records.settings import Settings
from trivet.workspace.checkpoints import LINK, PLAIN, File

TEXT, UP = File(b"text", PLAIN), File(b"../..", LINK)


def test_a_job_cannot_loosen_the_workers_sandbox():
    loose = {"safety": Safety(sandbox=False), "hidden_checks": ("cat /x",), "commit": True, "serve": "x"}
    job = Job("a", "b", 1, Settings(model="openai:a", rounds=2, checks=("cat /x",), **loose))
    assert Terms(Safety()).applied_to(job).settings == Settings(
        model="openai:a", rounds=2, checks=("cat /x",), checks_from_project=True, yes=True
    )


@pytest.mark.parametrize("spec", ["acp:sh", " ACP :sh", "agent:claude", "mock:/x"])
def test_only_the_workers_user_can_choose_a_program(spec):
    job = Job("a", "b", 1, Settings(model="openai:a", evaluator=spec))
    with pytest.raises(SetupError, match="--allow-model"):
        Terms(Safety()).applied_to(job)
    assert Terms(Safety(), [spec]).applied_to(job).settings.evaluator == spec


@pytest.mark.parametrize(
    "files",
    [
        {"workspace/../../a": TEXT},
        {"workspace": UP},
        {"task.toml": UP},
        {"workspace/up": UP, "workspace/up/a": TEXT},
        {"workspace/in": File(b"..", LINK), "workspace/in/grader": UP},
    ],
)
def test_a_task_stays_in_its_folder(tmp_path, files):
    with pytest.raises(SetupError):
        unpack_task(files, tmp_path / "task")
    assert not (tmp_path / "a").exists()


def test_only_a_runs_own_files_and_objects_come_back(tmp_path):
    place, store = "state/workspaces/a", "state/workspaces/a/checkpoints.git"
    taken = {f"{place}/runs/b/journal.db", f"{store}/objects/ab/cdef"}
    refused = {
        "outcome.json",
        f"{place}/runs/b/../../../../../x",
        f"{store}/config",
        f"{store}/objects/info/alternates",
    }
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in taken | refused:
            archive.writestr(name, "sent")
    unpack_state(buffer.getvalue(), folder := tmp_path / "attempt")
    sent = {path for path in tmp_path.rglob("*") if path.is_file() and path.read_text() == "sent"}
    assert sent == {folder / name for name in taken}
