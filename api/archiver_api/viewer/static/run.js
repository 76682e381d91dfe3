// One run: why it failed, its pods, its timeline, how its pods differ, and its Events.

import { get, getAll, newestLog, pause, routeOf, runAddress } from "./api.js";
import { compareSection } from "./compare.js";
import { diagnosisSection } from "./diagnosis.js";
import { badge, button, dialog, el, empty, failure, fill, loading, table } from "./dom.js";
import { clock, counted, dateTime, lasted, moment, number, shortNames, yaml } from "./format.js";
import { verdict } from "./list.js";
import { shareButton } from "./share.js";
import { timeline } from "./timeline.js";

const REFRESH = 3000;
const MOST_EVENTS = 500;

export async function runPage(main, signal, first, caller) {
  const names = ["head", "diagnosis", "pods", "timeline", "compare", "events"];
  const parts = Object.fromEntries(names.map((name) => [name, el("div")]));
  const drawn = {};
  let lacksLog = false; // the catalog's verdict is about capture, and only reading finds an object that was lost later
  // Drawing again would lose the focus and the selection.
  const draw = (name, data, content) => {
    if (drawn[name] !== (drawn[name] = JSON.stringify(data))) fill(parts[name], content());
  };
  fill(parts.diagnosis, el("section.card", loading("the diagnosis")));
  fill(main, Object.values(parts));

  async function load(run) {
    const drawHead = () => draw("head", [run, lacksLog], () => head(lacksLog ? { ...run, completeness: "partial" } : run, caller));
    drawHead();
    const diagnosis = get(routeOf(run, "/diagnosis"), signal).catch((error) => ({ error }));
    const [pods, events] = await Promise.all([getAll(run, "/pods", signal), getAll(run, "/events", signal)]);
    const short = shortNames(run, pods.map((pod) => pod.name));
    const drawPods = (found) => {
      draw("pods", [pods, found], () => section("Pods", podTable(run, pods, short, found)));
      draw("timeline", [pods, events, found, run.finished_at ?? Date.now()], () => section("Timeline", timeline(run, pods, events, short, found)));
    };
    if (!drawn.pods) drawPods(null);
    draw("events", events, () => section("Events", eventTable(events, short)));
    const found = await diagnosis;
    lacksLog = found.unreadable?.length > 0;
    drawHead();
    const retry = () => load(run);
    draw("diagnosis", found, () => (found.error ? el("section.card", failure(found.error, retry)) : diagnosisSection(run, found, pods, short)));
    drawPods(found.error ? null : found);
    draw("compare", pods.map((pod) => pod.uid), () => section("Compare", compareSection(run, pods, short, found.culprit, signal)));
  }

  await load(first);
  // The pods are deleted, and Events about that arrive, after the run has ended.
  for (let run = first; (!run.finished_at || Date.now() - moment(run.finished_at) < 60_000) && (await pause(REFRESH, signal)); ) {
    try {
      if (!document.hidden) await load((run = await get(routeOf(run), signal)));
    } catch (error) {
      if (error.status === 401 || error.status === 404) throw error;
    }
  }
}

function section(title, content) {
  return el("section", { "aria-label": title }, el("h2", title), el(".card", content));
}

function head(run, caller) {
  const facts = [`run ${run.run}`, ...(run.cluster === "default" ? [] : [`cluster ${run.cluster}`]), run.platform, counted(run.pod_count, "pod"), `started ${dateTime(moment(run.created_at))}`];
  if (run.finished_at) facts.push(`lasted ${lasted(run)}`);
  const owners = run.owners.filter((owner) => owner.manifest).slice(0, 1);
  return el(
    ".head",
    el("div", el("h1", run.id, " ", badge(run.phase), run.pinned && badge("pinned")), el("p.quiet", facts.join(" · "), run.completeness && [" · logs ", verdict(run.completeness)])),
    el(
      ".row",
      el("a.button.primary", { href: runAddress(run, { view: "log" }) }, "Merged log"),
      owners.map((owner) => button(owner.kind, () => dialog(`${owner.kind} ${owner.name}`, el("pre.manifest", { tabindex: 0 }, yaml(owner.manifest))))),
      el("a.button", { href: routeOf(run, "/bundle"), download: true }, "Download bundle"),
      shareButton(run, caller),
    ),
  );
}

function podTable(run, pods, short, diagnosis) {
  const rows = pods.map((pod) => {
    const log = newestLog(pod, pod.main_container);
    // A later attempt that only may have run has the gap, which this row must show.
    const last = pod.logs.findLast((each) => each.container === pod.main_container);
    const blamed = diagnosis?.culprit?.uid === pod.uid;
    const reason = pod.reason ?? (pod.ended_by_deletion ? "deleted" : log?.reason === "OOMKilled" && log.reason);
    return el(
      blamed ? "tr.blamed" : "tr",
      el("td", pod.rank ?? "–"),
      el("td", el("a.name", { href: runAddress(run, { view: "log", pod: pod.uid }), title: pod.name }, short.get(pod.name)), blamed && [" ", badge("began here", "culprit")]),
      el("td", badge(pod.phase, pod.ended_by_deletion ? "stopped" : pod.phase), reason && el("span.quiet", ` ${reason}`)),
      [log?.exit_code, log?.attempt, pod.node, log && number(log.lines)].map((value) => el("td", value ?? "–")),
      el("td", verdict(diagnosis?.unreadable.some((each) => each.uid === pod.uid) ? "partial" : last?.completeness)),
      el("td.end", button("Manifest", () => showManifest(run, pod), { "aria-label": `Manifest of ${pod.name}` })),
    );
  });
  return table(["Rank", "Pod", "Phase", "Exit code", "Restarts", "Node", "Lines", "Log", ""], rows);
}

async function showManifest(run, pod) {
  const content = el("div", loading("the manifest"));
  dialog(pod.name, content);
  try {
    const { manifest } = await get(routeOf(run, `/pods/${encodeURIComponent(pod.uid)}`));
    fill(content, el("pre.manifest", { tabindex: 0 }, yaml(manifest)));
  } catch (error) {
    fill(content, failure(error));
  }
}

function eventTable(events, short) {
  if (!events.length) return empty("No Events", "Kubernetes has reported none for these pods or their owners.");
  const rows = events.slice(-MOST_EVENTS).map((event) =>
    el(
      event.type === "Warning" ? "tr.warning" : "tr",
      el("td", { title: event.first_at }, clock(moment(event.first_at))),
      el("td", event.object_kind === "Pod" ? (short.get(event.object_name) ?? event.object_name) : event.object_kind),
      el("td.reason", event.reason, event.count > 1 && el("span.quiet", ` ×${event.count}`)),
      el("td.prose", event.message),
    ),
  );
  const left = events.length > MOST_EVENTS && el("p.more.quiet", `These are the last ${MOST_EVENTS}. The bundle has all.`);
  return [table(["Time", "Object", "Reason", "Message"], rows), left];
}
