"""Ollama's /api/chat. It refuses a request that would let the real one cut the prompt silently."""

import json

from models.strict.chat import key  # noqa: F401
from models.strict.server import Seen, halves, require

MODEL, BASE, PATH = "qwen3:8b", "", "/api/chat"
PAGES = {
    "/api/tags": {"models": [{"name": MODEL, "model": MODEL}]},
    "/api/show": {
        "model_info": {"general.architecture": "qwen3", "qwen3.context_length": 40960},
        "capabilities": ["completion", "tools", "vision", "thinking"],
    },
}


def error(status, message):
    return {"error": message}


def bad_key(given):
    return 401, error(401, f"unauthorized: {given}")


OVERFLOW = error(400, "the input length exceeds the context length")


def read(path, body, said):
    require(body["options"].get("num_ctx"), "the window is not set")
    require(body.get("truncate") is False and body.get("shift") is False, "the prompt may be cut silently")
    tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in body.get("tools", [])}
    seen = Seen(body, body["model"], "", tools, body["options"].get("num_predict"), caching=False)
    waiting, used = [], set()
    for message in body["messages"]:
        if message["role"] == "system":
            seen.system = message.get("content", "")
            continue
        expected = waiting.pop(0) if waiting else None
        answered = (message.get("tool_name"), message.get("tool_call_id")) if message["role"] == "tool" else None
        require(answered == expected, "results follow their calls, in order")
        if "thinking" in message:
            seen.items.append(("thought", message["thinking"]))
        if "content" in message:
            seen.items.append(("result" if expected else message["role"], message["content"]))
        for image in message.get("images", []):
            seen.add_image(None, image)
        for each in message.get("tool_calls", []):
            call = each["function"]
            require(each.get("id") not in {None, *used}, "Cohere's renderer pairs a result with its call only by id")
            used.add(each["id"])
            require(isinstance(call["arguments"], dict), "a call's arguments are an object")
            seen.items.append(("call", (call["name"], call["arguments"])))
            waiting.append((call["name"], each["id"]))
    require(not waiting, "a call has no result")
    return seen


def events(say, seen):
    def line(delta, **more):
        message = {"role": "assistant", "content": "", **delta}
        return json.dumps({"model": MODEL, "message": message, "done": False, **more}) + "\n"

    deltas = [{"thinking": half} for half in halves(say.thought)] + [{"content": half} for half in halves(say.text)]
    deltas += [
        {"tool_calls": [{"function": {"name": name, "arguments": json.loads(text)}}]} for name, text in say.calls
    ]
    reason = "length" if say.ending == "length" else "stop"
    last = line({}, done=True, done_reason=reason, prompt_eval_count=seen.tokens, eval_count=10)
    return [line(delta) for delta in deltas], [last]
