"""One workload for each primitive and each fused kernel, under the op's id in lower case."""

import re

from workload import Kind, Workload, indices, int8s, normal, positive, weights

ROWS, WIDTH = 1024, 4096
X, POSITIVE = normal(ROWS, WIDTH), positive(ROWS, WIDTH)
BYTES, COUNTS = int8s(ROWS, WIDTH), f"{indices(ROWS, WIDTH, below=8)}.to(int8)"
MASKS = dict.fromkeys("ab", f"{X} > 0")
FACTORS = {"a": normal(1024, 1024), "b": weights(1024, 1024, fan_in=1024)}


def elementwise(formula: str, **operands: str) -> Workload:
    return Workload(Kind.ELEMENTWISE, formula, operands or {"x": X})


def binary(formula: str) -> Workload:
    return elementwise(formula, a=X, b=X)


def reduction(formula: str, x: str = X) -> Workload:
    return Workload(Kind.REDUCTION, formula, {"x": x})


def norm(formula: str) -> Workload:
    return Workload(Kind.NORM, formula, {"x": X})


INPUTS_AND_VIEWS = {
    "literal": elementwise("x * 0.3"),
    "tensor": elementwise("x * torch.tensor([0.5, 2], dtype=x.dtype)", x=normal(ROWS, 2048, 2)),
    "full": elementwise("x + torch.full([4096], 0.25, dtype=x.dtype)"),
    "arange": elementwise("torch.where(torch.arange(4096) < 3000, x, 0)"),
    "index": elementwise("x[:, ::2] + x[:, 1::2]"),
    "permute": elementwise("x.permute(1, 0, 2)", x=normal(ROWS, 32, 128)),
    "expand": elementwise("x.expand(4, 1024, 1024)", x=normal(ROWS, 1024)),
    "reshape": elementwise("x.T.reshape(1024, 4096)"),
    "assign": elementwise("y = x.clone(); y[512:] = k; y", x=X, k=normal(512, WIDTH)),
    "strided": elementwise("x.unfold(1, 2, 2).sum(-1)"),
    "bitcast": elementwise("x.view(torch.int8)", x=f"{BYTES}.to(uint8)")._replace(
        in_torch="x.view(torch.int8)"
    ),
    "clone": elementwise("x.clone()"),
    "cast": elementwise("x.to(torch.bfloat16)")._replace(dtypes=("f32",)),
    "cat": binary("torch.cat([a, b], -1)"),
    "pad": elementwise("F.pad(x, [1, 2], value=0)"),
    "gather": elementwise("torch.gather(x, 1, i)", x=X, i=indices(ROWS, WIDTH, below=WIDTH)),
}

ARITHMETIC = {
    "add": binary("a + b"),
    "add_scaled": binary("torch.add(a, b, alpha=0.1)"),
    "sub": binary("a - b"),
    "mul": binary("a * b"),
    "div": elementwise("a / b", a=X, b=POSITIVE),
    "floor_divide": elementwise("a // b", a=X, b=POSITIVE),
    "remainder": elementwise("a % b", a=X, b=POSITIVE),
    "fmod": elementwise("torch.fmod(a, b)", a=X, b=POSITIVE),
    "neg": elementwise("-x"),
    "maximum": binary("torch.maximum(a, b)"),
    "minimum": binary("torch.minimum(a, b)"),
    "clamp_min": elementwise("x.clamp(min=-1)"),
    "clamp_max": elementwise("x.clamp(max=1)"),
    "clamp": elementwise("x.clamp(-1, 1)"),
    "where": elementwise("torch.where(keep, a, b)", keep=f"{X} > 0", a=X, b=X),
    **{name: binary(f"torch.{name}(a, b)") for name in "eq ne lt le gt ge".split()},
    **{name: elementwise(f"torch.{name}(x)") for name in "ceil trunc round frac sign".split()},
    **{name: binary(f"torch.{name}(a, b)") for name in "copysign fmax fmin".split()},
    "trunc_divide": elementwise("torch.div(a, 3, rounding_mode='trunc')", a=BYTES),
    "bitwise_and": elementwise("((q >> 4) & 15) * scale", q=BYTES, scale=positive(WIDTH)),
    "bitwise_or": elementwise("a | b", a=BYTES, b=BYTES),
    "bitwise_xor": elementwise("a ^ b", a=BYTES, b=BYTES),
    "bitwise_not": elementwise("~a", a=BYTES),
    "bitwise_left_shift": elementwise("a << b", a=BYTES, b=COUNTS),
    "bitwise_right_shift": elementwise("a >> b", a=BYTES, b=COUNTS),
    **{
        name: elementwise(f"torch.{name}(a, b)", **MASKS)
        for name in "logical_and logical_or logical_xor".split()
    },
    "logical_not": elementwise("torch.logical_not(a)", a=f"{X} > 0"),
}

