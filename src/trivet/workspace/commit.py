"""Commits the agents' work to the user's repository, and none of the user's own."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from trivet.records.checks import Tree
from trivet.workspace.checkpoints import LINK, PLAIN, Change, Entry, File
from trivet.workspace.git import Git, GitError, joined, split
from trivet.workspace.ledger import Ledger
from trivet.workspace.merge import merge

HOOK_SETTINGS = re.compile(r"(^|/)(\.husky/|\.pre-commit-config\.|\.?lefthook|\.lintstagedrc|lint-staged\.config)")
REWRITING_ATTRIBUTES = ("filter", "ident", "working-tree-encoding")

_INDEX_ROW = re.compile(r"(\d+) (\w+) \d\t([^\0]+)")


def commit_work(ledger: Ledger, start: Tree, end: Tree, message: str) -> str:
    """Put the change from `start` to `end` on top of HEAD, through the user's hooks. Returns the commit's id."""
    repository = ledger.folder.scanner.repository
    assert repository, "checked before the run starts"
    git = Git(repository)
    git_folder = Path(os.fsdecode(git("rev-parse", "--absolute-git-dir")).strip())
    if any((git_folder / name).exists() for name in ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD")):
        raise GitError("a merge, cherry-pick or revert is in progress")
    # Hooks run as the user, outside the sandbox, so they must be the user's own.
    hooks = (repository / os.fsdecode(git("rev-parse", "--git-path", "hooks")).strip()).resolve()
    for path in ledger.checkpoints.changes(start, end):
        if (ledger.root / path).is_relative_to(hooks) or HOOK_SETTINGS.search(path):
            raise GitError(
                f"it changes {path}, which git would run as a hook. Read that change, then commit it yourself"
            )
    with tempfile.TemporaryDirectory(dir=ledger.journal.folder) as scratch:
        drafting = _index_at_head(git, git_folder, Path(scratch, "index"))
        names = {path: (ledger.root / path).relative_to(repository).as_posix() for path in ledger.work(start, end)}
        head, index = (_entries_in(each, set(names.values())) for each in (drafting, git))
        work = _Work(ledger, git, Path(scratch))
        work.take(names, ledger.checkpoints.changes(start, end), tracked=index | head)
        drafted, staged = work.added_to(head), work.added_to(index)
        drafting("update-index", "-z", "--index-info", stdin=drafted)
        drafting("commit", "--quiet", "--cleanup=whitespace", "--file=-", stdin=message.encode(errors="replace"))
    # Left as it was, the user's index would show the commit as staged in reverse.
    git("update-index", "-z", "--index-info", stdin=staged)
    git.attempt("update-index", "-q", "--refresh")
    return git("rev-parse", "HEAD").decode().strip()


def _index_at_head(git: Git, git_folder: Path, index: Path) -> Git:
    """Git with an index of its own. Where it can, it starts from the user's, whose times spare reading every file."""
    # Otherwise git may delete the shared half of the user's split index, which this one does not need.
    drafting = Git(git.folder, {"GIT_INDEX_FILE": str(index)}, "splitIndex.sharedIndexExpire=never")
    if git.ask("rev-parse", "--verify", "--quiet", "HEAD"):
        # A staged entry's flags would outlast the reset.
        if not git("diff-index", "--cached", "--name-only", "--ita-invisible-in-index", "HEAD", "--"):
            with contextlib.suppress(FileNotFoundError):
                shutil.copy2(git_folder / "index", index)
        drafting("read-tree", "--reset", "--no-recurse-submodules", "HEAD")
    return drafting


def _entries_in(git: Git, names: set[str]) -> dict[str, Entry]:
    rows = _INDEX_ROW.finditer(os.fsdecode(git("ls-files", "--stage", "-z")))
    return {row[3]: Entry(int(row[1], 8), row[2]) for row in rows if row[3] in names}


