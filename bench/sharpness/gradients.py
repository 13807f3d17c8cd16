"""Backward kernels written by hand. Where it can, the reference uses autograd."""

import math
from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from arithmetic import BF16, F16, F32, LOG2_E, lane_sum, product, rounded, wide, without_last
from kernel import Draw, Function, Operands, Problem, Results
from losses import log_total, logits_of
from norms import EPS, Statistics, affine, inverse_root, rms_scale, scaled, two_passes, welford
from torch import Tensor


def autograd(forward: Callable[..., Tensor]) -> Function:
    """The gradients of all operands but dy, in their order."""

    def backward(dy: Tensor, **operands: Tensor) -> Results:
        leaves = [x.detach().requires_grad_() for x in operands.values()]
        return torch.autograd.grad(forward(*leaves), leaves, dy)

    return backward


def with_gradient(operands: Callable[[Draw], Operands]) -> Callable[[Draw], Operands]:
    """Adds dy, like x."""

    def drawn(draw: Draw) -> Operands:
        given = operands(draw)
        return {**given, "dy": draw.normal(given["x"].dtype, *given["x"].shape)}

    return drawn


def column_sum(x: Tensor, accumulator: torch.dtype = F32, lost: int = 0) -> Tensor:
    return lane_sum(without_last(x.T, lost), 4, accumulator)[:, 0]


def softmax_backward(y: Tensor, dy: Tensor, lanes: int = 32, lost: int = 0) -> Tensor:
    total = lane_sum(without_last(y.float() * dy.float(), lost), lanes)
    return (y.float() * (dy.float() - total)).to(y.dtype)


def rms_backward(
    x: Tensor,
    w: Tensor,
    dy: Tensor,
    weigh_projection: bool = True,
    accumulator: torch.dtype = F32,
    lost_rows: int = 0,
) -> Results:
    scale, dy = rms_scale(x), dy.float()
    normalised, g = x.float() * scale, dy * w.float()
    projection = lane_sum((g if weigh_projection else dy) * normalised) / x.shape[1]
    dx = (g - normalised * projection) * scale
    return dx.to(x.dtype), column_sum(dy * normalised, accumulator, lost_rows).to(w.dtype)


def layer_norm_backward(
    x: Tensor,
    w: Tensor,
    b: Tensor,
    dy: Tensor,
    statistics: Statistics = two_passes,
    centre: bool = True,
    saved_scale: torch.dtype = F32,
) -> Results:
    mean, variance = statistics(x.float())
    scale, dy, count = rounded(inverse_root(variance), saved_scale), dy.float(), x.shape[1]
    normalised, g = (x.float() - mean) * scale, dy * w.float()
    offset = lane_sum(g) / count if centre else 0
    dx = (g - offset - normalised * (lane_sum(g * normalised) / count)) * scale
    return dx.to(x.dtype), column_sum(dy * normalised).to(w.dtype), column_sum(dy).to(b.dtype)


def layer_norm_problem(dtype: torch.dtype, name: str, wrong: dict[str, Function]) -> Problem:
    return Problem(
        f"{name} gradient of layer norm",
        "x = x.float(); dy = dy.float(); g = dy * w.float();"
        f"r = rsqrt(var(x, dim=1, correction=0, keepdim=True) + {EPS});"
        "h = (x - mean(x, 1, keepdim=True)) * r;"
        "dx = (g - mean(g, 1, keepdim=True) - h * mean(g * h, 1, keepdim=True)) * r;"
        f"dx.to({name}), sum(dy * h, 0).to({name}), sum(dy, 0).to({name})",
        with_gradient(affine(dtype, 64, 768)),
        autograd(lambda x, w, b: F.layer_norm(x, w.shape, w, b, EPS)),
        right={
            "two passes": layer_norm_backward,
            "Welford": partial(layer_norm_backward, statistics=welford),
        },
        wrong=wrong,
    )


def gelu_backward(x: Tensor, dy: Tensor, density: float = 1 / math.sqrt(2 * math.pi)) -> Tensor:
    z = x.float()
    slope = 0.5 * (1 + torch.erf(z * math.sqrt(0.5))) + z * torch.exp(-0.5 * z * z) * density
    return (dy.float() * slope).to(x.dtype)


def swiglu_backward(x: Tensor, u: Tensor, dy: Tensor, whole_slope: bool = True) -> Results:
    z, dy = x.float(), dy.float()
    s = 1 / (1 + torch.exp(-z))
    slope = s * (1 + z * (1 - s)) if whole_slope else s
    return (dy * u.float() * slope).to(x.dtype), (dy * (z * s)).to(x.dtype)


