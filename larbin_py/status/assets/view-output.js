import { h } from "./dom.js";
import { count, size, sum } from "./format.js";
import { bar, card, empty, facts, outcomeList, table, tile, tiles } from "./parts.js";

const ROW_KIB = 4;

function histogram(sizes) {
  const rows = sizes.map(([pages, bytes], index) => ({ pages, bytes, from: index * ROW_KIB, last: index === sizes.length - 1 }));
  function measure(title, key, show, tone) {
    const most = Math.max(...rows.map((row) => row[key]));
    return { title, class: "half", cell: (row) => h(".measure", h("span.number", row[key] ? show(row[key]) : ""), bar(row[key] / most, tone)) };
  }
  const range = { title: "Size, KiB", class: "number quiet", cell: ({ from, last }) => (last ? `${from} and up` : `${from}–${from + ROW_KIB}`) };
  return h(".histogram", table([range, measure("Pages", "pages", count, "accent"), measure("Bytes", "bytes", size, "info")], rows));
}

export const output = {
  title: "Output",
  render(_, { page_sizes: sizes, refused_links: refused, changes }) {
    const [pages, bytes] = [0, 1].map((column) => sum(sizes.map((row) => row[column])));
    const changed = Object.entries(changes).map(([change, number]) => [change, count(number)]);
    return [
      tiles(tile("Pages", count(pages)), tile("Their bodies", size(bytes)), tile("Mean size", size(bytes / (pages || 1)))),
      changed.length > 0 && card("Since the last recrawl", null, facts(changed)),
      card("Pages by size", null, pages ? histogram(sizes) : empty("No pages yet")),
      card("Links turned down", null, sum(Object.values(refused)) ? outcomeList(refused) : empty("None so far")),
    ];
  },
};
