// Describes elements, and has Preact bring the page into line with them. Only what differs is touched, so a refresh
// disturbs nothing. Text only ever becomes a text node, so nothing in a log or a name is taken for HTML.

import { h, render } from "./preact.js";

const LONGEST_PRESS = 2000;

/** `el("a.quiet", {href, onclick}, child, ...)`. A false or null attribute or child is left out. @param {string} spec @param {any[]} rest */
export function el(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  return h(tag || "div", { class: classes.join(" ").trim() || null, ...attributes }, ...rest.map((child) => (child === "" ? null : child)));
}

/** Makes `parent` hold the content. An element that only moves keeps the focus and the selection. @param {Element} parent @param {Content[]} content */
export function show(parent, ...content) {
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const selection = getSelection();
  const { anchorNode, anchorOffset, focusNode, focusOffset } = selection;
  const fits = (node, offset) => node?.isConnected && node instanceof Text && offset <= node.length;
  render(content, parent);
  if (focused?.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
  const hasSlipped = selection.anchorNode !== anchorNode || selection.focusNode !== focusNode || selection.focusOffset !== focusOffset;
  if (hasSlipped && fits(anchorNode, anchorOffset) && fits(focusNode, focusOffset)) selection.setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
}

/** @type {Set<() => void> | null} the draws that wait while a button is down, because a click needs its target to stay put */
let held = null;
let pressTimer = 0;

function release() {
  const waiting = held ?? [];
  held = null;
  for (const draw of waiting) draw();
}

addEventListener("pointerdown", (event) => {
  if (!(/** @type {Element} */ (event.target).closest?.("a, button"))) return;
  held ??= new Set();
  clearTimeout(pressTimer);
  pressTimer = setTimeout(release, LONGEST_PRESS);
}, true);
for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => setTimeout(release), true);
addEventListener("click", release, true);

/** Gives a function that calls `draw`, though not during a click and not after the signal has ended. @param {AbortSignal} signal @param {() => void} draw */
export function drawer(signal, draw) {
  const guarded = () => {
    if (held) held.add(guarded);
    else if (!signal.aborted) draw();
  };
  return guarded;
}

/** @param {Content} label @param {(event: MouseEvent) => unknown} onclick */
export const button = (label, onclick, attributes = {}) => el("button", { type: "button", onclick, ...attributes }, label);

/** @param {string} label @param {string[][]} choices pairs of a value and its label @param {string} chosen @param {(value: string) => void} onchange */
export function select(label, choices, chosen, onchange) {
  const options = choices.map(([value, text]) => el("option", { key: value, value }, text));
  return el("select", { "aria-label": label, value: chosen ?? "", onchange: (event) => onchange(event.target.value) }, options);
}

/** @param {Content[]} headings each is text, or a whole `th` @param {Content} rows */
export function table(headings, rows) {
  const head = el("tr", headings.map((heading) => (typeof heading === "string" ? el("th", { scope: "col" }, heading) : heading)));
  return el(".scrolls", el("table", el("thead", head), el("tbody", rows)));
}

/** @param {string} word */
export const badge = (word, tone = word, attributes = {}) => el(`span.badge.is-${tone.toLowerCase().replace(/\W/g, "")}`, attributes, word);

const MEANINGS = {
  complete: "Every line is stored, once and in order",
  capturing: "Still being captured",
  unverified: "No loss is known, but one could not be ruled out",
  partial: "Lines are known to be missing",
};

/** @param {string | null} word a completeness */
export const completeness = (word) => (word ? el(`span.verdict.is-${word}`, { title: MEANINGS[word] }, word) : el("span.quiet", "none"));

/** @param {string} what */
export const loading = (what) => el("p.state.loading", { role: "status" }, `Loading ${what}…`);

/** @param {string} title @param {Content[]} hint */
export const empty = (title, ...hint) => el(".state", el("h2", title), el("p", hint));

/** @param {{message: string, status?: number}} error @param {() => unknown} [retry] */
export function failure(error, retry) {
  const title = error.status === 404 ? "Not found" : "That did not work";
  return el(".state.failure", { role: "alert" }, el("h2", title), el("p", error.message), retry && button("Try again", () => retry()));
}

/** What stands in the place of something that its feed has not loaded yet. @param {import("./refresh.js").Feed} feed @param {string} what */
export const awaited = (feed, what) => (feed?.error ? failure(feed.error, () => feed.now()) : loading(what));

/** Opens a dialog, and gives a function that replaces its content. @param {string} title @param {Content[]} content */
export function dialog(title, ...content) {
  const box = document.body.appendChild(document.createElement("dialog"));
  const update = (/** @type {Content[]} */ ...shown) => show(box, el("header", el("h2", title), button("Close", () => box.close())), shown);
  box.setAttribute("aria-label", title);
  box.onclose = () => box.remove();
  update(...content);
  box.showModal();
  return update;
}

let toastTimer = 0;

/** @param {string} text */
export function toast(text) {
  const place = document.getElementById("toast");
  show(place, el("span", text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => show(place), 3500);
}

/** Calls `handlers[key]`, unless the user is typing or a dialog is open. @param {AbortSignal} signal @param {Record<string, () => unknown>} handlers */
export function onKeys(signal, handlers) {
  const listener = (event) => {
    const busy = event.target.closest("input, select, textarea, dialog") || event.ctrlKey || event.metaKey || event.altKey;
    if (busy || !Object.hasOwn(handlers, event.key)) return;
    event.preventDefault();
    handlers[event.key]();
  };
  document.addEventListener("keydown", listener, { signal });
}

export const focusSearch = () => /** @type {HTMLElement} */ (document.querySelector("main input[type=search]"))?.focus();
