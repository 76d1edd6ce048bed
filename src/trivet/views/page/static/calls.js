// The list of tool calls. All are searched, and only a page of them is drawn.

const CALLS_A_PAGE = 50;
const FIELDS = { call: "number", round: "round", turn: "round", tool: "tool", by: "actor" };
const STATES = { good: "returned", bad: "failed", open: "no result" };
const calls = [];
let mostShown = CALLS_A_PAGE;

const inLog = (selector) => document.querySelector(`#call-log ${selector}`);

function takeCalls(rows) {
  for (const row of rows) calls[row.number - 1] = row;
  drawCalls();
}

function testOf(word) {
  const [, key, value] = word.match(/^(\w+):(.+)/) ?? [];
  if (Object.hasOwn(FIELDS, key)) return (call) => String(call[FIELDS[key]]).toLowerCase() === value;
  return (call) => {
    call.text ??= [call.actor, call.tool, call.said, call.arguments, call.output].join("\n").toLowerCase();
    return call.text.includes(word);
  };
}

function elementOf(call) {
  const element = inLog("template").content.firstElementChild.cloneNode(true);
  const where = call.round ? `${call.actor}, ${inLog("").dataset.unit} ${call.round}` : call.actor;
  for (const field of element.querySelectorAll("[data-field]")) {
    field.textContent = { ...call, where }[field.dataset.field];
  }
  const sign = element.querySelector(".sign");
  sign.classList.add(call.state);
  sign.ariaLabel = STATES[call.state];
  return element;
}

function drawCalls() {
  if (!inLog("")) return;
  const tests = (inLog("[type=search]").value.toLowerCase().match(/\S+/g) ?? []).map(testOf);
  if (inLog("[name=failed]").checked) tests.unshift((call) => call.state === "bad");
  const found = calls.filter((call) => tests.every((test) => test(call)));
  if (inLog("[name=newest]").checked) found.reverse();
  const list = inLog(".calls");
  const wanted = found.slice(0, mostShown).map((call) => (call.element ??= elementOf(call)));
  // Rows that stay are not touched, so that a live run takes neither the focus nor a selection away.
  for (const element of [...list.children]) if (!wanted.includes(element)) element.remove();
  wanted.forEach((element, index) => list.children[index] === element || list.insertBefore(element, list.children[index]));
  if (found.length === 1) wanted[0].open = true;
  inLog("[role=status]").textContent = `${found.length.toLocaleString("en")} of ${calls.length.toLocaleString("en")} calls.`;
  inLog("button").hidden = found.length <= mostShown;
}

addEventListener("input", ({ target }) => {
  if (!target.closest("#call-log")) return;
  mostShown = CALLS_A_PAGE;
  drawCalls();
});

addEventListener("click", ({ target }) => {
  if (target === inLog("button")) {
    const shown = mostShown;
    mostShown += 4 * CALLS_A_PAGE;
    drawCalls();
    inLog(".calls").children[shown].firstElementChild.focus();
  } else if (target.dataset.search) {
    inLog("[type=search]").value = target.dataset.search;
    inLog("[name=failed]").checked = false;
    drawCalls();
  }
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, textarea") || !inLog("")) return;
  event.preventDefault();
  inLog("[type=search]").focus();
});

if (document.getElementById("all-calls")) takeCalls(JSON.parse(document.getElementById("all-calls").textContent));
