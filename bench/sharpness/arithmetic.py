"""The sums, products and roundings of which the emulated kernels are built."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

BF16, F16, F32, F64 = torch.bfloat16, torch.float16, torch.float32, torch.float64
LOG2_E = math.log2(math.e)


def wide(x: Tensor) -> Tensor:
    """As f32, unless it is f64, so that one reference serves both of its runs."""
    return x if x.dtype == F64 else x.float()


def rounded(x: Tensor, dtype: torch.dtype) -> Tensor:
    """As f32, after being stored in that dtype."""
    return x.to(dtype).float()


def truncated(x: Tensor, bits: int) -> Tensor:
    """An f32 cut toward zero to that many significant bits: 11 for TF32 and 8 for bf16."""
    return (x.float().contiguous().view(torch.int32) & -(1 << (24 - bits))).view(F32)


def product(a: Tensor, b: Tensor, tile: int = 32, accumulator: torch.dtype = F32) -> Tensor:
    """a @ b as f32, with the accumulator rounded after each tile of terms."""
    total = torch.zeros(())
    for left, right in zip(a.float().split(tile, -1), b.float().split(tile, -2)):
        total = rounded(total + left @ right, accumulator)
    return total


def by_lanes(x: Tensor, lanes: int) -> Tensor:
    """The last dimension as [steps, lanes], padded with zeros."""
    return F.pad(x, [0, -x.shape[-1] % lanes]).unflatten(-1, (-1, lanes))


def lane_sum(x: Tensor, lanes: int = 32, accumulator: torch.dtype = F32) -> Tensor:
    """Over the last dimension, which is kept. Each lane adds in turn, and then all are joined."""
    totals = torch.zeros(())
    for terms in by_lanes(x.float(), lanes).unbind(-2):
        totals = rounded(totals + terms, accumulator)
    return rounded(totals.sum(-1, keepdim=True), accumulator)


def without_last(x: Tensor, count: int) -> Tensor:
    return x[..., : x.shape[-1] - count]


def sigmoid_by_exp(x: Tensor) -> Tensor:
    return 1 / (1 + torch.exp(-x))


def gelu_by_erf(x: Tensor) -> Tensor:
    return 0.5 * x * (1 + torch.erf(x * math.sqrt(0.5)))


def gelu_by_tanh(x: Tensor, cubic: float = 0.044715) -> Tensor:
    return 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + cubic * x * x * x)))


def gelu_by_sigmoid(x: Tensor) -> Tensor:
    return x * torch.sigmoid(1.702 * x)
