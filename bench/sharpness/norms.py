"""RMS, layer and group norms, with their variances by two passes, by Welford and by moments."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from arithmetic import BF16, F16, F32, by_lanes, lane_sum, rounded, truncated, wide, without_last
from kernel import Draw, Operands, Problem, Results
from torch import Tensor

Statistics = Callable[[Tensor], tuple[Tensor, Tensor]]  # each row's mean and variance
EPS = 1e-5
GROUPS = 8


def two_passes(x: Tensor, correction: int = 0, lost: int = 0) -> tuple[Tensor, Tensor]:
    count, x = x.shape[-1], without_last(x, lost)
    mean = lane_sum(x) / count
    return mean, lane_sum((x - mean).square()) / (count - correction)


def unmasked_padding(x: Tensor) -> tuple[Tensor, Tensor]:
    """The zeros that fill a block of 1,024 differ from the mean too."""
    mean = lane_sum(x) / x.shape[-1]
    return mean, lane_sum((by_lanes(x, 1024).flatten(-2) - mean).square()) / x.shape[-1]


def moments(x: Tensor) -> tuple[Tensor, Tensor]:
    mean = lane_sum(x) / x.shape[-1]
    return mean, (lane_sum(x * x) / x.shape[-1] - mean * mean).clamp(min=0)


def welford(x: Tensor, between_lanes: bool = True) -> tuple[Tensor, Tensor]:
    """By 32 lanes, whose number must divide the row's length."""
    means = squares = torch.zeros(())
    steps = x.unflatten(-1, (-1, 32)).unbind(-2)
    for count, terms in enumerate(steps, 1):
        change = terms - means
        means = means + change / count
        squares = squares + change * (terms - means)
    mean = means.mean(-1, keepdim=True)
    if between_lanes:
        squares = squares + len(steps) * (means - mean).square()
    return mean, squares.sum(-1, keepdim=True) / x.shape[-1]


def stored_in_bf16(x: Tensor) -> tuple[Tensor, Tensor]:
    mean, variance = two_passes(x)
    return rounded(mean, BF16), rounded(variance, BF16)


def inverse_root(variance: Tensor, eps: float = EPS) -> Tensor:
    return torch.rsqrt(variance + eps)


def eps_outside(variance: Tensor) -> Tensor:
    return 1 / (variance.sqrt() + EPS)


def rms_scale(
    x: Tensor,
    lanes: int = 32,
    accumulator: torch.dtype = F32,
    squares: torch.dtype = F32,
    lost: int = 0,
    padding: int = 0,
    inverse: Callable[[Tensor], Tensor] = inverse_root,
) -> Tensor:
    terms = rounded(without_last(x.float(), lost).square(), squares)
    return inverse(lane_sum(terms, lanes, accumulator) / (x.shape[-1] + padding))


def rms_norm(x: Tensor, w: Tensor, **options: object) -> Tensor:
    return (x.float() * rms_scale(x, **options) * w.float()).to(x.dtype)


def truncating_rms_norm(x: Tensor, w: Tensor) -> Tensor:
    return truncated(x.float() * rms_scale(x) * w.float(), 8).to(x.dtype)


def plain_rms_norm(x: Tensor, w: Tensor) -> Tensor:
    return F.rms_norm(x, w.shape, w, EPS)


def llama_norm(x: Tensor, w: Tensor) -> Tensor:
    return (wide(x) * inverse_root(wide(x).square().mean(-1, keepdim=True))).to(x.dtype) * w


def residual_norm(x: Tensor, r: Tensor, w: Tensor, narrow_sum: bool = True) -> Results:
    total = rounded(x.float() + r.float(), x.dtype if narrow_sum else F32)
    return rms_norm(total, w).to(x.dtype), total.to(x.dtype)


def stale_residual_norm(x: Tensor, r: Tensor, w: Tensor) -> Results:
    return ((x + r).float() * rms_scale(r) * w.float()).to(x.dtype), x + r


def layer_norm(
    x: Tensor,
    w: Tensor,
    b: Tensor,
    statistics: Statistics = two_passes,
    inverse: Callable[[Tensor], Tensor] = inverse_root,
) -> Tensor:
    mean, variance = statistics(x.float())
    return ((x.float() - mean) * inverse(variance) * w.float() + b.float()).to(x.dtype)


def layer_norm_by(statistics: Statistics, **options: object) -> Callable[..., Tensor]:
    return partial(layer_norm, statistics=partial(statistics, **options))


