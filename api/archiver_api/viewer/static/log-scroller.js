// Scrolls through a log of any length. The browser scrolls the pages in hand, and a track of our own stands for the whole.
//
// All loading is one feed. Scrolling and keys only say what is wanted, so a request that fails is simply made again.

import { drawer, el, show } from "./dom.js";
import { rowsOf } from "./log-rows.js";
import { LogSelection } from "./log-selection.js";
import { Feed } from "./refresh.js";

const MARGIN = 1500; // pixels from the end of what is in hand, at which more is loaded
const END = { nth: Number.MAX_SAFE_INTEGER };

/**
 * @typedef {object} Goal
 * @property {Query} where
 * @property {number} [share] how far down the screen the line comes to stand
 * @property {number} [shift] and how many pixels further
 * @property {(line: Line | null) => void} [then]
 */

export class LogScroller {
  /** @type {{line: Line, node: HTMLElement}[]} the rows that are lines */
  lines = [];
  /** Whether the end stays in view as the log grows. Only the reader turns it off. */
  following = false;
  /** @type {Goal | null} */
  #goal = null;
  /** @type {Map<string, object>} the rows as last described, which Preact passes over if it is given them again */
  #made = new Map();
  /** @type {number | null} */
  #dragged = null;
  #top = 0;
  /** @type {{node: HTMLElement, shift: number, width: number} | null} the line that was last at the top of the screen */
  #first = null;
  #isLoading = false;

