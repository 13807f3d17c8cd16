// One step's tensors: heatmaps that share a chosen element, and a way through their slices.

const CAPTIONS = {
  Reference: "correctly rounded, from the same operands",
  Ideal: "with no rounding, overflow or underflow",
};

function cellOf([index, expected, got, mark, ulps, marked, operands = [], allowed, usual]) {
  return { index, expected, got, mark, ulps, marked, operands, allowed, usual };
}

// Both sides share one scale, which is logarithmic if the magnitudes lie far apart.
function valuePainter(view, cells) {
  const sides = view.expected ? ["expected", "got"] : ["got"];
  const read = (cell, side) => (cell[side] === null ? NaN : valueOf(view[side].dtype, cell[side]));
  const sizes = cells.flatMap((cell) => sides.map((side) => Math.abs(read(cell, side))))
    .filter((size) => size > 0 && size < Infinity).sort((a, b) => a - b);
  const [low, middle, high] = [sizes[0], sizes[sizes.length >> 1], sizes.at(-1)];
  const share = high > 100 * middle
    ? (size) => (Math.log(size) - Math.log(low)) / (Math.log(high) - Math.log(low))
    : (size) => size / high;
  const paint = (cell, side) => {
    const value = read(cell, side);
    const text = brief(value);
    if (cell.mark === "undefined") return { mark: "undefined", text: "?" };
    if (cell[side] === null) return { mark: "unknown", text: "" };
    if (!Number.isFinite(value)) return { mark: Number.isNaN(value) ? "nan" : "inf", text };
    if (value === 0) return cell.mark === "zero" ? { mark: "zero", text } : { hue: "positive", strength: 0, text };
    return { hue: value < 0 ? "negative" : "positive", strength: 0.12 + 0.88 * share(Math.abs(value)), text };
  };
  return { paint, high };
}

function distancePainter(cells) {
  const high = Math.max(0, ...cells.map((cell) => (cell.mark ? 0 : cell.ulps ?? 0)));
  const paint = (cell) => {
    const text = cell.ulps === null ? "" : cell.ulps < 1e5 ? grouped(cell.ulps) : brief(cell.ulps);
    const isAlike = cell.ulps === 0 && (cell.mark === "nan" || cell.mark === "inf");
    if (cell.mark && !isAlike) return { mark: cell.mark, text };
    if (cell.ulps === null) return { mark: "inf", text };
    return { hue: "distance", strength: cell.ulps && 0.15 + (0.85 * Math.log1p(cell.ulps)) / Math.log1p(high), text };
  };
  return { paint, high };
}

function panelsOf(view, values, distances) {
  const side = (name) => ({
    title: view[name].caption,
    note: CAPTIONS[view[name].caption] ?? view[name].dtype + bracketed(view.shape),
    paint: (cell) => values.paint(cell, name),
  });
  if (!view.expected) return [side("got")];
  return [side("expected"), side("got"), { title: "Difference", note: "in ULPs", paint: distances.paint }];
}

function viewLegend(view, cells, panels, values, distances) {
  const paints = panels.flatMap((panel) => cells.map(panel.paint));
  const seen = new Set([...Object.keys(view.marks), ...paints.map((paint) => paint.mark ?? paint.hue)]);
  return legend(
    ...Object.keys(MARKS).map((mark) => seen.has(mark) && markKey(mark, view.marks[mark])),
    values.high && seen.has("positive") && hueKey("positive", "positive"),
    seen.has("negative") && hueKey("negative", "negative"),
    values.high && `strongest at ${brief(values.high)}`,
    seen.has("distance") && distances.high > 0 && hueKey("distance", `up to ${brief(distances.high)} ULPs`),
    product(view.block) > 1 && `Each cell shows the gravest element of a block of ${view.block.join(" × ")}.`);
}

// A slider for each axis before the last two.
function sliceControls(view, grid, onMove) {
  return grid.slice(0, -2).flatMap((size, axis) => {
    if (size === 1) return [];
    const input = html("input", { type: "range", min: 0, max: size - 1, oninput: () => onMove(axis, input.valueAsNumber) });
    const output = html("output");
    const show = (at) => {
      const first = at[axis] * view.block[axis];
      const last = Math.min(first + view.block[axis], view.shape[axis]) - 1;
      input.value = at[axis];
      output.value = `at ${first}${last > first ? ` to ${last}` : ""}`;
    };
    return { node: html("label", {}, `Axis ${axis}, of size ${view.shape[axis]}`, input, output), show };
  });
}

function viewFigure(view, room) {
  const cells = view.cells.map(cellOf);
  const grid = view.shape.map((size, axis) => Math.ceil(size / view.block[axis]));
  const perSlice = product(grid.slice(-2));
  const isLine = grid.length < 2 || grid.at(-2) === 1 || grid.at(-1) === 1;
  const columns = isLine && perSlice > 32 ? 32 : grid.at(-1) ?? 1;
  const [values, distances] = [valuePainter(view, cells), distancePainter(cells)];
  const panels = panelsOf(view, values, distances);
  const across = clamp(Math.floor((room + 20) / 280), 1, panels.length);
  const layout = layoutOf(perSlice, columns, Math.min(640, (room + 20) / across - 20));
  const element = html("div", { class: "element", "aria-live": "polite" });
  const startOf = (cell) => cell - (cell % perSlice);
  let chosen = -1;

  const choose = (cell) => {
    const start = startOf(cell);
    maps.forEach((map, i) => {
      if (chosen < 0 || startOf(chosen) !== start) map.show(cells.slice(start, start + perSlice).map(panels[i].paint));
      map.point(cell - start);
    });
    chosen = cell;
    sliders.forEach((slider) => slider.show(coordinatesOf(cell, grid)));
    element.replaceChildren(html("div", {}, elementPanel(view, cells[cell])));
  };
  const chooseInSlice = (place) => place >= 0 && place < perSlice && choose(startOf(chosen) + place);
  const marked = cells.flatMap((cell, i) => (cell.mark ? i : []));
  const chooseNextMarked = () => choose(marked.find((i) => i > chosen) ?? marked[0] ?? chosen);
  const onKey = (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    const slices = { PageUp: -1, PageDown: 1 }[event.key];
    if (move) chooseInSlice((chosen % perSlice) + move);
    else if (slices && cells[chosen + slices * perSlice]) choose(chosen + slices * perSlice);
    else if (event.key === "Enter") chooseNextMarked();
    else return;
    event.preventDefault();
  };
  const maps = panels.map((panel) =>
    heatmap(`${panel.title}. Arrow keys choose an element, and Enter the next marked one.`, layout, chooseInSlice, onKey));
  const sliders = sliceControls(view, grid, (axis, to) =>
    choose(indexOf(coordinatesOf(chosen, grid).map((at, other) => (other === axis ? to : at)), grid)));

  choose(view.focus);
  return html("div", { class: "view" },
    cells.length > 1 && html("div", { class: "toolbar" },
      sliders.map((slider) => slider.node),
      marked.length > 0 && html("button", { type: "button", onclick: chooseNextMarked }, "Next marked element"),
      html("small", {}, "Click a cell, or use the arrow keys.")),
    html("div", { class: "maps" }, panels.map((panel, i) => html("figure", {},
      html("figcaption", {}, html("b", {}, panel.title), " ", html("small", {}, panel.note)), maps[i].node))),
    viewLegend(view, cells, panels, values, distances),
    html("div", { class: "detail" }, element, view.histogram && histogramFigure(view)));
}
