"""The closing summary in Markdown, for a pull request. No text from the run can link, mention or format."""

import itertools
import re
from collections import Counter
from contextlib import closing
from pathlib import Path

from trivet.log.journal import Journal
from trivet.log.runs import is_active
from trivet.text import abridged
from trivet.views.concealment import Concealer
from trivet.views.lines import Line, Tone, visible
from trivet.views.result import Result, result_of
from trivet.views.secrecy import Scrubber
from trivet.views.summary import summary

SIGNATURE = "<!-- trivet report -->"
MARKS: dict[Tone, str] = {"good": "✅ ", "bad": "❌ ", "warn": "⚠️ ", "open": "⚪ "}
LEFT_OUT = ("Screenshots", "Next", "What is red")  # of use only beside the workspace
MOST_ITEMS = 12  # of a section
LONGEST_TEXT = 600

# A word with one of Markdown's signs, or of which GitHub would make a link, a mention, a formula or an emoji.
_ACTIVE = re.compile(r"[\\`*_\[\]<>|~&@#]|\$(?!\d)|:\S|www\.|GH-\d", re.IGNORECASE)


def brief_report(folder: Path) -> str:
    scrub, active = Scrubber(folder), is_active(folder)
    with closing(Journal(folder)) as journal:
        return markdown(scrub(result_of(map(Concealer(), journal), active=active)))


def markdown(result: Result) -> str:
    parts = [list(lines) for gap, lines in itertools.groupby(summary(result), Line(depth=0).__eq__) if not gap]
    outcome, *figures = next(lines for lines in parts if lines[0].tone != "heading")
    task = [Line(result.task, label="task")] if result.task else []
    blocks = [
        SIGNATURE,
        f"### {MARKS[outcome.tone]}trivet {result.job} {result.run}: {outcome.label.lower()}",
        _inert(outcome.text),
        _listed([*task, *figures]),
    ]
    for title, *lines in parts:
        if title.tone == "heading" and title.text not in LEFT_OUT:
            blocks += [f"**{title.text}**", _listed(lines)]
    return "\n\n".join(blocks) + "\n"


def _listed(lines: list[Line]) -> str:
    """Where not all fit, what went wrong is kept before what went well, and the latest before the earliest."""
    heads = [index for index, line in enumerate(lines) if line.tone != "detail"]
    left_out = set(sorted(heads, key=lambda index: lines[index].tone != "good")[:-MOST_ITEMS])
    spans = (span for span in itertools.pairwise([*heads, len(lines)]) if span[0] not in left_out)
    rows = [_item(line) for start, end in spans for line in lines[start:end]]
    counts = Counter(MARKS.get(lines[index].tone, "") for index in sorted(left_out))
    more = ", ".join(f"{mark}{count:,}" for mark, count in counts.items())
    return "\n".join([*rows, f"- Not listed here: {more}"] if more else rows)


def _item(line: Line) -> str:
    label = _inert(line.label)
    if line.tone == "detail":
        return f"  - {label} {_inert(line.text)}" if label else f"  - {_inert(line.text)}"
    words = f"**{label}**" if label else "", _inert(line.text), f"({_inert(line.aside)})" if line.aside else ""
    return f"- {MARKS.get(line.tone, '')}{' '.join(filter(None, words))}"


def _inert(text: str) -> str:
    """One row, which is code from the first word that could act to the last."""
    words = visible(abridged(text, LONGEST_TEXT, head=5 / 6, gap=" … ")).split()
    if active := [index for index, word in enumerate(words) if _ACTIVE.search(word)]:
        span = slice(active[0], active[-1] + 1)
        words[span] = [_code(" ".join(words[span]))]
    return re.sub(r"^(\d+(?=[.)]( |$))|(?=[-+]))", r"\1\\", " ".join(words))  # or it would begin a list


def _code(text: str) -> str:
    # Three backticks that begin a line open no block, since more of them follow on it.
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
