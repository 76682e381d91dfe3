// The log view, merged or of one attempt. It opens at the line that its address names, else at the failure, else at the end.

import { ApiError, get, getAll, here, newestLog, pause, routeOf, runAddress } from "./api.js";
import { button, dialog, el, empty, fill, onKeys, select, table } from "./dom.js";
import { counted, moment, number, shortNames } from "./format.js";
import { verdict } from "./list.js";
import { LogPages } from "./log-pages.js";
import { LogScroller } from "./log-scroller.js";
import { LogSearch } from "./log-search.js";
import { copy, shareButton } from "./share.js";

const POLL = 1000;
const POLLS_FOR_EVENTS = 5;
const FAR_BEHIND = 200;
const COLOURS = [6, 2, 5, 3, 4].map((index) => `var(--ansi-${index})`);
const WORST_FIRST = ["partial", "unverified", "capturing", "complete"];
const KEYS = [
  ["/", "search"],
  ["n, N", "the next match, the one before"],
  ["j, k", "choose the next line, the one before"],
  ["y", "copy the link to the chosen line"],
  ["e", "go to the failure"],
  ["Home, End", "go to the start, to the end"],
  ["f", "follow"],
];

const keyOf = ({ uid, container, attempt }) => `${uid}/${container}/${attempt}`;

export async function logPage(main, signal, run, caller) {
  const query = here();
  const diagnosis = get(routeOf(run, "/diagnosis"), signal).catch(() => ({ evidence: [] }));
  const [pods, events] = await Promise.all([getAll(run, "/pods", signal), getAll(run, "/events", signal)]);
  const pod = query.pod && pods.findLast((each) => [each.uid, each.name].includes(query.pod));
  if (query.pod && !pod) throw new ApiError(`This run has no pod ${query.pod}.`, 404);
  const container = pod && (query.container ?? pod.main_container);
  const attempt = pod && Number(query.attempt ?? newestLog(pod, container)?.attempt ?? 0);
  const filter = pod ? { pod: pod.uid, container, attempt } : { role: query.role };
  const view = describe(run, pods, filter);
  view.setEvents(events);
  const page = new LogPage(signal, view, filter);
  main.className = "fills";
  fill(main, page.toolbar(picker(run, pods, view, filter), shareButton(run, caller)), page.parts);
  page.scroller.port.focus();

  const named = /^\d+$/.test(query.line ?? "") && Number(query.line) > 0 && { log: pod ? keyOf({ ...filter, uid: pod.uid }) : query.log, line: query.line };
  if (named) await page.show(named.log, named.line);
  page.learn(await diagnosis, pods);
  if (!named) await (page.failure ? page.toFailure() : page.toEnd());
  await page.keepUp();
}

/** What the rows and the search need to know of the run. */
function describe(run, pods, filter) {
  const short = shortNames(run, pods.map((pod) => pod.name));
  const byUid = new Map(pods.map((pod, index) => [pod.uid, { ...pod, index }]));
  const view = { run, short, merged: !filter.pod, evidence: new Map(), sought: null, chosen: null };
  view.has = (uid) => (filter.pod ? uid === filter.pod : !filter.role || byUid.get(uid)?.role === filter.role);
  view.label = (log) => {
    const isMain = [log.container, undefined].includes(byUid.get(log.uid)?.main_container);
    return `${short.get(log.pod) ?? log.pod}${isMain ? "" : `/${log.container}`}${log.attempt ? ` #${log.attempt}` : ""}`;
  };
  view.colour = (log) => COLOURS[(byUid.get(log.uid)?.index ?? log.pod.length) % COLOURS.length];
  view.permalink = (log, line) => runAddress(run, { view: "log", ...filter, log: view.merged && keyOf(log), line });
  view.setEvents = (events) => {
    const shown = events.filter((event) => (event.object_kind === "Pod" ? view.has(event.object_uid) : view.merged));
    const who = (event) => (event.object_kind === "Pod" ? (short.get(event.object_name) ?? event.object_name) : event.object_kind);
    view.events = shown.map((event) => ({ ...event, time: Math.floor(moment(event.first_at) / 1000) * 1000, who: who(event) }));
  };
  return view;
}

