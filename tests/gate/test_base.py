"""The base is what was committed, or an error, however git is set up."""

import shutil

import pytest
from gate.rig import FILE, SHOP, TESTS, TOTAL, UNITTEST
from kit.project import ended

WEAKENED = {FILE: TESTS.replace("== 3", "== 2")}


@pytest.fixture
def shop(project):
    project.commit(SHOP)
    return project


def verify(project):
    return project.trivet("verify", "--json", "--check", UNITTEST)


def refusal(project):
    done = verify(project)
    assert done.exit_code == 2, done.output
    return " ".join(done.stderr.split())


def test_a_partial_clone_without_its_remote_has_no_base(shop):
    shop.commit(WEAKENED)
    shop.git("config", "uploadpack.allowFilter", "true")
    shop.git("clone", "-q", "--filter=blob:none", shop.root.as_uri(), "../clone")
    origin, shop.root = shop.root, shop.root.with_name("clone")
    shop.git("reset", "-q", "--soft", "HEAD^")
    shutil.rmtree(origin)
    assert "remote reachable" in refusal(shop)


@pytest.mark.parametrize("required", ["true", "false"])
def test_a_failing_filter_is_an_error(shop, required):
    shop.commit({".gitattributes": "*.py filter=locked\n"})
    shop.git("config", "filter.locked.smudge", "false")
    shop.git("config", "filter.locked.required", required)
    shop.put(WEAKENED)
    assert "If a filter" in refusal(shop)


@pytest.mark.parametrize("content", ["", "1" * 40 + "\n"])
def test_a_damaged_head_is_not_a_new_repository(shop, content):
    shop.put({f".git/{shop.git('symbolic-ref', 'HEAD').strip()}": content, **WEAKENED})
    assert "git fsck" in refusal(shop)


def test_a_repository_that_git_refuses_is_not_called_a_plain_folder(shop):
    shop.put({".git/config": "[unclosed"})
    assert "bad config" in refusal(shop)


def test_the_changes_attributes_do_not_rewrite_the_base(shop):
    shop.put({**WEAKENED, ".gitattributes": f"{FILE} working-tree-encoding=UTF-16\n"})
    assert ended(verify(shop), "failed")["failing"] == [TOTAL]


def test_the_bases_attributes_apply_from_above_the_folder(project):
    project.commit({".gitattributes": "pkg/*.txt text eol=crlf\n", "pkg/a.txt": "one\r\n"})
    (project.root / ".gitattributes").unlink()
    project.root /= "pkg"
    assert "Nothing differs" in ended(verify(project), "unverified")["reason"]


def test_what_the_file_system_cannot_record_is_no_change(shop):
    (shop.root / "link").symlink_to("shop.py")
    shop.commit({})
    shop.git("config", "core.fileMode", "false")
    shop.git("config", "core.symlinks", "false")
    (shop.root / "link").unlink()
    shop.put({"link": "shop.py"})
    for name in (*SHOP, "link"):
        (shop.root / name).chmod(0o755)
    assert "Nothing differs" in ended(verify(shop), "unverified")["reason"]
