// The approval centre.

import { entryList } from "./activity.js";
import { call, get, live } from "./api.js";
import { address, baseName, empty, fill, h, heading, hostile, inTurn, isShortcut, prose, toast, when } from "./dom.js";

const PATIENCE = 60_000;
// A card that has just moved under the user's hand takes no approval.
const STEADY = 400;
// For so long after a card has left, a key may still be meant for that one.
const AFTERMATH = 2000;

/** @param {Approval} request @param {"approve" | "deny"} verb @param {boolean} [always] */
async function answer(request, verb, always = false) {
  await call("POST", `approvals/${request.id}/${verb}`, { always });
  const later = request.deadline ? "" : " It passes when the agent tries again.";
  toast(verb === "deny" ? "Denied." : `${always ? "Allowed in this project from now on." : "Allowed."}${later}`);
}

/** @param {Approval} request @param {(verb: "approve" | "deny", always?: boolean) => unknown} respond @returns {HTMLElement} */
function card(request, respond) {
  const isAction = request.kind === "action";
  const inProject = !request.project.startsWith("/dev/null/");
  const lines = request.subject.split("\n").length;
  /** @param {string} label @param {string} key @param {string} style @param {() => unknown} click */
  const button = (label, key, style, click) => h("button", { type: "button", class: style, "aria-keyshortcuts": key, click }, label, h("kbd", { "aria-hidden": "true" }, key.replace("Shift+", "⇧")));
  return h("article", { class: "card request", tabindex: "-1", "data-id": request.id, "data-deadline": request.deadline },
    h("div", { class: "row spread" },
      h("div", { class: "who" }, h("strong", {}, hostile(request.agent)), inProject && [" in ", h("strong", {}, hostile(baseName(request.project)))],
        isAction ? [" wants to use ", hostile(request.tool)] : ` wants to reach ${request.kind === "port" ? "a port on this machine" : "a host"}`, lines > 1 && ` (${lines} lines)`),
      request.deadline ? h("span", { class: "countdown", role: "timer" }) : h("span", { class: "dim" }, "Stopped at ", when(request.created))),
    request.deadline && h("progress", { max: String(PATIENCE), "aria-label": "Time left" }),
    h("pre", { class: "subject" }, hostile(request.subject)),
    request.content && h("pre", { class: "content" }, hostile(request.content)),
    request.truncated && h("p", { class: "problem" }, "It is longer than what is shown here."),
    h("ul", { class: "findings" }, request.findings.map((finding) =>
      h("li", {}, h("a", { class: "badge ask", href: address("rules", { search: finding.rule, project: request.project }) }, hostile(finding.rule)), h("span", {}, prose(finding.reason))))),
    h("dl", {},
      h("dt", {}, "Folder"), h("dd", {}, hostile(request.dir === "<?>" ? "not given" : request.dir || request.project)),
      isAction && [h("dt", {}, "Checkpoint"), h("dd", {}, request.checkpoint
        ? [h("a", { href: address("checkpoints", { id: request.checkpoint }) }, request.checkpoint), " can bring the files back"] : "None, so nemesis cannot undo this")],
      h("dt", {}, "Session"), h("dd", {}, h("a", { href: address("session", { id: request.session }) }, "What led to this"))),
    h("div", { class: "row answers" },
      button(isAction ? "Allow once" : "Allow for the session", "A", "primary", () => respond("approve")),
      button("Deny", "D", "danger", () => respond("deny")),
      inProject && button("Always in this project", "Shift+A", "quiet", () => respond("approve", true))));
}

/** @param {HTMLElement} list */
function tick(list) {
  for (const element of list.querySelectorAll("[data-deadline]")) {
    const left = Math.max(0, Date.parse(element.getAttribute("data-deadline") ?? "") - Date.now());
    element.querySelector("progress")?.setAttribute("value", String(left));
    element.querySelector(".countdown")?.replaceChildren(`Denied in ${Math.ceil(left / 1000)} s`);
    element.classList.toggle("urgent", left < 15_000);
  }
}

