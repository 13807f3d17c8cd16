"""One workload for each op that models use and primitives define, under its id in lower case."""

from op_workloads import POSITIVE, ROWS, WIDTH, X, binary, elementwise, norm, reduction
from workload import Kind, Workload, indices, normal, positive, weights

ATEN = "torch.ops.aten"
PROBABILITIES = f"0.98 * ({POSITIVE} - 0.5) + 0.01"

# Activations of ResNet-50's second stage, and their like in one and in three dimensions.
SIZES = {1: (3136,), 2: (56, 56), 3: (8, 20, 20)}
IMAGES = {rank: normal(16, 64, *sizes) for rank, sizes in SIZES.items()}
CHANNELS = {"w": normal(64), "b": normal(64)}
STATISTICS = {"m": normal(64), "v": positive(64), **CHANNELS}
HALVED = normal(16, 64, 28, 28)


def of_image(kind: Kind, formula: str, rank: int = 2, **operands: str) -> Workload:
    return Workload(kind, formula, {"x": IMAGES[rank], **operands})


def by_rank(name: str, kind: Kind, formula: str) -> dict[str, Workload]:
    """{n} stands for the rank, and {ones} for a 1 at each end of each dimension."""
    return {
        name.format(n=n): of_image(kind, formula.format(n=n, ones=[1] * 2 * n), n) for n in SIZES
    }


def convolution(formula: str, rank: int = 2, **operands: str) -> Workload:
    weight = weights(64, 64, *[3] * rank, fan_in=64 * 3**rank)
    return of_image(Kind.PRODUCT, formula, rank, w=weight, **operands)


def loss(formula: str, x: str = X, t: str = X) -> Workload:
    return Workload(Kind.NORM, formula, {"x": x, "t": t})


def scattering(formula: str) -> Workload:
    return elementwise(formula, x=X, i=indices(ROWS, WIDTH, below=WIDTH), s=X)


def by_rows(formula: str) -> Workload:
    return elementwise(formula, x=X, i=indices(ROWS, below=ROWS), s=X)


ACTIVATIONS = {
    **{
        name: elementwise(f"F.{name}(x)")
        for name in """logsigmoid mish elu celu selu leaky_relu hardtanh relu6 hardsigmoid hardswish
        softsign tanhshrink softshrink hardshrink glu""".split()
    },
    "approximate_gelu": elementwise("F.gelu(x, approximate='tanh')"),
    "scaled_softplus": elementwise("F.softplus(x, 2, 10)"),
    "prelu": elementwise("F.prelu(x, w)", x=X, w=normal(WIDTH)),
    "threshold": elementwise("F.threshold(x, 0.5, -1)"),
    "logit": elementwise("torch.logit(x)", x=PROBABILITIES),
    "lerp": binary("torch.lerp(a, b, 0.1)"),
    "addcmul": elementwise("torch.addcmul(m, g, g, value=0.001)", m=POSITIVE, g=X),
    "addcdiv": elementwise("torch.addcdiv(p, m, v, value=-0.001)", p=X, m=X, v=POSITIVE),
    "xlogy": elementwise("torch.xlogy(a, b)", a=X, b=POSITIVE),
    "nan_to_num": elementwise("torch.nan_to_num(x, 0, 1, -1)"),
    "logaddexp": binary("torch.logaddexp(a, b)"),
}

STATISTICS_AND_NORMS = {
    "std": reduction("x.std(-1)"),
    "softmin": norm("F.softmin(x, -1)"),
    "logcumsumexp": reduction("x.logcumsumexp(-1)", x=normal(16 * ROWS, 64)),
    "cumprod": reduction("x.cumprod(-1)", x=f"1 + {normal(16 * ROWS, 256)} / 64"),
    "vector_norm": reduction("torch.linalg.vector_norm(x, 1, -1)"),
    "normalize": norm("F.normalize(x, dim=-1)"),
    "cosine_similarity": loss("F.cosine_similarity(x, t)", POSITIVE, POSITIVE),
    "pairwise_distance": loss("F.pairwise_distance(x, t)"),
    "cdist": Workload(Kind.PRODUCT, "torch.cdist(a, b, 1)", dict.fromkeys("ab", normal(512, 128))),
    "pdist": Workload(Kind.PRODUCT, "F.pdist(x)", {"x": normal(512, 128)}, dtypes=("f32",)),
    "native_layer_norm": norm("torch.native_layer_norm(x, [4096], None, None, 1e-5)[0]"),
    "group_norm": of_image(Kind.NORM, "F.group_norm(x, 32, w, b)", **CHANNELS),
    "native_group_norm": of_image(
        Kind.NORM, "torch.native_group_norm(x, w, b, 16, 64, 3136, 32, 1e-5)[0]", **CHANNELS
    ),
    "batch_norm": of_image(Kind.NORM, "F.batch_norm(x, m, v, w, b)", **STATISTICS),
    "instance_norm": of_image(Kind.NORM, "F.instance_norm(x)"),
    "native_batch_norm": of_image(
        Kind.NORM, "torch.native_batch_norm(x, w, b, None, None, True, 0.1, 1e-5)[0]", **CHANNELS
    ),
    "native_layer_norm_backward": Workload(
        Kind.NORM,
        f"{ATEN}.native_layer_norm_backward(g, x, [4096], m, r, w, w, [True, True, True])[0]",
        {"g": X, "x": X, "m": normal(ROWS, 1), "r": positive(ROWS, 1), "w": normal(WIDTH)},
    ),
    "native_group_norm_backward": of_image(
        Kind.NORM,
        f"{ATEN}.native_group_norm_backward(g, x, m, r, w, 16, 64, 3136, 32, [True] * 3)[0]",
        g=IMAGES[2],
        m=normal(16, 32),
        r=positive(16, 32),
        w=normal(64),
    ),
}

