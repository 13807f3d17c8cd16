"""Runs a formula on PyTorch's own CPU kernels, one for each step."""

import re
from typing import Any, Optional

import numpy as np
import torch
import torch.nn.functional as F
from right_data import DTYPES
from right_formulas import evaluate
from right_losses import LOSSES

TORCH_DTYPES = {name: getattr(torch, dtype.name) for name, dtype in DTYPES.items()}
FROM_NUMPY = {DTYPES[name]: dtype for name, dtype in TORCH_DTYPES.items()}
TO_NUMPY = {dtype: DTYPES[name] for name, dtype in TORCH_DTYPES.items()}


class KnownFault(Exception):
    """PyTorch is wrong on these operands, as docs/findings.md says."""


def attention(
    q: torch.Tensor,
    k: torch.Tensor,
    v: torch.Tensor,
    mask: Optional[torch.Tensor] = None,
    **settings: Any,
) -> torch.Tensor:
    if not (q.isfinite().all() and k.isfinite().all()):
        raise KnownFault("torch-attention-lost-nan")
    return F.scaled_dot_product_attention(q, k, v, attn_mask=mask, **settings)


def gelu(x: torch.Tensor, approximate: str = "none") -> torch.Tensor:
    if approximate == "none" and x.isposinf().any():
        raise KnownFault("torch-gelu-wrong-value")
    return F.gelu(x, approximate=approximate)


def cross_entropy(x: torch.Tensor, labels: torch.Tensor, reduction: str = "mean") -> torch.Tensor:
    if reduction == "mean" and F.cross_entropy(x, labels, reduction="sum").isinf():
        raise KnownFault("the sum behind a mean is kept in f16")
    return F.cross_entropy(x, labels, reduction=reduction)


def erf(x: torch.Tensor) -> torch.Tensor:
    """By way of f32, since PyTorch's narrow kernels are wrong near 0."""
    return x.float().erf().to(x.dtype)


OF_TORCH = """sum mean var cumsum norm amax argmax logsumexp softmax log_softmax abs floor round
    sqrt rsqrt maximum where relu sign clamp tanh sin cos log1p exp sigmoid""".split()
OF_FUNCTIONAL = ["silu", "softplus", "linear", *(it.__name__ for it in LOSSES)]
NAMES = {
    **TORCH_DTYPES,
    **{name: getattr(torch, name) for name in OF_TORCH},
    **{name: getattr(F, name) for name in OF_FUNCTIONAL},
    **{it.__name__: it for it in (attention, gelu, erf, cross_entropy)},
    "cast": lambda x, dtype: x.to(dtype),
    "matmul": lambda a, b, out: (a.float() @ b.float()).to(out),
    "scaled_mm": lambda a, b, *scales, out_dtype: torch._scaled_mm(
        a, b, *scales, out_dtype=out_dtype
    ),
    "layer_norm": lambda x, **settings: F.layer_norm(x, x.shape[-1:], **settings),
    "rms_norm": lambda x, **settings: F.rms_norm(x, x.shape[-1:], **settings),
}


def to_torch(array: np.ndarray) -> torch.Tensor:
    if array.dtype not in FROM_NUMPY:
        return torch.from_numpy(array)
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(FROM_NUMPY[array.dtype])


def run(formula: str, operands: dict[str, np.ndarray]) -> np.ndarray:
    result = evaluate(formula, {**NAMES, **{name: to_torch(it) for name, it in operands.items()}})
    if result.dtype not in TO_NUMPY:
        return result.numpy()
    return result.float().numpy().astype(TO_NUMPY[result.dtype])


def contract(formula: str, dtype: str, kind: str) -> str:
    """What docs/backends.md allows PyTorch beyond the default contract."""
    options = []
    is_one_op = re.fullmatch(r"\w+\(x, -1\)", formula)
    if dtype != "f32" and re.search("log_softmax|logsumexp|rsqrt", formula) and not is_one_op:
        options.append("unfused")
    if dtype == "bf16" and kind == "tiny" and re.search("@|linear|attention|gelu", formula):
        options.append("ftz")  # a CPU's bf16 instructions flush subnormals
    return ",".join(options)
