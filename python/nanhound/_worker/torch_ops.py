"""PyTorch's function for each op, with the case language's parameters."""

from __future__ import annotations

import functools
from typing import Any

import torch
import torch.nn.functional as F

from .calls import Array, Function, Number
from .torch_scaled_mm import scaled_mm

_IN_TORCH = """
    clone add sub mul div floor_divide remainder fmod neg abs reciprocal sqrt maximum minimum relu
    clamp where eq ne lt le gt ge rsqrt pow exp expm1 log log1p sin cos tanh erf sigmoid cumsum
    floor outer softmax log_softmax cat gather
    ceil trunc round frac sign copysign fmax fmin bitwise_and bitwise_or bitwise_xor bitwise_not
    bitwise_left_shift bitwise_right_shift logical_and logical_or logical_xor logical_not exp2 log2
    log10 tan asin acos atan atan2 hypot sinh cosh asinh acosh atanh erfc erfinv lgamma digamma i0
    logaddexp logcumsumexp cumprod logit lerp addcmul addcdiv xlogy nan_to_num cosine_similarity
    pdist select_scatter slice_scatter index_select masked_scatter
    nonzero_static sort argsort topk scatter scatter_add scatter_reduce index_add repeat_interleave
    roll
"""

_IN_FUNCTIONAL = """
    gelu silu softplus softmin logsigmoid mish celu selu leaky_relu prelu hardtanh relu6 hardsigmoid
    hardswish softshrink hardshrink threshold glu normalize mse_loss
    l1_loss smooth_l1_loss huber_loss binary_cross_entropy_with_logits kl_div
    linear conv1d conv2d conv3d conv_transpose1d
    conv_transpose2d conv_transpose3d max_pool1d max_pool2d max_pool3d max_pool1d_with_indices
    max_pool2d_with_indices max_pool3d_with_indices avg_pool1d avg_pool2d avg_pool3d
    adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d interpolate grid_sample
    pixel_shuffle embedding embedding_bag one_hot
"""

_IN_ATEN = """
    elu convolution
    convolution_backward avg_pool2d_backward
    _adaptive_avg_pool2d_backward upsample_nearest2d upsample_bilinear2d grid_sampler_2d flip repeat
    tile reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d replication_pad2d
    replication_pad3d embedding_dense_backward
"""


def _cast(x: Array, dtype: torch.dtype, saturate: bool = False) -> Array:
    if saturate:
        raise NotImplementedError("PyTorch has no cast that saturates")
    return x.to(dtype)


def _reduction(function: Function) -> Function:
    """Not every op takes keepdim without dim, or goes without dim."""

    def reduce(x: Array, dim: Any = None, keepdim: bool = False, **options: Any) -> Array:
        if function is torch.mean:  # it may average before it narrows to the dtype
            x = x.to(options.pop("dtype", x.dtype))
        if dim is not None:
            return function(x, dim=dim, keepdim=keepdim, **options)
        if function is torch.logsumexp:
            options["dim"] = tuple(range(max(x.ndim, 1)))
        total = function(x, **options)
        return total.reshape([1] * x.ndim) if keepdim else total

    return reduce


def _matmul(a: Array, b: Array, out: torch.dtype | None = None) -> Array:
    if out not in (None, a.dtype) or b.dtype != a.dtype:
        raise NotImplementedError("torch.matmul gives its operands' dtype")
    return torch.matmul(a, b)


def _gemm(a: Array, b: Array, c: Array, alpha: Number, beta: Number) -> Array:
    function = {(2, 1): torch.addmv, (2, 2): torch.addmm, (3, 3): torch.baddbmm}.get(
        (a.ndim, b.ndim)
    )
    if not function or not a.dtype == b.dtype == c.dtype or a.shape[:-2] != b.shape[:-2]:
        raise NotImplementedError("PyTorch has no such form of addmv, addmm or baddbmm")
    return function(c, a, b, alpha=alpha, beta=beta)


def _attention(q: Array, k: Array, v: Array, mask: Array = None, **options: Any) -> Array:
    if mask is not None and mask.ndim < 2:
        mask = mask.reshape(1, mask.numel())
    return F.scaled_dot_product_attention(q, k, v, mask, **options)


def _aten(name: str) -> Function:
    """A schema wants a list where a call may have one number, and None where it has nothing."""
    op = getattr(torch.ops.aten, name)
    overload = op.vec if "vec" in op.overloads() else op.default

    def run(*operands: Array, **keywords: Any) -> Array:
        for it in overload._schema.arguments[len(operands) :]:
            if it.name not in keywords and not it.has_default_value():
                keywords[it.name] = None
            elif "List" in str(it.type) and isinstance(keywords.get(it.name), (int, float)):
                keywords[it.name] = [keywords[it.name]]
        return overload(*operands, **keywords)

    return run


