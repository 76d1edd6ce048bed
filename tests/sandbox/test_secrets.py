import random
import string

import pytest
from sandbox.site import put, run

from trivet.errors import SetupError

SETTINGS = """\ufeffDEBUG=1\r
# a comment\r
export SECRET_KEY="made-up kéy"\r
DATABASE_URL=postgres://shop:p%40ss-made-up@localhost:5432/shop\r
SETTINGS_MODULE=shop.settings\r
MODE=development\r
PIN_PASSWORD=hunter\r
CUSTOMER=confidentialname\r
"""


def test_an_env_file_gives_variables_whose_values_are_hidden(site, confined):
    put(site.root, {"settings.txt": SETTINGS, "shop/settings.py": ""})
    sandbox = site.sandbox(sandbox=confined, env_file="settings.txt")
    done = run(sandbox, '[ "$SECRET_KEY" = "made-up kéy" ] && echo $DEBUG $MODE $SETTINGS_MODULE $SECRET_KEY $CUSTOMER')
    assert done.output == "1 development shop.settings [hidden:SECRET_KEY] [hidden:CUSTOMER]\n"
    assert sandbox.is_secret(site.root / "settings.txt")
    assert sandbox.redact("p@ss-made-up, p%40ss-made-up") == "[hidden:DATABASE_URL], [hidden:DATABASE_URL]"
    assert sandbox.redact("hunter hunters 15432") == "[hidden:PIN_PASSWORD] hunters 15432"


def test_the_env_file_itself_cannot_be_read(site):
    put(site.root, {"settings.txt": SETTINGS})
    assert site.run("wc -c < settings.txt", env_file="settings.txt").output == "0\n"


def test_the_hosts_keys_and_the_projects_are_redacted_wherever_they_turn_up(site):
    site.setenv("DEPLOY_TOKEN", "made-up-token")
    site.commit({".env": "API_KEY=made-up-key\nnot a setting\n", "log": "made-up-token\n"})
    done = site.run("cat log; git show HEAD:.env")
    assert done.output == "[hidden:DEPLOY_TOKEN]\nAPI_KEY=[hidden:API_KEY]\nnot a setting\n"


def test_a_token_in_the_projects_package_settings_is_redacted_and_the_rest_stays(site):
    site.commit(
        {".npmrc": "fund=false\n//example.com/:_authToken=made-up-npm\n", ".yarnrc.yml": 'npmAuthToken: "made-up-yarn"'}
    )
    output = site.run("cat .npmrc .yarnrc.yml").output
    assert "fund=false" in output
    assert "made-up" not in output


def test_an_agent_cannot_hide_text_by_calling_it_a_secret(site):
    sandbox = site.sandbox()
    run(sandbox, "echo TOKEN=special_case > .env")
    assert run(sandbox, "echo special_case", "evaluator").output == "special_case\n"


def test_no_secret_survives_redaction_whatever_surrounds_it(site):
    chance = random.Random(0)
    alphabet = string.ascii_letters[:3] + ".*+?[](){}|^/%é"
    secrets = ["".join(chance.choices(alphabet, k=chance.randint(8, 30))) for _ in range(30)]
    secrets += [secret + "longer" for secret in secrets[:5]]
    for number, secret in enumerate(secrets):
        site.setenv(f"KEY_{number}", secret)
    sandbox = site.sandbox(sandbox=False)
    for _ in range(200):
        chosen = chance.sample(range(len(secrets)), 3)
        expected = "x".join(f"[hidden:KEY_{number}]" for number in chosen)
        assert sandbox.redact("x".join(secrets[number] for number in chosen)) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read"),
        ("A=1\n\nmade-up secret\n", "Line 3 "),
        ("A=1".encode("utf-16"), "UTF-8"),
        ("A=" + "x" * 200_000, "at most"),
    ],
    ids=["missing", "malformed", "utf-16", "huge"],
)
def test_a_bad_env_file_is_refused_without_being_quoted(site, content, message):
    put(site.root, {"settings": content} if content else {})
    with pytest.raises(SetupError, match=message) as raised:
        site.sandbox(env_file="settings")
    assert "made-up" not in str(raised.value)


def test_an_env_file_is_expanded_within_its_limit(site):
    put(site.root, {".env": "A=one\nB=${A}-${C:-two}\n", "bomb.env": "A=x\n" + "A=${A}${A}\n" * 40})
    assert site.sandbox(env_file=".env").environment["B"] == "one-two"
    with pytest.raises(SetupError, match=r"bomb\.env passes 128,000 characters"):
        site.sandbox(env_file="bomb.env")
