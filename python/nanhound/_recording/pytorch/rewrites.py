"""Ops of ATen that PyTorch has no good decomposition of, in ones that the recorder takes.

Each gets the op and its arguments by name, and runs under the recorder.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Callable

import torch
from torch._decomp import decomposition_table
from torch.overrides import enable_reentrant_dispatch

from . import ctc
from .memory import Tensor
from .statements import FUSED_ATTENTIONS, UPSAMPLINGS, Op, name_of

Named = dict[str, Any]
aten = torch.ops.aten


def update_of_statistics(it: Named) -> list[tuple[Tensor, Tensor]]:
    """Each running statistic of a batch norm, with its next value."""
    if not it.get("training") or it.get("running_mean") is None or it["input"].numel() == 0:
        return []
    x, rate = it["input"], it["momentum" if "momentum" in it else "exponential_average_factor"]
    wide = x.to(torch.promote_types(x.dtype, it["running_mean"].dtype))
    dims = [0, *range(2, x.ndim)]
    pairs = (it["running_mean"], wide.mean(dims)), (it["running_var"], wide.var(dims))
    return [(old, old * (1 - rate) + new * rate) for old, new in pairs]


def _batch_norm(op: Op, it: Named) -> Any:
    """Its decomposition would update the running statistics a second time."""
    unchanged = dict.fromkeys(("running_mean", "running_var")) if it["training"] else {}
    return decomposition_table[op](*(it | unchanged).values())


def _gradients(function: Callable[..., Tensor], upstream: Tensor, *inputs: Tensor) -> Any:
    """By autograd, which is otherwise off where a mode is called."""
    with enable_reentrant_dispatch(), torch.enable_grad(), torch._C.DisableTorchFunction():
        leaves = [it.detach().requires_grad_() for it in inputs]
        return torch.autograd.grad(function(*leaves), leaves, upstream.detach())


def _attention_backward(op: Op, it: Named) -> tuple[Tensor, ...]:
    """As fused kernels do it. They take the sum of each row from the rounded result."""
    q, out, upstream = it["query"], it["out"], it.get("grad_out", it.get("grad_out_"))
    copies = q.shape[-3] // it["key"].shape[-3]
    k, v = (x.repeat_interleave(copies, -3) if copies > 1 else x for x in (it["key"], it["value"]))
    scale = q.shape[-1] ** -0.5 if it["scale"] is None else it["scale"]
    scores = q @ k.mT * scale
    if (bias := it.get("attn_mask", it.get("attn_bias"))) is not None:
        scores = scores + bias.to(q.dtype)
    if it["is_causal"]:
        rows, columns = (torch.arange(n, device=q.device) for n in scores.shape[-2:])
        scores = torch.where(columns <= rows[:, None], scores, -math.inf)
    is_safe = bias is not None and hasattr(aten, "_safe_softmax")  # from PyTorch 2.5
    weights = aten._safe_softmax(scores, -1) if is_safe else scores.softmax(-1)
    slopes = weights * (upstream @ v.mT - (upstream * out).sum(-1, keepdim=True))
    of_keys = slopes.mT @ q * scale, weights.mT @ upstream
    shared = (x.unflatten(-3, (-1, copies)).sum(-3) if copies > 1 else x for x in of_keys)
    return slopes @ k * scale, *shared, slopes


def _softmax_backward(op: Op, it: Named) -> Tensor:
    """Fused attention takes each row's sum from its rounded result, and so errs by a rounding of a
    usual term, however the terms cancel. The difference of two equal steps is such an error."""
    upstream, weights, dim = it["grad_output"], it["output"], it["dim"]
    usual = upstream.abs().mean(dim, keepdim=True)
    terms = upstream * weights
    return terms - weights * (terms.sum(dim, keepdim=True) + (usual * 1.1 - usual * 1.1))


def _forward_of(op: Op) -> Op:
    return getattr(aten, name_of(op).partition("_backward")[0])


def _transposed(
    upstream: Tensor, sizes: Sequence[int], forward: Callable[[Tensor, int], Tensor]
) -> Tensor:
    """The gradient of an op that is linear, and treats each of its last axes alone. `forward` does
    that for one of them, and so turns the identity into that axis's matrix."""
    total = upstream.to(torch.promote_types(upstream.dtype, torch.float32))
    for axis, size in enumerate(sizes):
        identity = torch.eye(size, dtype=total.dtype, device=total.device)
        rows = identity.reshape(size, 1, *_only(axis, sizes, 1))
        matrix = forward(rows, axis).reshape(size, -1)
        dim = axis - len(sizes)
        total = (total.movedim(dim, -1) @ matrix.T).movedim(-1, dim)
    return total


