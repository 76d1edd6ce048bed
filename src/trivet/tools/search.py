import functools
import itertools
import threading
from collections.abc import Iterator
from pathlib import PurePosixPath

from trivet.text import some
from trivet.tools.desk import Desk
from trivet.tools.tool import Output, Refused, Tool
from trivet.workspace.git import Git

MOST_MATCHES = 100
LONGEST_LINE = 300
SECONDS = 30
ESCAPE = "Put a backslash before any ( [ . * that is meant as text."


class Search(Tool, frozen=True):
    """Find lines that match a regular expression, in the workspace or under path. Skips git-ignored files."""

    name = "search"

    pattern: str
    path: str | None = None

    def run(self, desk: Desk) -> Output:
        relative = desk.inside(self.path or ".")
        if not (desk.workspace.root / relative).exists():
            raise desk.missing(relative)
        if "\0" in self.pattern:
            raise Refused("A pattern cannot hold a NUL byte.")
        huge = _huge_files(desk, relative)
        matches = list(itertools.islice(self._matches(desk, relative, huge), MOST_MATCHES + 1))
        notes = ["No line matches."] * (not matches)
        notes += ["There are more matches. Narrow the pattern or the path."] * (len(matches) > MOST_MATCHES)
        if named := [path for path in huge if not desk.is_hidden(desk.workspace.root / path)]:
            notes.append(f"Too large or unreadable, so not searched: {some(named, 3)}.")
        return Output("\n".join(matches[:MOST_MATCHES]), " ".join(notes))

    def _matches(self, desk: Desk, relative: str, skipped: list[str]) -> Iterator[str]:
        root, is_hidden = desk.workspace.root, functools.cache(desk.is_hidden)
        # A file that is named is searched even if it is ignored.
        scope = "--no-exclude-standard" if (root / relative).is_file() else "--exclude-standard"
        options = ("--no-index", scope, "--no-color", "--no-column", "--no-full-name", "-I", "-n", "-z", "-P")
        paths = (f":(literal){relative}", *(f":(exclude,literal){path}" for path in skipped))
        with Git(root).start("grep", *options, "-e", self.pattern, "--", *paths) as grep:
            assert grep.stdout
            assert grep.stderr
            alarm = threading.Timer(SECONDS, grep.kill)
            alarm.start()
            try:
                for row in grep.stdout:
                    path, _, rest = row.decode(errors="replace").partition("\0")
                    number, _, line = rest.partition("\0")
                    if number and path not in desk.shown and not is_hidden(root / path):
                        yield f"{path}:{number}:{desk.workspace.sandbox.redact(line.rstrip())[:LONGEST_LINE]}"
                if grep.wait() < 0:
                    raise Refused(f"The search took over {SECONDS} s. Narrow the pattern or the path.")
                if grep.returncode > 1:
                    cause = grep.stderr.read().decode(errors="replace").strip()
                    raise Refused(f"The search failed: {cause}. {ESCAPE}")
            finally:
                alarm.cancel()
                grep.kill()


def _huge_files(desk: Desk, relative: str) -> list[str]:
    """Those that no checkpoint holds. git would take a large one into memory whole."""
    workspace = desk.workspace
    files = workspace.checkpoints.files(workspace.history.last or workspace.sync())
    huge = {path for path, entry in files.items() if entry.opaque and not entry.folder}
    if huge and relative not in huge:
        huge -= workspace.folder.scanner.ignored(huge)
    return sorted(path for path in huge if PurePosixPath(path).is_relative_to(relative))
