// Runs in each page before its own scripts. The tab draws no frames, so all that waits for one gets a timer here.
// Nothing in this file is needed for safety: a page can undo it.
(() => {
  const { setTimeout, clearTimeout, setInterval, MutationObserver } = window;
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

  // Animations end at once, since their events would come with a frame.
  const end = (animation) => {
    if (animation.playState !== "running" || !isFinite(animation.effect?.getComputedTiming().endTime)) return;
    const { transitionProperty: propertyName, animationName, effect } = animation;
    animation.finish();
    animation.dispatchEvent(new AnimationPlaybackEvent("finish"));
    if (propertyName) effect.target?.dispatchEvent(new TransitionEvent("transitionend", { bubbles: true, propertyName }));
    if (animationName) effect.target?.dispatchEvent(new AnimationEvent("animationend", { bubbles: true, animationName }));
  };
  setInterval(() => document.getAnimations().forEach(end), 200);
  const { animate } = Element.prototype;
  Element.prototype.animate = function (...values) {
    const animation = animate.apply(this, values);
    setTimeout(() => end(animation));
    return animation;
  };

  // No image is loaded, but a script that waits for one goes on.
  const images = new Set();
  const source = Object.getOwnPropertyDescriptor(HTMLImageElement.prototype, "src");
  Object.defineProperty(HTMLImageElement.prototype, "src", {
    ...source,
    set(value) {
      source.set.call(this, value);
      if (!this.src.startsWith("http")) return;
      images.add(this.src);
      setTimeout(() => this.dispatchEvent(new Event("load")), untilFrame());
    },
  });
  HTMLImageElement.prototype.decode = async () => {};

  const { attachShadow } = Element.prototype;
  Element.prototype.attachShadow = function (options) { return attachShadow.call(this, { ...options, mode: "open" }); };

  // These cannot work here. A page that sees them missing does without.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport", "SharedWorker"]) delete window[name];
  if (window.ServiceWorkerContainer) ServiceWorkerContainer.prototype.register = () => new Promise(() => {});
  window.alert = window.print = () => {};
  // What came before in this tab, and what comes after, is another page's business.
  History.prototype.back = History.prototype.forward = History.prototype.go = () => {};
  for (const type of ["beforeunload", "pagehide", "unload", "visibilitychange"]) {
    addEventListener(type, (event) => event.stopImmediatePropagation(), true);
  }

  // The clock does not wait for work on other threads.
  const working = new Set();
  for (const [owner, names] of [
    [WebAssembly, ["compile", "compileStreaming", "instantiate", "instantiateStreaming"]],
    [window.SubtleCrypto?.prototype, ["decrypt", "deriveBits", "deriveKey", "digest", "generateKey", "importKey", "verify"]],
    [window.CacheStorage?.prototype, ["has", "keys", "match", "open"]],
    [window.Cache?.prototype, ["keys", "match", "matchAll", "put"]],
    [Blob.prototype, ["arrayBuffer", "text"]],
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
  for (const [owner, name] of [[IDBFactory.prototype, "open"], [IDBDatabase.prototype, "transaction"]]) {
    const original = owner[name];
    owner[name] = function (...values) {
      const work = original.apply(this, values);
      working.add(work);
      for (const type of name === "open" ? ["success", "error", "blocked"] : ["complete", "abort"]) {
        work.addEventListener(type, () => working.delete(work));
      }
      return work;
    };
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
    images.clear();
    changes.disconnect();
    setTimeout(() => changes.observe(document, { subtree: true, childList: true, characterData: true }), ROUND_MS - 2 * QUIET_MS);
  };
  begin();
  addEventListener("larbin-begin", begin);

  // snapshot.js shares only events with this world. To cancel one is to answer yes.
  const answer = (question, isSo) => addEventListener(`larbin-${question}`, (event) => isSo() && event.preventDefault());
  answer("busy", () => working.size);
  answer("restless", () => now() - changed < QUIET_MS);
  answer("docsify", () => window.$docsify || window.Docsify);
  addEventListener("larbin-ask", () => {
    const detail = [String(error).slice(0, 200).replaceAll("\n", " "), ...images].join("\n");
    dispatchEvent(new CustomEvent("larbin-tell", { detail }));
  });
})();
