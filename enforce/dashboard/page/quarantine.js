// Files that were moved away as malware.

import { call, get, live } from "./api.js";
import { address, badge, baseName, confirm, count, empty, fill, h, heading, hostile, inTurn, prose, toast, when } from "./dom.js";

/** @param {Item} item @returns {string} */
const nameOf = (item) => item.path.slice(item.project.length + 1);

/** The evidence is redacted and shortened, so where it is not found, the line's own colour must do. @param {string} text @param {Signal} [signal] @returns {Child} */
function marked(text, signal) {
  const evidence = signal?.evidence.replace(/…$/, "").trim() ?? "";
  const at = evidence ? text.indexOf(evidence) : -1;
  return at < 0 ? hostile(text) : [hostile(text.slice(0, at)), h("mark", {}, hostile(evidence)), hostile(text.slice(at + evidence.length))];
}

/** @param {Evidence} evidence @returns {HTMLElement} */
const source = ({ item, lines }) => h("div", { class: "source" }, lines.map(({ number, text }, i) => {
  const signals = item.signals.filter(({ line }) => line === number);
  return [number > (lines[i - 1]?.number ?? 0) + 1 && h("div", { class: "gap" }, h("span", {}, "⋮")),
    h("div", { class: signals.length > 0 && "evidence" }, h("span", {}, String(number)), h("code", {}, marked(text, signals[0])))];
}));

/** @param {Evidence} evidence @param {() => void} changed @returns {HTMLElement} */
function detail(evidence, changed) {
  const { item, meanings } = evidence;
  /** @param {"restore" | "purge"} verb @param {string} title @param {string} effect @param {string} done */
  const release = (verb, title, effect, done) => async () => {
    if (!(await confirm(`${title} this file?`, [h("code", {}, hostile(item.path)), effect], title))) return;
    await call("POST", `quarantine/${item.id}/${verb}`);
    toast([`${done} `, hostile(nameOf(item))]);
    changed();
  };
  return h("section", { class: "card detail" },
    h("div", { class: "row spread" }, h("h2", {}, hostile(nameOf(item))), h("div", { class: "row" },
      h("button", { type: "button", name: "restore", click: release("restore", "Restore", " goes back, and these exact bytes are trusted from now on.", "Restored") }, "Restore"),
      h("button", { type: "button", name: "purge", class: "danger", click: release("purge", "Purge", " is deleted for good.", "Purged") }, "Purge"))),
    h("p", { class: "dim" }, hostile(item.project), ` · ${count(item.size, "byte")} · held since `, when(item.time)),
    h("ul", { class: "findings" }, item.signals.map((signal) => h("li", {}, badge("deny", signal.type), h("span", {}, `Line ${signal.line}. `, prose(meanings[signal.type] ?? ""))))),
    source(evidence));
}

/** @type {Page} */
export function quarantine(main, query, signal) {
  const body = h("div");
  const update = inTurn(async () => {
    const { items, problem } = /** @type {{items: Item[], problem: Problem | null}} */ (await get("quarantine", {}, signal));
    const chosen = items.find(({ id }) => id === query.get("id")) ?? items[0];
    fill(body, problem && h("p", { class: "problem" }, prose(problem.error)),
      chosen ? h("div", { class: "split" },
        h("div", { class: "card entries picks" }, items.map((item) => h("a", { href: address("quarantine", { id: item.id }), "aria-current": item === chosen && "true" },
          h("strong", {}, hostile(nameOf(item))), h("span", { class: "dim" }, hostile(baseName(item.project)), " · ", when(item.time))))),
        detail(await get(`quarantine/${chosen.id}`, {}, signal), update))
        : empty("Nothing is in quarantine", "Malware that lands in a project is moved here. Nothing is deleted unless you purge it."));
  });
  fill(main, heading("Quarantine", "While a project has a file here, its agents' commands and writes are denied."), body);
  live.addEventListener("events", () => live.events.some(({ kind }) => kind === "file") && update(), { signal });
  update();
}