LOSSES = {
    **{
        name: loss(f"F.{name}(x, t, reduction='none').mean(-1)")
        for name in "mse_loss l1_loss smooth_l1_loss huber_loss".split()
    },
    "binary_cross_entropy": loss(
        "F.binary_cross_entropy(x, t, reduction='none')", PROBABILITIES, PROBABILITIES
    ),
    "binary_cross_entropy_with_logits": loss(
        "F.binary_cross_entropy_with_logits(x, t, reduction='none')", t=PROBABILITIES
    ),
    "kl_div": loss("F.kl_div(x, t, reduction='none')", t=PROBABILITIES),
    "triplet_margin_loss": loss("F.triplet_margin_loss(x, t, -x, margin=100, reduction='none')"),
    "nll_loss": loss("F.nll_loss(x, t, reduction='none')", t=indices(ROWS, below=WIDTH)),
    "cross_entropy": loss("F.cross_entropy(x, t)", t=indices(ROWS, below=WIDTH)),
}

PRODUCTS = {
    "general_attention": Workload(
        Kind.PRODUCT,
        "F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)",
        {"q": normal(1, 8, 1024, 64), **dict.fromkeys("kv", normal(1, 2, 1024, 64))},
    ),
    "linear": Workload(
        Kind.PRODUCT,
        "F.linear(x, w, b)",
        {"x": normal(1024, 1024), "w": weights(1024, 1024, fan_in=1024), "b": normal(1024)},
    ),
    "einsum": Workload(
        Kind.PRODUCT,
        "torch.einsum('bhqd,bhkd->bhqk', q, k)",
        dict.fromkeys("qk", normal(2, 8, 512, 64)),
    ),
    **{f"conv{n}d": convolution(f"F.conv{n}d(x, w, padding=1)", n) for n in SIZES},
    **{
        f"conv_transpose{n}d": convolution(f"F.conv_transpose{n}d(x[:4], w, padding=1)", n)
        for n in SIZES
    },
    "convolution": convolution("torch.convolution(x, w, None, [2], [1], [1], False, [0], 1)"),
    "convolution_backward": convolution(
        f"{ATEN}.convolution_backward(g, x, w, [64], [2], [1], [1], False, [0], 1, [True] * 3)[1]",
        g=HALVED,
    ),
}

WINDOWS = {
    "im2col": of_image(Kind.ELEMENTWISE, "F.unfold(x[:2], 3, padding=1)"),
    "col2im": reduction("F.fold(x, [56, 56], 3, padding=1)", x=normal(2, 576, 3136)),
    **by_rank("max_pool{n}d", Kind.REDUCTION, "F.max_pool{n}d(x, 3, 2, 1)"),
    **by_rank(
        "max_pool{n}d_with_indices", Kind.REDUCTION, "F.max_pool{n}d_with_indices(x, 3, 2, 1)[0]"
    ),
    **by_rank("avg_pool{n}d", Kind.REDUCTION, "F.avg_pool{n}d(x, 2)"),
    **by_rank("adaptive_avg_pool{n}d", Kind.REDUCTION, "F.adaptive_avg_pool{n}d(x, 4)"),
    "max_pool2d_with_indices_backward": of_image(
        Kind.REDUCTION,
        f"{ATEN}.max_pool2d_with_indices_backward(g, x, [2], [2], [0], [1], False, i)",
        g=HALVED,
        i=indices(16, 64, 28, 28, below=3136),
    ),
    "avg_pool2d_backward": of_image(
        Kind.REDUCTION,
        f"{ATEN}.avg_pool2d_backward(g, x, [2], [2], [0], False, True, None)",
        g=HALVED,
    ),
    "adaptive_avg_pool2d_backward": of_image(
        Kind.REDUCTION, f"{ATEN}._adaptive_avg_pool2d_backward(g, x)", g=normal(16, 64, 7, 7)
    ),
    "interpolate": elementwise("F.interpolate(x, scale_factor=2, mode='bicubic')", x=HALVED),
    "upsample_nearest2d": elementwise(f"{ATEN}.upsample_nearest2d(x, [56, 56], None)", x=HALVED),
    "upsample_bilinear2d": elementwise(
        f"{ATEN}.upsample_bilinear2d(x, [56, 56], False, None)", x=HALVED
    ),
    **{
        name: elementwise(formula, x=normal(4, 64, 56, 56), g=f"{normal(4, 56, 56, 2)} / 2")
        for name, formula in {
            "grid_sample": "F.grid_sample(x, g, align_corners=False)",
            "grid_sampler_2d": "torch.grid_sampler_2d(x, g, 0, 1, True)",
        }.items()
    },
}

