import json
import time

from trials.channel_kit import McpClient


def test_an_agent_learns_the_protocol_and_follows_it(machine, team):
    with McpClient(machine, "cy") as cy:
        tools = {tool["name"]: tool for tool in cy.ask("tools/list")["tools"]}
        assert list(tools) == ["send", "receive", "acknowledge", "replay", "status"]
        assert "as cy" in tools["send"]["description"]
        assert tools["send"]["inputSchema"]["required"] == ["text"]
        assert "up to 50" in tools["receive"]["inputSchema"]["properties"]["wait"]["description"]
        assert "anyOf" not in json.dumps(tools)
        assert {"name": "cy", "unread": 0} in cy.call("status")["members"]

        asked = team.send("ann", "null", to="cy").id
        reply = cy.ask("tools/call", name="receive", arguments={"wait": "1", "limit": None})
        assert json.loads(reply["content"][0]["text"]) == reply["structuredContent"]
        assert cy.call("acknowledge", id=reply["structuredContent"]["messages"][0]["id"]) == {"acknowledged": 1}
        sent = cy.call("send", text='{"a": 1}', to=None, key="123")
        assert [message["id"] for message in cy.call("replay", after=asked, query='{"a"')["messages"]] == [sent["id"]]

        for tool, arguments, cause in [
            ("send", {"text": "hi", "to": "bbo"}, "ann, bob, cy"),
            ("send", {"text": "hi", "recipient": "bob"}, "recipient"),
            ("send", {"text": "hi", "receipt": {"result": "passed"}}, "receipt"),
            ("send", {}, "text"),
            ("receive", {"limit": -1}, "1 or more"),
        ]:
            refusal = cy.ask("tools/call", name=tool, arguments=arguments)
            assert refusal["isError"]
            assert cause in refusal["content"][0]["text"]
        cy.tell("tools/call", "unknown", name="shout")
        error = json.loads(cy.process.stdout.readline())["error"]
        assert (error["code"], "send, receive" in error["message"]) == (-32602, True)
    assert len(team.replay().messages) == 2


def test_a_wait_is_capped_and_sends_made_at_once_keep_their_order(machine, team):
    with McpClient(machine, "bob", "--max-wait", "0.1") as bob:
        assert bob.call("receive", wait=100_000) == {"messages": []}
        for number in range(100):
            bob.tell("tools/call", f"send {number}", name="send", arguments={"text": str(number)})
        bob.call("send", text="100")
    assert [message.text for message in team.replay().messages] == [str(number) for number in range(101)]


def test_an_abandoned_wait_loses_nothing_and_holds_up_nothing(machine, team):
    with McpClient(machine, "bob") as bob:
        bob.tell("tools/call", "abandoned", name="receive", arguments={"wait": 50})
        bob.call("send", text="while waiting")
        bob.tell("notifications/cancelled", requestId="abandoned")
        bob.call("status")
        team.send("ann", "after you gave up")
        (message,) = bob.call("receive")["messages"]
        bob.call("acknowledge", id=message["id"])

        bob.tell("tools/call", "left open", name="receive", arguments={"wait": 50})
        bob.call("status")
        bob.process.stdin.close()
        assert bob.process.wait(timeout=25) == 0
    assert message["text"] == "after you gave up"


def test_what_reaches_an_abandoned_wait_does_not_count_as_shown(machine, team):
    with McpClient(machine, "bob") as bob:
        bob.tell("tools/call", "abandoned", name="receive", arguments={"wait": 50})
        bob.call("status")
        bob.tell("notifications/cancelled", requestId="abandoned")
        bob.call("status")
        team.send("ann", "unseen " * 2000)  # too long for the pipe, so the wait reads the inbox
        time.sleep(0.3)
        done = bob.call("acknowledge", id=bob.call("send", text="my own")["id"])
    assert (done["acknowledged"], "stay unread: 1" in done["note"]) == (0, True)


def test_the_reply_with_the_largest_message_is_one_that_the_typescript_sdk_reads(machine, team):
    team.send("ann", text := '"' * (4 << 20))
    with McpClient(machine, "bob") as bob:
        bob.tell("tools/call", "large", name="receive")
        line = bob.process.stdout.readline()
    assert len(line) < 10 << 20
    assert json.loads(line)["result"]["structuredContent"]["messages"][0]["text"] == text


def test_a_second_server_under_one_name_is_refused_until_the_first_crashes(machine):
    with McpClient(machine, "bob"):
        second = machine.run("mcp", "--as", "bob", "--channel", "team")
    assert second.returncode == 2
    assert "another MCP server is running as bob" in second.stderr
    with McpClient(machine, "bob") as again:
        assert again.call("receive") == {"messages": []}
