// Draws descriptions of elements, and changes only what differs, so that a refresh leaves focus,
// selection and typing alone. A string only ever becomes a text node or an attribute's value.

// The content security policy allows `style` as a property, and not as an attribute.
const PROPERTY = /^(on.+|style|value|config)$/;

/** @type {WeakMap<Node, Shape>} */
const drawn = new WeakMap();

/**
 * @param {string} selector A tag and its classes, as in "td.number"
 * @param {Props} [props] `key` tells an element from its siblings when their order changes
 * @param {Content[]} content
 * @returns {Shape}
 */
export function h(selector, props = {}, ...content) {
  const [tag, ...classes] = selector.split(".");
  return { tag, props: { class: classes.join(" ") || null, ...props }, children: flatten(content) };
}

/** @param {Element} parent @param {Content} content */
export function draw(parent, content) {
  const old = new Map(identify([...parent.childNodes], (node) => drawn.get(node)));
  const wanted = identify(flatten(content), (shape) => shape).map(([identity, shape]) => {
    const node = old.get(identity) ?? create(shape);
    old.delete(identity);
    return { node, shape };
  });
  for (const node of old.values()) node.remove();

  let next = parent.firstChild;
  for (const { node, shape } of wanted) {
    // An element that is moved loses focus, so the others move around it.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);

    if (typeof shape !== "string") update(/** @type {Element} */ (node), shape);
    else if (node.nodeValue !== shape) node.nodeValue = shape;
  }
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {Content} content @returns {(Shape | string)[]} */
function flatten(content) {
  if (Array.isArray(content)) return content.flatMap(flatten);
  return content ? [content] : [];
}

/**
 * Names each item by its tag, its key, and its place among those that share both.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => Shape | string | undefined} shapeOf
 * @returns {[string, Item][]}
 */
function identify(items, shapeOf) {
  const seen = new Map();
  return items.map((item) => {
    const shape = shapeOf(item);
    const name = typeof shape === "object" ? `${shape.tag} ${shape.props.key}` : "text";
    seen.set(name, (seen.get(name) ?? 0) + 1);
    return [`${seen.get(name)} ${name}`, item];
  });
}

/** @param {Shape | string} shape @returns {ChildNode} */
function create(shape) {
  return typeof shape === "string" ? new Text(shape) : document.createElement(shape.tag);
}

/** @param {Element} element @param {Shape} shape */
function update(element, shape) {
  const before = drawn.get(element)?.props ?? {};
  drawn.set(element, shape);
  // First, as a select's value needs its options. A chart looks after its own canvas.
  if (!shape.props.config) draw(element, shape.children);

  for (const name of Object.keys({ ...before, ...shape.props })) {
    const value = shape.props[name];
    const beingTyped = name === "value" && element === document.activeElement;
    if (name === "key" || value === before[name] || beingTyped) continue;
    if (PROPERTY.test(name)) Reflect.set(element, name, value ?? "");
    else if (value === false || value == null) element.removeAttribute(name);
    else element.setAttribute(name, String(value));
  }
}
