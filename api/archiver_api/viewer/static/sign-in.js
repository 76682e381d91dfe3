// Trades a token for a cookie. The token itself is kept nowhere.

import { send } from "./api.js";
import { el } from "./dom.js";

/** @param {import("./app.js").Page} page @param {string} [problem] */
export function signInPage(page, problem) {
  const field = () => /** @type {HTMLInputElement} */ (document.getElementById("token"));

  async function signIn() {
    const target = new URL(location.href);
    target.searchParams.delete("link");
    target.searchParams.delete("sign-in");
    try {
      await send("api/v1/session", { method: "POST", headers: { Authorization: `Bearer ${field().value.trim()}` } });
    } catch (error) {
      return error.message;
    }
    try {
      await send("viewer/api/caller");
      location.replace(target);
    } catch {
      return "The token is good, but the browser kept no cookie. Allow cookies, and use the archive's public address.";
    }
  }

  async function onsubmit(event) {
    event.preventDefault();
    problem = await signIn();
    page.draw();
  }

  page.onDrawn = () => field().focus();
  page.content = () =>
    el(
      "form.card.sign-in",
      { onsubmit },
      el("h1", "Sign in"),
      el("p.quiet", "Give the archive's token, or one for the cluster, such as that of ", el("code", "kubectl create token NAME"), "."),
      el("label", { for: "token" }, "Token"),
      el("input", { id: "token", type: "password", required: true, autocomplete: "off", pattern: "[ -~]+" }),
      el("p.problem", { role: "alert" }, problem),
      el("button.primary", "Sign in"),
    );
}
