import { read } from "./api.js";
import { h } from "./dom.js";
import { ago, ahead, cause, count, nowOf, size } from "./format.js";
import { badge, card, choices, empty, pager, searchBox, silentNodes, steady, table } from "./parts.js";
import { adjust, link } from "./route.js";

const FILTERS = { all: "All", failing: "Failing", retrying: "Retrying", failures: "With failures", queued: "With a queue", resolving: "Awaiting DNS" };
const DEFAULTS = { sort: "trouble", order: "desc", only: "all" };
const HOSTS_A_SECOND = 20000; // each refresh reads every host, so a larger table is refreshed less often
const earlier = new Map(); // for each page's cursor, that of the page before it

export const hostLink = (host, name = host) => h("a.url", { href: link("host", { host }), title: host }, name);
export const lastFetch = (host, figures) => (host.last_end ? ago(nowOf(figures) - host.last_end) : "never");

/** What is wrong with a host, or what it waits for. */
export function troubleOf({ error, next_try: next, waits_for: reason }, figures) {
  const parts = [error && [error.outcome, cause(error.detail)].filter(Boolean).join(": "), next && `next try ${ahead(next - nowOf(figures))}`];
  return parts.filter(Boolean).join(" · ") || (reason && `waits for ${reason}`);
}

export function hostColumns(figures) {
  const number = (title, sort, show) => ({ title, sort, class: "number titled", cell: (row) => show(row[sort]) });
  // A name in another script can pass for a different one, so its plain spelling stands beside it.
  const remarks = (row) => [row.name !== row.host && row.host, troubleOf(row, figures)].filter(Boolean).join(" · ");
  return [
    { title: "Host", sort: "host", class: "wide", cell: (row) => [hostLink(row.host, row.name), h(".note", remarks(row))] },
    { title: "State", sort: "trouble", first: "desc", class: "state", cell: (row) => badge(row.state) },
    number("Queued", "queued", count),
    number("Retrying", "retrying", count),
    number("Pages", "pages", count),
    number("Failures", "failures", count),
    number("Received", "received", size),
    { title: "Last fetch", sort: "last_end", class: "number quiet titled when", cell: (row) => lastFetch(row, figures) },
  ];
}

function hostPager(page, { after = "", offset: text }) {
  const offset = Number(text) || 0;
  if (page.next) earlier.set(page.next, after);
  const before = earlier.get(after);
  const previous = after && { after: before, offset: before && offset - page.page_size };
  return pager(offset, page, previous, page.next && { after: page.next, offset: offset + page.page_size });
}

export const hosts = {
  title: "Hosts",
  every: (figures) => 1 + figures.hosts.known / HOSTS_A_SECOND,
  load: async (params) => ({ page: await read("hosts", { ...DEFAULTS, ...params }), asked: params }),
  render({ page, asked }, figures, params) {
    const settings = { ...DEFAULTS, ...params };
    const tools = [searchBox("Search by host or URL", params.search), choices("Filter", FILTERS, settings.only, (only) => adjust({ only, after: "", offset: "" }))];
    const nothing = figures.hosts.known ? empty("No host matches") : empty("No hosts yet", "A host is listed once a URL of it is queued.");
    const rows = steady(link("hosts", asked), page.rows, (held) => page.rows.find((row) => row.host === held.host) ?? held);
    const list = [h(".moving.host-table", table(hostColumns(figures), rows, settings)), hostPager(page, asked)];
    return card("Hosts", h("a", { href: link("restraints") }, "Blocks and paces"), h(".tools", tools), silentNodes(page), page.total ? list : nothing);
  },
};
