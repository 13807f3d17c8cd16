"""Variances and norms over the last axis."""

import numpy as np
from right_choices import Choices
from right_functions import rsqrt
from right_sums import divided, mean, total

LONGEST_LOOP = 48  # steps in Python, beyond which a row gets more lanes, to save time


def welford(choices: Choices, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each lane takes a term at a time, and the lanes are then merged in pairs by Chan's rule."""
    length = x.shape[-1]
    lanes = min(length, max(choices.pick("lanes", (1, 8, 32)), length // LONGEST_LOOP))
    counts = np.zeros(lanes, x.dtype)
    means, squares = np.zeros((2, *x.shape[:-1], lanes), x.dtype)
    for step, first in enumerate(range(0, length, lanes), 1):
        terms = x[..., first : first + lanes]
        used = np.s_[..., : terms.shape[-1]]
        distance = terms - means[used]
        means[used] += distance / step
        squares[used] += distance * (terms - means[used])
        counts[used] = step
    while lanes > 1:
        left, right = np.s_[..., : lanes // 2], np.s_[..., lanes - lanes // 2 : lanes]
        distance = means[right] - means[left]
        share = counts[right] / (counts[left] + counts[right])
        means[left] += distance * share
        squares[left] += squares[right] + distance * distance * counts[left] * share
        counts[left] += counts[right]
        lanes -= lanes // 2
    return means[..., :1], squares[..., :1]


def mean_and_squares(choices: Choices, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The second is the sum of the squared distances from the first."""
    if choices.pick("variance", ("two passes", "two passes", "Welford")) == "Welford":
        return welford(choices, x)
    centre = mean(choices, x)[..., None]
    return centre, total(choices, np.square(x - centre))[..., None]


def var(choices: Choices, x: np.ndarray) -> np.ndarray:
    return mean_and_squares(choices, x)[1][..., 0] / (x.shape[-1] - 1)


def over_root(choices: Choices, x: np.ndarray, square: np.ndarray) -> np.ndarray:
    if choices.flag("rsqrt"):
        return x * rsqrt(choices, square)
    return divided(choices, x, np.sqrt(square))


def layer_norm(choices: Choices, x: np.ndarray, eps: float = 1e-5) -> np.ndarray:
    centre, squares = mean_and_squares(choices, x)
    variance = divided(choices, squares, x.dtype.type(x.shape[-1])) + eps
    if choices.pick("scale and bias", (False, False, True)):
        scale = rsqrt(choices, variance)
        return x * scale - centre * scale
    return over_root(choices, x - centre, variance)


def rms_norm(choices: Choices, x: np.ndarray, eps: float) -> np.ndarray:
    return over_root(choices, x, mean(choices, x * x)[..., None] + eps)
