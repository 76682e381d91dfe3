// Failures across runs, as charts by day, cause and node. Each bar is a link to its runs.

import { address, choose, here, route } from "./address.js";
import { getPages } from "./api.js";
import { causeInWords } from "./causes.js";
import { awaited, button, el, empty, focusSearch, onKeys, select } from "./dom.js";
import { chosenFilters, filterBar, filterQuery } from "./filters.js";
import { counted, number } from "./format.js";
import { Feed } from "./refresh.js";

const DAY = 86400_000;
const FIRST_BARS = 12;
const MEASURES = [["", "Failed runs"], ["hours", "GPU hours lost"]];

const hours = (value) => value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 1 : 0 });
const size = (/** @type {FailureCount} */ count) => (here().measure === "hours" ? count.gpu_hours_failed : count.failed);
const inWords = (/** @type {FailureCount} */ count) => `${number(count.failed)} of ${counted(count.runs, "run")} failed, ${hours(count.gpu_hours_failed)} GPU hours lost`;
const runsOf = (/** @type {Query} */ narrowed) => address({ ...chosenFilters(), phase: "Failed", ...narrowed });
const dateOf = (/** @type {number} */ at) => new Date(at).toISOString().slice(0, 10);

/** @param {import("./app.js").Page} page */
export function failuresPage(page) {
  /** @type {FailureCount[][] | null} */
  let counts = null;

  /** @param {string} by @param {AbortSignal} signal */
  const countBy = (by, signal) => getPages((paging) => route("api/v1/failures", { ...filterQuery(), by, ...paging }), signal);

  function charts() {
    if (!counts || (feed.error && !feed.loadedAt)) return el("section.card", awaited(feed, "the failures"));
    const [days, causes, nodes] = counts;
    const [runs, failed, lost] = ["runs", "failed", "gpu_hours_failed"].map((name) => days.reduce((sum, each) => sum + each[name], 0));
    if (!failed) return el("section.card", empty("No failures", runs ? `None of these ${counted(runs, "run")} has failed.` : "No run passes the filters."));
    const total = (figure, label) => el(".card.total", el("b", figure), el("span.quiet", label));
    return [
      el(".totals", total(number(failed), `of ${counted(runs, "run")} failed`), total(`${Math.round((100 * failed) / runs)}%`, "of the runs"), total(hours(lost), "GPU hours lost")),
      chart("By day", "The day on which a run started, in UTC.", columns(days)),
      el(
        ".beside",
        chart("By cause", "From each failed run's diagnosis.", bars("cause", causes, (key) => (key ? causeInWords(key) : "Not diagnosed yet"))),
        chart("By node", "Failures that began there.", bars("node", nodes, String)),
      ),
    ];
  }

  const load = async (signal) => (counts = await Promise.all(["day", "cause", "node"].map((by) => countBy(by, signal))));
  const feed = new Feed(page.signal, { load, draw: page.draw, every: 15_000, patience: 15_000, showsOwnError: true });
  const filters = filterBar(page, () => feed.now(true));
  const measure = () => select("The bars show", MEASURES, here().measure, (value) => choose({ measure: value }));
  page.content = () => [el(".row.titled", el("h1", "Failures"), measure()), filters(), charts()];
  page.onDrawn = () => counts && page.place.resumeScrolling(page.signal);
  onKeys(page.signal, { "/": focusSearch });
}

/** @param {string} title @param {string} note @param {Content} content */
const chart = (title, note, content) => el("section", { "aria-label": title }, el("h2", title), el(".card.chart", content, el("p.quiet", note)));

/** One column for each day, also for those between that had no run. @param {FailureCount[]} days */
function columns(days) {
  const byDay = new Map(days.map((each) => [Date.parse(each.key), each]));
  const [first, last] = [Math.min(...byDay.keys()), Math.max(...byDay.keys())];
  const length = (last - first) / DAY + 1;
  const most = Math.max(...days.map(size)) || 1;
  const column = (_, index) => {
    const at = first + index * DAY;
    const count = byDay.get(at);
    const date = el("span.date", index % Math.ceil(length / 8) === 0 && dateOf(at).slice(5));
    if (!count?.failed) return el(".column", { key: at }, date);
    const title = `${count.key}: ${inWords(count)}`;
    // Filters on the start that are already set may be narrower than the day, but only as ages or exact times.
    const { since, until } = chosenFilters();
    const href = runsOf({ since: at === first && since ? since : count.key, until: at === last && until && !(Date.parse(until) > at + DAY) ? until : dateOf(at + DAY) });
    const figure = length <= 45 && el("span.figure", hours(size(count)));
    return el("a.column", { key: at, href, title, "aria-label": title }, figure, el("i", { style: { height: `${(9 * size(count)) / most}rem` } }), date);
  };
  return el(".columns", Array.from({ length }, column));
}

/** @param {string} name the filter that a key is for @param {FailureCount[]} counts @param {(key: string | null) => string} labelOf */
function bars(name, counts, labelOf) {
  const failed = counts.filter((each) => each.failed).sort((a, b) => size(b) - size(a));
  if (!failed.length) return el("p", `No failure is laid to a ${name}.`);
  const most = size(failed[0]) || 1;
  const shown = here()[`all_${name}s`] ? failed : failed.slice(0, FIRST_BARS);
  const label = (count) => labelOf(count.key) + (count.cluster ? ` (${count.cluster})` : "");
  const filter = (count) => ({ [name === "node" ? "blamed_node" : name]: count.key, ...(count.cluster && { cluster: count.cluster }) });
  const bar = (count) =>
    el(
      "a.count",
      { key: label(count), href: runsOf(count.key ? filter(count) : {}), "aria-label": `${label(count)}: ${inWords(count)}` },
      el("span.label", { title: label(count) }, label(count)),
      el("span", el("i", { style: { width: `${(100 * size(count)) / most}%` } })),
      el("b", number(count.failed), name === "node" && el("span.quiet", ` of ${number(count.runs)}`)),
      el("span.quiet", `${hours(count.gpu_hours_failed)} GPU h`),
    );
  return [el(".counts", shown.map(bar)), shown.length < failed.length && button(`Show all ${number(failed.length)}`, () => choose({ [`all_${name}s`]: 1 }))];
}
