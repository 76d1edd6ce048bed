"""python -m trials.install [PYTHON...]"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import click

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")


def with_pip(python, source, folder):
    subprocess.run([python, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "--no-compile", source], check=True, cwd=folder)


def with_uv(python, source, folder):
    places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    line = [UV, "tool", "install", "--quiet", "--python", python, source]
    subprocess.run(line, check=True, cwd=folder, env=os.environ | places)


def use(folder):
    """Between them, these commands load the prompts, the injected reporters and the page's assets."""
    (home := folder / "home").mkdir()
    environment = {"HOME": home, "TMPDIR": home, "PATH": f"{folder / 'bin'}:{os.defpath}", "LANG": "C.UTF-8"}

    def trivet(*arguments):
        done = subprocess.run(["trivet", *arguments], cwd=home, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    trivet("demo")
    trivet("report", "-C", next(home.glob("trivet-demo*")), "-o", "run.html")
    assert all(part in (home / "run.html").read_text() for part in ("Passed", "<style", "<svg"))
    assert "submit_verdict" in trivet("prompt", "evaluator")


@click.command()
@click.argument("pythons", nargs=-1)
def main(pythons):
    """Install a wheel, and the last commit by its git URL, with pip and with uv, and use each outside the checkout."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        subprocess.run([UV, "build", "--quiet", "--wheel", "--out-dir", scratch, ROOT], check=True)
        sources = {"wheel": next(Path(scratch).glob("*.whl")), "git URL": f"git+{ROOT.as_uri()}"}
        for python, install, source in product(pythons or [sys.executable], (with_pip, with_uv), sources):
            folder, began = Path(tempfile.mkdtemp(dir=scratch)), time.monotonic()
            install(python, sources[source], folder)
            use(folder)
            print(f"{python}, {install.__name__}, {source}: works, in {time.monotonic() - began:.0f} s", flush=True)


if __name__ == "__main__":
    main()
