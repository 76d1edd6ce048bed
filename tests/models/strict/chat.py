"""OpenAI's Chat Completions, with the `reasoning_content` of llama.cpp and vLLM."""

import json
from itertools import pairwise

from models.strict.server import Rejected, Seen, halves, require, sse
from openai.types.chat import ChatCompletionChunk

MODEL, BASE, PATH = "gpt-4o", "/v1", "/v1/chat/completions"
PAGES = {"/v1/models": {"object": "list", "data": [{"id": MODEL, "object": "model", "created": 1, "owned_by": "me"}]}}


def key(headers):
    return headers.get("authorization", "").removeprefix("Bearer ")


def error(status, message, code=None):
    kind = "invalid_request_error" if status < 429 else "server_error" if status > 429 else "requests"
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def bad_key(given):
    return 401, error(401, f"Incorrect API key provided: {given}.", "invalid_api_key")


OVERFLOW = error(400, "Your input exceeds the context window of this model.", "context_length_exceeded")


def add_call(seen, name, arguments):
    try:
        seen.items.append(("call", (name, json.loads(arguments))))
    except ValueError:
        raise Rejected("a call's arguments are not JSON") from None  # llama.cpp and vLLM parse them


def add_image(seen, url):
    seen.add_image(*url.removeprefix("data:").split(";base64,"))


def read(path, body, said):
    require(body["stream"] and body.get("tools") != [], "an empty list of tools")
    tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in body.get("tools", [])}
    seen = Seen(body, body["model"], "", tools, body.get("max_tokens"))
    waiting, used = set(), set()
    roles = [message["role"] for message in body["messages"]]
    require(("user", "user") not in pairwise(roles), "many chat templates want the roles to alternate")
    for message in body["messages"]:
        role, content = message["role"], message.get("content")
        require(content or message.get("tool_calls"), "a message has no content")
        if role == "tool":
            require(message["tool_call_id"] in waiting, "a result answers no call")
            require(isinstance(content, str), "a tool message holds only text")
            waiting.remove(message["tool_call_id"])
            seen.items.append(("result", content))
            continue
        require(not waiting, "a call is not followed by its result")
        if role == "system":
            seen.system = content
            continue
        if thought := message.get("reasoning_content"):
            seen.items.append(("thought", thought))
        for part in [{"text": content}] if isinstance(content, str) else content or []:
            if "text" in part:
                seen.items.append((role, part["text"]))
            else:
                add_image(seen, part["image_url"]["url"])
        for call in message.get("tool_calls", []):
            require(call["id"] not in used and len(call["id"]) <= 40, "a call's id is repeated or too long")
            waiting.add(call["id"])
            used.add(call["id"])
            add_call(seen, **call["function"])
    require(not waiting, "a call is not followed by its result")
    return seen


def events(say, seen):
    def chunk(*choices, **more):
        event = {
            "id": "c1",
            "object": "chat.completion.chunk",
            "created": 1,
            "model": MODEL,
            "choices": choices,
            **more,
        }
        ChatCompletionChunk.model_validate(event)
        return sse(event)

    deltas = [{"role": "assistant"}]
    deltas += [{"reasoning_content": half} for half in halves(say.thought)]
    deltas += [{"content": half} for half in halves(say.text)]
    for index, (name, arguments) in enumerate(say.calls):
        start = {"index": index, "id": say.ids[index], "type": "function", "function": {"name": name, "arguments": ""}}
        rest = [{"index": index, "function": {"arguments": half}} for half in halves(arguments)]
        deltas += [{"tool_calls": [call]} for call in (start, *rest)]
    reason = "length" if say.ending == "length" else "tool_calls" if say.calls else "stop"
    ending = chunk({"index": 0, "delta": {}, "finish_reason": reason})
    closing = [ending.replace(f'"{reason}"', f'"{say.reason or reason}"')]  # other servers have words of their own
    if seen.body.get("stream_options", {}).get("include_usage"):
        usage = {"prompt_tokens": seen.tokens, "completion_tokens": 10, "total_tokens": seen.tokens + 10}
        closing.append(chunk(usage={**usage, "prompt_tokens_details": {"cached_tokens": seen.cached}}))
    return [chunk({"index": 0, "delta": delta}) for delta in deltas], [*closing, "data: [DONE]\n\n"]
