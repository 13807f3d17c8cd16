"""Runs a formula in NumPy, where each step rounds to its dtype or keeps more, as drawn."""

from __future__ import annotations

from functools import partial, partialmethod
from typing import Any, Callable

import numpy as np
import right_functions as functions
import right_norms as norms
import right_softmax as softmaxes
import right_sums as sums
from right_choices import Choices
from right_data import DTYPES, F32
from right_formulas import evaluate
from right_losses import LOSSES
from right_products import product

NAMES = {dtype: name for name, dtype in DTYPES.items()}


class Value:
    """`data` may have more bits than `dtype`, which is None for truth values and indices."""

    def __init__(self, kernel: Kernel, data: np.ndarray, dtype: str | None) -> None:
        self.kernel, self.data, self.dtype = kernel, np.asarray(data), dtype

    def arithmetic(self, function: Callable, other: Any, swap: bool = False) -> Value:
        return self.kernel.arithmetic(function, *((other, self) if swap else (self, other)))

    __add__ = __radd__ = partialmethod(arithmetic, np.add)
    __mul__ = __rmul__ = partialmethod(arithmetic, np.multiply)
    __sub__ = partialmethod(arithmetic, np.subtract)
    __rsub__ = partialmethod(arithmetic, np.subtract, swap=True)
    __truediv__ = partialmethod(arithmetic, np.divide)

    def __neg__(self) -> Value:
        return Value(self.kernel, -self.data, self.dtype)

    def __gt__(self, other: Any) -> Value:
        return Value(self.kernel, self.kernel.read(self) > self.kernel.read(other), None)

    def __matmul__(self, other: Value) -> Value:
        return self.kernel.matmul(self, other)

    def __getitem__(self, index: slice) -> Value:
        return Value(self.kernel, self.data[index], self.dtype)

    def float(self) -> Value:
        return Value(self.kernel, self.data, "f32")

    @property
    def mT(self) -> Value:
        return Value(self.kernel, self.data.swapaxes(-1, -2), self.dtype)


def promoted(*operands: Any) -> str:
    dtypes = [it.dtype for it in operands if isinstance(it, Value) and it.dtype]
    return "f32" if "f32" in dtypes else dtypes[0]


class Kernel:
    """One implementation of every op."""

    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        self.format = np.dtype(choices.pick("arithmetic", ("float32",) * 11 + ("float64",)))

    def read(self, operand: Any) -> np.ndarray:
        if not isinstance(operand, Value):
            return self.format.type(np.float32(operand))
        return operand.data.astype(self.format, copy=False) if operand.dtype else operand.data

    def step(self, data: np.ndarray, dtype: str) -> Value:
        if DTYPES[dtype] != data.dtype:
            rounded = self.choices.pick("steps rounded", ("none", "all", "some"))
            if rounded == "all" or (rounded == "some" and self.choices.random.random() < 0.5):
                data = data.astype(DTYPES[dtype]).astype(self.format)
        return Value(self, data, dtype)

    def arithmetic(self, function: Callable, a: Any, b: Any) -> Value:
        dtype = promoted(a, b)
        if dtype == "f32" and function is np.multiply and self.choices.flag("fma"):
            return Value(self, self.read(a).astype(np.float64) * self.read(b), dtype)
        if function in (np.add, np.subtract):  # which take a product before it is rounded
            x, y = (it.data if isinstance(it, Value) else self.read(it) for it in (a, b))
            return self.step(function(x, y).astype(self.format, copy=False), dtype)
        return self.step(function(self.read(a), self.read(b)), dtype)

    def exact(self, function: Callable, *operands: Any) -> Value:
        return self.step(function(*map(self.read, operands)), promoted(*operands))

    def library(self, function: Callable, x: Value) -> Value:
        return self.step(functions.library(self.choices, function, self.read(x)), x.dtype)

    def composite(self, function: Callable, x: Value, dim: int = -1, **settings: Any) -> Value:
        assert dim == -1
        return self.step(function(self.choices, self.read(x), **settings), x.dtype)

    def reduce(
        self, function: Callable, x: Value, dim: int | None = None, keepdim: bool = False
    ) -> Value:
        terms = self.read(x).ravel() if dim is None else self.read(x).swapaxes(dim, -1)
        result = np.asarray(function(self.choices, terms))
        return self.step(result[..., None] if keepdim else result, x.dtype)

    def loss(self, function: Callable, x: Value, t: Value, reduction: str = "mean") -> Value:
        terms = function(self.choices, self.read(x), self.read(t))
        if reduction == "none":
            return self.step(terms, x.dtype)
        return self.reduce(REDUCTIONS[reduction], Value(self, terms, x.dtype))

    def argmax(self, x: Value, dim: int) -> Value:
        return Value(self, x.data.argmax(dim), None)

    def cast(self, x: Value, dtype: str) -> Value:
        return Value(self, x.data.astype(F32).astype(DTYPES[dtype]).astype(self.format), dtype)

    def matmul(self, a: Value, b: Value, out: str | None = None) -> Value:
        x, y = self.read(a), self.read(b)
        result = product(self.choices, np.atleast_2d(x), y[:, None] if y.ndim == 1 else y, a.dtype)
        shape = x.shape[:-1] + (y.shape[-1:] if y.ndim > 1 else ())
        return self.step(result.reshape(shape), out or a.dtype)

    def linear(self, x: Value, w: Value, bias: Value) -> Value:
        result = product(self.choices, self.read(x), self.read(w).T, x.dtype)
        return self.step(result + self.read(bias), x.dtype)

    def scaled_mm(self, a: Value, b: Value, rows: Value, columns: Value, out_dtype: str) -> Value:
        result = product(self.choices, self.read(a), self.read(b), a.dtype, longest_run=128)
        return self.step(result * self.read(rows) * self.read(columns), out_dtype)

    def attention(
        self,
        q: Value,
        k: Value,
        v: Value,
        mask: Value | None = None,
        scale: float | None = None,
        is_causal: bool = False,
    ) -> Value:
        kept = None if mask is None else self.read(mask)
        if is_causal:
            kept = np.tri(q.data.shape[-2], k.data.shape[-2], dtype=bool)
        result = softmaxes.attention(self.choices, *map(self.read, (q, k, v)), q.dtype, kept, scale)
        return self.step(result, q.dtype)


