"""Makes the stored run that every later release must open: tests/storage/format-N.tar.gz.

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
from contextlib import closing
from pathlib import Path

from trivet.log.journal import FORMAT

REPOSITORY = Path(__file__).resolve().parents[1]
ARCHIVE = REPOSITORY / f"tests/storage/format-{FORMAT}.tar.gz"
PLACEHOLDER = "/STORED"  # stands for the folder that the archive is unpacked in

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


def trivet(folder: Path, *arguments: str, code: int = 0) -> str:
    programs = Path(sys.executable).parent
    variables = {"PATH": f"{programs}:{os.defpath}", "HOME": str(folder / "home"), "LANG": "C.UTF-8"}
    variables["TRIVET_HOME"] = str(folder / "state")
    line = [str(programs / "trivet"), *arguments]
    done = subprocess.run(line, cwd=folder / "project", env=variables, capture_output=True, text=True, check=False)
    if done.returncode != code:
        sys.exit(f"trivet {arguments[0]} exited {done.returncode}:\n{done.stderr}")
    return done.stdout.replace(str(folder), PLACEHOLDER)


def make(folder: Path) -> None:
    for name in ("project", "home", "seen-then"):
        (folder / name).mkdir()
    for name, content in PROJECT.items():
        (folder / "project" / name).write_text(content)
    (script := folder / "script.json").write_text(json.dumps(SCRIPT))
    flags = f"--model=mock:{script}", "--check=python -m unittest", "--rounds=2", "--yes"
    trivet(folder, "run", "Make total() add up.", *flags, code=1)
    trivet(folder, "mark", "--round=2", "--note=The code speaks for itself.")
    (folder / "seen-then/export.jsonl").write_text(trivet(folder, "export"))
    (folder / "seen-then/schema.json").write_text(trivet(folder, "export", "--schema"))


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
    if ARCHIVE.exists():
        sys.exit(f"{ARCHIVE} is there already. Delete it only if no release has had format {FORMAT}.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        make(folder)
        make_portable(folder)
        with tarfile.open(ARCHIVE, "x:gz") as archive:
            for part in sorted(folder.iterdir()):
                archive.add(part, part.name, filter=anonymous)
    print(f"Wrote {ARCHIVE}")


if __name__ == "__main__":
    main()
