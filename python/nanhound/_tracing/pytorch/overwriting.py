"""Decides whether the values that an op is about to overwrite are worth a copy.

Copying before every write in place would double an optimiser's work. Most writes can be shown, from
their operands' ranges, to make no NaN or Inf.
"""

from __future__ import annotations

import math
from typing import Any

import torch

from .memory import Extent, View
from .ops import Op

_SMALL_BYTES = 1 << 16
# No result of these is larger than the product of 1 + |x| over their arguments, once a divisor has
# been inverted. The fused optimisers are opaque, so a copy would add nothing.
_BOUNDED = frozenset(
    """add sub mul div lerp addcmul addcdiv neg abs sqrt relu clamp clamp_min clamp_max hardtanh
    maximum minimum sigmoid tanh silu copy masked_fill index_put _fused_adam _fused_adamw _fused_sgd
    _amp_foreach_non_finite_check_and_unscale""".split()
)
_DIVISORS = {"div": 1, "addcdiv": 2}  # by position among the arguments


def is_worth_copying(op: Op, target: View) -> bool:
    keeper = target.content.keeper
    if len(target.span()) <= _SMALL_BYTES or (keeper and keeper.ops):
        return True
    if op.is_source or op.schema.outs:
        return False
    stem = op.schema.stem
    # In f16 the root is often a value that underflows, and no range can rule that out.
    if target.dtype == "f16" or stem not in _BOUNDED:
        return True
    bound = 1.0
    for k, argument in enumerate(op.plain_arguments()):
        least, greatest = (0, 0) if k in op.schema.unread else _extent(argument)
        if stem == "sqrt" and least < 0:
            return True
        if k == _DIVISORS.get(stem):
            nearest = least if least > 0 else -greatest
            least = greatest = 1 / nearest if nearest > 0 else math.inf
        bound *= 1 + max(-least, greatest)
    return not bound < torch.finfo(target.torch_dtype).max


def _extent(argument: Any) -> Extent:
    if isinstance(argument, View) and argument.is_float:
        return argument.extent()
    return (argument, argument) if isinstance(argument, (int, float)) else (0, 0)
