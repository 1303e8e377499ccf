import { h } from "./dom.js";
import { clock, count, rate, size, sum } from "./format.js";
import { badge, card, empty, note, offsetPager, searchBox, table, tile, tiles } from "./parts.js";

const DEFAULTS = { sort: "comments_per_min", order: "desc" };
const opened = new Set(); // the rooms whose comments are unfolded, wherever the sort moves them

function comments({ id, latest }) {
  const newest = latest.toReversed(); // by arrival, since the comments of a batch share one time
  const line = ({ time, user, text }) => [h("span.note", clock(time), " "), h("bdi.user", user), " ", h("bdi", text)];
  if (newest.length < 2) return newest.length ? h(".comment", line(newest[0])) : note("none yet");
  const ontoggle = ({ target }) => (target.open ? opened.add(id) : opened.delete(id));
  return h("details", { key: id, open: opened.has(id), ontoggle }, h("summary.comment", line(newest[0])), newest.slice(1).map((comment) => h("p", line(comment))));
}

const COLUMNS = [
  { title: "Room", sort: "title", class: "wide", cell: (room) => [h(".url", { title: room.title }, room.title || room.id), h(".note", room.id, " ", h("bdi", room.streamer))] },
  { title: "State", sort: "state", cell: (room) => [badge(room.state), room.detail && h(".note.detail", room.detail)] },
  { title: "A minute", sort: "comments_per_min", class: "number titled", cell: (room) => rate(room.comments_per_min) },
  { title: "Comments", sort: "comments", class: "number titled", cell: (room) => count(room.comments) },
  { title: "Viewers", sort: "viewers", class: "number titled", cell: (room) => (room.viewers === null ? "–" : count(room.viewers)) },
  { title: "Reconnects", sort: "reconnects", class: "number titled", cell: (room) => count(room.reconnects) },
  { title: "Latest comments", class: "comments", cell: comments },
];

export const rooms = {
  title: "Rooms",
  figuresQuery: (params) => ({ ...DEFAULTS, ...params }),
  render(_, figures, params) {
    const page = figures.rooms;
    const all = sum(Object.values(page.states));
    const list = [h(".rooms", table(COLUMNS, page.rows, { ...DEFAULTS, ...params })), offsetPager(page, params)];
    return [
      h("p.callout.accent", figures.summary),
      tiles(
        tile("Comments", count(figures.comments)),
        tile("Comments a minute", rate(figures.comments_per_min)),
        tile("Rooms", count(all), Object.entries(page.states).map(([state, number]) => `${count(number)} ${state}`).join(", ")),
        tile("Viewers", count(page.viewers)),
        tile("Disk left", size(figures.disk_free_bytes))),
      card("Rooms", searchBox("Search rooms", params.search), page.total ? list : empty(all ? "No room matches" : "No rooms yet")),
    ];
  },
};