REDUCTIONS = {
    "sum": sums.total,
    "mean": sums.mean,
    "var": norms.var,
    "logsumexp": softmaxes.logsumexp,
    "norm": lambda choices, x: np.sqrt(sums.total(choices, x * x)),
    "amax": lambda choices, x: x.max(-1),
}
EXACT = {
    **{name: getattr(np, name) for name in "abs floor round sqrt maximum where".split()},
    "relu": lambda x: np.maximum(x, 0),
    "sign": lambda x: np.sign(np.nan_to_num(x)),
    "clamp": np.clip,
}
LIBRARY = {"erf": functions.erf, **{it: getattr(np, it) for it in "tanh sin cos log1p".split()}}
COMPOSITES = {
    **{name: getattr(functions, name) for name in "exp rsqrt sigmoid silu gelu softplus".split()},
    "cumsum": sums.running_totals,
    "softmax": softmaxes.softmax,
    "log_softmax": softmaxes.log_softmax,
    "layer_norm": norms.layer_norm,
    "rms_norm": norms.rms_norm,
}
OPS: dict[str, tuple[Callable, ...]] = {
    **{name: (Kernel.reduce, it) for name, it in REDUCTIONS.items()},
    **{name: (Kernel.exact, it) for name, it in EXACT.items()},
    **{name: (Kernel.library, it) for name, it in LIBRARY.items()},
    **{name: (Kernel.composite, it) for name, it in COMPOSITES.items()},
    **{it.__name__: (Kernel.loss, it) for it in LOSSES},
    **{
        it: (getattr(Kernel, it),) for it in "argmax cast matmul linear scaled_mm attention".split()
    },
}


def run(choices: Choices, formula: str, operands: dict[str, np.ndarray]) -> np.ndarray:
    kernel = Kernel(choices)
    names: dict[str, Any] = {name: name for name in DTYPES}
    for name, (method, *function) in OPS.items():
        if name in formula:
            names[name] = partial(method, kernel, *function)
    for name, array in operands.items():
        dtype = NAMES.get(array.dtype)
        names[name] = Value(kernel, array.astype(kernel.format) if dtype else array, dtype)
    result = evaluate(formula, names)
    return result.data.astype(F32).astype(DTYPES[result.dtype]) if result.dtype else result.data
