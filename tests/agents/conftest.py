import json

import pytest
from agents.rig import LOGIN, Strings


@pytest.fixture
def agent(shop):
    strings = Strings(shop)
    yield strings
    strings.close()


@pytest.fixture
def login(shop):
    (shop.home / ".claude").mkdir()
    (path := shop.home / ".claude/.credentials.json").write_text(json.dumps(LOGIN))
    return path