def loss_backward(x: Tensor, t: Tensor, lost: int = 0, saved: torch.dtype = F32) -> Tensor:
    p = torch.exp(x.float() - rounded(log_total(x, lost=lost), saved)[:, None])
    return ((p - F.one_hot(t, x.shape[1])) / len(x)).to(x.dtype)


def plain_loss_backward(x: Tensor, t: Tensor) -> Results:
    return autograd(lambda z: F.cross_entropy(z, t))(torch.ones((), dtype=x.dtype), x=x)


def linear_backward(
    x: Tensor, dy: Tensor, accumulator: torch.dtype = F32, lost: int = 0
) -> Results:
    dw = product(without_last(dy.T, lost), without_last(x.T, lost).T, 64)
    return dw.to(x.dtype), column_sum(dy, accumulator).to(x.dtype)


def attention_backward(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    o: Tensor,
    lse: Tensor,
    dy: Tensor,
    base2: bool = False,
    subtract_delta: bool = True,
    dk_scale: float = 0.125,
    dq_accumulator: torch.dtype = F32,
    lost_queries: int = 0,
) -> Results:
    scores = product(q, k.mT) * 0.125 - lse
    p = torch.exp2(scores * LOG2_E) if base2 else torch.exp(scores)
    delta = lane_sum(dy.float() * o.float()) if subtract_delta else 0
    ds = (p * (product(dy, v.mT) - delta)).to(q.dtype)
    dq = product(ds, k, 16, dq_accumulator) * 0.125
    dk = product(ds.mT, q) * dk_scale
    dv = product(without_last(p.to(q.dtype).mT, lost_queries), without_last(dy.mT, lost_queries).mT)
    return dq.to(q.dtype), dk.to(q.dtype), dv.to(q.dtype)


def plain_attention_backward(
    q: Tensor, k: Tensor, v: Tensor, o: Tensor, lse: Tensor, dy: Tensor
) -> Results:
    p = torch.exp(q @ k.mT * 0.125 - lse).to(q.dtype)
    ds = p * (dy @ v.mT - (dy * o).sum(-1, keepdim=True))
    return ds @ k * 0.125, ds.mT @ q * 0.125, p.mT @ dy


def saved_by_attention(draw: Draw, dtype: torch.dtype) -> Operands:
    q, k, v, dy = (draw.normal(dtype, 384, 64) for _ in range(4))
    scores = q.float() @ k.float().mT * 0.125
    o = (scores.softmax(-1) @ v.float()).to(dtype)
    return {"q": q, "k": k, "v": v, "o": o, "lse": scores.logsumexp(-1, keepdim=True), "dy": dy}


def attention_problem(dtype: torch.dtype, name: str, wrong: dict[str, Function]) -> Problem:
    return Problem(
        f"{name} gradient of attention",
        "p = exp(matmul(q, k.mT, out=f32) * 0.125 - lse);"
        "delta = sum(dy.float() * o.float(), -1, keepdim=True);"
        f"ds = (p * (matmul(dy, v.mT, out=f32) - delta)).to({name});"
        f"ds @ k * 0.125, ds.mT @ q * 0.125, p.to({name}).mT @ dy",
        partial(saved_by_attention, dtype=dtype),
        plain_attention_backward,
        right={"by tiles": attention_backward, "exp2": partial(attention_backward, base2=True)},
        wrong=wrong,
    )


def embedding_backward(dy: Tensor, t: Tensor, accumulator: torch.dtype = F32) -> Tensor:
    table = torch.zeros(8, dy.shape[1], dtype=accumulator)
    for row, token in zip(dy, t.tolist()):
        table[token] += row
    return table.to(dy.dtype)


def plain_embedding_backward(dy: Tensor, t: Tensor) -> Tensor:
    return wide(dy).new_zeros(8, dy.shape[1]).index_add(0, t, wide(dy))


