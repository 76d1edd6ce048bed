"""The agent loop that serves every role: ask the model, run its calls, repeat."""

from collections import deque

from trivet.agents.agent import Turn
from trivet.agents.budget import Budget
from trivet.agents.thread import Thread
from trivet.errors import Unverifiable
from trivet.log.journal import Journal
from trivet.models.model import Model
from trivet.records.events import Event, Prompted, Spoken, TurnStarted
from trivet.records.messages import Prompt, Reply

MOST_REFUSED_CLOSINGS = 4
MOST_USELESS_REPLIES = 4  # in a row: empty, or cut off
NUDGE_AT_REPEAT, END_AT_REPEAT = 3, 5
LONGEST_CYCLE = 3  # steps

CUT_OFF = "Your reply was cut off at the output limit, so nothing in it was run. Be briefer, or take a smaller step."
EMPTY = "Your reply was empty. Go on by calling a tool."
GOING_IN_CIRCLES = (
    "You are repeating the same calls and getting the same results. Do something different, or end your turn."
)
INTERRUPTED = "trivet was stopped during this call, so it may have run in part. Check its effect before you repeat it."
NOT_RUN = "Not run: the turn had ended."


class ModelAgent:
    def __init__(self, model: Model, journal: Journal, budget: Budget) -> None:
        self._model, self._journal, self._budget = model, journal, budget
        self._thread: Thread | None = None
        journal.listeners.append(self._follow)

    def _follow(self, event: Event) -> None:
        if self._thread and isinstance(event, Spoken):
            self._thread.absorb(event)

    def take_turn(self, turn: Turn) -> None:
        toolbox = turn.toolbox
        toolbox.desk.output_limit = min(toolbox.desk.output_limit, self._model.window // 2)
        thread = self._enter(turn)
        steps: deque[object] = deque(maxlen=LONGEST_CYCLE * END_AT_REPEAT)
        useless = reminders = 0
        # A stopped run may have left prose unanswered, and no request may end with the model's own words.
        if thread.ends_with_prose:
            if not (reminder := turn.remind(reminders)):
                return
            self._remind(thread, reminder)
            reminders += 1
        while not toolbox.closed and len(toolbox.refused_closings) < MOST_REFUSED_CLOSINGS:
            reply = thread.ask(turn)
            useless = useless + 1 if _is_useless(reply) else 0
            if useless:
                self._reject(turn, thread, reply)
                if useless == MOST_USELESS_REPLIES:
                    raise Unverifiable(f"The {turn.role}'s model gave {useless} empty or cut-off replies in a row.")
            elif reply.calls:
                steps.append(self._run_calls(turn, thread))
                repeats = _repeats(list(steps))
                if repeats >= END_AT_REPEAT:
                    return
                if repeats == NUDGE_AT_REPEAT and not toolbox.closed and _repeats(list(steps)[:-1]) < repeats:
                    self._remind(thread, GOING_IN_CIRCLES)
            elif reminder := turn.remind(reminders):
                self._remind(thread, reminder)
                reminders += 1
            else:
                return

    def _enter(self, turn: Turn) -> Thread:
        """Start the turn, or pick it up where a stopped run left it."""
        name = turn.toolbox.desk.thread
        if self._thread is None or self._thread.name != name:
            self._thread = Thread(name, self._model, self._journal, self._budget)
        thread = self._thread
        if thread.turn == turn.name:
            self._run_calls(turn, thread)
            return thread
        for call in thread.unanswered():
            turn.toolbox.decline(call, NOT_RUN)
        self._journal.append(TurnStarted(name, turn.role, turn.name, turn.system))
        self._journal.append(Prompted(name, turn.prompt))
        return thread

    def _run_calls(self, turn: Turn, thread: Thread) -> object:
        """Answer the open calls in order. Returns what tells this step from another."""
        toolbox = turn.toolbox
        step = []
        for call in thread.unanswered():
            if toolbox.closed:
                result = toolbox.decline(call, NOT_RUN)
            elif call.id == thread.last_begun and toolbox.has_effects(call):
                result = toolbox.decline(call, INTERRUPTED)
            else:
                result = toolbox.call(call)
            step.append((call.name, call.arguments, result.text))
        # The same command with the same output is no repeat while it keeps changing files.
        return step, toolbox.desk.workspace.history.last

    def _reject(self, turn: Turn, thread: Thread, reply: Reply) -> None:
        for call in reply.calls:
            turn.toolbox.decline(call, CUT_OFF)
        if not reply.calls:
            self._remind(thread, CUT_OFF if reply.stop == "length" else EMPTY)

    def _remind(self, thread: Thread, text: str) -> None:
        self._journal.append(Prompted(thread.name, Prompt(text), reminder=True))


def _is_useless(reply: Reply) -> bool:
    return reply.stop == "length" or not (reply.calls or reply.text.strip())


def _repeats(steps: list[object]) -> int:
    """How many times in a row the newest step, or cycle of steps, has come."""
    return max(
        times
        for length in range(1, LONGEST_CYCLE + 1)
        for times in range(1, END_AT_REPEAT + 1)
        if times == 1 or (len(steps) >= length * times and steps[-length * times :] == steps[-length:] * times)
    )