def plain_layer_norm(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    return F.layer_norm(x, w.shape, w, b, EPS)


def group_norm(
    x: Tensor, w: Tensor, b: Tensor, statistics: Statistics = two_passes, groups: int = GROUPS
) -> Tensor:
    rows = x.float().reshape(len(x), groups, -1)
    mean, variance = statistics(rows)
    normalised = ((rows - mean) * inverse_root(variance)).reshape(x.shape)
    return (normalised * w.float()[:, None, None] + b.float()[:, None, None]).to(x.dtype)


def plain_group_norm(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    return F.group_norm(x, GROUPS, w, b, EPS)


def scaled(dtype: torch.dtype, *shape: int, **spread: float) -> Callable[[Draw], Operands]:
    return lambda draw: {
        "x": draw.normal(dtype, *shape, **spread),
        "w": draw.normal(dtype, shape[1], std=0.2, mean=1),
    }


def affine(dtype: torch.dtype, *shape: int, **spread: float) -> Callable[[Draw], Operands]:
    return lambda draw: {
        **scaled(dtype, *shape, **spread)(draw),
        "b": draw.normal(dtype, shape[1], std=0.1),
    }


RMS_NORM = f"F.rms_norm(x, w.shape, w, {EPS})"
LAYER_NORM = f"F.layer_norm(x, w.shape, w, b, {EPS})"
GROUP_NORM = f"F.group_norm(x, {GROUPS}, w, b, {EPS})"

PROBLEMS = [
    Problem(
        "bf16 RMS norm of 4,000 columns",
        RMS_NORM,
        scaled(BF16, 32, 4000),
        plain_rms_norm,
        right={"32 lanes": rms_norm, "PyTorch's": plain_rms_norm},
        wrong={
            "the padded length as divisor": partial(rms_norm, padding=96),
            "the tail of 160 lost": partial(rms_norm, lost=160),
            "a bf16 accumulator": partial(rms_norm, accumulator=BF16, lanes=16),
            "the result truncated": truncating_rms_norm,
        },
    ),
    Problem(
        "bf16 Llama norm of small values",
        f"rms_norm(x, eps={EPS}) * w",
        scaled(BF16, 32, 2048, std=0.02),
        llama_norm,
        right={"rounded before the weight": llama_norm, "rounded once": rms_norm},
        wrong={
            "eps of 1e-6": partial(rms_norm, inverse=partial(inverse_root, eps=1e-6)),
            "eps outside the root": partial(rms_norm, inverse=eps_outside),
        },
    ),
    Problem(
        "f16 RMS norm of large values",
        RMS_NORM,
        scaled(F16, 32, 1024, std=70),
        plain_rms_norm,
        right={"256 lanes": partial(rms_norm, lanes=256)},
        wrong={
            "squares that overflow f16": partial(rms_norm, squares=F16),
            "the tail of 4 lost": partial(rms_norm, lost=4),
        },
    ),
    Problem(
        "f32 RMS norm",
        RMS_NORM,
        scaled(F32, 32, 1024),
        plain_rms_norm,
        right={"one lane": partial(rms_norm, lanes=1), "PyTorch's": plain_rms_norm},
        wrong={
            "n - 1": partial(rms_norm, padding=-1),
            "eps outside the root": partial(rms_norm, inverse=eps_outside),
        },
    ),
    Problem(
        "bf16 residual and RMS norm",
        f"h = x + r; F.rms_norm(h, w.shape, w, {EPS}), h",
        lambda draw: {**scaled(BF16, 32, 1024, std=0.2)(draw), "r": draw.normal(BF16, 32, 1024)},
        lambda x, r, w: (plain_rms_norm(x + r, w), x + r),
        right={
            "the sum rounded": residual_norm,
            "the sum kept in f32": partial(residual_norm, narrow_sum=False),
        },
        wrong={"the scale from before the sum": stale_residual_norm},
    ),
    Problem(
        "bf16 layer norm of 768 columns",
        LAYER_NORM,
        affine(BF16, 64, 768, mean=0.5),
        plain_layer_norm,
        right={
            "two passes": layer_norm,
            "Welford": layer_norm_by(welford),
            "moments, with a small mean": layer_norm_by(moments),
            "PyTorch's": plain_layer_norm,
        },
        wrong={
            "the padding in the variance": layer_norm_by(unmasked_padding),
            "Welford's lanes joined without their means": layer_norm_by(
                welford, between_lanes=False
            ),
            "the tail of 8 lost": layer_norm_by(two_passes, lost=8),
        },
    ),
    Problem(
        "bf16 layer norm of 64 columns",
        LAYER_NORM,
        affine(BF16, 256, 64),
        plain_layer_norm,
        right={"two passes": layer_norm},
        wrong={"n - 1": layer_norm_by(two_passes, correction=1)},
    ),
    Problem(
        "f16 layer norm",
        LAYER_NORM,
        affine(F16, 64, 512, mean=1),
        plain_layer_norm,
        right={"Welford": layer_norm_by(welford), "PyTorch's": plain_layer_norm},
        wrong={
            "n - 1": layer_norm_by(two_passes, correction=1),
            "statistics stored in bf16": layer_norm_by(stored_in_bf16),
        },
    ),
    Problem(
        "f32 layer norm of 4,096 columns",
        LAYER_NORM,
        affine(F32, 16, 4096),
        plain_layer_norm,
        right={"Welford": layer_norm_by(welford), "moments": layer_norm_by(moments)},
        wrong={
            "n - 1": layer_norm_by(two_passes, correction=1),
            "eps of 1e-12": partial(layer_norm, inverse=partial(inverse_root, eps=1e-12)),
        },
    ),
    Problem(
        "f32 layer norm around 100",
        LAYER_NORM,
        affine(F32, 32, 1024, mean=100),
        plain_layer_norm,
        right={
            "two passes": layer_norm,
            "Welford": layer_norm_by(welford),
            "PyTorch's": plain_layer_norm,
        },
        wrong={"moments": layer_norm_by(moments)},
    ),
    Problem(
        "f16 group norm",
        GROUP_NORM,
        affine(F16, 2, 32, 16, 16),
        plain_group_norm,
        right={
            "Welford": partial(group_norm, statistics=welford),
            "moments": partial(group_norm, statistics=moments),
            "PyTorch's": plain_group_norm,
        },
        wrong={
            "the size of a group as their number": partial(group_norm, groups=4),
            "a row of pixels lost": partial(group_norm, statistics=partial(two_passes, lost=16)),
        },
    ),
    Problem(
        "f32 group norm around 300",
        GROUP_NORM,
        affine(F32, 2, 32, 16, 16, mean=300),
        plain_group_norm,
        right={"two passes": group_norm, "PyTorch's": plain_group_norm},
        wrong={"moments": partial(group_norm, statistics=moments)},
    ),
]
