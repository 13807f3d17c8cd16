"""Formulas from transformers and their training, at their usual sizes, and a few tiny calls."""

from workload import Kind, Workload, indices, int8s, normal, positive, probabilities, weights

X, GAIN = normal(1024, 4096), normal(4096)
LARGE = normal(4096, 4096)
LOGITS = normal(128, 32000)
HEADS = dict.fromkeys("qkv", normal(1, 8, 512, 64))
ROTARY = {
    "x": normal(32, 1024, 128),
    "c": "cos(outer(arange(1024), 10000 ** (arange(64) / -64)))",
    "s": "sin(outer(arange(1024), 10000 ** (arange(64) / -64)))",
}
GPT2_UP = weights(768, 3072, fan_in=768)
TINY = normal(8, 8)


def elementwise(formula: str, **operands: str) -> Workload:
    return Workload(Kind.ELEMENTWISE, formula, operands)


def reduction(formula: str, **operands: str) -> Workload:
    return Workload(Kind.REDUCTION, formula, operands)


def norm(formula: str, **operands: str) -> Workload:
    return Workload(Kind.NORM, formula, operands)


def product(formula: str, **operands: str) -> Workload:
    return Workload(Kind.PRODUCT, formula, operands)


def small(formula: str, names: str) -> Workload:
    return Workload(Kind.SMALL, formula, dict.fromkeys(names, TINY))


CHAINS = {
    "swiglu": elementwise("F.silu(a) * b", a=LARGE, b=LARGE),
    "geglu": elementwise("F.gelu(x[:, :2048]) * x[:, 2048:]", x=X),
    "bias_gelu": elementwise("F.gelu(x + b)", x=X, b=GAIN),
    "quick_gelu": elementwise("x * torch.sigmoid(1.702 * x)", x=X),
    "mish_by_hand": elementwise("x * torch.tanh(F.softplus(x))", x=X),
    "elu_by_hand": elementwise("torch.where(x > 0, x, torch.expm1(x))", x=X),
    "squared_relu": elementwise("F.relu(x) ** 2", x=X),
    "soft_cap": elementwise("30 * torch.tanh(x / 30)", x=f"10 * {LOGITS}"),
    "dropout_residual": elementwise("r + x * keep / 0.9", r=X, x=X, keep=f"{X} > -1.28"),
    "modulation": elementwise("x * (1 + scale) + shift", x=X, scale=GAIN, shift=GAIN),
    "lstm_cell": elementwise(
        "torch.sigmoid(f) * c + torch.sigmoid(i) * torch.tanh(g)", f=X, c=X, i=X, g=X
    ),
    "rope": elementwise(
        "a = x[..., :64]; b = x[..., 64:]; torch.cat([a * c - b * s, b * c + a * s], -1)", **ROTARY
    )._replace(needs="cat"),
    "rope_interleaved": elementwise(
        "a = x[..., ::2]; b = x[..., 1::2]; y = x.clone(); "
        "y[..., ::2] = a * c - b * s; y[..., 1::2] = b * c + a * s; y",
        **ROTARY,
    ),
    "adam": elementwise(
        "mean = 0.9 * m + 0.1 * g; square = 0.999 * v + 0.001 * g * g; "
        "p - 0.01 * mean / (torch.sqrt(square) + 1e-8)",
        p=X,
        g=X,
        m=X,
        v=positive(1024, 4096),
    ),
    "causal_convolution": elementwise(
        "p = F.pad(x, [2, 0], value=0); p[:, :-2] * w[0] + p[:, 1:-1] * w[1] + x * w[2]",
        x=X,
        w=normal(3, 1024, 1),
    )._replace(needs="pad"),
}

REDUCTIONS = {
    "bias_gradient": reduction("g.sum(0)", g=X),
    "gain_gradient": reduction("(g * x).sum(0)", g=X, x=X),
    "gradient_norm": reduction("g.norm()", g=normal(768, 768)),
    "masked_mean": reduction(
        "(x * keep).sum(1) / keep.sum(1)",
        x=normal(8, 512, 1024),
        keep=f"({normal(8, 512, 1)} > 0).float()",
    ),
    "block_scales": reduction("x.reshape(1024, 128, 32).abs().amax(-1) / 127", x=X),
    "cosine_similarity_by_hand": reduction(
        "(a * b).sum(-1) / (a.norm(dim=-1) * b.norm(dim=-1)).clamp(min=1e-4)", a=X, b=X
    ),
}

