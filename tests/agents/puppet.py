"""An ACP agent on the real SDK, which asks a test for each step. `rig` puts its first line and constants before it."""

import asyncio
import json
import os
import subprocess
import time
from multiprocessing.connection import Client
from uuid import uuid4

import acp
from acp import schema


def started(name, title, **more):
    return schema.ToolCallStart(session_update="tool_call", tool_call_id=name, title=title, **more)


class Puppet:
    def on_connect(self, client):
        self.client = client
        self.test = Client(("127.0.0.1", PORT))  # noqa: F821

    async def initialize(self, **_):
        abilities = schema.AgentCapabilities(load_session=LOADS)  # noqa: F821
        return schema.InitializeResponse(protocol_version=VERSION, agent_capabilities=abilities)  # noqa: F821

    async def new_session(self, mcp_servers, **_):
        self.join(*mcp_servers)
        return schema.NewSessionResponse(session_id=uuid4().hex)

    async def load_session(self, session_id, mcp_servers, **_):
        self.join(*mcp_servers)
        replayed = started("old", "echo replayed", kind="execute", status="completed")
        await self.client.session_update(session_id, replayed)

    async def set_session_mode(self, **_):
        pass

    async def cancel(self, **_):
        pass

    async def prompt(self, session_id, prompt, **_):
        self.session = session_id
        news = {"prompt": prompt[0].text, "session": session_id, "tools": self.tools, "environment": dict(os.environ)}
        while True:
            self.test.send(news)
            action, arguments = self.test.recv()
            if action == "stop":
                return {"stopReason": "end_turn", "usage": {"inputTokens": 1000, "outputTokens": 100}} | arguments
            news = {"result": await getattr(self, action)(**arguments)}

    def join(self, server):
        self.server = subprocess.Popen([server.command, *server.args], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "p", "version": "1"})
        self.server.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
        self.tools = [tool["name"] for tool in self.ask("tools/list")["tools"]]

    def ask(self, method, **params):
        message = {"jsonrpc": "2.0", "id": uuid4().hex, "method": method, "params": params}
        self.server.stdin.write(json.dumps(message).encode() + b"\n")
        self.server.stdin.flush()
        return json.loads(self.server.stdout.readline())["result"]

    async def mcp(self, name, arguments):
        return self.ask("tools/call", name=name, arguments=arguments)["content"][0]["text"]

    async def shell(self, command, kind="execute", asks=True):
        name = uuid4().hex
        call = started(name, command, kind=kind, raw_input={"command": command})
        await self.client.session_update(self.session, call)
        if asks:
            kinds = ("allow_always", "allow_once", "reject_once")
            answer = await self.client.request_permission(
                session_id=self.session,
                tool_call=schema.ToolCallUpdate(tool_call_id=name),
                options=[schema.PermissionOption(option_id=kind, name=kind, kind=kind) for kind in kinds],
            )
            if answer.outcome.option_id != "allow_once":
                return "refused"
        output = await self.quietly(command)
        content = [{"type": "content", "content": {"type": "text", "text": output}}]
        ended = schema.ToolCallProgress(
            session_update="tool_call_update", tool_call_id=name, status="completed", content=content
        )
        await self.client.session_update(self.session, ended)
        # A request's answer shows that the client has dealt with all that came before.
        await self.client.request_permission(
            session_id=self.session, tool_call=schema.ToolCallUpdate(tool_call_id=name), options=[]
        )
        return output

    async def quietly(self, command):
        done = subprocess.run(["bash", "-c", f"exec 2>&1; {command}"], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        return done.stdout.decode()

    async def print(self, text, times=1):
        """Past the SDK, which sends nothing malformed."""
        os.set_blocking(1, True)
        print(text.replace("SESSION", self.session) * times, flush=True)
        os.set_blocking(1, False)

    async def spend(self, total, currency="USD"):
        cost = schema.Cost(amount=total, currency=currency)
        update = schema.UsageUpdate(session_update="usage_update", used=5, size=9, cost=cost)
        await self.client.session_update(self.session, update)

    async def fail(self, code):
        raise acp.RequestError(code, "Scripted trouble")

    async def crash(self):
        os.write(2, b"out of memory")
        os._exit(1)

    async def hang(self):
        time.sleep(600)


asyncio.run(acp.run_agent(Puppet(), use_unstable_protocol=True))
