// Requests, and the viewer's own addresses. Both are relative, and both carry a signed link along.

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export function here() {
  return Object.fromEntries(new URLSearchParams(location.search));
}

function withQuery(path, query = {}) {
  const given = Object.entries({ link: here().link, ...query }).filter(([, value]) => value != null && value !== false);
  const ordered = [...given.filter(([name]) => name !== "link"), ...given.filter(([name]) => name === "link")];
  return ordered.length ? `${path}?${new URLSearchParams(ordered)}` : path;
}

export function address(query) {
  return withQuery("./", query);
}

// An attempt with no start time only may have run, so one that is known to have run comes first.
export function newestLog(pod, container) {
  const logs = pod.logs.filter((log) => log.container === container);
  return logs.findLast((log) => log.started_at) ?? logs.at(-1);
}

export function runAddress(run, others) {
  return address({ experiment: run.id, namespace: run.namespace, run: run.run, ...others });
}

/** The route of a run, such as `api/v1/experiments/bert/pods?namespace=a&run=1`. */
export function routeOf(run, rest = "", query = {}, base = "api/v1") {
  return withQuery(`${base}/experiments/${encodeURIComponent(run.id)}${rest}`, { namespace: run.namespace, run: run.run, ...query });
}

export const route = withQuery;

export async function send(url, options = {}) {
  let reply;
  try {
    reply = await fetch(url, options);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new ApiError("The archiver cannot be reached. Check that it is running, and your connection.");
  }
  if (reply.ok) return reply;
  const problem = await reply.json().catch(() => ({}));
  throw new ApiError(problem.detail ?? `The server answered ${reply.status}.`, reply.status);
}

export async function get(url, signal) {
  return (await send(url, { signal })).json();
}

const MOST_PAGES = 10;

export async function getAll(run, rest, signal) {
  const items = [];
  for (let pages = 0, cursor; pages === 0 || (cursor && pages < MOST_PAGES); pages++) {
    const page = await get(routeOf(run, rest, { limit: 1000, cursor }), signal);
    items.push(...page.items);
    cursor = page.next_cursor;
  }
  return items;
}

export function pause(milliseconds, signal) {
  return new Promise((resolve) => setTimeout(() => resolve(!signal.aborted), milliseconds));
}
