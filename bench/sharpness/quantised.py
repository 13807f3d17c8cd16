"""Products of int8, int4 and fp8 matrices with their scales."""

from functools import partial

import torch
from arithmetic import BF16, F16, F32, F64, product, rounded, truncated, without_last
from kernel import Draw, Operands, Problem
from torch import Tensor

E4M3 = torch.float8_e4m3fn
ROWS, TERMS, COLUMNS, GROUP = 32, 1024, 256, 128


def integer_product(a: Tensor, b: Tensor) -> Tensor:
    """f64 holds these sums exactly, as i32 does."""
    return (a.to(F64) @ b.to(F64)).float()


def int8_product(
    a: Tensor, b: Tensor, sa: Tensor, sb: Tensor, lost: int = 0, scales: torch.dtype = F32
) -> Tensor:
    total = integer_product(without_last(a, lost), without_last(b.T, lost).T)
    return (total * rounded(sa, scales) * rounded(sb, scales)).to(F16)


def saturating_pairs(a: Tensor, b: Tensor, sa: Tensor, sb: Tensor) -> Tensor:
    """As x86's vpmaddubsw does, once a is made unsigned."""
    unsigned, signed = a.int() + 128, b.int()
    total = -128 * signed.sum(0)
    for left, right in zip(unsigned.split(2, 1), signed.split(2, 0)):
        total = total + (left @ right).clamp(-32768, 32767)
    return (total * sa * sb).to(F16)


def plain_scaled(a: Tensor, b: Tensor, sa: Tensor, sb: Tensor) -> Tensor:
    return (a.to(sa.dtype) @ b.to(sa.dtype)) * sa * sb


def int8_operands(draw: Draw) -> Operands:
    return {
        "a": draw.normal(F32, ROWS, TERMS, std=35).round().clamp(-127, 127).to(torch.int8),
        "b": draw.normal(F32, TERMS, COLUMNS, std=35).round().clamp(-127, 127).to(torch.int8),
        "sa": draw.uniform(F32, ROWS, 1, low=0.025, high=0.03),
        "sb": draw.uniform(F32, 1, COLUMNS, low=0.0008, high=0.001),
    }


def weight_only(x: Tensor, w: Tensor, s: Tensor, accumulator: torch.dtype = F32) -> Tensor:
    return (product(x, w.T, 16, accumulator) * s.float()).to(x.dtype)


def nibbles(w: Tensor) -> Tensor:
    return torch.stack([w & 15, w >> 4], -1).flatten(-2)


def int4_product(
    x: Tensor, w: Tensor, s: Tensor, z: Tensor, accumulator: torch.dtype = F32
) -> Tensor:
    weights = rounded((nibbles(w).float() - z.float()) * s.float(), x.dtype)
    return product(x, weights.flatten(1).T, 16, accumulator).to(x.dtype)


def int4_by_groups(x: Tensor, w: Tensor, s: Tensor, z: Tensor) -> Tensor:
    """Scales each group's sum, as kernels for one token do."""
    sums = torch.einsum(
        "mgk,ngk->mng", x.float().unflatten(1, (-1, GROUP)), nibbles(w).float() - z.float()
    )
    return (sums * s.float()[..., 0]).sum(-1).to(x.dtype)


def last_group_stale(s: Tensor) -> Tensor:
    return torch.cat([s[:, :-1], s[:, -2:-1]], 1)


def plain_int4(x: Tensor, w: Tensor, s: Tensor, z: Tensor) -> Tensor:
    return x @ ((nibbles(w).to(x.dtype) - z.to(x.dtype)) * s).flatten(1).T


