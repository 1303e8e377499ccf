// The pieces that views are made of.

import { read } from "./api.js";
import { h } from "./dom.js";
import { count, percent, sum } from "./format.js";
import { adjust, link } from "./route.js";

const TONES = {
  good: ["running", "fetching", "fetched", "connected", "read"],
  info: ["ready", "resolving", "queued", "connecting", "reading", "finished", "watching"],
  warn: ["paused", "stopping", "refused", "retrying", "locked", "leaving"],
  bad: ["failing", "failed", "blocked", "gone", "missing", "error", "broke off", "disconnected"],
};
let outcomes = null;

export async function learnOutcomes() {
  outcomes ??= await read("outcomes");
}

export const toneOf = (state) => Object.keys(TONES).find((tone) => TONES[tone].includes(state)) ?? "plain";
export const badge = (state, tone = toneOf(state)) => h("span.badge", { class: tone }, state);

function outcomeTone(name) {
  const known = outcomes[name];
  return name === "success" ? "good" : known?.fine ? "info" : known?.fault ? "bad" : "warn";
}

export const outcome = (name) => h("span.badge", { class: outcomeTone(name), title: outcomes[name]?.meaning }, name);

/** A sentence, with `code` set as such. */
export const prose = (text) => text.split("`").map((piece, index) => (index % 2 ? h("code", piece) : piece));
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1).replace(/([^.])$/, "$1.");

export function card(title, tools, ...content) {
  return h("section.card", { "aria-label": title }, h(".card-head", h("h2", title), tools), content);
}

export const empty = (title, text, ...more) => h(".empty", h("strong", title), text && h("p", prose(text)), more);
export const note = (text) => h("span.note", text);
export const partOf = (which, rows, total) => total > rows.length && note(`The ${which} ${count(rows.length)} of ${count(total)}`);
export const thisNode = (figures) => figures.nodes && note("This node only");
export const silentNodes = ({ silent_nodes: names }) => names?.length > 0 && h("p.callout.warn", `These nodes did not answer, so their part is missing: ${names.join(", ")}.`);
export const tile = (label, value, detail) => h(".tile", h("dt", label), h("dd.value", value), h("dd.note", detail));
export const tiles = (...items) => h("dl.tiles", items);

export function facts(rows) {
  return h("dl.facts", rows.filter(Boolean).map(([name, value]) => h("div", h("dt", name), h("dd", value))));
}

export function bar(share, tone = "accent") {
  const width = share > 0 ? `max(3px, ${Math.min(share, 1) * 100}%)` : 0;
  return h(".track", { "aria-hidden": "true" }, h(".fill", { class: tone, style: `width:${width}` }));
}

export function gauge(label, text, share) {
  return h(".gauge", h("span", label), h("span.note", text), bar(share, share >= 0.9 ? "warn" : "accent"));
}

/** A crawled URL leads to its story, never to the site. */
export function urlLink(url) {
  const [, host = "", rest = url] = url.match(/^(?:https?:\/\/([^/]*))?(.*)$/s);
  return h("a.url", { href: link("why", { url }), title: url }, h("span.host", host), rest);
}

export function outcomeList(counts) {
  const total = sum(Object.values(counts));
  const rows = Object.entries(counts).sort((a, b) => b[1] - a[1]);
  const slice = ([name, number]) => h("span", { class: outcomeTone(name), style: `flex:${number / total}` });
  const row = ([name, number]) =>
    h("li",
      h("span.dot", { class: outcomeTone(name) }),
      h("span.name", name),
      h("span.note.meaning", { title: `${outcomes[name]?.meaning} ${outcomes[name]?.advice}` }, prose(outcomes[name]?.meaning ?? "")),
      h("span.number", count(number)),
      h("span.number.note", percent(number / total)));
  return [h(".stack", { "aria-hidden": "true" }, rows.map(slice)), h("ul.outcomes", rows.map(row))];
}

/**
 * A column has a `title` and a `cell(row)`, and may have a `class`, a `sort` key and the order that comes `first`.
 * `order` is the present { sort, order }. On a narrow screen a row wraps, and each `titled` cell names its column.
 */
export function table(columns, rows, order = {}) {
  function heading(column) {
    const sorted = column.sort && column.sort === order.sort;
    const first = column.first ?? (column.class?.includes("number") ? "desc" : "asc");
    const next = sorted ? { asc: "desc", desc: "asc" }[order.order] : first;
    const onclick = () => adjust({ sort: column.sort, order: next, after: "", offset: "" });
    const attributes = { class: column.class, scope: "col", "aria-sort": sorted && `${order.order}ending` };
    return h("th", attributes, column.sort && order.sort ? h("button", { onclick }, column.title) : column.title);
  }
  const line = (row) => h("tr", columns.map((column) => h("td", { class: column.class, "data-title": column.title }, column.cell(row))));
  return h(".scroll", h("table", h("thead", h("tr", columns.map(heading))), h("tbody", rows.map(line))));
}

let shown = {};

/**
 * The rows to show in a ".moving" table. They keep their places under the pointer or the focus, so that
 * they can be read and clicked. `list` names what they are; `latest` brings a row that is held up to date.
 */
export function steady(list, rows, latest = (row) => row) {
  const pointer = matchMedia("(hover: hover)").matches && document.querySelector(".moving tbody:hover");
  const held = list === shown.list && (pointer || document.querySelector(".moving tbody :focus-visible"));
  shown = { list, rows: held ? shown.rows.map(latest) : rows };
  return shown.rows;
}

export function searchBox(label, value) {
  const oninput = (event) => adjust({ search: event.target.value, after: "", offset: "" });
  return h("input.search", { type: "search", placeholder: label, "aria-label": label, spellcheck: "false", value, oninput });
}

export function choices(label, options, chosen, choose) {
  const button = ([value, text]) => h("button", { "aria-pressed": String(value === chosen), onclick: () => choose(value) }, text);
  return h(".choices", { role: "group", "aria-label": label }, Object.entries(options).map(button));
}

/** For a list that is paged by `offset`. */
export function offsetPager(page, params) {
  const offset = Number(params.offset) || 0;
  const previous = offset > 0 && { offset: Math.max(offset - page.page_size, 0) };
  return pager(offset, page, previous, offset + page.page_size < page.total && { offset: offset + page.page_size });
}

/** `previous` and `next` are the settings of those pages, where there is one. */
export function pager(offset, page, previous, next) {
  const button = (text, to) => h("button.button", { "aria-disabled": String(!to), onclick: () => to && adjust(to) }, text);
  const range = `${count(offset + 1)}–${count(offset + page.rows.length)} of ${count(page.total)}`;
  return h(".pager", note(page.rows.length ? range : ""), button("Previous", previous), button("Next", next));
}
