// The chosen element: its operands, its values and its envelope, in decimal and in bits.

// The bits that are not those of `otherHex` are underlined.
function bitsCell(dtype, hex, otherHex = hex) {
  const others = bitFields(dtype, otherHex);
  const fields = bitFields(dtype, hex).map((field, i) =>
    html("span", {}, [...field].map((bit, k) => (bit === others[i][k] ? bit : html("u", {}, bit)))));
  return html("td", { class: "bits" }, fields);
}

function valueRow(label, dtype, hex, { against, isResult, isBound, absent = "undefined" } = {}) {
  return html("tr", { class: isResult ? "result" : undefined },
    html("th", { scope: "row" }, label, " ", !isBound && html("small", {}, dtype)),
    html("td", {}, hex === null ? absent : decimalOf(dtype, hex)),
    hex === null ? html("td") : bitsCell(dtype, hex, against));
}

// `ends` holds the low and the high end of each span.
function spanRows(label, dtype, ends = []) {
  return ends.flatMap((hex, i) => {
    const first = i < 2 ? label : "or";
    if (i % 2) return hex === ends[i - 1] ? [] : valueRow("to", dtype, hex, { isBound: true });
    return valueRow(hex === ends[i + 1] ? first : `${first} from`, dtype, hex, { isBound: true });
  });
}

function elementNote(view, cell) {
  const size = product(view.block);
  return [
    cell.mark && MARKS[cell.mark][0],
    view.expected && cell.ulps > 0 && `${cell.ulps < 1e6 ? counted(cell.ulps, "ULP") : `${brief(cell.ulps)} ULPs`} apart`,
    size > 1 && `the gravest of up to ${grouped(size)} in this cell`,
    size > 1 && cell.marked > 1 && `${grouped(cell.marked)} of them marked`,
  ].filter(Boolean).join("; ");
}

function elementPanel(view, cell) {
  const { expected, got } = view;
  const isUndefined = cell.mark === "undefined";
  const against = expected?.dtype === got.dtype ? cell.expected : undefined;
  return [
    heading((view.name ?? "Element ") + bracketed(coordinatesOf(cell.index, view.shape)), elementNote(view, cell)),
    html("table", {},
      cell.operands.map(([name, dtype, hex]) => valueRow(name, dtype, hex)),
      expected && !isUndefined &&
        valueRow(expected.caption, expected.dtype, cell.expected, { isResult: true, absent: "beyond f64" }),
      valueRow(got.caption, got.dtype, isUndefined ? null : cell.got, { isResult: true, against }),
      spanRows("Allowed", got.dtype, cell.allowed),
      String(cell.usual) !== String(cell.allowed) && spanRows("In practice", got.dtype, cell.usual)),
    view.terms > 2 && html("small", {}, `Operands are listed by term, the largest of its ${counted(view.terms, "term")} first. `),
    FLOATS[got.dtype] && html("small", {}, "Bits: sign, exponent, fraction."),
  ];
}
