"""scaled_mm by torch._scaled_mm, which has kernels for only some of its forms on each device."""

from __future__ import annotations

from typing import Any

import torch

from .calls import Array


def _by_rows(tensor: Array) -> Array:
    """PyTorch checks the strides of dimensions of size 1 too, which contiguous() leaves."""
    return tensor.clone(memory_format=torch.contiguous_format)


def _by_columns(matrix: Array) -> Array:
    return _by_rows(matrix.t()).t()


def _run_on_gpu(a: Array, b: Array, scale_a: Array, scale_b: Array, **options: Any) -> Array:
    """What a GPU takes depends on its generation, and PyTorch refuses the rest before it starts."""
    if scale_a.dtype == torch.float32 and scale_a.ndim == 2 and scale_a.shape[1] > 1:
        scale_a = _by_columns(scale_a) if len(scale_a) == len(a) else scale_a
        scale_b = scale_b if scale_b.shape[1] == b.shape[1] else _by_columns(scale_b)
    try:
        return torch._scaled_mm(_by_rows(a), _by_columns(b), scale_a, scale_b, **options)
    except (ValueError, RuntimeError) as error:
        if "CUDA error" in str(error) and "NOT_SUPPORTED" not in str(error):
            raise
        raise NotImplementedError(str(error).partition("\n")[0]) from error


def scaled_mm(
    a: Array,
    b: Array,
    scale_a: Array,
    scale_b: Array,
    bias: Array = None,
    swizzled: bool = True,
    **options: Any,
) -> Array:
    if not hasattr(torch, "_scaled_mm"):
        raise NotImplementedError("this release of PyTorch has no _scaled_mm")
    if scale_a.dtype != torch.float32 and not swizzled:
        raise NotImplementedError("torch._scaled_mm takes such scales only swizzled")
    scale_a, scale_b = _by_rows(scale_a), _by_rows(scale_b)
    if a.is_cuda:
        return _run_on_gpu(a, b, scale_a, scale_b, bias=bias, **options)
    is_by_tensor = scale_a.numel() == scale_b.numel() == 1
    is_by_row = (scale_a.shape, scale_b.shape) == ((len(a), 1), (1, b.shape[1]))
    if scale_a.dtype != torch.float32 or not (is_by_tensor or is_by_row):
        raise NotImplementedError("on a CPU, torch._scaled_mm takes no scales for blocks")
    return torch._scaled_mm(a, b, scale_a, scale_b, bias, **options)
