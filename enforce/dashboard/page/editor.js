// Editing a rule file, and trying a command against it.

import { call, get, Refusal } from "./api.js";
import { address, badge, baseName, choice, confirm, fill, h, heading, hostile, inTurn, projectOptions, prose, toast } from "./dom.js";

/**
 * A field whose command is judged as it is typed, and never run.
 * @param {Known} known @param {string} project @param {string} example
 * @param {() => Draft | undefined} draft @param {AbortSignal} signal @param {(trial: Trial) => void} [checked]
 * @returns {{element: HTMLElement, run: () => void}}
 */
export function tester(known, project, example, draft, signal, checked) {
  const command = h("input", { name: "command", class: "mono", placeholder: "Try a command. It is judged, never run.", "aria-label": "Command to try", spellcheck: "false", autocomplete: "off", value: example });
  const [folder, result] = [choice("cwd", "Folder to try it in", projectOptions(known.projects, "Any folder"), project), h("div", { class: "result", "aria-live": "polite" })];
  const run = inTurn(async () => {
    const trial = /** @type {Trial} */ (await call("POST", "rules/test", { draft: draft(), command: command.value, cwd: folder.value }, signal));
    checked?.(trial);
    fill(result, trial.verdict && h("ul", { class: "findings" },
      trial.findings?.length === 0 && h("li", {}, badge("allow"), "No rule objects."),
      trial.findings?.map((finding) => h("li", {}, badge(finding.verdict ?? ""), h("span", {}, h("strong", {}, hostile(finding.rule)), " ", prose(finding.reason))))));
  });
  return { element: h("section", { class: "card tester", input: run }, h("div", { class: "row filters" }, command, folder), result), run };
}

/** @type {Map<string, Draft>} edits that were left unsaved, by the page's address */
const unsaved = new Map();
addEventListener("beforeunload", (event) => unsaved.size > 0 && event.preventDefault());

/** @type {Page} */
export async function editor(main, query, signal) {
  const known = /** @type {Known} */ (await get("projects", {}, signal));
  const opened = /** @type {Opened} */ (await get("rules/draft", Object.fromEntries(query), signal));
  const [key, project] = [location.hash, query.get("project") ?? ""];
  const back = h("a", { class: "button", href: address("rules", { project }) }, "Close");
  back.addEventListener("click", async (event) => {
    if (!unsaved.has(key)) return;
    event.preventDefault();
    if (await confirm("Close without saving?", "Your changes to this file are lost.", "Discard")) {
      unsaved.delete(key);
      back.click();
    }
  });
  const inForce = opened.rule && h("section", { class: "card" }, h("h2", {}, "In force now"), h("pre", {}, hostile(opened.rule)));
  if (!opened.draft) {
    fill(main, heading(hostile(query.get("id") ?? ""), "This rule is the project's. Change it in the project's own file, so that it can be reviewed there.", back), inForce);
    return;
  }
  let saved = opened.draft;
  const start = unsaved.get(key) ?? saved;
  const name = h("input", { name: "file", class: "mono", "aria-label": "File name", spellcheck: "false", value: baseName(start.path), readonly: saved.version !== "" });
  const text = h("textarea", { name: "text", "aria-label": "Rule file", spellcheck: "false", autocapitalize: "off", wrap: "off" }, start.text);
  const [gutter, status] = [h("div", { class: "gutter", "aria-hidden": "true" }), h("div", { class: "status", "aria-live": "polite" })];
  let version = start.version;
  const draft = () => ({ path: saved.path.slice(0, -baseName(saved.path).length) + name.value, text: text.value, version });

  /** @param {Trial} trial */
  function mark({ problem, notices = [] }) {
    const line = problem?.file === draft().path ? problem.line : undefined;
    text.rows = Math.max(12, text.value.split("\n").length + 1);
    text.ariaInvalid = String(Boolean(problem));
    fill(gutter, text.value.split("\n").map((_, i) => h("span", { class: i + 1 === line ? "faulty" : i + 1 === opened.line ? "here" : undefined }, String(i + 1))));
    const place = line ? `Line ${line}: ` : problem?.file && problem.file !== draft().path && `${baseName(problem.file)}: `;
    fill(status, problem ? h("p", { class: "problem" }, place && h("strong", {}, hostile(place)), prose(problem.error)) : h("p", { class: "dim" }, unsaved.has(key) ? "It loads. Not saved yet." : "It loads."),
      notices.map((notice) => h("p", { class: "notice" }, prose(notice))));
  }
  const trial = tester(known, project, opened.examples?.[0] ?? "", draft, signal, mark);

  async function save() {
    try {
      const answer = await call("PUT", "rules/draft", draft());
      saved = answer.draft;
      version = saved.version;
      name.readOnly = version !== "";
      unsaved.delete(key);
      toast(answer.backup ? ["Saved. The backup is ", hostile(answer.backup)] : "Saved.");
      trial.run();
    } catch (error) {
      if (error instanceof Refusal) mark({ problem: error.problem });
      throw error;
    }
  }
  const saveButton = h("button", { type: "button", class: "primary", name: "save", "aria-keyshortcuts": "Control+S", click: save }, "Save");
  const sheet = h("section", { class: "card sheet", input: () => {
    unsaved.set(key, draft());
    text.rows = Math.max(12, text.value.split("\n").length + 1);
    trial.run();
  } }, name, h("div", { class: "code" }, gutter, text), status);
  addEventListener("keydown", (event) => {
    if (event.key === "s" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      saveButton.click();
    }
  }, { signal });
  fill(main, heading(hostile(query.get("id") ?? (query.has("path") ? baseName(saved.path) : "New rule")), hostile(saved.path.slice(0, -baseName(saved.path).length)), back, saveButton), trial.element, sheet, inForce);
  mark({});
  trial.run();
  gutter.querySelector(".here")?.scrollIntoView({ block: "nearest" });
}