  /**
   * @param {HTMLElement} node an empty element to fill
   * @param {import("./log-pages.js").LogPages} held
   * @param {import("./log-view.js").LogView} view
   * @param {AbortSignal} signal
   * @param {() => void} onMove is called when the place on the screen, or what is known of the logs, may have changed
   */
  constructor(node, held, view, signal, onMove) {
    this.node = node;
    this.held = held;
    this.view = view;
    this.onMove = onMove;
    const drag = (event) => this.#drag(event);
    const onwheel = (event) => event.deltaY < 0 && this.port.scrollTop > 0 && this.follow(false);
    const edge = () => el(".edge", { "aria-hidden": "true" }, "\u200b");
    show(
      node,
      el(".port", { id: "lines", tabindex: 0, role: "region", "aria-label": "Log lines", onscroll: () => this.#scrolled(), onwheel }, edge(), el(".rows"), edge()),
      el(".track", { role: "scrollbar", "aria-controls": "lines", "aria-label": "Place in the log", onpointerdown: drag, onpointermove: drag }, el(".thumb")),
    );
    const part = (name) => /** @type {HTMLElement} */ (node.querySelector(name));
    this.port = part(".port");
    this.rows = part(".rows");
    this.track = part(".track");
    this.thumb = part(".thumb");
    this.edges = [...node.querySelectorAll(".edge")];
    this.selection = new LogSelection(this, signal, () => this.follow(false));
    this.draw = drawer(signal, () => this.#draw());
    const every = () => (held.live || !view.run.finished_at ? 1000 : 60_000);
    this.feed = new Feed(signal, { load: (signal) => this.#load(signal), draw: () => this.#loaded(), every, patience: 15_000, showsOwnError: true });
    const resizing = new ResizeObserver(() => signal.aborted || this.#resized());
    resizing.observe(this.port);
    signal.addEventListener("abort", () => resizing.disconnect());
  }

  get atBottom() {
    return this.port.scrollHeight - this.port.scrollTop - this.port.clientHeight < 4;
  }

  /** The lines that can be seen. */
  get visible() {
    const [top, bottom] = [this.port.scrollTop, this.port.scrollTop + this.port.clientHeight];
    return this.lines.filter(({ node }) => node.offsetTop + node.offsetHeight > top && node.offsetTop < bottom);
  }

  /** A goal that leads back to what is on the screen now. @returns {Goal | null} */
  get place() {
    const [first] = this.visible;
    if (!first || this.#goal) return null;
    return { where: { log: this.held.logs[first.line.log].key, line: first.line.number }, shift: first.node.offsetTop - this.port.scrollTop };
  }

  /** @param {Goal} goal */
  seek(goal) {
    this.following = goal.where === END;
    this.#goal = goal;
    this.node.setAttribute("aria-busy", "true");
    this.feed.now();
    this.onMove();
  }

  /** @param {boolean} wanted */
  follow(wanted) {
    if (wanted) return this.seek({ where: END });
    if (!this.following) return;
    this.following = false;
    this.onMove();
  }

  /** The line so many after the chosen one, or the first on the screen, brought into view. @param {number} count */
  step(count) {
    const from = this.lines.findIndex((row) => row.line.key === this.view.chosen);
    const row = from < 0 ? this.visible[0] : this.lines[from + count];
    row?.node.scrollIntoView({ block: "nearest" });
    return row?.line;
  }

  /** Which way more lines are needed, to fill the screen and a margin around it. */
  #lack() {
    const { port, held } = this;
    if (this.#goal || !held.pages.length) return null;
    if (held.behind > 0 && !this.following && port.scrollHeight - port.scrollTop - port.clientHeight < MARGIN) return "later";
    return held.first > 0 && port.scrollTop < (this.following ? 1 : MARGIN) ? "earlier" : null;
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    const { held } = this;
    const [goal, lack] = [this.#goal, this.#lack()];
    this.#isLoading = true;
    try {
      if (goal) this.#arrive(goal, await held.seek(goal.where, signal));
      else if (lack === "earlier") await held.earlier(signal);
      else if (held.pages.length) {
        await held.later(signal, this.following || lack === "later");
        // Reading every line of a fast log would never catch up, and nobody could read them.
        if (this.following && held.behind > 0) await this.#catchUp(signal);
      }
    } finally {
      this.#isLoading = false;
    }
  }

  /** @param {AbortSignal} signal */
  async #catchUp(signal) {
    const { pages } = this.held;
    await this.held.seek(END, signal);
    if (!this.following) this.held.pages = pages; // the reader has stopped it meanwhile, to read what is there
  }

  /** @param {Goal} goal @param {Line | null} line */
  #arrive(goal, line) {
    this.#goal = null;
    this.node.removeAttribute("aria-busy");
    this.#draw();
    const row = this.lines.find((each) => each.line === line);
    if (goal.where === END) this.#scrollTo(this.port.scrollHeight);
    else this.#scrollTo(row && goal.where.nth !== 0 ? row.node.offsetTop - (goal.share ?? 0) * this.port.clientHeight - (goal.shift ?? 0) : 0);
    goal.then?.(line);
  }

  #loaded() {
    this.draw();
    this.onMove();
    if (!this.feed.error) setTimeout(() => this.#fill());
  }

  #fill() {
    if (!this.#isLoading && !this.feed.error && this.#lack()) this.feed.now();
  }

  /** @param {number} top */
  #scrollTo(top) {
    this.port.scrollTop = top;
    this.#top = this.port.scrollTop;
  }

  /** The line at the top of the screen stays where it is, whatever comes and goes around it. */
  #draw() {
    this.#noteScrolling();
    this.selection.read();
    const anchor = this.visible[0]?.node;
    const offset = anchor?.getBoundingClientRect().top;
    const rows = rowsOf(this.held, this.view);
    this.#made = new Map(rows.map((row) => [row.key, this.#made.get(row.key) ?? row.make()]));
    show(this.rows, [...this.#made.values()]);
    const nodes = /** @type {HTMLElement[]} */ ([...this.rows.children]);
    this.lines = rows.map(({ line }, index) => ({ line, node: nodes[index] })).filter(({ line }) => line);
    const drift = anchor?.isConnected ? anchor.getBoundingClientRect().top - offset : 0;
    if (this.following) this.#scrollTo(this.port.scrollHeight);
    else if (Math.abs(drift) >= 1) this.#scrollTo(this.port.scrollTop + drift);
    this.selection.restore();
    this.#placeThumb();
  }

  /** Only a move upwards ends following. Growth also takes the end out of view, but is not the reader's doing. */
  #noteScrolling() {
    const hasRisen = this.port.scrollTop < this.#top - 1 && !this.atBottom;
    this.#top = this.port.scrollTop;
    if (hasRisen && !this.#goal) this.follow(false);
  }

  /** At another width the lines wrap anew, and the one at the top must stay there. */
  #resized() {
    const { node, shift, width } = this.#first ?? {};
    if (node?.isConnected && width !== this.port.clientWidth) this.#scrollTo(node.offsetTop - shift);
    this.#first = null;
    this.draw();
  }

  #scrolled() {
    this.#noteScrolling();
    this.#placeThumb();
    this.onMove();
    this.#fill();
  }

  #placeThumb() {
    const { visible } = this;
    const { total, behind } = this.held;
    const { node } = visible[0] ?? {};
    const width = this.port.clientWidth;
    if (node && width === (this.#first?.width ?? width)) this.#first = { node, shift: node.offsetTop - this.port.scrollTop, width };
    const before = visible[0]?.line.index ?? 0;
    const share = this.#dragged ?? (this.atBottom && behind <= 0 ? 1 : Math.min(1, before / Math.max(1, total - visible.length)));
    const height = `max(2rem, ${(100 * Math.min(1, visible.length / (total || 1))).toFixed(2)}%)`;
    Object.assign(this.thumb.style, { height, top: `calc((100% - ${height}) * ${share})` });
    this.track.setAttribute("aria-valuenow", String(Math.round(100 * share)));
  }

  /** @param {PointerEvent} event */
  #drag(event) {
    if (event.type === "pointerdown") this.track.setPointerCapture(event.pointerId);
    else if (!this.track.hasPointerCapture(event.pointerId)) return;
    const [track, thumb] = [this.track.getBoundingClientRect(), this.thumb.offsetHeight];
    const isSeeking = this.#dragged !== null && this.#goal;
    this.#dragged = Math.min(1, Math.max(0, (event.clientY - track.top - thumb / 2) / Math.max(1, track.height - thumb)));
    this.#placeThumb();
    if (!isSeeking) this.#seekDragged();
  }

  /** One request at a time, and then one for wherever the pointer has got to. */
  #seekDragged() {
    const sought = this.#dragged;
    const then = () => (sought === this.#dragged ? (this.#dragged = null) : queueMicrotask(() => this.#seekDragged()));
    this.seek({ where: sought === 1 ? END : { nth: Math.round(sought * Math.max(0, this.held.total - this.visible.length)) }, then });
  }
}
