// An area chart of one rate. The pointer or the arrow keys read a point.

import { h } from "./dom.js";
import { clock, day, minute, sum } from "./format.js";
import { redraw } from "./route.js";

const FEWEST_POINTS = 16;
const pointed = new Map(); // by chart, how far across it the reader is, from 0 to 1

/** The top of the scale, such that it and its half are round. */
function ceiling(peak) {
  const power = 10 ** Math.floor(Math.log10(peak));
  return [1, 1.5, 2, 3, 4, 6, 8, 10].find((step) => step * power >= peak) * power;
}

/** `show` writes a value in full, and `mark` on the scale. */
export function chart(title, history, series, { show, mark, least, tone }) {
  // The time before the crawl began is left off, so that a young crawl fills the chart.
  const began = history.bytes.findIndex(Boolean);
  const skipped = Math.max(0, Math.min(began - 1, history.bytes.length - FEWEST_POINTS));
  const values = history[series].slice(skipped);
  const last = values.length - 1;
  const timeOf = (index) => history.start + (skipped + index) * history.step;
  const when = history.step < 60 ? clock : history.step < 3600 ? minute : day;
  const peak = Math.max(...values);
  const top = ceiling(Math.max(peak, least));
  const x = (index) => (index / last) * 100;
  const y = (value) => 100 - (value / top) * 100;
  const line = values.map((value, index) => `${x(index).toFixed(2)},${y(value).toFixed(2)}`).join(" ");

  const at = pointed.has(title) ? Math.round(pointed.get(title) * last) : null;
  const active = began < 0 ? [0] : history[series].slice(began);
  const reading = at === null ? `mean ${show(sum(active) / active.length)} · peak ${show(peak)}` : `${when(timeOf(at))} · ${show(values[at])}`;

  function point(across) {
    across === null ? pointed.delete(title) : pointed.set(title, Math.max(0, Math.min(across, 1)));
    redraw();
  }
  const plot = {
    tabindex: 0,
    role: "img",
    "aria-label": `${title}: ${reading}`,
    onpointermove({ clientX, currentTarget }) {
      const box = currentTarget.getBoundingClientRect();
      point((clientX - box.left) / box.width);
    },
    onpointerleave: () => point(null),
    onblur: () => point(null),
    onkeydown({ key }) {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (step) point(((at ?? last) + step) / last);
    },
  };
  return h("figure.chart", { class: tone },
    h("figcaption", h("h3", title), h("span.note", reading)),
    h(".scale", { "aria-hidden": "true" }, [top, top / 2, 0].map((value) => h("span", value ? mark(value) : "0"))),
    h(".plot", plot,
      h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
        h("path.grid", { d: "M0 0H100M0 50H100M0 100H100" }),
        h("polygon.area", { points: `0,100 ${line} 100,100` }),
        h("polyline.line", { points: line }),
        at !== null && h("path.cursor", { d: `M${x(at)} 0V100` })),
      h(".point", { style: `left:${x(at ?? last)}%;top:${y(values[at ?? last])}%` })),
    h(".times", { "aria-hidden": "true" }, [0, last / 2, last].map((index) => h("span", when(timeOf(index))))));
}
