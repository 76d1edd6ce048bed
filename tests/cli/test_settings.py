import io
from typing import get_type_hints

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trivet.api import Options
from trivet.errors import SetupError
from trivet.records.messages import ModelOptions, Price
from trivet.records.settings import Settings
from trivet.settings import adjusted, load_settings, user_file
from trivet.settings.task import LONGEST_TASK, read_task
from trivet.settings.values import READERS, read_values
from trivet.views.wording import duration


class Place:
    def __init__(self, root):
        self.root = root
        self.warnings = []

    def load(self, project=None, user=None, **flags):
        if project is not None:
            (self.root / "trivet.toml").write_bytes(project if isinstance(project, bytes) else project.encode())
        if user is not None:
            user_file().parent.mkdir(parents=True, exist_ok=True)
            user_file().write_text(user)
        return load_settings(self.root, flags, self.warnings.append)


@pytest.fixture
def place(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    for name in READERS:
        monkeypatch.delenv(f"TRIVET_{name.upper()}", raising=False)
    root = tmp_path / "a project"
    root.mkdir()
    monkeypatch.chdir(root)
    return Place(root)


def test_each_source_overrules_the_weaker_ones(place, monkeypatch):
    assert place.load() == Settings()
    assert place.load(user="rounds = 1").rounds == 1
    assert place.load("rounds = 2").rounds == 2
    monkeypatch.setenv("TRIVET_ROUNDS", "3")
    assert place.load().rounds == 3
    assert place.load(rounds="4").rounds == 4


def test_a_flag_can_switch_off_what_a_file_switched_on(place):
    loaded = place.load(user="yes = true\nnetwork = true\nsandbox = false", yes=False, network=False, sandbox=True)
    assert loaded == Settings()


def test_a_stronger_model_overrules_a_weaker_role_but_not_one_beside_it(place):
    loaded = place.load(user='generator = "ollama:a"', model="ollama:b", evaluator="ollama:c")
    assert [loaded.spec(role) for role in loaded.roles] == ["ollama:b", "ollama:b", "ollama:c"]


def test_checks_are_replaced_and_allowances_add_up(place):
    loaded = place.load(user='check = "a"\nallow_service = "db:1"', check=("b",), allow_service=("db:2",))
    assert (loaded.checks, loaded.safety.services) == (("b",), ("db:1", "db:2"))


@pytest.mark.parametrize(
    "line",
    [
        "yes = true",
        'YES = "on"',
        "commit = true",
        "network = true",
        "sandbox = false",
        "no-sandbox = true",
        'allow_service = "localhost:5432"',
        'Allow-Services = ["localhost:5432"]',
        'allow_read = ["/"]',
        'env_file = "absent.env"',
        'hidden_checks = ["cat ~/notes"]',
        "max_cost = 21",
        'model = "acp:sh evil.sh"',
        'generator = " Agent :claude"',
        'evaluator = "mock:always-pass.toml"',
    ],
)
def test_a_projects_file_cannot_loosen_anything(place, line):
    assert place.load(line) == Settings()
    (warning,) = place.warnings
    assert "Ignored in trivet.toml" in warning


def test_a_projects_file_cannot_set_a_price_or_raise_the_users_cap(place):
    table = '[models."openai:x"]\n'
    project = f"max_cost = 3\n{table}window = 9\nprice = {{ input = 0, output = 0 }}"
    loaded = place.load(project, user=f"max_cost = 2\n{table}price = {{ input = 3, output = 15 }}")
    assert loaded.max_cost == 2
    assert loaded.models == {"openai:x": ModelOptions(window=9, price=Price(3, 15))}


def test_a_projects_checks_are_marked_so_that_they_open_no_path_of_the_sandbox(place):
    assert place.load('check = "cat ~/notes"').checks_from_project
    assert not place.load(check=("cat ~/notes",)).checks_from_project


def test_a_projects_file_can_tighten(place):
    loaded = place.load("yes = false\nsandbox = true\nmax_cost = 1", user="yes = true\nsandbox = false")
    assert (loaded, place.warnings) == (Settings(max_cost=1), [])


def test_a_bom_crlf_letter_case_and_quoted_numbers_change_nothing(place):
    clean = place.load('model = "ollama:Q"\ncheck = ["café"]\nmax_time = "2h"\n[models."ollama:Q"]\nwindow = 9')
    messy = '\ufeffModel = "Ollama:Q"\r\nCHECKS = "café"\r\nMax-Time = "2 H"\r\n[Models."OLLAMA:Q"]\r\nWindow = "9"'
    assert place.load(messy) == clean != Settings()


def test_pyproject_serves_when_there_is_no_file_of_trivets_own(place):
    (place.root / "pyproject.toml").write_text("[tool.trivet]\nrounds = 2")
    assert place.load().rounds == 2
    assert place.load("[tool.trivet]\nrounds = 3").rounds == 3


def test_a_broken_pyproject_matters_only_if_it_speaks_to_trivet(place):
    (place.root / "pyproject.toml").write_text("[project\n")
    assert place.load() == Settings()
    (place.root / "pyproject.toml").write_text("[project\n[tool.trivet]\n")
    with pytest.raises(SetupError, match=r"pyproject.toml is not valid TOML.*line 1"):
        place.load()


def test_settings_can_come_from_a_commit_instead_of_the_disk(place):
    place.load('check = "true"')
    at_base = {"pyproject.toml": b'[tool.trivet]\ncheck = "make test"'}
    assert load_settings(place.root, {}, print, at_base.get).checks == ("make test",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_cots = 1", "'max_cots' in trivet.toml is not a setting. Did you mean max_cost"),
        ('base_url = "http://example.invalid"', "is not a setting"),
        ('[models."ollama:x"]\nwindw = 1', "Did you mean window"),
        ('[models."ollama:x"]\nwindow = 0', "window"),
        ("rounds = 1\nRounds = 2", "second time"),
        ("rounds = true", "whole number"),
        ("check = [1]", "text"),
        ("models = 1", "a table for each model"),
        (b"check = 'caf\xe9'", "not UTF-8"),
    ],
)
def test_a_fault_in_a_file_is_named(place, text, message):
    with pytest.raises(SetupError, match=message):
        place.load(text)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("rounds", value) for value in ("0", "-1", "1.5", "many", "")),
        *(("max_cost", value) for value in ("-1", "0", "nan", "inf", "1,5")),
        *(("max_time", value) for value in ("0", "0m", "-2h", "2x", "2h junk", "500ms", "", "nan")),
        *(("allow_service", (value,)) for value in ("5432", "db:0", "db:99999", "postgres://db:1", "absent.sock")),
        ("check", (" ",)),
        ("without", ("generator",)),
        ("env_file", "absent.env"),
        ("model", "mock:absent.toml"),
    ],
)
def test_nonsense_is_refused_by_the_flags_name(place, name, value):
    with pytest.raises(SetupError, match=f"--{name.replace('_', '-')} must be "):
        place.load(**{name: value})


