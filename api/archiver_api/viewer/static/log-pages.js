// The part of a log that is in hand: a few pages that follow one another. The rest stays on the server.

import { get, routeOf } from "./api.js";
import { moment } from "./format.js";

const PAGE = 200;
const MOST_PAGES = 4;

export class LogPages {
  #pages = [];
  #generation = 0;
  logs = [];
  live = false;
  unreadable = new Map(); // what the server has said of each log that it could not read, by the log's key

  constructor(run, filter, signal) {
    this.fetch = (query) => get(routeOf(run, "/lines", { ...filter, ...query }, "viewer/api"), signal);
  }

  get lines() {
    return this.#pages.flatMap((page) => page.lines);
  }

  get total() {
    return this.logs.reduce((sum, log) => sum + log.lines, 0);
  }

  get first() {
    return this.#pages[0]?.index ?? 0;
  }

  get atEnd() {
    return this.first + this.#pages.reduce((sum, page) => sum + page.lines.length, 0) >= this.total;
  }

  /** Gives the line that was sought, or the last; `false` if a later seek has overtaken this one. */
  async seek(where) {
    const generation = ++this.#generation;
    const page = await this.#load({ ...where, before: PAGE / 2, after: PAGE });
    if (generation !== this.#generation) return false;
    this.#pages = [page];
    return page.lines[page.anchor] ?? page.lines.at(-1) ?? null;
  }

  earlier() {
    return this.#change(async (pages) => [await this.#load({ place: pages[0].start, before: PAGE }), ...pages].slice(0, MOST_PAGES));
  }

  /** Without `dropping`, it only learns how long the logs are, once the pages in hand are many. */
  later(dropping = true) {
    return this.#change(async (pages) => {
      const last = pages.at(-1);
      const isShort = last.lines.length < PAGE;
      const page = await this.#load({ place: last.end, after: dropping || isShort || pages.length < MOST_PAGES ? PAGE : 0 });
      const joined = isShort ? [...pages.slice(0, -1), { ...last, end: page.end, lines: [...last.lines, ...page.lines] }] : [...pages, page];
      return page.lines.length ? joined.slice(-MOST_PAGES) : pages;
    });
  }

  /** Reads again the pages with a line that was unfinished and has grown since, as a progress bar does. */
  redraw() {
    const hasGrown = (line) => line.openAt !== null && this.logs[line.log].bytes !== line.openAt;
    const again = async (page) => {
      const fresh = await this.#load({ place: page.start, limit: page.end, after: page.lines.length });
      const byKey = new Map(fresh.lines.map((line) => [line.key, line]));
      return { ...page, lines: page.lines.map((line) => (hasGrown(line) && byKey.get(line.key)) || line) };
    };
    return this.#change((pages) => Promise.all(pages.map((page) => (page.lines.some(hasGrown) ? again(page) : page))));
  }

  async #change(change) {
    const [generation, before] = [this.#generation, this.#pages];
    const pages = await change(before);
    if (generation === this.#generation && before === this.#pages) this.#pages = pages;
  }

  async #load(query) {
    const page = await this.fetch(query);
    if (page.logs.reduce((sum, log) => sum + log.bytes + 1, 0) >= this.logs.reduce((sum, log) => sum + log.bytes + 1, 0)) {
      [this.logs, this.live] = [page.logs, page.live];
    }
    for (const [key, notice] of Object.entries(page.unreadable)) this.unreadable.has(key) || this.unreadable.set(key, notice);
    const lines = page.lines.map(([log, number, stamp, text, isCut, isLost]) => {
      const entry = page.logs[log];
      const openAt = entry.unfinished && number === entry.lines ? entry.bytes : null;
      return { key: `${entry.key}:${number}`, log, number, stamp, time: moment(stamp), text, isCut, isLost, openAt };
    });
    return { ...page, lines };
  }
}
