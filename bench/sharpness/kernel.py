"""A problem, the right and wrong kernels for it, and the drawing of its operands."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Union

import torch
from torch import Tensor

Operands = dict[str, Tensor]
Results = Union[Tensor, tuple[Tensor, ...]]
Function = Callable[..., Results]  # takes the operands by name


class Draw:
    """Seeded random tensors."""

    def __init__(self, seed: int) -> None:
        self.generator = torch.Generator().manual_seed(seed)

    def normal(self, dtype: torch.dtype, *shape: int, std: float = 1, mean: float = 0) -> Tensor:
        return (torch.randn(shape, generator=self.generator) * std + mean).to(dtype)

    def uniform(self, dtype: torch.dtype, *shape: int, low: float, high: float) -> Tensor:
        return (torch.rand(shape, generator=self.generator) * (high - low) + low).to(dtype)

    def integers(self, dtype: torch.dtype, *shape: int, low: int = 0, below: int) -> Tensor:
        return torch.randint(low, below, shape, generator=self.generator).to(dtype)

    def weights(self, dtype: torch.dtype, outputs: int, inputs: int) -> Tensor:
        """Of a linear layer that keeps the variance of its input."""
        return self.normal(dtype, outputs, inputs, std=inputs**-0.5)


class Kernel(NamedTuple):
    name: str
    run: Function
    is_right: bool


@dataclass(frozen=True)
class Problem:
    name: str
    formula: str
    operands: Callable[[Draw], Operands]
    reference: Function  # plain PyTorch, which computes in f64 when its operands are f64
    right: dict[str, Function]
    wrong: dict[str, Function]
    contract: str = ""

    def kernels(self) -> list[Kernel]:
        return [
            Kernel(f"{self.name}: {name}", run, is_right)
            for functions, is_right in ((self.right, True), (self.wrong, False))
            for name, run in functions.items()
        ]
