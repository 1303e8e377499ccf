// What every change to the crawl needs: the token, a question first, and a word afterwards.

import { tryToken } from "./api.js";
import { h, patch } from "./dom.js";
import { prose, sentence } from "./parts.js";
import { reload } from "./route.js";

const TOAST_MS = 5000;
let toastTimer;
let tokenProblem = ""; // kept here, as each poll draws the form again

export function toast(text) {
  const element = document.getElementById("toast");
  patch(element, h("p", prose(text)));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => patch(element), TOAST_MS);
}

/** Shows `content(close, draw)`, and resolves to what `close` is given. */
export async function dialog(title, content) {
  if (document.querySelector("dialog[open]")?.ariaLabel === title) return false; // Its button was pressed twice.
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

export const cancel = (close, text = "Cancel") => h("button.button", { type: "button", onclick: () => close(false) }, text);

/** The folder is unknown while reading needs the token too. */
export function tokenForm(folder, accepted, ...buttons) {
  async function onsubmit(event) {
    event.preventDefault();
    const input = event.target.elements.token;
    tokenProblem = await tryToken(input.value.trim()).then((valid) => (valid ? "" : "That is not this crawl's token."), (error) => error.message);
    patch(event.target.querySelector(".problem"), tokenProblem);
    tokenProblem ? input.select() : accepted();
  }
  const file = folder ? [h("code", `${folder}/state/token`)] : [h("code", "state/token"), " in the crawl folder"];
  return h("form", { onsubmit },
    h("p", "The crawl's secret token is in ", file, ". This browser will remember it."),
    h("label", "Token", h("input", { name: "token", type: "password", autocomplete: "off", required: true, autofocus: true })),
    h("p.problem", { role: "alert" }, tokenProblem),
    h(".buttons", buttons, h("button.button.primary", "Unlock")));
}

/** Runs the action once the page has a token that works. Its failure stays on show until it is read. */
export async function withToken(figures, action) {
  try {
    const ask = (close) => tokenForm(figures.folder, () => close(true), cancel(close));
    if ((await tryToken()) || (await dialog("Changes need the token", ask))) await action();
  } catch (error) {
    await dialog("That did not work", (close) => [h("p", prose(sentence(error.message))), h(".buttons", cancel(close, "Close"))]);
  }
  tokenProblem = "";
  reload();
}

export function confirm(title, text, verb, kind = "danger") {
  return dialog(title, (close) => [
    h("p", prose(text)),
    h(".buttons", cancel(close), h("button.button", { class: kind, onclick: () => close(true) }, verb)),
  ]);
}
