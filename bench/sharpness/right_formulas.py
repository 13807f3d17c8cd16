"""The formulas, by family. Each is valid both for nanhound and as Python."""

from functools import lru_cache
from random import Random
from types import CodeType
from typing import Any, NamedTuple

FLOATS = "f32", "f16", "bf16"
FP8 = "e4m3", "e5m2"


class Formula(NamedTuple):
    text: str  # DTYPE stands for the operands' dtype
    operands: str


def over(operands: str, *texts: str) -> list[Formula]:
    return [Formula(text, operands) for text in texts]


ROWS = "x[m,k]"
TWO = "x[m,k] y[m,k]"
THREE = "x[m,k] y[m,k] z[m,k]"
AFFINE = "x[m,k] w[k] b[k]"
PRODUCT = "a[m,k] b[k,n]"
LINEAR = "x[m,k] w[k,n]:weight b[n]"
MLP = "x[m,k] w[k,h]:weight v[h,n]:weight"
HEAD = "q[m,d] k[k,d] v[k,d]"

FAMILIES = {
    "sums": [
        *over(ROWS, "sum(x, -1)", "sum(x, -1)", "sum(x)", "sum(x.float(), -1)", "cumsum(x, -1)"),
        *over(ROWS, "sum(abs(x), -1)", "sum(x * x, -1)", "sum(exp(-abs(x)), -1)"),
        *over(ROWS, "sum(sum(x, -1), -1)", "x / sum(abs(x), -1, keepdim=True)"),
        *over("x[k,n]", "sum(x, 0)"),
    ],
    "means": [
        *over(ROWS, "mean(x, -1)", "mean(x)", "mean(x * x, -1)", "x - mean(x, -1, keepdim=True)"),
        *over(ROWS, "m = mean(x, -1, keepdim=True); mean((x - m) * (x - m), -1)", "var(x, -1)"),
        *over("x[k,n]", "mean(x, 0)"),
    ],
    "dots": [
        *over("x[k] y[k]", "x @ y"),
        *over("a[m,k] x[k]", "a @ x"),
        *over(TWO, "sum(x * y, -1)", "sum(x.float() * y.float(), -1)", "norm(x, dim=-1)"),
        *over(TWO, "sum(x * y, -1) / (norm(x, dim=-1) * norm(y, dim=-1) + 0.001)"),
    ],
    "products": [
        *over(PRODUCT, "a @ b", "a @ b", "a @ b", "matmul(a, b, out=f32)"),
        *over("a[b,m,k] b[b,k,n]", "a @ b"),
        *over("a[m,k]", "a[:8] @ a.mT"),
    ],
    "epilogues": [
        *over(LINEAR, "x @ w + b", "linear(x, w.mT, b)", "gelu(x @ w + b)", "silu(x @ w) * b"),
        *over(LINEAR, "tanh(x @ w + b)", "sigmoid(x @ w)", "(x @ w) * 0.3", "sum(x @ w, -1)"),
        *over(LINEAR, "cast(matmul(x, w, out=f32) + b.float(), DTYPE)"),
        *over(PRODUCT + " c[m,n]", "a @ b + c", "0.7 * (a @ b) - 1.3 * c"),
    ],
    "fp8 products": [
        *over(PRODUCT, "matmul(a, b, out=f32)", "matmul(a, b, out=bf16)", "matmul(a, b, out=f16)"),
        *over(
            PRODUCT + " r[m,1]:scale c[1,n]:scale",
            "cast(matmul(a, b, out=f32) * r * c, bf16)",
            "scaled_mm(a, b, r, c, out_dtype=bf16)",
            "scaled_mm(a, b, r, c, out_dtype=f32)",
        ),
    ],
    "chains": [
        *over(MLP, "(x @ w) @ v", "gelu(x @ w) @ v", "relu(x @ w) @ v", "tanh(tanh(x @ w) @ v)"),
        *over(MLP, "rms_norm(x, eps=1e-6) @ w", "layer_norm(x @ w) @ v", "softmax(x @ w, -1)"),
        *over(MLP + " u[k,h]:weight", "(silu(x @ w) * (x @ u)) @ v"),
        *over(MLP + " u[k,n]:weight", "x @ u + ((x @ w) @ v) * 0.25"),
        *over("x[m,k] w[k,h]:weight v[h,k]:weight", "x + gelu(layer_norm(x) @ w) @ v"),
        *over("x[m,h] w[h,h]:weight", "((x @ w) @ w) @ w"),
    ],
    "softmax": [
        *over(ROWS, "softmax(x, -1)", "softmax(x, -1)", "log_softmax(x, -1)", "logsumexp(x, -1)"),
        *over(ROWS, "softmax(x * 0.3, -1)", "softmax(x.float(), -1)"),
        *over(ROWS, "e = exp(x - amax(x, -1, keepdim=True)); e / sum(e, -1, keepdim=True)"),
        *over(TWO, "softmax(x + y, -1)", "sum(softmax(x, -1) * y, -1)"),
        *over(TWO, "p = softmax(x, -1); p * (y - sum(p * y, -1, keepdim=True))"),
        *over("x[m,k] keep[m,k]:mask", "softmax(where(keep, x, -inf), -1)"),
    ],
    "attention": [
        *over(HEAD, "attention(q, k, v)", "attention(q, k, v)", "attention(q, k, v, scale=0.3)"),
        *over(HEAD, "attention(q, k, v, is_causal=True)", "softmax((q @ k.mT) * 0.125, -1) @ v"),
        *over("q[1,b,m,d] k[1,b,k,d] v[1,b,k,d]", "attention(q, k, v)"),
        *over("q[1,b,m,d] k[1,b,m,d] v[1,b,m,d]", "attention(q, k, v, is_causal=True)"),
        *over(HEAD + " keep[m,k]:mask", "attention(q, k, v, mask=keep)"),
        *over(HEAD + " bias[m,k]", "attention(q, k, v, mask=bias)"),
    ],
    "norms": [
        *over(ROWS, "rms_norm(x, eps=1e-6)", "layer_norm(x)", "layer_norm(x, eps=1e-12)"),
        *over(ROWS, "x * rsqrt(mean(x * x, -1, keepdim=True) + 0.001)"),
        *over(AFFINE, "rms_norm(x, eps=1e-6) * w", "layer_norm(x) * w + b"),
        *over(AFFINE, "cast(layer_norm(x.float()) * w.float() + b.float(), DTYPE)"),
        *over(AFFINE, "cast(rms_norm(x.float(), eps=1e-5), DTYPE) * (1 + w)"),
        *over(TWO, "rms_norm(x + y, eps=1e-6)", "layer_norm(x + y)"),
    ],
    "losses": [
        *over("x[m,k] t[m]:label", "cross_entropy(x, t)", "cross_entropy(x, t, reduction='none')"),
        *over(TWO, "mse_loss(x, y)", "mse_loss(x, y, reduction='none')", "l1_loss(x, y)"),
        *over(TWO, "huber_loss(x, y)", "mean((x - y) * (x - y), -1)"),
        *over(
            "x[m,k] t[m,k]:probability",
            "kl_div(x, t, reduction='sum')",
            "binary_cross_entropy_with_logits(x, t)",
            "binary_cross_entropy_with_logits(x, t, reduction='none')",
            "-sum(t * log_softmax(x, -1), -1)",
        ),
    ],
    "elementwise": [
        *over(ROWS, "gelu(x)", "gelu(x, approximate='tanh')", "silu(x)", "x * sigmoid(1.702 * x)"),
        *over(ROWS, "x * tanh(softplus(x))", "30 * tanh(x / 30)", "x * 0.1", "x + 0.001", "exp(x)"),
        *over(ROWS, "0.5 * x * (1 + tanh(0.7978846 * (x + 0.044715 * x * x * x)))"),
        *over(TWO, "silu(x) * y", "gelu(x) * y", "cast(silu(x.float()) * y, DTYPE)", "x * y"),
        *over(TWO, "x * cos(y) - y * sin(x)", "x * x - y * y", "0.9 * x + 0.1 * y", "x + y"),
        *over(THREE, "x * y + z", "x + y + z", "x + z * (y - x)"),
        *over(
            "p[m,k] g[m,k] m[m,k] v[m,k]:positive",
            "p - 0.01 * (0.9 * m + 0.1 * g) / (sqrt(0.999 * v + 0.001 * g * g) + 0.0001)",
        ),
    ],
    "jumps and kinks": [
        *over(LINEAR, "relu(x @ w + b)", "clamp(x @ w, -1, 1)", "amax(x @ w, -1)", "x @ w > b"),
        *over(LINEAR, "argmax(x @ w, -1)", "round(x @ w)", "cast(clamp(x @ w, -448, 448), e4m3)"),
        *over(LINEAR, "y = x @ w; where(y > 0, y, 0.01 * y)", "sign(x @ w) * b"),
        *over(THREE, "where(x * y > z, x, y)", "floor(x * y + z)", "maximum(x * y, z) - z"),
        *over(THREE, "sum(relu(x * y - z), -1)", "sum(round(x * 0.3) * y, -1)", "abs(x * y - z)"),
        *over(ROWS, "round(x * 0.7) / 0.7", "cast(x * 0.3, e5m2)", "argmax(softmax(x, -1), -1)"),
        *over(ROWS, "cast(rms_norm(x, eps=1e-6), e4m3)", "cast(x * 1.1, e5m2).float() * 0.9"),
        *over(ROWS, "where(x > mean(x, -1, keepdim=True), x, 0)", "relu(layer_norm(x))"),
        *over(ROWS, "s = amax(abs(x), -1, keepdim=True) / 127 + 0.001; round(x / s) * s"),
    ],
    "random chains": [],
}

