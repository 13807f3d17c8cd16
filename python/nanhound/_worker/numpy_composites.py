"""NumPy's functions for the composite ops, with the case language's parameters."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .calls import Array, Function

_JOINS = {"sum": np.add, "prod": np.multiply, "amax": np.maximum, "amin": np.minimum}


def _refuse(option: object, what: str) -> None:
    if option:
        raise NotImplementedError(f"NumPy has no {what}")


def pad_widths(rank: int, pad: tuple[int, ...]) -> list[tuple[int, ...]]:
    """PyTorch's ends as NumPy and TensorFlow take them: in pairs, from the first dimension on."""
    if rank == 0 or min(pad, default=0) < 0:
        raise NotImplementedError("only PyTorch's pad takes a scalar or cuts elements off")
    return [pad[2 * axis : 2 * axis + 2] or (0, 0) for axis in reversed(range(rank))]


def _along(function: Function) -> Function:
    """PyTorch lets `dim` name an axis of a tensor that has none."""

    def apply(x: Array, dim: int = -1, **options: Any) -> Array:
        return function(np.atleast_1d(x), axis=dim, **options).reshape(np.shape(x))

    return apply


def _sorting(function: Function) -> Function:
    def sort(x: Array, axis: int, descending: bool = False, stable: bool = False) -> Array:
        _refuse(descending, "descending sort")
        return function(x, axis, kind="stable" if stable else None)

    return _along(sort)


def in_full_precision(function: Function) -> Function:
    def scan(x: Array, **options: Any) -> Array:
        if x.dtype.name in ("float16", "bfloat16"):
            raise NotImplementedError("in a half type this scan rounds its result at every term")
        return function(x, **options)

    return scan


def _padding(mode: Any) -> Function:
    return lambda x, padding: np.pad(x, pad_widths(x.ndim, padding), mode)


def _conv1d(x: Array, weight: Array, bias: Array = None, padding: Any = 0, **options: Any) -> Array:
    is_plain = bias is None and padding in (0, (0,), "valid")
    is_plain &= all(it in (1, (1,)) for it in options.values())
    _refuse(not is_plain or weight.shape[:2] != (1, 1) or 0 in x.shape, "such form of correlate")
    rows = [np.correlate(row, weight[0, 0]) for row in x.reshape(-1, x.shape[-1])]
    return np.reshape(rows, (*x.shape[:-1], -1))


def check_einsum(equation: str, operands: list[Array]) -> None:
    """An einsum may multiply before it sums or after, and the two leave the range apart."""
    terms, has_arrow, kept = equation.replace(" ", "").partition("->")
    is_summed_alone = any(1 in it.shape or 0 in it.strides for it in operands) or any(
        sum(label in term for term in terms.split(",")) == 1
        and (label not in kept if has_arrow else terms.count(label) > 1)
        for label in terms.replace(",", "")
    )
    dtype = operands[0].dtype
    if dtype.kind in "iu" and dtype != np.int64 and (len(operands) == 1 or is_summed_alone):
        raise NotImplementedError("its einsum does not sum integers in i64")
    if dtype.kind not in "iub" and len(operands) > (1 if is_summed_alone else 2):
        sizes = [np.abs(it).astype(np.float64) for it in operands]
        least = math.prod(float(it.min(initial=1, where=it != 0)) for it in sizes)
        most = math.prod(float(it.max(initial=1)) * it.size for it in sizes)
        limits = np.finfo(np.result_type(dtype, np.float32))
        if dtype == np.float16 or not (least >= limits.tiny and most < float(limits.max)):
            raise NotImplementedError("on these values the einsum depends on its order")


def _einsum(*first: Array, equation: str, **more: Array) -> Array:
    check_einsum(equation, [np.asarray(it) for it in (*first, *more.values())])
    return np.einsum(equation, *first, *more.values())


def _index_select(x: Array, dim: int, index: Array) -> Array:
    _refuse(x.ndim == 0, "axis in a scalar")
    return np.take(x, np.atleast_1d(index), dim)


