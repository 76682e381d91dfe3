// Requests to the archiver.

import { routeOf } from "./address.js";

/** A request that failed. It has no `status` if no reply came. */
export class ApiError extends Error {
  /** @param {string} message @param {number} [status] */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

const unreachable = (error) => (error.name === "AbortError" ? error : new ApiError("The archiver cannot be reached. Check that it is running, and your connection."));

/** Whether the same request may well work a little later. @param {ApiError} error */
export const isPassing = (error) => error instanceof ApiError && (!error.status || error.status === 429 || error.status >= 500);

/** @param {string} url @param {RequestInit} options */
export async function send(url, options = {}) {
  const reply = await fetch(url, options).catch((error) => Promise.reject(unreachable(error)));
  if (reply.ok) return reply;
  const problem = await reply.json().catch(() => ({}));
  throw new ApiError(problem.detail ?? `The server answered ${reply.status}.`, reply.status);
}

/** @param {string} url @param {AbortSignal} [signal] @returns {Promise<any>} */
export async function get(url, signal) {
  return (await send(url, { signal })).json().catch((error) => Promise.reject(unreachable(error)));
}

/** Every item of a list. @param {(paging: Query) => string} routeOfPage @param {AbortSignal} signal */
export async function getPages(routeOfPage, signal) {
  const items = [];
  for (let cursor; cursor !== null; ) {
    const page = await get(routeOfPage({ limit: 1000, cursor }), signal);
    items.push(...page.items);
    cursor = page.next_cursor;
  }
  return items;
}

/** Every item of one of a run's lists. @param {RunName} run @param {string} rest @param {AbortSignal} signal */
export const getAll = (run, rest, signal) => getPages((paging) => routeOf(run, rest, paging), signal);
