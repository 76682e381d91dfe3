// Scrolls through a log of any length. The browser scrolls the pages in hand, and a track of our own stands for the whole.

import { el } from "./dom.js";
import { rowsOf } from "./log-rows.js";

const MARGIN = 1500; // pixels from the end of what is in hand, at which more is loaded

export class LogScroller {
  #rows = [];
  #nodes = new Map();
  #loading = false;
  #dragged = null;

  constructor(pages, view) {
    this.pages = pages;
    this.view = view;
    this.port = el(".port", { id: "lines", tabindex: 0, role: "region", "aria-label": "Log lines", onscroll: () => this.#scrolled() });
    this.thumb = el(".thumb");
    const drag = (event) => this.#drag(event);
    this.track = el(".track", { role: "scrollbar", "aria-controls": "lines", "aria-label": "Place in the log", onpointerdown: drag, onpointermove: drag }, this.thumb);
    this.node = el(".scroller", this.port, this.track);
  }

  get atBottom() {
    return this.port.scrollHeight - this.port.scrollTop - this.port.clientHeight < 4;
  }

  /** The lines that can be seen. */
  get visible() {
    const [top, bottom] = [this.port.scrollTop, this.port.scrollTop + this.port.clientHeight];
    return this.#rows.filter(({ line, node }) => line && node.offsetTop + node.offsetHeight > top && node.offsetTop < bottom);
  }

  /** `share` is how far down the screen the line comes to stand; 1 is for the very end. Gives the line. */
  async seek(where, share = 0) {
    this.node.setAttribute("aria-busy", true);
    try {
      const line = await this.pages.seek(where);
      if (line === false) return null;
      this.draw();
      const row = this.#rows.find((each) => each.line === line);
      if (share === 1 || where.index === 0 || !row) this.port.scrollTop = share === 1 ? this.port.scrollHeight : 0;
      else this.port.scrollTop = row.node.offsetTop - share * this.port.clientHeight;
      this.view.onError(null);
      this.#scrolled();
      return line;
    } catch (error) {
      this.view.onError(error, () => this.seek(where, share));
      return null;
    } finally {
      this.node.removeAttribute("aria-busy");
    }
  }

  toEnd() {
    return this.seek({ index: Number.MAX_SAFE_INTEGER }, 1);
  }

  /** Touches only the rows that come and go, so that the place on the screen and a selection stay. */
  draw() {
    const anchor = this.visible[0]?.node;
    const offset = anchor?.getBoundingClientRect().top;
    const rows = rowsOf(this.pages, this.view);
    const nodes = new Map(rows.map((row) => [row.key, (row.node = this.#nodes.get(row.key) ?? row.make())]));
    for (const [key, node] of this.#nodes) if (!nodes.has(key)) node.remove();
    let next = this.port.firstChild;
    for (const { node, line } of rows) {
      node.classList.toggle("chosen", Boolean(line) && line.key === this.view.chosen);
      if (node === next) next = next.nextSibling;
      else this.port.insertBefore(node, next);
    }
    [this.#rows, this.#nodes] = [rows, nodes];
    const drift = anchor?.isConnected ? anchor.getBoundingClientRect().top - offset : 0;
    if (Math.abs(drift) >= 1) this.port.scrollTop += drift;
    this.#placeThumb();
  }

  /** The line so many after the chosen one, or the first on the screen, brought into view. */
  step(count) {
    const lines = this.#rows.filter((row) => row.line);
    const from = lines.findIndex((row) => row.line.key === this.view.chosen);
    const row = from < 0 ? this.visible[0] : lines[from + count];
    row?.node.scrollIntoView({ block: "nearest" });
    return row?.line;
  }

  async #scrolled() {
    this.#placeThumb();
    const { port, pages } = this;
    const wantsEarlier = port.scrollTop < MARGIN && pages.first > 0;
    const wantsLater = port.scrollHeight - port.scrollTop - port.clientHeight < MARGIN && !pages.atEnd;
    if (this.#loading || !(wantsEarlier || wantsLater)) return;
    this.#loading = true;
    try {
      await (wantsEarlier ? pages.earlier() : pages.later());
      this.draw();
      this.view.onError(null);
      requestAnimationFrame(() => this.#scrolled());
    } catch (error) {
      this.view.onError(error, () => this.#scrolled());
    } finally {
      this.#loading = false;
    }
  }

  #placeThumb() {
    const { visible } = this;
    const { total } = this.pages;
    const before = visible[0]?.index ?? 0;
    const share = this.#dragged ?? (this.atBottom && this.pages.atEnd ? 1 : Math.min(1, before / Math.max(1, total - visible.length)));
    const height = `max(2rem, ${(100 * Math.min(1, visible.length / (total || 1))).toFixed(2)}%)`;
    Object.assign(this.thumb.style, { height, top: `calc((100% - ${height}) * ${share})` });
    this.track.setAttribute("aria-valuenow", Math.round(100 * share));
    this.view.onPlace(before, visible.length);
  }

  async #drag(event) {
    if (event.type === "pointerdown") this.track.setPointerCapture(event.pointerId);
    else if (!this.track.hasPointerCapture(event.pointerId)) return;
    const [track, thumb] = [this.track.getBoundingClientRect(), this.thumb.offsetHeight];
    const isSeeking = this.#dragged !== null;
    this.#dragged = Math.min(1, Math.max(0, (event.clientY - track.top - thumb / 2) / Math.max(1, track.height - thumb)));
    this.view.onLeave();
    this.#placeThumb();
    if (isSeeking) return;
    // One request at a time, and then one for wherever the pointer has got to.
    for (let sought = null; sought !== this.#dragged; ) {
      sought = this.#dragged;
      await (sought === 1 ? this.toEnd() : this.seek({ index: Math.round(sought * Math.max(0, this.pages.total - this.visible.length)) }));
    }
    this.#dragged = null;
    this.#placeThumb();
  }
}