def _only(axis: int, values: Sequence[Any], other: Any) -> list[Any]:
    return [value if i == axis else other for i, value in enumerate(values)]


def _upsample_backward(op: Op, it: Named) -> Tensor:
    scales = [value for name, value in it.items() if name.startswith("scales")]
    corners = [it["align_corners"]] if "align_corners" in it else []

    def forward(x: Tensor, axis: int) -> Tensor:
        own_scales = _only(axis, scales, None if scales[axis] is None else 1.0)
        return _forward_of(op).default(x, _only(axis, it["output_size"], 1), *corners, *own_scales)

    return _transposed(it["grad_output"], it["input_size"][2:], forward)


def _pad_backward(op: Op, it: Named) -> Tensor:
    """Padding the places themselves tells where each element came from."""
    x, rank = it["self"], len(it["padding"]) // 2
    with torch._C._DisableTorchDispatch():
        places = torch.arange(math.prod(x.shape[-rank:]), dtype=torch.float64, device=x.device)
        sources = _forward_of(op)(places.reshape(1, *x.shape[-rank:]), it["padding"]).long()
    zeros = torch.zeros_like(x).flatten(-rank)
    return zeros.index_add(-1, sources.flatten(), it["grad_output"].flatten(-rank))


def _shrink_backward(op: Op, it: Named) -> Tensor:
    upstream, x, limit = it.values()
    return torch.where(x.abs() <= limit, 0, upstream)


def _avg_pool3d_backward(op: Op, it: Named) -> Tensor:
    kernel, padding = ((list(it[name]) * 3)[:3] for name in ("kernel_size", "padding"))
    strides = (list(it["stride"] or kernel) * 3)[:3]

    def forward(x: Tensor, axis: int) -> Tensor:
        window = _only(axis, kernel, 1), _only(axis, strides, 1), _only(axis, padding, 0)
        divisor = it["divisor_override"] and (it["divisor_override"] if axis == 0 else 1)
        return aten.avg_pool3d(x, *window, it["ceil_mode"], it["count_include_pad"], divisor)

    return _transposed(it["grad_output"], it["self"].shape[-3:], forward)


def _adaptive_avg_pool3d_backward(op: Op, it: Named) -> Tensor:
    """Within each plane, and then across them."""
    upstream, (depth, height, width) = it["grad_output"], it["self"].shape[-3:]
    planes = upstream.flatten(0, -3)
    planes = aten._adaptive_avg_pool2d_backward(
        planes, planes.new_zeros(len(planes), height, width)
    )
    stacks = planes.reshape(-1, upstream.shape[-3], height * width)
    return aten._adaptive_avg_pool2d_backward(
        stacks, stacks.new_zeros(len(stacks), depth, height * width)
    )


def _rank_in_name(op: Op) -> int:
    return 3 if "3d" in name_of(op) else 2


