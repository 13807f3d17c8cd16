"""Linear layers, activations, and the MLPs that are made of them."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from arithmetic import (
    BF16,
    F16,
    F32,
    gelu_by_erf,
    gelu_by_sigmoid,
    gelu_by_tanh,
    product,
    rounded,
    sigmoid_by_exp,
    truncated,
    without_last,
)
from kernel import Draw, Operands, Problem
from torch import Tensor

Activation = Callable[[Tensor], Tensor]
GELU_MLP = "F.linear(F.gelu(F.linear(x, w1, b1)), w2, b2)"
SWIGLU_MLP = "(silu(x @ gate.T) * (x @ up.T)) @ down.T"


def linear(
    x: Tensor, w: Tensor, b: Tensor, tile: int = 32, accumulator: torch.dtype = F32, lost: int = 0
) -> Tensor:
    total = product(without_last(x, lost), without_last(w, lost).T, tile, accumulator)
    return (total + b.float()).to(x.dtype)


def split_linear(x: Tensor, w: Tensor, b: Tensor, splits: int = 4, biases: int = 1) -> Tensor:
    parts = [product(left, right.T) for left, right in zip(x.chunk(splits, 1), w.chunk(splits, 1))]
    return sum(parts, b.float() * biases).to(x.dtype)


def cut_linear(x: Tensor, w: Tensor, b: Tensor, bits: int) -> Tensor:
    return linear(truncated(x, bits), truncated(w, bits), b)


def plain_linear(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    return F.linear(x, w, b)


def gelu_mlp(
    x: Tensor,
    w1: Tensor,
    b1: Tensor,
    w2: Tensor,
    b2: Tensor,
    gelu: Activation = gelu_by_erf,
    narrow_hidden: bool = True,
    accumulator: torch.dtype = F32,
    lost: int = 0,
) -> Tensor:
    hidden = rounded(gelu(product(x, w1.T) + b1.float()), x.dtype if narrow_hidden else F32)
    return linear(hidden, w2, b2, 16, accumulator, lost).to(x.dtype)


def bias_after_gelu(x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tensor:
    return linear((gelu_by_erf(product(x, w1.T)) + b1.float()).to(x.dtype), w2, b2)


def plain_gelu_mlp(x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tensor:
    return F.linear(F.gelu(F.linear(x, w1, b1)), w2, b2)


def silu(x: Tensor) -> Tensor:
    return x * sigmoid_by_exp(x)


def swiglu_mlp(
    x: Tensor,
    gate: Tensor,
    up: Tensor,
    down: Tensor,
    activation: Activation = silu,
    projections: torch.dtype = F32,
    accumulator: torch.dtype = F32,
    lost: int = 0,
) -> Tensor:
    a, b = (rounded(product(x, w.T), projections) for w in (gate, up))
    hidden = without_last((activation(a) * b).to(x.dtype), lost)
    return product(hidden, without_last(down, lost).T, 16, accumulator).to(x.dtype)


def plain_swiglu_mlp(x: Tensor, gate: Tensor, up: Tensor, down: Tensor) -> Tensor:
    return (F.silu(x @ gate.T) * (x @ up.T)) @ down.T


def in_f32(activation: Activation) -> Activation:
    return lambda x: activation(x.float()).to(x.dtype)


def layer(dtype: torch.dtype, inputs: int) -> Callable[[Draw], Operands]:
    return lambda draw: {
        "x": draw.normal(dtype, 32, inputs),
        "w": draw.weights(dtype, 128, inputs),
        "b": draw.normal(dtype, 128, std=0.1),
    }


def two_layers(dtype: torch.dtype, width: int, hidden: int) -> Callable[[Draw], Operands]:
    return lambda draw: {
        "x": draw.normal(dtype, 32, width),
        "w1": draw.weights(dtype, hidden, width),
        "b1": draw.normal(dtype, hidden, std=0.1),
        "w2": draw.weights(dtype, width, hidden),
        "b2": draw.normal(dtype, width, std=0.1),
    }


def gated_layers(dtype: torch.dtype, width: int, hidden: int) -> Callable[[Draw], Operands]:
    return lambda draw: {
        "x": draw.normal(dtype, 32, width),
        "gate": draw.weights(dtype, hidden, width),
        "up": draw.weights(dtype, hidden, width),
        "down": draw.weights(dtype, width, hidden),
    }


PROBLEMS = [
    Problem(
        "bf16 linear of 4,104 inputs",
        "F.linear(x, w, b)",
        layer(BF16, 4104),
        plain_linear,
        right={
            "tiles of 32": linear,
            "4 splits": split_linear,
            "rounded before the bias": lambda x, w, b: product(x, w.T).to(x.dtype) + b,
        },
        wrong={
            "the tail of 8 lost": partial(linear, lost=8),
            "16 splits added in bf16": partial(linear, tile=257, accumulator=BF16),
            "the bias added by both splits": partial(split_linear, splits=2, biases=2),
        },
    ),
    Problem(
        "f16 linear of 2,048 inputs",
        "F.linear(x, w, b)",
        layer(F16, 2048),
        plain_linear,
        right={"tiles of 16": partial(linear, tile=16), "PyTorch's": plain_linear},
        wrong={"an f16 accumulator": partial(linear, tile=16, accumulator=F16)},
    ),
    Problem(
        "f32 linear",
        "F.linear(x, w, b)",
        layer(F32, 1024),
        plain_linear,
        right={"one term at a time": partial(linear, tile=1), "4 splits": split_linear},
        wrong={"factors cut to TF32": partial(cut_linear, bits=11)},
    ),
    Problem(
        "TF32 linear",
        "x @ w.T + b",
        layer(F32, 1024),
        plain_linear,
        right={"factors cut to TF32": partial(cut_linear, bits=11)},
        wrong={
            "factors cut to bf16": partial(cut_linear, bits=8),
            "the last term lost": partial(linear, lost=1),
        },
        contract="inputs=tf32",
    ),
    Problem(
        "bf16 GELU MLP",
        GELU_MLP,
        two_layers(BF16, 256, 1032),
        plain_gelu_mlp,
        right={
            "GELU in the epilogue": gelu_mlp,
            "hidden units kept in f32": partial(gelu_mlp, narrow_hidden=False),
            "PyTorch's": plain_gelu_mlp,
        },
        wrong={
            "8 hidden units lost": partial(gelu_mlp, lost=8),
            "one hidden unit lost": partial(gelu_mlp, lost=1),
            "GELU by sigmoid": partial(gelu_mlp, gelu=gelu_by_sigmoid),
            "the bias after GELU": bias_after_gelu,
            "a bf16 accumulator": partial(gelu_mlp, accumulator=BF16),
        },
    ),
    Problem(
        "f16 GELU MLP",
        GELU_MLP,
        two_layers(F16, 192, 768),
        plain_gelu_mlp,
        right={"GELU in the epilogue": gelu_mlp, "PyTorch's": plain_gelu_mlp},
        wrong={
            "GELU by sigmoid": partial(gelu_mlp, gelu=gelu_by_sigmoid),
            "one hidden unit lost": partial(gelu_mlp, lost=1),
        },
    ),
    Problem(
        "f32 GELU MLP",
        GELU_MLP,
        two_layers(F32, 128, 512),
        plain_gelu_mlp,
        right={"GELU in the epilogue": gelu_mlp, "PyTorch's": plain_gelu_mlp},
        wrong={"GELU by tanh": partial(gelu_mlp, gelu=gelu_by_tanh)},
    ),
    Problem(
        "bf16 SwiGLU MLP",
        SWIGLU_MLP,
        gated_layers(BF16, 256, 688),
        plain_swiglu_mlp,
        right={
            "both projections fused": swiglu_mlp,
            "projections stored": partial(swiglu_mlp, projections=BF16),
            "PyTorch's": plain_swiglu_mlp,
        },
        wrong={
            "gate and up swapped": lambda x, gate, up, down: swiglu_mlp(x, up, gate, down),
            "GELU for SiLU": partial(swiglu_mlp, activation=gelu_by_erf),
            "the partial tile of 48 lost": partial(swiglu_mlp, lost=48),
            "2 hidden units lost": partial(swiglu_mlp, lost=2),
        },
    ),
    Problem(
        "f16 SwiGLU MLP",
        SWIGLU_MLP,
        gated_layers(F16, 256, 1376),
        plain_swiglu_mlp,
        right={"both projections fused": swiglu_mlp, "PyTorch's": plain_swiglu_mlp},
        wrong={
            "projections stored in bf16": partial(swiglu_mlp, projections=BF16),
            "an f16 accumulator": partial(swiglu_mlp, accumulator=F16),
        },
    ),
    Problem(
        "bf16 GELU",
        "gelu(x)",
        lambda draw: {"x": draw.normal(BF16, 32, 1024)},
        lambda x: F.gelu(x),
        right={"by erf": in_f32(gelu_by_erf)},
        wrong={"by sigmoid": in_f32(gelu_by_sigmoid)},
    ),
    Problem(
        "f32 GELU by tanh",
        "gelu(x, approximate='tanh')",
        lambda draw: {"x": draw.normal(F32, 32, 1024, std=2)},
        lambda x: F.gelu(x, approximate="tanh"),
        right={"as published": gelu_by_tanh},
        wrong={"by erf": gelu_by_erf, "0.044715 as 0.04715": partial(gelu_by_tanh, cubic=0.04715)},
    ),
]
