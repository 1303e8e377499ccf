// Views describe elements with h(), and patch() makes the page match, keeping focus and selection.
// A string only ever becomes a text node, which is what keeps crawled text inert.

const SVG = "http://www.w3.org/2000/svg";
const drawn = new WeakMap(); // the description that each node was last drawn from

/** `name` is a tag with classes, as in "td.number". The attributes may be left out. */
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const first = children[0];
  const attributes = first?.constructor === Object && !first.tag ? { ...children.shift() } : {};
  attributes.class = [...classes, attributes.class].filter(Boolean).join(" ") || null;
  return { tag: tag || "div", attributes, children };
}

export function patch(parent, ...children) {
  // What is absent keeps its place as empty text, so that its siblings keep their nodes.
  const wanted = children.flat(Infinity).map((child) => (child?.tag ? child : child === false ? "" : String(child ?? "")));
  wanted.forEach((child, index) => {
    let node = parent.childNodes[index];
    if (!node || !fits(node, child)) {
      const fresh = create(parent, child);
      node ? node.replaceWith(fresh) : parent.append(fresh);
      node = fresh;
    }
    if (child.tag) update(node, child);
    else if (node.data !== child) node.data = child;
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function fits(node, child) {
  if (!child.tag) return node.nodeType === Node.TEXT_NODE;
  return drawn.get(node)?.tag === child.tag && drawn.get(node).attributes.key === child.attributes.key;
}

function create(parent, child) {
  if (!child.tag) return document.createTextNode(child);
  const graphic = child.tag === "svg" || parent.namespaceURI === SVG;
  return graphic ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
}

function update(element, child) {
  const before = drawn.get(element)?.attributes ?? {};
  for (const name of Object.keys({ ...before, ...child.attributes })) {
    const value = child.attributes[name];
    if (value === before[name] || name === "key") continue;
    if (name.startsWith("on")) element[name] = value;
    else if (name === "style") element.style.cssText = value ?? "";
    else if (name === "value") element.value = value ?? "";
    else if (value == null || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : value);
  }
  drawn.set(element, child);
  patch(element, child.children);
}
