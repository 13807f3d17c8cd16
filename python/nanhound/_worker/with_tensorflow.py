"""TensorFlow's eager ops on the CPU. Its tensors have no strides, so each operand is a copy."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from .calls import Array, Call, Function, Layout, Number
from .framework import Framework
from .numpy_composites import pad_widths
from .tensorflow_composites import along, refuse, tensorflow_composites, to_numpy
from .tensorflow_images import tensorflow_images
from .with_numpy import NumPy, cat_parts, sign_of_numbers

_SAME_NAMES = """abs floor reciprocal sqrt maximum minimum rsqrt pow exp expm1 log log1p sin cos
    tanh erf ceil round tan asin acos atan atan2 sinh cosh asinh acosh atanh erfc erfinv lgamma"""

# How it says that no kernel has the dtype, or the rank; and a refusal that it shares with NumPy.
_LACKING = (
    "Could not find device for node",
    "is not in the list of allowed values",
    "Unhandled input dimensions",
    "Invalid dtype",
    "Integers to negative integer powers",
)


def _floor_divide(a: Array, b: Array) -> Array:
    """Of floats its manual defines floordiv as floor(a / b), which rounds before it floors."""
    refuse(tf.convert_to_tensor(a).dtype.is_floating, "exact floor division of floats")
    return tf.math.floordiv(a, b)


def _add(a: Array, b: Array, alpha: Number | None = None) -> Array:
    refuse(alpha is not None, "add with alpha")
    return tf.raw_ops.AddV2(x=a, y=b)


def _cast(x: Array, dtype: Any, saturate: bool = False) -> Array:
    refuse(saturate, "cast that saturates infinities")
    return tf.cast(x, dtype)


def _clamp(x: Array, min: Array = None, max: Array = None) -> Array:
    refuse(min is None or max is None, "clip_by_value with one bound")
    shapes = [np.shape(it) for it in (x, min, max)]
    refuse(np.broadcast_shapes(*shapes) != shapes[0], "clip_by_value that stretches its input")
    refuse(np.any(to_numpy(tf.greater(min, max))), "clip_by_value with min above max")
    return tf.clip_by_value(x, min, max)


def _matmul(a: Array, b: Array, out: Any = None) -> Array:
    refuse(a.ndim < 2 or b.ndim < 2, "matmul of vectors")
    refuse(out is not None and out != a.dtype, "matmul into another dtype")
    refuse(a.dtype != b.dtype, "matmul of two dtypes")
    return tf.linalg.matmul(a, b)


def _logical(function: Function) -> Function:
    def apply(*operands: Array) -> Array:
        refuse(operands[0].dtype != tf.bool, "logical ops on numbers")
        return function(*operands)

    return apply


def _shift(function: Function) -> Function:
    """Its manual leaves the result open for a count that is negative or past the width."""

    def shift(x: Array, count: Array) -> Array:
        counts = to_numpy(count)
        refuse(np.any((counts < 0) | (counts >= 8 * counts.itemsize)), "shift by such a count")
        return function(x, count)

    return shift


def _off_poles(x: Array) -> Array:
    """Those of the gamma function's kin, at which each framework has conventions of its own."""
    values = to_numpy(x).astype(np.float64)
    refuse(np.any((values <= 0) & (values == np.floor(values))), "stated value at such a pole")
    return x