def _of_like_parameters(norm: Function) -> Function:
    def run(x: Array, *positional: Array, **keywords: Any) -> Any:
        if len({it.dtype for it in (*positional, *keywords.values()) if torch.is_tensor(it)}) > 1:
            raise NotImplementedError("PyTorch takes a norm's parameters in one dtype")
        return norm(x, *positional, **keywords)

    return run


def _of_long_classes(loss: Function) -> Function:
    return lambda x, target, *positional, **how: loss(
        x, target if target.is_floating_point() else target.long(), *positional, **how
    )


def _with_own_statistics(function: Function) -> Function:
    """PyTorch updates the running statistics in place, and an op leaves its operands alone."""
    names = ("running_mean", "running_var")

    def run(x: Array, *positional: Array, **keywords: Any) -> Any:
        own = {name: it.clone() if name in names else it for name, it in keywords.items()}
        return function(x, *(it.clone() for it in positional), **own)

    return _of_like_parameters(run)


def _with_host_statistics(function: Function) -> Function:
    """A GPU gives a norm's statistics in f32, and gives the running ones where a CPU gives none."""

    def run(x: Array, *positional: Array, **keywords: Any) -> Any:
        result, *statistics = function(x, *positional, **keywords)
        if x.is_cuda:
            tensors = [it for it in (x, *positional, *keywords.values()) if torch.is_tensor(it)]
            dtype = functools.reduce(torch.promote_types, (it.dtype for it in tensors))
            count = None if keywords.get("training", True) else 0
            statistics = [it[:count].to(dtype) for it in statistics]
        return result, *statistics

    return run


def _inner_norm(name: str) -> Function:
    """It checks little. Its public callers give it dense tensors that have elements. It multiplies
    in an order of its own, which overflows and underflows for other values than the formula's."""

    def is_moderate(it: Array) -> bool:
        sizes = it.double().abs()
        return bool(((sizes == 0) | ((sizes > 2**-20) & (sizes < 2**20))).all())

    def dense(it: Any) -> Any:
        return it.contiguous() if torch.is_tensor(it) else it

    def run(*positional: Array, **keywords: Any) -> Any:
        tensors = [it for it in (*positional, *keywords.values()) if torch.is_tensor(it)]
        if len({it.dtype for it in tensors}) > 1 or not all(it.numel() for it in tensors):
            raise NotImplementedError(f"{name} is called only on elements of one dtype")
        if not all(map(is_moderate, tensors)):
            raise NotImplementedError(f"{name} is called only on sizes from 2^-20 to 2^20")
        if tensors[0].is_cuda and tensors[0].element_size() < 4 and "layer" in name:
            raise NotImplementedError(f"on a GPU, {name} takes its statistics in f32")
        return _aten(name)(*map(dense, positional), **{k: dense(it) for k, it in keywords.items()})

    return run


def _batch_norm(
    x: Array, running_mean: Array = None, running_var: Array = None, **options: Any
) -> Array:
    return F.batch_norm(x, running_mean, running_var, **options)


def _binary_cross_entropy(x: Array, target: Array, **options: Any) -> Array:
    """A CPU refuses such values with an error. A GPU asserts, which ends CUDA for the process."""
    if not all(((it >= 0) & (it <= 1)).all() for it in (x, target)):
        raise NotImplementedError("PyTorch takes only probabilities and targets from 0 to 1")
    return F.binary_cross_entropy(x, target, **options)


def _max_pool2d_backward(gradient: Array, x: Array, *positional: Array, **keywords: Any) -> Array:
    """A GPU looks for each place only in the windows that cover it, and a CPU takes any place."""
    backward = _aten("max_pool2d_with_indices_backward")
    if x.is_cuda:
        ones = torch.ones_like(gradient, dtype=torch.float32)
        if backward(ones, x.float(), *positional, **keywords).sum() != ones.numel():
            raise NotImplementedError("on a GPU, PyTorch takes only indices inside their windows")
    return backward(gradient, x, *positional, **keywords)


def _einsum(*operands: Array, equation: str, **named: Array) -> Array:
    """It sums a letter that the other operands only stretch along before it multiplies. That order
    is as good, and overflows for other values. So do those that opt_einsum would choose."""
    tensors = [*operands, *named.values()]
    sizes: dict[str, set[int]] = {}
    for term, tensor in zip(equation.replace(" ", "").partition("->")[0].split(","), tensors):
        before, _, after = term.partition("...")
        for letter, size in *zip(before, tensor.shape), *zip(after[::-1], tensor.shape[::-1]):
            sizes.setdefault(letter, set()).add(size)
    if tensors[0].is_floating_point() and any(len(it) > 1 for it in sizes.values()):
        raise NotImplementedError("PyTorch takes an einsum that stretches in another order")
    if not tensors[0].is_floating_point() and not all(it.numel() for it in tensors):
        raise NotImplementedError("PyTorch widens the integers of an einsum only if it has some")
    with torch.backends.opt_einsum.flags(enabled=False):
        return torch.einsum(equation, *tensors)


