// Runs in each page before its own scripts. The tab draws no frames, so all that waits for one gets a timer here.
// Nothing in this file is needed for safety: a page can undo it.
(() => {
  const { setTimeout, clearTimeout, MutationObserver } = window;
  const now = performance.now.bind(performance);
  const QUIET_MS = 1000, ROUND_MS = 5000, SCREENS_IN_VIEW = 20;

  // An endless animation would take most of a page's time, so later frames are further apart.
  let frames = 0, nextFrame = 0;
  const untilFrame = () => {
    if (nextFrame <= now()) nextFrame = now() + (++frames < 30 ? 16 : 250);
    return nextFrame - now();
  };
  window.requestAnimationFrame = (callback) => setTimeout(() => callback(now()), untilFrame());
  window.requestIdleCallback = (callback) =>
    setTimeout(() => {
      const end = Date.now() + 50;
      let asked = 0; // The clock stands still within a task.
      callback({ didTimeout: false, timeRemaining: () => Math.max(end - Date.now() - asked++ / 20, 0) });
    }, untilFrame());
  window.cancelAnimationFrame = window.cancelIdleCallback = (id) => clearTimeout(id);
  delete Document.prototype.startViewTransition;

  // `measure` gives an element's state, and the entry that reports it.
  const observerOf = (measure) =>
    class {
      #states = new Map();
      #timer = 0;
      #callback;
      constructor(callback) { this.#callback = callback; }
      observe(target) {
        if (!this.#states.has(target)) this.#states.set(target, null);
        clearTimeout(this.#timer);
        this.#timer = setTimeout(() => this.#look(), untilFrame());
      }
      unobserve(target) { this.#states.delete(target); }
      disconnect() { this.#states.clear(); }
      takeRecords() { return []; }
      #look() {
        const entries = [];
        for (const [target, before] of this.#states) {
          const [state, entry] = measure(target, target.getBoundingClientRect());
          if (state !== before) entries.push({ target, ...entry });
          this.#states.set(target, state);
        }
        if (this.#states.size) this.#timer = setTimeout(() => this.#look(), 900);
        if (entries.length) this.#callback(entries, this);
      }
    };
  // What loads once it is scrolled to counts as in view, but an endless feed does come to an end.
  window.IntersectionObserver = observerOf((target, box) => {
    const isIntersecting = target.getClientRects().length > 0 && box.top < SCREENS_IN_VIEW * innerHeight;
    const rootBounds = new DOMRect(0, 0, innerWidth, innerHeight);
    const entry = { isIntersecting, intersectionRatio: +isIntersecting, rootBounds, time: now() };
    return [isIntersecting, { ...entry, boundingClientRect: box, intersectionRect: box }];
  });
  window.ResizeObserver = observerOf((target, { width, height }) => {
    const size = [{ inlineSize: width, blockSize: height }];
    const entry = { contentRect: new DOMRect(0, 0, width, height), contentBoxSize: size, borderBoxSize: size };
    return [`${width} ${height}`, entry];
  });

  const { attachShadow } = Element.prototype;
  Element.prototype.attachShadow = function (options) { return attachShadow.call(this, { ...options, mode: "open" }); };

  // These cannot work here. A page that sees them missing does without.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport", "SharedWorker"]) delete window[name];
  delete Navigator.prototype.serviceWorker;
  window.alert = window.print = () => {};

  // The clock does not wait for work on other threads.
  const working = new Set();
  for (const [owner, names] of [
    [WebAssembly, ["compile", "compileStreaming", "instantiate", "instantiateStreaming"]],
    [window.SubtleCrypto?.prototype, ["decrypt", "deriveBits", "deriveKey", "digest", "generateKey", "importKey", "verify"]],
  ]) {
    for (const name of owner ? names : []) {
      const original = owner[name];
      owner[name] = function (...values) {
        const promise = original.apply(this, values);
        working.add(promise);
        return promise.finally(() => working.delete(promise));
      };
    }
  }
  window.Worker = class extends Worker {
    constructor(...values) {
      super(...values);
      working.add(this);
      for (const type of ["message", "error"]) this.addEventListener(type, () => working.delete(this));
    }
    postMessage(...values) { working.add(this); super.postMessage(...values); }
    terminate() { working.delete(this); super.terminate(); }
  };

  // Changes are watched for only near the end of the first round, since each costs a record.
  let changed = -Infinity;
  const changes = new MutationObserver(() => (changed = now()));
  let error = "";
  addEventListener("error", (event) => (error ||= event.message));
  addEventListener("unhandledrejection", (event) => (error ||= String(event.reason)));
  const begin = () => {
    frames = nextFrame = 0;
    error = "";
    changes.disconnect();
    setTimeout(() => changes.observe(document, { subtree: true, childList: true, characterData: true }), ROUND_MS - 2 * QUIET_MS);
  };
  begin();
  addEventListener("larbin-begin", begin);

  // snapshot.js shares only events with this world. To cancel one is to answer yes.
  const answer = (question, isSo) => addEventListener(`larbin-${question}`, (event) => isSo() && event.preventDefault());
  answer("busy", () => working.size);
  answer("restless", () => now() - changed < QUIET_MS);
  addEventListener("larbin-error", () => dispatchEvent(new CustomEvent("larbin-error-is", { detail: error })));
  answer("docsify", () => window.$docsify || window.Docsify);
})();