@pytest.mark.parametrize(
    ("text", "seconds"), [("2h", 7200), ("90m", 5400), ("1h30m", 5400), ("1.5 hours", 5400), ("45", 45), (30, 30)]
)
def test_durations(place, text, seconds):
    assert place.load(max_time=text).max_time == seconds


@settings(derandomize=True, database=None, deadline=None)
@given(st.integers(1, 10**6))
def test_a_printed_duration_can_be_typed_back(seconds):
    typed = read_values({"max_time": duration(seconds)}, None, str)["max_time"]
    assert typed == (seconds if seconds < 3600 else seconds - seconds % 60)


def test_paths_are_stored_absolute(place):
    for name in ("script.toml", "test.env"):
        (place.root / name).touch()
    loaded = place.load(model="mock:script.toml", env_file="test.env", allow_read=("..",))
    assert loaded.model == f"mock:{place.root}/script.toml"
    assert (loaded.safety.env_file, loaded.safety.readable) == (f"{place.root}/test.env", (str(place.root.parent),))


def test_resume_keeps_its_settings_and_takes_only_flags_and_prices(place, monkeypatch):
    before = place.load(generator="openai:x", check=("a",), rounds="1")
    monkeypatch.setenv("TRIVET_ROUNDS", "9")
    place.load('check = "true"', user='yes = true\n[models."openai:x"]\nprice = { input = 1, output = 2 }')
    after = adjusted(before, {"max_cost": "4", "rounds": None})
    prices = {"openai:x": ModelOptions(price=Price(1, 2))}
    assert (after.checks, after.rounds, after.yes, after.max_cost, after.models) == (("a",), 1, False, 4, prices)


def test_the_python_api_names_every_setting():
    assert set(get_type_hints(Options)) == set(READERS)


def test_a_task_reads_the_same_from_every_source(tmp_path, monkeypatch):
    content = "\ufeffFix the café.\r\nThen stop.\r\n".encode()
    (tmp_path / "a task.md").write_bytes(content)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    expected = "Fix the café.\nThen stop."
    assert read_task(None, tmp_path / "a task.md") == read_task("-") == read_task(expected) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b" \r\n", "is empty"),
        (b"\x89PNG\0", "not UTF-8 text"),
        ("task".encode("utf-16-le"), "not UTF-8 text"),
        pytest.param(b"x" * (LONGEST_TASK + 1), "is larger than 2 MB", id="huge"),
    ],
)
def test_a_file_that_holds_no_task_is_refused(tmp_path, content, message):
    if content is not None:
        (tmp_path / "task").write_bytes(content)
    with pytest.raises(SetupError, match=message):
        read_task(None, tmp_path / "task")