class _Work:
    """A change as objects of the user's repository. Only a file that git rewrites or must merge costs a process."""

    def __init__(self, ledger: Ledger, git: Git, scratch: Path) -> None:
        self._ledger, self._git, self._scratch = ledger, git, scratch
        self._changes: dict[str, Change] = {}
        self._ignored: set[str] = set()
        self._real_permissions = git.enabled("core.fileMode", default=True)
        self._real_links = git.enabled("core.symlinks", default=True)

    def take(self, names: Mapping[str, str], changes: Mapping[str, Change], tracked: Mapping[str, Entry]) -> None:
        """`names` leads from each path of the work to its name in the repository."""
        ledger = self._ledger
        self._ignored = {names[path] for path in ledger.folder.scanner.ignored(names)}
        names = {path: name for path, name in names.items() if name in tracked or name not in self._ignored}
        for path in names:
            if any((ledger.root / parent / ".git").exists() for parent in Path(path).parents[:-1]):
                raise GitError(f"{path} is in a nested repository")
            if any(entry and entry.opaque and not entry.folder for entry in changes[path]):
                raise GitError(f"{path} is too large for a checkpoint")
        versions = [(name, e) for path, name in names.items() for e in changes[path] if e and not e.opaque]
        stored = self._store(versions, tracked)
        self._changes = {name: Change(*(stored.get((name, e)) for e in changes[path])) for path, name in names.items()}

    def added_to(self, index: Mapping[str, Entry]) -> bytes:
        """The lines for `git update-index` that add the change to an index."""
        lines = []
        for name, change in self._changes.items():
            if (current := index.get(name)) is None and (change.after is None or name in self._ignored):
                continue
            before, after = (entry and Entry(self._mode(entry.mode, current), entry.id) for entry in change)
            entry = after if current in (before, after) else self._merged(name, (before, current, after))
            if named := entry or current:
                lines.append(f"{entry.mode if entry else 0:o} {named.id}\t{name}\0")
        return os.fsencode("".join(lines))

    def _mode(self, on_disk: int, current: Entry | None) -> int:
        """As with `git add`, what the file system cannot record stays as the index has it."""
        indexed = current.mode if current and not current.opaque else PLAIN
        if on_disk == LINK or (indexed == LINK and not self._real_links):
            return LINK
        if self._real_permissions:
            return on_disk
        return PLAIN if indexed == LINK else indexed

    def _store(
        self, versions: list[tuple[str, Entry]], tracked: Mapping[str, Entry]
    ) -> dict[tuple[str, Entry | None], Entry]:
        """Each version of a file after the repository's line-end rules and filters."""
        filtered = self._filtered({name for name, _ in versions})
        ids, plain = {}, {}
        files = self._ledger.checkpoints.load(entry for _, entry in versions)
        for (name, entry), file in zip(versions, files, strict=True):
            converted = b"\r\n" in file.content and not self._has_crlf(tracked.get(name))
            if file.mode != LINK and (name in filtered or converted):
                ids[name, entry] = self._hash(file, f"--path={name}")
            else:
                (self._scratch / entry.id).write_bytes(file.content)
                plain[name, entry] = f"{entry.id}\n"
        copier = Git(self._scratch, {"GIT_DIR": os.fsdecode(self._git("rev-parse", "--absolute-git-dir"))[:-1]})
        listed = copier("hash-object", "-w", "--no-filters", "--stdin-paths", stdin="".join(plain.values()).encode())
        ids.update(zip(plain, listed.decode().split(), strict=True))
        return {(name, entry): Entry(entry.mode, stored) for (name, entry), stored in ids.items()}

    def _has_crlf(self, entry: Entry | None) -> bool:
        """`git add` leaves the line ends of a file that was committed with CRLF. `hash-object` does not look."""
        return entry is not None and not entry.opaque and b"\r\n" in self._git("cat-file", "blob", entry.id)

    def _filtered(self, names: Iterable[str]) -> set[str]:
        fields = split(self._git("check-attr", "-z", "--stdin", *REWRITING_ATTRIBUTES, stdin=joined(names)))
        values = zip(fields[::3], fields[2::3], strict=True)
        return {name for name, value in values if value not in ("unspecified", "unset")}

    def _merged(self, name: str, entries: Iterable[Entry | None]) -> Entry:
        base, ours, theirs = (entry and File(self._git("cat-file", "blob", entry.id), entry.mode) for entry in entries)
        if (
            base
            and ours
            and theirs
            and (merged := merge(self._ledger.checkpoints, base, ours, theirs, favour_theirs=False))
        ):
            return Entry(merged.mode, self._hash(merged, "--no-filters"))
        raise GitError(f"the change to {name} cannot be told apart from your own uncommitted work in it")

    def _hash(self, file: File, option: str) -> str:
        return self._git("hash-object", "-w", "--stdin", option, stdin=file.content).decode().strip()
