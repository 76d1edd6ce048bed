"""Runs commands in an open session."""

import os
import shlex
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from trivet.workspace.sandbox import processes
from trivet.workspace.sandbox.backend import Entrance, program
from trivet.workspace.sandbox.bytecode import BytecodeCache
from trivet.workspace.sandbox.output import Output
from trivet.workspace.sandbox.relay import listen_inside

# The environment and the command arrive on stdin. So a command may be of any length, `pkill -f` does not match its own
# shell, and no variable such as LD_PRELOAD acts on the programs that enter the sandbox.
_READ_AND_RUN = (
    'IFS= read -rd "" _setup; IFS= read -rd "" _command; exec </dev/null; eval "$_setup" || exit; eval "$_command"'
)
_CANNOT_RUN = 126
_TIMED_OUT = 124
_SECONDS_TO_DIE = 2


@dataclass(frozen=True)
class Completed:
    exit_code: int
    timed_out: bool
    seconds: float
    output: str


@dataclass
class Shell:
    root: Path
    exchange: Path
    entrance: Entrance
    environment: Mapping[str, str]
    redact: Callable[[str], str]
    bytecode: BytecodeCache | None
    _commands: int = field(default=0, init=False)
    _pause: processes.Pause | None = field(default=None, init=False)

    def run(self, command: str, *, timeout: float, env: Mapping[str, str] = {}, network: bool = False) -> Completed:
        """Returns when the shell exits. What it left in the background lives until the session closes."""
        if "\0" in command:
            return Completed(_CANNOT_RUN, False, 0, "A command cannot hold a NUL byte. Write it as printf '\\0'.")
        if self.bytecode:
            self.bytecode.forget_workspace()
        self._commands += 1
        environment = {
            **self.environment,
            **self.entrance.environment,
            **(self.bytecode.environment if self.bytecode else {}),
            **env,
        }
        mark = environment[processes.MARK] = f"{environment.get(processes.MARK, self.exchange)}:{self._commands}:"
        started = time.monotonic()
        process, output = self._start(command, environment, network)
        exited = False
        try:
            self.entrance.adopt(process.pid)
            exited = output.collect(timeout)
        finally:
            if not exited:
                _stop(process, output, mark, entered=self.entrance.forks)
            output.release()
        code = process.wait()
        code = _TIMED_OUT if not exited else code if code >= 0 else 128 - code
        return Completed(code, not exited, time.monotonic() - started, self.redact(output.text()))

    def listen(self) -> socket.socket:
        """A socket for the harness, listening at a free port of the loopback that commands see."""
        address, enter = ("127.0.0.1", 0), self.entrance.into_network
        return listen_inside([address], enter)[0] if enter else socket.create_server(address)

    def pause(self) -> None:
        """Stop whatever commands have left running."""
        self._pause = self._pause or processes.Pause(self.entrance.census)

    def resume(self) -> None:
        if self._pause:
            self._pause.lift()
        self._pause = None

    def mapped_inodes(self) -> set[int]:
        return self._pause.mapped_inodes() if self._pause else set()

    def stirred(self) -> bool:
        """Whether any process has run since `pause`."""
        return self._pause is not None and self._pause.was_broken()

    def _start(
        self, command: str, environment: Mapping[str, str], network: bool
    ) -> tuple[subprocess.Popen[bytes], Output]:
        variables = [f"{name}={value}" for name, value in environment.items() if name.isidentifier() and name.isascii()]
        setup = f"{shlex.join(['export', *variables])} 2>/dev/null; cd {shlex.quote(str(self.root))}"
        entrance = self.entrance.with_network if network else self.entrance.usual
        reader, writer = os.pipe()
        with tempfile.TemporaryFile() as script, os.fdopen(writer, "wb") as sink:
            script.write(os.fsencode(setup) + b"\0" + command.encode(errors="replace") + b"\0")
            script.seek(0)
            process = subprocess.Popen(
                [*entrance, program("bash", "bash"), "--norc", "-c", _READ_AND_RUN, "bash"],
                stdin=script,
                stdout=sink,
                stderr=sink,
                cwd="/",
                env={processes.MARK: environment[processes.MARK]},
                start_new_session=True,
            )
        return process, Output(process, reader)


def _stop(process: subprocess.Popen[bytes], output: Output, mark: str, *, entered: bool) -> None:
    family = processes.Family(mark, [process.pid])

    def others() -> set[psutil.Process]:
        return {found for found in family.census() if found.pid != process.pid}

    # The first process is held still and goes last. If it is a sandbox's entrance, it is then given time to reap its
    # child, because a namespace cannot close around a zombie.
    process.send_signal(signal.SIGSTOP)
    processes.end(others)
    if entered:
        process.send_signal(signal.SIGCONT)
        output.collect(0.1)
    process.kill()
    output.collect(_SECONDS_TO_DIE)
