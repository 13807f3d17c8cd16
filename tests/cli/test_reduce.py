"""`nanhound reduce`."""

import os
import struct
import unittest

from command import ABSENT_BLAS, TEST_BLAS, CommandTest, findings_of, violations

TROUBLED = f"blas:{os.path.abspath(os.environ['TROUBLED_BLAS'])}"

LAYERS = """
x = randn([20, 30]); w = randn([30, 10], seed=1)
h = relu(x * 2 + 1)
h[7, 11] = inf
w[11, 4] = 0
y = tanh(h @ w)
expect y is f32[20, 10]
"""

LOST_GUARD = """
unrelated = exp(randn([50]))
g = randn([8, 9], f16)
g[3, 4] = 1e-4
v = abs(clone(g * g))
step = -(v / v.T.T)
"""


def npy(values, shape):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}".ljust(117) + "\n"
    return b"\x93NUMPY\1\0v\0" + header.encode() + struct.pack(f"<{len(values)}f", *values)


class Reduce(CommandTest):
    def test_a_finding_comes_down_to_one_product(self):
        name = "blas-matmul-skipped-zero"
        arguments = ("reduce", "-e", LAYERS, "-b", TEST_BLAS, "--repro-c", "repro.c")
        record = self.record(1, *arguments, habits="skip_zero")
        self.assertEqual(record["finding"]["id"], name)
        self.assertEqual(record["after"], {"steps": 1, "elements": 2})
        self.assertIn("cblas_sgemm", (self.folder / "repro.c").read_text())
        output, _ = self.finish(self.start(*arguments, habits="skip_zero"), 1)
        self.assertEqual(output, record["case"])
        replay = self.record(1, "run", "-e", output, "-b", TEST_BLAS, habits="skip_zero")
        self.assertEqual(violations(findings_of(replay)), [name])

    def test_an_event_keeps_its_root(self):
        record = self.record(0, "reduce", "-e", LOST_GUARD, "-b", "ref")
        event = record["event"]
        self.assertEqual((event["kind"], event["cause"]), ("nan", "zero-over-zero"))
        self.assertEqual(event["chain"][-1]["cause"], "underflow")
        self.assertEqual(record["after"]["steps"], 2)
        self.assertLessEqual(record["after"]["elements"], 2)

    def test_one_element_is_found_in_a_loaded_tensor(self):
        values = [1.5] * 6000
        values[4321] = -7.25
        (self.folder / "in").mkdir()
        (self.folder / "in/x.npy").write_bytes(npy(values, (60, 100)))
        (self.folder / "in/big.case").write_text('y = sum(sqrt(load("x.npy") * 2))')
        self.said(0, "reduce", "in/big.case", "-b", "ref", "-o", "small.case")
        self.assertEqual(
            (self.folder / "small.case").read_text(),
            "# nan: domain.\nx1 = tensor([[-1]], f32)\ny2 = sqrt(x1)\n",
        )
        self.assertEqual(list(self.folder.glob("*.safetensors")), [])

    def test_one_element_is_found_in_a_seeded_tensor(self):
        record = self.record(0, "reduce", "-e", "y = log(randn([100, 100]) + 3.6)", "-b", "ref")
        self.assertEqual(record["after"], {"steps": 1, "elements": 1})

    def test_a_formula_with_several_results_shrinks(self):
        text = """e = exp(input([16, 64], f16, low=-12, high=12))
        y, z = fused("f", "m = amax(a, 1, keepdim=True); cat([a - m, m], 1), m", a=cat([e, e]))"""
        record = self.record(0, "reduce", "-e", text, "-b", "ref")
        self.assertLessEqual(record["after"]["elements"], 2)

    def test_an_earlier_call_stays_if_it_is_needed(self):
        text = "; ".join(f"y = randn([{n}, {n}]) @ randn([{n}, {n}])" for n in (3, 5, 9, 2))
        record = self.record(1, "reduce", "-e", text, "-b", TROUBLED, habits="spoilt_by_five")
        self.assertEqual(record["after"], {"steps": 2, "elements": 14})

    def test_the_finding_can_be_chosen(self):
        text = "y = ones([3, 3]) @ ones([3, 3]); z = ones([2, 9]) @ ones([9, 2])"
        arguments = ("reduce", "-e", text, "-b", TROUBLED)
        habits, crash = "wrong_at_three,crash_when_long", "blas-matmul-sgemm-crash"
        (self.folder / "known").write_text("blas-matmul-sgemm-dropped-terms\n")
        for choice in (("--finding", crash), ("--known", "known")):
            record = self.record(1, *arguments, *choice, habits=habits)
            self.assertEqual((record["finding"]["id"], record["after"]["elements"]), (crash, 8))
        self.assertIn("no finding other", self.said(2, *arguments, "--finding", "other"))

    def test_bad_input_is_named(self):
        (self.folder / "a.case").write_text(LOST_GUARD)
        for status, message, *arguments in [
            (2, "nothing to reduce", "-e", "y = ones([2]) * 2"),
            (2, "<text>:1:", "-e", "y = ("),
            (2, "cannot read absent.case", "absent.case"),
            (2, "one case", "a.case", "a.case"),
            (2, "would replace ./a.case", "a.case", "-o", "./a.case"),
            (2, "no C program", "a.case", "--repro-c", "a.c"),
            (3, "absent.so", "-e", "y = ones([2]) * 2", "-b", ABSENT_BLAS),
        ]:
            self.assertIn(message, self.said(status, "reduce", "-b", "ref", *arguments))
        self.assertEqual((self.folder / "a.case").read_text(), LOST_GUARD)


if __name__ == "__main__":
    unittest.main()