def int4_problem(dtype: torch.dtype, name: str) -> Problem:
    groups = (COLUMNS // 2, TERMS // GROUP)
    return Problem(
        f"{name} by int4 in groups",
        f"q = stack([w & 15, w >> 4], -1).flatten(-2).to({name});"
        f"x @ ((q - z.to({name})) * s).flatten(1).T",
        lambda draw: {
            "x": draw.normal(dtype, ROWS, TERMS),
            "w": draw.integers(torch.uint8, *groups, GROUP // 2, below=256),
            "s": draw.uniform(dtype, *groups, 1, low=0.006, high=0.008),
            "z": draw.integers(torch.uint8, *groups, 1, low=6, below=10),
        },
        plain_int4,
        right={"weights rounded": int4_product, "each group's sum scaled": int4_by_groups},
        wrong={
            "zero points off by one": lambda x, w, s, z: int4_product(x, w, s, z + 1),
            "a stale scale for the last group": lambda x, w, s, z: int4_product(
                x, w, last_group_stale(s), z
            ),
            f"an accumulator in {name}": partial(int4_product, accumulator=dtype),
        },
    )


def fp8_product(
    a: Tensor, b: Tensor, sa: Tensor, sb: Tensor, tile: int = 32, accumulator: torch.dtype = F32
) -> Tensor:
    return (product(a, b, tile, accumulator) * (sa * sb)).to(BF16)


def fp8_never_promoted(a: Tensor, b: Tensor, sa: Tensor, sb: Tensor) -> Tensor:
    """The accumulator is truncated to 12 bits throughout."""
    total = torch.zeros(())
    for left, right in zip(a.float().split(32, 1), b.float().split(32, 0)):
        total = truncated(total + left @ right, 12)
    return (total * sa * sb).to(BF16)


def fp8_operands(draw: Draw, terms: int, sa: tuple[int, ...], sb: tuple[int, ...]) -> Operands:
    return {
        "a": draw.normal(F32, ROWS, terms, std=100).clamp(-448, 448).to(E4M3),
        "b": draw.normal(F32, terms, COLUMNS, std=100).clamp(-448, 448).to(E4M3),
        "sa": draw.uniform(F32, *sa, low=0.008, high=0.012),
        "sb": draw.uniform(F32, *sb, low=0.0002, high=0.0003),
    }


def block_product(
    a: Tensor, b: Tensor, sa: Tensor, sb: Tensor, accumulator: torch.dtype = F32
) -> Tensor:
    total = torch.zeros(())
    columns = sb.repeat_interleave(GROUP, 1)
    for i, (left, right) in enumerate(zip(a.float().split(GROUP, 1), b.float().split(GROUP, 0))):
        total = rounded(total + left @ right * (sa[:, i, None] * columns[i]), accumulator)
    return total.to(BF16)


def plain_blocks(a: Tensor, b: Tensor, sa: Tensor, sb: Tensor) -> Tensor:
    left = a.to(sa.dtype) * sa.repeat_interleave(GROUP, 1)
    return left @ (b.to(sb.dtype) * sb.repeat_interleave(GROUP, 0).repeat_interleave(GROUP, 1))


SCALED_MM = "torch._scaled_mm(a, b, sa, sb, out_dtype=bf16)"

PROBLEMS = [
    Problem(
        "int8 product",
        "cast(matmul(a, b, out=i32) * sa * sb, f16)",
        int8_operands,
        plain_scaled,
        right={
            "scaled twice": int8_product,
            "scales multiplied first": lambda a, b, sa, sb: (
                integer_product(a, b) * (sa * sb)
            ).half(),
        },
        wrong={
            "the last term lost": partial(int8_product, lost=1),
            "the first row's scale for all": lambda a, b, sa, sb: int8_product(a, b, sa[:1], sb),
            "127 taken for 128": lambda a, b, sa, sb: int8_product(a, b, sa * (127 / 128), sb),
            "scales rounded to bf16": partial(int8_product, scales=BF16),
            "pairs that saturate in 16 bits": saturating_pairs,
        },
    ),
    Problem(
        "bf16 by int8 weights",
        "cast(matmul(x, w.T.to(bf16), out=f32) * s, bf16)",
        lambda draw: {
            "x": draw.normal(BF16, ROWS, TERMS),
            "w": draw.integers(torch.int8, COLUMNS, TERMS, low=-127, below=128),
            "s": draw.uniform(BF16, COLUMNS, low=0.0004, high=0.0005),
        },
        lambda x, w, s: x @ w.T.to(x.dtype) * s,
        right={"scaled in the epilogue": weight_only},
        wrong={
            "the neighbour's scale": lambda x, w, s: weight_only(x, w, s.roll(1)),
            "a bf16 accumulator": partial(weight_only, accumulator=BF16),
        },
    ),
    int4_problem(F16, "f16"),
    int4_problem(BF16, "bf16"),
    Problem(
        "fp8 product scaled by rows",
        SCALED_MM,
        partial(fp8_operands, terms=4096, sa=(ROWS, 1), sb=(1, COLUMNS)),
        plain_scaled,
        right={"tiles of 32": fp8_product, "tiles of 128": partial(fp8_product, tile=128)},
        wrong={
            "a 12-bit accumulator that truncates": fp8_never_promoted,
            "a scale 2% stale": lambda a, b, sa, sb: fp8_product(a, b, sa * 1.02, sb),
            "e4m3fnuz read for e4m3": lambda a, b, sa, sb: fp8_product(a, b.float() / 2, sa, sb),
        },
    ),
    Problem(
        "fp8 product scaled by blocks",
        SCALED_MM,
        partial(fp8_operands, terms=2048, sa=(ROWS, 16), sb=(16, 2)),
        plain_blocks,
        right={
            "each block's sum scaled": block_product,
            "dequantised to f32": lambda a, b, sa, sb: plain_blocks(a, b, sa, sb).to(BF16),
        },
        wrong={
            "a stale scale for the last block": lambda a, b, sa, sb: block_product(
                a, b, last_group_stale(sa), sb
            ),
            "scales read transposed": lambda a, b, sa, sb: block_product(
                a, b, sa, sb.reshape(2, 16).T
            ),
            "blocks added in bf16": partial(block_product, accumulator=BF16),
        },
    ),
]
