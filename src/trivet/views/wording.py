"""Numbers and results in words, the same in every view."""

import time
from collections.abc import Mapping
from pathlib import Path

from trivet.records.messages import Usage
from trivet.views.lines import Line
from trivet.views.outcomes import CheckOutcome


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    """In the form that --max-time takes."""
    if 0 < seconds < 1:
        return f"{max(seconds, 0.1):.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = ((hours, "h"), (minutes, "m"), (0 if hours else rest, "s"))
    return "".join(f"{amount}{unit}" for amount, unit in parts if amount) or "0s"


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def cost(usage: Usage) -> str:
    return "cost unknown" if usage.cost_usd is None else dollars(usage.cost_usd)


def tokens(number: int) -> str:
    if number < 1_000:
        return str(number)
    return f"{number / 1e3:.1f}k" if number < 999_950 else f"{number / 1e6:.1f}M"


def disk(size: int) -> str:
    if size < 999_500:
        return f"{size / 1e3:.0f} kB"
    return f"{size / 1e6:.1f} MB" if size < 999_950_000 else f"{size / 1e9:,.1f} GB"


def tests(counts: Mapping[str, int]) -> str:
    order = ("failed", "passed", "skipped", "xfailed")
    return ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in order if counts.get(outcome)) or "no tests ran"


def folder(path: str | Path) -> str:
    home = Path.home()
    return str("~" / Path(path).relative_to(home) if Path(path).is_relative_to(home) and home.name else path)


def check_line(check: CheckOutcome) -> Line:
    seen = f"exit {check.exit_code}, no test report" if check.tests is None else tests(check.tests)
    if check.timed_out:
        seen = "timed out"
    elif check.tests is not None and not check.green and not check.tests.get("failed"):
        seen += f"; exit {check.exit_code}" if check.exit_code else "; refused by the gate"
    origin = {"hidden": "; hidden", "model": "; model-written", "detected": "; detected", "user": ""}[check.origin]
    return Line(check.command, "good" if check.green else "bad", aside=seen + origin)
