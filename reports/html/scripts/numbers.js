// Evidence holds each value as its bits in hexadecimal. These read them.

// The bits of the exponent and of the fraction.
const FLOATS = { e4m3: [4, 3], e5m2: [5, 2], f16: [5, 10], bf16: [8, 7], f32: [8, 23], f64: [11, 52] };
const INTEGERS = { bool: 8, u8: 8, i8: 8, i16: 16, i32: 32, i64: 64 };

// Of a magnitude's bits, as if the format had no Inf and no NaN.
function finiteValue(dtype, bits) {
  const [exponentBits, fractionBits] = FLOATS[dtype];
  const exponent = Number(bits >> BigInt(fractionBits));
  const fraction = Number(BigInt.asUintN(fractionBits, bits)) / 2 ** fractionBits;
  const bias = 2 ** (exponentBits - 1) - 1;
  return (exponent ? 1 + fraction : fraction) * 2 ** (Math.max(exponent, 1) - bias);
}

// The bits of the largest finite value. e4m3 has no Inf, and only one NaN of each sign.
function largestBits(dtype) {
  const [exponentBits, fractionBits] = FLOATS[dtype];
  return dtype === "e4m3" ? 0x7en : ((2n ** BigInt(exponentBits) - 1n) << BigInt(fractionBits)) - 1n;
}

function widthOf(dtype) {
  return INTEGERS[dtype] ?? 1 + FLOATS[dtype][0] + FLOATS[dtype][1];
}

function integerOf(dtype, hex) {
  const bits = BigInt(`0x${hex}`);
  return dtype.startsWith("i") ? BigInt.asIntN(widthOf(dtype), bits) : bits;
}

function magnitudeBits(dtype, hex) {
  return BigInt.asUintN(widthOf(dtype) - 1, BigInt(`0x${hex}`));
}

function valueOf(dtype, hex) {
  if (!FLOATS[dtype]) return Number(integerOf(dtype, hex));
  const bits = magnitudeBits(dtype, hex);
  const sign = bits === BigInt(`0x${hex}`) ? 1 : -1;
  if (bits <= largestBits(dtype)) return sign * finiteValue(dtype, bits);
  return dtype !== "e4m3" && bits === largestBits(dtype) + 1n ? sign * Infinity : NaN;
}

// The magnitudes that a dtype holds: its least, its least normal and its largest.
function limitsOf(dtype) {
  if (!FLOATS[dtype]) {
    const max = dtype === "bool" ? 1 : dtype === "u8" ? 255 : 2 ** (widthOf(dtype) - 1);
    return { least: 1, normal: 1, max };
  }
  return {
    least: finiteValue(dtype, 1n),
    normal: finiteValue(dtype, 1n << BigInt(FLOATS[dtype][1])),
    max: finiteValue(dtype, largestBits(dtype)),
  };
}

// As the case language spells it.
function spell(value) {
  if (Number.isNaN(value)) return "nan";
  if (!Number.isFinite(value)) return value < 0 ? "-inf" : "inf";
  if (value === 0) return Object.is(value, -0) ? "-0" : "0";
  if (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e16) return String(value);
  return value.toExponential().replace(/e([+-])(\d)$/, "e$10$2");
}

function brief(value) {
  if (!Number.isFinite(value) || value === 0) return spell(value);
  // As text, since the largest f64 rounds up to a number that it cannot hold.
  if (Math.abs(value) >= 999500) return value.toExponential(2).replace(/\.?0+e/, "e");
  return spell(Number(value.toPrecision(3)));
}

// The shortest decimal that is nearer to the value than to either neighbour. A whole number that
// is short anyway is given in full.
function decimalOf(dtype, hex) {
  if (dtype === "bool") return hex === "0" ? "False" : "True";
  if (!FLOATS[dtype]) return String(integerOf(dtype, hex));
  const value = valueOf(dtype, hex);
  const size = Math.abs(value);
  if (dtype === "f64" || !Number.isFinite(value) || (Number.isInteger(value) && size < 1e9)) {
    return spell(value);
  }
  const bits = magnitudeBits(dtype, hex);
  const [low, high] = [bits - 1n, bits + 1n].map((other) => (finiteValue(dtype, other) + size) / 2);
  for (let digits = 1; ; digits++) {
    const decimal = Number(size.toPrecision(digits));
    if (low < decimal && decimal < high) return spell(Math.sign(value) * decimal);
  }
}

// Sign, exponent and fraction; or an integer's bytes.
function bitFields(dtype, hex) {
  const bits = BigInt(`0x${hex}`).toString(2).padStart(widthOf(dtype), "0");
  if (!FLOATS[dtype]) return bits.match(/.{8}/g);
  const end = 1 + FLOATS[dtype][0];
  return [bits[0], bits.slice(1, end), bits.slice(end)];
}
