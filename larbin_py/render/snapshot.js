// Returns the document as it stands, or why it is too early for that. It changes only a copy, as the app may go on.
({ url, maxSize, maxPieces, waitIfBusy, waitIfRestless }) => {
  const is = (question) => !dispatchEvent(new Event(`larbin-${question}`, { cancelable: true }));
  if (waitIfBusy && (is("busy") || document.readyState === "loading")) return "busy";
  if (waitIfRestless && is("restless")) return "restless";
  if (!location.href.startsWith(`${new URL(url).origin}/`)) return null;

  const original = document.documentElement ?? document.createElement("html");
  const copies = document.implementation.createHTMLDocument(); // Nothing runs or loads in this one.
  // Each shadow root takes the place of its host's children, as on the screen.
  const flatten = (node) => {
    const copy = copies.importNode(node, node.localName === "template");
    const assigned = node.localName === "slot" ? node.assignedNodes?.() : null;
    for (const child of assigned?.length ? assigned : (node.shadowRoot ?? node).childNodes) {
      if (!(child.localName === "style" && child.getRootNode() !== document)) copy.append(flatten(child));
    }
    return copy;
  };
  const elements = document.createTreeWalker(original, NodeFilter.SHOW_ELEMENT);
  while (elements.nextNode() && !elements.currentNode.shadowRoot);
  const root = elements.currentNode.shadowRoot ? flatten(original) : copies.importNode(original, true);
  const all = (selector) => [...root.querySelectorAll(selector)];

  for (const fallback of all("noscript")) fallback.remove();
  // Scripts may put rules straight into a sheet, and leave its element empty.
  const sheets = [...original.querySelectorAll("head style")];
  all("head style").forEach((style, index) => {
    if (style.textContent.trim()) return;
    const rules = Array.from(sheets[index]?.sheet?.cssRules ?? [], (rule) => rule.cssText);
    style.textContent = rules.join("\n").replaceAll("</", "<\\/");
  });
  const prepend = (name, attribute, value) => {
    const element = copies.createElement(name);
    element.setAttribute(attribute, value);
    (root.querySelector("head") ?? root).prepend(element);
  };
  // After history.pushState, links are relative to a URL that the document is not stored under.
  const [base] = document.baseURI.split("#");
  if (base !== url && !root.querySelector("base[href]")) prepend("base", "href", base);
  if (document.characterSet !== "UTF-8") prepend("meta", "charset", "utf-8");
  // docsify spells the anchor of a heading as "?id=", which would make each heading a page.
  for (const link of is("docsify") ? all("a[href*='?id=']:not([href*='//'])") : []) {
    link.setAttribute("href", link.getAttribute("href").replace("?id=", "#"));
  }

  const hrefs = all("a[href]").map((link) => link.getAttribute("href"));
  const isRoute = (href) => /#[/!]/.test(href) && !document.getElementById(href.slice(1));
  const routes = [...new Set(hrefs.filter(isRoute))].join("\0");
  const html = (document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "") + root.outerHTML;
  // JSON spells a character outside ASCII in six bytes.
  const size = html.length + routes.length;
  if (size > maxSize || size + (html + routes).replace(/[ -~\n]+/g, "").length > maxSize) return { tooBig: true };

  // What a reader or a crawler gets from it, as a hash of each piece.
  const pieces = [
    ...hrefs,
    ...all("title, meta, link[rel=canonical]").map((element) => element.outerHTML).sort(),
    ...all("img").map((image) => image.getAttribute("src") ?? ""),
  ];
  for (const unseen of all("head, script, style")) unseen.remove();
  const texts = [];
  for (const nodes = copies.createTreeWalker(root, NodeFilter.SHOW_TEXT); nodes.nextNode(); ) {
    const text = nodes.currentNode.data.trim();
    if (text) texts.push(text);
  }
  if (waitIfRestless && texts.join("").length < 20 && !hrefs.length) return "restless"; // A long timer may be to come.
  const hash = (text) => {
    let sum = text.length;
    for (let at = 0; at < text.length; at++) sum = (Math.imul(sum, 31) + text.charCodeAt(at)) | 0;
    return sum;
  };
  const snapshot = { html, routes, base: base.slice(0, 65536) };
  if (pieces.length + texts.length <= maxPieces) snapshot.pieces = [...pieces, ...texts].map(hash);
  const hear = ({ detail }) => ([snapshot.error, ...snapshot.images] = String(detail).slice(0, 200_000).split("\n"));
  addEventListener("larbin-tell", hear, { once: true });
  dispatchEvent(new Event("larbin-ask"));
  try {
    return { ...snapshot, cookies: document.cookie };
  } catch {
    return snapshot; // Its Content-Security-Policy has put it in a sandbox.
  }
}
