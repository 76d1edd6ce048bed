import msgspec
import pytest
from gate.rig import BROKEN, MENDED, SHOP, UNITTEST, green, red, suite

from trivet.gate.hidden import hidden_paths

SECRET = "tests/test_secret.py"
HIDDEN = f"{UNITTEST} {SECRET}"
FILES = {**SHOP, SECRET: suite(unseen="assert total([40, 2]) == 42")}


def public_part(result):
    results = [one for one in result.results if one.check.origin != "hidden"]
    problems = [one for one in result.problems if one.check.origin != "hidden"]
    return msgspec.json.encode(msgspec.structs.replace(result, results=results, problems=problems)).decode()


def test_a_hidden_test_decides_and_shows_nowhere_else(rig):
    rig.start(FILES, UNITTEST, hidden=[HIDDEN])
    special = rig.judge({"shop.py": BROKEN.replace("max(prices)", "3")})
    assert red(special, "tests.test_secret.Shop.test_unseen").check.origin == "hidden"
    general = green(rig.judge({"shop.py": MENDED}))
    for result in (special, general):
        assert "unseen" not in public_part(result)


def test_a_hidden_test_cannot_be_declared(rig):
    rig.start({**FILES, "shop.py": MENDED}, "true", hidden=[HIDDEN])
    red(rig.judge({"shop.py": BROKEN, SECRET: None}, declared=[SECRET]))


def test_a_hidden_script_may_live_outside_the_workspace(rig):
    script = rig.project.home / "judge.py"
    script.write_text("import shop\nassert shop.total([40, 2]) == 42\n")
    rig.start(SHOP, "true", hidden=[f"PYTHONPATH=. python {script}"])
    green(rig.judge({"shop.py": MENDED}))


@pytest.mark.parametrize(
    ("command", "concealed"),
    [
        (f"pytest {SECRET}::Shop -q", [SECRET]),
        ("pytest tests -k slow", []),
        ("python shop.py 40 2 | diff - holdout/answer.txt", ["holdout/answer.txt"]),
        ("/usr/bin/env python judge.py shop.py . > /dev/null", ["judge.py"]),
        ("pytest grading extra_tests lib oracle.py shop.py", ["extra_tests", "grading", "oracle.py"]),
        ("python -m judge", ["judge.py"]),
        (f"python -c '{'x' * 5000}'", []),
    ],
)
def test_a_hidden_checks_own_files_are_concealed_but_not_the_code(project, command, concealed):
    project.put({**FILES, "holdout/answer.txt": "42", "judge.py": "", "lib/sums.py": MENDED})
    project.put(dict.fromkeys(["grading/test_a.py", "extra_tests/a.py", "lib/test_a.py", "oracle.py"], FILES[SECRET]))
    assert hidden_paths(project.root, [command]) == [project.root / name for name in concealed]


@pytest.mark.parametrize("packed", [False, True])
def test_no_copy_of_a_hidden_test_can_be_read(rig, packed):
    rig.project.commit(FILES)
    if packed:
        rig.project.git("gc", "-q")
    rig.start({"tests/__pycache__/test_secret.cpython-311.pyc": "unseen"}, "true", hidden=[HIDDEN])
    with rig.workspace.for_building() as view:
        said = view.shell.run(
            f"git show HEAD:{SECRET}; cat tests/__pycache__/*; cat {SECRET} shop.py", timeout=60
        ).output
    assert "def total" in said
    assert "unseen" not in said


def test_an_earlier_version_is_concealed_whatever_git_is_set_to_show(project):
    project.commit(FILES)
    first = project.git("rev-parse", f"HEAD:{SECRET}").strip()
    project.git("config", "log.showRoot", "false")
    project.git("rm", "-q", "--cached", SECRET)
    assert project.root / ".git/objects" / first[:2] / first[2:] in hidden_paths(project.root, [HIDDEN])


def test_a_hidden_test_cannot_be_carried_off_with_its_folder(rig):
    rig.start(FILES, "true", hidden=[HIDDEN])
    with rig.workspace.for_building() as view:
        view.shell.run("touch tests/new.py; mv tests moved", timeout=60)
    assert (rig.project.root / "tests/new.py").exists()
    assert not (rig.project.root / "moved/test_secret.py").exists()
