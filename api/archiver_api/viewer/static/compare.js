// How two pods were set up differently: two of this run, or one of it and one of another experiment.

import { get, route } from "./api.js";
import { el, empty, failure, fill, loading, select, table } from "./dom.js";
import { yaml } from "./format.js";

export function compareSection(run, pods, short, culprit, signal) {
  const choices = pods.map((pod) => [pod.uid, short.get(pod.name)]);
  const chosen = { a: pods[0].uid, b: (culprit?.uid !== pods[0].uid && culprit?.uid) || pods.at(-1).uid };
  const other = el("input.wide", { placeholder: "or another experiment: ID or ID/POD", "aria-label": "Another experiment", onchange: load });
  const result = el("div");
  let asked = 0;

  async function load() {
    const turn = ++asked;
    const typed = other.value.trim();
    if (!typed && chosen.a === chosen.b) return fill(result, empty("Choose two pods", "Or name another experiment, such as the last one that worked."));
    fill(result, loading("the differences"));
    const b = typed ? { b: typed } : { b: `${run.id}/${chosen.b}`, b_run: run.run };
    try {
      const found = await get(route("api/v1/diff", { a: `${run.id}/${chosen.a}`, a_run: run.run, ...b, namespace: run.namespace, limit: 1000 }), signal);
      if (turn === asked) fill(result, differences(found, short));
    } catch (error) {
      if (turn === asked) fill(result, failure(error));
    }
  }

  const picker = (side, label) =>
    select(label, choices, chosen[side], (value) => {
      chosen[side] = value;
      if (side === "b") other.value = "";
      load();
    });
  load();
  return [el(".row.padded", picker("a", "First pod"), el("span.quiet", "with"), picker("b", "Second pod"), other), result];
}

function differences(found, short) {
  if (!found.items.length) return empty("They were set up alike", "Image, command, env, resources, tolerations, node selector and node are the same.");
  const value = (each) => el("td.prose", each === null ? el("span.absent", "none") : el("code", typeof each === "string" ? each : yaml(each)));
  const rows = found.items.map((item) => el("tr", el("td", el("code", item.path)), value(item.a), value(item.b)));
  return table(["Setting", ...[found.a_pod, found.b_pod].map((name) => short.get(name) ?? name)], rows);
}
