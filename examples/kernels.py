"""Kernels in Python. Try: nanhound fuzz -b python:kernels.py --out campaign --time 10s"""

import nanhound
import numpy as np


def sqrt(x):
    """It bears an op's name, so it runs that op wherever a case has it."""
    return np.sqrt(x)


@nanhound.kernel("silu(a) * b", "a[m, n], b[m, n]", dtypes="f16, f32", layout="any")
def swiglu(a, b):
    wide = a.astype(np.float32)
    return (wide / (1 + np.exp(-wide)) * b).astype(a.dtype)


@nanhound.kernel("x * scale", "x[n], scale", sizes="n % 4 == 0")
def scaled(x, scale, out):
    """With a parameter `out`, it writes its result there, between guards."""
    np.multiply(x, np.float32(scale), out=out)
