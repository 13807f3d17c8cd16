"""One step of Adam, AdamW and SGD, and the clipping of gradients."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from arithmetic import BF16, F16, F32, F64, lane_sum, rounded, wide, without_last
from kernel import Draw, Operands, Problem, Results
from torch import Tensor

RATE, BETA1, BETA2, EPS, DECAY, MOMENTUM = 1e-3, 0.9, 0.999, 1e-8, 0.1, 0.9
SIZE = 20000


@dataclass(frozen=True)
class Adam:
    step: int
    decay: float = 0
    registers: torch.dtype = F32  # f64 leaves products unrounded, as fused multiply-adds do
    reciprocals: bool = False  # of the bias corrections
    beta2: float = BETA2
    correct_bias: bool = True
    eps_inside_root: bool = False
    eps_before_correction: bool = False
    decay_in_gradient: bool = False

    def __call__(self, p: Tensor, g: Tensor, m: Tensor, v: Tensor) -> Results:
        dtypes = p.dtype, m.dtype, v.dtype
        p, g, m, v = (x.to(self.registers) for x in (p, g, m, v))
        if self.decay_in_gradient:
            g = g + self.decay * p
        else:
            p = p * (1 - RATE * self.decay)
        m = BETA1 * m + (1 - BETA1) * g
        v = self.beta2 * v + (1 - self.beta2) * g * g
        p = p - RATE * self.corrected(m, BETA1) / self.denominator(v)
        return tuple(x.to(dtype) for x, dtype in zip((p, m, v), dtypes))

    def corrected(self, moment: Tensor, beta: float) -> Tensor:
        correction = 1 - beta**self.step if self.correct_bias else 1
        return moment * (1 / correction) if self.reciprocals else moment / correction

    def denominator(self, v: Tensor) -> Tensor:
        if self.eps_inside_root:
            return (self.corrected(v, self.beta2) + EPS).sqrt()
        if self.eps_before_correction:
            return (v.sqrt() + EPS) / (1 - self.beta2**self.step) ** 0.5
        return self.corrected(v, self.beta2).sqrt() + EPS


def adam_formula(step: int, decay: float, dtype: str, state: str = "f32") -> str:
    return (
        f"g = g.float(); m = {BETA1} * m.float() + {1 - BETA1} * g;"
        f"v = {BETA2} * v.float() + {1 - BETA2} * g * g;"
        f"change = {RATE} * (m / {1 - BETA1**step}) / (sqrt(v / {1 - BETA2**step}) + {EPS});"
        f"p = p.float() * {1 - RATE * decay} - change;"
        f"p.to({dtype}), m.to({state}), v.to({state})"
    )


def plain_adam(p: Tensor, g: Tensor, m: Tensor, v: Tensor, step: int, decay: float) -> Results:
    g = g.to(m.dtype)
    m = BETA1 * m + (1 - BETA1) * g
    v = BETA2 * v + (1 - BETA2) * g * g
    change = RATE * (m / (1 - BETA1**step)) / ((v / (1 - BETA2**step)).sqrt() + EPS)
    return p * (1 - RATE * decay) - change, m, v


def adam_state(
    step: int, weights: torch.dtype, gradients: torch.dtype, state: torch.dtype, size: float
) -> Callable[[Draw], Operands]:
    """As after that many steps with gradients of about that size."""
    square = size**2 * (1 - BETA2 ** (step - 1))
    return lambda draw: {
        "p": draw.normal(weights, SIZE, std=0.02),
        "g": draw.normal(gradients, SIZE, std=size),
        "m": draw.normal(state, SIZE, std=size / 4),
        "v": draw.uniform(state, SIZE, low=square / 2, high=square * 2),
    }


def sgd(p: Tensor, g: Tensor, m: Tensor, nesterov: bool = True, stale: bool = False) -> Results:
    g = wide(g) + 1e-4 * wide(p)
    new = MOMENTUM * wide(m) + g
    direction = g + MOMENTUM * (wide(m) if stale else new) if nesterov else new
    return (wide(p) - 0.1 * direction).to(p.dtype), new.to(m.dtype)


def plain_sgd(p: Tensor, g: Tensor, m: Tensor) -> Results:
    g = g.add(p, alpha=1e-4)
    m = m * MOMENTUM + g
    return p.add(g.add(m, alpha=MOMENTUM), alpha=-0.1), m


def sgd_without_decay(p: Tensor, g: Tensor, m: Tensor) -> Results:
    m = m * MOMENTUM + g
    return p - 0.1 * (g + MOMENTUM * m), m


def sgd_state(dtype: torch.dtype) -> Callable[[Draw], Operands]:
    return lambda draw: {name: draw.normal(dtype, SIZE, std=0.02) for name in "pgm"}


def clip(g: Tensor, lanes: int = 256, accumulator: torch.dtype = F32, lost: int = 0) -> Tensor:
    norm = lane_sum(without_last(g.float(), lost).square(), lanes, accumulator).sqrt()
    return (g.float() * (1 / (norm + 1e-6)).clamp(max=1)).to(g.dtype)


def sgd_formula(dtype: str) -> str:
    return (
        f"d = g.float() + 1e-4 * p.float(); b = {MOMENTUM} * m.float() + d;"
        f"(p.float() - 0.1 * (d + {MOMENTUM} * b)).to({dtype}), b.to({dtype})"
    )


PROBLEMS = [
    Problem(
        "f32 Adam at step 10",
        adam_formula(10, 0, "f32"),
        adam_state(10, F32, F32, F32, 1e-3),
        partial(plain_adam, step=10, decay=0),
        right={
            "each op rounded": Adam(10),
            "products unrounded": Adam(10, registers=F64),
            "corrections inverted once": Adam(10, reciprocals=True),
        },
        wrong={
            "no bias correction": Adam(10, correct_bias=False),
            "the step counted from 0": Adam(9),
            "eps inside the root": Adam(10, eps_inside_root=True),
            "eps added before the correction": Adam(10, eps_before_correction=True),
        },
    ),
    Problem(
        "f32 AdamW with f16 gradients at step 2,000",
        adam_formula(2000, DECAY, "f32"),
        adam_state(2000, F32, F16, F32, 1e-2),
        partial(plain_adam, step=2000, decay=DECAY),
        right={"each op rounded": Adam(2000, DECAY), "products unrounded": Adam(2000, DECAY, F64)},
        wrong={
            "no decay": Adam(2000),
            "decay added to the gradient": Adam(2000, DECAY, decay_in_gradient=True),
            "the step counted from 0": Adam(1999, DECAY),
            "beta2 rounded to f16": Adam(
                2000, DECAY, beta2=rounded(torch.tensor(BETA2), F16).item()
            ),
        },
    ),
    Problem(
        "bf16 AdamW at step 3",
        adam_formula(3, DECAY, "bf16", "bf16"),
        adam_state(3, BF16, BF16, BF16, 1e-3),
        partial(plain_adam, step=3, decay=DECAY),
        right={
            "f32 registers": Adam(3, DECAY),
            "corrections inverted once": Adam(3, DECAY, reciprocals=True),
        },
        wrong={
            "no bias correction": Adam(3, DECAY, correct_bias=False),
            "the step counted from 0": Adam(2, DECAY),
        },
    ),
    Problem(
        "f32 Nesterov SGD",
        sgd_formula("f32"),
        sgd_state(F32),
        plain_sgd,
        right={"fused": sgd, "PyTorch's": plain_sgd},
        wrong={"no decay": sgd_without_decay, "the old momentum used": partial(sgd, stale=True)},
    ),
    Problem(
        "f16 Nesterov SGD",
        sgd_formula("f16"),
        sgd_state(F16),
        plain_sgd,
        right={"fused": sgd},
        wrong={"plain momentum": partial(sgd, nesterov=False)},
    ),
    Problem(
        "bf16 clipping by norm",
        "cast(g.float() * clamp(1 / (norm(g.float()) + 1e-6), max=1), bf16)",
        lambda draw: {"g": draw.normal(BF16, 100000, std=0.05)},
        lambda g: g * (1 / (g.norm() + 1e-6)).clamp(max=1),
        right={"256 lanes": clip},
        wrong={
            "a bf16 accumulator": partial(clip, accumulator=BF16),
            "the partial block of 1,696 lost": partial(clip, lost=1696),
        },
    ),
]
