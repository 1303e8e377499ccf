import { addUrls } from "./adding.js";
import { read } from "./api.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { ago, ahead, brief, count, countOf, duration, nowOf, percent, rate, size, sum } from "./format.js";
import { badge, card, choices, empty, facts, gauge, note, outcomeList, sentence, table, thisNode, tile, tiles } from "./parts.js";
import { adjust, link } from "./route.js";
import { fetchTable } from "./view-activity.js";
import { hostColumns, hostLink } from "./view-hosts.js";

const SPANS = { minutes: "Minutes", hours: "Hours", days: "Days" };
const STALL_SECONDS = 120;
const LATEST_ROWS = 6;
const spanOf = (params) => (Object.hasOwn(SPANS, params.span) ? params.span : "minutes");

function limit({ limited_by: { what, text, key, hosts = [] }, stalled_s, state }) {
  const stalled = stalled_s > STALL_SECONDS && state !== "paused";
  const tone = ["disk", "network", "cluster"].includes(what) ? "bad" : what === "paused" || stalled ? "warn" : "accent";
  const heading = { paused: "Paused", "nothing to do": "Nothing to do" }[what] ?? `Limited by ${what}`;
  return h("section.callout", { class: tone, "aria-label": "What limits the crawl" },
    h("strong", heading),
    h("span.grow", text, stalled && ` No URL has ended for ${duration(stalled_s)}.`),
    key && h("span.note", "Key to change ", h("code", key)),
    hosts.length > 0 && h("span.examples", note("Such as"), hosts.map((host) => hostLink(host))));
}

function failingHosts(figures) {
  const { failing_hosts: rows, hosts: { failing } } = figures;
  const columns = hostColumns(figures).filter(({ sort }) => ["host", "retrying", "failures", "pages"].includes(sort));
  const all = h("a", { href: link("hosts", { only: "failing" }) }, failing > rows.length ? `All ${count(failing)}` : "In Hosts");
  return rows.length > 0 && h(".attention.bad.host-table", card("Hosts that need attention", all, table(columns, rows)));
}

/** In a cluster, each node moves its own files. */
function archiveTrouble(figures) {
  const failing = (figures.nodes ?? [figures]).filter(({ archive }) => archive?.error);
  return failing.map(({ name, archive: { error, failing_s, retry_at, waiting_files } }) =>
    h("p.callout.bad",
      h("strong", `The archive is failing${name ? ` on ${name}` : ""}`),
      h("span.grow", `${sentence(error)} That began ${ago(failing_s)}. `,
        `${countOf(waiting_files, "file")} kept on disk; next try ${ahead(retry_at - nowOf(figures))}.`)));
}

function headline(figures) {
  const { pages, queued, failed, hosts, retrying, pages_per_s: speed, time_left_s: seconds } = figures;
  const ended = sum(Object.values(figures.outcomes));
  const left = queued && seconds ? `about ${duration(Math.ceil(seconds))} left` : `${countOf(figures.known_urls, "URL")} known`;
  return tiles(
    tile("Pages", count(pages), `${size(figures.totals.received)} received`),
    tile("Pages a second", rate(speed), `${size(figures.bytes_per_s)}/s`),
    tile("Queued", count(queued), [left, retrying > 0 && h("a.line", { href: link("hosts", { only: "retrying" }) }, `${count(retrying)} for another try`)]),
    tile("Hosts", count(hosts.known), `${count(hosts.failing)} failing`),
    tile("Not fetched", count(failed), `${percent(failed / (ended || 1))} of ended URLs`));
}

function budgets({ limits, pages, totals, uptime_s }) {
  const rows = [
    ["Page limit", pages, limits.pages, count],
    ["Time limit", uptime_s, limits.minutes * 60, duration],
    ["Byte limit", totals.received, limits.bytes, size],
  ];
  return rows.map(([label, used, most, show]) => most > 0 && gauge(label, `${show(used)} of ${show(most)}`, used / most));
}

function resources(figures) {
  const { sockets, dns, cpu, archive } = figures;
  return card("Resources", [thisNode(figures), h("a", { href: link("system") }, "Details")],
    gauge("Sockets", `${count(sockets.active)} of ${count(sockets.limit)}`, sockets.active / sockets.limit),
    gauge("DNS queries", `${count(dns.in_flight)} of ${count(dns.limit)}`, dns.in_flight / dns.limit),
    gauge("CPU", `${percent(cpu)} of a core`, cpu),
    budgets(figures),
    facts([
      ["Memory", size(figures.memory_bytes)],
      ["Disk left", size(figures.disk_free_bytes)],
      archive && ["Archive", `${countOf(archive.moved_files, "file")} in ${archive.to}`],
      archive && ["Waiting to move", `${countOf(archive.waiting_files, "file")}, ${size(archive.waiting_bytes)}`],
    ]));
}

function nodes(rows) {
  const columns = [
    { title: "Node", class: "wide", cell: (node) => h("span.url", node.name, node.self && h("span.quiet", " (this one)")) },
    { title: "State", cell: (node) => badge(node.state) },
    { title: "Limited by", class: "quiet titled", cell: (node) => node.limited_by },
    { title: "Pages", class: "number titled", cell: (node) => count(node.pages) },
    { title: "Pages/s", class: "number titled", cell: (node) => rate(node.pages_per_s) },
    { title: "Partitions", class: "number titled", cell: (node) => count(node.partitions) },
    { title: "Memory", class: "number titled", cell: (node) => size(node.memory_bytes) },
  ];
  return card("Nodes", note(countOf(rows.length, "node")), table(columns, rows));
}

function welcome(figures) {
  const button = h("button.button.primary", { onclick: () => addUrls(figures) }, "Add the first URLs");
  return h(".card", empty("This crawl has no URLs yet", "Add some here, run `larbin feed FILE`, or set `startUrl` in the conf.", button));
}

export const overview = {
  title: "Overview",
  every: () => 2,
  async load(params) {
    const [history, recent] = await Promise.all([read("chart", { span: spanOf(params) }), read("recent")]);
    return { history, recent };
  },
  render({ history, recent }, figures, params) {
    const ended = Object.keys(figures.outcomes).length > 0;
    return [
      ended || figures.queued ? limit(figures) : welcome(figures),
      archiveTrouble(figures),
      failingHosts(figures),
      headline(figures),
      card("Throughput",
        [thisNode(figures), choices("Time span", SPANS, spanOf(params), (span) => adjust({ span }))],
        h(".columns",
          chart("Pages a second", history, "pages", { show: rate, mark: brief, least: 0.02, tone: "accent" }),
          chart("Bytes a second", history, "bytes", { show: size, mark: size, least: 1000, tone: "info" }))),
      figures.nodes && nodes(figures.nodes),
      h(".columns.uneven",
        card("Outcomes", h("a", { href: link("activity", { show: "failures" }) }, "Latest failures"),
          ended ? outcomeList(figures.outcomes) : empty("No URL has ended yet")),
        resources(figures)),
      card("Latest fetches", [thisNode(figures), h("a", { href: link("activity") }, "More")], fetchTable("latest", recent.fetches.slice(0, LATEST_ROWS))),
    ];
  },
};
