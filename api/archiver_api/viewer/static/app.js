// Chooses the page from the address, and keeps the header.

import { address, get, here, route, runAddress, routeOf, send } from "./api.js";
import { button, el, failure, fill, loading } from "./dom.js";
import { listPage } from "./list.js";
import { logPage } from "./log.js";
import { runPage } from "./run.js";
import { signInPage } from "./sign-in.js";

const main = document.getElementById("page");
const THEME = "archiver-theme";
let leaving = new AbortController();

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const query = here();
  main.className = "";
  fill(main, loading(query.experiment ?? "the experiments"));
  setTrail([]);
  let caller = null;
  try {
    caller = await get(route("viewer/api/caller"), signal);
    setAccount(caller);
    // `/go` gives this page only to have its reader sign in.
    if (location.pathname.endsWith("/go") || "sign-in" in query) return signInPage(main);
    if (!query.experiment) return await listPage(main, signal);
    const run = await get(routeOf({ id: query.experiment, namespace: query.namespace, run: query.run }), signal);
    const trail = [[run.namespace, address({ namespace: run.namespace })], [run.id, runAddress(run)]];
    setTrail(query.view === "log" ? [...trail, ["Log", location.href]] : trail);
    await (query.view === "log" ? logPage : runPage)(main, signal, run, caller);
  } catch (error) {
    if (signal.aborted) return;
    main.className = "";
    if (!caller) setAccount({});
    if (error.status === 401) return signInPage(main, query.link && error.message);
    fill(main, failure(error, show));
  }
}

function setTrail(steps) {
  fill(document.getElementById("trail"), steps.map(([label, href]) => el("a", { href }, label)));
  document.title = [...steps.slice(1).map(([label]) => label).reverse(), "Experiment archive"].join(" · ");
}

function setAccount(caller) {
  const signOut = () => send("api/v1/session", { method: "DELETE" }).finally(() => location.assign("./"));
  const signIn = el("a.button", { href: address({ ...here(), link: null, "sign-in": "" }) }, "Sign in");
  fill(
    document.getElementById("account"),
    button("◐", switchTheme, { "aria-label": "Switch between light and dark", title: "Light or dark" }),
    caller.auth && (caller.signed_in ? button("Sign out", signOut) : signIn),
  );
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const isDark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = isDark ? "light" : "dark";
  remember((storage) => storage.setItem(THEME, root.theme));
}

/** A browser may refuse storage. */
function remember(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function go(href) {
  history.pushState(null, "", href);
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
  show();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  const plain = !(event.defaultPrevented || event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
  if (link && plain && link.origin + link.pathname === new URL("./", location).href) {
    event.preventDefault();
    go(link.href);
  }
});
addEventListener("go", (event) => go(event.detail));
addEventListener("popstate", show);
document.getElementById("home").href = address();
document.documentElement.dataset.theme = remember((storage) => storage.getItem(THEME)) ?? "";
show();
