// Building the page. Text is only ever put in as text.

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Record<string, string | boolean | undefined | ((event: any) => unknown)>} [attributes] a function listens for the event of its name
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[T]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, (event) => attempt(() => value(event)));
    } else if (value !== false && value !== undefined) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  return fill(element, children);
}

/** @param {Child} child @returns {(Node | string)[]} */
const nodes = (child) => (Array.isArray(child) ? child.flatMap(nodes) : child ? [child] : []);

/** @template {Element} T @param {T} element @param {Child[]} children @returns {T} */
export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
  return element;
}

// What cannot be seen, reorders a line, or would push the rest out of sight.
const DISGUISE = /(\n(?:[ \t]*\n){2,}|[ \t]{17,}|\p{M}{3,}|(?![ \n\t])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

/** @param {string} hidden @returns {Child} */
function reveal(hidden) {
  /** @param {string} label */
  const tag = (label) => h("span", { class: "control" }, label);
  if (hidden[0] === "\n") return ["\n", tag(`${hidden.split("\n").length - 2} blank lines`), "\n"];
  if (/^[ \t]/.test(hidden)) return tag(`${hidden.length} spaces`);
  if ([...hidden].length > 1) return tag(`${[...hidden].length} marks`);
  return tag(`U+${(hidden.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`);
}

/** Shows text that an agent chose, left to right and with nothing hidden in it. @param {string} [text] @returns {HTMLElement} */
export function hostile(text = "") {
  return h("bdo", { dir: "ltr" }, text.split(DISGUISE).map((part, i) => (i % 2 ? reveal(part) : part)));
}

/** Shows a reason, with what stands in backquotes as code. @param {string} text @returns {Child} */
export function prose(text) {
  const parts = text.split("`");
  return parts.length % 2 ? parts.map((part, i) => (i % 2 ? h("code", {}, hostile(part)) : hostile(part))) : hostile(text);
}

/** @param {string} kind @param {string} [label] @returns {HTMLElement} */
export const badge = (kind, label = kind) => h("span", { class: `badge ${kind}` }, label);

/** @param {string} path @returns {string} */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1) || path;

/** @param {number} n @param {string} noun @returns {string} */
export const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

const CLOCK = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

/** @param {string} time @returns {HTMLElement} */
export function when(time) {
  const date = new Date(time);
  return h("time", { datetime: time }, (date.toDateString() === new Date().toDateString() ? CLOCK : DAY).format(date));
}

/** @param {string} page @param {Record<string, string>} [query] @returns {string} */
export function address(page, query = {}) {
  const text = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return `#${page}${text && "?"}${text}`;
}

/** @param {string} title @param {Child} [hint] @returns {HTMLElement} */
export const empty = (title, hint) => h("div", { class: "empty" }, h("strong", {}, title), hint && h("p", {}, hint));

/** @param {Child} title @param {Child} hint @param {Child[]} tools @returns {HTMLElement} */
export const heading = (title, hint, ...tools) =>
  h("div", { class: "heading" }, h("div", {}, h("h1", {}, title), hint && h("p", {}, hint)), h("div", { class: "row" }, tools));

/** @param {string} name @param {string} label @param {(string | [string, string])[]} options @param {string | null} chosen @returns {HTMLSelectElement} */
export function choice(name, label, options, chosen) {
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  if (chosen && !pairs.some(([value]) => value === chosen)) pairs.push([chosen, chosen]);
  // An option can hold no element, so its label loses what could disguise it.
  return h("select", { name, "aria-label": label },
    pairs.map(([value, text = ""]) => h("option", { value, selected: value === (chosen ?? "") }, text.replace(/\p{C}/gu, "\ufffd"))));
}

/** @param {string[]} projects @param {string} all @returns {[string, string][]} */
export function projectOptions(projects, all) {
  const names = projects.map(baseName);
  return [["", all], ...projects.map((path, i) => /** @type {[string, string]} */ ([path, names.indexOf(baseName(path)) === i && names.lastIndexOf(baseName(path)) === i ? baseName(path) : path]))];
}

/** @param {HTMLFormElement} form @returns {Record<string, string>} */
export const valuesOf = (form) => Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)]));

/** @param {Child} text @param {boolean} [failed] */
export function toast(text, failed = false) {
  const note = h("div", { class: failed ? "toast failed" : "toast", role: failed ? "alert" : undefined }, text);
  document.getElementById("toasts")?.append(note);
  setTimeout(() => note.remove(), failed ? 9000 : 5000);
}

/** Runs work, and tells the user if it fails. @param {() => unknown} work */
export async function attempt(work) {
  try {
    await work();
  } catch (error) {
    if (error instanceof Error && error.name !== "AbortError") toast(prose(error.message), true);
  }
}

/** Calls work at once, and however often it is asked to meanwhile, once more after that. @param {() => Promise<void>} work @returns {() => void} */
export function inTurn(work) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    for (running = true; wanted; ) {
      wanted = false;
      await attempt(work);
    }
    running = false;
  };
}

/** @param {string} title @param {Child} detail @param {string} verb @returns {Promise<boolean>} */
export function confirm(title, detail, verb) {
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-label": title }, h("h2", {}, title), h("p", {}, detail),
    h("div", { class: "row end" },
      h("button", { type: "button", autofocus: true, click: () => dialog.close() }, "Cancel"),
      h("button", { type: "button", class: "danger", name: "confirm", click: () => dialog.close("yes") }, verb)));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue === "yes");
  }));
}

/** Whether a key is a shortcut, rather than typing. @param {KeyboardEvent} event @returns {boolean} */
export const isShortcut = (event) =>
  !event.ctrlKey && !event.metaKey && !event.altKey && !document.querySelector("dialog[open]") &&
  !(event.target instanceof Element && event.target.matches("input:not([type=checkbox]), textarea, select"));
