from trivet.records.events import Asked
from trivet.text import some
from trivet.tools.desk import Desk
from trivet.tools.tool import Output, Refused, Tool


class Rollback(Tool, frozen=True):
    """Take back your changes. to: "round" (this round's start, the default), "sprint", or an earlier round's number."""

    name = "rollback"
    has_effects = True

    to: str | None = None

    def run(self, desk: Desk) -> Output:
        words = (self.to or "round").lower()
        digits = "".join(filter(str.isdigit, words))
        name = "sprint" if "sprint" in words else digits or ("round" if "round" in words else words)
        if name not in desk.landmarks:
            raise Refused(f"There is no {self.to!r} to go back to. Choose from: {', '.join(desk.landmarks)}.")
        workspace = desk.workspace
        now = workspace.sync()
        target = workspace.without_agents_since(desk.landmarks[name])
        if now == target:
            return Output("", "The workspace is already in that state.")
        if desk.approvals.attended:
            desk.approvals.require(Asked("write", "Roll back", workspace.diff(now, target)))
        restored, left, _ = workspace.restore(desk.landmarks[name])
        stuck = f" These have no checkpoint and stay as they are: {some(left, 20)}." if left else ""
        return Output("", f"Rolled back {some(restored, 20) or 'only by-products'}.{stuck}")
