"""Verdicts on tensor kernels with no tolerance to tune. The nanhound command does all judging."""

from ._check import assert_correct
from ._command import get_include
from ._kernel import kernel

__all__ = ["assert_correct", "get_include", "kernel"]
