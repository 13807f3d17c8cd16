"""dot_general and conv_general_dilated, with their dimensions put in PyTorch's order."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .calls import DTYPE, Call, Rule, Term, Texts, ints, is_inexact, permuted
from .windows import padded


def _as_matrices(text: str, term: Term, batch: list[int], *groups: Sequence[int]) -> str:
    """The batch, if there is one, and each group of dimensions become one dimension each."""
    parts = [batch, *groups] if batch else groups
    sizes = [math.prod(term.shape[dim] for dim in it) for it in parts]
    return f"{permuted(text, (dim for it in parts for dim in it))}.reshape({sizes})"


def _dot_general(call: Call) -> Texts:
    a, b = call.terms
    (a_summed, b_summed), (a_batch, b_batch) = (
        map(ints, it) for it in call.params["dimension_numbers"]
    )
    rows = [it for it in range(len(a.shape)) if it not in a_summed + a_batch]
    columns = [it for it in range(len(b.shape)) if it not in b_summed + b_batch]
    left, right = str(a), str(b)
    if a.aval.dtype != b.aval.dtype or not is_inexact(a.aval.dtype):
        left, right = call.converted(a), call.converted(b)
    left = _as_matrices(left, a, a_batch, rows, a_summed)
    right = _as_matrices(right, b, b_batch, b_summed, columns)
    return f"matmul({left}, {right}, out={DTYPE}).reshape({call.shape})"


def _convolution(call: Call) -> Texts:
    x, w = call.terms
    x_order, w_order, result_order = map(ints, call.params["dimension_numbers"])
    shape, rank = [x.shape[it] for it in x_order], len(x_order) - 2
    if not 1 <= rank <= 3:
        return ""
    image, groups = permuted(call.converted(x), x_order), int(call.params["feature_group_count"])
    if (parts := int(call.params["batch_group_count"])) > 1:
        # Each part of the batch meets its own filters, as a group of channels does.
        groups, split = parts, [parts, shape[0] // parts, *shape[1:]]
        shape = [shape[0] // parts, parts * shape[1], *shape[2:]]
        image = f"{image}.reshape({split}).transpose(0, 1).reshape({shape})"
    ends = [ints(it) for it in call.params["padding"]]
    gaps = [it - 1 for it in call.ints("lhs_dilation")]
    padding = [low for low, _ in ends]
    if any(gaps) or any(low != high or low < 0 for low, high in ends):
        config = [(0, 0, 0)] * 2 + [(low, high, gap) for (low, high), gap in zip(ends, gaps)]
        image, padding = padded(image, shape, config), [0] * rank
    text = (
        f"conv{rank}d({image}, {permuted(call.converted(w), w_order)}, "
        f"stride={call.ints('window_strides')}, padding={padding}, "
        f"dilation={call.ints('rhs_dilation')}, groups={groups})"
    )
    return permuted(text, map(result_order.index, range(rank + 2)))


RULES: dict[str, Rule] = {"dot_general": _dot_general, "conv_general_dilated": _convolution}
