"""The tools, as a model meets them."""

import json
import os
import random
import resource
import stat
import uuid

import psutil
import pytest
from kit.project import BROKEN, MEND, MENDED, ended
from kit.script import Say, call, edit, finish, run, write

EDITS = {
    "crlf": (b"a\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", b"a\r\nx\r\ny\r\nc\r\n"),
    "crlf, one line becomes two": (b"a\r\nb\r\n", "b", "b\nc", b"a\r\nb\r\nc\r\n"),
    "crlf, from a line end": (b"a\r\nb\r\n", "\nb", "\nc", b"a\r\nc\r\n"),
    "mixed": (b"a\r\nb\nc\r\nd", "a\nb\nc", "a\nB\nc", b"a\r\nB\nc\r\nd"),
    "bom": (b"\xef\xbb\xbfa\n", "a", "\xe9", b"\xef\xbb\xbf\xc3\xa9\n"),
    "latin-1": (b"caf\xe9 = 1\n", "= 1", "= 2", b"caf\xe9 = 2\n"),
    "backslashes": (b"x\n", "x", r"\1\g<0>\n", b"\\1\\g<0>\\n\n"),
}


def test_an_edit_changes_only_its_own_bytes(project):
    project.commit({name: case[0] for name, case in EDITS.items()})
    (project.root / "bom").chmod(0o750)
    project.tool_results(sum((edit(name, old, new) for name, (_, old, new, _) in EDITS.items()), Say()))
    assert {name: (project.root / name).read_bytes() for name in EDITS} == {n: case[3] for n, case in EDITS.items()}
    assert stat.S_IMODE((project.root / "bom").stat().st_mode) == 0o750


def test_seeded_edits_leave_every_other_byte(project):
    rng = random.Random(7)
    ends = [b"\n", b"\r\n"]
    files = {
        f"f{n}": b"".join(b"line%d." % i + rng.choice([b"", b"\xff", b"\t"]) + rng.choice(ends) for i in range(9))
        for n in range(30)
    }
    project.commit(files)
    chosen = {name: f"line{rng.randrange(9)}." for name in files}
    project.tool_results(sum((edit(name, old, "new") for name, old in chosen.items()), Say()))
    for name, content in files.items():
        assert (project.root / name).read_bytes() == content.replace(chosen[name].encode(), b"new")


def test_an_edit_never_guesses(shop):
    absent, twice, nowhere = shop.tool_results(
        edit("shop.py", "return  max(price)", "x"), edit("shop.py", "return", "x"), edit("test_shop.py", "a", "b")
    )
    assert "    return max(prices)" in absent
    assert "2 times (lines 2, 6)" in twice
    assert "tests/test_shop.py" in nowhere
    assert shop.read("shop.py") == BROKEN


def test_a_whole_file_write_says_how_many_lines_went_and_keeps_the_line_ends(project):
    project.commit({"a.txt": b"\xef\xbb\xbfone\r\ntwo\r\nthree\r\n"})
    (result,) = project.tool_results(write("a.txt", "one\n# the rest is unchanged\n"))
    assert "2 of its 3 old lines went" in result
    assert (project.root / "a.txt").read_bytes() == b"\xef\xbb\xbfone\r\n# the rest is unchanged\r\n"


def test_a_write_that_runs_out_of_room_leaves_the_old_bytes(shop):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    shop.put({"data.txt": "start " + "x" * 3_000_000})

    def fill_the_disk(_):
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_500_000, before[1]))
        return edit("data.txt", "start", "begin")

    try:
        (result,) = shop.tool_results(fill_the_disk)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert "too large" in result
    assert shop.read("data.txt") == "start " + "x" * 3_000_000
    assert shop.git("status", "--porcelain") == "?? data.txt\n"


def test_file_tools_stay_inside_the_workspace_and_away_from_secrets(shop):
    (shop.home / "note").write_text("private words")
    (shop.root / "out").symlink_to(shop.home)
    (shop.root / "alias").symlink_to(".env")
    shop.put({".env": "TOKEN=private-words-too\n"})
    paths = ["../home/note", "out/note", str(shop.home / "note"), ".env", "alias", ".git/config", "a\0b"]
    steps = [
        call("read", path=p) + write(p, "x") + edit(p, "private", "x") + call("search", pattern=".", path=p)
        for p in paths
    ]
    shop.tool_results(*steps, call("search", pattern="priv.te|TOKEN"))
    heard = "".join(result for request in shop.server.requests["generator"] for result in request.results)
    assert "words" not in heard
    assert "[core]" not in heard
    assert ((shop.home / "note").read_text(), shop.read(".env")) == ("private words", "TOKEN=private-words-too\n")


