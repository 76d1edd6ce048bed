"""The commit that `trivet verify` compares the working tree with."""

import functools
import os
import posixpath
import re
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

from trivet.errors import SetupError
from trivet.gate import runners
from trivet.gate.names import looks_like_asset
from trivet.records.checks import Tree
from trivet.workspace.checkpoints import EXECUTABLE, LINK, OPAQUE_MODE, PLAIN, Edit, Entry, File
from trivet.workspace.git import UNTRANSLATED, Git, failure, repository_root, split
from trivet.workspace.rules import RULES_FILES, read_rules
from trivet.workspace.scan import LARGEST_FILE, NEVER_COVERED, Scanner
from trivet.workspace.workspace import Workspace

_DEEPEN = "Fetch the history with `git fetch --unshallow`, or set `fetch-depth: 0` on actions/checkout."
_UNREADABLE = (
    "Nothing can be verified without the base's files. In a partial clone, make the remote reachable. If a filter "
    "such as Git LFS failed, install it and fetch its files; it runs outside your folder, so name it by its full path."
)
_AS_COMMITTED = {"GIT_NO_REPLACE_OBJECTS": "1", **UNTRANSLATED}


class Base:
    """Only reads the user's repository. Files are compared by content, so flags in the index hide no change."""

    def __init__(self, root: Path, reference: str | None) -> None:
        if not repository_root(root):
            raise SetupError(
                f"{root} is not in a git repository, and verify compares the files with a commit. "
                "Run `git init` and commit the starting files, or name another folder with -C."
            )
        self._root, self._git = root, Git(root, _AS_COMMITTED)
        self._prefix = os.fsdecode(self._git("rev-parse", "--show-prefix")).removesuffix("\n")
        self.commit = self._resolve(reference) if reference else self._default(os.environ)

    def read(self, path: str) -> bytes | None:
        """As a checkout would write it, line ends and all. None only if the commit has no such file."""
        entry = self._listing.get(name := posixpath.normpath(self._prefix + path))
        return self._checked_out([name])[name] if entry and not entry.opaque else None

    def rules(self) -> str:
        """The rules for agents as committed: those that the change brings would speak to its judge."""
        sections = []
        for folder in reversed(PurePosixPath(self._prefix, "file").parents):
            near = [path for path in self._listing if posixpath.basename(path).lower() in RULES_FILES]
            near = [path for path in near if PurePosixPath(path).parent == folder and not self._listing[path].opaque]
            with tempfile.TemporaryDirectory() as copy:
                for path, content in self._checked_out(near).items():
                    Path(copy, posixpath.basename(path)).write_bytes(content)
                sections.append(read_rules(Path(copy)))
        return "\n\n".join(filter(None, sections))

    def tree(self, workspace: Workspace, now: Tree) -> Tree:
        """The commit as a checkpoint. Ignored files, which no commit holds, stay as they are unless tests load them."""
        edits = self._edits(workspace.checkpoints.files(now), workspace.checkpoints.folder)
        return workspace.checkpoints.derive(now, edits)

    def _edits(self, files: Mapping[str, Entry], store: Path) -> dict[str, Edit]:
        """What turns these files into the commit's."""
        committed = self._entries()
        submodules = tuple(f"{path}/" for path, entry in committed.items() if entry.mode == OPAQUE_MODE)
        differing = {}
        for path in self._outside_sparse_checkout() - files.keys():
            committed.pop(path, None)
        for path, entry in committed.items():
            held = files.get(path)
            if held and held != entry:
                entry = self._as_on_disk(entry, held)
            too_large = held and held.opaque and not held.folder and not self._was_a_small_asset(path, entry)
            if not (held == entry or entry.opaque or too_large or NEVER_COVERED.intersection(path.split("/"))):
                differing[path] = entry.mode
        contents = self._checked_out([self._prefix + path for path in differing])
        edits: dict[str, Edit] = {path: File(contents[self._prefix + path], mode) for path, mode in differing.items()}
        new = [path for path in files.keys() - committed.keys() if not files[path].folder]
        new = [path for path in new if not path.startswith(submodules)]
        ignored = self._ignored(new, store)
        # Ignored files in a test folder are mostly generated, unless it is the change that has them ignored.
        new_rules = any(Path(path).name == ".gitignore" for path in (*edits, *(set(new) - ignored)))
        loaded = {path for path in ignored if runners.is_asset(path) or (new_rules and looks_like_asset(path))}
        edits |= dict.fromkeys(set(new) - ignored | loaded)
        for folder in submodules:
            inside = {path.removeprefix(folder): entry for path, entry in files.items() if path.startswith(folder)}
            if not inside or not (self._root / folder / ".git").exists():
                continue
            if pinned := self._submodule(folder, committed[folder[:-1]].id, inside):
                edits |= {folder + path: edit for path, edit in pinned._edits(inside, store).items()}
        return edits

    def _submodule(self, folder: str, commit: str, files: Collection[str]) -> "Base | None":
        try:
            return Base(self._root / folder, commit)
        except SetupError:
            if not any(looks_like_asset(folder + path) for path in files):  # as in a shallow clone of a library
                return None
            raise SetupError(
                f"The submodule {folder} lacks the commit that the base pins. Run `git fetch origin {commit}` in it."
            ) from None

    def _checked_out(self, paths: Collection[str]) -> dict[str, bytes]:
        """Git takes attributes from the working tree, where the change could have them garble the base's tests."""
        if not paths:
            return {}
        folders = {folder for path in paths for folder in PurePosixPath(path).parents if ".." not in folder.parts}
        with tempfile.TemporaryDirectory() as scratch:
            for name in (str(folder / ".gitattributes") for folder in folders):
                if (entry := self._listing.get(name)) and entry.mode in (PLAIN, EXECUTABLE):
                    Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                    Path(scratch, name).write_bytes(_read(self._git, "cat-file", "blob", entry.id))
            place = {"GIT_DIR": self._git_folder, "GIT_WORK_TREE": scratch, "GIT_ATTR_SOURCE": self.commit}
            git, contents = Git(Path(scratch), _AS_COMMITTED | place), {}
            for path in paths:
                entry = self._listing[path]
                form = ("blob",) if entry.mode == LINK else ("--filters", f"--path={path}")
                contents[path] = _read(git, "cat-file", *form, entry.id)
        return contents

    def _as_on_disk(self, entry: Entry, held: Entry) -> Entry:
        """Some file systems show every file as executable, or cannot hold links.

        A lost permission always counts: without it, a check would be red at the base too.
        """
        setting = {
            (PLAIN, EXECUTABLE): "core.fileMode",
            (LINK, PLAIN): "core.symlinks",
            (LINK, EXECUTABLE): "core.symlinks",
        }
        return Entry(held.mode, entry.id) if setting.get((entry.mode, held.mode)) in self._switched_off else entry

    @functools.cached_property
    def _switched_off(self) -> set[str]:
        return {name for name in ("core.fileMode", "core.symlinks") if not self._git.enabled(name, default=True)}

    @functools.cached_property
    def _git_folder(self) -> str:
        return os.fsdecode(self._git("rev-parse", "--absolute-git-dir")).removesuffix("\n")

    @functools.cached_property
    def _listing(self) -> dict[str, Entry]:
        """The whole commit, by paths from the top of the repository."""
        rows = (row.split("\t", 1) for row in split(_read(self._git, "ls-tree", "-rz", "--full-tree", self.commit)))
        return {path: Entry(int(head[:6], 8), head.split()[2]) for head, path in rows}

    def _was_a_small_asset(self, path: str, entry: Entry) -> bool:
        """Padding a test until no checkpoint can hold it must not make it look unchanged."""
        if (
            entry.opaque
            or not looks_like_asset(path)
            or int(_read(self._git, "cat-file", "-s", entry.id)) > LARGEST_FILE
        ):
            return False
        return not _read(self._git, "cat-file", "blob", entry.id).startswith(b"version https://git-lfs")

    def _outside_sparse_checkout(self) -> set[str]:
        if not self._git.enabled("core.sparseCheckout", default=False):
            return set()
        return {row[2:] for row in split(self._git("ls-files", "-z", "-t")) if row.startswith("S ")}

    def _ignored(self, paths: list[str], store: Path) -> set[str]:
        """A file that has been added is part of the change even where a rule would ignore it."""
        return Scanner(self._root, store).ignored(paths) - set(split(self._git("ls-files", "-z"))) if paths else set()

    def _entries(self) -> dict[str, Entry]:
        prefix = self._prefix
        return {path.removeprefix(prefix): entry for path, entry in self._listing.items() if path.startswith(prefix)}

    def _default(self, environment: Mapping[str, str]) -> str:
        if commit := environment.get("CI_MERGE_REQUEST_DIFF_BASE_SHA"):  # GitLab
            return self._resolve(commit)
        if not (branch := environment.get("GITHUB_BASE_REF")):
            return self._resolve("HEAD")
        # GitHub checks out a merge of the pull request into its base, which is then the first parent.
        if self._commit("HEAD^2") and self._commit("HEAD") == environment.get("GITHUB_SHA"):
            return self._resolve("HEAD^1")
        for name in (f"refs/remotes/origin/{branch}", f"refs/heads/{branch}"):
            if self._commit(name) and (found := self._git.ask("merge-base", name, "HEAD").decode().strip()):
                return found
        raise SetupError(f"This clone lacks the commit where the pull request leaves {branch}. {_DEEPEN}")

    def _resolve(self, reference: str) -> str:
        if commit := self._commit(reference):
            return commit
        if reference == "HEAD":
            # With nothing committed yet, HEAD names a branch that does not exist.
            if (
                self._git.ask("rev-parse", "--verify", "--quiet", "HEAD")
                or self._git.attempt("symbolic-ref", "HEAD").returncode
            ):
                raise SetupError("The commit at HEAD cannot be read. Run `git fsck` to see what is damaged.")
            return self._git("hash-object", "-t", "tree", "--stdin").decode().strip()
        if self._git("rev-parse", "--is-shallow-repository").strip() == b"true":
            raise SetupError(f"The base {reference} is not in this shallow clone. {_DEEPEN}")
        raise SetupError(f"The base {reference} is not a commit of this repository. Name one with --base REF.")

    def _commit(self, reference: str) -> str:
        found = self._git.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{reference}^{{commit}}")
        return found.decode().strip()


def _read(git: Git, *arguments: str) -> bytes:
    done = git.attempt(*arguments)
    # If an optional filter or an encoding fails, git says so, gives the stored bytes and exits with 0.
    if done.returncode or re.search(rb"^error: .*(filter|encode)", done.stderr, re.MULTILINE):
        done.stdout = b""  # the file's content is no part of the message
        raise failure(done, _UNREADABLE)
    return done.stdout
