"""Models and exports are kept from the same files, and a project's checks are not."""

import json

from kit.project import MEND, ended
from kit.script import call, finish, run

from trivet.views.secrecy import WITHHELD


def test_a_key_reaches_the_checks_and_neither_a_model_nor_an_export(shop):
    keys, sample = ["server.key", "certs/CA.pem"], "fixtures/sample.pem"
    shop.commit({**dict.fromkeys(keys, "private-part 1\n"), sample: "sample-part 1\n"})
    renewal = run(f"sed -i s/1/2/ {' '.join(keys)} {sample}")
    shop.server.script("generator", call("read", path=keys[0]) + renewal + MEND, finish())
    check = " && ".join(f"grep -q 'part 2' {name}" for name in keys)
    ended(shop.run(task="Renew server.key.", check=check), "passed")

    told = {role: shop.server.heard(role) for role in ("planner", "generator", "evaluator")}
    assert not any("private-part" in text for text in told.values())
    assert all(word in told["evaluator"] for word in (*keys, "+sample-part 2"))
    exported = shop.trivet("export").stdout
    assert "private-part" not in exported
    assert json.loads(exported.splitlines()[-1])["patch"].count(WITHHELD) == 3
