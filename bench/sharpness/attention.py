"""Attention by tiles with an online softmax, as in FlashAttention and its decoding kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Optional

import torch
import torch.nn.functional as F
from arithmetic import BF16, F16, F32, LOG2_E, product, rounded, truncated, wide
from kernel import Draw, Function, Operands, Problem
from torch import Tensor

sdpa = F.scaled_dot_product_attention


def band(queries: int, keys: int, diagonal: int, window: Optional[int] = None) -> Tensor:
    """True where a query sees a key. Query i sees the window that ends at key i + diagonal."""
    distance = torch.arange(queries)[:, None] + diagonal - torch.arange(keys)
    return (distance >= 0) & (distance < (window or keys + queries))


@dataclass(frozen=True)
class Flash:
    tile: int = 64
    splits: int = 1
    diagonal: Optional[int] = None  # with a value, the kernel makes its own mask
    window: Optional[int] = None
    scale: Optional[float] = None
    fold_scale: bool = False  # into q, which is then rounded to its dtype
    log2_e: Optional[float] = None  # with a value, the kernel uses exp2
    weights: Optional[torch.dtype] = None  # by default that of the values
    scores: torch.dtype = F32
    accumulator: torch.dtype = F32
    split_totals: torch.dtype = F32  # holds the logarithm of each split's total
    rescale_output: bool = True
    rescale_total: bool = True
    weigh_splits: bool = True
    convert_bias: bool = True  # to base 2, with the scores
    interleave_heads: bool = False

    def __call__(self, q: Tensor, k: Tensor, v: Tensor, mask: Optional[Tensor] = None) -> Tensor:
        k, v = self.for_each_head(k, q.shape[1]), self.for_each_head(v, q.shape[1])
        scores = self.scaled_scores(q, k) + self.bias(q.shape[-2], k.shape[-2], mask)
        parts = zip(scores.chunk(self.splits, -1), v.chunk(self.splits, -2))
        outputs, log_totals = map(torch.stack, zip(*(self.one_split(*part) for part in parts)))
        if not self.weigh_splits:
            return outputs.mean(0).to(q.dtype)
        shares = torch.softmax(rounded(log_totals, self.split_totals), 0)
        return (outputs * shares).sum(0).to(q.dtype)

    def for_each_head(self, x: Tensor, heads: int) -> Tensor:
        group = heads // x.shape[1]
        return x.repeat(1, group, 1, 1) if self.interleave_heads else x.repeat_interleave(group, 1)

    def scaled_scores(self, q: Tensor, k: Tensor) -> Tensor:
        scale = (self.scale or q.shape[-1] ** -0.5) * (self.log2_e or 1)
        if self.fold_scale:
            return product(rounded(q.float() * scale, q.dtype), k.mT)
        return rounded(product(q, k.mT), self.scores) * scale

    def bias(self, queries: int, keys: int, mask: Optional[Tensor]) -> Tensor:
        if self.diagonal is not None:
            mask = band(queries, keys, self.diagonal, self.window)
        if mask is None:
            return torch.zeros(())
        if mask.dtype == torch.bool:
            return torch.where(mask, 0.0, -torch.inf)
        return mask.float() * (self.log2_e if self.log2_e and self.convert_bias else 1)

    def one_split(self, scores: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """The normalised output, and the natural logarithm of the softmax's total."""
        exp = torch.exp2 if self.log2_e else torch.exp
        peak = torch.tensor(-1e30)  # finite, so that a wholly masked tile gives no NaN
        total = output = torch.zeros(())
        for tile, values in zip(scores.split(self.tile, -1), v.float().split(self.tile, -2)):
            new_peak = torch.maximum(peak, tile.amax(-1, keepdim=True))
            decay, weights, peak = exp(peak - new_peak), exp(tile - new_peak), new_peak
            total = total * (decay if self.rescale_total else 1) + weights.sum(-1, keepdim=True)
            output = output * (decay if self.rescale_output else 1)
            output = output + rounded(weights, self.weights or v.dtype) @ values
            output = rounded(output, self.accumulator)
        return output * (1 / total), peak / (self.log2_e or 1) + total.log()


def losing_keys(kernel: Function, count: int) -> Function:
    return lambda q, k, v: kernel(q, k[..., :-count, :], v[..., :-count, :])


