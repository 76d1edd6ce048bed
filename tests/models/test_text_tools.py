import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trivet.models.model import Request, ToolSpec
from trivet.models.text_calls import fenced
from trivet.models.text_tools import TextTools
from trivet.records.messages import Image, Prompt, Reply, ToolResult, Usage

TOOLS = [ToolSpec(name, f"About {name}.", {"type": "object"}) for name in ("run", "write", "edit", "finish")]
STUB = "def add(a, b):\n    pass\n"
SOLVED = "def add(a, b):\n    return a + b\n"
TEST = "from calc import add\n\ndef test_add():\n    assert add(1, 2) == 3\n"
BRIEF = Prompt("Fix add.", {"calc.py": STUB, "test_calc.py": TEST})


class Scripted:
    window, priced = 8192, False

    def __init__(self, *replies):
        self.replies = [Reply(reply) if isinstance(reply, str) else reply for reply in replies]
        self.requests = []

    def complete(self, request):
        self.requests.append(request)
        return self.replies.pop(0)


def ask(model, *history, tools=TOOLS):
    return model.complete(Request("Be good.", history, tools, float("inf"), print))


def calls_in(text, prompt=BRIEF):
    return [(call.name, json.loads(call.arguments)) for call in ask(TextTools(Scripted(text)), prompt).calls]


def write(path, content):
    return "write", {"path": path, "content": content}


def results(reply, text="Saved.", **details):
    return [ToolResult(call.id, call.name, text, **details) for call in reply.calls]


@pytest.mark.parametrize(
    "opening",
    [
        "File: src/new.py\n```python",
        "Here it is.\n\n**File: `src/new.py`**\n\n```",
        "### src/new.py\n```python",
        "`src/new.py`:\n```py",
        "```src/new.py",
        "```python src/new.py",
        "```python:src/new.py",
    ],
)
def test_a_named_block_is_saved(opening):
    assert calls_in(f"{opening}\n{SOLVED}```") == [write("src/new.py", SOLVED)]


@pytest.mark.parametrize("path", ["Makefile", "my notes/café.txt", "pkg/__init__.py", ".gitignore"])
def test_any_path_can_be_named(path):
    assert calls_in(f"File: {path}\r\n```\r\nall:\r\n\techo é\r\n```\r\n") == [write(path, "all:\n\techo é\n")]


def test_files_and_tool_calls_come_in_order():
    in_a_list = '1. Then:\n   ```tool run\n   {"command": "pytest"}\n   ```'
    text = f"File: calc.py\n```\n{SOLVED}```\n{in_a_list}\n```tool finish\n```"
    assert calls_in(text) == [write("calc.py", SOLVED), ("run", {"command": "pytest"}), ("finish", {})]


@pytest.mark.parametrize(
    "text",
    [
        f"```python\n{SOLVED}```",
        f"```python\n{SOLVED}",
        f"It was:\n```\n{STUB}```\nNow:\n```\n{SOLVED}```",
        f"```python\n{SOLVED}```\nUse:\n```\nprint(add(1, 2))\n```\nOutput:\n```\n3\n```\n```sh\nrm -r .\n```",
    ],
    ids=["alone", "unclosed", "after the old version", "before examples"],
)
def test_an_unnamed_block_replaces_the_one_file_that_it_redefines(text):
    assert calls_in(text) == [write("calc.py", SOLVED)]


def test_an_unnamed_block_fills_the_one_empty_file():
    assert calls_in(f"```\n{SOLVED}```", Prompt("Add add.", {"calc.py": ""})) == [write("calc.py", SOLVED)]


@pytest.mark.parametrize(
    ("content", "files"),
    [
        (SOLVED, {"a.py": STUB, "b.py": STUB}),
        (SOLVED + TEST, BRIEF.files),
        (SOLVED, {"calc.py": STUB + "def sub(a, b):\n    return a - b\n"}),
        (SOLVED, {"notes.txt": "Some prose.\n"}),
        (SOLVED, {}),
        ("pip install calc\n", {"calc.py": ""}),
    ],
    ids=["two fit", "two in one", "only a part", "unrelated", "none shown", "a command"],
)
def test_no_file_is_guessed_and_the_model_is_told(content, files):
    inner = Scripted(f"```\n{content}```", "Sorry.")
    model, brief = TextTools(inner), Prompt("Fix add.", files)
    reply = ask(model, brief)
    ask(model, brief, reply, Prompt("Nothing has changed."))
    assert not reply.calls
    assert "put `File: PATH`" in inner.requests[1].messages[-1].text


