// Builds and updates elements. Strings only ever become text nodes and attribute values.

const events = ['onclick', 'onchange', 'oninput', 'onsubmit', 'ontoggle', 'onclose'];

const flatten = (children) => [children].flat(Infinity).filter((child) => child || child === 0);

function build(element, classes, children) {
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries({ ...attributes, class: [...classes, attributes.class].filter(Boolean).join(' ') || null })) {
    if (events.includes(name)) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value === true ? '' : value);
  }
  element.append(...flatten(children));
  return element;
}

/** h('a.button', {href}, 'text', child): the attributes are optional, and children that are empty are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  return build(document.createElement(tag), classes, children);
}

/** As h, for SVG. */
export function svg(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  return build(document.createElementNS('http://www.w3.org/2000/svg', tag), classes, children);
}

/** Gives an element these children in place, so that focus, selection and scrolling survive. */
export function patch(parent, children) {
  const wanted = flatten(children).map((child) => (child instanceof Node ? child : new Text(child)));
  const held = [...parent.childNodes];
  held.slice(wanted.length).forEach((node) => node.remove());
  wanted.forEach((node, i) => {
    if (!held[i]) parent.append(node);
    else if (held[i].nodeName !== node.nodeName || held[i].dataset?.key !== node.dataset?.key) held[i].replaceWith(node);
    else if (node instanceof Element) update(held[i], node);
    else if (held[i].data !== node.data) held[i].data = node.data;
  });
}

function update(held, wanted) {
  for (const name of held.getAttributeNames()) {
    if (name !== 'open' && !wanted.hasAttribute(name)) held.removeAttribute(name);
  }
  for (const name of wanted.getAttributeNames()) {
    if (held.getAttribute(name) !== wanted.getAttribute(name)) held.setAttribute(name, wanted.getAttribute(name));
  }
  for (const name of events) held[name] = wanted[name];
  const { value, checked } = wanted;
  patch(held, [...wanted.childNodes]);
  if (held.type === 'checkbox') held.checked = checked;
  if (held instanceof HTMLSelectElement && held.value !== value) held.value = value;
}
