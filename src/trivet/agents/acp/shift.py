"""One stretch of a CLI's work: all that it says and does goes through the journal, approvals and the ledger."""

import json
import time
from uuid import uuid4

import msgspec

from trivet.agents.acp import calls
from trivet.agents.acp.authorship import Authorship
from trivet.agents.acp.cli import Cli
from trivet.agents.acp.conversation import CANCELLED, Conversation
from trivet.agents.acp.link import Heard
from trivet.agents.acp.spending import cost_in, usage_of
from trivet.agents.acp.transcript import OwnCall, Transcript
from trivet.agents.acp.wire import Fault, Json, Report, dig
from trivet.agents.agent import Turn
from trivet.agents.budget import Budget
from trivet.agents.loop import INTERRUPTED, MOST_REFUSED_CLOSINGS, NOT_RUN
from trivet.errors import SetupError, Unverifiable
from trivet.records.events import Requested
from trivet.records.messages import ToolCall, ToolResult, Usage
from trivet.tools.run import guarded
from trivet.tools.tool import Output, Refused

SECONDS_TO_WIND_UP = 30  # after its closing call, in which it reports what it has used


class SentBack(Exception):
    """The CLI must be told something that ACP has no place for within a prompt."""


class Shift:
    def __init__(self, cli: Cli, talk: Conversation, turn: Turn, budget: Budget, owner: Authorship | None) -> None:
        """`owner` is None in a private view, where nothing lasts."""
        self.refusals: list[str] = []  # their reasons, which a permission's answer cannot carry
        self._cli, self._talk, self._turn, self._budget, self._owner = cli, talk, turn, budget, owner
        self._toolbox, self._desk = turn.toolbox, turn.toolbox.desk
        self._journal, self._root = self._desk.workspace.journal, self._desk.workspace.root
        self._transcript = Transcript(talk, turn)
        self._over_since: float | None = None
        self._broken = ""

    @property
    def over(self) -> bool:
        return self._toolbox.closed or len(self._toolbox.refused_closings) >= MOST_REFUSED_CLOSINGS

    def prompt(self, text: str) -> bool:
        """Returns whether the CLI was cut short by a limit of its own."""
        self._insist_on_masks()
        self._budget.check_before_request()
        self._journal.append(Requested(self._desk.thread, self._turn.role, len(text)))
        content = [{"type": "text", "text": text}]
        pending = self._talk.link.request("session/prompt", {"sessionId": self._talk.session, "prompt": content})
        answer: Json = {}
        try:
            for heard in self._talk.until(pending, self._patience, self._watch):
                heard.answer.set_result(self._hear(heard))
            answer = pending.result()
        finally:
            usage = usage_of(answer, self._cli, cost_reported=self._talk.cost > 0)
            if answer or self._transcript.ended:
                self._transcript.reply(usage=usage)
        if self._broken:
            raise Fault(f"Its model's API failed. {self._broken}", code=0)
        if usage.cost_usd is None and self._cli.capped:
            raise SetupError(f"{self._cli.vendor.title} did not say what it spent, so --max-cost cannot hold.")
        return not self.over and self._was_cut_short(answer.get("stopReason"))

    def end(self) -> None:
        """To be called once the CLI is still."""
        self._settle(quick=False)
        for own in self._transcript.open.values():
            if own.call:
                self._toolbox.decline(own.call, INTERRUPTED)
        self._transcript.open.clear()

    def _was_cut_short(self, reason: object) -> bool:
        if reason == "refusal":  # ACP has it forget the prompt, so a reminder would come without the task
            raise Unverifiable(f"{self._cli.vendor.title} refused to go on. Reword the task, or use another agent.")
        if reason == "error" or (reason == "cancelled" and not self.refusals):
            raise Fault(f"Its turn broke off ({reason}).")
        return reason in ("max_tokens", "max_turn_requests")

    def _watch(self) -> None:
        self._talk.masks.look(acted=self._may_have_written())
        if not self._transcript.is_acting():
            self._insist_on_masks()

    def _insist_on_masks(self) -> None:
        if not self.over:
            self._talk.masks.insist()

    def _patience(self) -> float:
        if self.over:
            self._over_since = self._over_since or time.monotonic()
            if (left := self._over_since + SECONDS_TO_WIND_UP - time.monotonic()) <= 0:
                raise Fault("It went on after its turn.")
            return left
        self._budget.check_before_request()
        silence = self._cli.options.longest_silence() + (self._budget.command_timeout() if self._transcript.open else 0)
        return min(silence, self._budget.seconds_left())

    def _hear(self, heard: Heard) -> object:
        match heard.method:
            case "tools/call":
                return self._serve(ToolCall(uuid4().hex, heard.params["name"], json.dumps(heard.params["arguments"])))
            case "tools/list" if not (self._transcript.open or self._transcript.ended):
                self._talk.resident.settle_in()
            case "session/request_permission":
                return self._choose(heard.params["options"], allowed=self._permit(heard.params["toolCall"]))
            case "session/update":
                self._update(heard.params["update"])
                if heard.params.get("sessionId") == self._talk.session:
                    self._pay(cost_in(heard.params["update"]))
        return None

    def _pay(self, total: float | None) -> None:
        if total and total != (before := self._talk.cost):
            spent = total - before if total > before else total  # or it counts afresh
            self._transcript.reply(usage=Usage(cost_usd=spent))
            self._talk.note_cost(total)

    def _choose(self, options: list[object], *, allowed: bool) -> object:
        """A standing yes is given only where the user approves everything anyway."""
        kinds = ["allow_once", *["allow_always"] * (not self._desk.approvals.attended)] if allowed else ["reject_once"]
        fitting = [dig(option, "optionId") for kind in kinds for option in options if dig(option, "kind") == kind]
        if not fitting or (self.over and not allowed):  # the prompt has been cancelled
            return CANCELLED
        return {"outcome": {"outcome": "selected", "optionId": fitting[0]}}

    def _update(self, update: Json) -> None:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self._transcript.said += text
            case {"sessionUpdate": "tool_call" | "tool_call_update", "toolCallId": str(name)}:
                if name not in self._transcript.ended:
                    self._follow(self._transcript.merge(dict(update)))
            case {"_meta": {"codex": {"threadStatus": {"type": "systemError"}}}}:
                # It ends its turn as if all were well.
                self._broken = self._transcript.said or "It gave no reason."

    def _follow(self, own: OwnCall) -> None:
        report = own.report
        ours = self._transcript.is_ours(report)
        if report.ended:
            if not ours:
                self._finish(own, report)
            self._transcript.forget(report)
        elif report.status == "in_progress" and not (ours or own.call):
            self._transcript.announce(own)

    def _permit(self, told: Json) -> bool:
        if told.get("toolCallId") in self._transcript.ended:
            return False
        own = self._transcript.merge(told)
        if self._transcript.is_ours(report := own.report):
            return True
        call = self._transcript.announce(own)
        try:
            if self.over:
                self._talk.link.notify("session/cancel", {"sessionId": self._talk.session})
                raise Refused(NOT_RUN)
            question = calls.question(report, self._root)
            if question and not (question.kind == "network" and self._desk.workspace.sandbox.has_network):
                self._desk.approvals.require(question)
        except Refused as refusal:
            self.refusals.append(str(refusal))
            self._toolbox.decline(call, str(refusal))
            self._transcript.forget(report)
            return False
        self._settle(waiting=own)
        self._insist_on_masks()
        return True

    def _finish(self, own: OwnCall, report: Report) -> None:
        call = self._transcript.announce(own)
        self._talk.home.exchange_login()
        text = self._talk.home.redact(own.printed or report.output)
        failed = report.status == "failed"
        output = Output(text, "It failed." * failed, failed) if report.is_witness else Output("", text, failed)
        if report.may_write:
            self._settle()
            if self._desk.judged_tree:
                output = guarded(self._desk, self._desk.judged_tree, output)
        self._toolbox.record(call, output)
        if output.edited_source:
            self._transcript.forget(report)
            raise SentBack(output.note)

    def _serve(self, call: ToolCall) -> ToolResult:
        self._transcript.announce_ours(call)
        if self.over or call.name not in (tool.name for tool in self._talk.tools):
            return self._toolbox.decline(call, NOT_RUN if self.over else f"There is no tool named {call.name!r}.")
        self._settle()
        self._insist_on_masks()
        # The CLI may have edited source in a call that it did not tell of.
        if self._desk.judged_tree and (seen := guarded(self._desk, self._desk.judged_tree, Output(""))).edited_source:
            self._toolbox.record(call, seen)
            raise SentBack(seen.note)
        result = self._toolbox.call(call)
        if self._desk.judged_tree and self._desk.view.shell is not self._talk.shell:
            raise SentBack(result.text)  # the call edited source, and the CLI has gone with its view
        if self._toolbox.has_effects(call):
            self._talk.masks.look(acted=self._owner is not None)
        self._talk.shell.resume()  # a tool that acts in the real folder ends by pausing its session
        if self._owner:
            self._owner.claim()
        return msgspec.structs.replace(result, text=f"{result.text} Stop here.") if self.over else result

    def _settle(self, waiting: OwnCall | None = None, *, quick: bool = True) -> None:
        self._talk.masks.look(acted=self._may_have_written(waiting))
        if self._owner:
            self._owner.settle(acted=self._transcript.is_acting(waiting), quick=quick)

    def _may_have_written(self, waiting: OwnCall | None = None) -> bool:
        return self._owner is not None and self._transcript.is_acting(waiting)
