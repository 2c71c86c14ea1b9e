// The frame: pages, shortcuts, the theme, and the state of the connection.

import { activity, timeline } from "./activity.js";
import { connect, live, logIn } from "./api.js";
import { approvals } from "./approvals.js";
import { charts } from "./charts.js";
import { checkpoints } from "./checkpoints.js";
import { attempt, empty, fill, h, isShortcut, prose } from "./dom.js";
import { editor } from "./editor.js";
import { quarantine } from "./quarantine.js";
import { rules } from "./rules.js";

/** @type {Record<string, Page>} */
const PAGES = { approvals, activity, charts, rules, quarantine, checkpoints };
/** @type {Record<string, [Page, string]>} pages that have no tab of their own */
const INNER = { session: [timeline, "activity"], rule: [editor, "rules"] };

/** @param {string} selector @returns {HTMLElement} */
const part = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const waiting = h("span", { class: "count" });
let leaving = new AbortController();

function show() {
  leaving.abort();
  leaving = new AbortController();
  const [name = "", query] = location.hash.slice(1).split("?");
  const [page, tab] = (Object.hasOwn(INNER, name) && INNER[name]) || (Object.hasOwn(PAGES, name) ? [PAGES[name], name] : [approvals, "approvals"]);
  for (const link of part("nav").children) link.ariaCurrent = link.getAttribute("href") === `#${tab}` ? "page" : null;
  // Each page gets an element of its own, so that a late answer cannot land on the next.
  const view = h("div", { class: `page ${name}` });
  fill(part("main"), view);
  if (live.state === "out") {
    fill(view, empty("You are not logged in", prose("Run `nemesis dashboard` in a terminal, and open its link.")));
  } else if (live.state === "away") {
    fill(view, empty("The daemon is away", prose("This page comes back by itself. If it does not, run `nemesis start`.")));
  } else if (live.state === "live") {
    attempt(() => page?.(view, new URLSearchParams(query), leaving.signal));
  }
}

function showWaiting() {
  const n = live.state === "live" ? live.approvals.length : 0;
  fill(waiting, n > 0 && String(n));
  document.title = n ? `(${n}) nemesis` : "nemesis";
}

function showState() {
  const link = fill(part("#link"), { connecting: "Connecting", live: "Live", away: "Reconnecting", out: "Logged out" }[live.state]);
  link.className = live.state;
  showWaiting();
  // An edit that is under way outlasts a restart of the daemon.
  if (!document.querySelector("textarea") || live.state === "out") show();
}

const THEMES = ["auto", "light", "dark"];

/** @param {string} theme */
function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  localStorage.setItem("nemesis-theme", theme);
  fill(part("#theme"), `Theme: ${theme}`);
}

fill(part("nav"), Object.keys(PAGES).map((name, i) =>
  h("a", { href: `#${name}`, "aria-keyshortcuts": String(i + 1) }, name[0]?.toUpperCase() + name.slice(1), i === 0 && waiting, h("kbd", { "aria-hidden": "true" }, String(i + 1)))));
setTheme(THEMES.find((theme) => theme === localStorage.getItem("nemesis-theme")) ?? "auto");
part("#theme").addEventListener("click", () => setTheme(THEMES[(THEMES.indexOf(document.documentElement.dataset.theme ?? "") + 1) % THEMES.length] ?? "auto"));
live.addEventListener("approvals", showWaiting);
live.addEventListener("state", showState);
addEventListener("hashchange", async () => {
  await logIn();
  show();
  part("main").focus({ preventScroll: true });
  scrollTo(0, 0);
});
addEventListener("keydown", (event) => {
  const [page, search] = [Object.keys(PAGES)[Number(event.key) - 1], document.querySelector("input[type=search]")];
  if (event.key === "Escape" && event.target instanceof HTMLElement && !document.querySelector("dialog[open]")) event.target.blur();
  if (!isShortcut(event)) return;
  if (page) location.hash = page;
  if (event.key === "/" && search instanceof HTMLElement) {
    event.preventDefault();
    search.focus();
  }
});
await attempt(logIn);
showState();
connect();