MOVEMENT = {
    "flip": elementwise("x.flip(-1)"),
    "roll": elementwise("x.roll(3, -1)"),
    "repeat": elementwise("x.repeat(2, 2)", x=normal(512, 2048)),
    "tile": elementwise("x.tile(4)", x=normal(ROWS, 1024)),
    "repeat_interleave": elementwise("x.repeat_interleave(4, 1)", x=normal(ROWS, 8, 128)),
    "pixel_shuffle": of_image(Kind.ELEMENTWISE, "F.pixel_shuffle(x, 2)"),
    **by_rank("reflection_pad{n}d", Kind.ELEMENTWISE, "F.pad(x, {ones}, mode='reflect')"),
    **by_rank("replication_pad{n}d", Kind.ELEMENTWISE, "F.pad(x, {ones}, mode='replicate')"),
    "circular_pad": of_image(Kind.ELEMENTWISE, "F.pad(x, [1, 1, 1, 1], mode='circular')"),
    "select_scatter": elementwise("torch.select_scatter(x, s, 0, 7)", x=X, s=normal(WIDTH)),
    "slice_scatter": elementwise("torch.slice_scatter(x, s, 0, 512)", x=X, s=normal(512, WIDTH)),
}

INDEXING = {
    "index_select": elementwise("x.index_select(0, i)", x=X, i=indices(ROWS, below=ROWS)),
    "embedding": elementwise(
        "F.embedding(i, w)", i=indices(4, 1024, below=8192), w=normal(8192, 1024)
    ),
    "index_by_tensors": elementwise("x[:, i]", x=X, i=indices(WIDTH, below=WIDTH)),
    "take_along_dim": elementwise(
        "x.take_along_dim(i, 1)", x=X, i=indices(ROWS, WIDTH, below=WIDTH)
    ),
    "one_hot": elementwise("F.one_hot(i, 4096)", i=indices(ROWS, below=WIDTH)),
    "masked_scatter": elementwise("x.masked_scatter(m, s)", x=X, m=f"{X} > 0", s=X),
    "nonzero_static": elementwise("torch.nonzero_static(m, size=65536)", m=f"{X} > 2"),
    "sort": reduction("x.sort(-1).values"),
    "argsort": reduction("x.argsort(dim=-1, stable=True)"),
    "topk": reduction("x.topk(8).values"),
    "scatter": elementwise(
        "x.scatter(1, i, s)", x=X, i=indices(ROWS, 1, below=WIDTH), s=normal(ROWS, 1)
    ),
    "scatter_add": scattering("x.scatter_add(1, i, s)"),
    "scatter_reduce": scattering("x.scatter_reduce(1, i, s, 'amax')"),
    "index_add": by_rows("x.index_add(0, i, s)"),
    "index_put": elementwise(
        "x.index_put([i], s)", x=X, i="arange(0, 1024, 2)", s=normal(512, WIDTH)
    ),
    "accumulating_put": by_rows("x.index_put([i], s, accumulate=True)"),
    "embedding_dense_backward": elementwise(
        f"{ATEN}.embedding_dense_backward(g, i, 1024, -1, False)", g=X, i=indices(ROWS, below=ROWS)
    ),
    "embedding_bag": Workload(
        Kind.REDUCTION,
        "F.embedding_bag(i, w)",
        {"i": indices(1024, 16, below=8192), "w": normal(8192, 256)},
    ),
}

FAMILIES = ACTIVATIONS, STATISTICS_AND_NORMS, LOSSES, PRODUCTS, WINDOWS, MOVEMENT, INDEXING
WORKLOADS = {
    name: workload._replace(needs=name) for family in FAMILIES for name, workload in family.items()
}
