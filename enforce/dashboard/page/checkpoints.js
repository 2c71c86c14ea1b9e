// Checkpoints, what has changed since each, and restoring one.

import { call, get, live } from "./api.js";
import { address, attempt, badge, baseName, choice, confirm, count, empty, fill, h, heading, hostile, inTurn, projectOptions, prose, toast, when } from "./dom.js";

/** @type {Record<string, string>} */
const COLOURS = { restore: "allow", revert: "warn", remove: "deny", lost: "ask" };

/** @param {string} patch @returns {HTMLElement} */
function diff(patch) {
  let inHunk = false;
  return h("div", { class: "source patch" }, patch.trimEnd().split("\n").map((line) => {
    inHunk = line.startsWith("@@") || (inHunk && !line.startsWith("diff "));
    const kind = line.startsWith("diff ") ? "file" : !inHunk || line.startsWith("@@") ? "hunk" : { "+": "added", "-": "removed" }[line[0] ?? ""];
    return (inHunk || !/^(index|---|\+\+\+) /.test(line)) && h("div", { class: kind }, h("code", {}, hostile(line.replace(/^diff --git a\/.* b\//, "").slice(0, 2000))));
  }));
}

/** @param {Difference} difference @param {() => void} changed @returns {Child} */
function detail({ checkpoint, changes, count: n, patch, truncated }, changed) {
  async function restore() {
    if (!(await confirm("Restore this checkpoint?", [`${count(n, "change")} to `, h("code", {}, hostile(checkpoint.project)), ". The present is checkpointed first, so you can take this back."], "Restore"))) return;
    const { before, problem } = await call("POST", `checkpoints/${checkpoint.id}/restore`);
    toast(problem ? prose(`Restored in part: ${problem.error}`) : `Restored. Checkpoint ${before} takes it back.`, Boolean(problem));
    changed();
  }
  return [
    h("div", { class: "row spread" }, h("h2", {}, `Checkpoint ${checkpoint.id}`), h("button", { type: "button", name: "restore", class: "primary", disabled: n === 0, click: restore }, "Restore")),
    h("p", { class: "dim" }, hostile(checkpoint.project), " · ", when(checkpoint.time), checkpoint.partial && " · some paths only"),
    n === 0 ? h("p", {}, "The project is as this checkpoint has it.") : h("h3", {}, `Restoring it makes ${count(n, "change")}`),
    h("ul", { class: "findings" }, changes.map((change) => h("li", {}, badge(COLOURS[change.change] ?? "plain", change.change),
      h("span", { class: "mono" }, !["file", "link"].includes(change.kind) && `${change.kind} `, hostile(change.path), change.detail && h("span", { class: "dim" }, " ", hostile(change.detail))))),
    n > changes.length && h("li", {}, `and ${(n - changes.length).toLocaleString()} more`)),
    patch && [h("h3", {}, "What has changed since"), diff(patch)],
    truncated && h("p", { class: "dim" }, prose(`For the rest, run \`nemesis checkpoint diff --patch ${checkpoint.id}\`.`)),
  ];
}

/** @type {Page} */
export async function checkpoints(main, query, signal) {
  const known = /** @type {Known} */ (await get("projects", {}, signal));
  const project = query.get("project") ?? "";
  const [list, pane, remarks] = [h("div", { class: "card entries picks" }), h("section", { class: "card detail" }, h("p", { class: "dim" }, "Comparing…")), h("div")];
  const [body, filter] = [h("div", { class: "split", hidden: true }, list, pane), choice("project", "Project", projectOptions(known.projects, "All projects"), project)];
  let chosen = query.get("id") ?? "";
  const compare = () => attempt(async () => fill(pane, detail(await get(`checkpoints/${encodeURIComponent(chosen)}`, {}, signal), compare)));
  const update = inTurn(async () => {
    const { checkpoints: all, problem } = /** @type {{checkpoints: Checkpoint[], problem: Problem | null}} */ (await get("checkpoints", { project }, signal));
    chosen ||= all[0]?.id ?? "";
    if (body.hidden && chosen) compare();
    body.hidden = !chosen;
    fill(remarks, problem && h("p", { class: "problem" }, prose(problem.error)), !chosen && empty("There are no checkpoints", "One is taken when a jail starts, and before work would be lost."));
    fill(list, all.map((checkpoint) => h("a", { href: address("checkpoints", { id: checkpoint.id, project }), "aria-current": checkpoint.id === chosen && "true" },
      h("strong", {}, hostile(checkpoint.reason.slice(0, 120))), h("span", { class: "dim" }, hostile(baseName(checkpoint.project)), " · ", when(checkpoint.time)))));
  });
  filter.addEventListener("change", () => {
    location.hash = address("checkpoints", { project: filter.value });
  });
  fill(main, heading("Checkpoints", "Earlier states of your projects.", filter), remarks, body);
  live.addEventListener("events", () => live.events.some(({ kind }) => kind === "checkpoint" || kind === "restore") && update(), { signal });
  update();
}
