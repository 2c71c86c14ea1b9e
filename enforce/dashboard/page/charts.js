// Verdicts and answers over time, and the most frequent rules and hosts.

import { get, live } from "./api.js";
import { address, fill, h, heading, hostile, inTurn } from "./dom.js";

/** @type {Record<string, [string, Intl.DateTimeFormatOptions]>} */
const RANGES = {
  hour: ["Hour", { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }],
  day: ["Day", { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }],
  week: ["Week", { weekday: "short", hour: "2-digit", minute: "2-digit", hourCycle: "h23" }],
  month: ["Month", { month: "short", day: "numeric" }],
};
/** @type {Record<string, string>} each series, and the verdict whose colour it has */
const VERDICTS = { allow: "calm", warn: "warn", ask: "ask", deny: "deny" };
/** @type {Record<string, string>} */
const ANSWERS = { granted: "allow", refused: "deny", unanswered: "ask" };

/** @param {Counts} counts @returns {number} */
const sum = (counts) => Object.values(counts).reduce((a, b) => a + b, 0);

/** The next round number, whose half is whole. @param {number} n @returns {number} */
function roundUp(n) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return [1, 2, 4, 6, 8, 10].map((step) => step * unit).find((top) => top >= n && top > 1) ?? n;
}

/** @param {string} kind @param {"height" | "width"} side @param {number} share @returns {HTMLElement} */
function bar(kind, side, share) {
  const element = h("i", { class: kind });
  element.style[side] = `${100 * share}%`;
  return element;
}

/** @param {string} title @param {Charts} data @param {"verdicts" | "answers"} key @param {Record<string, string>} series @param {Intl.DateTimeFormat} format @returns {HTMLElement} */
function columns(title, data, key, series, format) {
  const top = roundUp(Math.max(...data.spans.map((span) => sum(span[key]))));
  const short = new Intl.NumberFormat(undefined, { notation: "compact" });
  /** @param {Counts} counts */
  const spell = (counts) => Object.keys(series).map((name) => `${(counts[name] ?? 0).toLocaleString()} ${name}`).join(", ");
  const ticks = [0, 0.5, 1].map((at) => data.spans[Math.round(at * (data.spans.length - 1))]?.start ?? "");
  return h("section", { class: "card wide" },
    h("div", { class: "row spread" }, h("h2", {}, title), h("ul", { class: "legend" }, Object.entries(series).map(([name, kind]) =>
      h("li", {}, h("i", { class: kind }), h("strong", {}, (data[key][name] ?? 0).toLocaleString()), name)))),
    h("div", { class: `plot ${key}`, role: "img", "aria-label": `${title}: ${spell(data[key])}` },
      h("div", { class: "scale" }, [top, top / 2, 0].map((n) => h("span", {}, short.format(n)))),
      h("div", { class: "columns" }, data.spans.map((span) => h("div", { title: `${format.format(new Date(span.start))}: ${spell(span[key])}` },
        Object.entries(series).map(([name, kind]) => (span[key][name] ?? 0) > 0 && bar(kind, "height", (span[key][name] ?? 0) / top))))),
      h("div", { class: "ticks" }, ticks.map((time) => h("span", {}, format.format(new Date(time)))))));
}

/** @param {string} title @param {Counted[]} rows @param {(name: string) => string} link @returns {HTMLElement} */
const ranking = (title, rows, link) => h("section", { class: "card" }, h("h2", {}, title),
  rows.length === 0 && h("p", { class: "dim" }, "None in this time."),
  h("ol", { class: "ranking" }, rows.map(({ name, count }) =>
    h("li", {}, bar("share", "width", count / (rows[0]?.count ?? 1)), h("a", { href: link(name) }, hostile(name)), h("span", {}, count.toLocaleString())))));

/** @type {Page} */
export function charts(main, query, signal) {
  const range = Object.keys(RANGES).find((name) => name === query.get("range")) ?? "day";
  const [grid, note] = [h("div", { class: "grid" }), h("span")];
  const format = new Intl.DateTimeFormat(undefined, RANGES[range]?.[1]);
  let shown = "";
  const update = inTurn(async () => {
    const data = /** @type {Charts} */ (await get("charts", { range }, signal));
    fill(note, data.complete ? "Every agent and project." : "Still counting the older records…");
    if (JSON.stringify(data) !== shown && !grid.contains(document.activeElement)) {
      shown = JSON.stringify(data);
      fill(grid, columns("Verdicts", data, "verdicts", VERDICTS, format), columns("Approvals", data, "answers", ANSWERS, format),
        ranking("Rules that objected most", data.rules, (rule) => address("activity", { rule })),
        ranking("Hosts that were refused most", data.hosts, (search) => address("activity", { search, kind: "connection" })));
    }
    if (data.complete) await new Promise((resolve) => setTimeout(resolve, 1000));
    else update();
  });
  fill(main, heading("Charts", note, h("div", { class: "segments" }, Object.entries(RANGES).map(([name, [title]]) =>
    h("a", { href: address("charts", { range: name }), "aria-current": name === range && "true" }, title)))), grid);
  live.addEventListener("events", update, { signal });
  update();
}
