"""The text of each primitive in the case language."""

from __future__ import annotations

import functools
import itertools

from ..values import CAST
from . import indexing, products, windows
from .calls import DTYPE, Call, Rule, Texts, along, ints, is_inexact, listed, permuted

# The case language has these under the same names.
_AS_THEY_ARE = """
    add sub neg abs sqrt rsqrt square floor ceil exp exp2 expm1 log log1p sin cos tan asin acos atan
    atan2 sinh cosh tanh asinh acosh atanh erf erfc lgamma digamma zeta eq ne lt le gt ge
    complex conj real imag
"""

_RENAMED = {
    **{it: it for it in _AS_THEY_ARE.split()},
    **{it: f"bitwise_{it}" for it in ("and", "or", "xor", "not")},
    "add_any": "add",
    "erf_inv": "erfinv",
    "is_finite": "isfinite",
    "max": "maximum",
    "min": "minimum",
    "rem": "fmod",
    "shift_left": "bitwise_left_shift",
}

# Each has the field {x} for its input, and {dims}.
_REDUCTIONS = {
    "reduce_sum": "sum({x}, {dims}, dtype={{dtype}})",
    "reduce_max": "amax({x}, {dims})",
    "reduce_min": "amin({x}, {dims})",
    "argmax": "argmax({x}, {dims[0]}).to({{dtype}})",
    "argmin": "argmin({x}, {dims[0]}).to({{dtype}})",
}

_SCANS = {
    "cumsum": "cumsum({x}, {dim}, dtype={{dtype}})",
    "cumprod": "cumprod({x}, {dim}, dtype={{dtype}})",
    "cumlogsumexp": "logcumsumexp({x}, {dim})",
}

# By the bits of the exponent and of the fraction.
_FORMATS = {(8, 7): "bfloat16", (5, 10): "float16", (8, 23): "float32", (11, 52): "float64"}
_TRANSFORMS = {"FFT": "fftn", "IFFT": "ifftn", "RFFT": "rfftn", "IRFFT": "irfftn"}


def _logistic(call: Call) -> Texts:
    """XLA rounds each of its steps to a half dtype."""
    return "1 / (1 + exp(-{0}))" if call.results[0].dtype.itemsize == 2 else "sigmoid({0})"


def _reduction(text: str, call: Call) -> Texts:
    return text.format(x=call.terms[0], dims=call.ints("axes")) if call.params["axes"] else "{0}"


def _flat_reduction(text: str, call: Call) -> Texts:
    """For an op that takes one dimension, which is the last in `text`."""
    [x], dims = call.terms, call.ints("axes")
    kept = [it for it in range(len(x.shape)) if it not in dims]
    return f"{permuted(x, kept + dims)}.flatten({len(kept)}).{text}" if dims else "{0}"


def _truth_reduction(name: str, call: Call) -> Texts:
    return _flat_reduction(f"{name}(-1)", call) if call.results[0].dtype.name == "bool" else ""


def _scan(text: str, call: Call) -> Texts:
    dim = int(call.params["axis"])
    flip = f".flip([{dim}])" if call.params["reverse"] else ""
    return text.format(x="{0}" + flip, dim=dim) + flip


def _power(exponent: int) -> str:
    """By squaring, as JAX defines it. Each of those products may round."""
    if exponent == 1:
        return "{0}"
    return f"square({_power(exponent // 2)})" + (" * {0}" if exponent % 2 else "")


def _integer_pow(call: Call) -> Texts:
    exponent = int(call.params["y"])
    if exponent == 0:
        return "ones_like({0})"
    return _power(exponent) if exponent > 0 else f"reciprocal({_power(-exponent)})"


def _sign(call: Call) -> Texts:
    """JAX keeps a NaN, for which the case language gives 0."""
    return "where(isnan({0}), {0}, sgn({0}))" if is_inexact(call.results[0].dtype) else "sign({0})"


def _round(call: Call) -> Texts:
    if call.params["rounding_method"].name == "TO_NEAREST_EVEN":
        return "round({0})"
    return "where(abs(frac({0})) == 0.5, trunc({0}) + sign({0}), round({0}))"


def _shift_right(sign: str, call: Call) -> Texts:
    """The primitive says whether the sign is kept, where the case language goes by the dtype."""
    dtype = f"{sign}{8 * call.results[0].dtype.itemsize}"
    if dtype == call.results[0].dtype.name:
        return "{0} >> {1}"
    return f"({{0}}.view({dtype}) >> {{1}}.view({dtype})).view({DTYPE})"


def _reduce_precision(call: Call) -> Texts:
    dtype = _FORMATS.get((call.params["exponent_bits"], call.params["mantissa_bits"]))
    if dtype == call.results[0].dtype.name:
        return "{0}"
    return f"{{0}}.to({dtype}).to({DTYPE})" if dtype else ""


def _select_n(call: Call) -> Texts:
    which, *cases = call.terms
    if which.aval.dtype.name == "bool" and len(cases) == 2:
        return "where({0}, {2}, {1})"
    text = str(cases[0])
    for index, case in enumerate(cases[1:], 1):
        text = f"where({which} == {index}, {case}, {text})"
    return text


def _broadcast_in_dim(call: Call) -> Texts:
    sizes = dict(zip(call.ints("broadcast_dimensions"), call.terms[0].shape))
    shape = [sizes.get(it, 1) for it in range(len(call.shape))]
    order = sorted(range(len(sizes)), key=list(sizes).__getitem__)
    text = f"{permuted(call.terms[0], order)}.reshape({shape})"
    return text if shape == call.shape else f"{text}.expand({call.shape})"


