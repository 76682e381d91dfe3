// Trades a token for a cookie. The token itself is kept nowhere.

import { send } from "./api.js";
import { el, fill } from "./dom.js";

export function signInPage(main, problem) {
  const message = el("p.problem", { role: "alert" }, problem);
  const token = el("input", { id: "token", type: "password", required: true, autocomplete: "off", pattern: "[ -~]+" });

  async function onsubmit(event) {
    event.preventDefault();
    const target = new URL(location);
    target.searchParams.delete("link");
    target.searchParams.delete("sign-in");
    try {
      await send("api/v1/session", { method: "POST", headers: { Authorization: `Bearer ${token.value.trim()}` } });
    } catch (error) {
      return fill(message, error.message);
    }
    try {
      await send("viewer/api/caller");
      location.replace(target);
    } catch {
      fill(message, "The token is good, but the browser kept no cookie. Allow cookies, and use the archive's public address.");
    }
  }

  const hint = ["Give the archive's token, or one for the cluster, such as that of ", el("code", "kubectl create token NAME"), "."];
  const label = el("label", { for: "token" }, "Token");
  fill(main, el("form.card.sign-in", { onsubmit }, el("h1", "Sign in"), el("p.quiet", hint), label, token, message, el("button.primary", "Sign in")));
  token.focus();
}
