// Runs a site's module scripts from disk, where a browser would refuse to load them. Written by larbin-py.
window.larbinModules = (() => {
  const folder = new URL(".", document.currentScript.src).href;
  const root = new URL("..", folder).href;
  const rootInString = root.replace(/['`$]/g, (character) => `\\${character}`);
  const asked = new Set();
  const texts = new Map();

  // The parser waits for a written script, so all have run before start() does.
  function load(twins) {
    for (const twin of twins.filter((twin) => !asked.has(twin))) {
      asked.add(twin);
      document.write(`<script src="${folder.replaceAll("&", "&amp;")}${twin}.js"></script>`);
    }
  }

  function define(path, twins, text) {
    const url = new URL(path, root).href;
    texts.set(url, `import.meta.url = ${JSON.stringify(url)}; ${text.split("larbin-copy:/").join(rootInString)}`);
    load(twins);
  }

  function start(site, aliases, pageHasText) {
    // A router does not know a path on disk, and would put "not found" in place of the text.
    const holdBack = pageHasText && [...texts.values()].some((text) => text.includes("popstate"));
    const imports = {};
    for (const [url, text] of texts) {
      const blob = new Blob([holdBack ? "await new Promise(() => {})" : text], { type: "text/javascript" });
      imports[url] = URL.createObjectURL(blob);
    }
    for (const [name, href] of Object.entries(aliases)) {
      imports[name] = imports[new URL(href, document.URL).href] ?? href;
    }
    const map = Object.assign(document.createElement("script"), { type: "importmap" });
    map.textContent = JSON.stringify({ imports });
    document.currentScript.after(map);
    redirectLinks(site);
  }

  // A bundler loads a route's style sheets through <link> elements that it makes, with paths from the site's root.
  function redirectLinks(site) {
    const href = Object.getOwnPropertyDescriptor(HTMLLinkElement.prototype, "href");
    Object.defineProperties(HTMLLinkElement.prototype, {
      crossOrigin: { set() {} },
      href: {
        set(value) {
          if (this.rel !== "modulepreload") href.set.call(this, String(value).replace(/^\/(?!\/)/, site));
        },
      },
    });
  }

  return { load, define, start };
})();
