"""What PyTorch's settings and kernels allow an op, as options of a contract."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from .._recording import judging
from .._recording.formula import Narrowing
from .._recording.judging import Expected, Outcome
from .._recording.values import behind

PRODUCTS = re.compile(r"\b(add|badd)?(b?mm|mv)\b|attention|convolution|_trilinear|rnn|lstm")
_SHORT_NAMES = {torch.float16: "f16", torch.bfloat16: "bf16"}

# Their kernels keep some sums in a half dtype. A norm's do so only for its parameters' gradients.
_SUM_IN_HALVES = re.compile(
    r"embedding_dense_backward|addmv|index_put|index_add|scatter_add|nll_loss_forward"
    r"|(_pad|pool|upsample)\w*_backward"
)
_SUM_VECTORS_IN_HALVES = re.compile("_norm_backward")


class Verdict(NamedTuple):
    outcome: Outcome
    allowance: str = ""  # that the result needs beyond the settings, in words


def _factors(ops: str, is_gpu: bool) -> str:
    """The format to which the f32 factors of products may be cut."""
    backends = torch.backends
    libraries = (backends.cuda, backends.cudnn) if is_gpu else (backends.mkldnn,) * 2
    precisions = set()
    for pattern, library, kind in (
        (r"mm\b|mv\b|attention|_trilinear", libraries[0], "matmul"),
        ("convolution", libraries[1], "conv"),
        ("rnn|lstm", libraries[1], "rnn"),
    ):
        if re.search(pattern, ops):
            precisions.add(_precision(library, kind, is_gpu))
    return next((it for it in ("bf16", "tf32") if it in precisions), "")


def _precision(library: Any, kind: str, is_gpu: bool) -> str:
    if hasattr(torch.backends, "fp32_precision"):  # from PyTorch 2.9
        return str(getattr(library, kind).fp32_precision)
    if is_gpu:
        return "tf32" * bool((library.matmul if kind == "matmul" else library).allow_tf32)
    return "bf16" * (kind == "matmul" and torch.get_float32_matmul_precision() == "medium")


def settings() -> dict[str, Any]:
    """Those of `torch.backends` that choose a kernel or a contract, by their names there."""
    names = [f"cuda.matmul.allow_{it}_reduced_precision_reduction" for it in ("fp16", "bf16")]
    names += ["cudnn.enabled", "cudnn.benchmark", "cudnn.deterministic", "mkldnn.enabled"]
    if hasattr(torch.backends, "fp32_precision"):
        kinds = "cuda.matmul cudnn.conv cudnn.rnn mkldnn.matmul mkldnn.conv mkldnn.rnn".split()
        names += [f"{it}.fp32_precision" for it in kinds]
    else:
        names += ["cuda.matmul.allow_tf32", "cudnn.allow_tf32"]
    return {it: operator.attrgetter(it)(torch.backends) for it in names}


def _allowances(ops: str, half: Any, is_gpu: bool, is_vector: bool) -> Iterator[tuple[str, str]]:
    """Each is rarely needed and would blunt the verdict, so it is tried only after a failure."""
    if not is_gpu:
        yield "ftz", "it flushes subnormals"
    if is_gpu and "convolution" in ops:
        yield "winograd", "cuDNN may use Winograd's method"
        yield "fft", "cuDNN may use the FFT"
    if half is None:
        return
    name = _SHORT_NAMES[half]
    setting = f"allow_{'fp16' if name == 'f16' else name}_reduced_precision_reduction"
    if is_gpu and PRODUCTS.search(ops) and getattr(torch.backends.cuda.matmul, setting):
        yield "reduced", f"{setting} is on"
    if _SUM_IN_HALVES.search(ops) or (is_vector and _SUM_VECTORS_IN_HALVES.search(ops)):
        yield f"acc={name}", f"PyTorch keeps some of its sums in {name}"


def ops_behind(expected: Expected) -> str:
    assert expected.value
    return " ".join({it.op for it in behind(expected.value)})


def judge(
    name: str, got: Any, expected: Expected, narrowing: Narrowing, is_gpu: bool, contract: str = ""
) -> Verdict:
    """Raises ValueError for an op that nanhound lacks."""
    ops = ops_behind(expected)
    factors = "" if "inputs=" in contract else _factors(ops, is_gpu)
    half = getattr(torch, narrowing.dtype, got.dtype)
    half = half if half in _SHORT_NAMES else None

    def under(*options: str) -> Outcome:
        implied = f"inputs={factors}" if factors and half is None else ""
        joined = ",".join(filter(None, (contract, implied, *options)))
        return judging.judge(name, got, expected, narrowing, joined)

    outcome = under()
    if any(it.verdict != "inconclusive" for it in outcome.failures):
        for option, reason in _allowances(ops, half, is_gpu, got.ndim == 1):
            if option.partition("=")[0] in contract:
                continue
            allowed = under(option)
            if all(it.verdict == "inconclusive" for it in allowed.failures):
                return Verdict(allowed, reason)
    return Verdict(outcome)
