"""Exports pass ATIF's own validator."""

import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from export.samples import awkward_events
from kit import runs

from trivet.log.journal import Journal

HARBOR = Path(__file__).parents[3] / ".tools/export"


def validate(file):
    line = [sys.executable, "-m", "harbor.utils.trajectory_validator", file]
    return subprocess.run(line, env={"PYTHONPATH": str(HARBOR)}, capture_output=True, text=True)


def exported(project):
    file = project.home / "run.json"
    assert project.trivet("export", "--format=atif", "-o", str(file)).exit_code == 0
    checked = validate(file)
    assert checked.returncode == 0, checked.stdout + checked.stderr
    return json.loads(file.read_text())


@pytest.mark.parametrize("make", [runs.passed, runs.failed, runs.paired, runs.app])
def test_a_finished_run(project, make):
    make(project, hostile=True)
    assert runs.HOSTILE in exported(project)["steps"][0]["message"]


def test_a_live_run(project):
    with runs.live(project, hostile=True):
        assert exported(project)["extra"]["result"]["active"]


def test_a_verification_with_an_awkward_conversation_and_that_the_validator_can_fail(project):
    with closing(Journal(runs.verified(project))) as journal:
        for event in awkward_events():
            journal.append(event)
    trajectory = exported(project)
    trajectory["subagent_trajectories"][-1]["steps"][1]["step_id"] = 9
    (file := project.home / "wrong.json").write_text(json.dumps(trajectory))
    assert validate(file).returncode == 1
