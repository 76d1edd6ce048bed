"""trivet's state on a small file system of its own, which really fills."""

import subprocess

import pytest
from kit.project import BIN, MEND, MENDED
from kit.script import PROOF, finish, plan, run, verdict


class Disk:
    def __init__(self, project):
        self._project = project
        project.state.mkdir()
        mount = 'mount -t tmpfs -o size=8m,mode=700 disk "$0" && echo mounted && exec cat'
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, project.state]
        self.holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == b"mounted\n"

    def run(self, *command):
        enter = ["nsenter", f"--target={self.holder.pid}", "--user", "--mount", "--preserve-credentials"]
        line = [*enter, "env", "-C", self._project.root, *command]
        return subprocess.run(line, env=self._project.env, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def fill(self):
        assert "No space left" in self.run("cp", "/dev/zero", self._project.state / "filler").stderr

    def free(self):
        self.run("rm", self._project.state / "filler")

    def filled_before(self, reply):
        return lambda _: self.fill() or reply


@pytest.fixture
def disk(shop):
    disk = Disk(shop)
    yield disk
    disk.holder.communicate()


@pytest.mark.parametrize("moment", ["start", "planner", "generator", "evaluator"])
def test_a_full_disk_is_named_and_the_run_goes_on_once_there_is_room(shop, disk, moment):
    shop.put({"notes": "mine"})
    scripts = {
        "planner": [plan()],
        "generator": [run("echo once >> count") + MEND, finish()],
        "evaluator": [run(PROOF), verdict()],
    }
    for role, steps in scripts.items():
        shop.server.script(role, *steps[:-1], *[disk.filled_before(steps[-1])] * (role == moment), steps[-1])
    line = shop.run_line(check="grep sum shop.py")
    if moment == "start":
        disk.fill()
    stopped = disk.run(BIN / "trivet", *line)
    assert stopped.returncode in (2, 3), stopped.stderr
    assert "Traceback" not in stopped.stderr
    assert "disk is full" in stopped.stdout
    disk.free()
    done = disk.run(BIN / "trivet", *(line if moment == "start" else ["resume", "--json"]))
    assert done.returncode == 0, done.stderr
    assert [shop.read(name) for name in ("shop.py", "count", "notes")] == [MENDED, "once\n", "mine"]
