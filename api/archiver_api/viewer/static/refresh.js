// The one way in which pages stay up to date. A feed loads something again and again. If that fails or hangs, what was
// shown stays, the feed goes on trying, and a notice says why the page is out of date and since when.

import { address, here, stored } from "./address.js";
import { ApiError, isPassing } from "./api.js";
import { el, show } from "./dom.js";
import { moment, recent } from "./format.js";

/** Every pause is multiplied by this setting. */
const PACE = Number(stored(() => localStorage.getItem("archiver-pace"))) || 1;
const LONGEST_RETRY = 3000;

/** @type {Set<Feed>} */
const feeds = new Set();

/** Gives whether the signal still stands. @param {number} milliseconds @param {AbortSignal} signal @returns {Promise<boolean>} */
export const pause = (milliseconds, signal) => new Promise((resolve) => setTimeout(() => resolve(!signal.aborted), milliseconds * PACE));

/** Since when the page has been out of date, or null if it is not. */
export function staleSince() {
  const times = [...feeds].flatMap((feed) => [...(feed.error ? [feed.loadedAt] : []), ...feed.unwatched.map((each) => moment(each.since))]).filter(Boolean);
  return times.length ? Math.min(...times) : null;
}

function report() {
  const failed = [...feeds].filter((feed) => feed.error && (feed.loadedAt || !feed.showsOwnError));
  const { error } = failed.find((feed) => feed.error.status === 401) ?? failed[0] ?? {};
  const since = Math.min(...failed.map((feed) => feed.loadedAt ?? feed.begunAt));
  const signIn = el("a.button", { href: address({ ...here(), link: null, "sign-in": "" }) }, "Sign in");
  const why = error?.status === 401 ? [here().link ? error.message : "You are no longer signed in.", " ", signIn] : [error?.message, isPassing(error) && " This page keeps trying."];
  const clusters = [...feeds].flatMap((feed) => feed.unwatched).map(({ cluster, since }) =>
    el("p", el("b", `Out of date since ${recent(moment(since))}.`), ` The archiver has lost the cluster${cluster === "default" ? "" : ` ${cluster}`}, or nothing watches it. Open runs may have gone on or failed since.`),
  );
  const isStale = failed.length + clusters.length > 0;
  document.body.classList.toggle("is-stale", isStale);
  show(document.getElementById("stale"), isStale && el("div", { role: "alert" }, error && el("p", el("b", `Out of date since ${recent(since)}.`), " ", why), clusters));
}

/** Calls `load` until the signal ends: one call at a time, and none while the tab is hidden. */
export class Feed {
  /** @type {ApiError | null} why the last load failed */
  error = null;
  /** @type {number | null} */
  loadedAt = null;
  begunAt = Date.now();
  /** @type {Unwatched[]} `load` sets this where the archive itself is out of date */
  unwatched = [];
  #wake = () => {};
  #running = new AbortController();
  #timeouts = 0;

  /**
   * @param {AbortSignal} signal
   * @param {object} options
   * @param {(signal: AbortSignal) => Promise<unknown>} options.load
   * @param {() => void} options.draw is called after each try
   * @param {number | (() => number)} options.every milliseconds between two loads
   * @param {number} [options.patience] after so many milliseconds without an answer, the page says so
   * @param {boolean} [options.showsOwnError] the page shows the error itself while it has nothing else to show
   */
  constructor(signal, { load, draw, every, patience = 30_000, showsOwnError = false }) {
    this.signal = signal;
    this.load = load;
    this.draw = draw;
    this.every = every;
    this.patience = patience;
    this.showsOwnError = showsOwnError;
    /** @type {Promise<void>} the end of the first try, whether or not it worked */
    this.tried = new Promise((resolve) => (this.onTried = resolve));
    if (signal.aborted) return;
    feeds.add(this);
    signal.addEventListener("abort", () => feeds.delete(this) && report());
    document.addEventListener("visibilitychange", () => this.#wake(), { signal });
    queueMicrotask(() => this.#run());
  }

  /** Loads at once, and drops a load that is under way. With `isNew`, what was loaded before no longer counts. */
  now(isNew = false) {
    if (isNew) [this.loadedAt, this.error] = [null, null];
    this.#running.abort();
    this.#wake();
  }

  async #run() {
    for (let isFirst = true; !this.signal.aborted; isFirst = false) {
      const began = performance.now();
      this.#running = new AbortController();
      if (isFirst || !document.hidden) await this.#try(AbortSignal.any([this.signal, this.#running.signal]));
      if (this.#running.signal.aborted) continue;
      const every = typeof this.every === "function" ? this.every() : this.every;
      // A costly load is repeated less often, so that one open tab never keeps the server busy.
      const wait = this.error ? Math.min(every, LONGEST_RETRY) * PACE : Math.max(every * PACE, performance.now() - began);
      await new Promise((resolve) => {
        const timer = setTimeout(resolve, wait);
        this.#wake = () => resolve(clearTimeout(timer));
      });
    }
  }

  /** @param {AbortSignal} signal */
  async #try(signal) {
    const [hung, began] = [new AbortController(), Date.now()];
    const silence = new ApiError("The archiver does not answer.");
    // A connection that hangs is given up. Each further try gets longer, in case the server is only slow.
    const patience = this.patience * Math.max(PACE, 0.5);
    const timers = [setTimeout(() => this.#settle(silence), patience), setTimeout(() => hung.abort(), 2 * patience * 2 ** Math.min(this.#timeouts, 3))];
    try {
      await this.load(AbortSignal.any([signal, hung.signal]));
      if (signal.aborted) return;
      [this.loadedAt, this.#timeouts] = [began, 0];
      this.#settle(null);
    } catch (error) {
      if (signal.aborted) return;
      if (hung.signal.aborted) this.#timeouts++;
      else if (!(error instanceof ApiError)) reportError(error);
      this.#settle(hung.signal.aborted ? silence : error);
    } finally {
      timers.forEach(clearTimeout);
    }
  }

  /** @param {ApiError | null} error */
  #settle(error) {
    if (this.signal.aborted) return;
    this.error = error;
    report();
    this.draw();
    this.onTried();
  }
}
