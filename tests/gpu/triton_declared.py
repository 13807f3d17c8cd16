"""Triton kernels for `nanhound fuzz -b python:FILE,only=NAME`."""

import os

import nanhound
from triton_kernels import elementwise, rowwise

DEVICE = os.environ.get("TEST_DEVICE", "cuda")


@nanhound.kernel("silu(a) * b", "a[m, n], b[m, n]", dtypes="f16, f32")
def swiglu(a, b, out):
    elementwise("silu(x) * y", a, b, b, out)


@nanhound.kernel("silu(a) * b", "a[m, n], b[m, n]")
def overrunning_swiglu(a, b, out):
    elementwise("silu(x) * y", a, b, b, out, overrun=1)


@nanhound.kernel("softmax(x, -1)", "x[m, n]", dtypes="f16, f32", sizes="n <= 1024")
def row_softmax(x):
    return rowwise("softmax(x, -1)", x)


@nanhound.kernel("softmax(x, -1)", "x[m, n]", sizes="n <= 1024")
def padded_softmax(x):
    return rowwise("softmax(x, -1)", x, is_wrong=True)
