"""What a CLI says that it has used."""

from trivet.agents.acp.cli import Cli
from trivet.agents.acp.wire import Json, dig
from trivet.records.messages import Usage


def usage_of(answer: Json, cli: Cli, *, cost_reported: bool) -> Usage:
    """One prompt counts as one request: a CLI does not say how many it made. A reported cost is journalled apart."""
    if standard := answer.get("usage"):
        cached = _count(standard, "cachedReadTokens")
        read, written = _count(standard, "inputTokens"), _count(standard, "outputTokens")
        # ACP counts the cache within the input and thought within the output. Some CLIs count them apart.
        if (total := _count(standard, "totalTokens")) != read + written:
            read += cached + _count(standard, "cachedWriteTokens")
            written = max(written, total - read) if read else written
    else:  # Gemini CLI's own field
        counts = dig(answer, "_meta", "quota", "token_count")
        read, cached, written = _count(counts, "input_tokens"), 0, _count(counts, "output_tokens")
    cost = 0.0 if cost_reported else None
    # OpenCode counts only the tokens of its last request, so no price is applied to a CLI that should give a cost.
    if (price := cli.options.price) and read and not (cost_reported or cli.vendor.reports_cost):
        cost = price.of(read, cached, written)
    return Usage(1, read, cached, written, cost)


def cost_in(update: object) -> float | None:
    """The dollars that the session has cost so far, if the update tells them. It may count in credits instead."""
    match update:
        case {"sessionUpdate": "usage_update", "cost": {"amount": int() | float() as total, "currency": "USD"}}:
            return total
    return None


def _count(counts: object, name: str) -> int:
    return count if isinstance(count := dig(counts, name), int) else 0
