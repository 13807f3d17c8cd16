"""Sets a tensor of the candidate's beside the reference's own numbers on the same inputs."""

from __future__ import annotations

import math

import torch

from ..._arrays import dtype_name
from ..._recording.judging import Failure
from ..running import Tensor, is_masked


def _is_plain(tensor: Tensor) -> bool:
    """It has no NaN, no Inf and no value of a mask."""
    if tensor.numel() == 0 or tensor.element_size() == 1:
        return True
    least, most = torch.aminmax(tensor)
    return bool(most.isfinite() and not is_masked(least))


def left_open(got: Tensor, own: Tensor, is_gradient: bool) -> Tensor | None:
    """A mask has the least value of each side's dtype. An earlier overflow is not this module's
    fault, and nor is one of a gradient whose size was our choice."""
    if _is_plain(got) and _is_plain(own):
        return None
    is_open = is_masked(own) & is_masked(got)
    is_open |= ~own.isfinite() if is_gradient else own.isnan() | own.isposinf()
    if is_gradient and got.dtype == torch.float16:
        is_open |= ~got.isfinite()
    return is_open if is_open.any() else None


def overflow(name: str, got: Tensor, own: Tensor, is_open: Tensor | None) -> Failure | None:
    """An Inf may be the right rounding of a large value, and is still more than rounding."""
    if _is_plain(got):
        return None
    is_lost = ~got.isfinite() & own.isfinite()
    is_lost = is_lost if is_open is None else is_lost & ~is_open
    if not is_lost.any():
        return None
    first = tuple(is_lost.nonzero()[0].tolist())
    title = f"{name} has {got[first].item()} at {list(first)}, and the reference {own[first]:.6g}"
    details = [f"{int(is_lost.sum()):,} of its elements are not finite where the reference's are"]
    if abs(own[first].item()) > (most := torch.finfo(got.dtype).max):
        details.append(f"that overflows {dtype_name(got)}, whose largest value is {most:g}")
    return Failure(name, "overflow", title, details=details)


def errors_of(got: Tensor, own: Tensor) -> Tensor:
    errors = got.to(torch.promote_types(own.dtype, torch.float32)) - own
    return errors if _is_plain(own) else errors.masked_fill_(is_masked(own) | ~own.isfinite(), 0)


def length(tensor: Tensor) -> float:
    """Squares that leave the range of f32 are rare, and f64 is slow."""
    quick = float(torch.linalg.vector_norm(tensor)) if tensor.element_size() > 2 else 0
    is_usual = 1e-15 < quick < math.inf
    return quick if is_usual else float(torch.linalg.vector_norm(tensor, dtype=torch.float64))


def relative(errors: Tensor, own: Tensor) -> float:
    size = length(own if _is_plain(own) else own[own.isfinite() & ~is_masked(own)])
    return length(errors) / size if size else 0.0


def passes_f16(tensor: Tensor) -> bool:
    if tensor.element_size() < 4 or not tensor.is_floating_point():
        return False
    is_large = tensor.abs() > torch.finfo(torch.float16).max
    return bool(is_large.any() and (is_large & tensor.isfinite() & ~is_masked(tensor)).any())
