// The list of rules.

import { call, get } from "./api.js";
import { address, badge, choice, confirm, count, empty, fill, h, heading, hostile, projectOptions, prose, toast, valuesOf } from "./dom.js";
import { tester } from "./editor.js";

/** @type {Record<string, string>} */
const ORIGINS = { user: "yours", project: "project's" };

/** @type {Page} */
export async function rules(main, query, signal) {
  const known = /** @type {Known} */ (await get("projects", {}, signal));
  const project = query.get("project") ?? "";
  let data = /** @type {Rules} */ (await get("rules", { project }, signal));
  const [list, remarks, total] = [h("div"), h("div"), h("span")];
  const form = h("form", { class: "row filters", submit: (/** @type {Event} */ event) => event.preventDefault() },
    h("input", { type: "search", name: "search", placeholder: "Search ids and descriptions  /", "aria-label": "Search", value: query.get("search") ?? "" }),
    choice("category", "Category", [["", "All categories"], ...[...new Set(data.rules.map((rule) => rule.category))].sort()], query.get("category")),
    choice("verdict", "Action", [["", "All actions"], "allow", "warn", "ask", "deny", "off"], query.get("verdict")),
    choice("severity", "Severity", [["", "All severities"], "warn", "error", "block"], query.get("severity")),
    choice("project", "Project", projectOptions(known.projects, "No project"), project));
  const trial = tester(known, project, "", () => undefined, signal);

  async function reload() {
    data = await get("rules", { project }, signal);
    draw();
    trial.run();
  }

  /** @param {Rule} rule */
  async function flip(rule) {
    try {
      await call("POST", "rules/switch", { id: rule.id, project, on: !rule.enabled });
    } finally {
      await reload();
      /** @type {HTMLElement | null} */ (list.querySelector(`[data-id="${CSS.escape(rule.id)}"] input`))?.focus();
    }
  }

  /** @param {Rule} rule */
  async function remove(rule) {
    if (!(await confirm("Delete this rule?", [h("code", {}, hostile(rule.id)), " is cut out of your file, and a backup is kept. A built-in rule that it overrides applies again."], "Delete"))) return;
    const { backup } = await call("POST", "rules/delete", { id: rule.id, project });
    toast(["Deleted. The backup is ", hostile(backup)]);
    await reload();
  }

  /** @param {Rule} rule @returns {HTMLElement} */
  const row = (rule) => h("div", { class: rule.enabled ? "rule" : "rule off", "data-id": rule.id },
    h("input", { type: "checkbox", role: "switch", checked: rule.enabled, "aria-label": rule.id, change: () => flip(rule) }),
    h("div", {}, h("a", { href: address("rule", { id: rule.id, project }) }, hostile(rule.id)), ORIGINS[rule.origin] && badge("plain", ORIGINS[rule.origin]), h("p", {}, hostile(rule.description))),
    h("div", { class: "row end" },
      rule.origin === "user" && h("button", { type: "button", class: "quiet", "aria-label": `Delete ${rule.id}`, click: () => remove(rule) }, "Delete"),
      h("span", { class: "dim severity" }, rule.severity), badge(rule.enabled ? rule.verdict : "plain", rule.verdict)));

  function draw() {
    const { search = "", ...filters } = valuesOf(form);
    const words = search.toLowerCase().split(/\s+/);
    const found = data.rules.filter((rule) => words.every((word) => `${rule.id} ${rule.description}`.toLowerCase().includes(word)) &&
      /** @type {const} */ (["category", "verdict", "severity"]).every((name) => !filters[name] || filters[name] === rule[name]));
    found.sort((a, b) => Number(a.origin === "built-in") - Number(b.origin === "built-in"));
    fill(total, `${found.length === data.rules.length ? "" : `${found.length} of `}${count(data.rules.length, "rule")}. Changes apply to the next call.`);
    fill(list, found.length > 0 ? h("div", { class: "card entries" }, found.map(row)) : !data.problem && empty("No rule matches"));
    const { problem } = data;
    fill(remarks, problem && h("p", { class: "problem" }, "Every call is denied until this loads: ",
      h("a", { href: address("rule", { path: problem.file ?? "" }) }, hostile(`${problem.file}:${problem.line ?? 1}`)), ": ", prose(problem.error)),
    data.notices.map((text) => h("p", { class: "notice" }, prose(text))));
  }

  form.addEventListener("input", () => {
    const next = address("rules", valuesOf(form));
    if (valuesOf(form).project === project) history.replaceState(null, "", next);
    else location.hash = next;
    draw();
  });
  fill(main, heading("Rules", total, h("a", { class: "button primary", href: address("rule", { project }) }, "New rule")), remarks, trial.element, form, list);
  draw();
}
