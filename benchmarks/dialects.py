"""A scripted reply in each provider's API. A call is an id, a name and arguments, and None stands for a summary."""

import json
from collections.abc import Callable
from dataclasses import dataclass

SUMMARY = "A summary of the steps so far. " * 60
WRITTEN = 10  # tokens


def _events(events):
    return "".join(f"event: {kind}\ndata: {json.dumps({'type': kind, **rest})}\n\n" for kind, rest in events.items())


def _chat_completion(call, read, streamed):
    message = {"role": "assistant", "content": None if call else SUMMARY}
    if call:
        function = {"name": call[1], "arguments": json.dumps(call[2])}
        message["tool_calls"] = [{"index": 0, "id": call[0], "type": "function", "function": function}]
    choice = {
        "index": 0,
        "delta" if streamed else "message": message,
        "finish_reason": "tool_calls" if call else "stop",
    }
    usage = {"prompt_tokens": read, "completion_tokens": WRITTEN, "total_tokens": read + WRITTEN}
    kind = "chat.completion.chunk" if streamed else "chat.completion"
    whole = {"id": "1", "object": kind, "created": 1, "model": "scripted", "choices": [choice], "usage": usage}
    return f"data: {json.dumps(whole)}\n\ndata: [DONE]\n\n" if streamed else json.dumps(whole)


def _anthropic_message(call, read, streamed):
    block = {"type": "tool_use", "id": call[0], "name": call[1], "input": call[2]}
    usage = {"input_tokens": read, "output_tokens": WRITTEN}
    message = {"id": "1", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "usage": usage}
    if not streamed:
        return json.dumps(message | {"content": [block], "stop_reason": "tool_use"})
    arguments = {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
    return _events(
        {
            "message_start": {"message": message | {"content": []}},
            "content_block_start": {"index": 0, "content_block": block | {"input": {}}},
            "content_block_delta": {"index": 0, "delta": arguments},
            "content_block_stop": {"index": 0},
            "message_delta": {"delta": {"stop_reason": "tool_use"}, "usage": usage},
            "message_stop": {},
        }
    )


def _openai_response(call, read, streamed):
    arguments = json.dumps(call[2])
    item = {"type": "function_call", "id": f"fc_{call[0]}", "call_id": call[0], "name": call[1], "arguments": arguments}
    usage = {"input_tokens": read, "output_tokens": WRITTEN, "total_tokens": read + WRITTEN}
    begun = {"id": "1", "object": "response", "created_at": 1, "model": "gpt-5", "status": "in_progress", "output": []}
    whole = begun | {"status": "completed", "output": [item], "usage": usage}
    if not streamed:
        return json.dumps(whole)
    return _events(
        {
            "response.created": {"response": begun},
            "response.output_item.added": {"output_index": 0, "item": item | {"arguments": ""}},
            "response.function_call_arguments.delta": {"output_index": 0, "item_id": item["id"], "delta": arguments},
            "response.output_item.done": {"output_index": 0, "item": item},
            "response.completed": {"response": whole},
        }
    )


def _gemini_content(call, read, streamed):
    content = {"role": "model", "parts": [{"functionCall": {"name": call[1], "args": call[2]}}]}
    usage = {"promptTokenCount": read, "candidatesTokenCount": WRITTEN, "totalTokenCount": read + WRITTEN}
    whole = json.dumps({"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage})
    return f"data: {whole}\n\n" if streamed else whole


def _ollama_chat(call, read, _streamed):
    message = {"role": "assistant", "content": "" if call else SUMMARY}
    if call:
        message["tool_calls"] = [{"function": {"name": call[1], "arguments": call[2]}}]
    usage = {"prompt_eval_count": read, "eval_count": WRITTEN}
    return json.dumps({"model": "scripted", "message": message, "done": True, "done_reason": "stop", **usage}) + "\n"


@dataclass(frozen=True)
class Dialect:
    model: str
    peer_options: tuple[str, ...]  # that name the same model to mini-swe-agent
    path: str  # a part of the address of its requests
    history: str  # the field of a request that holds the messages
    reply: Callable


DIALECTS = {
    "openai-chat": Dialect("scripted", ("-m", "openai/scripted"), "/chat/completions", "messages", _chat_completion),
    "anthropic": Dialect(
        "claude-sonnet-4-5", ("-m", "anthropic/claude-sonnet-4-5"), "/v1/messages", "messages", _anthropic_message
    ),
    "openai": Dialect(
        "gpt-5", ("-m", "openai/gpt-5", "--model-class", "litellm_response"), "/responses", "input", _openai_response
    ),
    "gemini": Dialect(
        "gemini-2.5-flash", ("-m", "gemini/gemini-2.5-flash"), "enerateContent", "contents", _gemini_content
    ),
    "ollama": Dialect("scripted", ("-m", "ollama_chat/scripted"), "/api/chat", "messages", _ollama_chat),
}
