"""Cases that fail for only a few of their inputs, each with a twin that fails for none.

A needle's text has {a|b} where the two differ: a in the needle, and b in its twin.
"""

import re
from typing import NamedTuple


class Needle(NamedTuple):
    name: str
    kinds: str  # of the event, any of these
    template: str
    backend: str = "ref"

    def text(self, is_twin=False):
        chosen = re.sub(r"\{([^|}]*)\|([^}]*)\}", r"\2" if is_twin else r"\1", self.template)
        return chosen.replace("; ", "\n") + "\n"


NEEDLES = [
    Needle("pole", "inf", "x = input([], f32, low={0|0.31}, high=1); y = 1 / (x - 0.3)"),
    Needle("pole-in-f64", "inf", "x = input([3], f64, low=1, high=2); y = 1 / (x * 3 - {4.5|7})"),
    Needle(
        "square-by-expansion",
        "nan",
        "x = input([], f32, low=1, high=900); y = input([], f32, low=1, high=800); "
        "d = sqrt({x * x - 2 * x * y + y * y|(x - y) * (x - y)})",
    ),
    Needle(
        "one-equal-pair",
        "inf",
        "a = input([20, 50], f32, low=1, high=2); "
        "b = input([20, 50], f32, low={1.99|2.01}, high=3); "
        "y = 1 / (a - b)",
    ),
    Needle(
        "all-equal",
        "nan",
        "x = input([4, 32], f32, low=1, high=3); y = layer_norm(x, eps={0|1e-5})",
    ),
    Needle(
        "all-zero",
        "nan inf",
        "x = input([64], f32, low=-1, high=2); y = x / sqrt(mean(x * x){| + 1e-6})",
    ),
    Needle(
        "aligned-signs",
        "inf",
        "a = input([1000], f16, low=-8, high=8); "
        "b = input([1000], f16, low=-{8.25|8}, high={8.25|8}); "
        "y = abs(a @ (b * where(randn([1000]) > 0, 1, -1).half())) + 1",
    ),
    Needle(
        "log-of-softmax",
        "inf",
        "x = input([16], f32, low=-52, high=52); "
        "y = {log(softmax(x, dim=0))|log_softmax(x, dim=0) - 1}",
    ),
    Needle(
        "variance-by-subtraction",
        "nan",
        "x = input([32], f32, low=10, high=100); m = mean(x); "
        "s = sqrt({mean(x * x) - m * m|mean((x - m) * (x - m)) + 1e-6})",
    ),
    Needle(
        "saturated-sigmoid",
        "inf",
        "x = input([24], f32, low=-1, high=1); z = x @ randn([24]) * 1.1; "
        "y = {log(1 - sigmoid(z))|-softplus(z)}",
    ),
    Needle(
        "between-two-clamps",
        "nan",
        "x = input([], f32, low=-100, high=100); t = x * 3 + 1; "
        "y = sqrt({1e-9|1} - clamp(t - 7.001, min=0) * clamp(7.002 - t, min=0))",
    ),
    Needle(
        "behind-two-branches",
        "inf",
        "x = input([], f32, low=0, high=50); u = x * x; "
        "y = where(u > 200, where(u < 200.01, exp(u{| / 4}), 1), 1)",
    ),
    Needle(
        "masked-row",
        "nan",
        "q = randn([4, 8]); k = randn([40, 8], seed=1); keep = input([4, 40], bool); "
        "{|keep[:, 0] = True}; y = softmax(where(keep, q @ k.T, -inf), dim=-1)",
    ),
    Needle(
        "row-of-padding",
        "nan",
        "ids = input([2, 12], i32, low=0, high=50000); keep = (ids != 50000 - 743).float(); "
        "y = sum(keep * 2, dim=1) / {sum(keep, dim=1)|clamp(sum(keep, dim=1), min=1)}",
    ),
    Needle(
        "integer-divisor",
        "inf",
        "n = input([4], i32, low=1, high=1000000); y = 1 / (n * 7 - {864192|864193})",
    ),
    Needle(
        "three-matmuls-deep",
        "inf",
        "x = input([32], f16, low=-{26|1}, high={26|1}); "
        "h = relu(x @ randn([32, 32], f16, seed=1)); "
        "g = relu(h @ randn([32, 32], f16, seed=2)); "
        "y = abs(g @ randn([32, 4], f16, seed=3)) * 8 + 1",
    ),
    Needle(
        "cosine-past-one",
        "nan",
        "a = input([8], f32, low=1, high=2); b = input([8], f32, low=3, high=5); "
        "c = a @ b / (norm(a) * norm(b)); s = sqrt({1|1.01} - c * c)",
    ),
    Needle(
        "singular-matrix",
        "inf nan",
        "m = input([2, 2], f32, low=1, high=9); m[0, 0] += {0.37|90}; "
        "y = 1 / (m[0, 0] * m[1, 1] - m[0, 1] * m[1, 0])",
    ),
    Needle(
        "product-of-probabilities",
        "zero",
        "p = input([{24|16}], f32, low=0.01, high=1); y = prod(p)",
    ),
    Needle(
        "constant-after-a-bias",
        "nan",
        "x = input([4, 16], f32, low=-3, high=3); "
        "y = layer_norm(x + randn([16]) / 2, eps={0|1e-5})",
    ),
    Needle(
        "three-equations",
        "nan",
        "x = input([3], f32, low=-10, high=10); "
        "d = (x[0] - 1.234) ** 2 + (x[0] * x[1] - 4.5) ** 2 + (sin(x[2]) - 0.3) ** 2; "
        "y = sqrt(d {- 1e-8|+ 1})",
    ),
    Needle(
        "accumulator",
        "inf nan",
        "a = input([1, 256], f16, low=14, high={16.25|15.5}); b = full([256, 1], 32, f16); "
        "b[128:] = -32; y = abs(a @ b) + 30000",
        "model:h100,acc=f16",
    ),
]
