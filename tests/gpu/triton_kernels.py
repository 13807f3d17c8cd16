"""Triton kernels as people write them, with Triton's defaults. A constant plants each mistake."""

import torch
import triton
import triton.language as tl

# The formula of each value of OP. p is positive.
MAPS = (
    "x / y",
    "1 / y",
    "exp(x)",
    "sigmoid(x)",
    "sqrt(p)",
    "rsqrt(p)",
    "log(p)",
    "sin(x)",
    "cos(x)",
    "erf(x)",
    "silu(x) * y",
    "gelu(x)",
    "x * y + p",
    "fmod(x, y)",
)


@triton.jit
def _apply(x, y, p, OP: tl.constexpr):
    if OP == 0:
        result = x / y
    elif OP == 1:
        result = 1 / y
    elif OP == 2:
        result = tl.exp(x)
    elif OP == 3:
        result = tl.sigmoid(x)
    elif OP == 4:
        result = tl.sqrt(p)
    elif OP == 5:
        result = tl.rsqrt(p)
    elif OP == 6:
        result = tl.log(p)
    elif OP == 7:
        result = tl.sin(x)
    elif OP == 8:
        result = tl.cos(x)
    elif OP == 9:
        result = tl.erf(x)
    elif OP == 10:
        result = x * tl.sigmoid(x) * y
    elif OP == 11:
        result = 0.5 * x * (1 + tl.erf(x * 0.7071067811865476))
    elif OP == 12:
        result = x * y + p
    elif OP == 13:
        result = x % y
    else:
        result = tl.div_rn(x, y)
    return result


@triton.jit(do_not_specialize=["count", "stored"])
def _map(out, x, y, p, count, stored, OP: tl.constexpr):
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    xs = tl.load(x + at, at < count).to(tl.float32)
    ys = tl.load(y + at, at < count).to(tl.float32)
    ps = tl.load(p + at, at < count).to(tl.float32)
    tl.store(out + at, _apply(xs, ys, ps, OP), at < stored)


def elementwise(formula, x, y, p, out=None, overrun=0):
    """Any other formula is the correctly rounded quotient."""
    out = torch.empty_like(x) if out is None else out
    op = MAPS.index(formula) if formula in MAPS else len(MAPS)
    _map[(triton.cdiv(x.numel(), 1024),)](out, x, y, p, x.numel(), x.numel() + overrun, op)
    return out


ROWS = ("softmax(x, -1)", "log_softmax(x, -1)", "layer_norm(x)", "rms_norm(x, eps=1e-5)")


@triton.jit(do_not_specialize=["n"])
def _row(out, x, n, OP: tl.constexpr, IS_WRONG: tl.constexpr, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at, inside = tl.program_id(0) * n + columns, columns < n
    if OP < 2:
        row = tl.load(x + at, inside, other=0.0 if IS_WRONG else -float("inf")).to(tl.float32)
        row -= tl.max(row, 0)
        total = tl.sum(tl.exp(row), 0)
        result = tl.exp(row) / total if OP == 0 else row - tl.log(total)
    else:
        row = tl.load(x + at, inside, other=0.0).to(tl.float32)
        if OP == 2:
            row = tl.where(inside, row - tl.sum(row, 0) / n, 0.0)
        result = row / tl.sqrt(tl.sum(row * row, 0) / (BLOCK if IS_WRONG else n) + 1e-5)
    tl.store(out + at, result, inside)


def rowwise(formula, x, is_wrong=False):
    """The mistake is to count a block's padding."""
    out = torch.empty_like(x)
    _row[(x.shape[0],)](out, x, x.shape[1], ROWS.index(formula), is_wrong, 1024)
    return out


@triton.jit
def _product(out, a, b, n, k, terms, PRECISION: tl.constexpr, SUMS: tl.constexpr):
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None]
    columns = tl.program_id(1) * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros((64, 64), SUMS)
    for start in range(0, terms, 32):
        at = start + tl.arange(0, 32)
        left, right = tl.load(a + rows * k + at[None, :]), tl.load(b + at[:, None] * n + columns)
        total = tl.dot(left, right, total, input_precision=PRECISION, out_dtype=SUMS)
    tl.store(out + rows * n + columns, total)


def matmul(a, b, dtype=None, precision=None, sums=tl.float32, lost_terms=0):
    """The sizes are multiples of 64."""
    (m, k), n = a.shape, b.shape[1]
    out = torch.empty(m, n, dtype=dtype or a.dtype, device=a.device)
    _product[(m // 64, n // 64)](out, a, b, n, k, k - lost_terms, precision, sums)
    return out


@triton.jit
def _attend(out, q, k, v, keys, RESCALES: tl.constexpr):
    rows, features = tl.program_id(0) * 64 + tl.arange(0, 64), tl.arange(0, 64)
    queries = tl.load(q + rows[:, None] * 64 + features[None, :])
    largest = tl.full((64,), -float("inf"), tl.float32)
    total, weighted = tl.zeros((64,), tl.float32), tl.zeros((64, 64), tl.float32)
    for start in range(0, keys, 64):
        at = (start + tl.arange(0, 64))[:, None] * 64 + features[None, :]
        scores = tl.dot(queries, tl.trans(tl.load(k + at))) * (0.125 * 1.4426950408889634)
        larger = tl.maximum(largest, tl.max(scores, 1))
        weights, shrink = tl.exp2(scores - larger[:, None]), tl.exp2(largest - larger)
        total = total * shrink + tl.sum(weights, 1)
        if RESCALES:
            weighted *= shrink[:, None]
        weighted = tl.dot(weights.to(queries.dtype), tl.load(v + at), weighted)
        largest = larger
    tl.store(out + rows[:, None] * 64 + features[None, :], weighted / total[:, None])


def attention(q, k, v, rescales=True):
    """Flash attention for one head of 64 features."""
    out = torch.empty_like(q)
    _attend[(q.shape[0] // 64,)](out, q, k, v, k.shape[0], rescales)
    return out