def with_zero_keys(kernel: Function, count: int) -> Function:
    padding = [0, 0, 0, count]
    return lambda q, k, v: kernel(q, F.pad(k, padding), F.pad(v, padding))


def in_tf32(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return Flash()(truncated(q, 11), truncated(k, 11), truncated(v, 11))


def masked_by_tiles(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    tiles = torch.arange(q.shape[-2]) // 16
    return Flash()(q, k, v, tiles[:, None] >= tiles)


def eager_causal(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    scores = q @ k.mT * q.shape[-1] ** -0.5
    scores = scores.masked_fill(~band(q.shape[-2], k.shape[-2], 0), -torch.inf)
    return torch.softmax(scores.float(), -1).to(q.dtype) @ v


def capped(q: Tensor, k: Tensor, v: Tensor, cap: float = 50) -> Tensor:
    scores = wide(q) @ wide(k).mT * 0.125
    return torch.softmax(torch.tanh(scores / cap) * cap, -1).to(v.dtype) @ v


def capped_by_tiles(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    scores = torch.tanh(product(q, k.mT, 16) * 0.125 * (1 / 50)) * 50
    return product(torch.softmax(scores, -1).to(v.dtype), v).to(v.dtype)


def heads_of(
    dtype: torch.dtype,
    queries: int,
    keys: int,
    width: int,
    heads: int = 2,
    group: int = 1,
    std: float = 1,
    mask: Optional[Tensor] = None,
) -> Callable[[Draw], Operands]:
    return lambda draw: {
        "q": draw.normal(dtype, 1, heads, queries, width, std=std),
        "k": draw.normal(dtype, 1, heads // group, keys, width),
        "v": draw.normal(dtype, 1, heads // group, keys, width),
        **({} if mask is None else {"mask": mask}),
    }


def alibi(length: int) -> Tensor:
    distance = (torch.arange(length)[:, None] - torch.arange(length)).abs()
    return -torch.tensor([2.0**-4, 2.0**-8])[:, None, None] * distance


def plain(q: Tensor, k: Tensor, v: Tensor, mask: Optional[Tensor] = None, **flags: bool) -> Tensor:
    return sdpa(q, k, v, mask, **flags)


PROBLEMS = [
    Problem(
        "bf16 attention on 1,000 keys",
        "attention(q, k, v)",
        heads_of(BF16, 64, 1000, 64),
        plain,
        right={
            "tiles of 64": Flash(),
            "exp2": Flash(tile=128, log2_e=LOG2_E),
            "a power of two folded into q": Flash(fold_scale=True),
            "weights kept in f32": Flash(weights=F32),
            "PyTorch's": plain,
        },
        wrong={
            "the partial tile lost": losing_keys(Flash(), 40),
            "the last key lost": losing_keys(Flash(), 1),
            "the padding not masked": with_zero_keys(Flash(), 24),
            "the output not rescaled": Flash(rescale_output=False),
            "a bf16 accumulator": Flash(tile=16, accumulator=BF16),
            "exp2 without log2(e)": Flash(log2_e=1),
        },
    ),
    Problem(
        "f16 causal attention with heads of 80",
        "attention(q, k, v, is_causal=True)",
        heads_of(F16, 256, 256, 80),
        partial(plain, is_causal=True),
        right={
            "tiles of 64": Flash(diagonal=0),
            "exp2": Flash(tile=32, diagonal=0, log2_e=LOG2_E),
            "PyTorch's": partial(plain, is_causal=True),
        },
        wrong={
            "one key of the future seen": Flash(diagonal=1),
            "the diagonal tile not masked": masked_by_tiles,
            "the scale of the padded head": Flash(diagonal=0, scale=96**-0.5),
            "weights rounded to bf16": Flash(diagonal=0, weights=BF16),
        },
    ),
    Problem(
        "bf16 grouped decoding on 4,096 keys",
        "attention(q, k, v, enable_gqa=True)",
        heads_of(BF16, 1, 4096, 128, heads=8, group=4),
        partial(plain, enable_gqa=True),
        right={
            "one split": Flash(tile=128),
            "8 splits": Flash(splits=8),
            "32 splits with exp2": Flash(splits=32, log2_e=LOG2_E),
        },
        wrong={
            "splits averaged": Flash(splits=8, weigh_splits=False),
            "the splits' totals kept in bf16": Flash(splits=8, split_totals=BF16),
            "the newest key lost": losing_keys(Flash(splits=8), 1),
            "the last page of 16 lost": losing_keys(Flash(splits=8), 16),
            "heads grouped by remainder": Flash(splits=8, interleave_heads=True),
        },
    ),
    Problem(
        "f16 decoding on 2,048 keys",
        "attention(q, k, v)",
        heads_of(F16, 1, 2048, 64, heads=8),
        plain,
        right={"4 splits": Flash(splits=4), "pages of 16": Flash(tile=16, weights=F32)},
        wrong={
            "an f16 accumulator": Flash(tile=16, accumulator=F16),
            "8 empty slots read": with_zero_keys(Flash(splits=4), 8),
        },
    ),
    Problem(
        "bf16 attention in a window of 256",
        "attention(q, k, v, mask=mask)",
        heads_of(BF16, 512, 512, 64, heads=1, mask=band(512, 512, 0, 256)),
        plain,
        right={"the mask read": Flash(), "exp2": Flash(diagonal=0, window=256, log2_e=LOG2_E)},
        wrong={
            "a window of 257": Flash(diagonal=0, window=257),
            "the window ignored": Flash(diagonal=0),
        },
    ),
    Problem(
        "f16 prefill after a cache",
        "attention(q, k, v, mask=mask, enable_gqa=True)",
        heads_of(F16, 32, 800, 64, heads=4, group=2, mask=band(32, 800, 768)),
        partial(plain, enable_gqa=True),
        right={"tiles of 64": Flash(diagonal=768), "2 splits": Flash(splits=2)},
        wrong={
            "the mask aligned to the first key": Flash(diagonal=0),
            "a query's own key masked": Flash(diagonal=767),
        },
    ),
    Problem(
        "f32 attention with heads of 96",
        "attention(q, k, v)",
        heads_of(F32, 64, 512, 96),
        plain,
        right={
            "tiles of 32": Flash(tile=32),
            "exp2 and the scale folded into q": Flash(fold_scale=True, log2_e=LOG2_E),
            "PyTorch's": plain,
        },
        wrong={
            "operands cut to TF32": in_tf32,
            "weights rounded to f16": Flash(weights=F16),
            "log2(e) as 1.4427 and the scale as 0.102": Flash(log2_e=1.4427, scale=0.102),
        },
    ),
    Problem(
        "bf16 attention with large scores",
        "attention(q, k, v)",
        heads_of(BF16, 64, 512, 128, std=4),
        plain,
        right={"tiles of 64": Flash(), "4 splits with exp2": Flash(splits=4, log2_e=LOG2_E)},
        wrong={
            "scores rounded to bf16": Flash(scores=BF16),
            "the total not rescaled": Flash(rescale_total=False),
        },
    ),
    Problem(
        "bf16 causal attention, unfused",
        "attention(q, k, v, is_causal=True)",
        heads_of(BF16, 192, 192, 128),
        partial(plain, is_causal=True),
        right={
            "exp2 and the scale folded into q": Flash(diagonal=0, fold_scale=True, log2_e=LOG2_E),
            "every step in bf16": eager_causal,
        },
        wrong={
            "a stale scale for heads of 112": Flash(diagonal=0, fold_scale=True, scale=112**-0.5),
            "one key of the future seen": Flash(diagonal=1, fold_scale=True),
        },
        contract="unfused",
    ),
    Problem(
        "f16 attention with ALiBi",
        "attention(q, k, v, mask=mask)",
        heads_of(F16, 256, 256, 64, mask=alibi(256).half()),
        plain,
        right={"tiles of 64": Flash(), "exp2": Flash(log2_e=LOG2_E)},
        wrong={"the bias left in base e": Flash(log2_e=LOG2_E, convert_bias=False)},
    ),
    Problem(
        "bf16 attention with capped scores",
        "s = matmul(q, k.mT, out=f32) * 0.125; cast(softmax(tanh(s / 50) * 50, -1), bf16) @ v",
        heads_of(BF16, 64, 256, 64, std=3),
        capped,
        right={"tiled products": capped_by_tiles},
        wrong={"the cap ignored": Flash(), "a cap of 30": partial(capped, cap=30)},
    ),
]
