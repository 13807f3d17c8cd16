"""A call of each layer of torch.nn, and of the blocks that models are made of."""

import torch
import torch.nn.functional as F
from torch import nn


def normal(*shape):
    return lambda dtype: torch.randn(shape).to(dtype).requires_grad_()


def between(low, high, *shape):
    return lambda dtype: (low + (high - low) * torch.rand(shape)).to(dtype)


def with_gradient(operand):
    return lambda dtype: operand(dtype).requires_grad_()


def labels(classes, *shape):
    return lambda dtype: torch.randint(classes, shape)


def signs(*shape):
    return lambda dtype: torch.randn(shape).sign().to(dtype)


def logarithms(*shape):
    return lambda dtype: torch.randn(shape).log_softmax(-1).to(dtype).requires_grad_()


def constant(value):
    return lambda dtype: value


def image(rank):
    return normal(2, 4, *{1: [24], 2: [10, 12], 3: [6, 6, 8]}[rank])


def pooled_places(rank):
    pool = getattr(F, f"max_pool{rank}d")
    return lambda dtype: pool(torch.randn([2, 4, *[6] * rank]), 2, return_indices=True)[1]


ROWS, OTHER, TARGET = normal(16, 32), normal(16, 32), between(0, 1, 16, 32)
TOKENS = normal(2, 8, 32)
ACTIVATIONS = """CELU ELU GELU GLU Hardshrink Hardsigmoid Hardswish Hardtanh Identity LeakyReLU
    LogSigmoid Mish PReLU ReLU ReLU6 SELU SiLU Sigmoid Softplus Softshrink Softsign Tanh
    Tanhshrink"""
TRANSFORMER = {"dim_feedforward": 64, "dropout": 0.0, "batch_first": True}


def encoder_layer():
    return nn.TransformerEncoderLayer(32, 4, **TRANSFORMER)


def decoder_layer():
    return nn.TransformerDecoderLayer(32, 4, **TRANSFORMER)


def by_rank(rank):
    """Each has the arguments of its constructor, and then what makes its operands."""
    x = image(rank)
    named = {
        "Conv": ([4, 6, 3, 1, 1], x),
        "ConvTranspose": ([4, 6, 3, 2], x),
        **dict.fromkeys(("AvgPool", "MaxPool"), ([2], x)),
        "LPPool": ([2, 2], x),
        **dict.fromkeys(("AdaptiveAvgPool", "AdaptiveMaxPool"), ([4], x)),
        "MaxUnpool": ([2], normal(2, 4, *[3] * rank), pooled_places(rank)),
        "BatchNorm": ([4], x),
        "InstanceNorm": ([4, 1e-5, 0.1, True, True], x),
        **dict.fromkeys(("CircularPad", "ReflectionPad", "ReplicationPad", "ZeroPad"), ([2], x)),
        "ConstantPad": ([2, 0.5], x),
    }
    return {f"{name}{rank}d": it for name, it in named.items()}


CALLS = {
    **dict.fromkeys(ACTIVATIONS.split(), ([], ROWS)),
    **dict.fromkeys(("Softmax", "Softmin", "LogSoftmax"), ([-1], ROWS)),
    **by_rank(1),
    **by_rank(2),
    **by_rank(3),
    "Threshold": ([0.1, -1.0], ROWS),
    "Softmax2d": ([], image(2)),
    "Linear": ([32, 24], ROWS),
    "Bilinear": ([32, 32, 8], ROWS, OTHER),
    "Flatten": ([], image(2)),
    "Unflatten": ([1, [4, 8]], ROWS),
    "LayerNorm": ([32], ROWS),
    "RMSNorm": ([32], ROWS),
    "GroupNorm": ([2, 4], image(2)),
    "LocalResponseNorm": ([3, 1.0], image(1)),
    "CrossMapLRN2d": ([3, 1.0], image(2)),
    "Embedding": ([20, 16], labels(20, 4, 6)),
    "EmbeddingBag": ([20, 16], labels(20, 4, 6)),
    "Fold": ([[5, 6], 2], normal(2, 12, 20)),
    "Unfold": ([2], image(2)),
    "PixelShuffle": ([2], image(2)),
    "PixelUnshuffle": ([2], image(2)),
    "ChannelShuffle": ([2], image(2)),
    "Upsample": ([None, 1.5, "bicubic"], image(2)),
    "UpsamplingNearest2d": ([None, 2], image(2)),
    "UpsamplingBilinear2d": ([None, 2], image(2)),
    **dict.fromkeys(("CosineSimilarity", "PairwiseDistance"), ([], ROWS, OTHER)),
    **dict.fromkeys(("RNN", "GRU", "LSTM"), ([32, 16], normal(4, 3, 32))),
    **dict.fromkeys(("RNNCell", "GRUCell", "LSTMCell"), ([32, 16], ROWS)),
    "MultiheadAttention": ([32, 4], *[normal(8, 2, 32)] * 3),
    "TransformerEncoderLayer": (encoder_layer, TOKENS),
    "TransformerDecoderLayer": (decoder_layer, TOKENS, TOKENS),
    "TransformerEncoder": (lambda: nn.TransformerEncoder(encoder_layer(), 1), TOKENS),
    "TransformerDecoder": (lambda: nn.TransformerDecoder(decoder_layer(), 1), TOKENS, TOKENS),
    "Transformer": (lambda: nn.Transformer(32, 4, 1, 1, **TRANSFORMER), TOKENS, TOKENS),
    **dict.fromkeys(("L1Loss", "MSELoss", "SmoothL1Loss", "HuberLoss"), ([], ROWS, OTHER)),
    **dict.fromkeys(
        ("BCEWithLogitsLoss", "MultiLabelSoftMarginLoss", "PoissonNLLLoss"), ([], ROWS, TARGET)
    ),
    **dict.fromkeys(("CrossEntropyLoss", "MultiMarginLoss"), ([], ROWS, labels(32, 16))),
    **dict.fromkeys(("SoftMarginLoss", "HingeEmbeddingLoss"), ([], ROWS, signs(16, 32))),
    **dict.fromkeys(
        ("TripletMarginLoss", "TripletMarginWithDistanceLoss"), ([], *[normal(512, 4)] * 3)
    ),
    "BCELoss": ([], with_gradient(between(0.05, 0.95, 16, 32)), TARGET),
    "NLLLoss": ([], logarithms(16, 32), labels(32, 16)),
    "KLDivLoss": (lambda: nn.KLDivLoss(reduction="batchmean"), logarithms(16, 32), TARGET),
    "GaussianNLLLoss": ([], ROWS, OTHER, with_gradient(between(0.5, 2, 16, 32))),
    "MarginRankingLoss": ([], normal(32), normal(32), signs(32)),
    "CosineEmbeddingLoss": ([], ROWS, OTHER, signs(16)),
    "MultiLabelMarginLoss": (
        [],
        normal(2, 4),
        constant(torch.tensor([[3, 0, -1, 1], [1, 2, 0, -1]])),
    ),
    "CTCLoss": (
        [],
        logarithms(10, 2, 6),
        *map(constant, (torch.tensor([[1, 2, 2], [3, 5, 4]]), (10, 8), (3, 2))),
    ),
    "AdaptiveLogSoftmaxWithLoss": ([32, 20, [8, 14], 2], ROWS, labels(20, 16)),
    "LinearCrossEntropyLoss": ([32, 20], ROWS, labels(20, 16)),
}

