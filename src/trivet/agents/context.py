"""What a model is shown of its thread: a view of the journal, kept within a budget.

The view has three parts: the first prompt, a line for each older step, and the newest steps verbatim. Between folds it
only grows at its end, so a provider's cache serves nearly all of it.
"""

from trivet.models.history import size
from trivet.records.events import Event, Folded, Prompted, Replied, Returned, Summarised
from trivet.records.messages import Message, Prompt, Reply, ToolCall, ToolResult
from trivet.text import abridged, encodable

VERBATIM_RESULTS = 10
# A fold rewrites the verbatim tail at about 11 times the price of reading it from cache. Folding when the old output
# has cost that much in rereads is within a small factor of the cheapest schedule.
REWRITE_TO_REREAD = 11.5
SMALLEST_FOLD = 16_000  # characters; less is cheap to keep, and the model may still want it
LONGEST_DIGEST = 30_000  # characters of folded lines, past which they are summarised

DIGEST_HEADING = "Your earlier steps, shortened and without long results. `recall` brings any back in full.\n"


class Context:
    def __init__(self) -> None:
        self.verbatim: list[Message] = []
        self._brief: Prompt | None = None  # the thread's first prompt, which always stays
        self._latest_brief: Prompt | None = None  # this turn's, which stays too
        self._digest: list[Prompt] = []
        self._folded_steps = 0
        self._reread = 0

    def absorb(self, event: Event) -> None:
        match event:
            case Prompted() if self._brief is None:
                self._brief = self._latest_brief = event.prompt
            case Prompted():
                self.verbatim.append(event.prompt)
                if not event.reminder:
                    self._latest_brief = event.prompt
            case Replied():
                self._reread += sum(map(size, self.verbatim[: self.foldable(VERBATIM_RESULTS)]))
                self.verbatim.append(event.reply)
            case Returned():
                self.verbatim.append(event.result)
            case Folded():
                self._fold(event.count)
            case Summarised():
                self._digest = [Prompt(f"{DIGEST_HEADING}Up to #{self._folded_steps}, in summary:\n{event.summary}")]
                if self._latest_brief and all(m is not self._latest_brief for m in (self._brief, *self.verbatim)):
                    self._digest.append(self._latest_brief)

    @property
    def old_part(self) -> list[Message]:
        return [self._brief, *self._digest] if self._brief else []

    @property
    def messages(self) -> list[Message]:
        return [*self.old_part, *self.verbatim]

    @property
    def digest_size(self) -> int:
        return sum(size(part) for part in self._digest if part is not self._latest_brief)

    def foldable(self, keep: int) -> int:
        """How many of the oldest verbatim messages can go, in whole steps, leaving `keep` results."""
        for position in reversed(range(len(self.verbatim))):
            message = self.verbatim[position]
            keep -= isinstance(message, ToolResult)
            if keep <= 0 and isinstance(message, Reply):
                return position
        return 0

    def worth_folding(self) -> int:
        count = self.foldable(VERBATIM_RESULTS)
        old, tail = sum(map(size, self.verbatim[:count])), sum(map(size, self.verbatim[count:]))
        return count if old >= SMALLEST_FOLD and self._reread >= REWRITE_TO_REREAD * tail else 0

    def _fold(self, count: int) -> None:
        lines = [] if self._digest else [DIGEST_HEADING]
        calls: dict[str, str] = {}
        for message in self.verbatim[:count]:
            match message:
                case Prompt() if message is self._latest_brief:
                    self._digest += [Prompt("\n".join(lines)), message] if lines else [message]
                    lines = []
                case Prompt():
                    lines.append(f"You were told: {_clip(message.text, 600)}")
                case Reply():
                    self._folded_steps += 1
                    calls = {call.id: _gist(call) for call in message.calls}
                    if message.text.strip():
                        lines.append(f"#{self._folded_steps} you said: {_clip(message.text, 400)}")
                case ToolResult():
                    outcome = f" -> {_clip(message.text, 120)}" if len(message.text) <= 120 or message.failed else ""
                    lines.append(f"#{self._folded_steps} {message.name} {calls.get(message.call_id, '')}{outcome}")
        if lines:
            self._digest.append(Prompt("\n".join(lines)))
        del self.verbatim[:count]
        self._reread = 0


def _gist(call: ToolCall) -> str:
    """A call's first argument, which is its path, pattern or command."""
    values = call.parsed() or {}
    return _clip(str(values.get("path") or next(iter(values.values()), "")), 120)


def _clip(text: str, limit: int) -> str:
    return encodable(" ".join(abridged(text, limit, head=1 / 2, gap=" … ").split()))