FUNCTIONS = {
    **{
        name: elementwise(f"torch.{name}(x)")
        for name in "abs floor relu exp expm1 sin cos tanh erf sigmoid".split()
    },
    **{
        name: elementwise(f"torch.{name}(x)", x=POSITIVE)
        for name in "reciprocal sqrt rsqrt log log1p".split()
    },
    **{name: elementwise(f"F.{name}(x)") for name in "gelu silu softplus".split()},
    "pow": elementwise("a ** b", a=POSITIVE, b=X),
    **{
        name: elementwise(f"torch.{name}(x)")
        for name in "exp2 tan atan sinh cosh asinh erfc i0".split()
    },
    **{
        name: elementwise(f"torch.{name}(x)", x=f"1.98 * ({POSITIVE} - 1)")
        for name in "asin acos atanh erfinv".split()
    },
    **{
        name: elementwise(f"torch.{name}(x)", x=f"4 * ({POSITIVE})")
        for name in "log2 log10 acosh lgamma digamma".split()
    },
    **{name: binary(f"torch.{name}(a, b)") for name in "atan2 hypot".split()},
    "i1": elementwise("torch.special.i1(x)"),
    "polygamma": elementwise("torch.polygamma(2, x)", x=POSITIVE),
    "zeta": elementwise("torch.special.zeta(s, q)", s=f"{POSITIVE} + 1", q=POSITIVE)._replace(
        dtypes=("f32",)
    ),
}

REDUCTIONS = {
    **{
        name: reduction(f"x.{name}(-1)")
        for name in "sum mean cumsum amax amin argmax argmin var".split()
    },
    "prod": reduction("x.prod(-1)", x=f"1 + {normal(16 * ROWS, 256)} / 64"),
    "norm": reduction("x.norm(dim=-1)"),
    "asum": reduction("asum(x, -1)")._replace(in_torch="x.abs().sum(-1)"),
    "iamax": reduction("iamax(x, -1)")._replace(in_torch="x.abs().argmax(-1)"),
    "softmax": norm("F.softmax(x, -1)"),
    "log_softmax": norm("F.log_softmax(x, -1)"),
    "logsumexp": norm("torch.logsumexp(x, -1)"),
    "layer_norm": norm("F.layer_norm(x, [4096])"),
    "rms_norm": norm("F.rms_norm(x, [4096], eps=1e-6)"),
}

LINEAR_ALGEBRA = {
    "matmul": Workload(Kind.PRODUCT, "a @ b", FACTORS),
    "gemm": Workload(
        Kind.PRODUCT,
        "gemm(a, b, c, alpha=0.5, beta=2)",
        {**FACTORS, "c": normal(1024, 1024)},
        in_torch="torch.addmm(c, a, b, alpha=0.5, beta=2)",
    ),
    "scaled_mm": Workload(
        Kind.PRODUCT,
        "scaled_mm(a, b, sa, sb, out_dtype=bf16, swizzled=False)",
        {
            **dict.fromkeys("ab", f"{normal(1024, 1024)}.to(float8_e4m3fn)"),
            "sa": f"({positive(1024, 32)}).to(float8_e8m0fnu)",
            "sb": f"({positive(32, 1024)}).to(float8_e8m0fnu)",
        },
        dtypes=("bf16",),
        in_torch="(a * sa.repeat_interleave(32, 1)) @ (b * sb.repeat_interleave(32, 0))",
    ),
    "outer": elementwise("torch.outer(a, b)", a=normal(ROWS), b=normal(WIDTH)),
    "solve_triangular": Workload(
        Kind.PRODUCT,
        "torch.linalg.solve_triangular(a, b, upper=True)",
        {"a": f"eye(256) + triu({normal(256, 256)}) / 64", "b": normal(256, 256)},
    ),
    "attention": Workload(
        Kind.PRODUCT,
        "F.scaled_dot_product_attention(q, k, v)",
        dict.fromkeys("qkv", normal(1, 8, 1024, 64)),
    ),
}

