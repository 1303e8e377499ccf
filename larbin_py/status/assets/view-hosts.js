import { read } from "./api.js";
import { dropHost } from "./dialogs.js";
import { h } from "./dom.js";
import { ago, count, duration, moment, nowOf, size } from "./format.js";
import { badge, card, choices, empty, facts, note, outcome, pager, searchBox, steady, table, tile, tiles, urlLink } from "./parts.js";
import { adjust, link } from "./route.js";
import { END_COLUMNS } from "./view-activity.js";

const FILTERS = { all: "All", queued: "With a queue", failures: "With failures", resolving: "Awaiting DNS" };
const DEFAULTS = { sort: "queued", order: "desc", only: "all" };
const HOSTS_A_SECOND = 20000; // each refresh reads every host, so a larger table is refreshed less often
const earlier = new Map(); // for each page's cursor, that of the page before it

const lastFetch = (host, figures) => (host.last_end ? ago(nowOf(figures) - host.last_end) : "never");

function hostColumns(figures) {
  const number = (title, sort, show, more = "") => ({ title, sort, class: `number ${more}`, cell: (row) => show(row[sort]) });
  return [
    { title: "Host", sort: "host", class: "wide", cell: ({ host }) => h("a.url", { href: link("host", { host }), title: host }, host) },
    { title: "State", class: "optional state", cell: (row) => badge(row.state) },
    number("Queued", "queued", count),
    number("Pages", "pages", count),
    number("Failures", "failures", count, "optional"),
    number("Received", "received", size, "optional"),
    { title: "Last fetch", sort: "last_end", class: "number quiet optional when", cell: (row) => lastFetch(row, figures) },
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
    const tools = [searchBox("Search hosts", params.search), choices("Filter", FILTERS, settings.only, (only) => adjust({ only, after: "", offset: "" }))];
    const nothing = figures.hosts.known ? empty("No host matches") : empty("No hosts yet", "A host is listed once a URL of it is queued.");
    const rows = steady(link("hosts", asked), page.rows, (held) => page.rows.find((row) => row.host === held.host) ?? held);
    const list = [h(".moving.host-table", table(hostColumns(figures), rows, settings)), hostPager(page, asked)];
    return card("Hosts", tools, page.total ? list : nothing);
  },
};

function pace({ pace, addresses, queued }) {
  return card("Pace", null, facts([
    ["Wait between pages", duration(pace.wait)],
    ["Set in the conf", duration(pace.configured_wait)],
    ["Crawl-delay in robots.txt", pace.crawl_delay ? duration(pace.crawl_delay) : "none"],
    ["Slowed for overload", pace.penalty ? duration(pace.penalty) : "no"],
    ["Wait on its address", duration(pace.address_wait)],
    ["Sockets allowed", count(pace.sockets)],
    queued > 0 && ["Next request", pace.next_request_in ? `in ${duration(pace.next_request_in)}` : "due now"],
    ["Addresses", addresses.join(", ") || "not resolved"],
  ]));
}

function robots({ origin, robots: text, robots_expire, trouble }) {
  return h(".origin",
    h(".card-head", h("h3", origin), text !== null && note(`good until ${moment(robots_expire)}`)),
    trouble && h("p.callout.bad", outcome(trouble.outcome), h("span.grow", `${trouble.detail}, since ${moment(trouble.since)}`)),
    text ? h("pre", { tabindex: 0 }, text) : h("p.note", text === null ? "It has not been read." : "There are no rules, so everything is allowed."));
}

export const host = {
  title: "Host",
  tab: "hosts",
  every: () => 1,
  load: (params) => read("host", params),
  render(site, figures) {
    const drop = h("button.button.danger", { onclick: () => dropHost(figures, site.host) }, "Drop this host");
    const next = [{ title: "URL", class: "wide", cell: urlLink }];
    return [
      h(".heading", h("h2", site.host), badge(site.blocked ? "blocked" : site.state), !site.blocked && drop),
      tiles(
        tile("Pages", count(site.pages)), tile("Queued", count(site.queued)), tile("Failures", count(site.failures)),
        tile("Received", size(site.received)), tile("Last fetch", lastFetch(site, figures))),
      h(".columns", pace(site), card("robots.txt", null, site.origins.length ? site.origins.map(robots) : empty("Not asked for yet"))),
      card("Errors", null, site.errors.length ? table(END_COLUMNS, site.errors) : empty("No errors")),
      card("Next in its queue", null, site.next.length ? table(next, site.next) : empty("Nothing is queued")),
    ];
  },
};
