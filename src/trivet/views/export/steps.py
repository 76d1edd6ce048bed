"""One conversation as ATIF's steps, in which a reply, its calls and their results are one."""

from collections import deque
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec

from trivet.records import events as ev
from trivet.records.messages import ToolCall, Usage

Step = dict[str, Any]


def step_of(event: ev.Event, source: str, message: str) -> Step:
    return {"timestamp": datetime.fromtimestamp(event.time, UTC).isoformat(), "source": source, "message": message}


def conversation(events: Iterable[ev.Event]) -> Iterator[Step]:
    """An agent CLI may answer a call after later replies, so a step is held until its results are in."""
    held: deque[Step] = deque()
    unanswered: dict[str, Step] = {}  # by the id of a call
    for event in events:
        match event:
            case ev.TurnStarted():
                unanswered.clear()
                held.append(step_of(event, "system", event.system))
            case ev.Prompted():
                held.append(step_of(event, "user", event.prompt.with_files()))
            case ev.Replied():
                held.append(_reply(event))
                unanswered |= {call.id: held[-1] for call in event.reply.calls}
            case ev.Calling(call=call) if step := unanswered.get(call.id):  # a CLI may give the arguments only now
                step["tool_calls"] = [_call(call) if c["tool_call_id"] == call.id else c for c in step["tool_calls"]]
            case ev.Returned(result=result):
                if not (step := unanswered.pop(result.call_id, None)):
                    held.append(step_of(event, "system", f"A further result of {result.name}"))
                answer = {"source_call_id": step and result.call_id, "content": result.text}
                results = (step or held[-1]).setdefault("observation", {"results": []})["results"]
                results.append(answer | {"extra": {"failed": result.failed}})
            case ev.Folded():
                held.append(step_of(event, "system", f"The oldest {event.count} messages shrank to a line each."))
            case ev.Summarised():
                held.append(step_of(event, "system", f"A summary replaced the shrunken messages:\n{event.summary}"))
        while held and not any(step is held[0] for step in unanswered.values()):
            yield held.popleft()
    yield from held


def _reply(event: ev.Replied) -> Step:
    reply = event.reply
    thought = "\n".join(piece.thought for piece in reply.echo.pieces) if reply.echo else None
    parts = {
        "reasoning_content": thought,
        "tool_calls": [_call(call) for call in reply.calls],
        "metrics": _metrics(reply.usage),
        "llm_call_count": reply.usage.requests,
    }
    return step_of(event, "agent", reply.text) | {name: part for name, part in parts.items() if part}


def _metrics(usage: Usage) -> dict[str, float]:
    """An agent CLI tells of tokens and cost apart from its replies, or not at all. What is unknown is not 0."""
    tokens = {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "cached_tokens": usage.cached_tokens,
    }
    return {
        **(tokens if any(tokens.values()) else {}),
        **({} if usage.cost_usd is None else {"cost_usd": usage.cost_usd}),
    }


def _call(call: ToolCall) -> dict[str, object]:
    named: dict[str, object] = {"tool_call_id": call.id, "function_name": call.name}
    try:
        return named | {"arguments": msgspec.json.decode(call.arguments, type=dict[str, object])}
    except (msgspec.DecodeError, RecursionError):
        return named | {"arguments": {}, "extra": {"raw_arguments": call.arguments}}
