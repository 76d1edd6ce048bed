"""Pieces together what a CLI tells of its words and calls, and journals them as replies and calls."""

from dataclasses import dataclass

from msgspec import structs

from trivet.agents.acp import calls
from trivet.agents.acp.conversation import Conversation
from trivet.agents.acp.wire import Json, Report, dig
from trivet.agents.agent import Turn
from trivet.records.events import Calling, Replied
from trivet.records.messages import Reply, ToolCall, Usage

NOTHING = Usage(cost_usd=0.0)


@dataclass
class OwnCall:
    report: Report
    call: ToolCall | None = None  # as journalled
    printed: str = ""


class Transcript:
    def __init__(self, talk: Conversation, turn: Turn) -> None:
        self.said = ""  # since the last reply that was journalled
        self.open: dict[str, OwnCall] = {}
        self.ended: set[str] = set()
        self._talk, self._turn = talk, turn
        self._workspace = turn.toolbox.desk.workspace
        self._last_journalled: ToolCall | None = None

    def merge(self, told: Json) -> OwnCall:
        name = str(told.get("toolCallId"))
        own = self.open.setdefault(name, OwnCall(Report(name)))
        own.report = own.report.updated(told)
        own.printed += str(dig(told, "_meta", "terminal_output_delta", "data") or "")
        return own

    def forget(self, report: Report) -> None:
        self.ended.add(report.tool_call_id)
        self.open.pop(report.tool_call_id, None)

    def is_ours(self, report: Report) -> bool:
        return calls.is_ours(report, (tool.name for tool in self._talk.tools))

    def is_acting(self, waiting: OwnCall | None = None) -> bool:
        """Whether a call of its own that may write is under way. `waiting` has yet to be permitted."""
        reports = (own.report for own in self.open.values() if own is not waiting)
        return any(report.may_write and not self.is_ours(report) for report in reports)

    def announce(self, own: OwnCall) -> ToolCall:
        """A result must follow its own call in the journal, so one of several parallel calls may be told twice."""
        call = calls.as_call(own.report, self._workspace.root)
        call = structs.replace(call, arguments=self._talk.home.redact(call.arguments))
        if own.call is None:
            self.reply(call)
        elif own.call is self._last_journalled and calls.subject_of(call) == calls.subject_of(own.call):
            return own.call
        own.call = self._last_journalled = self._workspace.journal.append(Calling(self._talk.thread, call)).call
        return call

    def announce_ours(self, call: ToolCall) -> None:
        """The toolbox journals the call itself."""
        self.reply(call)
        self._last_journalled = call

    def reply(self, *made: ToolCall, usage: Usage = NOTHING) -> None:
        said, self.said = self._talk.home.redact(self._workspace.sandbox.redact(self.said)), ""
        reply = Reply(said, made, usage=usage)
        self._workspace.journal.append(Replied(self._talk.thread, self._turn.role, reply, self._turn.speaker))
