// Returns the document as it stands, or why it is too early for that.
({ url, maxSize, waitIfBusy, waitIfRestless }) => {
  const is = (question) => !dispatchEvent(new Event(`larbin-${question}`, { cancelable: true }));
  if (waitIfBusy && (is("busy") || document.readyState === "loading")) return "busy";
  if (waitIfRestless && is("restless")) return "restless";
  if (!location.href.startsWith(new URL(url).origin)) return null;

  // A copy in which each shadow root has taken the place of its host's children, as on the screen.
  const flatten = (node, copies) => {
    const copy = copies.importNode(node, node.localName === "template");
    let children = (node.shadowRoot ?? node).childNodes;
    if (node.localName === "slot" && node.assignedNodes?.().length) children = node.assignedNodes();
    for (const child of children) {
      if (!(child.localName === "style" && child.getRootNode() !== document)) copy.append(flatten(child, copies));
    }
    return copy;
  };
  let root = document.documentElement ?? document.createElement("html");
  for (const style of root.querySelectorAll("style")) {
    if (style.textContent.trim()) continue; // Otherwise scripts may have put rules straight into its sheet.
    style.textContent = Array.from(style.sheet?.cssRules ?? [], (rule) => rule.cssText).join("\n").replaceAll("</", "<\\/");
  }
  const elements = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT);
  while (elements.nextNode() && !elements.currentNode.shadowRoot);
  if (elements.currentNode.shadowRoot || document.contentType !== "text/html") {
    root = flatten(root, document.implementation.createHTMLDocument());
  }
  for (const fallback of root.querySelectorAll("noscript")) fallback.remove();

  const prepend = (name, attribute, value) => {
    const element = root.ownerDocument.createElement(name);
    element.setAttribute(attribute, value);
    (root.querySelector("head") ?? root).prepend(element);
  };
  // After history.pushState, links are relative to a URL that the document is not stored under.
  const [base] = document.baseURI.split("#");
  if (base !== url && !root.querySelector("base[href]")) prepend("base", "href", base);
  if (document.characterSet !== "UTF-8") prepend("meta", "charset", "utf-8");

  const isDocsify = is("docsify"); // It spells the anchor of a heading as "?id=".
  for (const link of isDocsify ? root.querySelectorAll("a[href*='?id=']") : []) {
    if (link.origin === location.origin && !link.hash) link.setAttribute("href", link.getAttribute("href").replace("?id=", "#"));
  }
  let routes = [...root.querySelectorAll("a[href*='#/'], a[href*='#!']")].map((link) => link.getAttribute("href"));
  routes = routes.filter((href) => !document.getElementById(href.slice(1))); // an anchor, though it has a slash
  if (isDocsify) routes = routes.map((href) => href.replace(/\?id=[^&]*$/, ""));
  const html = (document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "") + root.outerHTML;
  routes = [...new Set(routes)].join("\0");
  const snapshot = { base: document.baseURI.slice(0, 65536), cookies: "", canBeLeft: true };
  // JSON spells a character outside ASCII in six bytes.
  const size = html.length + routes.length;
  if (size > maxSize || size + 2 * (html + routes).replace(/[ -~\n]+/g, "").length > maxSize) return { tooBig: true };
  try {
    snapshot.cookies = document.cookie;
    // The next page may differ from this one only in its route, and must get a new document all the same.
    history.replaceState(null, "", new URL("/larbin-has-left", url));
  } catch {
    snapshot.canBeLeft = false;
  }
  return { ...snapshot, html, routes };
}
