"""No secret leaves in an export, wherever it entered the run."""

import json

import pytest
from kit.project import MEND, PYTEST, ended
from kit.runs import latest
from kit.script import Say, finish, run, write

from trivet.views.secrecy import WITHHELD, Scrubber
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
    ended(shop.run("--env-file", str(given), task=task, check=f"PGPASSWORD=from-a-check {PYTEST}"), "passed")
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
