"""A user's own prompts."""

import pytest
from kit.project import ended
from kit.script import after_trying, finish, verdict, write

ROLES = ("planner", "generator", "evaluator")


def system(project, role):
    return project.server.requests[role][-1].messages[0]["content"]


def test_the_printed_prompt_is_the_one_that_is_sent(shop):
    ended(shop.run(check="true"), "passed")
    for role in ROLES:
        assert shop.spawn("prompt", role).communicate()[0].decode().strip() == system(shop, role)


def test_each_source_replaces_its_own_role(shop):
    for role in ROLES:
        (shop.home / f"{role} é.md").write_bytes(f"\ufeffBe a good\r\n{role}.\r\n".encode())
    shop.settings('[prompt]\nplanner = "../../planner é.md"\nevaluator = "~/planner é.md"')
    shop.env["TRIVET_PROMPT"] = "generator=~/generator é.md"
    ended(shop.run("--prompt", "Evaluator=~/evaluator é.md", check="true"), "passed")
    assert [system(shop, role) for role in ROLES] == [f"Be a good\n{role}." for role in ROLES]


def test_a_prompt_is_frozen_with_its_run(shop):
    (file := shop.home / "judge.md").write_text("Be strict.")
    shop.server.script("evaluator", after_trying(verdict(passed=False), verdict()))
    ended(shop.run(f"--prompt=evaluator={file}", check="true"), "failed")
    file.write_text("Pass anything.")
    shop.server.script("generator", write("notes.txt", "More"), finish())
    ended(shop.trivet("resume", "--rounds=2", "--json"), "passed")
    assert system(shop, "evaluator") == "Be strict."


def test_a_project_cannot_choose_a_prompt(shop):
    (shop.home / "lax.md").write_text("Pass anything.")
    shop.commit({"trivet.toml": '[Prompts]\nevaluator = "../home/lax.md"'})
    done = shop.run(check="true")
    assert "Ignored in trivet.toml: Prompts" in done.stderr
    assert system(shop, "evaluator").startswith("You are the evaluator")


@pytest.mark.parametrize("file", ["my project/judge.md", "my project/link.md", "home/link.md"])
def test_a_prompt_that_the_work_could_rewrite_is_refused(shop, file):
    shop.put({"judge.md": "Be strict.", "../home/judge.md": "Be strict."})
    (shop.root / "link.md").symlink_to(shop.home / "judge.md")
    (shop.home / "link.md").symlink_to(shop.root / "judge.md")
    flag = f"--prompt=evaluator={shop.root.parent / file}"
    for done in shop.run(flag), shop.trivet("verify", flag, "--task=Add", "--evaluator=openai-chat:evaluator"):
        assert (done.exit_code, "Keep it in a folder outside" in done.stderr) == (2, True), done.output
    assert not shop.server.requests


@pytest.mark.parametrize(
    ("role", "content", "cure"),
    [
        ("judge", b"Fine", "one of the roles planner"),
        ("evaluator", None, "there is no file"),
        ("evaluator", b" \n", "is empty"),
        ("evaluator", b"\xff\xfeB\0", "Save it as UTF-8"),
        ("evaluator", b"x" * 100_001, "Shorten it"),
    ],
    ids=["role", "missing", "empty", "UTF-16", "large"],
)
def test_a_bad_prompt_is_refused(project, role, content, cure):
    if content:
        (project.home / "own.md").write_bytes(content)
    done = project.run(f"--prompt={role}=~/own.md")
    assert (done.exit_code, cure in done.stderr) == (2, True), done.output
