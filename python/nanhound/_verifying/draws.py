"""Other values, strides and shapes for a call's arguments."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random
from typing import Any, NamedTuple

import torch

from .._arrays import dtype_name
from .._recording.values import PRECISIONS
from .arguments import Arguments, Tensor, Tensors
from .runs import FIRST_SEED_OF_DRAWS
from .shapes import Limits, Shapes, Sizes

AS_GIVEN, NORMAL, WITH_NANS = "values like those given", "normal values", "a NaN in one row"
DENSE = "dense"

# Each is for a normal sample, and whether its dtype has 16 bits.
_VALUES: dict[str, Any] = {
    NORMAL: lambda it, is_half: it,
    "a large mean": lambda it, is_half: it + (30 if is_half else 1000),
    "a large scale": lambda it, is_half: it * 40,
    "small whole numbers, whose sums are exact": lambda it, is_half: (2 * it).round(),
    "a large negative mean": lambda it, is_half: it - 100,
    WITH_NANS: lambda it, is_half: it,
    "a small scale": lambda it, is_half: it / (64 if is_half else 1024),
    "positive values": lambda it, is_half: it.abs() + 1 / 16,
    "a very large scale": lambda it, is_half: it * (300 if is_half else 1e4),
    "mostly zeros": lambda it, is_half: torch.where(it.abs() > 1.2, it, 0),
    AS_GIVEN: lambda it, is_half: it,
}
_LAYOUTS = ("transposed", "with gaps between its rows", "with gaps between its elements")


class Style(NamedTuple):
    values: str = AS_GIVEN
    layout: str = DENSE


@dataclass(frozen=True)
class Draw:
    """All that its arguments depend on."""

    seed: int
    sizes: Sizes
    styles: dict[str, Style]

    def is_strided(self) -> bool:
        return any(it.layout != DENSE for it in self.styles.values()) or bool(self.seed % 2)

    def has_nans(self) -> bool:
        return any(it.values == WITH_NANS for it in self.styles.values())

    def __str__(self) -> str:
        parts = [", ".join(f"{axis} = {size}" for axis, size in self.sizes.items())]
        for name, it in self.styles.items():
            parts += [f"{name} has {it.values}"] * (it.values != AS_GIVEN)
            parts += [f"{name} is {it.layout}"] * (it.layout != DENSE)
        parts += ["any upstream gradients are strided"] * (self.seed % 2)
        return "; ".join(filter(None, parts)) or AS_GIVEN


def _laid_out(values: Tensor, layout: str) -> Tensor:
    shape = list(values.shape)
    if layout == DENSE or not shape:
        return values.contiguous()
    if layout == "transposed" and len(shape) > 1:
        return values.mT.contiguous().mT
    if layout == "with gaps between its rows":
        return values.new_zeros([*shape[:-1], shape[-1] + 16])[..., : shape[-1]].copy_(values)
    return values.new_zeros([*shape, 2])[..., 0].copy_(values)


def _resampled(given: Tensor, shape: list[int], generator: Any) -> Tensor:
    if list(given.shape) == shape:
        return given
    if given.numel() == 0:
        return given.new_zeros(shape)
    return given.flatten()[torch.randint(given.numel(), shape, generator=generator, device="cpu")]


def _within(values: Tensor, limits: Limits, generator: Any) -> Tensor:
    """An eighth lie on the limits."""
    low, high = limits
    if math.isinf(low) or math.isinf(high):
        values = values.double()
        return values.where(
            (values >= low) & (values <= high),
            low + values.abs() if low > -math.inf else high - values.abs(),
        )
    shares = torch.rand(values.shape, generator=generator, dtype=torch.float64, device="cpu")
    spread = low + (shares * 8 / 7 - 1 / 14) * (high - low + (not values.is_floating_point()))
    return (spread if values.is_floating_point() else spread.floor()).clamp(low, high)


class Drawer:
    def __init__(
        self, arguments: Arguments, shapes: Shapes, fixed: list[str], varies_strides: bool
    ) -> None:
        self.shapes = shapes
        self._varies_strides = varies_strides
        self._arguments = arguments
        self._given = arguments.tensors()
        self._fixed = arguments.tensors(fixed)
        self._numbers = [it for it in shapes.numbers() if it not in fixed]
        self._free = [name for name in self._given if name not in self._fixed]
        self._floats = [it for it in self._free if dtype_name(self._given[it]) in PRECISIONS]
        # Indices that were made for some sizes may not fit others.
        unlimited = (
            name
            for name in shapes.axes
            if name in self._fixed
            or (self._is_integer(name) and not self._limits(name, shapes.given))
        )
        self._kept_axes = {axis for name in unlimited for axis in shapes.axes[name]}
        if not self._free:
            raise ValueError("fuzz= has no tensor to vary")

    def _is_integer(self, name: str) -> bool:
        return not (self._given[name].is_floating_point() or self._given[name].is_complex())

    def _limits(self, name: str, sizes: Sizes) -> Limits | None:
        return self.shapes.limits_of(name, sizes, self._given[name].dtype)

    def draw(self, number: int, random: Random, most_elements: float) -> Draw:
        """The kinds of values take turns. Each comes first with dense strides, and but for normal
        values on the first tensor alone."""
        turn, kind = divmod(number, len(_VALUES))
        values = list(_VALUES)[kind]
        chosen = self._floats if values == NORMAL else self._floats[:1]
        if turn > 0:
            chosen = [it for it in self._floats if random.random() < 0.6] or chosen
        is_strided = values == AS_GIVEN or (turn > 0 and random.random() < 0.3)
        is_strided &= self._varies_strides
        styles = {}
        for name in self._free:
            other = random.choice((AS_GIVEN, NORMAL)) if turn and name in self._floats else AS_GIVEN
            has_gaps = is_strided and (name in chosen or random.random() < 0.5)
            layout = random.choice(_LAYOUTS) if has_gaps else DENSE
            styles[name] = Style(values if name in chosen else other, layout)
        seed = FIRST_SEED_OF_DRAWS + 2 * random.getrandbits(30)
        seed += is_strided and random.random() < 0.5
        return Draw(seed, self.shapes.draw(random, most_elements, self._kept_axes), styles)

    def simpler(self, draw: Draw) -> Iterator[Draw]:
        if draw.seed % 2:
            yield replace(draw, seed=draw.seed - 1)
        for name, it in draw.styles.items():
            for plainer in sorted({it._replace(values=AS_GIVEN), it._replace(layout=DENSE)} - {it}):
                yield replace(draw, styles=draw.styles | {name: plainer})
        for axis, size in draw.sizes.items():
            for smaller in () if axis in self._kept_axes else self.shapes.smaller(axis, size):
                if self.shapes.allows(sizes := draw.sizes | {axis: smaller}):
                    yield replace(draw, sizes=sizes)

    def arguments_of(self, draw: Draw) -> Arguments:
        """Raises ValueError if the limits leave no value."""
        changes: Tensors = {name: self._tensor(name, draw) for name in self._free}
        for name in self._numbers:
            given = self._arguments.by_name[name]
            dtype = torch.float64 if isinstance(given, float) else torch.int64
            if limits := self.shapes.limits_of(name, draw.sizes, dtype):
                drawn = _within(
                    torch.tensor(given, dtype=dtype), limits, self._generator(name, draw)
                )
                changes[name] = type(given)(drawn.item())
        return self._arguments.replaced(changes)

    @staticmethod
    def _generator(name: str, draw: Draw) -> Any:
        return torch.Generator().manual_seed(zlib.crc32(f"{draw.seed // 2} {name}".encode()))

    def _tensor(self, name: str, draw: Draw) -> Tensor:
        given, style, generator = self._given[name], draw.styles[name], self._generator(name, draw)
        shape = (
            self.shapes.shape_of(name, draw.sizes)
            if name in self.shapes.axes
            else list(given.shape)
        )
        values = _resampled(given.detach().cpu(), shape, generator)
        if style.values != AS_GIVEN:
            normal = torch.randn(shape, generator=generator, dtype=torch.float64, device="cpu")
            values = _VALUES[style.values](normal, given.element_size() == 2)
        if limits := self._limits(name, draw.sizes):
            if limits.low > limits.high:
                raise ValueError(f"sizes leaves no value for {name}")
            values = _within(values, limits, generator)
        elif style.values == WITH_NANS and values.numel() > 0:
            values.view(-1)[
                torch.randint(values.numel(), (), generator=generator, device="cpu")
            ] = math.nan
        laid_out = _laid_out(values.to(given.device, given.dtype), style.layout)
        return laid_out.detach().requires_grad_(given.requires_grad)
