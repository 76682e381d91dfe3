// A line's colours as spans. The server has removed every other escape sequence.

import { el } from "./dom.js";

const COLOUR = /\x1b\[([0-9;:]*)(?:m|$)/;
// These would be invisible, or would turn the rest of the line around.
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;
const SWITCHES = {
  1: { fontWeight: "700" },
  2: { opacity: "0.7" },
  3: { fontStyle: "italic" },
  4: { textDecoration: "underline" },
  22: { fontWeight: "", opacity: "" },
  23: { fontStyle: "" },
  24: { textDecoration: "" },
  39: { color: "" },
  49: { backgroundColor: "" },
};

/** `sought` is a global pattern for the parts to mark. */
export function coloured(text, sought) {
  let style = {};
  return text.split(COLOUR).map((part, index) => {
    if (index % 2) {
      style = changed(style, part.split(/[;:]+/).map(Number));
      return null;
    }
    const content = marked(part.replace(CONTROL, "\ufffd"), sought);
    return part && Object.values(style).some(Boolean) ? el("span", { style }, content) : content;
  });
}

export function marked(text, sought) {
  if (!sought) return text;
  const parts = [];
  let end = 0;
  for (const found of text.matchAll(sought)) {
    parts.push(text.slice(end, found.index), el("mark", found[0]));
    end = found.index + found[0].length;
  }
  return [...parts, text.slice(end)];
}

function changed(before, codes) {
  let style = { ...before };
  while (codes.length) {
    const code = codes.shift();
    const [tens, unit] = [Math.floor(code / 10), code % 10];
    if (code === 0) style = {};
    else if (code in SWITCHES) Object.assign(style, SWITCHES[code]);
    else if ([3, 4, 9, 10].includes(tens)) {
      const colour = unit < 8 ? named(unit) : codes.shift() === 5 ? indexed(codes.shift()) : exact(codes.splice(0, 3));
      if (tens % 3 === 0) style.color = colour;
      else style.backgroundColor = `color-mix(in srgb, ${colour} 25%, transparent)`;
    }
  }
  return style;
}

const named = (index) => `var(--ansi-${index})`;

// Mixed with the text's own colour, so that it can be read on light and on dark.
const exact = (channels) => `color-mix(in srgb, rgb(${channels.join(" ")}) 65%, var(--text))`;

function indexed(index = 0) {
  if (index < 16) return named(index % 8);
  if (index >= 232) return exact(Array(3).fill(8 + 10 * (index - 232)));
  return exact([36, 6, 1].map((step) => Math.floor((index - 16) / step) % 6).map((level) => level && 55 + 40 * level));
}
