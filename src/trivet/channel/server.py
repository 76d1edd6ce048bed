"""The channel as an MCP server on stdio."""

import io
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import anyio
import anyio.to_thread
import msgspec
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from trivet.channel.channel import Channel
from trivet.channel.messages import encode
from trivet.channel.tools import READ_ONLY, TOOLS, Caller, Send, Tool
from trivet.channel.waking import keep_waking_codex
from trivet.errors import SetupError
from trivet.inputs import MB, check_size

RETRY_SECONDS = 5
LONGEST_REQUEST = 64 * MB  # far above any message, since no id can be read from it to answer to
# The TypeScript SDK drops a server whose reply passes 10 MiB. A result's copy as text can be twice its size.
COPIED_BYTES = 3 << 20
NOT_COPIED = "This result is too large to repeat as text. Read its structured content, or use `trivet channel`."
INSTRUCTIONS = (
    "You are {name} on a durable log that you share with other agents and people. "
    "The cycle: receive, act, send, acknowledge, and receive again with a wait."
)


class _Requests(io.TextIOWrapper):
    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        line = super().readline(LONGEST_REQUEST + 1)
        check_size(len(line), LONGEST_REQUEST, "A request over MCP", "Send the path of a file.")
        return line


class ChannelServer:
    def __init__(
        self, open_channel: Callable[[], Channel], name: str, max_wait: float, *, wakes_codex: bool = False
    ) -> None:
        self._open_channel, self._name, self._max_wait = open_channel, name, max_wait
        self._wakes_codex, self._codex_thread = wakes_codex, ""
        self._idle: list[Channel] = []  # a handle for each call in progress, so that a wait holds up no other call
        self._sends = anyio.CapacityLimiter(1)  # or sends that a client makes at once would overtake each other

    def serve(self) -> None:
        with self._open_channel() as channel, channel.claim(self._name, "MCP server"):
            if channel.address.url:
                threading.Thread(target=self._keep_in_step, daemon=True).start()
            anyio.run(self._serve)
            for handle in self._idle:
                handle.close()

    async def _serve(self) -> None:
        server: Server[Any] = Server(
            "trivet",
            version=version("trivet"),
            instructions=INSTRUCTIONS.format(name=self._name),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        stdin = _Requests(io.BufferedReader(io.FileIO(os.dup(0))), "utf-8", "replace")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # or a child process could swallow requests
        try:
            async with stdio_server(anyio.wrap_file(stdin)) as (requests, replies):
                await server.run(requests, replies, server.create_initialization_options())
        except* SetupError as refusals:
            raise refusals.exceptions[0] from None

    async def _list_tools(self, *_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[self._describe(name, tool) for name, tool in TOOLS.items()])

    async def _call_tool(self, _: object, request: types.CallToolRequestParams) -> types.CallToolResult:
        if self._wakes_codex and (thread := (request.meta or {}).get("threadId")):
            self._follow_codex(str(thread))
        if request.name not in TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"there is no such tool. The tools: {', '.join(TOOLS)}.")
        gone = threading.Event()
        try:
            tool = msgspec.convert(request.arguments or {}, TOOLS[request.name], strict=False)
            limiter = self._sends if isinstance(tool, Send) else None
            # An abandoned wait ends by itself, and has consumed nothing.
            result = await anyio.to_thread.run_sync(self._run, tool, gone, abandon_on_cancel=True, limiter=limiter)
        except (SetupError, msgspec.ValidationError) as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        finally:
            gone.set()
        copy = encode(result)
        text = types.TextContent(text=copy.decode() if len(copy) <= COPIED_BYTES else NOT_COPIED)
        return types.CallToolResult(content=[text], structured_content=msgspec.to_builtins(result))

    def _follow_codex(self, thread: str) -> None:
        earlier, self._codex_thread = self._codex_thread, thread
        if not earlier:
            arguments = self._open_channel, self._name, lambda: self._codex_thread
            threading.Thread(target=keep_waking_codex, args=arguments, daemon=True).start()

    def _run(self, tool: Tool, gone: threading.Event) -> msgspec.Struct:
        try:
            channel = self._idle.pop()
        except IndexError:
            channel = self._open_channel()
        try:
            return tool.run(Caller(channel, self._name, self._max_wait, gone))
        finally:
            self._idle.append(channel)

    def _keep_in_step(self) -> None:
        """Deliver what was sent during an outage, even while the agent makes no call. Its own calls report errors."""
        while True:
            with suppress(SetupError), self._open_channel() as channel:
                channel.keep_in_step()
            time.sleep(RETRY_SECONDS)

    def _describe(self, name: str, tool: type[Tool]) -> types.Tool:
        def fill(text: str) -> str:
            return " ".join(text.format(name=self._name, max_wait=f"{self._max_wait:g}").split())

        schema = msgspec.json.schema(tool)["$defs"][tool.__name__]
        # Null is accepted, since models send it, but not advertised: several vendors' APIs refuse `anyOf`.
        properties = {
            argument: {**field.get("anyOf", [field])[0], "description": fill(field["description"])}
            for argument, field in schema["properties"].items()
        }
        return types.Tool(
            name=name,
            description=fill(schema["description"]),
            input_schema={"type": "object", "properties": properties, "required": schema["required"]},
            annotations=types.ToolAnnotations(read_only_hint=name in READ_ONLY, destructive_hint=False),
        )
