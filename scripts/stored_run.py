"""Makes the stored runs that every later release must open: tests/storage/format-N.tar.gz and pair-N.tar.gz.

    python scripts/stored_run.py

Run it when the journal's format rises, and keep the earlier archives. The model is scripted; all else is real.
"""

import hashlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from trivet.log.journal import FORMAT

REPOSITORY = Path(__file__).resolve().parents[1]
PLACEHOLDER = "/STORED"  # stands for the folder that the archive is unpacked in

TASK = "Make total() add up."
PROJECT = {
    "shop.py": "def total(prices):\n    return max(prices)\n",
    "test_shop.py": "import unittest, shop\n\n\nclass Shop(unittest.TestCase):\n"
    "    def test_total(self):\n        self.assertEqual(shop.total([1, 2]), 3)\n",
}


def call(tool: str, **arguments: object) -> dict[str, object]:
    return {"tool": tool, "arguments": arguments}


def judging(*, passed: bool, reason: str) -> list[dict[str, object]]:
    answer = {"id": "sum", "passed": passed, "reason": reason, "evidence": "total is 23"}
    proof = "python -c 'import shop; print(\"total is\", shop.total([20, 3]))'"
    return [call("run", command=proof), call("submit_verdict", criteria=[answer])]


SPRINT = {"title": "Sum", "steps": ["Add up"], "criteria": [{"id": "sum", "text": "total() adds up, and says so"}]}
# Round 1 has a red gate, and the evaluator refuses round 2. Round 3 is left for whoever resumes the run.
SCRIPT = {
    "planner": [call("submit_plan", summary="Add the prices up.", sprints=[SPRINT])],
    "generator": [
        call("write", path="café notes.txt", content="A note.\n"),
        call("finish", summary="Done."),
        call("edit", path="shop.py", old="max(", new="sum("),
        call("finish", summary="It adds up."),
        call("edit", path="shop.py", old="def total", new="# Adds up.\ndef total"),
        call("finish", summary="It says so."),
    ],
    "evaluator": [*judging(passed=False, reason="It does not say so."), *judging(passed=True, reason="Seen to work.")],
}
CHECK = "python -m unittest"
# Ann's first claim meets a red gate, and Bob mends the code. Her second turn is left for whoever resumes the run.
PARTNERS = {
    "ann": [
        call("finish", summary="It works.", done=True),
        call("run", command=CHECK),
        call("finish", summary="I ran the tests too.", done=True),
    ],
    "bob": [
        call("edit", path="shop.py", old="max(", new="sum("),
        call("run", command=CHECK),
        call("finish", summary="It took the maximum.", done=True),
    ],
}


def trivet(folder: Path, *arguments: str, code: int = 0) -> str:
    programs = Path(sys.executable).parent
    variables = {"PATH": f"{programs}:{os.defpath}", "HOME": str(folder / "home"), "LANG": "C.UTF-8"}
    variables["TRIVET_HOME"] = str(folder / "state")
    line = [str(programs / "trivet"), *arguments]
    done = subprocess.run(line, cwd=folder / "project", env=variables, capture_output=True, text=True, check=False)
    if done.returncode != code:
        sys.exit(f"trivet {arguments[0]} exited {done.returncode}:\n{done.stderr}")
    return done.stdout.replace(str(folder), PLACEHOLDER)


def play_run(folder: Path) -> None:
    (script := folder / "script.json").write_text(json.dumps(SCRIPT))
    flags = f"--model=mock:{script}", f"--check={CHECK}", "--rounds=2", "--yes"
    trivet(folder, "run", TASK, *flags, code=1)
    trivet(folder, "mark", "--round=2", "--note=The code speaks for itself.")
    (folder / "seen-then/schema.json").write_text(trivet(folder, "export", "--schema"))


def play_pair(folder: Path) -> None:
    for name, replies in PARTNERS.items():
        (folder / f"{name}.json").write_text(json.dumps({"generator": replies}))
    agents = (f"--agent={name}=mock:{folder}/{name}.json" for name in PARTNERS)
    trivet(folder, "pair", TASK, *agents, f"--check={CHECK}", "--channel=shop", "--turns=2", "--yes", code=1)


def make(folder: Path, play: Callable[[Path], None]) -> None:
    for name in ("project", "home", "seen-then"):
        (folder / name).mkdir()
    for name, content in PROJECT.items():
        (folder / "project" / name).write_text(content)
    play(folder)
    (folder / "seen-then/export.jsonl").write_text(trivet(folder, "export"))


def make_portable(folder: Path) -> None:
    (place,) = (folder / "state/workspaces").iterdir()
    (run,) = (place / "runs").iterdir()
    shutil.rmtree(run / "scratch")
    shutil.rmtree(folder / "home")
    with closing(sqlite3.connect(run / "journal.db", isolation_level=None)) as db:
        db.execute("UPDATE entries SET body = CAST(replace(body, ?, ?) AS BLOB)", (str(folder), PLACEHOLDER))
        db.execute("VACUUM")
    place.rename(place.with_name(hashlib.sha256(f"{PLACEHOLDER}/project".encode()).hexdigest()[:16]))
    local = folder.name, sys.prefix, sys.base_prefix + "/", str(REPOSITORY), f"{Path.home()}/"
    for path in filter(Path.is_file, folder.rglob("*")):
        if found := [name for name in local if os.fsencode(name) in path.read_bytes()]:
            sys.exit(f"{path.name} holds a path of this machine: {found[0]}")


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main() -> None:
    for kind, play in (("format", play_run), ("pair", play_pair)):
        if (path := REPOSITORY / f"tests/storage/{kind}-{FORMAT}.tar.gz").exists():
            print(f"{path} is there already. Delete it only if no release has had format {FORMAT}.")
            continue
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name).resolve()
            make(folder, play)
            make_portable(folder)
            with tarfile.open(path, "x:gz") as archive:
                for part in sorted(folder.iterdir()):
                    archive.add(part, part.name, filter=anonymous)
        print(f"Wrote {path}")


if __name__ == "__main__":
    main()
