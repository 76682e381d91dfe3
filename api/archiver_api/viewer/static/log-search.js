// Searches the whole log on the server, and lists the matches as they come.

import { routeOf, send } from "./api.js";
import { marked } from "./ansi.js";
import { button, el, fill } from "./dom.js";
import { number } from "./format.js";

const MOST_MATCHES = 500;
const MOST_TEXT = 16 << 20;

const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

export class LogSearch {
  #running = new AbortController();
  #matches = [];
  #current = -1;
  #unread = []; // the logs that the server could not read in full

  /** `onSought` gets the pattern to mark, and `onMatch` the match to show. */
  constructor(view, filter, signal, onSought, onMatch) {
    Object.assign(this, { view, filter, signal, onSought, onMatch });
    const onkeydown = (event) => event.key === "Escape" && this.close();
    this.input = el("input.wide", { type: "search", placeholder: "Search the whole log", "aria-label": "Search the whole log", onkeydown });
    this.isPattern = el("input", { type: "checkbox", onchange: () => this.start() });
    const onsubmit = (event) => {
      event.preventDefault();
      if (this.input.value === this.last && this.#matches.length) this.step(1);
      else this.start();
    };
    this.form = el("form.row.grows", { role: "search", onsubmit }, this.input, el("label", this.isPattern, " Regex"));
    this.status = el("span", { role: "status" });
    this.list = el("ol");
    const controls = [button("Previous", () => this.step(-1)), button("Next", () => this.step(1)), button("Close", () => this.close())];
    this.panel = el("section.matches", { hidden: true, "aria-label": "Matches" }, el(".row", this.status, controls), this.list);
  }

  close() {
    this.#running.abort();
    this.panel.hidden = true;
    [this.input.value, this.#matches] = ["", []];
    this.onSought(null);
  }

  step(count) {
    const { length } = this.#matches;
    if (length) this.#show((this.#current + count + length) % length);
  }

  async start() {
    const text = (this.last = this.input.value);
    if (!text) return this.close();
    this.#running.abort();
    this.#running = new AbortController();
    const signal = AbortSignal.any([this.signal, this.#running.signal]);
    // Case matters once a capital is typed. Only plain text is marked: the browser's patterns are not RE2.
    const ignoreCase = text === text.toLowerCase();
    const sought = this.isPattern.checked ? null : new RegExp(escaped(text), ignoreCase ? "gi" : "g");
    const query = { grep: sought ? escaped(text) : text, ignore_case: ignoreCase, clean: true, format: "ndjson", limit: MOST_MATCHES };
    [this.#matches, this.#unread, this.#current, this.panel.hidden] = [[], [], -1, false];
    fill(this.list);
    fill(this.status, "Searching…");
    this.onSought(sought);
    try {
      const isWhole = await this.#read(await send(routeOf(this.view.run, "/logs", { ...this.filter, ...query }), { signal }), sought);
      const { length } = this.#matches;
      const found = length ? `${number(length)} matching line${length === 1 ? "" : "s"}` : "No line matches";
      const lost = this.#unread.length > 0 && el("span.problem", ` · Some lines of ${this.#unread.join(", ")} cannot be read, and were not searched`);
      fill(this.status, isWhole && length < MOST_MATCHES ? found : `The first ${number(length)} matches. Narrow the search to see the rest.`, lost);
    } catch (error) {
      if (!signal.aborted) fill(this.status, el("span.problem", error.status ? error.message : "The search was cut short. Try again."));
    }
  }

  async #read(reply, sought) {
    const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", size = 0; size < MOST_TEXT; ) {
      // After naming a log that it could not read, the server may abort the reply, so that it does not pass for whole.
      const { value, done } = await reader.read().catch((error) => (this.#unread.length && error.name !== "AbortError" ? { done: true } : Promise.reject(error)));
      if (done) return true;
      const rows = (rest + value).split("\n");
      [rest, size] = [rows.pop(), size + value.length];
      for (const row of rows) this.#add(JSON.parse(row), sought);
    }
    await reader.cancel();
    return false;
  }

  #add({ text, unreadable, ...match }, sought) {
    if (unreadable) return this.#unread.push(this.view.label(match));
    const index = this.#matches.push(match) - 1;
    const start = sought ? Math.max(0, text.search(sought) - 100) : 0;
    const who = this.view.merged && el("span.who", { style: { color: this.view.colour(match) } }, this.view.label(match));
    const content = [el("span.number", number(match.line)), who, el("span.text", start > 0 && "…", marked(text.slice(start, start + 400), sought))];
    this.list.append(el("li", button(content, () => this.#show(index))));
    if (index === 0) this.#show(0);
  }

  #show(index) {
    this.list.children[this.#current]?.removeAttribute("aria-current");
    this.#current = index;
    this.list.children[index].setAttribute("aria-current", true);
    this.list.children[index].scrollIntoView({ block: "nearest" });
    this.onMatch(this.#matches[index]);
  }
}
