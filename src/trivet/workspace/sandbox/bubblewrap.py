"""The sandbox on Linux. An idle process holds a session's namespaces, and each command joins them."""

import fcntl
import json
import os
import socket
import stat
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil

from trivet.errors import SetupError
from trivet.workspace.sandbox.backend import Access, Entrance, program
from trivet.workspace.sandbox.mounts import Mounts, can_enter
from trivet.workspace.sandbox.overlays import Overlays
from trivet.workspace.sandbox.processes import is_alive
from trivet.workspace.sandbox.relay import relaying
from trivet.workspace.sandbox.services import Services

_JOINED = {"mnt": "--mount", "pid": "--pid", "ipc": "--ipc", "net": "--net"}
_HOSTS = Path("/etc/hosts")
_NS_GET_USERNS = 0xB701
# As process 1, `cat` cannot be signalled from inside, reaps orphans because it ignores SIGCHLD, echoes to show that it
# is ready, and takes every process with it when trivet's end of its input closes.
_HOLD = "trap '' CHLD; PATH=$0 exec cat"
_SECONDS_TO_CLOSE = 10
# To --die-with-parent, the parent is the thread that started it. This one lasts as long as trivet does.
_PARENT = ThreadPoolExecutor(1)
_CURE = """The sandbox cannot start: {reason}
It needs unprivileged user namespaces.
- On Ubuntu 24.04 and later, allow them for bubblewrap:
    echo 'abi <abi/4.0>, profile bwrap {bwrap} flags=(unconfined) {{ userns, }}' | sudo tee /etc/apparmor.d/bwrap
    sudo apparmor_parser -r /etc/apparmor.d/bwrap
- In a container that is itself your sandbox, pass --no-sandbox to run commands unconfined."""


