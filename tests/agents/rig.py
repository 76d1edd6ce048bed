"""Pulls the strings of a scripted ACP agent. A step is an action, or a function that the test runs meanwhile."""

import socket
import sys
import threading
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from pathlib import Path

from kit.project import PYTEST, TASK
from kit.script import PROOF

from trivet.log.journal import FILE_NAME, Journal

STOP = ("stop", {})
LOGIN = {"claudeAiOauth": {"accessToken": "dummy-token-of-the-first-day", "account": "mine"}}


def act(action, **arguments):
    return action, arguments


def shell(command, **more):
    return act("shell", command=command, **more)


def mcp(name, **arguments):
    return act("mcp", name=name, arguments=arguments)


def verdict(evidence="total is 23", passed=True):
    return mcp("submit_verdict", criteria=[{"id": "task", "passed": passed, "reason": "Tried", "evidence": evidence}])


MEND, TRY, FINISH = shell("sed -i 's/max(/sum(/' shop.py"), shell(PROOF), mcp("finish", summary="My own account")


class Strings:
    """The puppet stands in for Claude Code's adapter, and is also the plain command `puppet`."""

    def __init__(self, project):
        self.project, self.steps, self.prompts, self.results = project, [], [], []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.programs = project.home.parent / "programs"
        self.programs.mkdir()
        project.env["PATH"] = f"{self.programs}:{project.env['PATH']}"
        self.install()
        threading.Thread(target=self._accept, daemon=True).start()

    def install(self, loads=True, version=1):
        head = f"#!{sys.executable}\nPORT, LOADS, VERSION = {self.listener.getsockname()[1]}, {loads}, {version}\n"
        for name in ("claude-agent-acp", "puppet"):
            (self.programs / name).write_text(head + Path(__file__).with_name("puppet.py").read_text())
            (self.programs / name).chmod(0o755)

    def line(self, *flags, spec="agent:claude", task=TASK, judged=False):
        roles = [f"--generator={spec}", f"--evaluator={spec}" if judged else "--without=evaluator", "--without=planner"]
        return ["run", task, *roles, "--check", PYTEST, "--rounds=1", "--yes", "--json", *flags]

    def run(self, *steps, flags=(), **options):
        self.steps = list(steps)
        return self.project.trivet(*self.line(*flags, **options))

    def judge(self, *steps, flags=()):
        """A scripted model mends the code, and the puppet is its evaluator."""
        self.steps = list(steps)
        return self.project.run("--without=planner", "--evaluator=agent:claude", *flags)

    def events(self, kind):
        (path,) = self.project.state.rglob(FILE_NAME)
        with closing(Journal(path.parent)) as journal:
            return [event for event in journal if isinstance(event, kind)]

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with self.listener, suppress(OSError):
            while True:
                puppet = Connection(self.listener.accept()[0].detach())
                threading.Thread(target=self._pull, args=(puppet,), daemon=True).start()

    def _pull(self, puppet):
        with puppet, suppress(EOFError, OSError):
            while True:
                news = puppet.recv()
                self.prompts.append(news) if "prompt" in news else self.results.append(news["result"])
                while callable(step := self.steps.pop(0) if self.steps else STOP):
                    step()
                puppet.send(step)
