"""Softmax, its logarithms and attention, over the last axis: in two passes, online or split."""

import math
from typing import Optional

import numpy as np
from right_choices import Choices
from right_data import DTYPES
from right_functions import LOG2_E, exp, library
from right_products import narrows_factors, product
from right_sums import divided, total

MOST_TILES = 12  # each is a step in Python


def shift(largest: np.ndarray) -> np.ndarray:
    """A tile that is wholly masked must weigh 0, and not NaN."""
    return np.where(largest == -np.inf, 0, largest)


def tiles(choices: Choices, length: int) -> list[slice]:
    passes = choices.pick("passes", ("two", "two", "online", "online backwards", "split"))
    if passes == "two":
        return [slice(None)]
    width = max(choices.pick("keys", (1, 16, 32, 64, 128, 512)), -(-length // MOST_TILES))
    found = [slice(first, first + width) for first in range(0, length, width)]
    return found[::-1] if passes == "online backwards" else found


def weighted_sums(
    choices: Choices, scores: np.ndarray, values: Optional[np.ndarray] = None, dtype: str = "f32"
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's largest score, and the sum of its weights after those of the weighted values."""

    def sums(keys: slice, largest: np.ndarray) -> np.ndarray:
        weights = exp(choices, scores[..., keys] - shift(largest))
        if values is None:
            return total(choices, weights)[..., None]
        narrow = weights
        if narrows_factors(choices, dtype) or (dtype != "f32" and choices.flag("narrow weights")):
            narrow = weights.astype(DTYPES[dtype]).astype(weights.dtype)
            weights = narrow if choices.flag("sum of narrow weights") else weights
        weighted = product(choices, narrow, values[..., keys, :], dtype)
        return np.concatenate((weighted, total(choices, weights)[..., None]), -1)

    parts = tiles(choices, scores.shape[-1])
    tops = [scores[..., keys].max(-1, keepdims=True) for keys in parts]
    if choices.made["passes"] == "split":
        largest = np.max(tops, 0)
        scaled = [sums(*it) * exp(choices, it[1] - shift(largest)) for it in zip(parts, tops)]
        return largest, total(choices, np.stack(scaled, -1))
    largest, so_far = tops[0], sums(parts[0], tops[0])
    for keys, top in zip(parts[1:], tops[1:]):
        before, largest = largest, np.maximum(largest, top)
        so_far = so_far * exp(choices, before - shift(largest)) + sums(keys, largest)
    return largest, so_far


def softmax(choices: Choices, x: np.ndarray) -> np.ndarray:
    if choices.pick("shift in an fma", (False, False, False, True)):
        scale = x.dtype.type(LOG2_E)
        powers = x.astype(np.float64) * scale - x.max(-1, keepdims=True) * scale
        weights = library(choices, np.exp2, powers.astype(x.dtype))
        return divided(choices, weights, total(choices, weights)[..., None])
    largest, sums = weighted_sums(choices, x)
    return divided(choices, exp(choices, x - largest), sums)


def log_softmax(choices: Choices, x: np.ndarray) -> np.ndarray:
    largest, sums = weighted_sums(choices, x)
    return x - largest - library(choices, np.log, sums)


def logsumexp(choices: Choices, x: np.ndarray) -> np.ndarray:
    largest, sums = weighted_sums(choices, x)
    return np.where(np.isinf(largest), largest, largest + library(choices, np.log, sums))[..., 0]


def attention(
    choices: Choices,
    q: np.ndarray,
    k: np.ndarray,
    v: np.ndarray,
    dtype: str,
    mask: Optional[np.ndarray],
    scale: Optional[float],
) -> np.ndarray:
    scale = 1 / math.sqrt(q.shape[-1]) if scale is None else scale
    if choices.pick("scale in q", (False, False, True)):
        scores = product(choices, q * scale, k.swapaxes(-1, -2), dtype)
    else:
        scores = product(choices, q, k.swapaxes(-1, -2), dtype) * scale
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    _, sums = weighted_sums(choices, scores, v, dtype)
    return divided(choices, sums[..., :-1], sums[..., -1:])