def _reshape(call: Call) -> Texts:
    return f"{permuted(call.terms[0], call.params['dimensions'] or ())}.reshape({call.shape})"


def _slice(call: Call) -> Texts:
    steps = ints(call.params["strides"] or [1] * len(call.shape))
    ranges = zip(call.ints("start_indices"), call.ints("limit_indices"), steps)
    return "{0}" + (listed(f"{a}:{b}:{step}" for a, b, step in ranges) if steps else "")


def _split(call: Call) -> Texts:
    sizes, dim = call.ints("sizes"), int(call.params["axis"])
    starts = itertools.accumulate(sizes, initial=0)
    return [f"{{0}}.narrow({dim}, {start}, {size})" for start, size in zip(starts, sizes)]


def _iota(call: Call) -> Texts:
    dim = int(call.params["dimension"])
    steps = along(f"arange({call.shape[dim]}).to({DTYPE})", dim, len(call.shape))
    return f"{steps}.expand({call.shape})"


def _sort(call: Call) -> Texts:
    """Several keys are sorted one at a time from the last, which needs each sort to be stable."""
    dim, keys = int(call.params["dimension"]), call.terms[: call.params["num_keys"]]
    if len(call.terms) == 1:
        return f"sort({{0}}, dim={dim})[0]"
    is_stable = bool(call.params["is_stable"]) or len(keys) > 1
    order = f"argsort({keys[-1]}, dim={dim}, stable={is_stable})"
    for key in reversed(keys[:-1]):
        by_key = f"argsort(gather({key}, {dim}, {{name}}), dim={dim}, stable=True)"
        order += f"; {{name}} = gather({{name}}, {dim}, {by_key})"
    others = [f"{order}; {{name}} = gather({it}, {dim}, {{name}})" for it in call.terms[1:]]
    return [f"sort({{0}}, dim={dim})[0]", *others]


def _top_k(call: Call) -> Texts:
    both = f"topk({{0}}, {int(call.params['k'])}, {int(call.params.get('axis', -1))})"
    return [f"{both}[0]", f"{both}[1].to({DTYPE})"]


def _fft(call: Call) -> Texts:
    sizes, name = call.ints("fft_lengths"), _TRANSFORMS[call.params["fft_type"].name]
    return f"torch.fft.{name}({{0}}, s={sizes}, dim={list(range(-len(sizes), 0))})"


_RULES: dict[str, Rule] = {
    **{name: functools.partial(_reduction, it) for name, it in _REDUCTIONS.items()},
    **{name: functools.partial(_scan, it) for name, it in _SCANS.items()},
    "reduce_prod": functools.partial(_flat_reduction, "prod(-1, dtype={dtype})"),
    "reduce_and": functools.partial(_truth_reduction, "all"),
    "reduce_or": functools.partial(_truth_reduction, "any"),
    "mul": lambda call: " * ".join(map(call.converted, call.terms)),
    "div": lambda it: "{0} / {1}" if is_inexact(it.results[0].dtype) else "trunc_divide({0}, {1})",
    "pow": lambda call: "pow({0}, {1})",
    "integer_pow": _integer_pow,
    "logistic": _logistic,
    "clamp": lambda call: "minimum(maximum({1}, {0}), {2})",
    "sign": _sign,
    "round": _round,
    "shift_right_arithmetic": functools.partial(_shift_right, "int"),
    "shift_right_logical": functools.partial(_shift_right, "uint"),
    "convert_element_type": lambda it: "{0}" if it.converted(it.terms[0]) == "{0}" else CAST,
    "bitcast_convert_type": lambda it: f"{{0}}.flatten().view({DTYPE}).reshape({it.shape})",
    "reduce_precision": _reduce_precision,
    "select_n": _select_n,
    "broadcast_in_dim": _broadcast_in_dim,
    "reshape": _reshape,
    "squeeze": lambda call: f"{{0}}.reshape({call.shape})",
    "transpose": lambda call: permuted(call.terms[0], call.params["permutation"]),
    "rev": lambda call: f"{{0}}.flip({call.ints('dimensions')})",
    "tile": lambda call: f"{{0}}.repeat({call.ints('reps')})",
    "slice": _slice,
    "split": _split,
    "concatenate": lambda call: f"cat({listed(call.terms)}, {int(call.params['dimension'])})",
    "stack": lambda call: f"stack({listed(call.terms)}, {int(call.params['axis'])})",
    "unstack": lambda call: [
        f"{{0}}.select({int(call.params['axis'])}, {it})" for it in range(len(call.results))
    ],
    "iota": _iota,
    **dict.fromkeys(("empty", "empty2"), lambda call: f"empty({call.shape}, {DTYPE})"),
    "sort": _sort,
    "top_k": _top_k,
    "fft": _fft,
    **indexing.RULES,
    **products.RULES,
    **windows.RULES,
}


def texts_of(name: str, call: Call) -> list[str]:
    """One for each result, or none if nanhound lacks the primitive in this form."""
    if name in _RENAMED:
        return [f"{_RENAMED[name]}({', '.join(map(str, call.terms))})"]
    texts = _RULES[name](call) if name in _RULES else ""
    return list(filter(None, [texts])) if isinstance(texts, str) else texts
