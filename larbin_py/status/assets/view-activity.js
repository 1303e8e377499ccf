import { read } from "./api.js";
import { h } from "./dom.js";
import { clock, moment, size } from "./format.js";
import { card, choices, empty, note, outcome, steady, table, urlLink } from "./parts.js";
import { adjust } from "./route.js";

const LISTS = { fetches: "All", failures: "Failures" };
export const END_COLUMNS = [
  { title: "Time", class: "quiet optional", cell: (row) => h("span", { title: moment(row.time) }, clock(row.time)) },
  { title: "Outcome", class: "outcome", cell: (row) => outcome(row.outcome) },
  { title: "URL", class: "wide", cell: (row) => [urlLink(row.url), row.detail && h(".note", { title: row.detail }, row.detail)] },
  { title: "Status", class: "number quiet optional", cell: (row) => row.status || "" },
];
const SIZE_COLUMN = { title: "Size", class: "number quiet optional size", cell: (row) => (row.size ? size(row.size) : "") };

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
    const tools = [h("span.optional", note("The list holds still while you point at it.")), choices("List", LISTS, list, (show) => adjust({ show }))];
    return card(`Recent ${list}`, tools, fetchTable(list, recent[list]));
  },
};
