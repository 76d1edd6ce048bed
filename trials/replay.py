"""Replays a project's real commits through `trivet verify`, each against its parent, to count wrong refusals.

    python -m trials.replay REPOSITORY [--commits 20] [--end REF] [-- VERIFY FLAGS]

Supply a git repository whose tests can run with the programs on PATH. It is cloned, never changed. A refused commit
is tried again with the flags that the refusal named, and is printed so that you can judge whether it was right.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

TRIVET = Path(sys.executable).with_name("trivet")


def git(clone: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", "-C", clone, *arguments], text=True).strip()


def verify(clone: Path, flags: list[str]) -> dict:
    # Only what the toolchains need is passed on.
    environment = {name: os.environ[name] for name in ("PATH", "RUSTUP_HOME", "GOCACHE") if name in os.environ}
    environment |= {"HOME": str(clone.with_name("home")), "LANG": "C.UTF-8"}
    command = [TRIVET, "verify", "--base", "HEAD^", "--json", *flags]
    done = subprocess.run(command, cwd=clone, env=environment, capture_output=True, text=True)
    return json.loads(done.stdout) if done.stdout else {"status": "not run", "reason": done.stderr[-600:]}


def replay(clone: Path, commit: str, flags: list[str]) -> tuple[str, dict]:
    git(clone, "checkout", "--quiet", "--force", commit)
    result = verify(clone, flags)
    if result["status"] != "failed":
        return result["status"], result
    _, _, advice = result["reason"].partition("If that is intended, pass ")
    if advice and verify(clone, [*flags, *shlex.split(advice.partition(" and so on")[0])])["status"] == "passed":
        return "refused, then passed with the flags it named", result
    return "refused", result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository")
    parser.add_argument("--commits", type=int, default=20)
    parser.add_argument("--end", default="HEAD")
    parser.add_argument("flags", nargs="*")
    options = parser.parse_intermixed_args()
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        clone = Path(folder, "project")
        clone.with_name("home").mkdir()
        subprocess.run(["git", "clone", "--quiet", options.repository, clone], check=True)
        commits = git(clone, "rev-list", "--first-parent", "--reverse", f"-{options.commits}", options.end).split()
        for commit in commits:
            verdict, result = replay(clone, commit, options.flags)
            counts[verdict] += 1
            tests = sum(sum((check["tests"] or {}).values()) for check in result.get("checks", ()))
            print(f"{verdict:10} {tests:4} tests  {git(clone, 'log', '-1', '--format=%h %s')[:80]}", flush=True)
            if verdict != "passed":
                print(f"    {result['reason']}", flush=True)
    print(f"{len(commits)} commits, {commits[0][:7]} to {commits[-1][:7]}: {dict(counts)}")


if __name__ == "__main__":
    main()
