"""The closing summary in Markdown, for a pull request. No text from the run can link, mention or format."""

import itertools
import re

from trivet.views.lines import Line, Tone
from trivet.views.result import Result
from trivet.views.summary import summary

SIGNATURE = "<!-- trivet report -->"
MARKS: dict[Tone, str] = {"good": "✅ ", "bad": "❌ ", "warn": "⚠️ ", "open": "⚪ "}
LEFT_OUT = ("Screenshots", "Next", "What is red")  # of use only beside the workspace
MOST_LINES = 16  # of a section

# A word with one of Markdown's signs, or of which GitHub would make a link, a mention, a formula or an emoji.
_ACTIVE = re.compile(r"[\\`*_\[\]<>|~&@#]|\$(?!\d)|:\S|www\.|GH-\d", re.IGNORECASE)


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
    if len(lines) > MOST_LINES:  # the latest rounds and sprints matter most
        kept = list(itertools.dropwhile(lambda line: line.tone == "detail", lines[-MOST_LINES:]))
        earlier = sum(line.tone != "detail" for line in lines[: len(lines) - len(kept)])
        lines = [Line(f"{earlier:,} earlier ones are in the full report."), *kept]
    return "\n".join(map(_item, lines))


def _item(line: Line) -> str:
    label = _inert(line.label)
    if line.tone == "detail":
        return f"  - {label} {_inert(line.text)}" if label else f"  - {_inert(line.text)}"
    words = f"**{label}**" if label else "", _inert(line.text), f"({_inert(line.aside)})" if line.aside else ""
    return f"- {MARKS.get(line.tone, '')}{' '.join(filter(None, words))}"


def _inert(text: str) -> str:
    """One row, which is code from the first word that could act to the last."""
    words = Line(text, clip=True).body.split()
    if active := [index for index, word in enumerate(words) if _ACTIVE.search(word)]:
        span = slice(active[0], active[-1] + 1)
        words[span] = [_code(" ".join(words[span]))]
    return re.sub(r"^(\d+(?=[.)]( |$))|(?=[-+]))", r"\1\\", " ".join(words))  # or it would begin a list


def _code(text: str) -> str:
    # Three backticks that begin a line open no block, since more of them follow on it.
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
