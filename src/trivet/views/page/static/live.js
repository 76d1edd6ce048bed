// Keeps a served page up to date, and leaves alone what the reader has opened, typed or focused.

const TICK = 1000;
const READERS_OWN = ["open", "aria-current"];
const connection = document.getElementById("connection");
let callsPlace = 0;

async function ask(address, options) {
  const response = await fetch(address, options);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const parsed = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

function morph(node, fresh) {
  if (node.nodeName !== fresh.nodeName || !(node instanceof Element)) {
    if (!node.isEqualNode(fresh)) node.replaceWith(fresh);
    return;
  }
  if (node.isEqualNode(fresh)) return;
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (READERS_OWN.includes(name) || node.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) node.setAttribute(name, fresh.getAttribute(name));
    else node.removeAttribute(name);
  }
  if (!node.hasAttribute("data-kept")) morphChildren(node, fresh);
}

function morphChildren(node, fresh) {
  const children = [...fresh.childNodes];
  children.forEach((child, index) => {
    const same = child.id && [...node.childNodes].slice(index).find((old) => old.id === child.id);
    while (same && node.childNodes[index] !== same) node.childNodes[index].remove();
    const old = node.childNodes[index];
    if (old && (old.id || "") === (child.id || "")) morph(old, child);
    else node.insertBefore(child, old);
  });
  while (node.childNodes[children.length]) node.lastChild.remove();
}

// A diff costs calls to git, so it is fetched only when it comes into view.
const comingIntoView = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach(async ({ target }) => {
    comingIntoView.unobserve(target);
    target.fetched = target.dataset.source;
    morphChildren(target, (await parsed(await ask(target.fetched))).body);
  }),
  { rootMargin: "600px" },
);

async function fetchParts() {
  for (const part of document.querySelectorAll("[data-source]")) {
    if (part.fetched !== part.dataset.source) comingIntoView.observe(part);
  }
  for (let more = document.getElementById("call-log"); more; ) {
    const batch = await (await ask(`calls/${callsPlace}`)).json();
    takeCalls(batch.rows);
    [callsPlace, more] = [batch.place, batch.more];
  }
}

async function refresh() {
  const response = await ask(`?seen=${connection.dataset.version}`);
  if (response.status === 204) return;
  const fresh = await parsed(response);
  document.title = fresh.title;
  connection.dataset.version = fresh.getElementById("connection").dataset.version;
  morph(document.querySelector(".frame"), fresh.querySelector(".frame"));
  await fetchParts();
}

async function follow(step) {
  const began = performance.now();
  try {
    if (step === fetchParts || !document.hidden) await step();
    connection.textContent = "";
  } catch (error) {
    connection.textContent = error instanceof TypeError ? "Not live: trivet ui has stopped." : error.message;
  }
  // A very long run is slow to draw, and must leave the machine to the run itself.
  setTimeout(follow, Math.max(TICK, step === refresh ? 4 * (performance.now() - began) : 0), refresh);
}
follow(fetchParts);
