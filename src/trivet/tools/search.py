import functools
import itertools
import threading
from collections.abc import Iterator

from trivet.tools.desk import Desk
from trivet.tools.tool import Output, Refused, Tool
from trivet.workspace.git import Git

MOST_MATCHES = 100
LONGEST_LINE = 300
SECONDS = 30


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
        matches = list(itertools.islice(self._matches(desk, relative), MOST_MATCHES + 1))
        if not matches:
            return Output("", "No line matches.")
        more = "There are more matches. Narrow the pattern or the path." if len(matches) > MOST_MATCHES else ""
        return Output("\n".join(matches[:MOST_MATCHES]), more)

    def _matches(self, desk: Desk, relative: str) -> Iterator[str]:
        root, is_hidden = desk.workspace.root, functools.cache(desk.is_hidden)
        # A file that is named is searched even if it is ignored.
        scope = "--no-exclude-standard" if (root / relative).is_file() else "--exclude-standard"
        options = ("--no-index", scope, "--no-color", "--no-column", "--no-full-name", "-I", "-n", "-z", "-P")
        with Git(root).start("--literal-pathspecs", "grep", *options, "-e", self.pattern, "--", relative) as grep:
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
                if grep.wait() not in (0, 1):
                    cause = grep.stderr.read().decode(errors="replace").strip() or f"it took over {SECONDS} s"
                    raise Refused(
                        f"The search failed: {cause}. Put a backslash before any ( [ . * that is meant as text."
                    )
            finally:
                alarm.cancel()
                grep.kill()
