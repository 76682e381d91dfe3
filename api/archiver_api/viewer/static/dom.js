// Builds elements. Text only ever becomes a text node, so nothing in a log or a name is taken for HTML.

/** `el("a.quiet", {href, onclick}, child, ...)`. A false or null attribute or child is left out. */
export function el(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes.filter(Boolean));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, ...rest);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export function button(label, onclick, attributes = {}) {
  return el("button", { type: "button", onclick, ...attributes }, label);
}

/** `choices` are pairs of a value and its label. */
export function select(label, choices, chosen, onchange) {
  const options = choices.map(([value, text]) => el("option", { value, selected: value === chosen }, text));
  return el("select", { "aria-label": label, onchange: (event) => onchange(event.target.value) }, options);
}

export function table(headings, rows) {
  const head = el("tr", headings.map((heading) => el("th", { scope: "col" }, heading)));
  return el(".scrolls", el("table", el("thead", head), el("tbody", rows)));
}

export function badge(word, tone = word) {
  return el(`span.badge.is-${String(tone).toLowerCase().replace(/\W/g, "")}`, word);
}

export function loading(what) {
  return el("p.state.loading", { role: "status" }, `Loading ${what}…`);
}

export function empty(title, ...hint) {
  return el(".state", el("h2", title), el("p", hint));
}

export function failure(error, retry) {
  const title = error.status === 404 ? "Not found" : "That did not work";
  return el(".state.failure", { role: "alert" }, el("h2", title), el("p", error.message), retry && button("Try again", retry));
}

export function dialog(title, ...content) {
  const close = button("Close", () => box.close());
  const box = el("dialog", { "aria-label": title, onclose: () => box.remove() }, el("header", el("h2", title), close), content);
  document.body.append(box);
  box.showModal();
  return box;
}

export function toast(text) {
  const place = document.getElementById("toast");
  const note = el("span", text);
  fill(place, note);
  setTimeout(() => note.remove(), 2500);
}

/** Calls `handlers[key]`, unless the user is typing or a dialog is open. */
export function onKeys(signal, handlers) {
  const listener = (event) => {
    const busy = event.target.closest("input, select, textarea, dialog") || event.ctrlKey || event.metaKey || event.altKey;
    if (busy || !Object.hasOwn(handlers, event.key)) return;
    event.preventDefault();
    handlers[event.key]();
  };
  document.addEventListener("keydown", listener, { signal });
}
