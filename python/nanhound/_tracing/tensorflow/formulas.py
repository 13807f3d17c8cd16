"""TensorFlow's elementwise ops, sums and ops of rows in the case language, one element at a time.

calls.py has the ops that read blocks, and any other is opaque.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .. import feeds
from ..trace import Formula, Tensor
from .calls import CALLS

CONVERSION = "constant"  # the name given to making a tensor of a Python number
MOVERS = frozenset(
    """Identity StopGradient Reshape ExpandDims Squeeze Transpose BroadcastTo Tile Slice
    StridedSlice StridedSliceGrad ConcatV2 Pack Unpack Split SplitV GatherV2 GatherNd Pad PadV2
    MirrorPad ReverseV2 Roll MatrixBandPart TensorScatterUpdate""".split()
)
_SAME_NAMES = """Neg Abs Reciprocal Sqrt Rsqrt Relu Exp Expm1 Log Log1p Sin Cos Tanh Erf Sigmoid
    Floor Ceil Round Rint Tan Asin Acos Atan Sinh Cosh Asinh Acosh Erfc Erfinv Lgamma Digamma
    Softplus Relu6""".split()
_COMPOSITES = ("Elu", "Selu", "Softsign", "Xlogy", "LeakyRelu")
_ONE_STEP = {
    **{name: name.lower() + "({})" for name in _SAME_NAMES},
    "Cast": "{}",
    "Add": "{} + {}",
    "AddV2": "{} + {}",
    "Sub": "{} - {}",
    "Mul": "{} * {}",
    "Div": "{} / {}",
    "RealDiv": "{} / {}",
    "Pow": "{} ** {}",
    "Square": "{0} * {0}",
    "Atan2": "atan2({}, {})",
    "FloorMod": "{} % {}",
    "Zeta": "zeta({}, {})",
    "BesselI0": "i0({})",
    "BesselI1": "i1({})",
    "Maximum": "maximum({}, {})",
    "Minimum": "minimum({}, {})",
    "ClipByValue": "clamp({}, min={}, max={})",
}
_SEVERAL_STEPS = {
    "SquaredDifference": "({} - {}) ** 2",
    "Atanh": "log((1 + {0}) / (1 - {0})) / 2",  # nanhound's own would hide that 1 - x cancels
    "SqrtGrad": "0.5 * {1} / {0}",
    "RsqrtGrad": "-0.5 * {1} * {0} * {0} * {0}",
    "ReciprocalGrad": "-{1} * {0} * {0}",
    "TanhGrad": "{1} * (1 - {0} * {0})",
    "SigmoidGrad": "{1} * {0} * (1 - {0})",
}
_REDUCTIONS = {
    "Sum": "sum",
    "Mean": "mean",
    "Prod": "prod",
    "Max": "amax",
    "Min": "amin",
    "EuclideanNorm": "norm",
}
_OF_ROWS = {"Softmax": "softmax", "LogSoftmax": "log_softmax"}
_PRODUCTS = {
    "MatMul": ("transpose_a", "transpose_b"),
    "BatchMatMulV2": ("adj_x", "adj_y"),
    "BatchMatMulV3": ("adj_x", "adj_y"),
}


def formula_of(
    name: str, x: list[Any], attributes: dict[str, Any], shape: tuple[int, ...], index: int
) -> Formula | None:
    place = feeds.coordinates(index, shape)
    if name == CONVERSION:
        return Formula(f"tensor({attributes['value']!r}, f64)")
    if name == "BiasAdd" and "NCHW" not in str(attributes.get("data_format")):
        name = "Add"
    if name in _ONE_STEP:
        return feeds.elementwise(_ONE_STEP[name].format, x, place)
    if name in _SEVERAL_STEPS:
        return replace(feeds.elementwise(_SEVERAL_STEPS[name].format, x, place), is_wide=True)
    if name in _COMPOSITES:
        slope = [attributes.get("alpha", 0.2)] if name == "LeakyRelu" else []
        return feeds.mapped("leaky_relu" if slope else name.lower(), [*x, *slope], place)
    if name in CALLS:
        return CALLS[name](place, attributes, *x)
    if name == "AddN":
        return replace(feeds.elementwise(lambda *it: " + ".join(it), x, place), is_wide=True)
    if name == "SelectV2":
        return feeds.choice(x[0], x[1], x[2], place)
    if name in _REDUCTIONS:
        return _reduction(_REDUCTIONS[name], x[0], x[1], index)
    if name in _OF_ROWS:
        feed, position = feeds.row(x[0], [-1], index)
        return Formula(_OF_ROWS[name] + "({0}, 0)[{at}]", [feed], at=position)
    if name in _PRODUCTS:
        of_a, of_b = (bool(attributes.get(it)) for it in _PRODUCTS[name])
        return Formula("{0} @ {1}", feeds.factors(x[0], x[1], place, (of_a, of_b)))
    return None


def _reduction(function: str, x: Tensor, axes: Tensor, index: int) -> Formula | None:
    dims = [int(it) for it in axes.take(np.arange(np.prod(axes.shape, dtype=int)))]
    return Formula(function + "({0})", [feeds.reduced(x, dims, index)]) if dims else None
