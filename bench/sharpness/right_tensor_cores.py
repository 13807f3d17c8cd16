"""The tensor cores of docs/models.md, with an f32 accumulator."""

from typing import NamedTuple

import numpy as np
from right_sums import in_tiles

LEAST_EXPONENTS = {"f16": -14, "bf16": -126, "tf32": -126, "e4m3": -6, "e5m2": -14}
NO_EXPONENT = -400  # of a zero, which takes no part in the alignment


class Core(NamedTuple):
    blocks: dict[str, int]  # the products in a block, by the factors' format
    fraction_bits: int
    floor: int


CORES = {
    "v100": Core({"f16": 4}, 23, NO_EXPONENT),
    "a100": Core({"f16": 8, "bf16": 8, "tf32": 4}, 24, -132),
    "ada": Core({"f16": 8, "bf16": 8, "tf32": 4, "e4m3": 16, "e5m2": 16}, 24, -132),
    "h100": Core({"f16": 16, "bf16": 16, "tf32": 8, "e4m3": 32, "e5m2": 32}, 25, -133),
    "b200": Core({"f16": 16, "bf16": 16, "tf32": 8}, 25, -133),
}


def models_for(factors: str) -> list[str]:
    return [name for name, core in CORES.items() if factors in core.blocks]


def to_tf32(x: np.ndarray, truncate: bool) -> np.ndarray:
    bits = np.ascontiguousarray(x, np.float32).view(np.uint32)
    if not truncate:
        bits = bits + 0xFFF + (bits >> 13 & 1)
    return np.where(np.isfinite(x), (bits & 0xFFFFE000).view(np.float32), x)


def exponents(x: np.ndarray, least: int) -> np.ndarray:
    return np.where(x == 0, NO_EXPONENT, np.maximum(np.frexp(x)[1] - 1, least))


def dot(model: str, factors: str, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Over the last axis. The others are broadcast."""
    core, least = CORES[model], LEAST_EXPONENTS[factors]
    kept, accumulated = (13, 13) if factors in ("e4m3", "e5m2") else (core.fraction_bits, 23)
    x, y = (in_tiles(it.astype(np.float64), core.blocks[factors]) for it in (x, y))
    products = x * y
    tops = np.maximum((exponents(x, least) + exponents(y, least)).max(-1), core.floor)
    total = np.zeros(products.shape[:-2])
    exponent = np.full(total.shape, NO_EXPONENT, np.int32)
    for block in range(products.shape[-2]):
        unit = np.ldexp(1.0, np.maximum(tops[..., block], exponent) - kept)
        units = np.trunc(products[..., block, :] / unit[..., None]).sum(-1)
        total = (units + np.trunc(total / unit)) * unit
        exponent = exponents(total, -126)
        unit = np.ldexp(1.0, exponent - accumulated)
        total = np.trunc(total / unit) * unit
    return total.astype(np.float32)
