import os

import pytest

XML = """<?xml version="1.0"?>
<testsuites><testsuite name="sums">
  <testcase classname="Sums" name="adds"><failure message="expected 5">at Sums.java:4</failure></testcase>
  <testcase classname="Sums" name="zero"/>
  <testcase classname="Sums" name="zero"/>
  <testcase name="später"><skipped/></testcase>
</testsuite></testsuites>
"""
RESULTS = {"Sums::adds": "failed", "Sums::zero": "passed", "Sums::zero #2": "passed", "sums::später": "skipped"}
REPORT = '"$TRIVET_REPORTERS/reports/1.pytest"'


@pytest.mark.parametrize("path", ["core/target/surefire-reports/TEST-Sums.xml", "/tmp/report.xml"])
def test_fresh_junit_is_read(rig, path):
    seen = rig.observe(f"mkdir -p core/target/surefire-reports; cp template {path}", {"template": XML})
    assert (seen.tests, seen.complete) == (RESULTS, True)
    assert seen.failures == {"Sums::adds": "expected 5\nat Sums.java:4"}


def test_junit_as_surefire_and_gradle_write_it(rig):
    xml = """<testsuites>
      <testsuite><testcase classname="a.Before" name="a.Before"><error/></testcase></testsuite>
      <testsuite><testcase classname="a.Broken" name="initializationError"><failure/></testcase></testsuite>
      <testsuite>
        <testcase classname="a.After" name="lucky"><flakyFailure/></testcase>
        <testcase classname="a.After" name="p{int}[2]"><failure>&#x1B;[31m\x1b</failure><rerunFailure/></testcase>
        <testcase classname="a.After" name=""><error/></testcase>
      </testsuite>
    </testsuites>"""
    seen = rig.observe("cp template report.xml", {"template": xml})
    assert seen.load_errors == {"a.Before", "a.Broken", "a.After::(outside tests)"}
    tests = {test: outcome for test, outcome in seen.tests.items() if test not in seen.load_errors}
    assert tests == {"a.After::lucky": "passed", "a.After::p{int}[2]": "failed"}


def test_a_failing_test_that_is_its_own_class_as_ctest_writes_it_is_still_a_test(rig):
    case = '<testcase classname="{0}" name="{0}"><failure/></testcase>'
    xml = f"<testsuite name='Linux'>{case.format('AddTest')}{case.format('ZeroTest')}</testsuite>"
    seen = rig.observe("cp template report.xml", {"template": xml})
    assert (set(seen.tests), set(seen.load_errors)) == ({"AddTest::AddTest", "ZeroTest::ZeroTest"}, set())


def test_old_junit_is_not_read_even_if_dated_in_the_future(rig):
    rig.put({"report.xml": XML})
    os.utime(rig.root / "report.xml", (2**32, 2**32))
    assert rig.observe("true report.xml").tests is None


def test_old_gradle_reports_do_not_keep_the_tests_from_running(rig):
    report = "build/test-results/test/TEST-Sums.xml"
    like_gradle = f"test -f {report} || {{ mkdir -p $(dirname {report}); cp template {report}; }}"
    assert rig.observe(like_gradle, {"build.gradle": "", "template": XML, report: XML}).tests == RESULTS


def test_builds_in_a_subfolder_start_afresh_too(rig):
    old = {"api/build/test-results/test/old": "", "api/target/maven-status/inputFiles.lst": "", "api/target/a.jar": ""}
    seen = rig.observe('cd api; find . -type f; echo "$GRADLE_OPTS" # gradle', old)
    assert seen.completed.output.split() == ["./target/a.jar", "-Dorg.gradle.caching=false"]


@pytest.mark.parametrize(
    "command",
    [
        "echo '<testsuite><testcase name=\"cut' > report.xml",
        f"mkfifo {REPORT}",
        f"mkdir {REPORT}",
        f"""echo '{{"finished": true}}' > real; ln -s "$PWD/real" {REPORT}""",
        f"truncate -s 1T {REPORT}",
        f"""printf '{{"finished": true}}\\n\\377{{' > {REPORT}""",
        f"""echo '{{"finished": true, "case": {{"id": 1}}}}' > {REPORT}""",
        *(f'printf "run\\n\\0\\n\\377" > "$TRIVET_REPORTERS/reports/1.{runner}"' for runner in ("go", "cargo")),
    ],
)
def test_a_bad_report_is_incomplete(rig, command):
    seen = rig.observe(command)
    assert (seen.completed.exit_code, seen.complete) == (0, False)
    assert "passed" not in seen.tests.values()


@pytest.mark.parametrize(
    "command",
    [
        "grep -q 'x; PYTHONPATH=src pytest' notes",
        "python -m pytest --version",
        "python -m pytest --collect-only || true",
        "true || pytest",
        "PYTHONPATH=extra python -c 'import sys, unittest; assert sys.customized'",
    ],
)
def test_a_command_that_runs_no_tests_is_left_alone(rig, command):
    files = {"notes": "x; PYTHONPATH=src pytest", "extra/sitecustomize.py": "import sys; sys.customized = True"}
    seen = rig.observe(command, files)
    assert (seen.completed.exit_code, seen.tests, seen.complete) == (0, None, True)
    assert rig.plant(command, seen) == "not run"


def test_nothing_is_left_in_the_project(rig):
    rig.observe("pytest -p no:cacheprovider", {"test_it.py": "def test_it(): pass"})
    assert [path.name for path in rig.root.iterdir()] == ["test_it.py"]
