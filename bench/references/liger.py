"""Runs Liger-Kernel's kernels through verify, against plain PyTorch, under Triton's interpreter.

    pip install triton liger-kernel==0.6.4
    python bench/references/liger.py

It exits 1 unless each kernel passes, but for the group norm. That must fail in f32 on a large mean,
and in f16 it fails at once, since it keeps its sums in that dtype.
"""

import contextlib
import os
import sys
import tempfile
import warnings
from typing import Any

os.environ["TRITON_INTERPRET"] = "1"  # before Triton is loaded

import nanhound
import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from liger_kernel import ops
from liger_kernel.transformers import functional as liger
from torch import Tensor

DRAWS = 12


@triton.jit
def rsqrt(x: Any) -> Any:
    return 1 / tl.sqrt(x)


@triton.jit
def tanh(x: Any) -> Any:
    return 2 * tl.sigmoid(2 * x) - 1


# The interpreter lacks libdevice, from which Liger takes these.
ops.rms_norm.rsqrt = ops.layer_norm.rsqrt = ops.group_norm.rsqrt = rsqrt
ops.geglu.tanh = tanh


def rms_norm(x: Tensor, w: Tensor) -> Tensor:
    wide = x.float()
    return w * (wide * (wide.square().mean(-1, keepdim=True) + 1e-6).rsqrt()).to(x.dtype)


def rope(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> tuple[Tensor, ...]:
    def rotated(x: Tensor) -> Tensor:
        first, second = x.chunk(2, -1)
        return x * cos[:, None] + torch.cat([-second, first], -1) * sin[:, None]

    return rotated(q), rotated(k)


def calls(dtype: torch.dtype) -> dict[str, tuple[Any, ...]]:
    """The kernel, its reference, their arguments, and the options of verify."""

    def normal(*shape: int) -> Tensor:
        return torch.randn(shape).to(dtype).requires_grad_()

    x, y, w, b = normal(4, 96), normal(4, 96), normal(96), normal(96)
    angles = (torch.arange(4.0)[:, None] * torch.rand(8)).repeat(1, 2)[None]
    tables = angles.cos().to(dtype), angles.sin().to(dtype)
    heads = (torch.randn(1, 4, 2, 16).to(dtype).transpose(1, 2).requires_grad_() for _ in "qk")
    return {
        "RMSNorm": (lambda x, w: liger.liger_rms_norm(x, w, 1e-6), rms_norm, (x, w), {}),
        "LayerNorm": (
            lambda x, w, b: liger.liger_layer_norm(x, w, b, 1e-5),
            lambda x, w, b: F.layer_norm(x, x.shape[-1:], w, b),
            (x, w, b),
            {},
        ),
        "SwiGLU": (liger.liger_swiglu, lambda a, b: F.silu(a) * b, (x, y), {"overwrites": (0, 1)}),
        "GeGLU": (
            liger.liger_geglu,
            lambda a, b: F.gelu(a, approximate="tanh") * b,
            (x, y),
            {"overwrites": (0, 1)},
        ),
        "RoPE": (
            liger.liger_rope,
            rope,
            (*heads, *tables),
            {"overwrites": ("q", "k"), "fixed": ("cos", "sin")},
        ),
        "cross-entropy": (
            liger.liger_cross_entropy,
            F.cross_entropy,
            (x, torch.randint(96, [4])),
            {"overwrites": (0,)},
        ),
        "GroupNorm": (
            lambda x, w, b: liger.liger_group_norm(x, w, b, 4, 2, 1e-5),
            lambda x, w, b: F.group_norm(x, 2, w, b),
            (normal(2, 4, 32), normal(4), normal(4)),
            {},
        ),
    }


def main() -> int:
    warnings.simplefilter("ignore")  # the interpreter warns of each NaN
    torch.manual_seed(0)
    is_as_expected = True
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for dtype in torch.float32, torch.float16:  # the interpreter truncates to bf16
            for name, (kernel, reference, args, options) in calls(dtype).items():
                try:
                    said = str(nanhound.verify(kernel, reference, args, fuzz=DRAWS, **options))
                except AssertionError as error:
                    said = str(error).partition("\npage:")[0]
                print(f"{name}, {dtype}: {said}", flush=True)
                if name != "GroupNorm":
                    is_as_expected &= said.startswith("right")
                elif dtype == torch.float32:
                    is_as_expected &= " mean" in said.splitlines()[0]
    return 0 if is_as_expected else 1


if __name__ == "__main__":
    sys.exit(main())
