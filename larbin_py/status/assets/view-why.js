import { addUrls } from "./adding.js";
import { read } from "./api.js";
import { h } from "./dom.js";
import { countOf, moment } from "./format.js";
import { badge, card, empty, facts, note, outcome, prose, sentence, toneOf, urlLink } from "./parts.js";
import { adjust, link, reload } from "./route.js";

const problemOf = (error) => ({ problem: sentence(error.message) });
const TIMESTAMP = /^\d{4}-\d\d-\d\dT[\d:.]+Z/;
const inLocalTime = ([name, value]) => [name, value.replace(TIMESTAMP, (text) => moment(Date.parse(text) / 1000))];

function question(url) {
  function onsubmit(event) {
    event.preventDefault();
    location.hash = link("why", { url: event.target.elements.url.value.trim() });
    reload();
  }
  const input = { name: "url", "aria-label": "URL", placeholder: "https://example.org/some/page", inputmode: "url" };
  return h("form.question", { onsubmit },
    h("input.search", { ...input, spellcheck: "false", autocapitalize: "off", required: true, value: url }),
    h("button.button.primary", "Explain"));
}

function verdict(story, figures, reading) {
  const last = story.target ?? story.url;
  const host = URL.canParse(last) && new URL(last).hostname.replace(/^\[|\]$/g, "");
  const mayAdd = story.state === "unknown" || story.outcome === "tooDeep";
  return h("section.card.story", { class: toneOf(story.state), "aria-label": "Story" },
    h(".heading", badge(story.state), story.outcome && outcome(story.outcome)),
    h("h2", story.url),
    h("p", prose(story.summary)),
    facts([story.target && ["Leads to", urlLink(story.target)], ...story.facts.map(inLocalTime)]),
    h("p.callout.accent", h("strong", "What to do"), h("span.grow", prose(story.advice))),
    h(".buttons",
      story.stored && h("button.button", { onclick: () => adjust({ stored: reading ? "" : "1" }) }, reading ? "Hide stored page" : "View stored page"),
      host && (story.chain.length > 0 || story.state === "fetched") && h("a.button", { href: link("host", { host }) }, `About ${story.target ? "the target's" : "its"} host`),
      host && mayAdd && h("button.button", { onclick: () => addUrls(figures, last) }, "Add it to the crawl")));
}

function chain(urls) {
  const label = (index) => (index === urls.length - 1 ? "This URL" : index ? `Link ${index}` : "Start");
  const step = (url, index) => h("li", note(label(index)), urlLink(url));
  const length = urls.length > 1 ? `${countOf(urls.length - 1, "link")} from the start` : "It was given as input";
  return card("How it was found", note(length), h("ol.chain", urls.map(step)));
}

function source(page) {
  if (page.problem) return card("Stored page", null, empty("It cannot be shown", page.problem));
  return card("Stored page", note(`${page.content_type}, as text${page.cut ? "; only its start" : ""}`), h("pre.source", { tabindex: 0 }, page.text));
}

export const why = {
  title: "Why?",
  every: (figures, { story, page }) => (story && !page && story.state !== "fetched" ? 3 : Infinity),
  async load({ url, stored }) {
    if (!url) return {};
    const story = await read("why", { url }).catch(problemOf);
    if (story.problem) return story;
    const page = stored && story.stored && (await read("stored", { url: story.url }).catch(problemOf));
    return { story, page };
  },
  render({ story, page, problem }, figures, params) {
    const help = "Whether it was fetched, is queued, failed or was refused, by which rule, and which links led to it.";
    return [
      question(params.url),
      story ? h(".columns", verdict(story, figures, page), story.chain.length > 0 && chain(story.chain)) : h(".card", problem ? empty("No answer", problem) : empty("Ask about any URL", help)),
      page && source(page),
    ];
  },
};
