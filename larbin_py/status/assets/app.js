// The frame around the views, and the polling that keeps them live.
//
// A view has a `title` and `render(data, figures, params)`. One that needs more than the figures has
// `load(params)`, and `every(figures, data)`: the seconds for which what it loaded is good.

import { pauseButton, stop } from "./actions.js";
import { addUrls } from "./adding.js";
import { forgetToken, hasToken, read, tryToken } from "./api.js";
import { tokenForm } from "./dialogs.js";
import { h, patch } from "./dom.js";
import { clock, duration, nowOf, rate, sum, ZONE } from "./format.js";
import { badge, card, empty, learnOutcomes, note, sentence } from "./parts.js";
import { link, route } from "./route.js";
import { activity } from "./view-activity.js";
import { host } from "./view-host.js";
import { hosts } from "./view-hosts.js";
import { inputs } from "./view-inputs.js";
import { output } from "./view-output.js";
import { overview } from "./view-overview.js";
import { restraints } from "./view-restraints.js";
import { rooms } from "./view-rooms.js";
import { system } from "./view-system.js";
import { why } from "./view-why.js";

const CRAWL_VIEWS = { "": overview, hosts, host, restraints, activity, why, inputs, output, system };
const ROOM_VIEWS = { "": rooms, system };
const THEMES = ["auto", "light", "dark"];
const POLL_MS = 1000; // and one more for each room, since the crawl lists them all for each answer
const element = (id) => document.getElementById(id);

let figures = null;
let trouble = null; // why the last poll failed
let loaded = {}; // of the view on show: its `view`, `data` or `error`, and when it was asked for
let polling = false;
let pollAgain = false;
let timer;

const views = () => (figures?.rooms ? ROOM_VIEWS : CRAWL_VIEWS);
const presentView = () => (Object.hasOwn(views(), route().name) ? views()[route().name] : views()[""]);

async function load(view, params) {
  const at = performance.now();
  try {
    return { view, at, data: await view.load?.(params) };
  } catch (error) {
    if (!error.status) throw error;
    return { view, at, error };
  }
}

function isStale({ view, at, data, error }) {
  return view !== presentView() || error || performance.now() - at >= 1000 * (view.every?.(figures, data) ?? 0);
}

async function update(fresh) {
  const [view, { params }, viewsBefore] = [presentView(), route(), views()];
  [figures, loaded] = await Promise.all([
    read("figures", view.figuresQuery?.(params)),
    fresh || isStale(loaded) ? load(view, params) : loaded,
    learnOutcomes(),
  ]);
  pollAgain ||= views() !== viewsBefore; // only the figures tell which job this is
}

/** One at a time, so that fast typing or a slow crawl cannot pile requests up. */
async function poll(fresh = false) {
  if (polling) {
    pollAgain = true;
    return;
  }
  clearTimeout(timer);
  [polling, pollAgain] = [true, false];
  trouble = await update(fresh || Boolean(trouble)).then(() => null, (error) => error);
  polling = false;
  if (pollAgain) poll(true);
  else if (!document.hidden) timer = setTimeout(poll, POLL_MS + sum(Object.values(figures?.rooms?.states ?? {})));
  draw();
}

function actions() {
  const button = (text, act, kind) => h("button.button", { class: kind, onclick: () => act(figures) }, text);
  const going = !["finished", "stopping"].includes(figures.state);
  return [
    going && !figures.rooms && button("Add URLs", addUrls, "primary"),
    going && pauseButton(figures),
    button("Stop", stop),
  ];
}

function tabs() {
  const present = presentView();
  const tab = ([name, view]) => h("a", { href: link(name), "aria-current": (view === present || name === present.tab) && "page" }, view.title);
  return Object.entries(views()).filter(([, view]) => !view.tab).map(tab);
}

function footer() {
  const theme = document.documentElement.dataset.theme;
  const nextTheme = () => setTheme(THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length]);
  function forget() {
    forgetToken();
    poll();
  }
  return [
    h("span.grow", figures && `larbin-py ${figures.version} · times are in ${ZONE}`),
    h("a", { href: "status.json" }, "status.json"),
    h("a", { href: "metrics" }, "metrics"),
    h("button", { onclick: nextTheme }, `Theme: ${theme}`),
    hasToken() && h("button", { onclick: forget }, "Forget the token"),
  ];
}

function troubleBanner() {
  if (trouble.status !== 0) return h("p.callout.bad", sentence(trouble.message));
  const since = figures ? ` These figures are from ${clock(nowOf(figures))}.` : "";
  return h("p.callout.bad", h("strong", "The crawl does not answer"), h("span.grow", `It may have been stopped.${since} The page goes on when the crawl is back.`));
}

function content() {
  const { view, data, error } = loaded;
  const body = error ? h(".card", empty("Nothing to show", sentence(error.message))) : view.render(data, figures, route().params);
  return h(".view", { key: view.title }, h("h1.unseen", view.title), body);
}

function draw() {
  const locked = trouble?.status === 401;
  const known = Boolean(figures) && !locked;
  const state = trouble ? "disconnected" : figures?.state;
  document.body.classList.toggle("stale", known && Boolean(trouble));
  patch(element("identity"), known && [h("span", { role: "status" }, badge(state)), note(`${figures.job} · up ${duration(Math.floor(figures.uptime_s))}`)]);
  patch(element("actions"), known && !trouble && actions());
  patch(element("tabs"), known && tabs());
  patch(element("trouble"), trouble && !locked && troubleBanner());
  patch(element("footer"), footer());
  if (locked) patch(element("view"), h(".lock", { key: "lock" }, card("This crawl needs its token", null, tokenForm("", () => poll(true)))));
  else if (loaded.view === presentView()) patch(element("view"), content());
  else if (trouble) patch(element("view"));
  const speed = known && state === "running" && !figures.rooms ? `${rate(figures.pages_per_s)}/s` : known && state;
  document.title = [speed, known && presentView().title, "larbin"].filter(Boolean).join(" · ");
}

function setTheme(theme) {
  localStorage.setItem("larbin.theme", (document.documentElement.dataset.theme = theme));
  draw();
}

async function arrive() {
  const [, token] = location.hash.match(/^#token=(.*)/) ?? [];
  if (token) {
    history.replaceState(null, "", link("")); // out of the address bar, and so out of shared links
    await tryToken(token).catch(() => false);
  }
  // What had the focus is about to go, and the keyboard would have to start again from the top.
  if (element("view").contains(document.activeElement) && !document.activeElement.matches("input")) element("view").focus();
  scrollTo(0, 0);
  poll(true);
}

addEventListener("hashchange", arrive);
addEventListener("larbin:reload", () => poll(true));
addEventListener("larbin:redraw", draw);
document.addEventListener("visibilitychange", () => document.hidden || poll());
addEventListener("keydown", (event) => {
  const search = document.querySelector("input.search");
  if (event.key === "/" && search && !event.target.closest("input, dialog")) {
    event.preventDefault();
    search.focus();
  }
});
// A button may change its meaning, or a dialog open under the pointer, between the two clicks of a double one.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest(":not(.pager) > .button")) {
    event.preventDefault();
    event.stopPropagation();
  }
}, { capture: true });
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.target.matches("button") && event.preventDefault());
setTheme(localStorage.getItem("larbin.theme") ?? THEMES[0]);
arrive();
