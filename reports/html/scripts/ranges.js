// The magnitudes at each step, against what its dtype holds.

// The ideal run's range, where it passes the dtype's limits; for a typed number, its own.
function excessOf(step) {
  const { least, max } = limitsOf(step.dtype);
  const range = step.op === "number" ? step.range : step.ideal;
  return range && (range[0] < least / 2 || range[1] > max) ? range : undefined;
}

// In powers of ten: the values with a margin, and the limits of the narrow floats among the dtypes.
// True values far beyond a limit run off the edge, so that they do not squeeze the rest.
function decadesOf(steps) {
  const powers = steps.flatMap((step) => {
    const { least, max } = limitsOf(step.dtype);
    const limits = FLOATS[step.dtype] && max < 1e6 ? [least, max] : [];
    const held = step.op === "number" ? [] : step.range ?? [];
    const values = [...held, ...(excessOf(step) ?? []).map((value) => clamp(value, least / 100, max * 100))];
    return [...values, ...limits].map(Math.log10);
  });
  const [low, high] = [Math.min(-1, ...powers), Math.max(1, ...powers)].map((power) => clamp(power, -330, 310));
  const margin = steps.every((step) => limitsOf(step.dtype).max < 1e6) ? 0.5 : (high - low) / 3;
  return [Math.floor(low - margin), Math.ceil(high + margin)];
}

function drawAxis([low, high], place, height, width) {
  const stride = [1, 2, 4, 5, 8, 10, 20, 50, 100, 200].find((n) => (high - low) / n <= width / 42) ?? 200;
  const ticks = [];
  for (let power = Math.ceil((low + 1) / stride) * stride; power < high; power += stride) {
    const x = place(power);
    ticks.push(
      svg("line", { class: "gridline", x1: x, x2: x, y1: TOP - 6, y2: height }),
      svg("text", { class: "tick", x, y: 10, "text-anchor": "middle" }, power ? `1e${power}` : "1"));
  }
  return ticks;
}

function drawRange(step, y, place, [left, right]) {
  const bar = (name, [low, high], height) => {
    const [start, end] = [low, high].map((value) => place(Math.log10(value)));
    const width = Math.max(end - start, 5);
    return svg("rect", { class: name, x: (start + end - width) / 2, y: y + (NODE - height) / 2, width, height, rx: 2 });
  };
  const { least, normal, max } = limitsOf(step.dtype);
  const excess = excessOf(step);
  const isNumber = step.op === "number";
  const values = step.range ? [...new Set(step.range.map(brief))].join(" to ") : "";
  const remark = !step.counts ? "no values of its own" : !step.range && step.counts[4] ? "zeros" : "";
  // A limit that lies off the axis is given in figures, where the values leave room.
  const isClear = (x) => (step.range ?? []).every((value) => Math.abs(place(Math.log10(value)) - x) > 62);
  const limit = (value, x, anchor) => step.counts && place(Math.log10(value)) === x && isClear(x) &&
    svg("text", { class: "limit", x: x + (x === left ? 4 : -4), y: y + 16.5, "text-anchor": anchor },
      x === left ? `← ${brief(value)}` : `${brief(value)} →`);
  const alarms = alarmsOf(step).slice(0, 2);
  return svg("g", {},
    svg("title", {}, `${step.name}: ${values || "no finite value but 0"}`,
      excess && !isNumber && `, ideally ${excess.map(brief).join(" to ")}`,
      `. ${step.dtype} holds ${brief(least)} to ${brief(max)}`),
    svg("text", { x: 0, y: y + 17 }, shorten(step.name, Math.floor(left / 7.3) - 1)),
    step.counts && [least < normal && bar("subnormal", [least, normal], 18), bar("limits", [normal, max], 18)],
    limit(least, left, "start"),
    limit(max, right, "end"),
    excess && bar("beyond", excess, 8),
    step.range && !(isNumber && excess) && bar("computed", step.range, 8),
    remark && svg("text", { class: "faint", x: (left + right) / 2, y: y + 17, "text-anchor": "middle" }, remark),
    alarms.map((alarm, i) => svg("text", { class: "alarm", x: right + 8, y: y + 23 - alarms.length * 6 + i * 12 }, alarm)));
}

function rangeKey(name, text) {
  return [drawing(22, 10, {}, svg("rect", { class: name, x: 1, y: 1, width: 20, height: 8, rx: 2 })), text];
}

function rangesFigure({ steps }, width) {
  const longest = (texts) => Math.max(0, ...texts.map((text) => text.length));
  const left = Math.min(width / 4, 7.3 * longest(steps.map((step) => step.name)) + 10);
  const right = width - 6.8 * longest(steps.flatMap(alarmsOf)) - 10;
  const height = TOP + steps.length * ROW - 8;
  const [low, high] = decadesOf(steps);
  const place = (power) => left + (right - left) * clamp((power - low) / (high - low), 0, 1);
  return html("figure", { class: "ranges" },
    heading("Magnitudes at each step"),
    drawing(width, height, { role: "group", "aria-label": "The range of magnitudes at each step" },
      drawAxis([low, high], place, height, right - left),
      steps.map((step, row) => drawRange(step, TOP + row * ROW, place, [left, right]))),
    legend(
      rangeKey("computed", "values"),
      steps.some(excessOf) && rangeKey("beyond", "true values that do not fit"),
      rangeKey("limits", "the dtype's range"),
      rangeKey("subnormal", "subnormal")));
}
