import { readingNotes, rejectedLines } from "./adding.js";
import { read } from "./api.js";
import { h } from "./dom.js";
import { count, size } from "./format.js";
import { badge, bar, card, empty, note, offsetPager, searchBox, sentence, silentNodes, toneOf } from "./parts.js";

function input(source) {
  const share = source.done ? 1 : source.position / (source.size || Infinity);
  const tally = (number, what) => h("span", h("strong", count(number)), ` ${what}`);
  return h("li", { key: `${source.node} ${source.name}` },
    h(".card-head", h("h3", source.name), source.size > 0 && note(`${size(source.position)} of ${size(source.size)}`), badge(source.state)),
    source.node && h("p.note", `On ${source.node}`),
    bar(share, toneOf(source.state)),
    h("p.tally", tally(source.accepted, "accepted"), tally(source.known, "already known"), tally(source.rejected, "rejected")),
    readingNotes(source),
    source.error && h("p.problem", sentence(source.error)),
    source.rejected > 0 && h("details", h("summary", "Rejected lines"), rejectedLines(source)));
}

export const inputs = {
  title: "Inputs",
  every: (figures) => 1 + figures.inputs_total / 10000, // each refresh looks at every input
  load: (params) => read("inputs", params),
  render(page, figures, params) {
    const help = "Each `inputFile`, file in `inputDir`, `larbin feed` and upload is listed here with what came of it.";
    const list = [h("ul.inputs", page.rows.map(input)), offsetPager(page, params)];
    const nothing = params.search ? empty("No input matches") : empty("No input yet", help);
    return card("Inputs", searchBox("Search inputs", params.search), silentNodes(page), page.total ? list : nothing);
  },
};