# They hold other layers, draw random numbers, need several processes, or become another layer.
WITHOUT_A_CALL = """Module Container Sequential ModuleDict ModuleList ParameterDict ParameterList
    DataParallel RNNBase RNNCellBase NLLLoss2d SyncBatchNorm Lazy Dropout AlphaDropout
    FeatureAlphaDropout RReLU FractionalMaxPool"""


class LlamaBlock(nn.Module):
    def __init__(self, width=64, heads=4):
        super().__init__()
        self.heads, self.size = heads, width // heads
        self.before_attention, self.before_mlp = nn.RMSNorm(width), nn.RMSNorm(width)
        self.q, self.out = (nn.Linear(width, width, bias=False) for _ in range(2))
        self.k, self.v = (nn.Linear(width, width // 2, bias=False) for _ in range(2))
        self.gate, self.up = (nn.Linear(width, 3 * width, bias=False) for _ in range(2))
        self.down = nn.Linear(3 * width, width, bias=False)

    def rotated(self, x):
        rates = 1e4 ** -(torch.arange(0, self.size, 2, device=x.device) / self.size)
        angles = (torch.arange(x.shape[-2], device=x.device)[:, None] * rates).repeat(1, 2)
        first, second = x.chunk(2, -1)
        turned = torch.cat([-second, first], -1)
        return x * angles.cos().to(x.dtype) + turned * angles.sin().to(x.dtype)

    def forward(self, x):
        y = self.before_attention(x)
        q, k, v = (
            it(y).unflatten(-1, (-1, self.size)).transpose(1, 2) for it in (self.q, self.k, self.v)
        )
        k, v = (it.repeat_interleave(2, 1) for it in (self.rotated(k), v))
        mixed = F.scaled_dot_product_attention(self.rotated(q), k, v, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        y = self.before_mlp(x)
        return x + self.down(F.silu(self.gate(y)) * self.up(y))


class BertLayer(nn.Module):
    """The gradient of its key's bias cancels."""

    def __init__(self, width=64, heads=4):
        super().__init__()
        self.size = width // heads
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.mlp = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.after_attention, self.after_mlp = (nn.LayerNorm(width, 1e-12) for _ in range(2))

    def forward(self, x, is_padding):
        q, k, v = (
            it(x).unflatten(-1, (-1, self.size)).transpose(1, 2)
            for it in (self.query, self.key, self.value)
        )
        mask = is_padding[:, None, None].to(x.dtype) * torch.finfo(x.dtype).min
        weights = (q @ k.mT / self.size**0.5 + mask).softmax(-1)
        x = self.after_attention(x + self.out((weights @ v).transpose(1, 2).flatten(2)))
        return self.after_mlp(x + self.mlp(x))


class ResNetBlock(nn.Module):
    def __init__(self, channels=16):
        super().__init__()
        self.first, self.second = (
            nn.Sequential(
                nn.Conv2d(channels, channels, 3, padding=1, bias=False), nn.BatchNorm2d(channels)
            )
            for _ in range(2)
        )

    def forward(self, x):
        y = self.second(self.first(x).relu_())
        y += x
        return y.relu_()


BLOCKS = {
    "Llama": (LlamaBlock, normal(2, 12, 64)),
    "BERT": (BertLayer, normal(2, 12, 64), constant(torch.arange(12) >= torch.tensor([[12], [9]]))),
    "ResNet": (ResNetBlock, normal(2, 16, 8, 8)),
}


def call_of(name, dtype, device="cpu"):
    """A module, and its arguments."""
    torch.manual_seed(0)
    make, *operands = (CALLS | BLOCKS)[name]
    module = make() if callable(make) else getattr(nn, name)(*make)
    args = [it(dtype) for it in operands]
    moved = (
        it.detach().to(device).requires_grad_(it.requires_grad) if torch.is_tensor(it) else it
        for it in args
    )
    return module.to(device, dtype), tuple(moved)
