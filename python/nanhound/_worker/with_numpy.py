"""NumPy."""

from __future__ import annotations

import functools
import sys
from typing import Any

import numpy as np

from .calls import Array, Call, Function, Layout, Number
from .framework import NARROW_FLOATS, SPELLINGS, WIDER_THAN_F32, Framework
from .numpy_composites import numpy_composites, pad_widths

_SAME_NAMES = "floor_divide remainder fmod abs floor reciprocal sqrt maximum minimum where"
_FUNCTIONS = """
    exp expm1 log log1p sin cos tanh exp2 log2 log10 tan hypot sinh cosh ceil trunc copysign fmax
    fmin bitwise_and bitwise_or bitwise_xor bitwise_not logical_and logical_or logical_xor
    logical_not
"""

# How it says that no loop has the dtype, and a refusal that its manual states.
_LACKING = ("not supported for the input types", "Integers to negative integer powers")


def _add(a: Array, b: Array, alpha: Number | None = None) -> Array:
    if alpha is not None:
        raise NotImplementedError("NumPy's add has no alpha")
    return np.add(a, b)


def _cast(x: Array, dtype: Any, saturate: bool = False) -> Array:
    if saturate:
        raise NotImplementedError("NumPy has no cast that saturates")
    return np.asarray(x).astype(dtype)


def _clamp(x: Array, min: Array = None, max: Array = None) -> Array:
    return np.clip(x, min, max)


def _matmul(a: Array, b: Array, out: Any = None) -> Array:
    if out is not None and not np.can_cast(a.dtype, out):
        raise NotImplementedError("NumPy's matmul would narrow its operands to that dtype")
    return np.matmul(a, b, dtype=out)


def _cumsum(x: Array, dim: int, dtype: Any = None) -> Array:
    return np.cumsum(x, dim, dtype).reshape(np.shape(x))


def sign_of_numbers(function: Function) -> Function:
    def sign(x: Array) -> Array:
        if np.asarray(x != x).any() or x.dtype == bool:
            raise NotImplementedError("only PyTorch's sign takes a bool, or gives 0 for a NaN")
        return function(x)

    return sign


def _i0(x: Array) -> Array:
    """It is written in NumPy's own ops, each of which would round to a half type."""
    if x.dtype.itemsize < 4:
        raise NotImplementedError("NumPy has no kernel for i0 in a half type")
    return np.i0(x)


def cat_parts(tensors: list[Array]) -> list[Array]:
    """Only PyTorch lets an empty vector go with any shape."""
    return [part for part in tensors if part.shape != (0,)] or tensors


def _gather(x: Array, dim: int, index: Array) -> Array:
    read = [slice(None if axis == dim % x.ndim else size) for axis, size in enumerate(index.shape)]
    return np.take_along_axis(x[tuple(read)], index, dim)


def _reduction(function: Function) -> Function:
    def reduce(x: Array, dim: Any = None, keepdim: bool = False, **options: Any) -> Array:
        if "correction" in options:
            options["ddof"] = options.pop("correction")
        return function(x, axis=dim if np.ndim(x) else None, keepdims=keepdim, **options)

    return reduce


def _ops() -> dict[str, Function]:
    ops = {name: getattr(np, name) for name in f"{_SAME_NAMES} {_FUNCTIONS}".split()}
    for name in ("sum", "mean", "prod", "amax", "amin", "argmax", "argmin"):
        ops[name] = _reduction(getattr(np, name))
    for name in ("asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh"):
        ops[name] = getattr(np, f"arc{name[1:]}")
    if vector_norm := getattr(np.linalg, "vector_norm", None):  # from NumPy 2.0
        ops["norm"] = ops["vector_norm"] = _reduction(vector_norm)
        ops["asum"] = _reduction(functools.partial(vector_norm, ord=1))
    return ops | {
        "clone": np.copy,
        "cast": _cast,
        "bitcast": lambda x, dtype: np.asarray(x).view(dtype),
        "cat": lambda tensors, dim=0: np.concatenate(
            cat_parts(tensors), dim, dtype=np.result_type(*tensors)
        ),
        "pad": lambda x, pad, value: np.pad(x, pad_widths(x.ndim, pad), constant_values=value),
        "gather": _gather,
        "add": _add,
        "sub": np.subtract,
        "mul": np.multiply,
        "div": np.divide,
        "neg": np.negative,
        "clamp": _clamp,
        "eq": np.equal,
        "ne": np.not_equal,
        "lt": np.less,
        "le": np.less_equal,
        "gt": np.greater,
        "ge": np.greater_equal,
        "pow": np.power,
        "round": np.round,
        "sign": sign_of_numbers(np.sign),
        "bitwise_left_shift": np.left_shift,
        "bitwise_right_shift": np.right_shift,
        "i0": _i0,
        "cumsum": _cumsum,
        "matmul": _matmul,
        "outer": np.outer,
        "var": _reduction(functools.partial(np.var, ddof=1)),
        "std": _reduction(functools.partial(np.std, ddof=1)),
    }