def _adaptive_max_pool(op: Op, it: Named) -> tuple[Tensor, Tensor]:
    """A short window repeats its last element."""
    x, rank = it["self"], _rank_in_name(op)
    places = torch.zeros(1, 1, dtype=torch.int64, device=x.device)  # by window and term
    for size, count in zip(x.shape[-rank:], it["output_size"]):
        ends = [(i * size // count, -(-(i + 1) * size // count)) for i in range(count)]
        longest = max(end - start for start, end in ends)
        own = [[min(start + j, end - 1) for j in range(longest)] for start, end in ends]
        places = places[:, None, :, None] * size + torch.tensor(own, device=x.device)[:, None]
        places = places.flatten(2).flatten(0, 1)
    values, chosen = x.flatten(-rank)[..., places].max(-1)
    starts = torch.arange(len(places), device=x.device) * places.shape[1]
    return values, places.flatten()[starts + chosen]


def _max_pool_backward(op: Op, it: Named) -> Tensor:
    rank = _rank_in_name(op)
    zeros = torch.zeros_like(it["self"]).flatten(-rank)
    return zeros.scatter_add(-1, it["indices"].flatten(-rank), it["grad_output"].flatten(-rank))


def _nll_loss_backward(op: Op, it: Named) -> Any:
    """By a comparison, since a scatter into all the scores is slow to judge."""
    x, labels = it["self"], it["target"]
    if x.ndim != 2 or it["weight"] is not None:
        return decomposition_table[op](*it.values())
    slopes = -it["grad_output"] / it["total_weight"] if it["reduction"] == 1 else -it["grad_output"]
    columns = torch.where(labels == it["ignore_index"], -1, labels)[:, None]
    return torch.where(torch.arange(x.shape[1], device=x.device) == columns, slopes[..., None], 0)


def _multi_margin_loss_backward(op: Op, it: Named) -> Any:
    loss = decomposition_table[aten.multi_margin_loss.default]
    settings = [it[name] for name in ("target", "p", "margin", "weight", "reduction")]
    return _gradients(lambda x: loss(x, *settings), it["grad_output"], it["self"])


def _label_pairs(it: Named) -> tuple[Tensor, Tensor]:
    """By row, label and other class: the margin, and how often the row lists such a pair. Its
    labels end at the first negative one."""
    x, labels = torch.atleast_2d(it["self"], it["target"])
    classes = torch.arange(x.shape[1], device=x.device)
    is_listed = (labels < 0).cumsum(1) == 0
    counts = ((labels[..., None] == classes) & is_listed[..., None]).sum(1)
    return 1 - x[..., None] + x[:, None, :], counts[..., None] * (counts == 0)[:, None, :]


def _multilabel_margin_loss(op: Op, it: Named) -> Tensor:
    margins, counts = _label_pairs(it)
    losses = (margins.relu() * counts).sum((1, 2)) / margins.shape[1]
    return (losses, losses.mean(), losses.sum())[it["reduction"]]


def _multilabel_margin_loss_backward(op: Op, it: Named) -> Tensor:
    margins, counts = _label_pairs(it)
    pairs = (margins > 0) * counts
    divisor = margins.shape[1] * (len(margins) if it["reduction"] == 1 else 1)
    return (pairs.sum(1) - pairs.sum(2)) * (it["grad_output"].reshape(-1, 1) / divisor)


def _distance_backward(x: Tensor, y: Tensor, p: float, upstream: Tensor) -> Any:
    def distances(x: Tensor) -> Tensor:
        return torch.linalg.vector_norm(x[..., None, :] - y[..., None, :, :], p, -1)

    return _gradients(distances, upstream, x) if p else torch.zeros_like(x)


def _pdist_backward(op: Op, it: Named) -> Any:
    x = it["self"]
    pairs = [(i, j) for i in range(len(x)) for j in range(i + 1, len(x))]
    first, second = torch.tensor(pairs, dtype=torch.int64, device=x.device).reshape(-1, 2).T
    if not it["p"]:
        return torch.zeros_like(x)
    return _gradients(
        lambda x: torch.linalg.vector_norm(x[first] - x[second], it["p"], -1), it["grad"], x
    )


def _bag_rows(it: Named, upstream: Tensor) -> tuple[Tensor, Tensor]:
    """For each index, its bag and the gradient of that."""
    places = torch.arange(len(it["indices"]), device=upstream.device)
    if "offsets" in it:
        bags = (places[:, None] >= it["offsets"][1 : len(upstream)]).sum(1)
    else:
        bags = it["offset2bag"][places]
    return bags, upstream[bags]


def _embedding_bag_backward(op: Op, it: Named) -> Any:
    upstream, mode = it["grad"], ("sum", "mean", "max")[it["mode"]]
    if it.get("sparse") or it["scale_grad_by_freq"]:
        return NotImplemented
    if mode == "max":
        zeros = upstream.new_zeros(it["num_weights"], upstream.shape[1])
        kept = torch.where(it["bag_size"][: len(upstream), None] > 0, upstream, 0)
        return zeros.scatter_add(0, it["maximum_indices"].long().clamp(min=0), kept)
    bags, rows = _bag_rows(it, upstream)
    if mode == "mean":
        rows = rows / it["bag_size"][bags, None].clamp(min=1)
    if it["per_sample_weights"] is not None:
        rows = rows * it["per_sample_weights"][:, None]
    return aten.embedding_dense_backward(
        rows, it["indices"], it["num_weights"], it["padding_idx"], False
    )


def _sample_weights_backward(op: Op, it: Named) -> Tensor:
    products = (_bag_rows(it, it["grad"])[1] * it["weight"][it["indices"]]).sum(1)
    return torch.where(it["indices"] == it["padding_idx"], 0, products)


def _trilinear(op: Op, it: Named) -> Tensor:
    factors = []
    for k in "123":
        factor = it[f"i{k}"]
        for dim in sorted(it[f"expand{k}"]):
            factor = factor.unsqueeze(dim)
        factors.append(factor)
    return (factors[0] * factors[1] * factors[2]).sum(it["sumdim"])


def _weight_norm_backward(op: Op, it: Named) -> Any:
    dims = [dim for dim in range(it["saved_v"].ndim) if dim != it["dim"]]
    return _gradients(
        lambda v, g: v * (g / torch.linalg.vector_norm(v, 2, dims, keepdim=True)),
        it["grad_w"],
        it["saved_v"],
        it["saved_g"],
    )


def _median(op: Op, it: Named) -> Any:
    x = it["self"] if "dim" in it else it["self"].flatten()
    dim = it.get("dim", 0)
    if x.numel() == 0 or x.ndim == 0 or x.isnan().any():
        return NotImplemented
    place = it.get("k", (x.shape[dim] + 1) // 2) - 1
    return tuple(part.select(dim, place) for part in x.sort(dim))


def _running_extreme(op: Op, it: Named) -> Any:
    """Of equal terms the last counts."""
    if it["self"].numel() == 0 or it["self"].ndim == 0:
        return NotImplemented
    x = it["self"].movedim(it["dim"], -1)
    places = torch.arange(x.shape[-1], device=x.device)
    earlier = (places[:, None] - places).clamp(min=0)
    values, steps_back = (torch.max if "max" in name_of(op) else torch.min)(x[..., earlier], -1)
    return values.movedim(-1, it["dim"]), (places - steps_back).movedim(-1, it["dim"])


def _logspace(op: Op, it: Named) -> Tensor:
    """Its decomposition works in f64, and its kernels do not."""
    dtype = torch.promote_types(it["dtype"] or torch.get_default_dtype(), torch.float32)
    shares = torch.arange(it["steps"], dtype=dtype, device=it["device"]) / max(it["steps"] - 1, 1)
    return it["base"] ** (it["start"] * (1 - shares) + it["end"] * shares)


def _searchsorted(op: Op, it: Named) -> Any:
    if it["sorter"] is not None:
        return NotImplemented
    ordered, x = it["sorted_sequence"], it["self"]
    x = x[..., None] if torch.is_tensor(x) else x
    ordered = ordered[..., None, :] if ordered.ndim > 1 else ordered
    return (ordered <= x if it["right"] or it["side"] == "right" else ordered < x).sum(-1)


def _scatter_into_view(op: Op, it: Named) -> Tensor:
    """The op's name says which view."""
    whole, source, *settings = it.values()
    view = getattr(aten, name_of(op).partition("_scatter")[0])
    if view is aten.as_strided and (whole.storage_offset() or not whole.is_contiguous()):
        return NotImplemented
    copy = whole.clone()
    view(copy, *settings).copy_(source)
    return copy


def _put(op: Op, it: Named) -> Tensor:
    places = [it["index"].flatten()]
    return it["self"].flatten().index_put(places, it["source"].flatten(), it["accumulate"])


def _renormalised_rows(op: Op, it: Named) -> Tensor:
    weight = it["self"]
    norms = torch.linalg.vector_norm(weight, it["norm_type"], 1, keepdim=True)
    rows = torch.arange(len(weight), device=weight.device)
    is_read = (rows[:, None] == it["indices"].flatten()).any(1, keepdim=True)
    shorter = weight * (it["max_norm"] / (norms + 1e-7))
    return torch.where(is_read & (norms > it["max_norm"]), shorter, weight)


def _each_of_lists(op: Op, it: Named) -> Any:
    """The _foreach ops, which optimisers use."""
    name = name_of(op).partition(".")[0].removeprefix("_foreach_")
    function = torch.linalg.vector_norm if name == "norm" else getattr(aten, name, None)
    if function is None or torch.is_tensor(it.get("scalars")):
        return NotImplemented
    keywords = [argument.name for argument in op._schema.arguments if argument.kwarg_only]
    count = len(next(value for value in it.values() if isinstance(value, list)))
    results = []
    for i in range(count):
        own = {key: value[i] if isinstance(value, list) else value for key, value in it.items()}
        settings = {key: own.pop(key) for key in keywords}
        if name in ("addcmul", "addcdiv"):
            settings["value"] = own.popitem()[1]
        if name == "norm":
            settings["dtype"] = own.pop("dtype", None)
        results.append(function(*own.values(), **settings))
    return results


_REWRITES: dict[str, Callable[[Op, Named], Any]] = {
    **{f"_scaled_dot_product_{it}_backward": _attention_backward for it in FUSED_ATTENTIONS},
    **{f"{it}_backward": _upsample_backward for it in UPSAMPLINGS},
    **{
        f"{kind}_pad{rank}d_backward": _pad_backward
        for kind in ("reflection", "replication")
        for rank in "123"
    },
    "hardshrink_backward": _shrink_backward,
    "softshrink_backward": _shrink_backward,
    "native_batch_norm": _batch_norm,
    "_softmax_backward_data": _softmax_backward,
    "avg_pool3d_backward": _avg_pool3d_backward,
    "_adaptive_avg_pool3d_backward": _adaptive_avg_pool3d_backward,
    "adaptive_max_pool2d": _adaptive_max_pool,
    "adaptive_max_pool3d": _adaptive_max_pool,
    "adaptive_max_pool2d_backward": _max_pool_backward,
    "adaptive_max_pool3d_backward": _max_pool_backward,
    "max_pool3d_with_indices_backward": _max_pool_backward,
    "nll_loss_backward": _nll_loss_backward,
    "multi_margin_loss_backward": _multi_margin_loss_backward,
    "multilabel_margin_loss_forward": _multilabel_margin_loss,
    "multilabel_margin_loss_backward": _multilabel_margin_loss_backward,
    "_cdist_backward": lambda op, it: _distance_backward(it["x1"], it["x2"], it["p"], it["grad"]),
    "_pdist_backward": _pdist_backward,
    "_embedding_bag_backward": _embedding_bag_backward,
    "_embedding_bag_dense_backward": _embedding_bag_backward,
    "_embedding_bag_per_sample_weights_backward": _sample_weights_backward,
    "_trilinear": _trilinear,
    "_weight_norm_interface_backward": _weight_norm_backward,
    "_ctc_loss": ctc.loss,
    "_ctc_loss_backward": ctc.gradient,
    "addbmm": lambda op, it: torch.addmm(
        it["self"],
        it["batch1"].movedim(0, 1).flatten(1),
        it["batch2"].flatten(0, 1),
        beta=it["beta"],
        alpha=it["alpha"],
    ),
    "logspace": _logspace,
    "searchsorted": _searchsorted,
    "diagonal_scatter": _scatter_into_view,
    "as_strided_scatter": _scatter_into_view,
    "put": _put,
    "embedding_renorm": _renormalised_rows,
    "median": _median,
    "nanmedian": _median,
    "kthvalue": _median,
    "cummax": _running_extreme,
    "cummin": _running_extreme,
}


def rewrite_of(op: Op) -> Callable[[Op, Named], Any] | None:
    name = name_of(op).partition(".")[0]
    if op.namespace != "aten":
        return None
    return _each_of_lists if name.startswith("_foreach_") else _REWRITES.get(name)