def test_file_tools_take_certificates_and_sample_keys_but_no_other_key(project):
    def block(label, body):
        return f"-----BEGIN {label}-----\n{body}\n-----END {label}-----\n"

    certificate, key = block("CERTIFICATE", "open-part"), block("EC PRIVATE KEY", "closed-part")
    taken = {"ca.pem": f"# Ours\n{certificate}", "tests/fixtures/key.pem": block("PRIVATE KEY", "open-part")}
    refused = {"key.pem": key, "both.pem": certificate + key, "bare.pem": "closed-part\n", "tests/.env": "closed-part"}
    refused |= {"tests/credentials.json": '"closed-part"'}
    project.commit(taken | refused)
    steps = [call("read", path=name) + edit(name, "-part", "-part 2") for name in taken | refused]
    project.tool_results(sum(steps, Say()), call("search", pattern="-part") + write("new.pem", certificate))
    assert [name for name in taken | refused if "-part 2" in project.read(name)] == list(taken)
    assert project.read("new.pem") == certificate
    assert "ca.pem:3:open-part 2" in project.server.heard("generator")
    assert "closed-part" not in project.server.heard("generator")


def test_reading_is_paged_and_says_how_to_go_on(project):
    project.commit({"long.txt": "".join(f"row {n}\n" for n in range(1, 20_001)), "pic": b"\0\1", "sub/x": ""})
    read = [{"path": "long.txt"}, {"path": "long.txt", "offset": "7", "limit": 2}, {"path": "pic"}, {"path": "."}]
    whole, part, binary, folder = project.tool_results(*(call("read", **arguments) for arguments in read))
    assert len(whole) < 25_000
    assert "offset=" in whole
    assert part.startswith("row 7\nrow 8\n[Lines 7-8 of 20000")
    assert "binary" in binary
    assert folder == "long.txt\npic\nsub/"


def test_search_finds_lines_and_explains_a_bad_pattern(shop):
    shop.put({"x.local": "def hidden_by_git\n", "many": "hit\n" * 500})
    patterns = [r"def \w+\(prices", "total(", "hit", "-v"]
    found, broken, many, dash = shop.tool_results(*(call("search", pattern=pattern) for pattern in patterns))
    assert found == "shop.py:1:def total(prices):\nshop.py:5:def count(prices):"
    assert "backslash" in broken
    assert many.count("many:") == 100
    assert dash == "No line matches."


def test_search_passes_over_a_huge_file_and_takes_a_path_as_it_is_written(project):
    project.commit({"a*.txt": "needle 1\n", "ab.txt": "needle 2\n"})
    project.put({".gitignore": "*.db\n", "dump.sql": "needle 3\n" * 1000, "local.db": ""})
    for name in ("dump.sql", "local.db"):
        os.truncate(project.root / name, 60_000_000)
    searches = call("search", pattern="needle") + call("search", pattern="needle", path="a*.txt")
    everywhere, named, deep = project.tool_results(searches + write("a/" * 1500 + "b", "x"))
    assert everywhere.splitlines()[:-1] == ["a*.txt:1:needle 1", "ab.txt:1:needle 2"]
    assert everywhere.endswith("not searched: dump.sql.]")
    assert named == "a*.txt:1:needle 1"
    assert "folders deep" in deep


def test_a_flood_shows_head_and_tail_and_the_rest_can_be_recalled(shop):
    flood, middle = shop.tool_results(run("seq 1000000"), call("recall", query="\n512345\n"))
    assert flood.startswith("1\n2\n")
    assert flood.endswith("1000000\n[exit 0]")
    assert len(flood) < 25_000
    assert "512344\n512345\n512346" in middle


