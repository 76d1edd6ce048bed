import pytest
from real.runners.projects import NEWEST, OLDER

ALL = [pytest.param(name, project, id=name) for name, project in NEWEST.items()]
ALL += [pytest.param(name, project, id=f"older {name}") for name, project in OLDER.items()]


@pytest.mark.parametrize(("name", "project"), ALL)
def test_a_failure_is_named_and_hides_no_other_test(rig, name, project):
    project.enter(rig)
    seen = rig.observe(project.command)
    assert (seen.tests, seen.complete) == ({project.red: "failed", project.green: "passed"}, True)
    assert seen.runners == {name.split()[0]}
    assert seen.completed.exit_code != 0
    assert "-1" in seen.failures[project.red]
    assert "-1" in seen.completed.output
    assert seen.files[project.red] == project.tests
    assert rig.plant(project.command, seen) == ("not run" if name == "cargo" else "failed")
