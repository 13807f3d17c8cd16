"""Sums over the last axis, in the terms' own format and in the orders that kernels use."""

import numpy as np
from right_choices import Choices

ORDERS = (
    *("sequential", "sequential", "reversed", "pairwise", "halves", "lanes", "lanes", "tiles"),
    *("split", "shuffled", "smallest first", "largest first", "ascending", "numpy", "f64"),
)


def in_tiles(terms: np.ndarray, width: int, padding: float = 0) -> np.ndarray:
    """The last axis becomes two, of which the second has that width."""
    *rows, length = terms.shape
    if length % width:
        filler = np.full((*rows, -length % width), padding, terms.dtype)
        terms = np.concatenate((terms, filler), -1)
    return terms.reshape(*rows, -1, width)


def sequential(terms: np.ndarray) -> np.ndarray:
    return np.add.accumulate(terms, -1)[..., -1]


def tree(terms: np.ndarray, neighbours: bool = False) -> np.ndarray:
    """Each level adds neighbours, or else the two halves as a warp's shuffles do."""
    terms = in_tiles(terms, 1 << (terms.shape[-1] - 1).bit_length())[..., 0, :]
    while half := terms.shape[-1] // 2:
        if neighbours:
            terms = terms[..., ::2] + terms[..., 1::2]
        else:
            terms = terms[..., :half] + terms[..., half:]
    return terms[..., 0]


def shuffled(choices: Choices, terms: np.ndarray) -> np.ndarray:
    """As atomic additions arrive."""
    rng = np.random.default_rng(choices.random.getrandbits(32))
    return sequential(terms[..., rng.permutation(terms.shape[-1])])


def total(choices: Choices, terms: np.ndarray) -> np.ndarray:
    order, length = choices.pick("order", ORDERS), terms.shape[-1]
    if order == "lanes":
        lanes = min(length, choices.pick("lanes", (2, 4, 8, 16, 32, 128)))
        return tree(sequential(in_tiles(terms, lanes).swapaxes(-1, -2)))
    if order == "tiles":
        width = min(length, choices.pick("tile", (4, 16, 32, 64, 256)))
        return sequential(sequential(in_tiles(terms, width)))
    if order == "split":
        width = -(-length // choices.pick("parts", (2, 3, 4, 8, 16)))
        return shuffled(choices, sequential(in_tiles(terms, width)))
    if order in ("pairwise", "halves"):
        return tree(terms, neighbours=order == "pairwise")
    if order == "shuffled":
        return shuffled(choices, terms)
    if order == "numpy":
        return terms.sum(-1)
    if order == "f64":
        return terms.sum(-1, np.float64).astype(terms.dtype)
    if order == "ascending":
        terms = np.sort(terms, -1)
    if order in ("smallest first", "largest first"):
        terms = np.take_along_axis(terms, np.abs(terms).argsort(-1), -1)
    return sequential(terms[..., ::-1] if order in ("reversed", "largest first") else terms)


def divided(choices: Choices, x: np.ndarray, shared_divisor: np.ndarray) -> np.ndarray:
    return x * (1 / shared_divisor) if choices.flag("reciprocal") else x / shared_divisor


def mean(choices: Choices, terms: np.ndarray) -> np.ndarray:
    return divided(choices, total(choices, terms), terms.dtype.type(terms.shape[-1]))


def running_totals(choices: Choices, terms: np.ndarray) -> np.ndarray:
    scan = choices.pick("scan", ("sequential", "tiles", "doubling"))
    if scan == "sequential":
        return np.add.accumulate(terms, -1)
    if scan == "tiles":
        tiles = np.add.accumulate(in_tiles(terms, choices.pick("tile", (4, 32, 256))), -1)
        tiles[..., 1:, :] += np.add.accumulate(tiles[..., :-1, -1], -1)[..., None]
        return tiles.reshape(*terms.shape[:-1], -1)[..., : terms.shape[-1]]
    sums = terms.copy()
    for level in range((terms.shape[-1] - 1).bit_length()):
        sums[..., 1 << level :] = sums[..., 1 << level :] + sums[..., : -(1 << level)]
    return sums