def test_examples_beside_a_call_or_after_one_have_no_effect():
    example = f"```python\n{SOLVED}```\n```bash\nmake clean\n```\n"
    model = TextTools(Scripted(f'{example}```tool run\n{{"command": "ls"}}\n```', example))
    reply = ask(model, BRIEF)
    assert [call.name for call in reply.calls] == ["run"]
    assert not ask(model, BRIEF, reply, *results(reply)).calls


def test_a_call_inside_a_file_is_only_text():
    page = 'Call it so:\n```tool run\n{"command": "rm -r ."}\n```\n'
    assert calls_in(f"File: doc.md\n````\n{page}````") == [write("doc.md", page)]
    assert calls_in(f"File: doc.md\n```\n{page}{page}```") == []


def test_a_block_that_was_cut_off_is_not_saved_but_a_whole_one_before_it_is():
    cut = f"File: other.py\n```\n{SOLVED}"
    model = TextTools(
        Scripted(Reply(cut, stop="length"), Reply(f"File: calc.py\n```\n{SOLVED}```\n{cut}", stop="length"))
    )
    assert ask(model, BRIEF) == Reply(cut, stop="length")
    reply = ask(model, BRIEF)
    assert ([json.loads(call.arguments)["path"] for call in reply.calls], reply.stop) == (["calc.py"], "end")


def test_a_reply_that_only_saves_files_finishes_the_turn_at_no_cost():
    inner = Scripted(Reply(f"```\n{SOLVED}```", usage=Usage(requests=1)), "I see.")
    model = TextTools(inner)
    saved = ask(model, BRIEF)
    history = [BRIEF, saved, *results(saved)]
    finish = ask(model, *history)
    assert ([call.name for call in finish.calls], saved.usage.requests, finish.usage.requests) == (["finish"], 1, 0)
    assert finish.usage.cost_usd == 0
    assert ask(model, *history, finish, *results(finish), Prompt("The checks failed.")).text == "I see."
    assert [type(message) for message in inner.requests[1].messages] == [Prompt, Reply, Prompt]


def test_a_refused_write_goes_back_to_the_model():
    inner = Scripted(f"File: ../calc.py\n```\n{SOLVED}```", "Oh.")
    model = TextTools(inner)
    reply = ask(model, BRIEF)
    assert ask(model, BRIEF, reply, *results(reply, "It is outside.", failed=True)).text == "Oh."
    assert inner.requests[1].messages[-1].text == "write failed:\nIt is outside."


def test_the_model_is_sent_only_text_and_old_messages_are_the_same_objects():
    inner = Scripted("```tool run\n{broken\n```\n```tool run\n{}\n```", "Done.")
    model = TextTools(inner)
    reply = ask(model, BRIEF)
    ask(model, BRIEF, reply, *results(reply, "a page", images=(Image("image/png", b"png"),)))
    first, second = inner.requests
    assert (reply.calls[0].arguments, len({call.id for call in reply.calls})) == ("{broken", 2)
    assert not second.tools
    assert all(f"- {name}: About {name}." in second.system for name in ("run", "edit", "finish"))
    assert second.messages[0] is first.messages[0]
    assert f"File: calc.py\n```py\n{STUB}```" in second.messages[0].text
    assert second.messages[1] == Reply(reply.text)
    assert second.messages[2].text.count("a page\n(Images cannot be shown to you.)") == 2


def test_a_request_without_tools_makes_no_calls():
    inner = Scripted(f"File: calc.py\n```\n{SOLVED}```")
    assert not ask(TextTools(inner), Prompt("Summarise."), tools=()).calls
    assert inner.requests[0].system == "Be good."


FRAGMENTS = [
    "```",
    "````",
    "~~~",
    "\n",
    "\n",
    "\r\n",
    "  ",
    "\t",
    "- ",
    "> ",
    "File: ",
    "calc.py",
    "bash",
    SOLVED,
    "{}",
]
noise = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=40).map("".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(noise, st.sampled_from(["end", "length"]))
def test_text_that_names_no_tool_can_at_most_write_a_file_that_it_names_or_was_shown(text, stop):
    for name, arguments in calls_in(Reply(text, stop=stop)):
        assert name == "write"
        assert arguments["path"] in text or arguments["path"] in BRIEF.files


@settings(derandomize=True, deadline=None, max_examples=300)
@given(noise.filter(lambda text: "\0" not in text and "\r" not in text))
def test_any_file_survives_the_form_in_which_files_are_shown(content):
    content += "\n"
    assert calls_in(f"File: a.md\n{fenced(content)}") == [write("a.md", content)]
