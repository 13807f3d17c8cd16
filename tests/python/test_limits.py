"""A declared kernel's limits on the values of its operands."""

from __future__ import annotations

import json

from campaigns import CampaignTest, fuzz
from packages import main, needs

FILE = "python:kernels.py"

# It notes each call, and whether that was valid, where no verdict can hide it.
KERNEL = """
import pathlib
import nanhound
import numpy as np

@nanhound.kernel(
    "where(arange(x.shape[1]) == t[:, None], x, 0) * p[:, None] * s",
    "x[m, n], t[m]: i64, p[m], s",
    dtypes="f32, f64",
    sizes="{sizes}",
)
def pick(x, t, p, s):
    n, exact = x.shape[1], p.astype(np.float64)
    is_valid = ((t >= 0) & (t < n) & (exact > 0.1) & (exact <= 0.7)).all() and s > 0
    with open(pathlib.Path(__file__).with_name("calls"), "a") as calls:
        print("invalid" if not is_valid else "last" if t.max() == n - 1 else "valid", file=calls)
    y = np.zeros_like(x)
    y[np.arange(len(t)), {column}] = x[np.arange(len(t)), t]
    return y * p[:, None] * x.dtype.type(s)
"""
LIMITS = "n >= 2, 0 <= t < n, 0.1 < p <= 0.7, s > 0"


@needs("numpy")
class Limits(CampaignTest):
    def define(self, sizes: str = LIMITS, column: str = "t") -> None:
        (self.folder / "kernels.py").write_text(KERNEL.format(sizes=sizes, column=column))

    def calls(self) -> set[str]:
        return set((self.folder / "calls").read_text().split())

    def test_a_campaign_makes_only_valid_calls_and_reaches_the_ends(self) -> None:
        self.define()
        record = self.record(0, *fuzz(FILE, 400, "--max-dim", 12, "--steps", 1))
        self.assertEqual(self.calls(), {"valid", "last"})
        self.assertGreater(record["judged"], 300)

    def test_without_limits_it_does_not(self) -> None:
        self.define(sizes="n >= 2")
        self.record(1, *fuzz(FILE, 20, "--max-dim", 12, "--steps", 1))
        self.assertIn("invalid", self.calls())

    def test_a_fault_is_reduced_within_the_limits(self) -> None:
        self.define(column="np.minimum(t, n - 2)")
        self.record(1, *fuzz(FILE, 60, "--max-dim", 12, "--steps", 1))
        found = [json.loads(it.read_text()) for it in self.folder.glob("out/*/*/finding.json")]
        self.assertIn("violation", [it["verdict"] for it in found])
        self.assertNotIn("invalid", self.calls())

    def test_a_case_outside_the_limits_is_skipped_with_the_reason(self) -> None:
        self.define()
        formula = "where(arange(x.shape[1]) == t[:, None], x, 0) * p[:, None] * s"
        for t, p, s, reason in [
            (3, 0.5, 1, "takes only t < 3, and t has 3"),
            (-1, 0.5, 1, "takes only t >= 0, and t has -1"),
            (0, "nan", 1, "takes only p > 0.1, and p has nan"),
            (0, 0.5, 0, "takes only s > 0, and s has 0"),
        ]:
            operands = f"x=ones([1, 3]), t=tensor([{t}]), p=tensor([{p}]), s={s}"
            case = f'y = fused("pick", "{formula}", {operands})'
            with self.subTest(reason):
                self.assertIn(reason, self.said(3, "run", "-e", case, "-b", FILE))
        self.assertFalse((self.folder / "calls").exists())

    def test_a_bad_limit_is_refused_with_a_caret(self) -> None:
        for sizes, place, reason in [
            ("0 <= u < n", "u", "'u' where an operand should be"),
            ("0 <= t < k", "k", "'k' where a finite number or a dimension"),
            ("t < x", "x", "'x' where a finite number or a dimension"),
            ("t == 3", "==", "where '<', '<=', '>' or '>=' should be"),
            ("n <= 9, t < n * 2", "*", "where ',' should be"),
            ("0 < t < 1", "t", "leave t no value in i64"),
            ("n <= 4, 4 <= t < n", "t", "leave t no value in i64"),
            ("s > 1, 1 <= p > 0", "p", "a second lower limit"),
        ]:
            with self.subTest(sizes):
                self.define(sizes)
                said = self.said(3, "run", "-e", "y = ones([1]) * 2", "-b", FILE)
                self.assertIn(reason, said)
                lines = said.splitlines()
                row = next(i for i, line in enumerate(lines) if line.endswith(sizes))
                self.assertEqual(lines[row + 1].index("^"), lines[row].rindex(place))


if __name__ == "__main__":
    main()
