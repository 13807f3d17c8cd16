"""Draws the sizes and the values of a formula's operands."""

import math
import re
from functools import cache
from random import Random
from typing import Callable, NamedTuple

import ml_dtypes
import numpy as np
from numpy.random import Generator

Shape = tuple[int, ...]

DTYPES = {
    "f32": np.dtype(np.float32),
    "f16": np.dtype(np.float16),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "e4m3": np.dtype(ml_dtypes.float8_e4m3fn),
    "e5m2": np.dtype(ml_dtypes.float8_e5m2),
}
F32 = DTYPES["f32"]

LONGEST = {"k": 4096, "m": 128, "n": 128, "h": 256, "d": 128, "b": 4}
USUAL_TERMS = 24_000
USUAL_ELEMENTS = 6_000


class Operand(NamedTuple):
    """Written as in `w[k,n]:weight`."""

    name: str
    axes: tuple[str, ...]
    role: str


@cache
def parse(operands: str) -> list[Operand]:
    found = re.findall(r"(\w+)\[(.*?)\]:?(\w*)", operands)
    return [Operand(name, tuple(axes.split(",")), role) for name, axes, role in found]


def normal(rng: Generator, shape: Shape) -> np.ndarray:
    return rng.standard_normal(shape) * (1, 1, 1, 0.1, 3, 10)[rng.integers(6)]


def one_sign(rng: Generator, shape: Shape) -> np.ndarray:
    values = rng.random(shape) if rng.random() < 0.5 else np.abs(normal(rng, shape))
    return values if rng.random() < 0.8 else -values


def repeated(rng: Generator, shape: Shape) -> np.ndarray:
    """A few values, in any places or in a cycle."""
    values = normal(rng, (rng.integers(2, 9),))
    if rng.random() < 0.5:
        return values[rng.integers(len(values), size=shape)]
    return values[np.arange(math.prod(shape)).reshape(shape) % len(values)]


def equal_lines(rng: Generator, shape: Shape) -> np.ndarray:
    """Many elements of the result then have the very same error."""
    axis = rng.integers(len(shape))
    return np.broadcast_to(normal(rng, (*shape[:axis], 1, *shape[axis + 1 :])), shape).copy()


def nearly_equal_lines(rng: Generator, shape: Shape) -> np.ndarray:
    return equal_lines(rng, shape) * (1 + rng.standard_normal(shape) * 10 ** rng.uniform(-7, -1))


def constant(rng: Generator, shape: Shape) -> np.ndarray:
    return np.full(shape, (1, 0.1, 1 / 3, rng.normal(), rng.normal())[rng.integers(5)], float)


def peaked(rng: Generator, shape: Shape) -> np.ndarray:
    is_peak = rng.random(shape) < 1 / max(shape[-1], 8)
    return rng.standard_normal(shape) + is_peak * 10 ** rng.uniform(0.7, 3)


def offset(rng: Generator, shape: Shape) -> np.ndarray:
    return rng.standard_normal(shape) + 10 ** rng.uniform(0, 3) * (1 if rng.random() < 0.7 else -1)


def sparse(rng: Generator, shape: Shape) -> np.ndarray:
    return normal(rng, shape) * (rng.random(shape) < 10 ** rng.uniform(-2, -0.3))


def ties(rng: Generator, shape: Shape) -> np.ndarray:
    """With few bits, values equal each other and results fall halfway between two floats."""
    steps = 2.0 ** rng.integers(0, 8)
    return np.round(normal(rng, shape) * steps) / steps


def many_magnitudes(rng: Generator, shape: Shape) -> np.ndarray:
    return rng.standard_normal(shape) * np.exp(rng.uniform(-9, 3, shape))


def ramp(rng: Generator, shape: Shape) -> np.ndarray:
    steps = np.arange(math.prod(shape)).reshape(shape) / math.prod(shape)
    return rng.normal() + steps * rng.normal() * 10 ** rng.uniform(-2, 1)


def cancelling(rng: Generator, shape: Shape) -> np.ndarray:
    values, half = normal(rng, shape), shape[-1] // 2
    values[..., half : 2 * half] = -values[..., :half]
    return values


def not_finite(rng: Generator, shape: Shape) -> np.ndarray:
    values = normal(rng, shape)
    for _ in range(rng.integers(1, 4)):
        values.flat[rng.integers(values.size)] = (np.nan, np.inf, -np.inf)[rng.integers(3)]
    return values


KINDS: dict[str, Callable[[Generator, Shape], np.ndarray]] = {
    "normal": normal,
    "one sign": one_sign,
    "repeated": repeated,
    "equal lines": equal_lines,
    "nearly equal lines": nearly_equal_lines,
    "constant": constant,
    "peaked": peaked,
    "offset": offset,
    "sparse": sparse,
    "tiny": normal,  # scaled later, when the dtype is known
    "ties": ties,
    "many magnitudes": many_magnitudes,
    "ramp": ramp,
    "cancelling": cancelling,
    "NaN and Inf": not_finite,
}


def draw_sizes(random: Random, operands: list[Operand]) -> dict[str, int]:
    sizes = {}
    for axis in sorted({axis for it in operands for axis in it.axes}):
        if axis.isdigit():
            sizes[axis] = int(axis)
        else:
            power = math.log2(LONGEST[axis]) * random.random() ** 0.6
            sizes[axis] = 2 ** round(power) if random.random() < 0.5 else int(2**power)
    has_product = any(len(it.axes) > 1 and "m" not in it.axes for it in operands)
    limit = (USUAL_TERMS if has_product else USUAL_ELEMENTS) * (16 if random.random() < 0.02 else 1)
    free = [axis for axis in sizes if not axis.isdigit()]
    # Every row of the first operand meets every element of the others.
    spans = [{*it.axes, "m"} for it in operands]
    while max(math.prod(sizes.get(axis, 1) for axis in span) for span in spans) > limit:
        axis = random.choice(free)
        sizes[axis] = (sizes[axis] + 1) // 2
    return sizes


def in_role(values: np.ndarray, role: str) -> np.ndarray:
    if role == "weight":
        return values / math.sqrt(len(values))
    if role == "positive":
        return np.abs(values) + 0.01
    if role == "probability":
        return 0.01 + 0.98 / (1 + np.exp(-values))
    return values


def draw_operands(random: Random, declared: str, kind: str, dtype: str) -> dict[str, np.ndarray]:
    """The first operand is of that kind, and each other is of that kind or normal."""
    operands, rng = parse(declared), np.random.default_rng(random.getrandbits(64))
    sizes, drawn = draw_sizes(random, operands), {}
    for name, axes, role in operands:
        shape = tuple(sizes[axis] for axis in axes)
        if role == "label":
            drawn[name] = rng.integers(sizes["k"], size=shape)
        elif role == "mask":
            drawn[name] = rng.random(shape) < random.random()
            drawn[name][..., -1] = True  # a row that is wholly masked has no one right answer
        elif role == "scale":
            drawn[name] = rng.uniform(0.01, 2, shape).astype(F32)
        else:
            own_kind = kind if not drawn or random.random() < 0.6 else "normal"
            values, limits = KINDS[own_kind](rng, shape), ml_dtypes.finfo(DTYPES[dtype])
            if own_kind == "tiny":
                values *= float(limits.smallest_normal) ** random.uniform(0.3, 1.1)
            values, largest = in_role(values, role), float(limits.max)
            values = np.where(np.isfinite(values), values.clip(-largest, largest), values)
            drawn[name] = values.astype(DTYPES[dtype])
    return drawn
