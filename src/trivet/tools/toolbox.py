"""The one path that every call takes: journal, arguments, approval, execution, journal."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from trivet.records.events import Calling, Returned
from trivet.records.messages import ToolCall, ToolResult
from trivet.text import abridged, encodable
from trivet.tools.arguments import parse_arguments
from trivet.tools.desk import Desk
from trivet.tools.tool import Form, Output, Refused, Tool, describe

OVERFLOW = "\n[{:,} characters left out; recall finds text in them]\n"

# The calls that end a turn, each with the function that takes it or raises Refused.
Closers = Mapping[type[Form], Callable[[Any], object]]


class Toolbox:
    def __init__(self, desk: Desk, tools: Sequence[type[Tool]], closers: Closers) -> None:
        self.desk = desk
        self.closed = False
        self.refused_closings: list[str] = []
        self._closers = closers
        self._forms = {form.name: form for form in (*tools, *closers)}
        self.specs = [describe(form) for form in self._forms.values()]

    def has_effects(self, call: ToolCall) -> bool:
        return getattr(self._forms.get(call.name), "has_effects", False)

    def call(self, call: ToolCall) -> ToolResult:
        self.desk.workspace.journal.append(Calling(self.desk.thread, call))
        try:
            return self.record(call, self._run(call))
        except (Refused, OSError) as error:
            reason = f"{call.name} failed: {error.strerror}." if isinstance(error, OSError) else str(error)
            if self._forms.get(call.name) in self._closers:
                self.refused_closings.append(reason)
            return self.decline(call, reason)

    def decline(self, call: ToolCall, reason: str) -> ToolResult:
        return self.record(call, Output("", reason, failed=True))

    def _run(self, call: ToolCall) -> Output:
        if (form := self._forms.get(call.name)) is None:
            raise Refused(f"You have no tool named {call.name!r}. Yours are: {', '.join(self._forms)}.")
        arguments = parse_arguments(form, call.arguments)
        if isinstance(arguments, Tool):
            return arguments.run(self.desk)
        self._closers[form](arguments)
        self.closed = True
        return Output("", "Received.")

    def record(self, call: ToolCall, output: Output) -> ToolResult:
        workspace = self.desk.workspace
        text, note = (encodable(workspace.sandbox.redact(part)) for part in output[:2])
        overflow = None
        if len(text) > self.desk.output_limit:
            overflow = f"output-{secrets.token_hex(6)}.txt"
            (workspace.journal.folder / overflow).write_bytes(text.encode())
            text = abridged(text, self.desk.output_limit, gap=OVERFLOW)
        quotable = text.removesuffix("\n")
        whole = f"{quotable}\n[{note}]" if text and note else text or note
        result = ToolResult(call.id, call.name, whole, output.failed, output.images)
        workspace.journal.append(
            Returned(self.desk.thread, result, len(quotable), overflow, output.wrote, output.edited_source)
        )
        return result
