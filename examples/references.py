"""A kernel that is declared by a reference in PyTorch.

Try: nanhound fuzz -b python:references.py --out campaign --time 10s
"""

import nanhound
import torch


def reference(x, w, eps):
    wide = x.float()
    return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + eps) * w).to(x.dtype)


@nanhound.kernel(reference, "x[m, n], w[n], eps", dtypes="f32, bf16", sizes="1e-8 <= eps <= 1")
def rms(x, w, eps):
    wide = x.float()
    squares = (wide * wide).sum(-1, keepdim=True)
    return (wide * torch.rsqrt(squares / x.size(-1) + eps) * w).to(x.dtype)