def _reduction(function: Function) -> Function:
    """`dtype` needs no passing on: the operand has been converted to it."""

    def reduce(x: Array, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Array:
        return function(x, axis=dim if np.ndim(x) else None, keepdims=keepdim)

    return reduce


def _position(function: Function) -> Function:
    def find(x: Array, axis: int | None, keepdims: bool) -> Array:
        if axis is None:
            return tf.reshape(function(tf.reshape(x, [-1])), [1] * np.ndim(x) if keepdims else [])
        return tf.expand_dims(function(x, axis), axis) if keepdims else function(x, axis)

    return _reduction(find)


def _ops() -> dict[str, Function]:
    return {name: getattr(tf.math, name) for name in _SAME_NAMES.split()} | {
        "cast": _cast,
        "bitcast": lambda x, dtype: tf.bitcast(x, dtype),
        "cat": lambda tensors, dim=0: tf.concat(cat_parts(tensors), dim),
        "pad": lambda x, pad, value: tf.pad(x, pad_widths(x.ndim, pad), constant_values=value),
        "add": _add,
        "sub": tf.subtract,
        "mul": tf.multiply,
        "div": tf.truediv,
        "floor_divide": _floor_divide,
        "remainder": tf.math.floormod,
        "fmod": tf.truncatemod,
        "neg": tf.negative,
        "relu": tf.nn.relu,
        "clamp": _clamp,
        "where": tf.where,
        "eq": tf.equal,
        "ne": tf.not_equal,
        "lt": tf.less,
        "le": tf.less_equal,
        "gt": tf.greater,
        "ge": tf.greater_equal,
        "sigmoid": tf.sigmoid,
        "sign": sign_of_numbers(tf.sign),
        "trunc_divide": tf.truncatediv,
        "bitwise_and": tf.bitwise.bitwise_and,
        "bitwise_or": tf.bitwise.bitwise_or,
        "bitwise_xor": tf.bitwise.bitwise_xor,
        "bitwise_not": tf.bitwise.invert,
        "bitwise_left_shift": _shift(tf.bitwise.left_shift),
        "bitwise_right_shift": _shift(tf.bitwise.right_shift),
        "logical_and": _logical(tf.logical_and),
        "logical_or": _logical(tf.logical_or),
        "logical_xor": _logical(tf.math.logical_xor),
        "logical_not": _logical(tf.logical_not),
        "digamma": lambda x: tf.math.digamma(_off_poles(x)),
        "polygamma": lambda x, n: tf.math.polygamma(n, _off_poles(x)),
        "zeta": lambda s, q: tf.math.zeta(s, _off_poles(q)),
        "i0": tf.math.bessel_i0,
        "i1": tf.math.bessel_i1,
        "sum": _reduction(tf.reduce_sum),
        "mean": _reduction(tf.reduce_mean),
        "prod": _reduction(tf.reduce_prod),
        "norm": _reduction(tf.math.reduce_euclidean_norm),
        "amax": _reduction(tf.reduce_max),
        "amin": _reduction(tf.reduce_min),
        "argmax": _position(tf.argmax),
        "argmin": _position(tf.argmin),
        "logsumexp": _reduction(tf.reduce_logsumexp),
        "cumsum": along(tf.cumsum),
        "softmax": along(tf.nn.softmax),
        "log_softmax": along(tf.nn.log_softmax),
        "matmul": _matmul,
        "solve_triangular": lambda a, b, upper: tf.linalg.triangular_solve(a, b, lower=not upper),
        "silu": tf.nn.silu,
    }


def _has_dtype(dtype: Any) -> bool:
    try:
        tf.constant(np.zeros(1, dtype))
    except (TypeError, ValueError):
        return False
    return True


class TensorFlow(NumPy):
    """NumPy moves and converts the arrays, which keeps their subnormals."""

    name = "TensorFlow"

    def __init__(self) -> None:
        super().__init__()
        self.version = f"TensorFlow {tf.__version__}"
        self.ops = _ops() | tensorflow_composites() | tensorflow_images()
        self.dtypes = {name: it for name, it in self.dtypes.items() if _has_dtype(it)}
        self.on_cpu = tf.device("/CPU:0")
        self.on_cpu.__enter__()
        tf.add(1.0, 1.0)  # its runtime is slow to start, and that is no call's time

    def view(self, memory: Any, layout: Layout) -> Array:
        return tf.constant(super().view(memory, layout).copy())

    def convert(self, value: Array | Number, dtype: str) -> Array:
        if tf.is_tensor(value) and self.dtype_name(value) == dtype:
            return value
        return tf.constant(super().convert(to_numpy(value), dtype))

    def as_array(self, result: object) -> Array:
        return to_numpy(result)

    def own_promotion(self, call: Call, operands: list[Array], result: Array) -> str:
        """The call that would abort is in docs/findings.md."""
        is_negative = any(isinstance(it, int) and it < 0 for it in operands)
        if is_negative and any(tf.is_tensor(it) and it.dtype == tf.uint64 for it in operands):
            return "may abort the process until the negative number is cast"
        return super().own_promotion(call, operands, result)

    def lacks(self, error: BaseException) -> bool:
        return isinstance(error, (NotImplementedError, tf.errors.UnimplementedError)) or any(
            phrase in str(error) for phrase in _LACKING
        )


def load(device: str) -> Framework:
    return TensorFlow()
