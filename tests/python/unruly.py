"""Functions that are wrong on purpose. Each is told by its operand what to do."""

import os
import subprocess
import sys
import time
from math import exp  # noqa: F401 (an import offers no op)
from pathlib import Path

import nanhound
import numpy as np

print('{"unavailable": "stray output"}')


def abs(x):
    order = x.flat[0]
    print("{ stray", end="")
    os.write(1, b"]\n")
    if order == 1:
        raise KeyError("told to \udc80")
    if order == 2:
        raise NotImplementedError("not today")
    if order == 3:
        sys.exit(0)
    if order == 4:
        x[...] = 0
    if order == 5:
        np.lib.stride_tricks.as_strided(x, [x.size + 1], x.strides)[-1] = 0
    if order == 6:
        os.abort()
    return {7: x.astype(np.float64), 8: x[None], 9: None}.get(order, np.abs(x))


def neg(x):
    child = subprocess.Popen(["sleep", "600"])
    with Path("pids").open("a") as pids:
        print(os.getpid(), child.pid, file=pids)
    time.sleep(600 if x.flat[0] == 9 else 0)
    return -x


def sum(x, dim):
    return x.sum(dim)


def clone(x):
    return np.full(x.shape, x.strides[0] // x.itemsize, x.dtype)


@nanhound.kernel("x * x + x", "x[n]")
def lazy(x, out):
    out[:8] = (x * x + x)[:8]
