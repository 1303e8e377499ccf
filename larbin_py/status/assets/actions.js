// What the operator can do to the crawl and to its hosts.

import { change, read } from "./api.js";
import { cancel, confirm, dialog, toast, withToken } from "./dialogs.js";
import { h } from "./dom.js";
import { countOf } from "./format.js";
import { sentence } from "./parts.js";
import { redraw } from "./route.js";

const SETTLE_MS = 700;
let settling = false; // Pause and Resume share a place, so a second press must not undo the first

export function pauseButton(figures) {
  const [text, path] = figures.state === "paused" ? ["Resume", "resume"] : ["Pause", "pause"];
  async function onclick() {
    if (settling) return;
    settling = true;
    redraw();
    await withToken(figures, () => change(path));
    setTimeout(() => {
      settling = false;
      redraw();
    }, SETTLE_MS);
  }
  return h("button.button", { onclick, "aria-disabled": String(settling) }, text);
}

export function stop(figures) {
  return withToken(figures, async () => {
    const text = `${figures.nodes ? "Every node stops. " : ""}Everything is saved first, and the same command resumes it. This page cannot start it again.`;
    if (await confirm("Stop the crawl?", text, "Stop the crawl")) {
      await change("stop");
      toast("The crawl is stopping.");
    }
  });
}

export function block(figures, name, blocked = () => {}) {
  return withToken(figures, async () => {
    const { entry, text } = await read("reach", { host: name });
    if (await confirm(`Block ${entry}?`, `${text} Unblocking brings back all that it drops.`, "Block")) {
      await change("block", { host: entry });
      toast(`${entry} is blocked.`);
      blocked();
    }
  });
}

/** `host` is the one on show, which the entry may cover among others. */
export function unblock(figures, entry, host = entry) {
  return withToken(figures, async () => {
    const text = `${host} is blocked by the entry \`${entry}\`. Taking that off frees every host that it covers.`;
    if (entry === host || (await confirm(`Unblock ${entry}?`, text, "Unblock", "primary"))) {
      await change("unblock", { host: entry });
      toast(`${entry} is unblocked, and its URLs go back in the queue.`);
    }
  });
}

export function retry(figures, host) {
  return withToken(figures, async () => {
    const text = "Its URLs that failed or wait for another try are queued now, and so are those of its subdomains.";
    if (await confirm(`Retry ${host}?`, text, "Retry", "primary")) {
      toast(`${countOf((await change("retry", { host })).queued, "URL")} queued.`);
    }
  });
}

export function changePace(figures, host, wait, sockets) {
  let problem = "";
  function form(close, draw) {
    async function onsubmit(event) {
      event.preventDefault();
      try {
        await change("pace", { host, ...Object.fromEntries(new FormData(event.target)) });
        close(true);
        toast(`${host} has its new pace.`);
      } catch (error) {
        problem = sentence(error.message);
        draw();
      }
    }
    return h("form", { onsubmit },
      h("p", "It holds for each subdomain too, and lasts across restarts. A longer Crawl-delay is still obeyed."),
      h("label", "Seconds between pages", h("input", { name: "wait", type: "number", min: 0, step: "any", required: true, autofocus: true, value: wait })),
      h("label", "Requests at once, if the wait is 0", h("input", { name: "sockets", type: "number", min: 1, required: true, value: sockets })),
      h("p.problem", { role: "alert" }, problem),
      h(".buttons", cancel(close), h("button.button.primary", "Set the pace")));
  }
  return withToken(figures, () => dialog(`Pace of ${host}`, form));
}

export function resetPace(figures, domain) {
  return withToken(figures, async () => {
    await change("pace", { host: domain });
    toast(`${domain} goes by the conf again.`);
  });
}
