// The program as a graph. Steps stand in the order in which they ran, level with their ranges, and
// an edge that passes other steps is an arc beside them.

const ROW = 40; // the height of a step, here and in the ranges
const TOP = 22;
const NODE = 26;

function typeOf(step) {
  return step.op === "number" ? "" : step.dtype + bracketed(step.shape);
}

// The counts of NaNs, Infs, lost zeros, undefined elements and true zeros, without the last.
function alarmsOf(step) {
  const nouns = ["NaN", "Inf", "lost", "undefined"];
  return nouns.flatMap((noun, i) => (step.counts?.[i] ? `${grouped(step.counts[i])} ${noun}` : []));
}

// Each arc takes the innermost lane that is free all along it, the shortest arcs first.
function edgesOf(steps) {
  const edges = steps.flatMap((step, to) =>
    step.sources.map((from) => ({ from, to, isChain: step.role && steps[from].role })));
  const lanes = [];
  for (const edge of edges.sort((a, b) => a.to - a.from - (b.to - b.from))) {
    if (edge.to === edge.from + 1) continue;
    const isClear = (other) => other.to <= edge.from || other.from >= edge.to;
    const free = lanes.findIndex((lane) => lane.every(isClear));
    edge.lane = free < 0 ? lanes.push([]) - 1 : free;
    lanes[edge.lane].push(edge);
  }
  return { edges: edges.sort((a, b) => !!a.isChain - !!b.isChain), laneCount: lanes.length };
}

function drawEdge({ from, to, lane, isChain }, left, laneWidth) {
  const attributes = { class: isChain ? "edge chain" : "edge" };
  if (lane === undefined) {
    const [x, y] = [left + 22, TOP + to * ROW];
    return svg("g", attributes,
      svg("path", { d: `M${x} ${y - ROW + NODE}V${y - 5}` }),
      svg("polygon", { points: `${x - 4},${y - 7} ${x + 4},${y - 7} ${x},${y}` }));
  }
  const x = left - 16 - lane * laneWidth;
  const [start, end] = [TOP + from * ROW + NODE - 7, TOP + to * ROW + 8];
  return svg("g", attributes,
    svg("path", { d: `M${left} ${start}H${x + 7}q-7 0 -7 7V${end - 7}q0 7 7 7H${left - 5}` }),
    svg("polygon", { points: `${left - 7},${end - 4} ${left - 7},${end + 4} ${left},${end}` }));
}

function drawNode(step, row, left, width, onPick) {
  const y = TOP + row * ROW;
  const letters = Math.floor((width - 20) / 7.2);
  const name = shorten(step.name, 20);
  const op = step.name.startsWith(`${step.op}(`) ? "" : step.op;
  const place = [step.output && "output", step.line && `line ${step.line}`].filter(Boolean).join(", ");
  const detail = shorten(` ${op} ${typeOf(step)}`.replace(/ +/g, " "), letters - name.length - place.length);
  const actions = onPick && {
    role: "button",
    tabindex: 0,
    onclick: onPick,
    onkeydown: (event) => event.key === "Enter" && onPick(),
  };
  return svg("g", { class: `node ${step.role}`, ...actions },
    svg("title", {}, [`${step.name}: ${step.op} ${typeOf(step)}`, place, ...alarmsOf(step)].join(", ")),
    svg("rect", { x: left, y, width, height: NODE, rx: 6 }),
    svg("text", { x: left + 9, y: y + 17 },
      svg("tspan", { class: "name" }, name), svg("tspan", { class: "faint" }, detail)),
    svg("text", { class: "faint", x: left + width - 8, y: y + 17, "text-anchor": "end" }, place));
}

function nodeKey(role, text) {
  const box = svg("rect", { x: 1, y: 1, width: 20, height: 11, rx: 3 });
  return [drawing(22, 13, {}, svg("g", { class: `node ${role}` }, box)), text];
}

// `pickerOf(step)` gives what a click on the step should do, if anything.
function graphFigure({ steps, left_out: leftOut }, width, pickerOf) {
  const { edges, laneCount } = edgesOf(steps);
  const laneWidth = Math.min(9, 70 / laneCount);
  const left = laneCount ? 18 + (laneCount - 1) * laneWidth : 1;
  const has = (role) => steps.some((step) => step.role === role);
  return html("figure", { class: "graph" },
    heading("The program", leftOut && `${counted(leftOut, "step")} left out`),
    drawing(width, TOP + steps.length * ROW - 8, { role: "group", "aria-label": "The steps, in order" },
      edges.map((edge) => drawEdge(edge, left, laneWidth)),
      steps.map((step, row) => drawNode(step, row, left, width - left - 1, pickerOf(step)))),
    legend(
      has("focus") && nodeKey("focus", "the step at fault"),
      has("chain") && nodeKey("chain", "on the chain to an output")));
}