UNARY = """tanh({}) sigmoid({}) silu({}) gelu({}) relu({}) abs({}) sin({}) erf({}) exp(-abs({}))
    sqrt(abs({})) log1p(abs({})) rsqrt(abs({})+0.5) ({}*0.3) ({}+1.7) ({}/3)""".split()
BINARY = "({}+{}) ({}-{}) ({}*{}) ({}*{}) ({}/(abs({})+1)) maximum({},{})".split()


def random_expression(random: Random, steps: int) -> str:
    if steps == 0:
        return random.choice("xyz")
    if random.random() < 0.45:
        return random.choice(UNARY).format(random_expression(random, steps - 1))
    left = random.randrange(steps)
    sides = random_expression(random, left), random_expression(random, steps - 1 - left)
    return random.choice(BINARY).format(*sides)


def draw_formula(random: Random, family: str) -> Formula:
    if family != "random chains":
        return random.choice(FAMILIES[family])
    around = random.choice(("{}", "{}", "{}", "sum({}, -1)", "mean({}, -1)"))
    return Formula(around.format(random_expression(random, random.randint(2, 7))), THREE)


def dtypes_of(family: str) -> tuple[str, ...]:
    return FP8 if family == "fp8 products" else FLOATS


@lru_cache(1024)
def compiled(text: str) -> CodeType:
    *statements, last = text.split("; ")
    return compile("; ".join([*statements, f"result = {last}"]), "<formula>", "exec")


def evaluate(text: str, names: dict[str, Any]) -> Any:
    names = {"inf": float("inf"), **names}
    exec(compiled(text), names)
    return names["result"]
