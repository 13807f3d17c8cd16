// The scripts are joined into one module, in the order that page.html gives. They build the page
// from nodes and never from markup, so a record's text stays text.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function drawing(width, height, attributes, ...children) {
  return svg("svg", { viewBox: `0 0 ${width} ${height}`, width, height, ...attributes }, children);
}

function heading(title, note) {
  return html("h4", {}, title, " ", note && html("small", {}, note));
}

function legend(...items) {
  return html("p", { class: "legend" }, items.filter(Boolean).map((item) => html("span", {}, item)));
}

function shorten(text, most) {
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}

const grouped = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const bracketed = (numbers) => (numbers.length ? `[${numbers.join(", ")}]` : "");
const product = (numbers) => numbers.reduce((a, b) => a * b, 1);
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

// Between a row-major index and coordinates.
function coordinatesOf(index, shape) {
  return shape.map((size, axis) => Math.floor(index / product(shape.slice(axis + 1))) % size);
}

function indexOf(coordinates, shape) {
  return coordinates.reduce((index, at, axis) => index * shape[axis] + at, 0);
}
