"""Cross-entropy by chunks of classes, and other losses."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from arithmetic import BF16, F16, F32, lane_sum, product, rounded, wide, without_last
from kernel import Draw, Operands, Problem
from torch import Tensor

IGNORED = -100
SMOOTHING = 0.1
TEMPERATURE = 2


def log_total(
    x: Tensor, chunk: int = 1024, lost: int = 0, rescale: bool = True, totals: torch.dtype = F32
) -> Tensor:
    """logsumexp of each row, in one pass."""
    peak, total = torch.tensor(-torch.inf), torch.zeros(())
    for part in without_last(x.float(), lost).split(chunk, -1):
        new_peak = torch.maximum(peak, part.amax(-1))
        total = total * (torch.exp(peak - new_peak) if rescale else 1)
        total = rounded(total + torch.exp(part - new_peak[:, None]).sum(-1), totals)
        peak = new_peak
    return peak + total.log()


def row_losses(x: Tensor, t: Tensor, **options: object) -> Tensor:
    return log_total(x, **options) - x.float().gather(1, t.clamp(min=0)[:, None])[:, 0]


def narrow_row_losses(x: Tensor, t: Tensor, **options: object) -> Tensor:
    return row_losses(x, t, **options).to(x.dtype)


def plain_row_losses(x: Tensor, t: Tensor) -> Tensor:
    return F.cross_entropy(wide(x), t, reduction="none")


def mean_loss(x: Tensor, t: Tensor, count_ignored: bool = False) -> Tensor:
    kept = t != IGNORED
    return (row_losses(x, t) * kept).sum() / (len(t) if count_ignored else kept.sum())


def mean_of_means(x: Tensor, t: Tensor) -> Tensor:
    return torch.stack([mean_loss(*chunk) for chunk in zip(x.chunk(4), t.chunk(4))]).mean()


def smoothed(x: Tensor, t: Tensor, others_only: bool = False) -> Tensor:
    chosen, classes = row_losses(x, t), x.shape[1]
    every = lane_sum(log_total(x)[:, None] - x)[:, 0]
    spread = (every - chosen) / (classes - 1) if others_only else every / classes
    return (1 - SMOOTHING) * chosen + SMOOTHING * spread


def head_loss(x: Tensor, w: Tensor, t: Tensor, logits: torch.dtype = BF16, lost: int = 0) -> Tensor:
    return row_losses(product(x, w.T).to(logits), t, chunk=512, lost=lost)


def kl_div(x: Tensor, t: Tensor, lost: int = 0, accumulator: torch.dtype = F32) -> Tensor:
    terms = without_last(torch.xlogy(t.float(), t.float()) - t.float() * x.float(), lost)
    return (lane_sum(terms, 4, accumulator).sum() / len(x)).to(x.dtype)


def plain_kl_div(x: Tensor, t: Tensor) -> Tensor:
    return F.kl_div(x, t, reduction="batchmean")


def distillation(x: Tensor, y: Tensor, power: int = 2, guard: float = 0) -> Tensor:
    student, teacher = (z / TEMPERATURE - log_total(z / TEMPERATURE)[:, None] for z in (x, y))
    if guard:
        student, teacher = (torch.log(z.exp() + guard) for z in (student, teacher))
    return lane_sum(teacher.exp() * (teacher - student))[:, 0] * TEMPERATURE**power


def plain_distillation(x: Tensor, y: Tensor) -> Tensor:
    student, teacher = (F.log_softmax(z / TEMPERATURE, -1) for z in (x, y))
    return (teacher.exp() * (teacher - student)).sum(-1) * TEMPERATURE**2


def triplet(
    a: Tensor, p: Tensor, n: Tensor, margin: float = 1, lost: int = 0, power: float = 0.5
) -> Tensor:
    near, far = (
        lane_sum(without_last(a.float() - other.float() + 1e-6, lost).square()) ** power
        for other in (p, n)
    )
    return (near - far + margin).clamp(min=0).mean().to(a.dtype)


def plain_triplet(a: Tensor, p: Tensor, n: Tensor) -> Tensor:
    return F.triplet_margin_loss(a, p, n)


def stable_bce(x: Tensor, t: Tensor) -> Tensor:
    return x.clamp(min=0) - x * t + torch.log1p(torch.exp(-x.abs()))


def clamped_bce(x: Tensor, t: Tensor) -> Tensor:
    p = torch.sigmoid(x).clamp(1e-7, 1 - 1e-7)
    return -t * p.log() - (1 - t) * (1 - p).log()


def mse(x: Tensor, t: Tensor, accumulator: torch.dtype = F32, lost: int = 0) -> Tensor:
    terms = without_last((x.float() - t.float()).square().flatten(), lost)
    return (lane_sum(terms, 128, accumulator)[0] / x.numel()).to(x.dtype)


def huber(x: Tensor, t: Tensor, delta: float = 0.9, divisor: float = 1) -> Tensor:
    gap = (x.float() - t.float()).abs()
    terms = torch.where(gap < delta, 0.5 * gap * gap, delta * (gap - 0.5 * delta))
    return (terms / divisor).mean().to(x.dtype)


def logits_of(dtype: torch.dtype, rows: int, classes: int) -> Callable[[Draw], Operands]:
    return lambda draw: {
        "x": draw.normal(dtype, rows, classes, std=2),
        "t": draw.integers(torch.int64, rows, below=classes),
    }


def padded_batch(draw: Draw) -> Operands:
    operands = logits_of(F32, 128, 1000)(draw)
    operands["t"][-24:] = IGNORED
    return operands


def distributions(draw: Draw) -> Operands:
    teacher = draw.normal(F32, 64, 2048)
    student = teacher + draw.normal(F32, 64, 2048, std=0.5)
    return {"x": student.log_softmax(-1).to(BF16), "t": teacher.softmax(-1).to(BF16)}


def normal(dtype: torch.dtype, names: str, *shape: int) -> Callable[[Draw], Operands]:
    return lambda draw: {name: draw.normal(dtype, *shape) for name in names.split()}


PROBLEMS = [
    Problem(
        "cross-entropy in f32 of 32,017 bf16 logits",
        "F.cross_entropy(x.float(), t, reduction='none')",
        logits_of(BF16, 16, 32017),
        plain_row_losses,
        right={
            "chunks of 1,024": row_losses,
            "one chunk": partial(row_losses, chunk=32768),
            "PyTorch's": plain_row_losses,
        },
        wrong={
            "17 classes lost": partial(row_losses, lost=17),
            "the total not rescaled": partial(row_losses, rescale=False),
            "the total kept in bf16": partial(row_losses, totals=BF16),
            "the loss rounded to bf16": lambda x, t: narrow_row_losses(x, t).float(),
        },
    ),
    Problem(
        "bf16 cross-entropy",
        "F.cross_entropy(x, t, reduction='none')",
        logits_of(BF16, 64, 5000),
        lambda x, t: F.cross_entropy(x, t, reduction="none"),
        right={"chunks of 1,024": narrow_row_losses},
        wrong={"the partial chunk of 904 lost": partial(narrow_row_losses, lost=904)},
    ),
    Problem(
        "f16 cross-entropy",
        "F.cross_entropy(x, t, reduction='none')",
        logits_of(F16, 64, 1000),
        lambda x, t: F.cross_entropy(x, t, reduction="none"),
        right={"chunks of 128": partial(narrow_row_losses, chunk=128)},
        wrong={"8 classes lost": partial(narrow_row_losses, lost=8)},
    ),
    Problem(
        "f32 mean cross-entropy with padding",
        "F.cross_entropy(x, t)",
        padded_batch,
        lambda x, t: F.cross_entropy(x, t),
        right={"by rows": mean_loss, "PyTorch's": lambda x, t: F.cross_entropy(x, t)},
        wrong={
            "ignored rows counted": partial(mean_loss, count_ignored=True),
            "the mean of the chunks' means": mean_of_means,
        },
    ),
    Problem(
        "f32 cross-entropy with smoothing",
        f"F.cross_entropy(x, t, reduction='none', label_smoothing={SMOOTHING})",
        logits_of(F32, 64, 1000),
        lambda x, t: F.cross_entropy(x, t, reduction="none", label_smoothing=SMOOTHING),
        right={"by rows": smoothed},
        wrong={"spread over n - 1 classes": partial(smoothed, others_only=True)},
    ),
    Problem(
        "bf16 linear and cross-entropy",
        "F.cross_entropy((x @ w.T).float(), t, reduction='none')",
        lambda draw: {
            "x": draw.normal(BF16, 64, 256, std=2),
            "w": draw.weights(BF16, 2100, 256),
            "t": draw.integers(torch.int64, 64, below=2100),
        },
        lambda x, w, t: plain_row_losses(x @ w.T, t),
        right={"logits rounded": head_loss, "logits kept in f32": partial(head_loss, logits=F32)},
        wrong={"the partial chunk of 52 lost": partial(head_loss, lost=52)},
    ),
    Problem(
        "bf16 KL divergence",
        "F.kl_div(x, t, reduction='batchmean')",
        distributions,
        plain_kl_div,
        right={"fused": kl_div, "PyTorch's": plain_kl_div},
        wrong={
            "the last 256 classes lost": partial(kl_div, lost=256),
            "divided by the number of elements": lambda x, t: kl_div(x, t) / x.shape[1],
            "the last 4 rows lost": lambda x, t: kl_div(x[:-4], t[:-4]) * (1 - 4 / len(x)),
        },
    ),
    Problem(
        "f32 distillation",
        f"s = log_softmax(x / {TEMPERATURE}, -1); t = log_softmax(y / {TEMPERATURE}, -1);"
        f"sum(exp(t) * (t - s), -1) * {TEMPERATURE**2}",
        normal(F32, "x y", 32, 4096),
        plain_distillation,
        right={"by chunks": distillation, "PyTorch's": plain_distillation},
        wrong={
            "the temperature not squared": partial(distillation, power=1),
            "1e-7 added inside the logarithms": partial(distillation, guard=1e-7),
        },
    ),
    Problem(
        "f16 triplet loss",
        "F.triplet_margin_loss(a, p, n)",
        normal(F16, "a p n", 128, 1024),
        plain_triplet,
        right={"fused": triplet, "PyTorch's": plain_triplet},
        wrong={
            "distances left squared": partial(triplet, power=1),
            "half of the columns lost": partial(triplet, lost=512),
            "a stale margin of 0.9": partial(triplet, margin=0.9),
        },
    ),
    Problem(
        "f32 binary cross-entropy",
        "F.binary_cross_entropy_with_logits(x, t, reduction='none')",
        lambda draw: {
            "x": draw.normal(F32, 64, 256, std=4),
            "t": draw.integers(F32, 64, 256, below=2),
        },
        lambda x, t: F.binary_cross_entropy_with_logits(x, t, reduction="none"),
        right={"by log1p": stable_bce},
        wrong={"by a clamped sigmoid": clamped_bce},
    ),
    Problem(
        "bf16 mean squared error",
        "F.mse_loss(x, t)",
        normal(BF16, "x t", 100, 1000),
        lambda x, t: F.mse_loss(x, t),
        right={"128 lanes": mse, "PyTorch's": lambda x, t: F.mse_loss(x, t)},
        wrong={
            "a bf16 accumulator": partial(mse, accumulator=BF16),
            "the partial block of 1,696 lost": partial(mse, lost=1696),
        },
    ),
    Problem(
        "f16 Huber loss",
        "F.huber_loss(x, t, delta=0.9)",
        normal(F16, "x t", 64, 512),
        lambda x, t: F.huber_loss(x, t, delta=0.9),
        right={"fused": huber},
        wrong={"smooth L1 in its place": partial(huber, divisor=0.9)},
    ),
]
