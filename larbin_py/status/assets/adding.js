// The dialog that adds URLs, and what it says of them.

import { change } from "./api.js";
import { cancel, dialog, toast, withToken } from "./dialogs.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { sentence, table, tile, tiles } from "./parts.js";
import { reload } from "./route.js";

export function rejectedLines({ examples, rejected }) {
  const columns = [
    { title: "Line", class: "number titled line-number", cell: ([line]) => count(line) },
    { title: "Text", class: "wrap", cell: ([, text]) => h("code", text) },
    { title: "Reason", class: "wrap", cell: ([, , reason]) => reason },
  ];
  return [table(columns, examples), rejected > examples.length && h("p.note", `These are ${count(examples.length)} of the ${count(rejected)}.`)];
}

/** How a list was read, where another reading was possible, and what of it is blocked. */
export const readingNotes = ({ notes }) => notes.map((text) => h("p.callout.warn", text));

function feedReport(name, report) {
  return h(".report",
    h("h3", name),
    tiles(tile("Accepted", count(report.accepted)), tile("Already known", count(report.known)), tile("Rejected", count(report.rejected))),
    readingNotes(report),
    report.rejected > 0 && rejectedLines(report));
}

export function addUrls(figures, text = "") {
  const reports = []; // the latest first
  let problem = "", sending = false;

  /** Each field loses only what was sent from it, as more may be typed or chosen meanwhile. */
  async function send(form, draw) {
    const { urls, files } = form.elements;
    const [typed, chosen] = [urls.value, [...files.files]];
    async function feed(name, body) {
      const report = await change("feed", { name }, body);
      reports.unshift(feedReport(name || "Pasted text", report));
      draw();
      if (!form.isConnected) toast(`${name || "Pasted text"}: ${count(report.accepted)} accepted. See Inputs.`);
    }
    [problem, sending] = [typed.trim() || chosen.length ? "" : "Type a URL or choose a file.", true];
    draw();
    try {
      if (typed.trim()) await feed("", typed);
      if (urls.value.startsWith(typed)) urls.value = urls.value.slice(typed.length);
      for (const file of chosen) await feed(file.name, file);
      if (files.files[0] === chosen[0]) files.value = "";
    } catch (error) {
      problem = sentence(error.message);
      if (!form.isConnected) toast(problem);
    }
    sending = false;
    draw();
    reload();
  }

  function form(close, draw) {
    function onsubmit(event) {
      event.preventDefault();
      if (!sending) send(event.target, draw);
    }
    return h("form", { onsubmit },
      h("label", "URLs or host names, one on each line",
        h("textarea", { name: "urls", rows: 5, spellcheck: "false", autofocus: true, placeholder: "https://example.org/", value: text })),
      h("label", "Or files: lists, tables, JSON, workbooks, bookmarks or sitemaps, each also compressed",
        h("input", { name: "files", type: "file", multiple: true })),
      h("p.problem", { role: "alert" }, problem),
      h("div", { role: "status" }, reports),
      h(".buttons", cancel(close, "Close"), h("button.button.primary", { "aria-disabled": String(sending) }, sending ? "Adding…" : "Add")));
  }
  return withToken(figures, () => dialog("Add URLs", form));
}
