"""TensorFlow's functions for the composite ops, with the case language's parameters.

tensorflow_images.py has those on images.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from .calls import Array, Function
from .numpy_composites import check_einsum, in_full_precision, pad_widths, scattered

_JOINS = {
    "sum": tf.tensor_scatter_nd_add,
    "amax": tf.tensor_scatter_nd_max,
    "amin": tf.tensor_scatter_nd_min,
}


def refuse(option: object, what: str) -> None:
    if option:
        raise NotImplementedError(f"TensorFlow has no {what}")


def to_numpy(value: Any) -> Array:
    """NumPy cannot take a 0-d bf16 tensor itself."""
    return np.asarray(value.numpy() if tf.is_tensor(value) else value)


def along(function: Function) -> Function:
    """`dtype` needs no passing on: the operand has been converted to it."""

    def apply(x: Array, dim: int, dtype: Any = None) -> Array:
        return function(x, axis=dim) if np.ndim(x) else function(tf.reshape(x, [1]), axis=0)[0]

    return apply


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, tuple) else [value]


def _has_nan(x: Array) -> bool:
    values = to_numpy(x)
    return bool((values != values).any())


def _with_defaults(function: Function, **defaults: Any) -> Function:
    def apply(x: Array, **options: Any) -> Array:
        for name, value in options.items():
            refuse(value != defaults[name], f"other {name} than {defaults[name]}")
        return function(x)

    return apply


def _leaky_relu(x: Array, negative_slope: float = 0.01) -> Array:
    is_rounded = float(np.float32(negative_slope)) != negative_slope
    refuse(x.dtype == tf.float64 and is_rounded, "slope in f64")
    return tf.nn.leaky_relu(x, negative_slope)


def _logsigmoid(x: Array) -> Array:
    refuse(x.dtype == tf.bfloat16, "log_sigmoid in bf16 that is other than x below -2.9")
    return tf.math.log_sigmoid(x)


def _xlogy(x: Array, y: Array) -> Array:
    refuse(_has_nan(y), "xlogy that gives NaN for 0 and NaN")
    return tf.math.xlogy(x, y)


def _spread(function: Function) -> Function:
    def spread(x: Array, dim: Any = None, correction: Any = 1, keepdim: bool = False) -> Array:
        refuse(correction != 0, "variance with a correction")
        return function(x, axis=dim if np.ndim(x) else None, keepdims=keepdim)

    return spread


def _vector_norm(x: Array, ord: float = 2, dim: Any = None, keepdim: bool = False) -> Array:
    """With two axes it would be a norm of matrices."""
    refuse(ord <= 0 or isinstance(dim, tuple) or np.ndim(x) == 0, "such norm of vectors")
    return tf.norm(x, ord, dim, keepdim)


def _batch_norm(
    x: Array, running_mean: Array = None, running_var: Array = None, **options: Any
) -> Array:
    """Its kernel takes an image with the channels last, and statistics and weights in f32."""
    refuse(0 in x.shape, "stated result for a batch without elements")
    given = (options.get("weight"), options.get("bias"), running_mean, running_var)
    scale, offset, mean, variance = (
        tf.fill(x.shape[1:2], usual) if it is None else tf.cast(tf.reshape(it, [-1]), tf.float32)
        for it, usual in zip(given, (1.0, 0.0, 0.0, 1.0))
    )
    image = tf.transpose(tf.reshape(x, [*x.shape[:2], 1, -1]), [0, 2, 3, 1])
    result = tf.raw_ops.FusedBatchNormV3(
        x=image,
        scale=scale,
        offset=offset,
        mean=mean,
        variance=variance,
        epsilon=options.get("eps", 1e-5),
        is_training=options.get("training", False),
    )
    return tf.reshape(tf.transpose(result.y, [0, 3, 1, 2]), x.shape)


def _reduced(losses: Array, reduction: str) -> Array:
    return {"none": tf.identity, "sum": tf.reduce_sum, "mean": tf.reduce_mean}[reduction](losses)


def _logistic_loss(
    x: Array, target: Array, weight: Array = None, reduction: str = "mean", pos_weight: Array = None
) -> Array:
    refuse(weight is not None, "weight for each loss")
    refuse(np.isinf(to_numpy(x)).any(), "NaN for an infinite logit, as PyTorch's formula gives")
    if pos_weight is None:
        return _reduced(tf.nn.sigmoid_cross_entropy_with_logits(target, x), reduction)
    return _reduced(tf.nn.weighted_cross_entropy_with_logits(target, x, pos_weight), reduction)


def _cross_entropy(
    x: Array, target: Array, weight: Array = None, reduction: str = "mean", **options: Any
) -> Array:
    refuse(weight is not None or options.get("label_smoothing"), "weights or smoothing in it")
    refuse(x.ndim != 2 or 0 in x.shape, "cross entropy but of a matrix with elements")
    if target.dtype.is_floating:
        return _reduced(tf.nn.softmax_cross_entropy_with_logits(target, x), reduction)
    refuse((to_numpy(target) == options.get("ignore_index", -100)).any(), "label to ignore")
    return _reduced(tf.nn.sparse_softmax_cross_entropy_with_logits(target, x), reduction)


def _einsum(*operands: Array, equation: str, **more: Array) -> Array:
    arrays = [np.asarray(to_numpy(it)) for it in (*operands, *more.values())]
    refuse(any(1 in it.shape for it in arrays), "einsum that stretches a named dimension")
    check_einsum(equation, arrays)
    return tf.einsum(equation, *operands, *more.values())


def _linear(x: Array, weight: Array, bias: Array = None) -> Array:
    refuse(bias is not None and (weight.ndim, bias.shape) != (2, weight.shape[:1]), "such bias")
    product = tf.tensordot(x, weight, [[-1], [-1]])
    return product if bias is None else product + bias


def _roll(x: Array, shifts: Any, dims: Any = ()) -> Array:
    if dims == ():
        return tf.reshape(tf.roll(tf.reshape(x, [-1]), listed(shifts), [0]), x.shape)
    return tf.roll(x, listed(shifts), listed(dims))


def _tile(x: Array, counts: Any) -> Array:
    counts = [1] * (x.ndim - len(listed(counts))) + listed(counts)
    return tf.tile(x[(None,) * (len(counts) - x.ndim)], tf.constant(counts, tf.int64))


def _index_select(x: Array, dim: int, index: Array) -> Array:
    refuse(x.ndim == 0, "axis in a scalar")
    return tf.gather(x, tf.reshape(index, [-1]), axis=dim)


def _stacked(x: Array, indices: tuple[Array, ...], dim: int) -> Array:
    """As gather_nd and its kin take them."""
    places = np.stack(np.broadcast_arrays(*map(to_numpy, indices)), -1)
    refuse(dim % x.ndim or (places < 0).any(), "index from the end, or after a whole dimension")
    refuse(0 in x.shape, "index into a tensor without elements")
    return tf.constant(places)


def _index(x: Array, *first: Array, dim: int = 0, **more: Array) -> Array:
    return tf.gather_nd(x, _stacked(x, (*first, *more.values()), dim))


def _index_put(
    x: Array, values: Array, *first: Array, dim: int = 0, accumulate: bool = False, **more: Array
) -> Array:
    indices = (*first, *more.values())
    places = _stacked(x, indices, dim)
    shape = [*places.shape[:-1], *x.shape[len(indices) :]]
    refuse(values.ndim > len(shape), "scatter of values with spare dimensions")
    write = tf.tensor_scatter_nd_add if accumulate else tf.tensor_scatter_nd_update
    return write(x, places[None], tf.broadcast_to(values, shape)[None])


def _scatter(write: Function) -> Function:
    def scatter(x: Array, dim: int, index: Array, src: Array) -> Array:
        places, read = scattered(x, dim, to_numpy(index))
        values = src[read] if np.ndim(src) else tf.fill(places[0].shape, src)
        return write(x, np.stack(places, -1), values)

    return scatter


def _scatter_reduce(x: Array, reduce: str, include_self: bool = True, **operands: Any) -> Array:
    refuse(reduce not in _JOINS or not include_self, "such scatter")
    return _scatter(_JOINS[reduce])(x, **operands)


def _index_add(x: Array, dim: int, index: Array, source: Array, alpha: Any = 1) -> Array:
    refuse(alpha != 1 or x.ndim == 0 or 0 in x.shape or dim % x.ndim, "such scatter")
    return tf.tensor_scatter_nd_add(x, tf.reshape(index, [-1, 1]), source)


def _embedding_backward(
    upstream: Array, indices: Array, num_weights: int, padding_idx: int, scale_grad_by_freq: bool
) -> Array:
    refuse(padding_idx >= 0 or scale_grad_by_freq, "padding or scaling in a sum of segments")
    return tf.math.unsorted_segment_sum(upstream, indices, num_weights)


def _sorting(function: Function) -> Function:
    """Its manual gives a NaN no place, and says that `stable` is not implemented."""

    def sort(x: Array, dim: int = -1, descending: bool = False, stable: bool = False) -> Array:
        refuse(stable or np.ndim(x) == 0 or _has_nan(x), "sort of a scalar or a NaN, or stable one")
        return function(x, dim, "DESCENDING" if descending else "ASCENDING")

    return sort


_values = _sorting(tf.sort)
_order = _sorting(lambda *arguments: tf.cast(tf.argsort(*arguments), tf.int64))


def _topk(x: Array, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Array:
    refuse(not largest or x.ndim == 0 or dim % x.ndim != x.ndim - 1, "such top_k")
    refuse(not sorted or _has_nan(x), "stated order for these")
    values, places = tf.math.top_k(x, k)
    return values, tf.cast(places, tf.int64)


def tensorflow_composites() -> dict[str, Function]:
    def reflect(x: Array, padding: Any) -> Array:
        refuse(0 in x.shape, "reflection of a tensor without elements")
        return tf.pad(x, pad_widths(x.ndim, padding), "REFLECT")

    return {f"reflection_pad{rank}d": reflect for rank in (1, 2, 3)} | {
        "var": _spread(tf.math.reduce_variance),
        "std": _spread(tf.math.reduce_std),
        "cumprod": along(tf.math.cumprod),
        "logcumsumexp": in_full_precision(along(tf.math.cumulative_logsumexp)),
        "gelu": lambda x, approximate="none": tf.nn.gelu(x, approximate == "tanh"),
        "logsigmoid": _logsigmoid,
        "elu": _with_defaults(tf.nn.elu, alpha=1, scale=1, input_scale=1),
        "selu": tf.nn.selu,
        "leaky_relu": _leaky_relu,
        "relu6": tf.nn.relu6,
        "softsign": tf.nn.softsign,
        "xlogy": _xlogy,
        "batch_norm": _batch_norm,
        "vector_norm": _vector_norm,
        "binary_cross_entropy_with_logits": _logistic_loss,
        "cross_entropy": _cross_entropy,
        "linear": _linear,
        "einsum": _einsum,
        "flip": lambda x, dims: tf.reverse(x, tf.constant(listed(dims), tf.int32)) if x.ndim else x,
        "roll": _roll,
        "repeat": lambda x, repeats: _tile(x, repeats),
        "tile": lambda x, dims: _tile(x, dims),
        "repeat_interleave": lambda x, repeats, dim=None: tf.repeat(x, repeats, dim),
        "index_select": _index_select,
        "embedding": lambda indices, weight: tf.nn.embedding_lookup(weight, indices),
        "index": _index,
        "one_hot": lambda x, num_classes: tf.one_hot(x, num_classes, dtype=tf.int64),
        "sort": lambda x, **options: (_values(x, **options), _order(x, **options)),
        "argsort": _order,
        "topk": _topk,
        "scatter": _scatter(tf.tensor_scatter_nd_update),
        "scatter_add": _scatter(tf.tensor_scatter_nd_add),
        "scatter_reduce": _scatter_reduce,
        "index_add": _index_add,
        "index_put": _index_put,
        "embedding_dense_backward": _embedding_backward,
    }
