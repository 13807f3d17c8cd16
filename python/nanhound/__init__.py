"""Verdicts on tensor kernels, and the origins of NaNs. nanhound's C code does all judging."""

from ._check import assert_correct
from ._command import get_include
from ._error import NumericalError
from ._kernel import kernel
from ._model_checks import audit, compare, headroom
from ._result import Result
from ._verify import verify
from ._watch import explain, watch

__all__ = [
    "NumericalError",
    "Result",
    "assert_correct",
    "audit",
    "compare",
    "explain",
    "get_include",
    "headroom",
    "kernel",
    "verify",
    "watch",
]