def _wide_scalars(call: Call) -> list[int]:
    """The 0-d operands that the reference keeps in f32. NumPy does not narrow them either."""
    if call.name not in ("add", "sub", "mul", "div") or call.result.dtype not in ("f16", "bf16"):
        return []
    return [
        k
        for k, it in enumerate(call.operands)
        if isinstance(it.value, Layout) and not it.value.shape and it.value.dtype != it.promoted
    ]


def _round_to_odd(wide: Array) -> Array:
    """In f32. An odd last bit stands for all that was lost, so later rounding sees no false tie."""
    near = wide.astype(np.float32)
    back = near.astype(wide.dtype)
    other = np.nextafter(near, np.where(wide > back, np.float32("inf"), np.float32("-inf")))
    is_even = (near.view(np.int32) & 1) == 0
    return np.where((back != wide) & np.isfinite(near) & is_even, other, near)


class NumPy(Framework):
    """bf16, fp8 and fp4 are ml_dtypes', and are there only if something else has imported that."""

    name = "NumPy"

    def __init__(self) -> None:
        self.version = f"NumPy {np.__version__}"
        self.ops = _ops() | numpy_composites()
        self.dtypes = {}
        for name, spelling in SPELLINGS.items():
            if (
                name == "bool"
                or hasattr(np, spelling)
                or hasattr(sys.modules.get("ml_dtypes"), spelling)
            ):
                self.dtypes[name] = np.dtype(spelling)
        np.seterr(all="ignore")

    def view(self, memory: Any, layout: Layout) -> Array:
        if layout.dtype not in self.dtypes:
            raise NotImplementedError(f"NumPy has {layout.dtype} only after `import ml_dtypes`")
        dtype = self.dtypes[layout.dtype]
        if 0 in layout.shape:
            return np.empty(layout.shape, dtype)
        strides = [stride * dtype.itemsize for stride in layout.strides]
        return np.ndarray(layout.shape, dtype, memory, layout.origin * dtype.itemsize, strides)

    def convert(self, value: Array | Number, dtype: str) -> Array:
        array = np.asarray(value)
        if dtype in NARROW_FLOATS and array.dtype.name in map(SPELLINGS.get, WIDER_THAN_F32):
            array = _round_to_odd(array)
        return array.astype(self.dtypes[dtype], copy=False)

    def as_array(self, result: object) -> Array:
        return np.asarray(result)

    def store(self, memory: Any, layout: Layout, array: Array) -> None:
        NumPy.view(self, memory, layout)[...] = array

    def lacks(self, error: BaseException) -> bool:
        return any(phrase in str(error) for phrase in _LACKING) or super().lacks(error)

    def run_op(self, call: Call, operands: list[Array]) -> tuple[Array, str]:
        """What is judged is the op on operands that have been promoted as the reference's are."""
        promoted = self.promote(call, operands)
        scalars = _wide_scalars(call)
        if scalars:
            sources = [operands[k] if k in scalars else it for k, it in enumerate(promoted)]
            promoted = [self.convert(source, "f32") for source in sources]
        result = self.as_array(self.apply(call, promoted))
        if scalars or (call.name == "clamp" and call.operands[0].promoted != call.result.dtype):
            result = self.as_array(self.convert(result, call.result.dtype))
        if all(ours is theirs for ours, theirs in zip(promoted, operands)):
            return result, ""
        difference = self.own_promotion(call, operands, result)
        return result, difference and f"{self.name}'s rules, by which it {difference}"

    def own_promotion(self, call: Call, operands: list[Array], result: Array) -> str:
        try:
            own = self.as_array(self.apply(call, operands))
        except Exception:
            return "refuses these operands until they are cast"
        if own.dtype != result.dtype:
            return f"gives {self.dtype_name(own)}, and not {self.dtype_name(result)}"
        is_same = (own == result) | ((own != own) & (result != result))
        return "" if is_same.all() else "computes in another dtype, and gives other values"


def load(device: str) -> Framework:
    return NumPy()
