"""Under ftz an operand may be flushed as it is stored, before it is converted to another dtype."""

import itertools
import unittest

from command import CommandTest, findings_of

FLOATS = ("f16", "bf16", "f32", "f64")
# A small subnormal, and the largest, which rounds to a normal number in a narrower dtype.
SUBNORMALS = {"f32": ("-1e-41", "0x1.fffffcp-127"), "bf16": ("-1e-39",)}

WITH_DTYPE = (
    "cast(x, {to})",
    "cast(x, bool)",
    *(f"{op}(x, dtype={{to}})" for op in ("sum", "mean", "prod")),
    "cumsum(x, 0, dtype={to})",
    "prod(x[:1], dtype={to})",
    "sum(x[:1], dtype={to})",
    "matmul(x[:1], x[1:], out={to})",
)
WITH_PARTNER = (
    *(f"x {symbol} w" for symbol in ("+", "-", "*", "/", "//", "%", "**", "<", "==", ">=")),
    *(f"w {symbol} x" for symbol in ("/", "//", "%", "**")),
    *(f"{op}(x, w)" for op in ("maximum", "minimum", "fmod", "outer")),
    "add(w, x, alpha=1e30)",
    "clamp(x, min=-w, max=w)",
    "where(w > 1, x, w)",
    "where(w < 1, w, x)",
    "x[0] * w",
    "x[0] + w",
    "w / x[0]",
    "x[0] > w",
    "x[0] / w",
    "add(w, x[0], alpha=1e30)",
    "maximum(x[0], w)",
)
PARTNERS = ("0", "3", "inf")


def cases():
    for stored, values in SUBNORMALS.items():
        for value, to in itertools.product(values, FLOATS):
            x = f"x = tensor([{value}, 2], {stored})\n"
            for step in WITH_DTYPE:
                if "matmul" not in step or (stored, to) == ("f32", "f64") or to == "f32":
                    yield f"{x}y = {step.format(to=to)}"
            for partner in PARTNERS:
                w = f"w = full([2], {partner}, {to})\n"
                yield x + w + "".join(f"y{i} = {it}\n" for i, it in enumerate(WITH_PARTNER))


class Flushing(CommandTest):
    def test_no_op_that_converts_draws_a_false_alarm(self):
        texts = [word for text in cases() for word in ("-e", text)]
        backends = ("-b", "model:h100,ftz", "-b", "model:h100,fastmath")
        record = self.record(0, "run", *texts, *backends, "--fail-on", "suspect")
        self.assertIn("model-prod-flush-to-zero", {it["id"] for it in findings_of(record)})


if __name__ == "__main__":
    unittest.main()