def _of_floats(function: Function) -> Function:
    """PyTorch writes it in other ops, whose first steps on integers wrap."""
    return lambda *tensors, **how: function(
        *(it if it.is_floating_point() else it.float() for it in tensors), **how
    )


def _index(x: Array, *indices: Array, dim: int = 0, **more: Array) -> Array:
    return torch.ops.aten.index(x, [None] * (dim % x.ndim) + [*indices, *more.values()])


def _index_put(
    x: Array, values: Array, *indices: Array, dim: int = 0, accumulate: bool = False, **more: Array
) -> Array:
    subscripts = [None] * (dim % x.ndim) + [*indices, *more.values()]
    return torch.ops.aten.index_put(x, subscripts, values, accumulate)


def torch_ops() -> dict[str, Function]:
    """An older PyTorch goes without the ops that it lacks."""
    ops = {name: getattr(torch, name) for name in _IN_TORCH.split() if hasattr(torch, name)}
    ops |= {name: getattr(F, name) for name in _IN_FUNCTIONAL.split()}
    ops |= {name: _aten(name) for name in _IN_ATEN.split()}
    for name in "native_group_norm", "native_group_norm_backward", "native_layer_norm_backward":
        ops[name] = _inner_norm(name)
    for name in (
        "sum",
        "mean",
        "prod",
        "amax",
        "amin",
        "argmax",
        "argmin",
        "var",
        "std",
        "logsumexp",
    ):
        ops[name] = _reduction(getattr(torch, name))
    if hasattr(F, "rms_norm"):  # from PyTorch 2.4
        ops["rms_norm"] = lambda x, **options: F.rms_norm(x, x.shape[-1:], **options)
    return (
        ops
        | {
            "cast": _cast,
            "softsign": _of_floats(F.softsign),
            "tanhshrink": _of_floats(F.tanhshrink),
            "pairwise_distance": _of_floats(F.pairwise_distance),
            "triplet_margin_loss": _of_floats(F.triplet_margin_loss),
            "bitcast": lambda x, dtype: x.view(dtype),
            "norm": _reduction(torch.linalg.vector_norm),
            "vector_norm": _reduction(torch.linalg.vector_norm),
            "asum": _reduction(functools.partial(torch.linalg.vector_norm, ord=1)),
            "matmul": _matmul,
            "gemm": _gemm,
            "scaled_mm": scaled_mm,
            "einsum": _einsum,
            "binary_cross_entropy": _binary_cross_entropy,
            "max_pool2d_with_indices_backward": _max_pool2d_backward,
            "solve_triangular": torch.linalg.solve_triangular,
            "pad": torch.constant_pad_nd,  # F.pad takes its value as a float
            "circular_pad": lambda x, padding: F.pad(x, padding, mode="circular"),
            "im2col": F.unfold,
            "col2im": F.fold,
            "take_along_dim": lambda x, indices, **dim: torch.take_along_dim(
                x, indices.long(), **dim
            ),
            "index": _index,
            "index_put": _index_put,
            "trunc_divide": functools.partial(torch.div, rounding_mode="trunc"),
            "polygamma": lambda x, n: torch.polygamma(int(n), x),
            "zeta": torch.special.zeta,
            "i1": torch.special.i1,
            "nll_loss": _of_long_classes(F.nll_loss),
            "cross_entropy": _of_long_classes(F.cross_entropy),
            "layer_norm": _of_like_parameters(
                lambda x, **options: F.layer_norm(x, x.shape[-1:], **options)
            ),
            "group_norm": _of_like_parameters(torch.group_norm),
            "batch_norm": _with_own_statistics(_batch_norm),
            "instance_norm": _with_own_statistics(F.instance_norm),
            "native_layer_norm": _of_like_parameters(
                _with_host_statistics(_aten("native_layer_norm"))
            ),
            "native_batch_norm": _with_own_statistics(
                _with_host_statistics(_aten("native_batch_norm"))
            ),
            # Its other mode expands the square, which its manual admits to be less accurate.
            "cdist": functools.partial(torch.cdist, compute_mode="donot_use_mm_for_euclid_dist"),
            "attention": _attention,
        }
    )