/** @type {Page} */
export function approvals(main, _, signal) {
  const [list, none, recent] = [h("div", { class: "requests" }), empty("Nothing is waiting", "While this tab is open, your agents' questions come here."), h("section")];
  /** @type {Map<string, {request: Approval, element: HTMLElement, top: number, movedAt: number}>} */
  const cards = new Map();
  let [chosen, chosenAt, leftAt] = ["", 0, Number.NEGATIVE_INFINITY];

  /** @param {string} id */
  function choose(id) {
    if (id !== chosen) [chosen, chosenAt] = [id, performance.now()];
    for (const [key, { element }] of cards) element.ariaCurrent = key === id ? "true" : null;
  }

  /** @param {string} id @param {"approve" | "deny"} verb @param {boolean} [always] */
  function respond(id, verb, always) {
    const known = cards.get(id);
    return known && (verb === "deny" || performance.now() - known.movedAt > STEADY) ? answer(known.request, verb, always) : undefined;
  }

  // Cards keep their order. Only a call that waits goes above those that were merely listed.
  function update() {
    const hadCards = cards.size > 0 || performance.now() - leftAt < AFTERMATH;
    for (const [id, { request, element }] of cards) {
      if (!live.approvals.some((now) => now.id === id && now.deadline === request.deadline)) {
        element.remove();
        cards.delete(id);
        leftAt = performance.now();
      }
    }
    for (const request of live.approvals.filter(({ id }) => !cards.has(id))) {
      const element = card(request, (verb, always) => respond(request.id, verb, always));
      element.addEventListener("focusin", () => choose(request.id));
      list.insertBefore(element, request.deadline ? list.querySelector(".request:not([data-deadline])") : null);
      cards.set(request.id, { request, element, top: Number.NaN, movedAt: Number.NEGATIVE_INFINITY });
    }
    none.hidden = cards.size > 0;
    tick(list);
    for (const known of cards.values()) {
      if (known.element.offsetTop !== known.top && hadCards) known.movedAt = performance.now();
      known.top = known.element.offsetTop;
    }
    const first = list.firstElementChild?.getAttribute("data-id") ?? "";
    choose(cards.has(chosen) && (cards.get(chosen)?.request.deadline || !cards.get(first)?.request.deadline) ? chosen : first);
    if (!hadCards) chosenAt = Number.NEGATIVE_INFINITY;
  }

  addEventListener("keydown", (event) => {
    if (!isShortcut(event)) return;
    const [element, key] = [cards.get(chosen)?.element, event.key.toLowerCase()];
    const next = { j: element?.nextElementSibling, k: element?.previousElementSibling }[key];
    if (next instanceof HTMLElement) {
      next.focus();
      chosenAt = Number.NEGATIVE_INFINITY;
    } else if (!event.repeat && performance.now() - chosenAt > STEADY) {
      const box = element?.getBoundingClientRect();
      const button = element?.querySelector(`[aria-keyshortcuts="${event.shiftKey ? "Shift+" : ""}${CSS.escape(key.toUpperCase())}"]`);
      // A key answers only what is on the screen.
      if (button && box && (box.top > innerHeight - 120 || box.bottom < 120)) element?.scrollIntoView();
      else if (button instanceof HTMLElement) button.click();
    }
  }, { signal });

  const refresh = inTurn(async () => {
    const entries = await get("events", { kind: "approval", limit: "8" }, signal);
    fill(recent, entries.length > 0 && [h("h2", {}, "Latest answers"), entryList(entries.reverse())]);
  });
  fill(main, heading("Approvals", ["Answer with ", h("kbd", {}, "A"), " or ", h("kbd", {}, "D"), ", and move with ", h("kbd", {}, "J"), " and ", h("kbd", {}, "K"), "."]), none, list, recent);
  live.addEventListener("approvals", update, { signal });
  live.addEventListener("events", () => live.events.some(({ kind }) => kind === "approval") && refresh(), { signal });
  const timer = setInterval(() => tick(list), 250);
  signal.addEventListener("abort", () => clearInterval(timer));
  update();
  refresh();
}
