// Evidence holds each value as its bits in hexadecimal. These read them.

// The bits of the exponent and of the fraction. A format that is not laid out as IEEE 754's also
// has its bias, the bits of its largest value, and no Inf. e8m0 has no sign and no subnormals.
const FLOATS = {
  e2m1: [2, 1, 1, 0x7n], e8m0: [8, 0, 127, 0xfen], e4m3: [4, 3, 7, 0x7en], e5m2: [5, 2],
  e4m3fnuz: [4, 3, 8, 0x7fn], e5m2fnuz: [5, 2, 16, 0x7fn],
  f16: [5, 10], bf16: [8, 7], f32: [8, 23], f64: [11, 52],
};
const INTEGERS = { bool: 8, u8: 8, i8: 8, u16: 16, i16: 16, u32: 32, i32: 32, u64: 64, i64: 64 };

function signBits(dtype) {
  return dtype === "e8m0" ? 0 : 1;
}

// Of a magnitude's bits, as if the format had no Inf and no NaN.
function finiteValue(dtype, bits) {
  const [exponentBits, fractionBits, bias = 2 ** (exponentBits - 1) - 1] = FLOATS[dtype];
  const exponent = Number(bits >> BigInt(fractionBits));
  if (fractionBits === 0) return 2 ** (exponent - bias);
  const fraction = Number(BigInt.asUintN(fractionBits, bits)) / 2 ** fractionBits;
  return (exponent ? 1 + fraction : fraction) * 2 ** (Math.max(exponent, 1) - bias);
}

// The bits of the largest finite value.
function largestBits(dtype) {
  const [exponentBits, fractionBits, , largest] = FLOATS[dtype];
  return largest ?? ((2n ** BigInt(exponentBits) - 1n) << BigInt(fractionBits)) - 1n;
}

function widthOf(dtype) {
  return INTEGERS[dtype] ?? signBits(dtype) + FLOATS[dtype][0] + FLOATS[dtype][1];
}

function integerOf(dtype, hex) {
  const bits = BigInt(`0x${hex}`);
  return dtype.startsWith("i") ? BigInt.asIntN(widthOf(dtype), bits) : bits;
}

function magnitudeBits(dtype, hex) {
  return BigInt.asUintN(widthOf(dtype) - signBits(dtype), BigInt(`0x${hex}`));
}

function valueOf(dtype, hex) {
  if (!FLOATS[dtype]) return Number(integerOf(dtype, hex));
  const bits = magnitudeBits(dtype, hex);
  const sign = bits === BigInt(`0x${hex}`) ? 1 : -1;
  const isNegativeZero = sign < 0 && bits === 0n;
  if (BigInt(`0x${hex}`) >> BigInt(widthOf(dtype)) || (isNegativeZero && dtype.endsWith("fnuz"))) return NaN;
  if (bits <= largestBits(dtype)) return sign * finiteValue(dtype, bits);
  return !FLOATS[dtype][3] && bits === largestBits(dtype) + 1n ? sign * Infinity : NaN;
}

// The magnitudes that a dtype holds: its least, its least normal and its largest.
function limitsOf(dtype) {
  if (!FLOATS[dtype]) {
    const max = dtype === "bool" ? 1 : dtype.startsWith("u") ? 2 ** widthOf(dtype) - 1 : 2 ** (widthOf(dtype) - 1);
    return { least: 1, normal: 1, max };
  }
  const first = BigInt(signBits(dtype));
  return {
    least: finiteValue(dtype, first),
    normal: finiteValue(dtype, first << BigInt(FLOATS[dtype][1])),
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
  if (dtype === "e8m0") return spell(Number(value.toPrecision(6)));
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
  if (!FLOATS[dtype] || !signBits(dtype)) return bits.match(/.{8}/g);
  const end = 1 + FLOATS[dtype][0];
  return [bits[0], bits.slice(1, end), bits.slice(end)];
}
