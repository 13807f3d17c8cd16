"""Calls that take or give complex numbers. In a call's memory those are pairs of real ones."""

from __future__ import annotations

import abc
import functools
import sys
from typing import Any

from .calls import Array, Call, Function, Layout
from .framework import Framework

_TRANSFORMS = [
    f"{kind}{rank}" for kind in ("fft", "ifft", "rfft", "irfft") for rank in ("", "2", "n")
] + ["hfft", "ihfft"]

# The framework's function for real numbers takes complex ones too.
_AS_FOR_REALS = """
    clone cast eq ne neg where cat pad gather add sub sum mean cumsum matmul norm abs mul div outer
    pow reciprocal sqrt exp expm1 log1p log log2 log10 sin cos tan sinh cosh tanh
"""


class ComplexSide(abc.ABC):
    """What a framework has for complex numbers."""

    ops: dict[str, Function]

    @abc.abstractmethod
    def join(self, pairs: Array) -> Array:
        """A view, where the framework allows one."""

    @abc.abstractmethod
    def split(self, array: Array) -> Array:
        """The pairs of a complex array."""

    @abc.abstractmethod
    def promoted(self, value: Array, part: str) -> Array:
        """An operand whose parts have the dtype in which the reference takes them."""


class _OfTorch(ComplexSide):
    def __init__(self, framework: Framework) -> None:
        torch = self.torch = sys.modules["torch"]
        self.framework = framework
        self.ops = {name: framework.ops[name] for name in _AS_FOR_REALS.split()}
        for name in "einsum rsqrt flip roll repeat index_select index".split():
            self.ops[name] = framework.ops[name]
        for name in "complex polar conj angle".split():
            self.ops[name] = getattr(torch, name)
        for name in ("_fft_c2c", "_fft_r2c", "_fft_c2r"):
            self.ops[name] = functools.partial(self.in_aten, getattr(torch, name))
        for name in _TRANSFORMS:
            self.ops[name] = functools.partial(self.transform, getattr(torch.fft, name))
        self.ops["sign"] = torch.sgn

    @staticmethod
    def transform(function: Function, x: Array, **options: Any) -> Array:
        if x.numel() == 0:
            raise NotImplementedError("MKL refuses to transform a tensor without elements")
        return function(x, **options)

    def in_aten(self, function: Function, x: Array, dim: Any, **options: Any) -> Array:
        """These check nothing, and read out of bounds for a negative dimension or a short input."""
        dims = [axis % x.ndim for axis in (dim if isinstance(dim, tuple) else (dim,))]
        if "last_dim_size" in options and options["last_dim_size"] // 2 + 1 != x.shape[dims[-1]]:
            raise NotImplementedError("_fft_c2r neither pads nor cuts its input")
        return self.transform(function, x, dim=dims, **options)

    def join(self, pairs: Array) -> Array:
        """PyTorch wants each pair aligned as a whole."""
        if pairs.storage_offset() % 2 or any(stride % 2 for stride in pairs.stride()[:-1]):
            pairs = pairs.clone(memory_format=self.torch.contiguous_format)
        return self.torch.view_as_complex(pairs)

    def split(self, array: Array) -> Array:
        return self.torch.view_as_real(array.resolve_conj())

    def promoted(self, value: Array, part: str) -> Array:
        """The reference has PyTorch's rules, but a function may want a tensor for a number."""
        return value if self.torch.is_tensor(value) else self.framework.convert(value, part)


