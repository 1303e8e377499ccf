import { h } from "./dom.js";
import { count, duration, moment, percent, size } from "./format.js";
import { card, facts } from "./parts.js";

const counts = (title, rows) => card(title, null, facts(Object.entries(rows).map(([name, number]) => [name, count(number)])));

export const system = {
  title: "System",
  render(_, figures) {
    const { sockets, tls, dns, hosts, totals } = figures;
    const node = figures.nodes?.find(({ self }) => self);
    return [node && h("p.callout.accent", `The process, its load, sockets and DNS are those of this node, ${node.name}.`), h(".columns",
      card("Process", null, facts([
        ["Job", `larbin ${figures.job}`],
        ["Folder", figures.folder],
        ["Agent", figures.agent],
        ["Process id", figures.pid],
        ["Started", moment(figures.started)],
      ])),
      card("Load", null, facts([
        ["CPU", `${percent(figures.cpu)} of a core`],
        ["Memory", size(figures.memory_bytes)],
        ["Disk left", size(figures.disk_free_bytes)],
        ["Longest turn of the loop", `${count(figures.longest_turn_s * 1000)} ms`],
        ["Since a queued URL ended", figures.queued ? duration(figures.stalled_s) : "nothing is queued"],
      ])),
      counts("Sockets", {
        "In use": sockets.active,
        "Kept open": sockets.idle,
        "Allowed": sockets.limit,
        "Opened in this run": sockets.opened,
        "TLS handshakes": tls.handshakes,
        "Of those, resumed": tls.resumed,
      }),
      counts("Frontier", {
        "URLs known": figures.known_urls,
        "URLs queued": figures.queued,
        "Hosts known": hosts.known,
        "Hosts in memory": hosts.in_memory,
        "Hosts waiting for a socket": hosts.ready,
        "Retries": totals.retries,
      }),
      counts("DNS", {
        "Queries under way": dns.in_flight,
        "Allowed": dns.limit,
        "Hosts waiting": dns.waiting,
        "Answered": dns.answered,
        "Not answered": dns.failed,
      }))];
  },
};
