import { readingNotes, rejectedLines } from "./dialogs.js";
import { h } from "./dom.js";
import { count, countOf, size } from "./format.js";
import { badge, bar, card, empty, note, sentence } from "./parts.js";

function input(source) {
  const share = source.done ? 1 : source.position / (source.size || Infinity);
  const state = source.error ? "error" : source.done ? "read" : share < 1 ? "reading" : "watching";
  const tally = (number, what) => h("span", h("strong", count(number)), ` ${what}`);
  return h("li", { key: source.name },
    h(".card-head", h("h3", source.name), source.size > 0 && note(`${size(source.position)} of ${size(source.size)}`), badge(state)),
    bar(share),
    h("p.tally", tally(source.accepted, "accepted"), tally(source.known, "already known"), tally(source.rejected, "rejected")),
    readingNotes(source),
    source.error && h("p.problem", sentence(source.error)),
    source.rejected > 0 && h("details", h("summary", "Rejected lines"), rejectedLines(source)));
}

export const inputs = {
  title: "Inputs",
  render(_, { inputs: sources }) {
    const help = "Each `inputFile`, file in `inputDir`, `larbin feed` and upload is listed here with what came of it.";
    return card("Inputs", note(countOf(sources.length, "source")), sources.length ? h("ul.inputs", sources.map(input)) : empty("No input yet", help));
  },
};
