"""How the gate's cost grows from 2,000 tests to 20,000: trivet's own processor time, without the runner's."""

import tempfile
import time
from pathlib import Path

from kit.project import BROKEN, MENDED, Project, ended

TESTS_A_FILE = 200
CHECK = "python -m unittest"


def suite(count, *, kept=TESTS_A_FILE):
    """Every other test is red until the code is mended."""
    bodies = ("assert shop.total([1, 2]) == 3", "assert shop.count([1]) == 1")
    tests = "".join(f"    def test_{{0}}_{number}(self): {bodies[number % 2]}\n" for number in range(kept))
    source = f"import unittest, shop\nclass Shop(unittest.TestCase):\n{tests}"
    return {f"test_{number}.py": source.format(number) for number in range(count // TESTS_A_FILE)}


def measure(project, count):
    def seconds(*line, status=None):
        began = time.process_time()
        done = project.trivet(*line)
        assert ended(done, status) if status else done.exit_code == 0
        return time.process_time() - began

    project.commit({"shop.py": BROKEN, **suite(count)})
    found = {
        "`run`, which turns half of them green": seconds(*project.run_line(check=CHECK), status="passed"),
        "`show`": seconds("show"),
        "`report`": seconds("report", "-o", str(project.home / "run.html")),
    }
    project.put({"shop.py": MENDED, **suite(count, kept=TESTS_A_FILE // 2)})
    found["`verify`, with half of them removed"] = seconds("verify", "--check", CHECK, "--json", status="passed")
    return found


def at_size(count):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        project = Project(Path(folder).resolve())
        try:
            return measure(project, count)
        finally:
            project.server.close()


if __name__ == "__main__":
    _, small, large = map(at_size, (TESTS_A_FILE, 2_000, 20_000))  # the first pays for the imports
    print("| Seconds | 2,000 tests | 20,000 tests |\n|---|---|---|")
    for name in small:
        print(f"| {name} | {small[name]:.2f} | {large[name]:.2f} |")