def _take_along_dim(x: Array, indices: Array, dim: int | None = None) -> Array:
    _refuse(x.ndim == 0, "axis in a scalar")
    return np.take_along_axis(x, indices.ravel() if dim is None else indices, dim)


def _subscripts(x: Array, indices: tuple[Array, ...], dim: int) -> tuple[Any, ...]:
    return (*[slice(None)] * (dim % x.ndim), *indices)


def scattered(x: Array, dim: int, index: Array) -> tuple[list[Array], tuple[slice, ...]]:
    """The coordinates that a scatter writes to, and the part of its source that it reads."""
    if np.ndim(x) == 0 or np.size(index) == 0:
        raise NotImplementedError(
            "only PyTorch's scatter takes a scalar, or an empty index of any shape"
        )
    index = np.atleast_1d(index)
    places = list(np.indices(index.shape))
    places[dim] = index
    return places, tuple(map(slice, index.shape))


def _written(x: Array, where: Any, values: Array, join: Any = None) -> Array:
    result = x.copy()
    if join:
        join.at(result, tuple(where), values)
    else:
        result[tuple(where)] = values
    return result


def _scatter(x: Array, dim: int, index: Array, src: Array, join: Any = None) -> Array:
    places, read = scattered(x, dim, index)
    return _written(x, places, src[read] if np.ndim(src) else src, join)


def _scatter_reduce(x: Array, reduce: str, include_self: bool = True, **operands: Any) -> Array:
    _refuse(reduce not in _JOINS or not include_self, "such form of ufunc.at")
    return _scatter(x, join=_JOINS[reduce], **operands)


def _index_add(x: Array, dim: int, index: Array, source: Array, alpha: Any = 1) -> Array:
    _refuse(alpha != 1 or x.ndim == 0, "such form of add.at")
    return _written(x, _subscripts(x, (np.atleast_1d(index),), dim), source, np.add)


def _index_put(
    x: Array, values: Array, *first: Array, dim: int = 0, accumulate: bool = False, **more: Array
) -> Array:
    where = _subscripts(x, (*first, *more.values()), dim)
    return _written(x, where, values, np.add if accumulate else None)


def _masked_scatter(x: Array, mask: Array, source: Array) -> Array:
    result, mask = (np.array(it) for it in np.broadcast_arrays(x, mask))
    np.place(result, mask, source)
    return result


def numpy_composites() -> dict[str, Function]:
    values, order = _sorting(np.sort), _sorting(np.argsort)
    ops = {}
    for rank in (1, 2, 3):
        ops[f"reflection_pad{rank}d"] = _padding("reflect")
        ops[f"replication_pad{rank}d"] = _padding("edge")
    return ops | {
        "logaddexp": np.logaddexp,
        "logcumsumexp": in_full_precision(_along(np.logaddexp.accumulate)),
        "cumprod": _along(np.cumprod),
        "nan_to_num": np.nan_to_num,
        "einsum": _einsum,
        "conv1d": _conv1d,
        "flip": lambda x, dims: np.flip(x, dims) if x.ndim else x,
        "roll": lambda x, shifts, dims=None: np.roll(x, shifts, None if dims == () else dims),
        "repeat": lambda x, repeats: np.tile(x, repeats),
        "tile": lambda x, dims: np.tile(x, dims),
        "repeat_interleave": lambda x, repeats, dim=None: np.repeat(x, repeats, dim),
        "circular_pad": _padding("wrap"),
        "index_select": _index_select,
        "embedding": lambda indices, weight: np.take(weight, indices, 0),
        "index": lambda x, *first, dim=0, **more: x[_subscripts(x, (*first, *more.values()), dim)],
        "take_along_dim": _take_along_dim,
        "masked_scatter": _masked_scatter,
        "sort": lambda x, **options: (values(x, **options), order(x, **options)),
        "argsort": order,
        "scatter": _scatter,
        "scatter_add": lambda x, **operands: _scatter(x, join=np.add, **operands),
        "scatter_reduce": _scatter_reduce,
        "index_add": _index_add,
        "index_put": _index_put,
    }
