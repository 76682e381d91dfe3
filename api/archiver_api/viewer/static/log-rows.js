// The rows of a log: its lines, and between them the Events, the gaps and the containers' ends.

import { routeOf } from "./api.js";
import { coloured } from "./ansi.js";
import { el } from "./dom.js";
import { clock, moment, number } from "./format.js";

const GAPS = {
  never_read: "it was gone before it could be read",
  late_start: "capture began late",
  rotated: "the node rotated the log meanwhile",
  lines_skipped: "capture could not keep up",
  resume_failed: "capture could not find its place again",
  end_unseen: "its end was not seen",
  foreign_lines: "some lines may be those of a restart",
  damaged_file: "the node's file was damaged",
};

function gapInWords(log, gap) {
  return `Lines ${log.completeness === "partial" ? "are or may be" : "may be"} missing here: ${GAPS[gap.reason] ?? gap.reason}`;
}

/** Each row has a key, and `make` for when it is not on the screen yet. */
export function rowsOf(pages, view) {
  const { lines, logs } = pages;
  const rows = [];
  const note = (key, spec, time, who, text) =>
    rows.push({ key, make: () => el(`.line.note${spec}`, el("span.number"), el("time", time && clock(time)), view.merged && el("span.who", who), el("span.text", text)) });
  const gaps = (log, after) =>
    log.gaps.filter((gap) => gap.after_line === after).forEach((gap) => note(`${log.key} gap ${after} ${gap.reason}`, ".gap", null, view.label(log), gapInWords(log, gap)));
  const ending = (log) => {
    const words = `The container exited with code ${log.exit_code}${["Error", "Completed", null].includes(log.reason) ? "" : ` (${log.reason})`}`;
    if (log.exit_code !== null && log.completeness !== "capturing") note(`${log.key} end`, log.exit_code ? ".failed" : "", moment(log.finished_at), view.label(log), words);
  };
  let next = pages.first === 0 ? 0 : view.events.findIndex((event) => event.time > lines[0]?.time);
  const events = (until) => {
    for (; next >= 0 && next < view.events.length && view.events[next].time <= until; next++) {
      const event = view.events[next];
      const text = `${event.reason}${event.count > 1 ? ` ×${event.count}` : ""}: ${event.message}`;
      note(`${next} ${event.time} ${text}`, event.type === "Warning" ? ".warning" : "", event.time, event.who, text);
    }
  };
  const unwritten = (log) => {
    gaps(log, 0);
    ending(log);
  };

  lines.forEach((line, offset) => {
    const log = logs[line.log];
    events(line.time);
    if (line.number === 1) gaps(log, 0);
    rows.push({ key: `${line.key} ${line.openAt} ${view.sought} ${view.evidence.get(line.key)}`, line, index: pages.first + offset, make: () => lineRow(line, log, view) });
    gaps(log, line.number);
    if (line.number === log.lines) ending(log);
  });
  if (pages.atEnd) {
    events(Infinity);
    logs.filter((log) => !log.lines).forEach(unwritten);
  }
  return rows;
}

function lineRow(line, log, view) {
  const query = { container: log.container, attempt: log.attempt, from_line: line.number, limit: 1 };
  const rest = line.isCut && [" ", el("a", { href: routeOf(view.run, `/pods/${encodeURIComponent(log.uid)}/logs`, query) }, "… the whole line")];
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    view.choose(line);
  };
  return el(
    `.line${line.isLost ? ".lost" : (view.evidence.get(line.key) ?? "")}`,
    el("a.number", { href: view.permalink(log, line.number), tabindex: -1, "aria-label": `Link to line ${line.number}`, onclick }, number(line.number)),
    line.isLost ? el("time") : el("time", { title: line.stamp }, clock(line.time, true)), // a lost line's stamp is a guess
    view.merged && el("span.who", { style: { color: view.colour(log) }, title: `${log.pod}/${log.container}` }, view.label(log)),
    line.isLost ? el("span.text", "This line cannot be read") : el("span.text", coloured(line.text, view.sought), rest),
  );
}
