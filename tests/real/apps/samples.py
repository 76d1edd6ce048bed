"""Small web apps, and the scripted steps that build and judge them."""

from kit.script import call, finish, write

STATIC = "python -m http.server $PORT --bind 127.0.0.1"

# Keeps its notes in a text file of the project, which a judge must not be blamed for changing.
NOTES_SERVER = """\
import json, os, pathlib, urllib.request
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

class Handler(SimpleHTTPRequestHandler):
    def do_POST(self):
        text = self.rfile.read(int(self.headers["content-length"])).decode()
        if self.path == "/suggest":
            ask = json.dumps({"model": "m", "messages": [{"role": "user", "content": text}]}).encode()
            reply = json.load(urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", ask))
            text = reply["choices"][0]["message"]["content"] + " by " + os.environ["OPENAI_API_KEY"]
        with open("notes.txt", "a") as notes:
            print(text, file=notes)
        self.send_response(204)
        self.end_headers()

ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
NOTES_PAGE = """<!doctype html><title>Notes</title><input id=note aria-label=Note>
<button onclick="send('/notes')">Add</button><button onclick="send('/suggest')">Suggest</button><ul id=list></ul>
<script>
const show = async () => {
  const lines = (await (await fetch("notes.txt", {cache: "no-store"})).text()).trim().split("\\n");
  list.replaceChildren(...lines.map((line) => Object.assign(document.createElement("li"), {textContent: line})));
};
const send = (path) => fetch(path, {method: "POST", body: note.value}).then(show);
show();
</script>"""
BUILD_NOTES = write("server.py", NOTES_SERVER) + write("index.html", NOTES_PAGE) + write("notes.txt", "First\n")

WIDGETS = """<!doctype html><title>Widgets</title><p id=said role=status>Nothing yet</p>
<script>const say = (text) => said.textContent = text; let down;
onkeydown = (e) => down = e.timeStamp;
onkeyup = (e) => say(`Key ${e.key} ${e.timeStamp - down > 250 ? "held" : "tapped"}`);
onresize = () => say(`Window ${innerWidth}x${innerHeight}`);
onscroll = () => say(`Scrolled ${scrollY}`);</script>
<canvas width=200 height=100 onmousedown="down = [event.offsetX, event.offsetY]"
  onmouseup="say(`Stroke ${down} to ${event.offsetX},${event.offsetY}`)"></canvas>
<div id=card draggable=true>Card</div>
<div id=bin ondragover="event.preventDefault()" ondrop="say('Dropped')">Bin</div>
<input type=file onchange="files[0].text().then((text) => say(`${files[0].name} holds ${text}`))">
<select onchange="say(`Chose ${value}`)"><option>Red<option>Blue</select>
<button onclick="say(`Hello ${prompt('Who?')}`)">Greet</button>
<button onclick="console.error('over' + 'flow'); fetch('/absent');
  fetch('OUTSIDE', {mode: 'no-cors'}); no()">Fail</button>
<button ondblclick="say('Twice')" oncontextmenu="say('Menu')">Mouse</button>
<a href=other.html target=_blank>Other</a><div style="height: 12000px"></div>"""


def browser(action, **arguments):
    return call("browser", action=action, **arguments)


def answers(reason="As seen", **evidence):
    """A verdict. None fails a criterion; `replay_1_add` stands for the id replay:1:add."""
    rows = [
        {"id": name.replace("_", ":"), "passed": bool(quote), "reason": reason, "evidence": quote or ""}
        for name, quote in evidence.items()
    ]
    return call("submit_verdict", criteria=rows)


def build(project, serve, *steps, flags=(), rounds=1):
    project.server.script("generator", *steps, finish())
    return project.run("--serve", serve, *flags, task="Build it.", check=None, rounds=rounds)
