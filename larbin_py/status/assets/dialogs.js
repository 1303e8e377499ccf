// Everything that changes the crawl: asking for the token, confirming, adding URLs.

import { change, tryToken } from "./api.js";
import { h, patch } from "./dom.js";
import { count } from "./format.js";
import { prose, sentence, table, tile, tiles } from "./parts.js";
import { reload } from "./route.js";

const TOAST_MS = 5000;
let toastTimer;

function toast(text) {
  const element = document.getElementById("toast");
  patch(element, h("p", prose(text)));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => patch(element), TOAST_MS);
}

/** Shows `content(close, draw)`, and resolves to what `close` is given. */
function dialog(title, content) {
  const element = document.body.appendChild(document.createElement("dialog"));
  element.ariaLabel = title;
  let result = false;
  function close(value) {
    result = value;
    element.close();
  }
  const draw = () => patch(element, h("h2", title), content(close, draw));
  draw();
  element.showModal();
  return new Promise((resolve) => {
    element.onclose = () => {
      element.remove();
      resolve(result);
    };
  });
}

const cancel = (close, text = "Cancel") => h("button.button", { type: "button", onclick: () => close(false) }, text);

/** The folder is unknown while reading needs the token too. */
export function tokenForm(folder, accepted, ...buttons) {
  async function onsubmit(event) {
    event.preventDefault();
    const input = event.target.elements.token;
    const problem = await tryToken(input.value.trim()).then((valid) => (valid ? "" : "That is not this crawl's token."), (error) => error.message);
    patch(event.target.querySelector(".problem"), problem);
    problem ? input.select() : accepted();
  }
  const file = folder ? [h("code", `${folder}/state/token`)] : [h("code", "state/token"), " in the crawl folder"];
  return h("form", { onsubmit },
    h("p", "The crawl's secret token is in ", file, ". This browser will remember it."),
    h("label", "Token", h("input", { name: "token", type: "password", autocomplete: "off", required: true, autofocus: true })),
    h("p.problem", { role: "alert" }),
    h(".buttons", buttons, h("button.button.primary", "Unlock")));
}

/** Runs the action once the page has a token that works. */
async function withToken(figures, action) {
  try {
    const ask = (close) => tokenForm(figures.folder, () => close(true), cancel(close));
    if ((await tryToken()) || (await dialog("Changes need the token", ask))) await action();
  } catch (error) {
    toast(sentence(error.message));
  }
  reload();
}

function confirm(title, text, verb) {
  return dialog(title, (close) => [
    h("p", prose(text)),
    h(".buttons", cancel(close), h("button.button.danger", { onclick: () => close(true) }, verb)),
  ]);
}

export const pause = (figures) => withToken(figures, () => change("pause"));
export const resume = (figures) => withToken(figures, () => change("resume"));

export function stop(figures) {
  return withToken(figures, async () => {
    const text = "Everything is saved first, and the same command resumes it. This page cannot start it again.";
    if (await confirm("Stop the crawl?", text, "Stop the crawl")) {
      await change("stop");
      toast("The crawl is stopping.");
    }
  });
}

export function dropHost(figures, host) {
  return withToken(figures, async () => {
    const text = "It and its subdomains go on the block list, and their queued URLs end as `blocked`. To undo that, take it out of `blocklist.txt` in the crawl folder and run `larbin reload`.";
    if (await confirm(`Drop ${host}?`, text, "Drop the host")) {
      await change("drop", { host });
      toast(`${host} is now on the block list.`);
    }
  });
}

export function rejectedLines({ examples, rejected }) {
  const columns = [
    { title: "Line", class: "number line-number", cell: ([line]) => count(line) },
    { title: "Text", class: "wrap", cell: ([, text]) => h("code", text) },
    { title: "Reason", class: "wrap", cell: ([, , reason]) => reason },
  ];
  return [table(columns, examples), rejected > examples.length && h("p.note", `And ${count(rejected - examples.length)} more.`)];
}

/** How a list was read, where another reading was possible. */
export const readingNotes = ({ notes }) => notes.map((text) => h("p.note", text));

function feedReport(name, report) {
  return h(".report",
    h("h3", name),
    tiles(tile("Accepted", count(report.accepted)), tile("Already known", count(report.known)), tile("Rejected", count(report.rejected))),
    readingNotes(report),
    report.rejected > 0 && rejectedLines(report));
}

export function addUrls(figures, text = "") {
  let reports = [], problem = "", sending = false;

  async function send(form, draw) {
    const { urls, files } = form.elements;
    const sources = [...files.files].map((file) => [file.name, file]);
    if (urls.value.trim()) sources.unshift(["", urls.value]);
    [reports, problem, sending] = [[], sources.length ? "" : "Type a URL or choose a file.", true];
    try {
      for (const [name, body] of sources) {
        draw();
        reports.push(feedReport(name || "Pasted text", await change("feed", { name }, body)));
      }
      form.reset();
    } catch (error) {
      problem = sentence(error.message);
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
