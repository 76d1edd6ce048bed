"""An agent CLI in a role. A thread is one conversation with it, which outlasts its crashes and trivet's."""

import shutil
import time

from trivet.agents.acp.authorship import Authorship, take_back_hooks
from trivet.agents.acp.cli import Cli
from trivet.agents.acp.conversation import FOLDER, Conversation
from trivet.agents.acp.masks import Unmasked
from trivet.agents.acp.shift import SentBack, Shift
from trivet.agents.acp.wire import SERVER, Fault
from trivet.agents.agent import Turn
from trivet.agents.budget import Budget
from trivet.agents.context import LONGEST_DIGEST, Context
from trivet.agents.loop import MOST_REFUSED_CLOSINGS
from trivet.errors import LimitReached, SetupError, Unverifiable
from trivet.log.journal import Journal
from trivet.records.events import Ended, Event, Folded, Noted, Prompted, TurnStarted, Waiting
from trivet.records.messages import Prompt

ITS_OWN_TOOLS = frozenset({"read", "search", "run", "write", "edit"})
SECONDS_TO_START = 120
FIRST_QUOTA_WAIT, LONGEST_QUOTA_WAIT = 30, 900  # seconds

TOOLS = f"Besides any tools of your own, you have these on the MCP server `{SERVER}`: "
FOR_EVIDENCE = "Use that `run` for any command that you will quote: the record of your own shell can lack some output."
HAS_NETWORK = "{title} needs the network, so its own commands have it too, and can read its login."
MASKED_ANEW = "{title} was started again, to hide {path} from it."
MOST_MASKINGS = 8  # in one turn
GO_ON = "You were cut short by a limit of your own. Go on, in smaller steps."
MOST_CUTS = 4  # in one turn
RESTARTED = "You were stopped during this turn, perhaps in the middle of a call. See how things stand, and go on."