NORMS_AND_LOSSES = {
    "rms_norm_written": norm(
        "x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6) * w", x=LARGE, w=GAIN
    ),
    "residual_layer_norm": norm("F.layer_norm(x + r, [4096], w, b)", x=X, r=X, w=GAIN, b=GAIN),
    "group_norm_by_hand": norm(
        "g = x.reshape(8, 32, -1); centred = g - g.mean(-1, keepdim=True); "
        "y = centred * torch.rsqrt(g.var(-1, correction=0, keepdim=True) + 1e-5); "
        "y.reshape(x.shape) * w + b",
        x=normal(8, 512, 32, 32),
        w=normal(512, 1, 1),
        b=normal(512, 1, 1),
    ),
    "batch_norm_by_hand": norm("(x - x.mean(0)) / torch.sqrt(x.var(0, correction=0) + 1e-5)", x=X),
    "l2_normalize": norm("x / x.norm(dim=-1, keepdim=True)", x=normal(32, 1024, 128)),
    "softmax_vocabulary": norm("F.softmax(x, -1)", x=normal(1024, 32000)),
    "softmax_columns": norm("F.softmax(x, 0)", x=X),
    "softmax_written": norm(
        "e = torch.exp(x - x.amax(-1, keepdim=True)); e / e.sum(-1, keepdim=True)", x=X
    ),
    "softmax_gradient": norm(
        "p * (g - (g * p).sum(-1, keepdim=True))", p=probabilities(1024, 4096), g=X
    ),
    "cross_entropy_by_hand": norm(
        "-torch.gather(F.log_softmax(x, -1), 1, label).mean()",
        x=LOGITS,
        label=indices(128, 1, below=32000),
    )._replace(needs="gather"),
    "kl_divergence": norm(
        "(F.softmax(t, -1) * (F.log_softmax(t, -1) - F.log_softmax(x, -1))).sum(-1)",
        x=LOGITS,
        t=LOGITS,
    ),
    "z_loss": norm("(torch.logsumexp(x, -1) ** 2).mean()", x=LOGITS),
    "binary_cross_entropy_by_hand": norm(
        "(F.softplus(x) - x * t).mean(-1)", x=X, t="rand([1024, 4096])"
    ),
    "huber_loss_by_hand": norm(
        "d = (a - b).abs(); torch.where(d < 1, 0.5 * d * d, d - 0.5).mean(-1)", a=X, b=X
    ),
}

PRODUCTS = {
    "matmul_bf16": product("a @ b", a=normal(1024, 2048), b=normal(2048, 1024))._replace(
        dtypes=("bf16",)
    ),
    "matmul_f64": Workload(
        Kind.PRODUCT, "a @ b", dict.fromkeys("ab", "randn([1024, 1024], dtype=float64)"), ("f64",)
    ),
    "matmul_int8": Workload(
        Kind.PRODUCT,
        "matmul(a, b, out=i32)",
        dict.fromkeys("ab", int8s(1024, 1024)),
        dtypes=("i8",),
        in_torch="(a.double() @ b.double()).int()",
    ),
    "matmul_fp8": Workload(
        Kind.PRODUCT,
        "matmul(a, b.T, out=bf16)",
        dict.fromkeys("ab", f"{normal(1024, 1024)}.to(float8_e4m3fn)"),
        dtypes=("bf16",),
        in_torch="a @ b.T",
    ),
    "linear_256": product("a @ b.T + c", a=normal(256, 256), b=normal(256, 256), c=normal(256)),
    "decode_projection": product("x @ w.T", x=normal(4, 4096), w=weights(4096, 4096, fan_in=4096)),
    "weight_gradient": product("g.T @ x", g=normal(2048, 768), x=normal(2048, 768)),
    "gpt2_gelu": product("F.gelu(x @ w)", x=normal(128, 768), w=GPT2_UP),
    "gpt2_gelu_underflowing": product("F.gelu(x @ w)", x=normal(128, 768), w=normal(768, 3072)),
    "gated_mlp": product(
        "(F.silu(x @ gate) * (x @ up)) @ down",
        x=normal(256, 768),
        gate=GPT2_UP,
        up=GPT2_UP,
        down=weights(3072, 768, fan_in=3072),
    ),
    "normed_projection": product("F.layer_norm(x, [768]) @ w", x=normal(512, 768), w=GPT2_UP),
    "lora": product(
        "x @ w.T + 2 * (x @ a.T) @ b.T",
        x=normal(256, 2048),
        w=weights(2048, 2048, fan_in=2048),
        a=weights(16, 2048, fan_in=2048),
        b=weights(2048, 16, fan_in=16),
    ),
    "dequantised_product": product(
        "x @ (w.to(x.dtype) * scale).T",
        x=normal(256, 2048),
        w=int8s(2048, 2048),
        scale=f"({positive(2048, 1)}) / 4096",
    ),
    "router": product(
        "F.softmax(x @ w, -1)", x=normal(2048, 2048), w=weights(2048, 64, fan_in=2048)
    ),
    "causal_attention": product(
        "F.scaled_dot_product_attention(q, k, v, attn_mask=keep)",
        **HEADS,
        keep="tril(ones([512, 512])) > 0",
    ),
    "biased_attention_written": product(
        "F.softmax(q @ k.mT * 0.125 + bias, -1) @ v", **HEADS, bias=normal(8, 512, 512)
    ),
    "decode_attention": product(
        "F.scaled_dot_product_attention(q, k, v)",
        q=normal(1, 32, 1, 128),
        **dict.fromkeys("kv", normal(1, 32, 1024, 128)),
    ),
}

SMALL = {
    "small_add": small("a + b", "ab"),
    "small_tanh": small("torch.tanh(x)", "x"),
    "small_geglu": small("F.gelu(a) * b", "ab"),
    "small_sum": small("x.sum(-1)", "x"),
    "small_layer_norm": small("F.layer_norm(x, [8])", "x"),
    "small_linear": small("a @ b.T + c", "abc"),
    "small_attention": small("F.softmax(q @ k.T, -1) @ v", "qkv"),
}

WORKLOADS = {**CHAINS, **REDUCTIONS, **NORMS_AND_LOSSES, **PRODUCTS, **SMALL}
