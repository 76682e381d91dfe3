// The verdict, and its evidence as links into the logs.

import { runAddress } from "./api.js";
import { el } from "./dom.js";
import { number } from "./format.js";

const TITLES = {
  none: "Nothing failed",
  exception: "Exception",
  oom_killed: "Out of memory",
  gpu_out_of_memory: "GPU out of memory",
  signal: "Killed by a signal",
  hang: "Hang",
  crash_loop: "Crash loop",
  exit_code: "Exit code",
  evicted: "Evicted",
  deadline: "Deadline passed",
  unschedulable: "Cannot be scheduled",
  image: "Image not available",
  config: "Cannot start",
  unknown: "Cause unknown",
};
const KINDS = { event: "Event", status: "status", neighbour: "on the same node" };

export function diagnosisSection(run, found, pods, short) {
  const tone = { none: "good", unknown: "unsure" }[found.cause] ?? "bad";
  const doubt = found.cause !== "none" && !found.culprit && el("p.quiet", "The evidence does not single out a pod.");
  return el(
    `section.card.diagnosis.is-${tone}`,
    { "aria-label": "Diagnosis" },
    el("h2", TITLES[found.cause] ?? found.cause),
    el("p.summary", found.summary),
    doubt,
    found.unreadable.map(({ pod, container, detail }) => el("p.problem.unread", `Not read: ${pod}/${container}. ${detail}`)),
    found.evidence.length > 0 && el("ol.evidence", found.evidence.map((each) => el("li", quoted(run, each, found, pods, short)))),
  );
}

function quoted(run, evidence, found, pods, short) {
  const { uid, container, attempt, line } = evidence;
  const place = line ? `line ${number(line)}${attempt ? ` of attempt ${attempt}` : ""}` : (KINDS[evidence.kind] ?? evidence.kind);
  const content = [el("span.source", evidence.pod && el("b", short.get(evidence.pod) ?? evidence.pod), " ", place), el("code", evidence.text)];
  const log = pods.find((pod) => pod.uid === uid)?.logs.find((each) => each.container === container && each.attempt === attempt);
  const weight = evidence === found.evidence[0] ? ".deciding" : found.culprit && uid && uid !== found.culprit.uid ? ".victim" : "";
  if (!log) return el(`.quote${weight}`, content);
  return el(`a.quote${weight}`, { href: runAddress(run, { view: "log", pod: uid, container, attempt, line: line ?? (log.lines || null) }) }, content);
}
