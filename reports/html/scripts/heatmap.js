// One slice of a tensor as a grid of cells. A special cell has a shape as well as a colour.

// Each mark's words, and its shape within a unit square.
const MARKS = {
  violation: ["outside the envelope", "M.5 .2V.55M.5 .78v.01"],
  suspect: ["suspect", "M.5 .2L.8 .5L.5 .8L.2 .5Z"],
  divergence: ["legal, but unlike the reference", "M.25 .38H.75M.25 .62H.75"],
  nan: ["NaN", "M.27 .27L.73 .73M.73 .27L.27 .73"],
  undefined: ["undefined", "M.15 .55L.55 .15M.45 .85L.85 .45"],
  inf: ["Inf", "M.5 .25L.77 .72H.23Z"],
  zero: ["lost to zero", "M.5 .25a.25 .25 0 1 0 .001 0"],
  wrap: ["wrapped", "M.25 .3H.75V.7H.4"],
  imprecise: ["imprecise", "M.2 .55Q.35 .3 .5 .5T.8 .45"],
  unknown: ["beyond f64", "M.25 .5h.01M.5 .5h.01M.75 .5h.01"],
};

// `paint` has a `mark`, or a `hue` with a `strength` from 0 to 1; and the cell's `text`.
function drawCell(paint, x, y, { width, height, gap, hasText }) {
  const box = { x, y, width: width - gap, height: height - gap };
  const side = Math.min(box.width, box.height, 20);
  const text = hasText &&
    svg("text", { x: x + width - 8, y: y + height / 2 + 3, "text-anchor": "end" }, paint.text);
  if (!paint.mark) {
    const opacity = paint.strength * (hasText ? 0.5 : 0.85);
    return [svg("rect", { ...box, class: paint.hue, "fill-opacity": opacity.toFixed(2) }), text];
  }
  const left = hasText ? x + 3 : x + (box.width - side) / 2;
  const transform = `translate(${left} ${y + (box.height - side) / 2}) scale(${side})`;
  return svg("g", { class: `mark ${paint.mark}` },
    svg("rect", box), svg("path", { d: MARKS[paint.mark][1], transform }), text);
}

function markKey(mark, count) {
  const text = count ? `${grouped(count)} ${MARKS[mark][0]}` : MARKS[mark][0];
  return [drawing(15, 15, {}, drawCell({ mark }, 0, 0, { width: 15, height: 15, gap: 0 })), text];
}

function hueKey(hue, text) {
  const cell = { width: 10, height: 15, gap: 0 };
  return [drawing(30, 15, {}, [0.2, 0.6, 1].map((strength, i) => drawCell({ hue, strength }, i * 10, 0, cell))), text];
}

// How the `count` cells of a slice lie in a map of that width. A few are large enough for numbers.
function layoutOf(count, columns, room) {
  const rows = Math.ceil(count / columns);
  const hasText = room / columns >= 86 && rows <= 10;
  const width = Math.min(room / columns, hasText ? 124 : 30);
  const height = hasText ? 32 : clamp(360 / rows, Math.min(width, 7), Math.max(width, 7));
  return { columns, rows, width, height, hasText, gap: hasText ? 2 : Math.min(width, height) > 8 ? 1 : 0 };
}

// The result can `show` a slice's paints, and `point` at one of its cells.
function heatmap(label, layout, onPick, onKey) {
  const { columns, rows, width, height, gap } = layout;
  const [cells, cursor] = [svg("g"), svg("g")];
  const pick = (event) => {
    const box = node.getBoundingClientRect();
    const column = Math.floor(((event.clientX - box.left) / box.width) * columns);
    const row = Math.floor(((event.clientY - box.top) / box.height) * rows);
    onPick(clamp(row, 0, rows - 1) * columns + clamp(column, 0, columns - 1));
  };
  const attributes = { class: "heatmap", tabindex: 0, role: "application", "aria-label": label };
  const node = drawing(columns * width, rows * height, { ...attributes, onclick: pick, onkeydown: onKey }, cells, cursor);
  const corner = (i) => [(i % columns) * width, Math.floor(i / columns) * height];
  return {
    node,
    show(paints) {
      const backdrop = paints.map((_, i) => `M${corner(i)}h${width - gap}v${height - gap}h${gap - width}z`);
      cells.replaceChildren(svg("g", {},
        svg("path", { class: "backdrop", d: backdrop.join("") }),
        paints.map((paint, i) => drawCell(paint, ...corner(i), layout))));
    },
    point(i) {
      const [x, y] = corner(i);
      const clear = Math.min(width, height) < 16 ? 4 : 1; // or the frame would cover a small cell
      const box = { x: x - clear, y: y - clear, width: width - gap + 2 * clear, height: height - gap + 2 * clear, rx: 2 };
      const lines = `M0 ${y + height / 2}H${x}M${x + width / 2} 0V${y}`;
      cursor.replaceChildren(svg("g", {},
        width < 16 && svg("path", { class: "crosshair", d: lines }),
        svg("rect", { ...box, class: "cursor halo" }), svg("rect", { ...box, class: "cursor" })));
    },
  };
}
