// The view and its settings live in the address, so that links, bookmarks and Back all work.

export function route() {
  const [, name = "", query = ""] = location.hash.match(/^#\/([^?]*)\??(.*)/) ?? [];
  return { name, params: Object.fromEntries(new URLSearchParams(query)) };
}

export function link(name, params = {}) {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value)));
  return `#/${name}${query && "?"}${query}`;
}

/** Change the present view's settings, without a step in the history. */
export function adjust(changes) {
  const { name, params } = route();
  history.replaceState(null, "", link(name, { ...params, ...changes }));
  reload();
}

export const reload = () => dispatchEvent(new Event("larbin:reload"));
export const redraw = () => dispatchEvent(new Event("larbin:redraw"));
