"""No secret leaves in an export, wherever it entered the run."""

import json

import pytest
from kit.project import MEND, ended
from kit.runs import latest
from kit.script import Say, finish, run, write
from page.journals import make_run

from trivet.records import events as ev
from trivet.records.checks import Check, CheckResult, GateResult
from trivet.records.messages import ToolCall
from trivet.views.secrecy import NO_DIFF, WITHHELD, Scrubber
from trivet.views.shapes import without_likely_secrets

KEY = "-----BEGIN RSA PRIVATE KEY-----\n" + "c2VjcmV0+bGluZQ/\n" * 9 + "-----END RSA PRIVATE KEY-----\n"


def test_secrets_from_every_source_are_hidden(shop):
    given = shop.home / "staging"
    given.write_text("REGION=from-the-env-file\n")
    shop.env["DEPLOY_TOKEN"] = "from-the-host"
    shop.put({".env": "\ufeffDB='from-a-deleted-file'\r\n", "server.key": KEY, "data.bin": b"\0old"})
    made = write("config.py", 'import os\nAPI_KEY = "from-a-model"\n')
    changed = run("sed -i 5s/c/C/ server.key; printf '\\0new' > data.bin; mkdir app")
    later = run("echo TOKEN=passed > app/.env; echo SEED=from-a-later-file >> app/.env")
    said = Say("I saw from-a-url, from-the-host and from-a-later-file.")
    shop.server.script("generator", said + made + changed + later + MEND, finish(summary="It has from-a-check."))
    task = "Use postgres://shop:from-a-url@db/shop, from-the-env-file and from-a-deleted-file."
    ended(shop.run("--env-file", str(given), task=task, check="PGPASSWORD=from-a-check grep -q sum shop.py"), "passed")
    (shop.root / ".env").unlink()

    for form in ("atif", "jsonl"):
        text = shop.trivet("export", "--format", form).stdout
        assert "from-" not in text
        assert "bGluZQ" not in text
        assert "postgres://shop:[hidden" in text
    outcome = json.loads(text.splitlines()[-1])
    assert outcome["result"]["status"] == "passed"
    assert outcome["patch"].count(WITHHELD) == 2
    assert "+    return sum(prices)" in outcome["patch"]
    binary = Scrubber(latest(shop)).patch(shop.trivet("diff").stdout)
    assert binary.count(WITHHELD) == 3


@pytest.mark.parametrize("name", ["../staging", "staging"])
def test_a_value_that_a_command_saved_stays_hidden_when_the_env_file_changes_or_goes(project, name):
    given, older = project.root / name, project.home / "older"
    older.write_text("REGION=another-value\n")
    given.write_text("REGION=from-the-env-file\n")
    project.tool_results(run('echo "kept $REGION" > saved.txt'), flags=["--no-sandbox", f"--env-file={given}"])
    assert "+kept from-the-env-file" in project.trivet("diff").stdout
    outside = name != "staging"  # checkpoints hold the one in the workspace
    for change, is_lost in ((given.stat, False), (lambda: older.replace(given), outside), (given.unlink, outside)):
        change()
        text = project.trivet("export").stdout
        patch = json.loads(text.splitlines()[-1])["patch"]
        assert (patch.startswith(NO_DIFF), "+kept [hidden:REGION]" in patch) == (is_lost, not is_lost)
        assert "b/saved.txt" in patch
        assert "from-the" not in text + project.trivet("report", "--format=html").stdout


def exported(project, event):
    make_run(project, event)
    return json.loads(project.trivet("export").stdout.splitlines()[2])


def test_an_argument_is_known_by_its_key(project):
    def arguments(secret, number, header):
        plain = {"token": "$TOKEN", "max_tokens": 100000, "path": "secret.txt"}
        return {"password": secret, "logins": [{"apiKey": [number]}], "headers": {"Authorization": header}, **plain}

    call = ToolCall("1", "fetch", json.dumps(arguments("correct horse", 12345678, "Bearer abc123xyz")))
    clean = exported(project, ev.Calling("thread", call))["call"]["arguments"]
    assert json.loads(clean) == arguments(*["[hidden]"] * 3)


def test_an_argument_is_known_by_its_key_beside_a_bare_line_end(project):
    call = ToolCall("1", "fetch", '{"body": "one\ntwo", "password": "correct horse"}')
    clean = exported(project, ev.Calling("thread", call))["call"]["arguments"]
    assert json.loads(clean) == {"body": "one\ntwo", "password": "[hidden]"}


def test_tests_that_differ_only_in_a_secret_keep_their_outcomes(project):
    tests = {"t[token=abc123]": "failed", "t[token=def456]": "passed", "t[token=[hidden]]": "skipped"}
    result = CheckResult(Check("pytest", "user"), 1, 1, "", tests, failures={"test_token": "assert 1 == 2"})
    (clean,) = exported(project, ev.Gated(1, GateResult("", "red", (result,))))["result"]["results"]
    assert list(clean["tests"].values()) == list(tests.values())
    assert all(name.startswith("t[token=[hidden]]") for name in clean["tests"])
    assert clean["failures"] == result.failures


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("redis://:", "p@ss%20word", "@cache:6379"),
        ("https://", "a" * 24, "@example.com/repo.git"),
        ('curl -H "Authorization: Bearer ', "abc.def-ghi", '" x'),
        ("key: ", "sk-ant-api03-" + "x" * 20, "."),
        ("(", "ghp_" + "a1" * 18, ")"),
        ("id ", "AKIA" + "Q" * 16, ""),
        ("", "eyJhbGciOiJIUzI1NiJ9.eyJhIjoxfQ.c2ln", " "),
        ('{"password": "', "correct-horse", '"}'),
        ("/v1?api_key=", "abcdef123", "&x=1"),
        ("db_password: ", "hunter22", "\n"),
        ("agent --auth-token ", "swordfish", " --quiet"),
        ("MY_SECRET=", "swordfish", " make"),
        (KEY[:32], KEY[32:-30], KEY[-30:]),
        (KEY[:32], KEY[32:90], ""),
    ],
)
def test_a_secret_is_known_by_its_shape(before, secret, after):
    assert without_likely_secrets(before + secret + after) == f"{before}[hidden]{after}"


@pytest.mark.parametrize(
    "text",
    [
        "sorted(rows, key=operator.itemgetter(1))",
        "login(password=password, token=make_token2())",
        'token = os.environ["TOKEN"]; max_tokens=100000',
        "API_KEY=$API_KEY SECRET=${SECRET} run --token $TOKEN --password --verbose",
        "postgres://shop:${PASSWORD}@db http://localhost:8000/a@b",
        "password: string; hf_hub_download_with_retries; task-0123456789abcdef0123",
        "tests/test_token.py::test_secret_is_kept PASSED",
    ],
)
def test_ordinary_code_stays_as_it_is(text):
    assert without_likely_secrets(text) == text
