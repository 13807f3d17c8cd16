"""A small transformer that needs no download, and faults to plant in it."""

import copy

import torch
import torch.nn.functional as F
from torch import nn

WIDTH, HEADS, WORDS = 64, 4, 50


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)

    def mix(self, q, k, v):
        scores = q @ k.mT * q.shape[-1] ** -0.5
        is_later = torch.ones(scores.shape[-2:], dtype=torch.bool, device=q.device).triu(1)
        return scores.masked_fill(is_later, torch.finfo(scores.dtype).min).softmax(-1) @ v

    def forward(self, x):
        q, k, v = self.qkv(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        return self.out(self.mix(q, k, v).transpose(1, 2).flatten(2))


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm1, self.attention = nn.LayerNorm(WIDTH), Attention()
        self.norm2 = nn.LayerNorm(WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 256), nn.GELU(), nn.Linear(256, WIDTH))

    def forward(self, x):
        x = x + self.attention(self.norm1(x))
        return x + self.mlp(self.norm2(x))


class Transformer(nn.Module):
    def __init__(self, depth=2):
        super().__init__()
        self.embedding = nn.Embedding(WORDS, WIDTH)
        self.blocks = nn.Sequential(*(Block() for _ in range(depth)))
        self.head = nn.Linear(WIDTH, WORDS, bias=False)
        self.head.weight = self.embedding.weight

    def forward(self, tokens):
        return self.head(self.blocks(self.embedding(tokens)))


def transformer(depth=2):
    """With its tokens."""
    torch.manual_seed(0)
    return Transformer(depth), torch.randint(WORDS, (2, 16))


def copy_in(model, dtype):
    return copy.deepcopy(model).to(dtype)


def fused_attention(q, k, v, **changes):
    return F.scaled_dot_product_attention(q, k, v, **{"is_causal": True, **changes})


class WrongSlope(torch.autograd.Function):
    """GELU, with the gradient of ReLU."""

    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return F.gelu(x)

    @staticmethod
    def backward(context, upstream):
        return upstream * (context.saved_tensors[0] > 0)


def summed_in_bf16(layer, x):
    total = layer.bias.bfloat16()
    for part, weights in zip(x.split(4, -1), layer.weight.split(4, -1)):
        total = total + F.linear(part, weights).bfloat16()
    return total.to(x.dtype)


# The module that each is in, and what it puts in the place of one of that module's members.
FAULTS = {
    "an activation": ("blocks.1.mlp.1", "forward", lambda _: lambda x: x * (1.702 * x).sigmoid()),
    "an eps": ("blocks.0.norm2", "eps", lambda _: 0.1),
    "a scale": (
        "blocks.1.mlp.0",
        "forward",
        lambda it: lambda x: F.linear(x, it.weight, it.bias) * 1.02,
    ),
    "a mask": (
        "blocks.1.attention",
        "mix",
        lambda _: lambda *qkv: fused_attention(*qkv, is_causal=False),
    ),
    "a tail": (
        "blocks.0.mlp.2",
        "forward",
        lambda it: lambda x: F.linear(x[..., :-1], it.weight[:, :-1], it.bias),
    ),
    "an accumulator": ("blocks.0.mlp.2", "forward", lambda it: lambda x: summed_in_bf16(it, x)),
    "a backward pass": ("blocks.1.mlp.1", "forward", lambda _: WrongSlope.apply),
}


def plant(model, fault):
    """Returns the name of the module."""
    name, member, replacement = FAULTS[fault]
    module = model.get_submodule(name)
    setattr(module, member, replacement(module))
    return name