class Bubblewrap:
    def __init__(self, root: Path, scratch: Path, services: Services, *, network: bool) -> None:
        self._network = network
        self._sockets = services.sockets
        self._services = Services() if network else services
        self._nsenter = [program("nsenter", "util-linux"), "--preserve-credentials"]
        bwrap = program("bwrap", "bubblewrap")
        self._isolate = [bwrap, "--unshare-user", "--uid", str(os.getuid()), "--gid", str(os.getgid())]
        self._isolate += ["--unshare-pid", "--unshare-ipc", *([] if network else ["--unshare-net"])]
        self._isolate += ["--cap-drop", "ALL", "--die-with-parent", "--as-pid-1"]
        with tempfile.TemporaryDirectory(dir=scratch) as staging:
            overlays = Overlays(Path(staging))
            overlays.add(Path(staging, "upper"), [root])
            self.layered = self._obstacle(overlays.prefix()) is None
        if not self.layered and (reason := self._obstacle([])) is not None:
            raise SetupError(_CURE.format(reason=reason, bwrap=os.path.realpath(bwrap)))

    @contextmanager
    def session(self, access: Access) -> Iterator[Entrance]:
        _require_rights(access, self._sockets)
        overlays = Overlays(access.staging)
        mounts = Mounts(access, overlays if self.layered else None)
        if names := "".join(f"{address} {name}\n" for name, address in self._services.names.items()):
            mounts.cover(_HOSTS.resolve(), names.encode() + _HOSTS.read_bytes())
        with self._holder([*overlays.prefix(), *self._isolate, *mounts.arguments()]) as pid, ExitStack() as stack:
            # Open descriptors name the namespaces, since a process id could come to mean another process.
            held = {name: _keep(stack, os.open(f"/proc/{pid}/ns/{name}", os.O_RDONLY)) for name in _JOINED}
            owner = _keep(stack, fcntl.ioctl(held["mnt"], _NS_GET_USERNS))
            enter = [*self._nsenter, f"--user={_path_of(owner)}"]
            files, pids, ipc, net = (f"{option}={_path_of(held[name])}" for name, option in _JOINED.items())
            rest = [files, pids, ipc, *self._shed_capabilities(pid, owner)]
            # nsenter stops when its child is paused. If trivet is killed then, it must go on, to reap it and end.
            online = [program("setpriv", "util-linux"), "--pdeathsig=CONT", *enter, *rest]
            usual = [*enter, *([] if self._network else [net]), *rest]
            into_network = [] if self._network else [*enter, net]
            census = partial(_inhabitants, psutil.Process(pid))
            with relaying(self._services, into_network):
                yield Entrance(census, usual, online, {"TMPDIR": "/tmp"}, into_network=into_network, forks=True)

    def _obstacle(self, prefix: Sequence[str]) -> str | None:
        trial = [*self._isolate, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ":"]
        done = subprocess.run([*prefix, *trial], stdin=subprocess.DEVNULL, capture_output=True, env={})
        return done.stderr.decode(errors="replace").strip() if done.returncode else None

    def _shed_capabilities(self, pid: int, owner: int) -> list[str]:
        """Joining gives every capability over the mounts. A command must keep none, or it could lift a mask."""
        if os.path.samestat(os.fstat(owner), Path(f"/proc/{pid}/ns/user").stat()):
            return [program("setpriv", "util-linux"), "--bounding-set=-all", "--inh-caps=-all", "--no-new-privs"]
        # For anyone but root, bubblewrap has made an inner user namespace, which has no power over the mounts.
        return [*self._nsenter, "--user=/proc/1/ns/user"]

    @contextmanager
    def _holder(self, sandbox: Sequence[str]) -> Iterator[int]:
        # A socket, because a command could reopen a pipe through /proc and so keep the holder alive.
        ours, theirs = socket.socketpair()
        with ours, tempfile.TemporaryFile() as info, tempfile.TemporaryFile() as errors:
            hold = [program("bash", "bash"), "--norc", "-c", _HOLD, str(Path(program("cat", "coreutils")).parent)]
            with theirs:
                ours.sendall(b".")
                process = _PARENT.submit(
                    subprocess.Popen,
                    [*sandbox, "--chdir", "/", "--info-fd", str(info.fileno()), *hold],
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    stderr=errors,
                    pass_fds=[info.fileno()],
                    env={},
                    start_new_session=True,
                ).result()
            try:
                if not _answers(ours):
                    errors.seek(0)
                    raise SetupError(f"The sandbox cannot start: {errors.read().decode(errors='replace').strip()}")
                info.seek(0)
                yield json.load(info)["child-pid"]
            finally:
                ours.close()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_SECONDS_TO_CLOSE)
                process.kill()
                process.wait()


def _require_rights(access: Access, sockets: Sequence[Path]) -> None:
    folder = access.root.stat()
    writable = access.layer or os.getuid() != 0 or folder.st_uid == 0 or folder.st_mode & stat.S_IWOTH
    closed = [path for path in (access.root, *sockets) if not can_enter(path.resolve().parent)]
    if closed or not writable:
        raise SetupError(
            f"In the sandbox, root has no rights over other users' files, such as {[*closed, access.root][0]}. "
            "Run trivet as their owner, or pass --no-sandbox."
        )


def _inhabitants(holder: psutil.Process) -> set[psutil.Process]:
    """Once a command's shell has exited, all that it left behind descends from process 1."""
    with suppress(OSError, psutil.Error):
        if sum(path.name.isdigit() for path in Path(f"/proc/{holder.pid}/root/proc").iterdir()) > 1:
            return set(filter(is_alive, holder.children(recursive=True)))
    return set()


def _answers(holder: socket.socket) -> bool:
    with suppress(ConnectionResetError):
        return bool(holder.recv(1))
    return False


def _keep(stack: ExitStack, descriptor: int) -> int:
    os.set_inheritable(descriptor, False)
    stack.callback(os.close, descriptor)
    return descriptor


def _path_of(descriptor: int) -> str:
    return f"/proc/{os.getpid()}/fd/{descriptor}"