class _OfNumPy(ComplexSide):
    def __init__(self, framework: Framework) -> None:
        np = self.np = sys.modules["numpy"]
        self.framework = framework
        self.ops = {it: framework.ops[it] for it in _AS_FOR_REALS.split() if it in framework.ops}
        self.ops |= {
            "conj": self.conj,
            "angle": self.angle,
            "flip": lambda x, dims: np.flip(x, dims),
            "roll": lambda x, shifts, dims=None: np.roll(x, shifts, dims),
            "index_select": lambda x, dim, index: np.take(x, index, dim),
        }
        if int(np.__version__.partition(".")[0]) >= 2:  # before, sign and c64 meant other things
            self.ops["sign"] = np.sign
            for name in _TRANSFORMS:
                self.ops[name] = functools.partial(self.transform, name)

    def conj(self, x: Array) -> Array:
        if x.dtype == bool:
            raise NotImplementedError("NumPy takes a bool for an i8 in conj")
        return self.np.conj(x)

    def angle(self, x: Array) -> Array:
        if not self.np.iscomplexobj(x):
            raise NotImplementedError("NumPy gives a real -0 the angle pi, and PyTorch 0")
        return self.np.angle(x)

    def transform(self, name: str, x: Array, dim: Any = None, **options: Any) -> Array:
        is_along_one = name.endswith("fft")
        if x.size == 0:
            raise NotImplementedError("NumPy refuses some transforms of an array without elements")
        if "s" in options:
            options["s"] = tuple(self.np.atleast_1d(options["s"]))
            if -1 in options["s"]:
                raise NotImplementedError("NumPy takes a size of -1 otherwise")
            dim = tuple(range(-len(options["s"]), 0)) if dim is None else dim
        if dim is not None and is_along_one:
            options["axis"] = dim
        elif dim is not None:
            options["axes"] = tuple(self.np.atleast_1d(dim))
        return getattr(self.np.fft, name)(x, **options)

    def join(self, pairs: Array) -> Array:
        dtype = self.np.result_type(pairs.dtype, self.np.complex64)
        return pairs.view(dtype)[..., 0] if pairs.size else self.np.empty(pairs.shape[:-1], dtype)

    def split(self, array: Array) -> Array:
        return self.np.stack((array.real, array.imag), -1)

    def promoted(self, value: Array, part: str) -> Array:
        is_complex = self.np.iscomplexobj(value)
        return self.framework.convert(value, COMPLEX_OF[part] if is_complex else part)


COMPLEX_OF = {"f32": "c64", "f64": "c128"}
_SIDES = {"PyTorch": _OfTorch, "NumPy": _OfNumPy}


@functools.cache
def _side_of(framework: Framework) -> ComplexSide | None:
    side = _SIDES.get(type(framework).__name__)
    return side(framework) if side else None


def complex_side(framework: Framework) -> ComplexSide:
    side = _side_of(framework)
    if not side:
        raise NotImplementedError("only the backends of PyTorch and NumPy take complex numbers")
    return side


def complex_functions(framework: Framework) -> list[str]:
    side = _side_of(framework)
    return list(side.ops) if side else []


def outward(layout: Layout) -> Layout:
    """With the dtype and the shape that the framework's array has."""
    if not layout.is_complex:
        return layout
    return layout._replace(dtype=COMPLEX_OF[layout.dtype], shape=layout.shape[:-1])


def array_in(memory: Any, layout: Layout, framework: Framework) -> Array:
    array = framework.view(memory, layout)
    return complex_side(framework).join(array) if layout.is_complex else array


def promoted(call: Call, framework: Framework, operands: list[Array]) -> list[Array]:
    """As Framework.promote, which would drop the imaginary parts."""
    side = complex_side(framework)
    return [side.promoted(value, it.promoted) for value, it in zip(operands, call.operands)]


def run_complex_op(call: Call, framework: Framework, operands: list[Array]) -> Array:
    """A cast converts a tensor by itself, and a fill or an exponent stays a number."""
    converted = promoted(call, framework, operands)
    for k, it in enumerate(call.operands):
        is_tensor = isinstance(it.value, Layout)
        if call.name == "cast" if is_tensor else k > 0 and call.name in ("pad", "pow"):
            converted[k] = operands[k]
    positional, keywords = framework.bind(call, converted)
    return complex_side(framework).ops[call.name](*positional, **keywords)
