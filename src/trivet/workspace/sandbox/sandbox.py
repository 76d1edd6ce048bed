"""Opens the sessions in which commands run."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from trivet.records.safety import Safety
from trivet.workspace.sandbox.backend import Access, Backend, within
from trivet.workspace.sandbox.boundary import Boundary, locate
from trivet.workspace.sandbox.bubblewrap import Bubblewrap
from trivet.workspace.sandbox.bytecode import BytecodeCache
from trivet.workspace.sandbox.cure import Refusals
from trivet.workspace.sandbox.envfile import read_found, read_given, tokens_in_settings
from trivet.workspace.sandbox.environment import command_environment, host_secrets
from trivet.workspace.sandbox.home import tool_settings
from trivet.workspace.sandbox.layer import Layer
from trivet.workspace.sandbox.origin import other_versions
from trivet.workspace.sandbox.seatbelt import Seatbelt
from trivet.workspace.sandbox.secrets import Redactor, is_private_name
from trivet.workspace.sandbox.services import Services, parse_services
from trivet.workspace.sandbox.shell import Shell
from trivet.workspace.sandbox.survey import Survey, repository_of, survey
from trivet.workspace.sandbox.toolchains import named_in, toolchains
from trivet.workspace.sandbox.unconfined import Unconfined

_GENERATOR = "generator"


class Sandbox:
    def __init__(self, root: Path, safety: Safety, scratch: Path, *, commands: Sequence[str] = ()) -> None:
        """`scratch` is a private folder of this run. Existing paths that the user's `commands` name become readable."""
        self._root = root = root.resolve()
        self._scratch = scratch.resolve()
        self._scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._repository = repository_of(root)
        env_file = locate(root, safety.env_file).resolve() if safety.env_file else None
        self._given = read_given(env_file) if env_file else {}
        self._origin = origin = Path(safety.copy_of) if safety.copy_of else None
        self._other_versions = other_versions(origin, root, self.environment) if origin else []
        services = parse_services(safety.services, root)
        named = [path for command in commands for path in named_in(command, root)]
        needed = [*toolchains(self.environment, self._repository), *named, *services.sockets]
        self._boundary = boundary = Boundary(root, self._repository, safety, needed)
        self._backend = _choose_backend(root, safety, services, self._scratch)
        self.layered = self._backend.layered
        self.has_network = safety.network or not safety.sandbox
        self._home_files = tool_settings(root)
        self._busy: set[Path] = set()
        self._hosted: tuple[list[Path], list[Path], list[Path]] = [], [], []

        # Secrets are learnt once. Otherwise an agent could hide any text from its judge by putting it in a .env file.
        env_files = {path: read_found(path) for path in boundary.secret_files if path != env_file}
        withheld = host_secrets()
        self._redactor = Redactor({root.name, *(path.name for path in root.iterdir())})
        for variables in (self._given, withheld, tokens_in_settings({root, self._repository}), *env_files.values()):
            self._redactor.learn(variables)
        masked = env_files if safety.sandbox else {}
        self._refusals = Refusals(
            root, safety, services, self._given, masked, frozenset(withheld), boundary.is_out_of_sight
        )

    @property
    def environment(self) -> Mapping[str, str]:
        """Worked out anew each time, since the generator may have made the project's first virtual environment."""
        return command_environment(self._root, self._repository, self._given, self._origin)

    def redact(self, text: str) -> str:
        return self._redactor.redact(text)

    def is_secret(self, path: Path, named: Callable[[str], bool] = is_private_name) -> bool:
        return self._boundary.is_secret(path, named)

    def cure(self, output: str) -> str | None:
        """If a failed command's output shows a refusal by the sandbox: what was refused, and the flags to allow it."""
        return self._refusals.cure(output)

    def masked(self, conceal: Sequence[Path]) -> set[Path]:
        """What a session opened now would have to hide, among all that it can reach."""
        if isinstance(self._backend, Unconfined):
            return set()
        hidden = self._hidden(survey(self._root), [path.resolve() for path in conceal])
        return {path for path in hidden if within(path, self._boundary.readable)}

    @contextmanager
    def layer(self) -> Iterator[Layer]:
        with self._temporary() as folder:
            yield Layer(self._root, folder)

    @contextmanager
    def open(
        self, owner: str, *, layer: Layer | None = None, reveal: Sequence[Path] = (), conceal: Sequence[Path] = ()
    ) -> Iterator[Shell]:
        """A session, whose processes die with it. Only the generator's home and /tmp last from one to the next."""
        found, environment = self._survey(layer), self.environment
        hosted, hosted_programs, kept_from_hosted = self._hosted
        concealed = [path.resolve() for path in (*conceal, *kept_from_hosted, *self._other_versions)]
        hidden = self._hidden(found, concealed)
        readable = [path for path in self._boundary.readable if not within(path.resolve(), concealed)]
        with self._temporary() as staging, self._claim(self._scratch / owner / "caches", staging) as caches:
            exchange = staging / "exchange"
            bytecode = self._bytecode_cache(caches, environment) if found.bytecode and not layer else None
            access = Access(
                root=self._root,
                layer=layer,
                private=self._furnished(self._scratch / owner if owner == _GENERATOR else staging),
                staging=staging,
                writable=[exchange, *hosted, *([bytecode.folder] if bytecode else [])],
                readable=list(filter(os.path.exists, [*readable, *reveal, *hosted_programs])),
                protected=self._present(self._boundary.protected(), layer),
                hidden={path: hidden[path] for path in self._present(hidden, layer)},
                own_caches=caches,
                fetched_caches=self._scratch / _GENERATOR / "caches",
            )
            for folder in (caches, *access.writable):
                folder.mkdir(parents=True, exist_ok=True)
            with self._backend.session(access) as entrance:
                yield Shell(self._root, exchange, entrance, environment, self.redact, bytecode)

    @contextmanager
    def hosting(self, command: str, folder: Path, conceal: Sequence[Path]) -> Iterator[None]:
        """Sessions opened inside can start a CLI's `command` and write its `folder`, and do not see `conceal`."""
        before, self._hosted = self._hosted, ([folder.resolve()], named_in(command, self._root), list(conceal))
        try:
            yield
        finally:
            self._hosted = before

    def discard(self) -> None:
        """Delete the homes, temporary files and caches that sessions have kept. None may be open."""
        # Moved into a temporary folder, whose clean-up also copes with the read-only folders that Go leaves.
        with self._temporary() as rubbish:
            for caches in list(self._scratch.glob("*/caches")):
                caches.parent.rename(rubbish / caches.parent.name)

    def _survey(self, layer: Layer | None) -> Survey:
        found = survey(self._root)
        if layer:
            prepared = survey(layer.prepared)
            found.secrets += [self._root / path.relative_to(layer.prepared) for path in prepared.secrets]
            for top, folders in ((self._root, found.bytecode), (layer.prepared, prepared.bytecode)):
                for folder in folders:
                    layer.delete(str(folder.relative_to(top)))
        return found

    def _hidden(self, found: Survey, concealed: Sequence[Path]) -> dict[Path, bytes]:
        return self._boundary.hidden | dict.fromkeys([*self._boundary.secrets_among(found.secrets), *concealed], b"")

    def _present(self, paths: Iterable[Path], layer: Layer | None) -> list[Path]:
        """A mount on a missing path would leave a placeholder, and one on a link would land elsewhere."""
        places = {
            path: layer.locate(str(path.relative_to(self._root))) if layer and self._root in path.parents else path
            for path in paths
        }
        return [path for path, place in places.items() if place and os.path.exists(place) and place.resolve() == place]  # noqa: PTH110

    def _bytecode_cache(self, caches: Path, environment: Mapping[str, str]) -> BytecodeCache:
        libraries = environment.get("VIRTUAL_ENV")
        return BytecodeCache(caches / "bytecode", self._root, Path(libraries) if libraries else None)

    def _furnished(self, private: Path) -> Path:
        if not (private / "home").exists():
            for name, content in self._home_files.items():
                (private / "home" / name).parent.mkdir(parents=True, exist_ok=True)
                (private / "home" / name).write_bytes(content)
        return private

    @contextmanager
    def _claim(self, caches: Path, staging: Path) -> Iterator[Path]:
        """Two overlays must not write to one folder, so an owner's second session at a time gets a passing one."""
        claimed = staging / "caches" if caches in self._busy else caches
        self._busy.add(claimed)
        try:
            yield claimed
        finally:
            self._busy.remove(claimed)

    @contextmanager
    def _temporary(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as folder:
            yield Path(folder)


def _choose_backend(root: Path, safety: Safety, services: Services, scratch: Path) -> Backend:
    if not safety.sandbox:
        return Unconfined()
    if sys.platform == "darwin":
        return Seatbelt(services, network=safety.network)
    return Bubblewrap(root, scratch, services, network=safety.network)
