// Each pod's life as a bar: waiting, each attempt, and deletion, with the Events on it.

import { runAddress } from "./api.js";
import { el } from "./dom.js";
import { clock, day, duration, moment } from "./format.js";

const MOST_LANES = 100;
const MOST_MARKS = 100;
const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];
const KEY = [
  ["bar.is-waiting", "waiting"],
  ["bar.is-running", "running"],
  ["bar.is-succeeded", "exit 0"],
  ["bar.is-failed", "failed"],
  ["bar.is-stopped", "ended by deletion"],
  ["mark.is-normal", "Event"],
  ["mark.is-warning", "warning"],
  ["cross", "deleted"],
];

export function timeline(run, pods, events, short, diagnosis) {
  const now = moment(run.finished_at) ?? Date.now();
  const start = moment(run.created_at);
  // A pod that lies about for a week after its end must not squeeze the run into a corner.
  const horizon = now + Math.max(10_000, (now - start) / 4);
  const ends = pods.map((pod) => moment(pod.deleted_at)).filter((at) => at && at <= horizon);
  const span = Math.max(2000, now - start, ...ends.map((at) => at - start)) * 1.02;
  const x = (at) => `${Math.min(100, Math.max(0, (100 * (at - start)) / span))}%`;
  const bar = (spec, from, to, attributes) => el(spec, { style: { left: x(from), width: x(start + to - from) }, ...attributes });
  const point = (spec, at, title) => at - start <= span && el(spec, { style: { left: x(at) }, title: `${clock(at)} ${title}` });
  const marks = (wanted) =>
    events
      .filter(wanted)
      .slice(-MOST_MARKS)
      .map((event) => point(`.mark.is-${event.type === "Warning" ? "warning" : "normal"}`, moment(event.first_at), `${event.reason}: ${event.message}`));
  const deciding = diagnosis?.culprit && diagnosis.evidence.find((each) => each.uid === diagnosis.culprit.uid && each.time);

  function lane(pod) {
    const logs = pod.logs.filter((log) => log.container === pod.main_container && log.started_at);
    const end = moment(pod.finished_at) ?? moment(pod.deleted_at) ?? now;
    const attempts = logs.slice(-MOST_MARKS).map((log) => {
      // A status has whole seconds, so the deciding line may seem to come after the end.
      const decided = deciding?.uid === pod.uid && deciding.attempt === log.attempt ? moment(deciding.time) : 0;
      const [from, to] = [moment(log.started_at), Math.max(moment(log.finished_at) ?? end, decided)];
      const state = stateOf(pod, log, log === logs.at(-1));
      const title = `${pod.name}, attempt ${log.attempt}: ${duration(to - from)}, ${log.exit_code === null ? state : `exit code ${log.exit_code}`}`;
      return bar(`a.bar.is-${state}`, from, to, { title, "aria-label": title, href: runAddress(run, { view: "log", pod: pod.uid, attempt: log.attempt }) });
    });
    return [
      el(".label", { title: pod.name }, short.get(pod.name)),
      el(
        ".lane",
        bar(".bar.is-waiting", moment(pod.created_at), end, { title: "waiting" }),
        attempts,
        marks((event) => event.object_uid === pod.uid),
        pod.deleted_at && point(".cross", moment(pod.deleted_at), "deleted"),
        deciding?.uid === pod.uid && point(".flag", moment(deciding.time), deciding.text),
      ),
    ];
  }

  const shown = pods.filter((pod, index) => index < MOST_LANES || pod.uid === diagnosis?.culprit?.uid);
  const owner = events.find((event) => event.object_kind !== "Pod");
  const key = [...KEY, ...(deciding ? [["flag", "where it began"]] : [])].map(([spec, label]) => el("span", el(`i.${spec}`), label));
  return el(
    ".timeline",
    el(
      ".lanes",
      owner && [el(".label.quiet", owner.object_kind), el(".lane", marks((event) => event.object_kind !== "Pod"))],
      shown.map(lane),
      el("div"),
      el(".axis", ticks(start, span).map((at) => el("span", { style: { left: x(at) } }, span > 4 * 86400_000 ? day(at) : clock(at)))),
    ),
    el(".key", key, shown.length < pods.length && el("span", `${pods.length - shown.length} more pods are not drawn`)),
  );
}

function stateOf(pod, log, isLast) {
  if (isLast && pod.ended_by_deletion) return "stopped";
  if (log.exit_code === null) return pod.deleted_at || !isLast ? "stopped" : "running";
  return log.exit_code ? "failed" : "succeeded";
}

function ticks(start, span) {
  const step = 1000 * (STEPS.find((seconds) => span / (1000 * seconds) <= 7) ?? 86400 * Math.ceil(span / (7 * 86400_000)));
  const zone = new Date(start).getTimezoneOffset() * 60_000;
  const found = [];
  for (let at = Math.ceil((start - zone) / step) * step + zone; at < start + span * 0.96; at += step) found.push(at);
  return found;
}
