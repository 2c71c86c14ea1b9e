// The live stream, and one session's timeline.

import { get, live } from "./api.js";
import { address, badge, baseName, choice, count, empty, fill, h, heading, hostile, inTurn, projectOptions, prose, valuesOf, when } from "./dom.js";

const PAGE = 100;
const MOST_ROWS = 500;

/** @param {Entry} entry @returns {HTMLElement} */
function label({ kind, verdict = "" }) {
  if (kind === "approval") return verdict === "deny" ? badge("deny", "refused") : verdict === "ask" ? badge("ask", "expired") : badge("allow", "approved");
  return badge(verdict || "plain", verdict || kind);
}

/** @param {Entry} entry @returns {Child} */
function details(entry) {
  /** @param {string} name @param {Child} value @returns {Child} */
  const row = (name, value) => value && [h("dt", {}, name), h("dd", {}, value)];
  return [h("pre", {}, hostile(entry.subject)), h("dl", {},
    row("Why", entry.reason && prose(entry.reason)),
    row("Rules", entry.rules?.map((rule) => h("a", { class: "badge plain", href: address("rules", { search: rule, project: entry.project }) }, hostile(rule)))),
    row("To allow it", entry.mend && prose(entry.mend)),
    row("Folder", hostile(entry.dir || entry.project)),
    row("Checkpoint", entry.checkpoint && h("a", { href: address("checkpoints", { id: entry.checkpoint }) }, entry.checkpoint)),
    row("Session", h("a", { href: address("session", { id: entry.session }) }, entry.session)))];
}

/** @param {Entry} entry @returns {HTMLElement} */
function entryRow(entry) {
  const tool = entry.kind === "action" || entry.kind === "approval" ? entry.tool !== "Bash" && entry.tool : entry.verdict && entry.kind;
  const body = h("div", { class: "details" });
  return h("details", { class: "entry", "data-id": String(entry.id), toggle: () => fill(body, details(entry)) },
    h("summary", {}, when(entry.time), label(entry),
      h("span", { class: "what" }, tool && h("span", { class: "dim" }, hostile(tool), " "), hostile(entry.subject.slice(0, 300))),
      h("span", { class: "where" }, hostile(`${entry.agent} · ${baseName(entry.project)}`))),
    body);
}

/** @param {Entry[]} entries @returns {HTMLElement} */
export const entryList = (entries) => h("div", { class: "card entries" }, entries.map(entryRow));

/** @param {Element | null} row @returns {string} */
const idOf = (row) => row?.getAttribute("data-id") ?? "";

/** @type {Page} */
export async function activity(main, query, signal) {
  const known = /** @type {Known} */ (await get("projects", {}, signal));
  const [list, none] = [entryList([]), h("div")];
  const form = h("form", { class: "row filters", submit: (/** @type {Event} */ event) => event.preventDefault() },
    h("input", { type: "search", name: "search", placeholder: "Search commands, paths, rules  /", "aria-label": "Search", value: query.get("search") ?? "" }),
    choice("verdict", "Verdict", [["", "All verdicts"], ["ask,deny", "Stopped"], "allow", "warn", "ask", "deny"], query.get("verdict")),
    choice("kind", "Kind", [["", "All kinds"], "action", "approval", "connection", "kernel", "file", "checkpoint", "restore"], query.get("kind")),
    choice("agent", "Agent", [["", "All agents"], ...known.agents], query.get("agent")),
    choice("project", "Project", projectOptions(known.projects, "All projects"), query.get("project")),
    query.has("rule") && choice("rule", "Rule", [["", "All rules"]], query.get("rule")));

  /** @param {Record<string, string>} range @returns {Promise<Entry[]>} the newest first */
  async function fetchEntries(range) {
    const filters = valuesOf(form);
    // The word that is being typed counts as the start of one.
    const search = /[\p{L}\p{N}]/u.test(filters.search ?? "") ? filters.search?.replace(/[\p{L}\p{N}]{3}$/u, "$&*") : "";
    return (await get("events", { ...filters, search: search ?? "", limit: String(PAGE), ...range }, signal)).reverse();
  }
  const more = h("button", { type: "button", class: "more", hidden: true, click: async () => {
    const older = await fetchEntries({ before: idOf(list.lastElementChild) });
    list.append(...older.map(entryRow));
    more.hidden = older.length < PAGE;
  } }, "Show earlier");

  let shownFor = "";
  const update = inTurn(async () => {
    const filters = address("activity", valuesOf(form));
    const fresh = await fetchEntries(filters === shownFor ? { after: idOf(list.firstElementChild) } : {});
    if (filters !== shownFor || fresh.length === PAGE) {
      fill(list);
      more.hidden = fresh.length < PAGE;
      // The address changes a moment before the page is left, and a late answer must not take that back.
      if (location.hash.startsWith("#activity")) history.replaceState(null, "", filters);
      shownFor = filters;
    }
    list.prepend(...fresh.map(entryRow));
    // What the user is reading stays.
    while (list.childElementCount > MOST_ROWS && scrollY < innerHeight) {
      list.lastElementChild?.remove();
      more.hidden = false;
    }
    list.hidden = !list.firstChild;
    fill(none, list.hidden && (filters === "#activity" ? empty("Nothing has happened yet", prose("Start an agent with `nemesis shell -- claude`.")) : empty("Nothing matches")));
  });
  form.addEventListener("input", update);
  live.addEventListener("events", update, { signal });
  list.hidden = true;
  fill(main, heading("Activity", "Every agent and project, as it happens."), form, none, list, more);
  update();
}

/** @type {Page} */
export async function timeline(main, query, signal) {
  const [session] = /** @type {Session[]} */ (await get("sessions", { id: query.get("id") || "-" }, signal));
  if (!session) {
    fill(main, empty("There is no such session"));
    return;
  }
  const list = entryList([]);
  const update = inTurn(async () => {
    const next = await get("events", { session: session.id, from: "oldest", after: idOf(list.lastElementChild), limit: String(MOST_ROWS) }, signal);
    list.append(...next.map(entryRow));
    more.hidden = next.length < MOST_ROWS;
  });
  const more = h("button", { type: "button", class: "more", hidden: true, click: update }, "Show later");
  const minutes = session.ended && Math.round((Date.parse(session.ended) - Date.parse(session.started)) / 60_000);
  list.classList.add("timeline");
  fill(main,
    heading([hostile(session.agent), " in ", hostile(baseName(session.project))],
      ["Started at ", when(session.started), session.level && `, at level ${session.level}`, typeof minutes === "number" && `. Ended with status ${session.status} after ${count(minutes, "minute")}`, "."],
      h("a", { class: "button", href: address("activity", { project: session.project }) }, "All of this project")),
    session.command && h("pre", {}, hostile(session.command)), list, more);
  live.addEventListener("events", () => more.hidden && live.events.some((entry) => entry.session === session.id) && update(), { signal });
  update();
}
