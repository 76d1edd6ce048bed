"""The user's folder, with the sandbox in which commands see it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from trivet.log.journal import Journal
from trivet.records.checks import Tree
from trivet.records.events import Author
from trivet.workspace.checkpoints import EMPTY_FOLDER
from trivet.workspace.ledger import Ledger
from trivet.workspace.sandbox import Layer, Sandbox, Shell
from trivet.workspace.sandbox.secrets import is_private_name
from trivet.workspace.scan import CACHES
from trivet.workspace.view import View


class Workspace(Ledger):
    def __init__(self, root: Path, journal: Journal, sandbox: Sandbox, hidden: Sequence[Path] = ()) -> None:
        super().__init__(root, journal)
        self.sandbox = sandbox
        self.hidden = hidden  # files of hidden checks: concealed in every view that does not reveal them

    def is_off_limits(self, path: Path, named: Callable[[str], bool] = is_private_name) -> bool:
        """Whether no model may see the file's content."""
        return self.sandbox.is_secret(path, named) or any(path.is_relative_to(hidden) for hidden in self.hidden)

    def diff(self, start: Tree, end: Tree) -> str:
        """The work between two trees, fit for a model to read."""
        shown = [path for path in self.work(start, end) if not self.is_off_limits(self.root / path)]
        patch = self.checkpoints.patch(start, self._only(shown, start, end))
        return self.sandbox.redact(patch.decode(errors="replace"))

    def source_among(self, paths: set[str], tree: Tree) -> list[str]:
        """Those of `paths` that are text files of the project in `tree`."""
        files = self.checkpoints.files(tree) if paths else {}
        known = paths & files.keys()
        return sorted(self.texts_among({path: files[path] for path in known - self.folder.scanner.ignored(known)}))

    @contextmanager
    def for_building(self) -> Iterator[View]:
        """The generator's view: the real folder, where changes last."""
        with self.sandbox.open("generator", conceal=self.hidden) as shell, self._in_place("generator", shell) as view:
            yield view

    @contextmanager
    def view(self, owner: Author, tree: Tree | None = None, *, reveal: Sequence[Path] = ()) -> Iterator[View]:
        """A private view of `tree`, by default the folder as last checkpointed. An agent's changes in it never last."""
        current = self.history.last or self.sync()
        conceal = [path for path in self.hidden if path not in reveal]
        if not self.sandbox.layered:
            with (
                self.lend(owner, tree),
                self.sandbox.open(owner, reveal=reveal, conceal=conceal) as shell,
                self._in_place(owner, shell) as view,
            ):
                yield view
            return
        with self.sandbox.layer() as layer:
            self._prepare(layer, current, tree or current)
            with self.sandbox.open(owner, layer=layer, reveal=reveal, conceal=conceal) as shell:
                yield View(shell, nullcontext, layer.written, layer.locate)

    def _prepare(self, layer: Layer, current: Tree, wanted: Tree) -> None:
        changes = self.checkpoints.changes(current, wanted)
        for path, (before, after) in changes.items():
            if after is None and before != EMPTY_FOLDER:
                layer.delete(path)
        for path, file in self.checkpoints.contents({path: after for path, (_, after) in changes.items()}):
            layer.write(path, file.content, file.mode)
        # A folder goes with its last file. Left behind, it could satisfy a make target, or be imported as a package.
        gone = [Path(path) for path, (_, after) in changes.items() if after is None]
        for folder in map(str, sorted({step for path in gone for step in (path, *path.parents[:-1])}, reverse=True)):
            found, kept = layer.locate(folder), folder in changes and changes[folder].after
            if found and found.is_dir() and not kept and all(name in CACHES for name in layer.names_in(folder)):
                layer.delete(folder)

    @contextmanager
    def _in_place(self, owner: Author, shell: Shell) -> Iterator[View]:
        opened = self.sync(quick=True)

        @contextmanager
        def acting() -> Iterator[None]:
            # Background processes sleep between commands, or what they wrote would pass for the user's saves.
            with self.acting(owner):
                shell.resume()
                try:
                    yield
                finally:
                    shell.pause()
                    self.folder.mapped |= shell.mapped_inodes()

        def written() -> set[str]:
            self.sync()
            return self.history.changed_by([owner], opened)

        with self.blaming(lambda: owner if owner == "gate" or shell.stirred() else "user"):
            yield View(shell, acting, written, self.root.joinpath)
        self.folder.mapped.clear()
