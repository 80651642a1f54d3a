// Describing elements, and updating the page to match. An element that is described again is
// kept, so a redraw never takes away the focus, the caret, an open list or half a click.

/**
 * Describe an element. `tag` may name classes, as in "span.hint". Strings among the children
 * become text, never markup. Of `properties`, `key` tells siblings apart, and `drawn` is called
 * with the element after each update.
 */
export function h(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const className = classes.map((name) => `ilm-${name}`).join(" ");
  return { name, properties: { className, ...properties }, children: children.flat() };
}

const descriptions = new WeakMap();
const unsent = new WeakSet();

/** Mark a box whose text the kernel has not been sent yet, so that no update replaces it. */
export const markUnsent = (box, isUnsent) => (isUnsent ? unsent.add(box) : unsent.delete(box));

/**
 * Make the children of `parent` match `children`. With `reset`, controls also lose any value that
 * the user gave them and the description lacks, such as a choice that the kernel refused.
 */
export function update(parent, children, reset) {
  const wanted = children
    .map((child, position) => child && described(child, position))
    .filter(Boolean);
  const keys = new Set(wanted.map(({ key }) => key));
  const existing = new Map();
  for (const node of [...parent.childNodes]) {
    const { key } = descriptions.get(node);
    if (keys.has(key)) existing.set(key, node);
    else node.remove();
  }
  wanted.forEach((child, position) => {
    const node = existing.get(child.key) ?? create(child);
    const occupant = parent.childNodes[position] ?? null;
    if (node !== occupant) parent.insertBefore(node, occupant);
    updateNode(node, child, reset);
  });
}

function described(child, position) {
  const node = child.name ? child : { name: "#text", properties: { data: child }, children: [] };
  return { ...node, key: `${node.name} ${node.properties.key ?? position}` };
}

const create = ({ name }) => (name === "#text" ? new Text() : document.createElement(name));

function updateNode(node, description, reset) {
  const before = descriptions.get(node)?.properties ?? {};
  const { key, drawn, ...properties } = description.properties;
  descriptions.set(node, description);
  update(node, description.children, reset);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) {
      // A listener, since an `on…` property cancels its event whenever the handler returns false.
      if (!(name in before)) node.addEventListener(name.slice(2), dispatch);
    } else if (name === "value" || name === "checked") {
      const isDue = reset || value !== before[name];
      if (isDue && node[name] !== value && !unsent.has(node)) node[name] = value;
    } else if (value !== before[name]) {
      node[name] = value;
    }
  }
  drawn?.(node);
}

function dispatch(event) {
  descriptions.get(event.currentTarget).properties[`on${event.type}`]?.(event);
}
