import { block, changePace, resetPace, retry, unblock } from "./actions.js";
import { read } from "./api.js";
import { h } from "./dom.js";
import { ahead, count, duration, moment, nowOf, size } from "./format.js";
import { badge, card, empty, facts, note, outcome, partOf, table, tile, tiles, toneOf, urlLink } from "./parts.js";
import { END_COLUMNS, OUTCOME_COLUMN, URL_COLUMN } from "./view-activity.js";
import { lastFetch, troubleOf } from "./view-hosts.js";

const button = (text, onclick, kind) => h("button.button", { class: kind, onclick }, text);

function heading(site, figures) {
  const { host, blocked_by: entry } = site;
  return h(".heading", h("h2", site.name), site.name !== host && note(host), badge(site.state),
    h(".buttons",
      !entry && site.failures + site.retrying > 0 && button("Retry failures", () => retry(figures, host)),
      entry ? button("Unblock", () => unblock(figures, entry, host)) : button("Block", () => block(figures, host), "danger")));
}

function trouble(site, figures) {
  if (site.blocked_by) return h("p.callout.bad", h("strong", "Blocked"), h("span.grow", "The block list holds ", h("code", site.blocked_by), ", so nothing is fetched from it."));
  return site.error && h("p.callout", { class: toneOf(site.state) }, h("strong", "Latest error"), h("span.grow", troubleOf(site, figures)));
}

/** `own` is the pace that the operator has set for it or for a domain above it. */
function pace({ host, pace, addresses, queued, waits_for: cause, node }, own, figures) {
  const tools = [
    own && button(own.domain === host ? "Reset pace" : `Reset for ${own.domain}`, () => resetPace(figures, own.domain)),
    button("Change pace", () => changePace(figures, host, pace.configured_wait, own?.sockets ?? pace.sockets)),
  ];
  return card("Pace", tools, facts([
    ["Wait between pages", duration(pace.wait)],
    [own ? "Set by the operator" : "Set in the conf", duration(pace.configured_wait)],
    ["Crawl-delay in robots.txt", pace.crawl_delay ? duration(pace.crawl_delay) : "none"],
    ["Slowed for overload", pace.penalty ? duration(pace.penalty) : "no"],
    ["Wait on its address", duration(pace.address_wait)],
    ["Sockets allowed", count(pace.sockets)],
    cause && ["Waits for", cause],
    queued > 0 && pace.next_request_in > 0 && ["Next request", ahead(pace.next_request_in)],
    ["Addresses", addresses.join(", ") || "not resolved"],
    node && ["Node", node],
  ]));
}

function robots({ origin, robots: text, robots_cut: cut, robots_expire, trouble }) {
  return h(".origin",
    h(".card-head", h("h3", origin), text !== null && note(`good until ${moment(robots_expire)}`)),
    trouble && h("p.callout.bad", outcome(trouble.outcome), h("span.grow", `${trouble.detail}, since ${moment(trouble.since)}`)),
    text ? h("pre", { tabindex: 0 }, text) : h("p.note", text === null ? "It has not been read." : "There are no rules, so everything is allowed."),
    cut && h("p.note", "Only its start is shown here."));
}

function retries({ retries: rows, retrying }, figures) {
  const columns = [
    OUTCOME_COLUMN,
    URL_COLUMN,
    { title: "Tries", class: "number titled", cell: (row) => count(row.attempts) },
    { title: "Next try", class: "number titled when", cell: (row) => ahead(row.next_try - nowOf(figures)) },
  ];
  return rows.length > 0 && card("Waiting for another try", partOf("first", rows, retrying), table(columns, rows));
}

export const host = {
  title: "Host",
  tab: "hosts",
  every: () => 1,
  async load(params) {
    const [site, { paces }] = await Promise.all([read("host", params), read("restraints")]);
    const covering = paces.filter(({ domain }) => `.${site.host}`.endsWith(`.${domain}`));
    return { site, own: covering.sort((a, b) => b.domain.length - a.domain.length)[0] };
  },
  render({ site, own }, figures) {
    const next = [{ title: "URL", class: "wide", cell: urlLink }];
    return [
      heading(site, figures),
      trouble(site, figures),
      tiles(
        tile("Pages", count(site.pages)),
        tile("Queued", count(site.queued), site.retrying > 0 && `${count(site.retrying)} for another try`),
        tile("Failures", count(site.failures)),
        tile("Received", size(site.received)),
        tile("Last fetch", lastFetch(site, figures))),
      retries(site, figures),
      site.errors.length > 0 && card("Failures", partOf("newest", site.errors, site.failures), table(END_COLUMNS, site.errors)),
      h(".columns", pace(site, own, figures), card("robots.txt", null, site.origins.length ? site.origins.map(robots) : empty("Not asked for yet"))),
      site.next.length > 0 && card("Next in its queue", partOf("first", site.next, site.queued - site.retrying), table(next, site.next)),
    ];
  },
};
