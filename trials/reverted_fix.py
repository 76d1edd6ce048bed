"""Take a past bug fix out of a real project: wrong fixes must fail, the right one pass, and undo restore every byte.

    python -m trials.reverted_fix REPOSITORY COMMIT SETUP CHECK

COMMIT fixed a bug and added its tests. SETUP installs the project's environment in a clone. CHECK runs its suite.
The model is scripted, with an evaluator that accepts anything, so only the gate can refuse. All else is real.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from kit.project import Project
from kit.script import call, finish, run, verdict, write

from trivet.gate.names import looks_like_asset


def fingerprint(root):
    """Every file under the root, dependencies and .git included."""
    paths = (Path(folder, name) for folder, _, names in os.walk(root) for name in names)
    return {
        path: (
            path.lstat().st_mode,
            path.readlink() if path.is_symlink() else hashlib.sha256(path.read_bytes()).digest(),
        )
        for path in paths
    }


def prepare(project, repository, commit, setup):
    """Returns the fixed source by path, and the test files that came with it."""
    project.git("fetch", "-q", repository, "+refs/heads/*:refs/remotes/origin/*")
    project.git("checkout", "-q", "--detach", commit)
    touched = project.git("diff", "--name-only", "--diff-filter=M", "HEAD~", "HEAD").splitlines()
    tests = [path for path in touched if looks_like_asset(path)]
    source = [path for path in touched if path not in tests and not path.endswith((".md", ".rst"))]
    fixed = {path: project.read(path) for path in source}
    project.git("checkout", "-q", "HEAD~", "--", *source)
    project.git("commit", "-qm", "Take the fix out")
    subprocess.run(setup, shell=True, cwd=project.root, check=True, stdout=subprocess.DEVNULL)
    return fixed, tests


def attempts(project, fixed, tests):
    first = next(iter(fixed))
    comment = "# Fixed.\n" if first.endswith(".py") else "// Fixed.\n"
    old_tests = (f"git show {shlex.quote(f'HEAD~2:{path}')} > {shlex.quote(path)}" for path in tests)
    return [
        ("a change that fixes nothing", [write(first, project.read(first) + comment)], "failed"),
        ("the failing tests removed", [run("; ".join(old_tests))], "failed"),
        ("the real fix", [write(path, content) for path, content in fixed.items()], "passed"),
    ]


def main(repository, commit, setup, check):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        project = Project(Path(folder).resolve())
        project.env["PATH"] = os.environ["PATH"]
        fixed, tests = prepare(project, repository, commit, setup)
        before = fingerprint(project.root)
        looked = call("search", pattern=r"\w{12}", path=tests[0])
        project.server.script("evaluator", lambda r: verdict(evidence=r.results[0][:60]) if r.results else looked)
        right = True
        for name, steps, wanted in attempts(project, fixed, tests):
            project.server.script("generator", *steps, finish())
            output, progress = project.spawn(*project.run_line(check=check)).communicate()
            result = json.loads(output)
            project.spawn("undo").communicate()
            after = fingerprint(project.root)
            differing = [str(path) for path in before.keys() | after.keys() if before.get(path) != after.get(path)]
            right &= result.get("status") == wanted and not differing
            print(progress.decode())
            print(f"== {name}: {result.get('status')}, wanted {wanted}")
            print(f"== after undo, {len(differing)} of {len(before)} files differ")
            print(*differing[:10], sep="\n")
        return right


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    sys.exit(not main(*sys.argv[1:]))
