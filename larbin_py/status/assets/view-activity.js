import { read } from "./api.js";
import { h } from "./dom.js";
import { cause, size, when } from "./format.js";
import { card, choices, empty, note, outcome, steady, table, thisNode, urlLink } from "./parts.js";
import { adjust } from "./route.js";

const LISTS = { fetches: "All", failures: "Failures" };
export const OUTCOME_COLUMN = { title: "Outcome", class: "outcome", cell: (row) => outcome(row.outcome) };
export const URL_COLUMN = { title: "URL", class: "wide", cell: (row) => [urlLink(row.url), row.detail && h(".note", cause(row.detail))] };
export const END_COLUMNS = [
  { title: "Time", class: "quiet", cell: (row) => when(row.time) },
  OUTCOME_COLUMN,
  URL_COLUMN,
  { title: "Status", class: "number quiet titled", cell: (row) => row.status || "" },
];
const SIZE_COLUMN = { title: "Size", class: "number quiet size", cell: (row) => (row.size ? size(row.size) : "") };

export function fetchTable(list, rows) {
  if (!rows.length) return empty("Nothing here yet", "URLs are listed as they end, from the start of this run.");
  return h(".moving", table([...END_COLUMNS, SIZE_COLUMN], steady(list, rows)));
}

export const activity = {
  title: "Activity",
  every: () => 1,
  load: () => read("recent"),
  render(recent, figures, params) {
    const list = params.show === "failures" ? "failures" : "fetches";
    const tools = [thisNode(figures), h("span.optional", note("The list holds still while you point at it.")), choices("List", LISTS, list, (show) => adjust({ show }))];
    return card(`Latest ${list}`, tools, fetchTable(list, recent[list]));
  },
};
