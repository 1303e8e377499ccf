import { block, changePace, resetPace, unblock } from "./actions.js";
import { read } from "./api.js";
import { h } from "./dom.js";
import { count, duration } from "./format.js";
import { card, empty, partOf, searchBox, sentence, table } from "./parts.js";

const rowButton = (text, name, onclick) => h("button.button", { key: name, "aria-label": `${text} ${name}`, onclick }, text);

function blockForm(figures) {
  function onsubmit(event) {
    event.preventDefault();
    block(figures, event.target.elements.entry.value, () => event.target.reset());
  }
  const label = "Domain, address or network";
  return h("form.tools", { onsubmit },
    h("input", { name: "entry", "aria-label": label, placeholder: label, spellcheck: "false", autocapitalize: "off", required: true }),
    h("button.button.danger", "Block"));
}

function blockList({ blocked, total, conf_list: confList, problem }, figures, { search }) {
  const columns = [
    { title: "Entry", class: "wide", cell: (entry) => h("span.url", entry) },
    { title: "Undo", class: "number", cell: (entry) => rowButton("Unblock", entry, () => unblock(figures, entry)) },
  ];
  return card("Block list", [partOf("first", blocked, total), searchBox("Search the list", search)],
    problem && h("p.callout.bad", sentence(problem)),
    blockForm(figures),
    total ? h(".entries", table(columns, blocked)) : empty(search ? "No entry matches" : "Nothing is blocked here"),
    confList && h("p.note", "The conf's ", h("code", `blockList ${confList}`), " is in force too."));
}

function paceList({ paces }, figures) {
  const buttons = ({ domain, wait, sockets }) =>
    [rowButton("Change", domain, () => changePace(figures, domain, wait, sockets)), " ", rowButton("Reset", domain, () => resetPace(figures, domain))];
  const columns = [
    { title: "Domain", class: "wide", cell: (pace) => h("span.url", pace.domain) },
    { title: "Wait", class: "number titled", cell: (pace) => duration(pace.wait) },
    { title: "Sockets", class: "number titled", cell: (pace) => count(pace.sockets) },
    { title: "Undo", class: "number", cell: buttons },
  ];
  return card("Paces", null, paces.length ? table(columns, paces) : empty("No pace is changed", "A host's page has the button for it."));
}

export const restraints = {
  title: "Blocks and paces",
  tab: "hosts",
  every: () => 2,
  load: (params) => read("restraints", params),
  render: (listing, figures, params) => h(".columns", blockList(listing, figures, params), paceList(listing, figures)),
};