class CliAgent:
    def __init__(self, cli: Cli, journal: Journal, budget: Budget, task: str) -> None:
        self._cli, self._journal, self._budget, self._task = cli, journal, budget, task
        self._talk: Conversation | None = None
        self._latest_turns: dict[str, str] = {}  # by thread: the last to have been given its prompt
        self._starting = ""
        self._has_started = self._has_built = False
        self._notes: set[str] = set()
        for event in journal:
            self._absorb(event)
        journal.listeners += [self._absorb, self._close_at_the_end]

    def take_turn(self, turn: Turn) -> None:
        thread = turn.toolbox.desk.thread
        has_past = thread in self._latest_turns
        news = RESTARTED if self._latest_turns.get(thread) == turn.name else ""
        if not news:
            self._journal.append(TurnStarted(thread, turn.role, turn.name, turn.system))
            self._journal.append(Prompted(thread, turn.prompt))
        faults = quota_waits = edits = maskings = 0
        while True:
            try:
                return self._work(turn, news, has_past=has_past or bool(news))
            except SentBack as note:
                if (edits := edits + 1) == MOST_REFUSED_CLOSINGS:
                    raise Unverifiable(f"The {turn.role} kept editing the source that it was to judge.") from None
                news = str(note)
            except Unmasked as path:
                news, title = RESTARTED, self._cli.vendor.title
                if (maskings := maskings + 1) > MOST_MASKINGS:
                    raise Unverifiable(
                        f"Files that {title} must not read keep being made or replaced, most lately {path}. "
                        "Stop whatever writes them, then: trivet resume"
                    ) from None
                self._journal.append(Noted(MASKED_ANEW.format(title=title, path=path)))
            except Fault as fault:
                self._budget.check_time()
                news, title = RESTARTED, self._cli.vendor.title
                if fault.out_of_quota:
                    seconds = min(FIRST_QUOTA_WAIT << quota_waits, LONGEST_QUOTA_WAIT)
                    self._wait(seconds, f"{title} is out of quota. {fault}")
                    quota_waits += 1
                    continue
                cure = f"See that `{' '.join(self._cli.vendor.command)}` works, then: trivet resume"
                if faults and not self._has_started:
                    raise SetupError(f"{title} does not start. {fault} {cure}") from None
                if faults == self._cli.options.retries:
                    raise Unverifiable(f"{title} failed as {turn.role}. {fault} {cure}") from None
                self._wait(2**faults - 1, f"{title} is started again. {fault}")
                faults += 1

    def _work(self, turn: Turn, news: str, *, has_past: bool) -> None:
        """Whatever ends this but a finished turn also ends the CLI's process."""
        workspace = turn.toolbox.desk.workspace
        builds = any(spec.name == "write" for spec in turn.toolbox.specs)
        start = workspace.sync()
        talk = self._conversation(turn, builds=builds)
        owner = None
        if builds or not workspace.sandbox.layered:
            owner = Authorship(workspace, turn.role, talk.resident, asks_first=self._cli.vendor.asks_first)
            owner.claim()
        shift = Shift(self._cli, talk, turn, self._budget, owner)
        stays = False
        try:
            talk.home.exchange_login()
            talk.resident.wake()
            if not talk.session:
                talk.open(self._patience)
                self._has_started = True
            self._converse(turn, shift, self._opening(turn, talk, news, has_past=has_past))
            stays = builds
        except Fault as fault:
            if fault.code is None:
                fault.args = (f"{fault} {talk.resident.last_words()}".strip(),)
            fault.args = (talk.home.redact(workspace.sandbox.redact(str(fault))),)
            if shift.over:
                return
            if fault.logged_out:
                raise SetupError(f"{self._cli.vendor.title} is not logged in. {talk.home.how_to_log_in}") from None
            raise
        finally:
            (talk.resident.rest if stays else talk.resident.end)()
            shift.end()
            if owner:
                owner.release()
            talk.home.exchange_login()
            if not stays:
                self._close()
            if builds:
                take_back_hooks(workspace, self._task, start if self._has_built else None)
                self._has_built = True

    def _converse(self, turn: Turn, shift: Shift, text: str) -> None:
        reminders = cuts = 0
        while True:
            while shift.prompt(text):
                if (cuts := cuts + 1) > MOST_CUTS:
                    raise Unverifiable(f"{self._cli.vendor.title} keeps hitting its own limit on tokens or requests.")
                text = self._remind(turn, GO_ON)
            if shift.over:
                return
            refused = " ".join(dict.fromkeys(shift.refusals)) if reminders < MOST_REFUSED_CLOSINGS else ""
            shift.refusals.clear()
            if not (text := refused or turn.remind(reminders) or ""):
                return
            reminders += 1
            self._remind(turn, text)

    def _remind(self, turn: Turn, text: str) -> str:
        self._journal.append(Prompted(turn.toolbox.desk.thread, Prompt(text), reminder=True))
        return text

    def _conversation(self, turn: Turn, *, builds: bool) -> Conversation:
        desk = turn.toolbox.desk
        needed = {*self._cli.vendor.lacks}
        if self._cli.has_env_file or any(spec.name == "browser" for spec in turn.toolbox.specs):
            needed.add("run")  # only its commands get the secret variables, and can reach the app
        if self._cli.vendor.clips_output and not builds:
            needed.add("run")
        tools = [spec for spec in turn.toolbox.specs if spec.name not in ITS_OWN_TOOLS - needed]
        talk = self._talk
        if talk and not ((talk.thread, talk.tools) == (desk.thread, tools) and talk.masks.hold_for_another_turn()):
            self._close()
        if not desk.workspace.sandbox.has_network:
            self._note_once(HAS_NETWORK.format(title=self._cli.vendor.title))
        self._talk = self._talk or Conversation(self._cli, desk, tools, builds=builds)
        self._note_once(self._talk.home.left_out)
        return self._talk

    def _note_once(self, text: str) -> None:
        if text and text not in self._notes:
            self._journal.append(Noted(text))

    def _opening(self, turn: Turn, talk: Conversation, news: str, *, has_past: bool) -> str:
        parts = []
        if talk.system != turn.system:
            names = [tool.name for tool in talk.tools]
            parts += [turn.system, TOOLS + ", ".join(names) + "."]
            if self._cli.vendor.clips_output and {"run", "submit_verdict"} <= {*names}:
                parts.append(FOR_EVIDENCE)
        parts.append(self._recap(talk.thread) if has_past and not talk.remembers else turn.prompt.with_files())
        talk.system, talk.remembers = turn.system, True
        if news:
            self._remind(turn, news)
        return "\n\n".join(filter(None, [*parts, news]))

    def _recap(self, thread: str) -> str:
        """For a CLI that could not load its conversation: the first and latest prompts, and a line for each step."""
        context = Context()
        for event in self._journal.spoken(thread):
            context.absorb(event)
        briefs = {id(message) for message in context.messages}
        context.absorb(Folded(thread, len(context.verbatim)))
        parts = (part for part in context.old_part if isinstance(part, Prompt))
        return "\n\n".join(part.with_files() if id(part) in briefs else part.text[-LONGEST_DIGEST:] for part in parts)

    def _patience(self) -> float:
        return min(max(self._cli.options.longest_silence(), SECONDS_TO_START), self._budget.seconds_left())

    def _wait(self, seconds: float, reason: str) -> None:
        if seconds >= self._budget.seconds_left():
            raise LimitReached(f"{reason} The limit on time is too near to wait. Later: trivet resume --max-time 8h")
        self._journal.append(Waiting(seconds, reason))
        time.sleep(seconds)

    def _absorb(self, event: Event) -> None:
        if isinstance(event, TurnStarted):
            self._starting = event.turn
        elif isinstance(event, Prompted) and not event.reminder:
            self._latest_turns[event.thread] = self._starting
        elif isinstance(event, Noted):
            self._notes.add(event.text)

    def _close_at_the_end(self, event: Event) -> None:
        if isinstance(event, Ended):
            self._close()
            if not event.resumable:
                shutil.rmtree(self._journal.folder / FOLDER, ignore_errors=True)

    def _close(self) -> None:
        talk, self._talk = self._talk, None
        if talk:
            talk.close()
