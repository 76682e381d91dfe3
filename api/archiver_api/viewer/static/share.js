// Links to what is on the screen: for those who may read it anyway, or signed for anyone.

import { isSigned, routeOf } from "./address.js";
import { send } from "./api.js";
import { button, dialog, el, select, toast } from "./dom.js";
import { dateTime, moment } from "./format.js";

const LIVES = [["1d", "for a day"], ["7d", "for a week"], ["30d", "for 30 days"], ["366d", "for a year"]];

/** @param {string} url */
export async function copyLink(url) {
  try {
    await navigator.clipboard.writeText(url);
    toast("The link is copied");
  } catch {
    toast("The browser does not let this page copy. Select the link, and copy it yourself.");
  }
}

/** @param {string} label @param {string} url */
function field(label, url) {
  return el(".row", el("input", { readonly: true, value: url, "aria-label": label, onfocus: (event) => event.target.select() }), button("Copy", () => copyLink(url)));
}

/** @param {Run} run @param {Caller} caller */
export const shareButton = (run, caller) => button("Share", () => share(run, caller));

/** @param {Run} run @param {Caller} caller */
function share(run, caller) {
  const shared = new URL(location.href);
  let [life, result] = ["7d", null];

  async function create() {
    try {
      const made = await (await send(routeOf(run, "/links", { expires_in: life }), { method: "POST" })).json();
      const url = new URL(made.url);
      for (const [name, value] of shared.searchParams) url.searchParams.set(name, value);
      result = [field("Signed link", url.href), el("p.quiet", `It works until ${dateTime(moment(made.expires_at))}.`)];
    } catch (error) {
      result = el("p.problem", { role: "alert" }, error.message);
    }
    update(content());
  }

  const content = () => [
    el("p", caller.auth && !isSigned() ? "For those who may read this namespace:" : "This link leads to what you see now:"),
    field("Link", shared.href),
    caller.signed_in && [
      el("p", "For anyone who has it, to this run alone:"),
      el(".row", select("How long it lasts", LIVES, life, (value) => (life = value)), button("Make a signed link", create)),
      result,
    ],
  ];
  const update = dialog("Share", content());
}