Z = f"randn([{ROWS}, 1024], dtype=complex64)"
PARTS, COLUMNS = normal(ROWS, 1024), indices(512, below=1024)
TRANSFORMS = "fft ifft rfft irfft".split()


def of_complex(formula: str, kind: Kind = Kind.ELEMENTWISE, **operands: str) -> Workload:
    """The operands a and b are complex, unless they are given."""
    names = [name for name in "ab" if re.search(rf"\b{name}\b", formula)]
    return Workload(kind, formula, {**dict.fromkeys(names, Z), **operands}, dtypes=("f32",))


def transform(name: str) -> Workload:
    is_of_reals = name.startswith(("rfft", "ihfft"))
    size = ", n=1024" if name in ("irfft", "hfft") else ", s=[1024, 1024]" * ("irfft" in name)
    return of_complex(f"torch.fft.{name}(a{size})", Kind.PRODUCT, a=PARTS if is_of_reals else Z)


COMPLEX = {
    "view_as_complex": of_complex("-torch.view_as_complex(x)", x=normal(ROWS, 1024, 2)),
    "view_as_real": of_complex("-torch.view_as_real(a)"),
    "complex": of_complex("torch.complex(a, b)", a=PARTS, b=PARTS),
    "polar": of_complex("torch.polar(a, b)", a=positive(ROWS, 1024), b=PARTS),
    "conj": of_complex("torch.conj_physical(a)"),
    "angle": of_complex("torch.angle(a)"),
    "complex_cast": of_complex("a.to(torch.complex64)", a=PARTS),
    "complex_sign": of_complex("torch.sgn(a)"),
    "complex_where": of_complex("torch.where(keep, a, b)", keep=f"{PARTS} > 0"),
    "complex_cat": of_complex("torch.cat([a, b], -1)"),
    "complex_pad": of_complex("F.pad(a, [1, 2], value=0)"),
    "complex_gather": of_complex("torch.gather(a, 1, i)", i=indices(ROWS, 1024, below=1024)),
    "complex_flip": of_complex("torch.flip(a, [1])"),
    "complex_roll": of_complex("torch.roll(a, 512, 1)"),
    "complex_repeat": of_complex("a.repeat(2, 1)"),
    "complex_index_select": of_complex("torch.index_select(a, 1, i)", i=COLUMNS),
    "complex_index": of_complex("a[:, i]", i=COLUMNS),
    "complex_outer": of_complex("torch.outer(a[0], b[0])"),
    "complex_norm": of_complex("a.norm(dim=-1)", Kind.REDUCTION),
    "complex_matmul": of_complex("a @ b", Kind.PRODUCT),
    "complex_einsum": of_complex("torch.einsum('ik,jk->ij', a, b)", Kind.PRODUCT),
    **{
        f"complex_{name}": of_complex(f"torch.{name}(a, b)")
        for name in "eq ne add sub mul div pow".split()
    },
    **{
        f"complex_{name}": of_complex(f"a.{name}(-1)", Kind.REDUCTION)
        for name in "sum mean cumsum".split()
    },
    **{
        f"complex_{name}": of_complex(f"torch.{name}(a)")
        for name in """neg abs reciprocal sqrt rsqrt exp expm1 log log1p log2 log10 sin cos tan sinh
            cosh tanh""".split()
    },
    **{name + rank: transform(name + rank) for name in TRANSFORMS for rank in ("", "2", "n")},
    **{name: transform(name) for name in ("hfft", "ihfft")},
    "fft_c2c": of_complex("torch._fft_c2c(a, [1], 0, True)", Kind.PRODUCT),
    "fft_r2c": of_complex("torch._fft_r2c(a, [1], 0, True)", Kind.PRODUCT, a=PARTS),
    "fft_c2r": of_complex("torch._fft_c2r(a[:, :513], [1], 2, 1024)", Kind.PRODUCT),
}

WORKLOADS = {
    name: workload._replace(needs=name)
    for family in (INPUTS_AND_VIEWS, ARITHMETIC, FUNCTIONS, REDUCTIONS, LINEAR_ALGEBRA, COMPLEX)
    for name, workload in family.items()
}