function picker(run, pods, view, filter) {
  const choice = (label, query) => [runAddress(run, { view: "log", ...query }), label];
  const roles = [...new Set(pods.map((pod) => pod.role))].filter(Boolean);
  const logs = pods.flatMap((pod) => (pod.logs.length ? pod.logs : [{ container: pod.main_container, attempt: 0 }]).map((log) => ({ ...log, uid: pod.uid, pod: pod.name })));
  const choices = [
    choice("All pods, merged", {}),
    ...(roles.length > 1 ? roles.map((role) => choice(`Every ${role}, merged`, { role })) : []),
    ...logs.map((log) => choice(view.label(log), { pod: log.uid, container: log.container, attempt: log.attempt })),
  ];
  return select("Which log", choices, choice("", filter)[0], (href) => dispatchEvent(new CustomEvent("go", { detail: href })));
}

class LogPage {
  following = false;
  failure = null;

  constructor(signal, view, filter) {
    Object.assign(this, { signal, view, filter });
    this.pages = new LogPages(view.run, filter, signal);
    this.scroller = new LogScroller(this.pages, view);
    this.search = new LogSearch(view, filter, signal, (sought) => this.#mark(sought), (match) => this.show(keyOf(match), match.line));
    this.problem = el(".banner", { role: "alert" });
    this.losses = el(".banner.losses", { role: "alert" });
    this.nothing = el("div");
    this.status = el("span.grows");
    this.follow = button("Follow", () => this.#toggleFollow(), { "aria-pressed": "false", hidden: true });
    this.failureButton = button("Go to failure", () => this.toFailure(), { hidden: true });
    const keys = button("Keys", () => dialog("Keys", table(["Key", "Does"], KEYS.map(([key, does]) => el("tr", el("td", el("code", key)), el("td", does))))));
    this.parts = [this.problem, this.losses, this.nothing, this.scroller.node, this.search.panel, el("footer.row", this.status, keys)];
    view.choose = (line) => this.#choose(line);
    view.onPlace = (before, count) => this.#report(before, count);
    view.onLeave = () => this.#setFollowing(false);
    view.onError = (error, retry) => signal.aborted || fill(this.problem, error && [error.message, " ", retry && button("Try again", retry)]);
    this.scroller.port.addEventListener("scroll", () => this.scroller.atBottom || this.isMoving || this.#setFollowing(false));
    const toStart = () => this.#leaveFor({ index: 0 });
    onKeys(signal, {
      "/": () => this.search.input.focus(),
      n: () => this.search.step(1),
      N: () => this.search.step(-1),
      j: () => this.#choose(this.scroller.step(1)),
      k: () => this.#choose(this.scroller.step(-1)),
      y: () => copy(location.href),
      e: () => this.toFailure(),
      f: () => this.#toggleFollow(),
      Home: toStart,
      End: () => this.toEnd(),
      "?": () => keys.click(),
    });
  }

  toolbar(picker, share) {
    const { run } = this.view;
    const { pod, ...others } = this.filter;
    const raw = el("a.button", { href: pod ? routeOf(run, `/pods/${encodeURIComponent(pod)}/logs`, others) : routeOf(run, "/logs", others) }, "Raw");
    return el(".row.toolbar", picker, this.search.form, this.failureButton, this.follow, raw, share);
  }

  /** Marks the diagnosis's lines. In a victim's log, the failure is its own error. */
  learn({ evidence, culprit }, pods) {
    const shown = evidence.filter((each) => each.container && (this.view.merged ? this.view.has(each.uid) : keyOf(each) === keyOf({ ...this.filter, uid: this.filter.pod })));
    for (const each of shown.filter(({ line }) => line)) {
      this.view.evidence.set(`${keyOf(each)}:${each.line}`, !culprit || culprit.uid === each.uid ? ".evidence" : ".echo");
    }
    const [first] = shown;
    const log = first && pods.find((pod) => pod.uid === first.uid)?.logs.find((each) => keyOf({ ...each, uid: first.uid }) === keyOf(first));
    this.failure = log?.lines ? { log: keyOf(first), line: first.line ?? log.lines } : null;
    this.failureButton.hidden = !this.failure;
    if (this.pages.logs.length) this.scroller.draw();
  }

  toFailure() {
    return this.failure && this.show(this.failure.log, this.failure.line);
  }

  async show(log, line) {
    this.#choose(await this.#leaveFor({ log, line }, 0.55));
  }

  async toEnd() {
    this.isMoving = true;
    await this.scroller.toEnd();
    this.isMoving = false;
    this.#setFollowing(this.pages.live);
  }

  async keepUp() {
    const { pages, scroller, signal } = this;
    for (let polls = 1; pages.live && (await pause(POLL, signal)); polls++) {
      try {
        if (document.hidden) continue;
        await pages.later(this.following);
        await pages.redraw();
        if (polls % POLLS_FOR_EVENTS === 0 || !pages.live) this.view.setEvents(await getAll(this.view.run, "/events", signal));
        scroller.draw();
        this.view.onError(null);
        if (!this.following) continue;
        scroller.port.scrollTop = scroller.port.scrollHeight;
        if (pages.total - pages.first - pages.lines.length > FAR_BEHIND) await this.toEnd();
      } catch (error) {
        if (error.status === 401 || error.status === 404) throw error;
        this.view.onError(error);
      }
    }
    this.#setFollowing(false);
  }

  #leaveFor(where, share) {
    this.#setFollowing(false);
    return this.scroller.seek(where, share);
  }

  #toggleFollow() {
    return this.following ? this.#setFollowing(false) : this.toEnd();
  }

  #setFollowing(following) {
    this.following = following;
    this.follow.setAttribute("aria-pressed", following);
  }