@pytest.mark.parametrize("flags", [(), ("--no-sandbox",)])
def test_a_background_process_serves_its_turn_and_no_longer(shop, flags):
    marker = f"600.{random.randrange(10**9)}"
    loop = f"(trap '' TERM; sleep 0.2; echo alive > sign; exec setsid sleep {marker}) & echo started"
    started, later = shop.tool_results(run(loop), run("until [ -s sign ]; do sleep 0.05; done; cat sign"), flags=flags)
    assert (started, later) == ("started\n[exit 0]", "alive\n[exit 0]")
    assert not [process for process in psutil.process_iter(["cmdline"]) if marker in (process.info["cmdline"] or ())]


def test_rollback_goes_to_the_round_the_sprint_or_an_earlier_round(shop):
    show = run("ls *.txt")
    shop.server.script(
        "generator",
        write("one.txt", "") + finish(),
        write("two.txt", "") + finish(),
        write("three.txt", "") + call("rollback") + show,
        call("rollback", to=1) + show,
        call("rollback", to="sprint") + show + call("rollback", to="9"),
        MEND + finish(),
    )
    assert ended(shop.run(rounds=3), "passed")["changed"] == ["shop.py"]
    at_round, _, at_one, _, at_sprint, unknown = shop.server.requests["generator"][-1].results[-6:]
    assert (at_round, at_one) == ("one.txt\ntwo.txt\n[exit 0]", "one.txt\n[exit 0]")
    assert "No such file" in at_sprint
    assert "round, sprint, 1, 2" in unknown


def test_bad_calls_are_explained_and_the_turn_goes_on(shop):
    calls = [
        ("read", '{"path": '),
        ("read", "{}"),
        ("read", "[1]"),
        ("shout", "{}"),
        ("write", '{"path": "s", "content": "\\ud83d"}'),
    ]
    broken, missing, wrong, unknown, surrogate = shop.tool_results(*(Say(calls=[bad]) for bad in calls))
    assert "not valid JSON" in broken
    assert '"path": string' in missing
    assert "do not fit" in wrong
    assert "read, search" in unknown
    assert "Created" in surrogate


def test_a_list_that_arrives_as_json_text_is_decoded(shop):
    criteria = json.dumps([{"id": "sum", "text": "Adds", "check": None}])
    sprints = json.dumps([{"title": "t", "steps": "One step", "criteria": criteria}])
    shop.server.script("planner", call("submit_plan", summary="s", sprints=sprints))
    ended(shop.run(check="true"), "passed")


def test_two_edits_in_one_reply_both_land_and_nothing_runs_after_finish(shop):
    shop.server.script(
        "generator", edit("shop.py", "max(", "min(") + edit("shop.py", "min(", "sum(") + finish() + write("late", "")
    )
    assert ended(shop.run(check="true"), "passed")["changed"] == ["shop.py"]
    assert shop.read("shop.py") == MENDED


def test_a_cut_off_call_is_not_run_and_an_empty_reply_ends_nothing(shop):
    shop.server.script("generator", Say(calls=write("half", "").calls, stop="length"), Say(), MEND, finish())
    assert ended(shop.run(check="true"), "passed")["changed"] == ["shop.py"]
    assert "cut off" in shop.server.requests["generator"][1].last


@pytest.mark.parametrize("cycle", [["ls"], ["ls", "pwd"]])
def test_a_model_that_goes_in_circles_is_nudged_once_and_then_stopped(shop, cycle):
    shop.server.script("generator", *(run(command) for command in cycle * 50))
    ended(shop.run(check="true"), "failed")
    requests = shop.server.requests["generator"]
    assert len(requests) == 5 * len(cycle)
    assert requests[-1].text.count("You are repeating") == 1


def test_a_repeated_command_that_keeps_changing_files_is_no_circle(shop):
    shop.tool_results(*[run("echo x >> tally")] * 8)
    assert shop.read("tally") == "x\n" * 8


def test_each_call_runs_once_when_the_server_gives_all_one_id(project, monkeypatch):
    monkeypatch.setattr("kit.server.uuid4", lambda: uuid.UUID(int=0))
    steps = [run(f"echo {n} | tee -a log") for n in range(3)]
    results = project.tool_results(steps[0] + steps[1], steps[2])
    assert [result.split()[0] for result in results] == project.read("log").split() == ["0", "1", "2"]


def test_the_projects_dotenv_is_never_exported_unasked(project):
    project.put({".env": "DATABASE_URL=postgres://real\n"})
    assert project.tool_results(run("echo ${DATABASE_URL-unset}"))[0].startswith("unset")
