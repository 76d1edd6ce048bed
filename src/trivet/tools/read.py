import itertools

from trivet.tools.desk import Desk
from trivet.tools.tool import Output, Refused, Tool
from trivet.workspace.checkpoints import PLAIN, File
from trivet.workspace.scan import NEVER_COVERED


class Read(Tool, frozen=True):
    """Read a file or list a folder. offset is the first line, from 1; limit is a number of lines."""

    name = "read"

    path: str
    offset: int | None = None
    limit: int | None = None

    def run(self, desk: Desk) -> Output:
        lines = self._lines(desk)
        if not lines:
            return Output("", "It is empty.")
        first = max(self.offset or 1, 1)
        if first > len(lines):
            raise Refused(f"{self.path} has only {len(lines)} lines.")
        wanted = itertools.islice(lines, first - 1, None)
        sizes = itertools.accumulate(len(line) + 1 for line in wanted)
        fitting = sum(1 for _ in itertools.takewhile(lambda size: size <= desk.output_limit, sizes))
        last = first - 1 + max(min(fitting, self.limit) if self.limit and self.limit > 0 else fitting, 1)
        text = "\n".join(lines[first - 1 : last])
        if (first, last) == (1, len(lines)):
            return Output(text)
        more = f" Read on with offset={last + 1}." if last < len(lines) else ""
        return Output(text, f"Lines {first}-{last} of {len(lines)}.{more}")

    def _lines(self, desk: Desk) -> list[str]:
        relative = desk.inside(self.path)
        if (found := desk.locate(relative)) and found.is_dir():
            folders = {found, desk.workspace.root / relative}
            entries = (entry for folder in folders if folder.is_dir() for entry in folder.iterdir())
            return sorted({entry.name + "/" * entry.is_dir() for entry in entries if entry.name not in NEVER_COVERED})
        if (content := desk.content(relative)) is None:
            raise desk.missing(relative)
        if File(content, PLAIN).binary:
            raise Refused(f"{relative} is a binary file of {len(content)} bytes. Inspect it with a command.")
        text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
        return text.removesuffix("\n").split("\n") if text else []
