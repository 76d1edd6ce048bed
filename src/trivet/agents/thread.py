"""One conversation with a model: each request, within the model's window and the run's budget."""

import time
from collections.abc import Sequence
from importlib import resources

from trivet.agents.agent import Turn
from trivet.agents.budget import Budget
from trivet.agents.context import LONGEST_DIGEST, VERBATIM_RESULTS, Context
from trivet.log.journal import Journal
from trivet.models.history import size
from trivet.models.model import ContextOverflow, Model, Request, ToolSpec
from trivet.records.events import (
    Calling,
    Folded,
    Prompted,
    Replied,
    Requested,
    Spoken,
    Summarised,
    TurnStarted,
    Waiting,
)
from trivet.records.messages import Message, Prompt, Reply, ToolCall, ToolResult

USABLE_SHARE = 0.8  # of the window; the rest is for the reply
SHORTEST_SUMMARISED = 4_000  # characters; a summary of less would free nothing


class Thread:
    def __init__(self, name: str, model: Model, journal: Journal, budget: Budget) -> None:
        self.name = name
        self.context = Context()
        self.turn: str | None = None  # the latest to have been given its prompt
        self.last_begun: str | None = None  # the id of a call
        self._model, self._journal, self._budget = model, journal, budget
        self._starting: str | None = None
        self._characters_a_token = 3.5
        for event in journal.spoken(name):
            self.absorb(event)

    def absorb(self, event: Spoken) -> None:
        if event.thread != self.name:
            return
        self.context.absorb(event)
        match event:
            case TurnStarted():
                self._starting = event.turn
            case Prompted(reminder=False):
                self.turn = self._starting
            case Replied():
                self.last_begun = None  # some servers use one id for every call
            case Calling():
                self.last_begun = event.call.id

    @property
    def ends_with_prose(self) -> bool:
        return any(isinstance(last, Reply) and not last.calls for last in self.context.verbatim[-1:])

    def unanswered(self) -> list[ToolCall]:
        """The calls of the last reply that have no result yet."""
        answered = set()
        for message in reversed(self.context.verbatim):
            if isinstance(message, Reply):
                return [call for call in message.calls if call.id not in answered]
            if isinstance(message, ToolResult):
                answered.add(message.call_id)
        return []

    def ask(self, turn: Turn) -> Reply:
        fixed = len(turn.system) + sum(spec.size for spec in turn.toolbox.specs)
        if count := self.context.worth_folding():
            self._journal.append(Folded(self.name, count))
        if self.context.digest_size > LONGEST_DIGEST:
            self._summarise(turn)
        while True:
            characters = fixed + sum(map(size, self.context.messages))
            too_long = characters > USABLE_SHARE * self._model.window * self._characters_a_token
            if too_long and self._shrink(turn):
                continue
            try:
                reply = self._complete(turn, self.context.messages, turn.toolbox.specs, characters)
            except ContextOverflow:
                if not (self._shrink(turn) or self._fold_the_last_step()):
                    raise
                continue
            if reply.usage.input_tokens:
                self._characters_a_token = min(4.0, max(1.0, characters / reply.usage.input_tokens))
            return self._journal.append(Replied(self.name, turn.role, reply, turn.speaker)).reply

    def _shrink(self, turn: Turn) -> bool:
        """Give up the least that frees some room. False when nothing is left to give up."""
        counts = (self.context.foldable(keep) for keep in (VERBATIM_RESULTS, VERBATIM_RESULTS // 2, 1))
        if count := next(filter(None, counts), 0):
            self._journal.append(Folded(self.name, count))
        elif self.context.digest_size > SHORTEST_SUMMARISED:
            self._summarise(turn)
        else:
            return False
        return True

    def _fold_the_last_step(self) -> bool:
        """One reply of many calls can fill the window alone. Only the provider's refusal is reason to hide it."""
        if count := len(self.context.verbatim):
            self._journal.append(Folded(self.name, count))
        return bool(count)

    def _summarise(self, turn: Turn) -> None:
        request = Prompt(resources.files("trivet.agents").joinpath("summarise.md").read_text(encoding="utf-8"))
        messages = [*self.context.old_part, request]
        reply = self._complete(turn, messages, (), sum(map(size, messages)))
        self._journal.append(Summarised(self.name, reply.text[: SHORTEST_SUMMARISED - 200], reply.usage))

    def _complete(self, turn: Turn, messages: Sequence[Message], tools: Sequence[ToolSpec], characters: int) -> Reply:
        self._budget.check_before_request()
        self._journal.append(Requested(self.name, turn.role, characters))

        def on_wait(seconds: float, reason: str) -> None:
            self._journal.append(Waiting(seconds, reason))

        deadline = time.monotonic() + self._budget.seconds_left()
        replies = self._journal.tally.replies[turn.speaker or turn.role]
        return self._model.complete(Request(turn.system, messages, tools, deadline, on_wait, turn.role, replies))
