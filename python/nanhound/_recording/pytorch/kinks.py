"""At a kink or a tie any subgradient is right. Autograd picks one by comparing, so each such
comparison gets a second form, which is open where its two sides are equal. Only a gradient may need
these forms."""

from __future__ import annotations

import re
from typing import Any, Callable

from ..values import Value
from .memory import Tensor
from .statements import Op, Writer, name_of

_OPEN = {
    **dict.fromkeys(("gt", "ge"), "either({self} > {other}, {self} >= {other})"),
    **dict.fromkeys(("lt", "le"), "either({self} < {other}, {self} <= {other})"),
    **dict.fromkeys(("sign", "sgn"), "where(either({self} > 0, {self} >= 0), 1, -1).to({dtype})"),
}

# These give half of the gradient to each side of a tie.
_OF_TWO = re.compile(r"(Maximum|Minimum)Backward")
# These share it among all the terms that equal the result.
_OF_MANY = re.compile(r"(Amax|Amin)Backward|(Max|Min)Backward1")
# These send it to the one position that the forward pass gave.
_BY_POSITION = re.compile(r"(Max|Min)Backward0")

# Fused attention finds its weights again for the backward pass, from new scores and the rounded
# logarithm of their total. So a whole row may be off by a few roundings of its largest score, which
# the difference of two equal steps gives.
_LARGEST = "amax({self}, {dim}, True).float() * 4.4"
_FOUND_AGAIN = f"(softmax({{self}}, {{dim}}) * exp({_LARGEST} - {_LARGEST})).to({{dtype}})"

_UNLESS_TIED = "either({is_best} & (sum({is_best}, {dims}, True) == 1), {is_best})"


def _unless_tied(is_best: str) -> str:
    return _UNLESS_TIED.replace("{is_best}", f"({is_best})")


def open_form(
    op: Op, fields: dict[str, Any], node: str, read: Callable[[Any], Any]
) -> tuple[str, list[Value]] | None:
    """`node` names the node of autograd that makes the call, and is empty in the forward pass."""
    name = name_of(op).partition(".")[0]
    first: Tensor = fields.get("self")
    writer = Writer(read)
    if not hasattr(first, "shape"):
        return None
    if name in _OPEN and first.is_floating_point():
        text = _OPEN[name] if node or (first.requires_grad and "other" in fields) else ""
    elif name in ("_softmax", "_safe_softmax") and first.element_size() < 8 and first.numel():
        text = _FOUND_AGAIN if fields.get("rows") is None else ""
    elif name == "threshold_backward":
        before = read(first)
        fields = fields | {"self": before.inputs[0] if before.op == "aten::relu" else before}
        text = "where(either({self} < {threshold}, {self} <= {threshold}), 0, {grad_output})"
    elif name == "eq" and _OF_TWO.match(node):
        text = "either({self} < {self}, {self} == {other})"
    elif name == "eq" and _OF_MANY.match(node) and hasattr(fields["other"], "shape"):
        fields = fields | {"dims": _reduced_dims(first, fields["other"])}
        text = _unless_tied("{self} == {other}") if fields["dims"] else ""
    elif name == "sum" and _OF_MANY.match(node) and not first.is_floating_point():
        text = "ones({shape}, {dtype})"
    elif name == "scatter" and _BY_POSITION.match(node) and first.ndim > 0:
        terms = _terms_behind(read(fields["index"]))
        fields = fields | {"terms": terms, "dims": [fields["dim"]]}
        best = ("amax" if node.startswith("Max") else "amin") + "({terms}, {dims}, True)"
        text = f"where({_unless_tied('{terms} == ' + best)}, {{src}}, 0)"
    else:
        text = ""
    return (writer.fill(text, fields), writer.inputs) if text else None


def _reduced_dims(a: Tensor, b: Tensor) -> list[int]:
    rank = max(a.ndim, b.ndim)
    shapes = ([1] * (rank - it.ndim) + list(it.shape) for it in (a, b))
    return [dim for dim, (m, n) in enumerate(zip(*shapes)) if m != n]


def _terms_behind(positions: Value) -> Value:
    while positions.dtype:  # up to the list of both results
        positions = positions.inputs[0]
    return positions.inputs[0]
