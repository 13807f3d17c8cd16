// How many elements are how far off, over the whole tensor and not only its cells.

const MOST_BARS = 10;

// Octave n holds the distances from 2^(n-1) to 2^n - 1.
function octavesLabel(first, last) {
  if (last > 17) return `2^${first - 1} to 2^${last}`;
  const [low, high] = [2 ** (first - 1), 2 ** last - 1];
  return low === high ? grouped(low) : `${grouped(low)} to ${grouped(high)}`;
}

function barsOf({ histogram, unlike }) {
  const bars = [["0", histogram[0]]];
  const lowest = histogram.findIndex((count, octave) => octave > 0 && count > 0);
  const stride = Math.ceil((histogram.length - lowest) / MOST_BARS);
  for (let first = lowest; first > 0 && first < histogram.length; first += stride) {
    const counts = histogram.slice(first, first + stride);
    bars.push([octavesLabel(first, first + counts.length - 1), counts.reduce((a, b) => a + b)]);
  }
  return unlike ? [...bars, ["NaN or Inf on one side", unlike]] : bars;
}

// Lengths are logarithmic, so that one element still shows beside a million.
function histogramFigure(view) {
  const bars = barsOf(view);
  const most = Math.log1p(Math.max(1, ...bars.map(([, count]) => count)));
  return html("div", { class: "histogram" },
    heading(`Error in ULPs of ${view.unit}`, "elements, on a log scale"),
    html("ul", {}, bars.map(([label, count]) => html("li", {},
      html("span", { class: "label" }, label),
      html("span", { class: "bar" }, count > 0 && html("i", { style: `width:${(100 * Math.log1p(count)) / most}%` })),
      html("span", { class: "number" }, grouped(count))))));
}
