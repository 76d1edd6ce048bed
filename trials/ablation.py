"""python -m trials.ablation"""

import subprocess
import sys
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import click

from trials.local_models.attempts import TRIVET
from trials.local_models.humaneval import PROJECT_ENVIRONMENT
from trials.local_models.servers import INSTALLED, SMOLLM3, Server, install, llama_server
from trials.smollm3 import SERVER_OPTIONS
from trivet.lab.humaneval import read_problems

HUMANEVAL = INSTALLED / "HumanEval.jsonl.gz"
JOBS = 4
# A slot for each job. One is reused only for a prompt much like its last, or else the host's prompt cache is asked.
SLOTS = ("--parallel", str(JOBS), "--slot-prompt-similarity", "0.5", "--flash-attn", "off")
SPEC = "openai-chat:smollm"
# The price is nominal. It lets each attempt be capped by its tokens, which the machine's load does not change.
SETTINGS = f"""
model = "{SPEC}"
rounds = 3
max_cost = 0.003
command_timeout = 30

[models."{SPEC}"]
price = {{ input = 0.1, output = 2 }}
timeout = 1800
"""


def shortest(count):
    split = [problem for problem in read_problems(HUMANEVAL) if problem.visible_test]
    return sorted(split, key=lambda problem: len(problem.prompt) + len(problem.canonical_solution))[:count]


@contextmanager
def served(url):
    """The variables of a user who has only this model, in a fresh home."""
    if url:
        serving = nullcontext(Server(SPEC, {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "unused"}))
    else:
        install("SmolLM3-3B", "Q4_0")
        serving = llama_server(SMOLLM3, *SERVER_OPTIONS, *SLOTS)
    with serving as server, TemporaryDirectory() as home:
        (configuration := Path(home, ".config/trivet")).mkdir(parents=True)
        (configuration / "trivet.toml").write_text(SETTINGS)
        yield {
            "HOME": home,
            "XDG_CONFIG_HOME": configuration.parent,
            "PATH": f"{PROJECT_ENVIRONMENT}/bin:/usr/local/bin:/usr/bin:/bin",
            "VIRTUAL_ENV": PROJECT_ENVIRONMENT,
            **server.variables,
        }


url_option = click.option("--url", help="Use this llama-server, which has the same options, instead of starting one.")


@click.command()
@click.option(
    "--folder",
    type=click.Path(path_type=Path, resolve_path=True),
    default=lambda: mkdtemp(prefix="trivet-trial-"),
    help="Keep the results here. Given again, it goes on where it stopped.",
)
@click.option("--count", default=40, show_default=True, help="How many tasks to attempt.")
@url_option
def main(folder, count, url):
    """SmolLM3-3B on the shortest HumanEval tasks: alone, with the gate and retries, and with the whole harness.

    It downloads 6 GB and takes hours. Set LLAMA_SERVER to a llama-server compiled for this processor.
    """
    command = [TRIVET, "bench", "ablate", HUMANEVAL, "--out", folder, "--jobs", str(JOBS)]
    command += [f"--arm={arm}" for arm in ("lone", "gate", "harness")]
    command += [f"--task={problem.name}" for problem in shortest(count)]
    with served(url) as environment:
        sys.exit(subprocess.run(command, cwd=environment["HOME"], env=environment).returncode)


if __name__ == "__main__":
    main()
