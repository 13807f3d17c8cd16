"""An RMS norm in Triton with its backward pass, right or with one of the usual faults."""

import torch
import triton
import triton.language as tl

EPS = 1e-6


def reference(x, weight):
    wide = x.float()
    return weight * (wide * (wide.square().mean(-1, keepdim=True) + EPS).rsqrt()).to(x.dtype)


@triton.jit
def _forward(X, W, Y, SCALES, stride, n, counted, eps, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    x = tl.load(X + row * stride + columns, columns < n, 0).to(tl.float32)
    w = tl.load(W + columns, columns < n, 0).to(tl.float32)
    scale = 1 / tl.sqrt(tl.sum(x * x, 0) / counted + eps)
    tl.store(SCALES + row, scale)
    tl.store(Y + row * n + columns, x * scale * w, columns < n)


@triton.jit
def _backward(X, W, SCALES, DY, DX, DW, stride, n, WEIGHS: tl.constexpr, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    scale = tl.load(SCALES + row)
    normalised = tl.load(X + row * stride + columns, columns < n, 0).to(tl.float32) * scale
    dy = tl.load(DY + row * n + columns, columns < n, 0).to(tl.float32)
    weighed = dy * tl.load(W + columns, columns < n, 0).to(tl.float32)
    projection = tl.sum((weighed if WEIGHS else dy) * normalised, 0) / n
    tl.store(DX + row * n + columns, (weighed - normalised * projection) * scale, columns < n)
    tl.atomic_add(DW + columns, dy * normalised, columns < n)


class _RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(context, x, weight, fault):
        x, weight = x if fault == "strides" else x.contiguous(), weight.contiguous()
        (m, n), block = x.shape, triton.next_power_of_2(x.shape[1])
        y, scales = x.new_empty(m, n), x.new_empty(m, dtype=torch.float32)
        counted = block if fault == "padding" else n
        _forward[(m,)](x, weight, y, scales, x.stride(0), n, float(counted), EPS, block)
        context.save_for_backward(x, weight, scales)
        context.fault = fault
        return y

    @staticmethod
    def backward(context, dy):
        x, weight, scales = context.saved_tensors
        (m, n), block = x.shape, triton.next_power_of_2(x.shape[1])
        start = x.new_empty if context.fault == "unset" else x.new_zeros
        dx, dw = x.new_empty(m, n), start(n, dtype=torch.float32)
        weighs = context.fault != "projection"
        _backward[(m,)](x, weight, scales, dy.contiguous(), dx, dw, x.stride(0), n, weighs, block)
        return dx, dw.to(weight.dtype), None


def rms_norm(x, weight, fault=""):
    return _RmsNorm.apply(x, weight, fault)