PROBLEMS = [
    Problem(
        "bf16 gradient of softmax",
        "y = y.float(); dy = dy.float(); cast(y * (dy - sum(y * dy, -1, keepdim=True)), bf16)",
        lambda draw: {
            "y": draw.normal(F32, 64, 1000, std=2).softmax(-1).to(BF16),
            "dy": draw.normal(BF16, 64, 1000),
        },
        lambda y, dy: y * (dy - (y * dy).sum(-1, keepdim=True)),
        right={"32 lanes": softmax_backward, "one lane": partial(softmax_backward, lanes=1)},
        wrong={
            "the tail of 40 lost": partial(softmax_backward, lost=40),
            "only the Jacobian's diagonal": lambda y, dy: y * (1 - y) * dy,
        },
    ),
    Problem(
        "bf16 gradient of RMS norm",
        "x = x.float(); dy = dy.float(); g = dy * w.float();"
        f"r = rsqrt(mean(x * x, 1, keepdim=True) + {EPS}); h = x * r;"
        "cast((g - h * mean(g * h, 1, keepdim=True)) * r, bf16), cast(sum(dy * h, 0), bf16)",
        with_gradient(scaled(BF16, 250, 512)),
        autograd(lambda x, w: F.rms_norm(x, w.shape, w, EPS)),
        right={"fused": rms_backward},
        wrong={
            "the projection without the weight": partial(rms_backward, weigh_projection=False),
            "the weight's gradient added in bf16": partial(rms_backward, accumulator=BF16),
            "2 rows lost from the weight's gradient": partial(rms_backward, lost_rows=2),
        },
    ),
    layer_norm_problem(
        F16,
        "f16",
        {
            "the mean's term left out": partial(layer_norm_backward, centre=False),
            "the scale saved in bf16": partial(layer_norm_backward, saved_scale=BF16),
        },
    ),
    layer_norm_problem(
        F32,
        "f32",
        {"n - 1": partial(layer_norm_backward, statistics=partial(two_passes, correction=1))},
    ),
    Problem(
        "f16 gradient of GELU",
        "x = x.float(); density = exp(-0.5 * x * x) * (1 / math.sqrt(2 * pi));"
        "cast(dy.float() * (0.5 * (1 + erf(x * math.sqrt(0.5))) + x * density), f16)",
        with_gradient(lambda draw: {"x": draw.normal(F16, 32, 512, std=1.5)}),
        autograd(F.gelu),
        right={"by erf": gelu_backward},
        wrong={
            "that of the tanh form": autograd(partial(F.gelu, approximate="tanh")),
            "the density doubled": partial(gelu_backward, density=math.sqrt(2 / math.pi)),
        },
    ),
    Problem(
        "bf16 gradient of SwiGLU",
        "x = x.float(); dy = dy.float(); s = sigmoid(x);"
        "cast(dy * u.float() * (s * (1 + x * (1 - s))), bf16), cast(dy * (x * s), bf16)",
        with_gradient(lambda draw: {name: draw.normal(BF16, 32, 512) for name in "xu"}),
        autograd(lambda x, u: F.silu(x) * u),
        right={"fused": swiglu_backward},
        wrong={"the sigmoid held constant": partial(swiglu_backward, whole_slope=False)},
    ),
    Problem(
        "f32 gradient of cross-entropy",
        "(softmax(x, -1) - one_hot(t, 4100)) / 32",
        logits_of(F32, 32, 4100),
        plain_loss_backward,
        right={"from the saved logsumexp": loss_backward, "PyTorch's": plain_loss_backward},
        wrong={
            "4 classes lost": partial(loss_backward, lost=4),
            "the logsumexp saved in bf16": partial(loss_backward, saved=BF16),
        },
    ),
    Problem(
        "bf16 gradient of a linear layer",
        "dy.T @ x, sum(dy, 0)",
        with_gradient(lambda draw: {"x": draw.normal(BF16, 2050, 64)}),
        lambda x, dy: (dy.T @ x, dy.sum(0)),
        right={"tiles of 64": linear_backward},
        wrong={
            "2 tokens lost": partial(linear_backward, lost=2),
            "the bias's gradient added in bf16": partial(linear_backward, accumulator=BF16),
        },
    ),
    attention_problem(
        BF16,
        "bf16",
        {
            "delta left out": partial(attention_backward, subtract_delta=False),
            "dk not scaled": partial(attention_backward, dk_scale=1),
            "a query lost from dv": partial(attention_backward, lost_queries=1),
        },
    ),
    attention_problem(
        F16,
        "f16",
        {
            "dq added in bf16": partial(attention_backward, dq_accumulator=BF16),
            "delta left out": partial(attention_backward, subtract_delta=False),
        },
    ),
    Problem(
        "bf16 gradient of an embedding",
        "cast(index_add(zeros(8, 128), 0, t, dy.float()), bf16)",
        lambda draw: {
            "dy": draw.normal(BF16, 1024, 128),
            "t": draw.integers(torch.int64, 1024, below=8),
        },
        plain_embedding_backward,
        right={"atomic adds in f32": embedding_backward},
        wrong={"atomic adds in bf16": partial(embedding_backward, accumulator=BF16)},
    ),
]
