// Keeps a page current, for as long as its <main> asks to be refreshed.

const main = document.querySelector("main");
const stale = document.querySelector("#stale");
const PATIENCE_MS = 20_000;

// Changing nodes in place keeps the focus, the selection and what has been chosen in a form.
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const spare = [...old.childNodes];
  const wanted = [...fresh.childNodes].map((node) => {
    const at = spare.findIndex((each) => each.nodeName === node.nodeName && each.id === node.id);
    if (at < 0) return node;
    const [kept] = spare.splice(at, 1);
    morph(kept, node);
    return kept;
  });
  for (const node of spare) node.remove();
  wanted.forEach((node, at) => {
    // Moving an element would take the focus from it, so what stands before it gives way.
    if (node.contains(document.activeElement)) {
      while (old.childNodes[at] !== node) old.childNodes[at].remove();
    } else if (old.childNodes[at] !== node) {
      old.insertBefore(node, old.childNodes[at] ?? null);
    }
  });
}

async function refresh() {
  const reply = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (reply.redirected) return location.reload(); // the session has ended
  if (!reply.ok) throw new Error(reply.statusText);
  const page = document.createElement("template"); // inert: nothing in it starts to load
  page.innerHTML = await reply.text();
  const around = [];
  for (let at = document.activeElement; main.contains(at); at = at.parentElement) around.push(at);
  morph(main, page.content.querySelector("main"));
  if (around[0]?.isConnected === false) {
    // What had the focus is gone, as Stop is once a job ends. The nearest control takes it.
    const nearest = around.find((each) => each.isConnected);
    (nearest.querySelector("a, button") ?? main).focus({ preventScroll: true });
  }
}

async function keepCurrent() {
  while (main.dataset.refresh) {
    await new Promise((resume) => setTimeout(resume, main.dataset.refresh * 1000));
    if (!document.hidden) stale.hidden = await refresh().then(() => true, () => false);
  }
}

keepCurrent();
