// The experiments, newest first.

import { address, get, here, pause, route, runAddress } from "./api.js";
import { badge, button, el, empty, failure, fill, loading, onKeys, select, table } from "./dom.js";
import { dateTime, lasted, moment, number } from "./format.js";

const PHASES = ["Failed", "Running", "Pending", "Succeeded", "Stopped", "Unknown"];
const AGES = [["", "Any time"], ["1", "Last 24 hours"], ["7", "Last 7 days"], ["30", "Last 30 days"]];
const HEADINGS = ["Experiment", "Phase", "Namespace", "Platform", "Pods", "Started", "Lasted", "Logs"];
const REFRESH = 5000;

export async function listPage(main, signal) {
  const filters = Object.fromEntries(["q", "phase", "namespace", "platform", "days"].map((name) => [name, here()[name] || null]));
  const results = el("section.card", loading("the experiments"));
  let runs = [];
  let asked = 0;
  let paged = false;

  async function load(cursor) {
    const { days, ...others } = filters;
    const since = days && Date.now() - days * 86400_000;
    const turn = ++asked;
    const page = await get(route("api/v1/experiments", { ...others, since, cursor }), signal);
    if (turn !== asked) return;
    paged = Boolean(cursor);
    runs = cursor ? [...runs, ...page.items] : page.items;
    const focused = results.contains(document.activeElement) && document.activeElement.href;
    const more = page.next_cursor && el(".more", button("Show more", () => reload(page.next_cursor)));
    fill(results, runs.length ? [table(HEADINGS, runs.map(row)), more] : nothing(Object.values(filters).some(Boolean)));
    [...results.querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
  }

  const reload = (cursor) => load(cursor).catch((error) => signal.aborted || fill(results, failure(error, () => reload())));

  function set(name, value) {
    filters[name] = value.trim() || null;
    history.replaceState(null, "", address(filters));
    reload();
  }

  const input = (name, label, kind = "input") =>
    el(kind, { type: "search", placeholder: label, "aria-label": label, value: filters[name], oninput: (event) => set(name, event.target.value) });
  const search = input("q", "Search by the start of an id", "input.wide");
  const phase = select("Phase", [["", "Any phase"], ...PHASES.map((each) => [each, each])], filters.phase, (value) => set("phase", value));
  const age = select("Started", AGES, filters.days, (value) => set("days", value));
  const tools = el(".row.filters", { role: "search" }, search, phase, age, input("namespace", "Namespace"), input("platform", "Platform"));
  fill(main, el("h1", "Experiments"), tools, results);
  onKeys(signal, { "/": () => search.focus() });
  await reload();
  while (await pause(REFRESH, signal)) {
    if (!paged && !document.hidden && getSelection().isCollapsed) await reload();
  }
}

function row(run) {
  const name = el("a.name", { href: runAddress(run) }, run.id);
  return el(
    "tr.linked",
    el("td", name, run.run > 1 && el("span.quiet", ` run ${run.run}`), run.pinned && [" ", badge("pinned")]),
    el("td", badge(run.phase)),
    [run.cluster === "default" ? run.namespace : `${run.namespace} on ${run.cluster}`, run.platform, number(run.pod_count), dateTime(moment(run.created_at)), lasted(run)].map((text) => el("td", text)),
    el("td", verdict(run.completeness)),
  );
}

const MEANINGS = {
  complete: "Every line is stored, once and in order",
  capturing: "Still being captured",
  unverified: "No loss is known, but one could not be ruled out",
  partial: "Lines are known to be missing",
};

export function verdict(completeness) {
  return completeness ? el(`span.verdict.is-${completeness}`, { title: MEANINGS[completeness] }, completeness) : el("span.quiet", "none");
}

function nothing(filtered) {
  if (filtered) return empty("No experiment matches", "The search is for the start of an id, with its case. ", el("a", { href: address() }, "Show all"));
  return empty("No experiments yet", "A pod is archived if a training operator made it, or if it has the label ", el("code", "experiment-id"), ".");
}