  #choose(line) {
    if (!line || this.signal.aborted) return;
    this.view.chosen = line.key;
    history.replaceState(null, "", this.view.permalink(this.pages.logs[line.log], line.number));
    this.scroller.draw();
  }

  #mark(sought) {
    this.view.sought = sought;
    this.scroller.draw();
    if (!sought && this.search.panel.hidden) this.scroller.port.focus();
  }

  #report(before, count) {
    const { logs, total, live, unreadable } = this.pages;
    const worst = unreadable.size ? "partial" : WORST_FIRST.find((each) => logs.some((log) => log.completeness === each));
    const gaps = logs.flatMap((log) => log.gaps.map((gap) => ({ log, gap })));
    const place = total ? `Lines ${number(before + 1)} to ${number(before + count)} of ${number(total)}` : "No lines";
    const nextGap = () => {
      const { log, gap } = gaps[(this.gapsSeen = (this.gapsSeen ?? -1) + 1) % gaps.length];
      this.#leaveFor({ log: log.key, line: Math.max(1, gap.after_line) }, 0.4);
    };
    const report = `${place} ${worst} ${gaps.length} ${live} ${unreadable.size}`;
    if (report === this.reported) return;
    this.reported = report;
    fill(this.status, place, worst && [" · ", verdict(worst)], gaps.length > 0 && [" ", button(`Show ${counted(gaps.length, "gap")}`, nextGap)]);
    fill(this.losses, [...unreadable.values()].map((notice) => el("div", notice)));
    this.follow.hidden = !live;
    const why = logs.length ? "The container has printed nothing" : "No container has started";
    fill(this.nothing, !total && empty(live ? "No lines yet" : "No lines", `${why}${live ? " so far" : ""}.`));
    const widest = Math.max(8, ...logs.map((log) => this.view.label(log).length), ...this.view.events.map((event) => event.who.length));
    this.scroller.node.parentNode.style.setProperty("--who", `${Math.min(32, widest)}ch`);
    this.scroller.node.parentNode.style.setProperty("--number", `${number(Math.max(100, ...logs.map((log) => log.lines))).length}ch`);
  }
}
