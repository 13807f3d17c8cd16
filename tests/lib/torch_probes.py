"""The lines that torch_peer.py gives to both PyTorch and nanhound. Each one assigns `y`."""

import collections
import itertools
import math
import random

SEED = 1

# How much of a result PyTorch gets exactly right: its dtype and shape, its values too, or even the
# signs of its zeros.
TYPE, VALUES, SIGNS = range(3)

# `reason` is what a refusal of this line would be about.
Probe = collections.namedtuple("Probe", "op text compares reason")

DTYPES = {
    "bool": "bool", "i8": "int8", "u8": "uint8", "i16": "int16", "i32": "int32", "i64": "int64",
    "e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2", "f16": "float16", "bf16": "bfloat16",
    "f32": "float32", "f64": "float64",
}  # fmt: skip
FLOATS = ["f16", "bf16", "f32", "f64"]
RANGES = {"u8": (0, 255)} | {f"i{n}": (-(2 ** (n - 1)), 2 ** (n - 1) - 1) for n in (8, 16, 32, 64)}

ARITHMETIC = ["add", "sub", "mul", "div", "floor_divide", "remainder", "fmod"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
BINARY = [*ARITHMETIC, *COMPARISONS, "maximum", "minimum", "pow"]
WRITES = ["=", "+=", "-=", "*=", "/=", "//=", "%=", "**="]
EXACT_UNARY = ["clone", "neg", "abs", "floor", "relu", "reciprocal"]
FUNCTIONS = [
    "sqrt",
    "rsqrt",
    "exp",
    "expm1",
    "log",
    "log1p",
    "sin",
    "cos",
    "tanh",
    "erf",
    "sigmoid",
]
COMPOSITES = ["gelu", "silu", "softplus"]
NORMS = ["layer_norm", "rms_norm"]
EXACT_REDUCTIONS = ["sum", "asum", "amax", "amin", "argmax", "iamax"]
REDUCTIONS = [*EXACT_REDUCTIONS, "mean", "norm", "prod", "var", "logsumexp"]
SCANS = ["cumsum", "softmax", "log_softmax"]
TAKE_FP8 = {"cast", "clone", "matmul", "gemm", "input", "="}


def operands_of(dtype):
    """Small powers of two, on which every op of ARITHMETIC is exact. No right operand is zero."""
    left, right = ([True, False, True], [True] * 3) if dtype == "bool" else ([1, 0, 4], [2, 1, 2])
    return (
        f"t_{dtype} = tensor({left}, {dtype}); u_{dtype} = tensor({right}, {dtype})\n"
        f"s_{dtype} = tensor({right[0]}, {dtype}); m_{dtype} = tensor([{right}, {left}], {dtype})\n"
    )


PRELUDE = "".join(map(operands_of, DTYPES))
SCALARS = [f"s_{dtype}" for dtype in DTYPES]
LITERALS = ["True", "2", "2.0"]
LEFT = [f"t_{dtype}" for dtype in DTYPES] + SCALARS
VECTORS = [f"u_{dtype}" for dtype in DTYPES]
RIGHT = VECTORS + SCALARS + LITERALS


def call(op, arguments, compares=VALUES, reason="dtype"):
    return Probe(op, f"y = {op}({arguments})", compares, reason)


def write(symbol, target, source, compares=VALUES, reason="dtype"):
    view = "y[...]" if symbol == "=" else "y"
    return Probe(symbol, f"y = clone({target}); {view} {symbol} {source}", compares, reason)


def pairs_of_dtypes():
    for a, b in itertools.product(LEFT + LITERALS, RIGHT):
        yield call("where", f"t_bool, {a}, {b}")
        if a in LITERALS and b in LITERALS:
            continue
        yield from (call(op, f"{a}, {b}") for op in BINARY)
        yield from (call("add", f"{a}, {b}, alpha={alpha}") for alpha in LITERALS)
    for a, b in itertools.product(LEFT, RIGHT):
        yield from (call("clamp", f"{a}, {bound}={b}") for bound in ("min", "max"))
        if a not in SCALARS or b not in VECTORS:
            yield from (write(symbol, a, b) for symbol in WRITES)
    for a, b in itertools.product(DTYPES, DTYPES):
        yield call("cast", f"t_{a}, {b}")
        yield call("outer", f"t_{a}, u_{b}")
        yield call("matmul", f"m_{a}, u_{b}")
        yield call("gemm", f"m_{a}, m_{b}.T, s_{a}")
        yield from (call(op, f"t_{a}, dtype={b}") for op in ("sum", "prod"))
        yield call("solve_triangular", f"m_{a}[:, ::2], m_{b}, upper=True")
        yield call("attention", f"m_{a}, m_{b}, m_{b}", TYPE)
        yield call("attention", f"m_{a}, m_{a}, m_{b}", TYPE)
        if a in FLOATS:
            yield call("attention", f"m_{a}, m_{a}, m_{a}, m_{b}[:, :2]", TYPE)
        yield call("cumsum", f"t_{a}, 0, dtype={b}")
        yield call("mean", f"t_{a}, dtype={b}", TYPE)


def triples_of_dtypes(rng):
    for _ in range(600):
        low, high = rng.choices(VECTORS + SCALARS, k=2)
        yield call("clamp", f"{rng.choice(LEFT)}, {low}, {high}")
    yield call("clamp", "t_bool, u_bool, u_bool")
    for a, low, high in itertools.product(LEFT, LITERALS, LITERALS):
        yield call("clamp", f"{a}, {low}, {high}")


def single_dtypes():
    for a in LEFT:
        yield from (call(op, a) for op in EXACT_UNARY + EXACT_REDUCTIONS)
        yield from (call(op, a, TYPE) for op in FUNCTIONS + COMPOSITES + REDUCTIONS)
        yield from (call(op, f"{a}[None]", TYPE) for op in NORMS)
        yield from (call(op, f"{a}, 0", TYPE) for op in SCANS)
        yield call("where", f"{a}, t_f32, u_f32")
    for dtype in DTYPES:
        yield call("gemm", f"m_{dtype}, m_{dtype}.T, s_{dtype}, alpha=2, beta=3")
        yield Probe("input", f"y = arange(3, {dtype})", VALUES, "dtype")
        for op in ("zeros", "ones", "empty", "rand", "randn"):
            yield Probe("input", f"y = {op}([2], dtype={dtype})", TYPE, "dtype")
    for a in LITERALS:
        yield call("full", f"[2], {a}")
        yield from (call("tensor", f"[{a}, {b}]") for b in LITERALS)


def literals_out_of_range():
    literals = [-1, -200, -255, -260, 255, 260, 2**32 + 4]
    for dtype, literal in itertools.product(["i8", "u8", "i32"], literals):
        x = f"t_{dtype}"
        yield from (call(op, f"{x}, {literal}") for op in BINARY)
        yield from (call(op, f"{literal}, u_{dtype}") for op in BINARY)
        yield from (write(symbol, x, literal) for symbol in WRITES)
        yield from (call("clamp", f"{x}, {bound}={literal}") for bound in ("min", "max"))
        yield from (call("clamp", f"{x}, {pair}") for pair in (f"{literal}, 2", f"2, {literal}"))
        yield call("where", f"t_bool, {x}, {literal}")
        yield call("add", f"{x}, {x}, alpha={literal}")
        yield call("full", f"[2], {literal}, {dtype}")
        yield call("tensor", f"[{literal}], {dtype}")
    for x in ("t_f16", "t_f32"):
        yield from (call(op, f"{x}, 1e39") for op in ("add", "mul", "lt", "clamp", "pow"))
        yield call("where", f"t_bool, {x}, 1e39")
        yield call("full", f"[2], 1e39, {x[2:]}")
        yield write("=", x, "1e39")


def counting(shape):
    """Distinct whole numbers, out of order and of both signs."""
    return f"(arange({math.prod(shape)}, f64) * 37 % 101 - 50).reshape({shape})"


def any_shape(rng, most=4):
    return [rng.choice([0, 1, 1, 2, 2, 3, 3]) for _ in range(rng.randint(0, most))]


def near(rng, shape):
    """A shape that often broadcasts with `shape`."""
    kept = shape[rng.randint(0, len(shape)) :] if rng.random() < 0.8 else [1, *shape][-8:]
    return [rng.choice([dim, dim, dim, dim, 1, 1, rng.randint(0, 3)]) for dim in kept]


def broadcasts(rng):
    for _ in range(600):
        shape = any_shape(rng) if rng.random() < 0.8 else rng.choices([1, 2], k=8)
        a, b, c = (counting(near(rng, shape)) for _ in range(3))
        op = rng.choice(BINARY)
        yield call(op, f"{a}, {b}", TYPE if op == "pow" else VALUES, "shape")
        yield call("where", f"{a} > 0, {b}, {c}", reason="shape")
        yield call("clamp", f"{a}, {b}, {c}", reason="shape")
        yield call("add", f"{a}, {b}, alpha=3", reason="shape")
        yield write(rng.choice(WRITES[:4]), counting(shape), b, reason="shape")
    for op, shape in itertools.product(EXACT_UNARY + FUNCTIONS + COMPOSITES, [[0], [2, 0, 3]]):
        yield call(op, counting(shape), reason="shape")
    for op, shape in itertools.product(NORMS, [[], [0], [1], [2, 0], [0, 2], [2, 1, 3]]):
        yield call(op, counting(shape), TYPE, "shape")


def reductions(rng):
    shapes = [[], [0], [3], [2, 0], [0, 2], [0, 0], [2, 3], [2, 1, 3], [2, 0, 3]]
    for shape, op in itertools.product(shapes, REDUCTIONS + SCANS):
        axes = list(range(-len(shape) - 2, len(shape) + 2))
        lists = [[]] + [rng.choices(axes[1:-1], k=2) for _ in range(4)]
        forms = [f"dim={dim}" for dim in axes]
        if op not in SCANS:
            forms += [] if op in ("argmax", "iamax", "prod") else [f"dim={dims}" for dims in lists]
            forms += ["", "keepdim=True"] + [f"{form}, keepdim=True" for form in forms]
        compares = VALUES if op in [*EXACT_REDUCTIONS, "cumsum", "prod"] or 0 in shape else TYPE
        yield from (call(op, f"{counting(shape)}, {form}", compares, "shape") for form in forms)


def products(rng):
    for _ in range(400):
        batch = any_shape(rng, 2)
        m, k, n = (rng.randint(0, 3) for _ in range(3))
        summed = k if rng.random() < 0.8 else rng.randint(0, 3)
        a = rng.choice([[k], [m, k], [*batch, m, k], any_shape(rng)])
        b = rng.choice([[summed], [summed, n], [*near(rng, batch), summed, n]])
        yield call("matmul", f"{counting(a)}, {counting(b)}", reason="shape")
        yield call("outer", f"{counting(a)}, {counting(b)}", reason="shape")
        operands = ", ".join(map(counting, ([m, k], [summed, n], near(rng, [m, n]))))
        scales = f"alpha={rng.randint(-1, 2)}, beta={rng.randint(-1, 2)}"
        yield call("gemm", f"{operands}, {scales}", reason="shape")


def matrix_composites(rng):
    def matrix(batch, rows, columns):
        rows = rows if rng.random() < 0.9 else rng.randint(1, 3)
        batch = [max(dim, 1) for dim in near(rng, batch)]
        return counting([*batch, rows, columns] if rng.random() < 0.95 else [rows])

    for _ in range(200):
        batch, upper = any_shape(rng, 2), rng.random() < 0.5
        m, n = (rng.randint(0, 3) for _ in range(2))
        operands = f"{matrix(batch, n, n)}, {matrix(batch, n, m)}"
        yield call("solve_triangular", f"{operands}, upper={upper}", TYPE, "shape")
        # PyTorch's attention checks no shape once an operand is empty.
        m, n, d, e = (rng.randint(1, 3) for _ in range(4))
        mask = rng.choice(["", matrix([], m, n), f"{matrix(batch, 1, n)} > 0"])
        operands = f"{matrix(batch, m, d)}, {matrix(batch, n, d)}, {matrix(batch, n, e)}"
        yield call("attention", f"{operands}, {mask}", TYPE, "shape")
    for m, n in ((0, 2), (2, 0)):
        operands = ", ".join(map(counting, ([m, 3], [n, 3], [n, 1])))
        yield call("attention", operands, reason="shape")
    yield call("attention", "m_f32, m_f32, m_f32, tensor([[True, False], [False, False]])")


def any_subscript(rng):
    start, stop = (rng.choice(["", rng.randint(-4, 4)]) for _ in range(2))
    return rng.choice([str(rng.randint(-3, 2)), "None", f"{start}:{stop}:{rng.randint(1, 3)}"])


def views(rng):
    for _ in range(300):
        shape = any_shape(rng)
        axes = [rng.randint(-len(shape) - 1, len(shape)) for _ in range(2)]
        order = rng.sample(range(len(shape)), len(shape))
        subscripts = [any_subscript(rng) for _ in range(rng.randint(1, 3))] + ["..."]
        rng.shuffle(subscripts)
        for view in (
            f"[{', '.join(subscripts)}]",
            f".transpose({axes[0]}, {axes[1]})",
            f".permute({rng.choice([order, order, axes])})",
            f".permute({order}).reshape({[rng.choice([-1, dim]) for dim in shape[:2]] + [-1]})",
            f".reshape({near(rng, shape)})",
            f".expand({[rng.choice([-1, dim, dim, 2]) for dim in near(rng, shape)]})",
            f".unsqueeze({axes[0]})",
            f".squeeze({axes[0]})",
            f".flatten({axes[0]}, {axes[1]})",
        ):
            yield Probe("view", f"y = {counting(shape)}{view}", VALUES, "shape")
    for symbol, source in itertools.product(WRITES[:2], ["2", "s_f32", "t_f32", "m_f32"]):
        for index in ("...", ":", "0", ":, 1"):
            text = f"y = clone(t_f32).expand([2, 3]); y[{index}] {symbol} {source}"
            if index != ":, 1" or source in ("2", "s_f32"):
                yield Probe(symbol, text, VALUES, "shape")


def integer_edges():
    for dtype, (low, high) in RANGES.items():
        edges = sorted({max(low, x) for x in (low, low + 1, -7, -2, -1, 1, 2, 7, high - 1, high)})
        column = f"tensor({[0, *edges]}, {dtype})[:, None]"
        for op in BINARY:
            # Division by zero is undefined, and the smallest integer over -1 can trap.
            divisors = [x for x in edges if x not in (0, -1) or op not in ARITHMETIC[4:]]
            yield call(op, f"{column}, tensor({divisors}, {dtype})")
        yield from (
            call(op, column) for op in ["neg", "abs", "relu", "sum", "prod", "amin", "argmax"]
        )
        yield call("cumsum", f"{column}.abs(), 0, dtype={dtype}")
        yield call("matmul", f"{column}.T, {column}")
        yield call("add", f"{column}, {column}.T, alpha={high}")
        yield from (call("cast", f"{column}, {to}") for to in [*RANGES, "bool", "f32", "f64"])


def special_values():
    specials = "0.0, -0.0, inf, -inf, nan"
    for dtype in FLOATS:
        x = f"tensor([{specials}], {dtype})"
        row = f"tensor([{specials}, 1, -1, 2, -2, 0.5], {dtype})"
        for op in [*ARITHMETIC, *COMPARISONS, "maximum", "minimum", "clamp"]:
            yield call(op, f"{row}[:, None], {row}", SIGNS if op in ARITHMETIC else VALUES)
        yield call("pow", f"{row}[:, None], {row}[:-1]", SIGNS)
        yield from (call("pow", f"{x}, {power}", SIGNS) for power in (0, 2, 3, -1, 0.5, -0.5))
        yield from (call("add", f"{row}[:, None], {row}, alpha={a}", SIGNS) for a in (0, 1, -2))
        yield from (call(op, x, SIGNS) for op in EXACT_UNARY + FUNCTIONS)
        yield from (call(op, f"{x}[2:]") for op in COMPOSITES)
        yield from (call(op, f"tensor([-1, -2], {dtype})") for op in ("sqrt", "log", "log1p"))
        yield from (call("cast", f"{x}, {to}", SIGNS) for to in [*FLOATS, "e5m2", "bool"])
        for a, b in itertools.product(specials.split(", "), repeat=2):
            pair = f"tensor([{a}, {b}], {dtype})"
            yield from (
                call(op, pair, SIGNS if op == "sum" else VALUES)
                for op in REDUCTIONS
                if op != "logsumexp"
            )
            yield call("softmax", f"{pair}, 0")
            if a not in ("0.0", "-0.0"):
                yield from (call(op, f"{pair}, 0") for op in ("logsumexp", "log_softmax"))
                yield from (call(op, pair) for op in NORMS)
            yield call("cumsum", f"{pair}, 0", SIGNS)
            yield call("matmul", f"{pair}, t_{dtype}[:2]")


def gathers(rng):
    numbers = [dtype for dtype in DTYPES if dtype not in ("e4m3", "e5m2")]
    for a, b in itertools.product(numbers, repeat=2):
        yield call("cat", f"[t_{a}, u_{b}]")
    for dtype, value in itertools.product(numbers, ["0", "1", "2.5", "True"]):
        yield call("pad", f"t_{dtype}, [1, 2], value={value}")
    for _ in range(300):
        shape = any_shape(rng) or [2]
        dim = rng.randrange(-len(shape) - 1, len(shape) + 1)
        along = dim % len(shape)
        parts = [
            [rng.randrange(4) if axis == along else size for axis, size in enumerate(shape)]
            for _ in range(rng.choice([1, 2, 3, 11]))
        ]
        parts[-1] = rng.choice([parts[-1]] * 4 + [[0], near(rng, shape)])
        if any(part != [0] for part in parts):
            yield call("cat", f"[{', '.join(map(counting, parts))}], {dim}", reason="shape")
        ends = [rng.randint(-2, 3) for _ in range(2 * rng.randrange(len(shape) + 2))]
        yield call("pad", f"{counting(shape)}, {ends}, value=-1", reason="shape")
        sizes = [max(size - rng.randrange(-1, 8) // 4, 1) for size in shape]
        index = f"({counting(sizes)}.long() * 3 % {shape[along]})"
        if shape[along]:
            yield call("gather", f"{counting(shape)}, {dim}, {index}", reason="shape")


def rounding_bits_and_functions():
    """A number is tried only where PyTorch takes one."""
    exact = "ceil trunc round frac sign bitwise_not logical_not".split()
    functions = """exp2 log2 log10 tan asin acos atan sinh cosh asinh acosh atanh erfc erfinv lgamma
        digamma i0 special.i1""".split()
    bits = [f"bitwise_{it}" for it in "and or xor left_shift right_shift".split()]
    pairs = "fmax fmin copysign logical_and logical_or logical_xor".split()
    for a in LEFT:
        yield from (call(op, a) for op in exact)
        yield from (call(op, a, TYPE) for op in functions)
        yield call("polygamma", f"2, {a}", TYPE)
        yield from (call(op, f"{a}, {b}") for op in [*bits, "copysign"] for b in LITERALS)
    for a, b in itertools.product(LEFT[: len(DTYPES)], VECTORS + SCALARS):
        yield from (call(op, f"{a}, {b}") for op in bits + pairs)
        yield from (call(op, f"{a}, {b}", TYPE) for op in ("atan2", "hypot"))
        yield call("div", f"{a}, {b}, rounding_mode='trunc'")
    for dtype, (low, high) in RANGES.items():
        row = f"tensor({[low, low + 1, 0, 1, 7, 8, 31, 63, 64, high]}, {dtype})"
        yield from (call(op, f"{row}[:, None], {row}") for op in bits)
    for dtype in FLOATS:
        row = f"tensor([nan, inf, -inf, 0.0, -0.0, 0.5, -0.5, 1.5, -2.5, -3], {dtype})"
        yield from (call(op, row) for op in exact)
        yield from (call(op, f"{row}[:, None], {row}") for op in pairs)


def every_probe():
    rng = random.Random(SEED)
    return itertools.chain(
        pairs_of_dtypes(), triples_of_dtypes(rng), single_dtypes(), literals_out_of_range(),
        broadcasts(rng), reductions(rng), products(rng), matrix_composites(rng),
        views(rng), integer_edges(), special_values(), gathers(rng), rounding_bits_and_functions(),
    )  # fmt: skip
