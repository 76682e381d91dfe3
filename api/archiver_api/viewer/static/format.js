// Numbers and times in words. Times are shown in the reader's own zone.

export const number = (value) => value.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const moment = (stamp) => (stamp ? Date.parse(stamp) : null);

const two = (value) => String(value).padStart(2, "0");

export function clock(at, exactly = false) {
  const date = new Date(at);
  const time = [date.getHours(), date.getMinutes(), date.getSeconds()].map(two).join(":");
  return exactly ? `${time}.${String(date.getMilliseconds()).padStart(3, "0")}` : time;
}

export function day(at) {
  const date = new Date(at);
  return `${date.getFullYear()}-${two(date.getMonth() + 1)}-${two(date.getDate())}`;
}

export const dateTime = (at) => `${day(at)} ${clock(at)}`;

export function duration(milliseconds) {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  const parts = [[seconds / 86400, "d"], [(seconds / 3600) % 24, "h"], [(seconds / 60) % 60, "min"], [seconds % 60, "s"]];
  const first = parts.findIndex(([count]) => count >= 1);
  const shown = first < 0 ? [[0, "s"]] : parts.slice(first, first + 2).filter(([count]) => count >= 1);
  return shown.map(([count, unit]) => `${Math.floor(count)} ${unit}`).join(" ");
}

export const lasted = (run) => duration((moment(run.finished_at) ?? Date.now()) - moment(run.created_at));

/** What the pods' names have after their experiment's id, if that tells them apart and is a word. */
export function shortNames(run, names) {
  const all = [...new Set(names)];
  const short = all.map((name) => (name.startsWith(`${run.id}-`) ? name.slice(run.id.length + 1) : name));
  const serves = all.length > 1 && new Set(short).size === all.length && short.every((name) => /^[a-z]/.test(name));
  return new Map(all.map((name, index) => [name, serves ? short[index] : name]));
}

export function yaml(value, indent = "") {
  const isLeaf = (each) => each === null || typeof each !== "object" || !Object.keys(each).length;
  const plain = /^[A-Za-z/][\w./@:-]*$(?<!:)(?<!^(true|false|null|yes|no|on|off))/i;
  const leaf = (each) => (typeof each === "string" && plain.test(each) ? each : JSON.stringify(each));
  if (isLeaf(value)) return indent + leaf(value);
  if (Array.isArray(value)) return value.map((each) => `${indent}- ${yaml(each, `${indent}  `).trimStart()}`).join("\n");
  const inner = (each) => (isLeaf(each) ? ` ${leaf(each)}` : `\n${yaml(each, Array.isArray(each) ? indent : `${indent}  `)}`);
  return Object.entries(value).map(([key, each]) => `${indent}${leaf(key)}:${inner(each)}`).join("\n");
}
