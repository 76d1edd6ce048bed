from trivet.records import events as ev
from trivet.records.messages import Echo, Image, Piece, Prompt, Reply, ToolCall, ToolResult, Usage


def awkward_events():
    """As agent CLIs and weak models leave them: late, missing and repeated results, and broken arguments."""
    slow, broken, lost = (
        ToolCall("slow", "run", "{}"),
        ToolCall("broken", "run", '{"a": '),
        ToolCall("lost", "ls", "[]"),
    )
    echo = Echo("vendor", (Piece("thinking", "Let me see.", signature="opaque-signature"),))
    return [
        ev.TurnStarted("cli", "generator", "round 9", "Be good."),
        ev.Prompted("cli", Prompt("Go on.", {"a.txt": "A"})),
        ev.Replied("cli", "generator", Reply("First", (slow,), echo=echo)),
        ev.Replied("cli", "generator", Reply("", (broken, lost), usage=Usage(cost_usd=0.5))),
        ev.Returned("cli", ToolResult("broken", "run", "Not JSON", failed=True)),
        ev.Calling("cli", ToolCall("slow", "run", '{"command": "make"}')),
        ev.Returned("cli", ToolResult("slow", "run", "Made", images=(Image("image/png", b"picture"),))),
        ev.Returned("cli", ToolResult("slow", "run", "Again")),
        ev.Folded("cli", 2),
        ev.Summarised("cli", "So far so good.", Usage(1, 10, 0, 5)),
    ]
