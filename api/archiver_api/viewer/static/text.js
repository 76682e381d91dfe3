// Shows a log's text, with its colours and with the matches of a search marked.

import { el } from "./dom.js";
import { literal } from "./format.js";

// These would be invisible, or would turn the rest of the line around.
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;
const ESCAPE = /\x1b\[[0-?]*[ -/]*[@-~]?/g;

/** A pattern that marks this text. Only plain text is marked, since the browser's patterns are not RE2. @param {string} text @param {boolean} ignoreCase */
export const markerOf = (text, ignoreCase) => new RegExp(literal(text), ignoreCase ? "gi" : "g");

// An exact colour is mixed with the text's own, so that it can be read on light and on dark.
const colourOf = (colour) => (typeof colour === "number" ? `var(--ansi-${colour})` : `color-mix(in srgb, ${colour} 65%, var(--text))`);

/** @param {Look} look */
const styleOf = (look) => ({
  fontWeight: look.bold && "700",
  opacity: look.dim && "0.7",
  fontStyle: look.italic && "italic",
  textDecoration: look.underline && "underline",
  color: look.colour === undefined ? null : colourOf(look.colour),
  backgroundColor: look.background === undefined ? null : `color-mix(in srgb, ${colourOf(look.background)} 25%, transparent)`,
});

/** A match is one mark, however many colours it has. @param {string} text @param {RegExp | null} marker @param {Line["styles"]} styles */
export function styled(text, marker, styles = []) {
  const visible = text.replace(CONTROL, "\ufffd");
  const between = (from, to) => {
    const parts = [];
    for (const [start, end, look] of styles) {
      if (end <= from || start >= to) continue;
      parts.push(visible.slice(from, start), el("span", { style: styleOf(look) }, visible.slice(Math.max(from, start), Math.min(to, end))));
      from = Math.min(to, end);
    }
    return [...parts, visible.slice(from, to)].filter(Boolean);
  };
  const parts = [];
  let end = 0;
  for (const found of marker ? text.matchAll(marker) : []) {
    parts.push(...between(end, found.index), el("mark", between(found.index, (end = found.index + found[0].length))));
  }
  return [...parts, ...between(end, text.length)];
}

/** The part of a found line that has its first match, without escape codes. @param {string} line @param {RegExp | null} marker */
export function excerpt(line, marker) {
  const text = line.replace(ESCAPE, "").replace(/[\r\x08]+/g, " ");
  const start = marker ? Math.max(0, text.search(marker) - 100) : 0;
  return [start > 0 && "…", styled(text.slice(start, start + 400), marker), text.length > start + 400 && "…"];
}
