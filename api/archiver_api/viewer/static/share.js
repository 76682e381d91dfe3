// Links to what is on the screen: for those who may read it anyway, or signed for anyone.

import { routeOf, send } from "./api.js";
import { button, dialog, el, fill, select, toast } from "./dom.js";
import { dateTime, moment } from "./format.js";

export async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    toast("The link is copied");
  } catch {
    toast("The browser does not let this page copy. Select the link, and copy it yourself.");
  }
}

function field(label, url) {
  const input = el("input", { readonly: true, value: url, "aria-label": label, onfocus: () => input.select() });
  return el(".row", input, button("Copy", () => copy(url)));
}

export function shareButton(run, caller) {
  return button("Share", () => {
    const isSigned = new URLSearchParams(location.search).has("link");
    const who = caller.auth && !isSigned ? "For those who may read this namespace:" : "This link leads to what you see now:";
    dialog("Share", el("p", who), field("Link", location.href), caller.signed_in && signedLinks(run));
  });
}

function signedLinks(run) {
  const result = el("div");
  let life = "7d";

  async function create() {
    try {
      const made = await (await send(routeOf(run, "/links", { expires_in: life }), { method: "POST" })).json();
      const url = new URL(made.url);
      for (const [name, value] of new URLSearchParams(location.search)) url.searchParams.set(name, value);
      fill(result, field("Signed link", url.href), el("p.quiet", `It works until ${dateTime(moment(made.expires_at))}.`));
    } catch (error) {
      fill(result, el("p.problem", { role: "alert" }, error.message));
    }
  }

  const lives = [["1d", "for a day"], ["7d", "for a week"], ["30d", "for 30 days"], ["366d", "for a year"]];
  const choice = select("How long it lasts", lives, life, (value) => (life = value));
  return [el("p", "For anyone who has it, to this run alone:"), el(".row", choice, button("Make a signed link", create)), result];
}
