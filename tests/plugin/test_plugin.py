"""plugin:PATH, on the example and on kernels that are wrong on purpose."""

import json
import os
import unittest
from unittest import mock

from command import TEST_BLAS, CommandTest, findings_of

EXAMPLE = f"plugin:{os.path.abspath(os.environ['EXAMPLE_PLUGIN'])}"
TWINS = f"plugin:{os.path.abspath(os.environ['TWINS_PLUGIN'])}"


class Running(CommandTest):
    def tally(self, text, backend=EXAMPLE):
        process = self.start("run", "-e", text, "-b", backend, "--json", "-")
        run = json.loads(process.communicate()[0])["cases"][0]["runs"][-1]
        self.assertEqual(run["findings"], [])
        return run["judged"]

    def test_a_kernel_takes_just_the_steps_that_it_declares(self):
        x = "x = randn([4, 4])\n"
        softmax = f"{TWINS},only=online"
        for text, backend, judged in [
            ("y = x.T[::-1] @ x", EXAMPLE, 1),
            ("y = x @ x[0]", EXAMPLE, 0),
            ("y = matmul(x, x, out=f64)", EXAMPLE, 0),
            ('y = fused("swiglu", "silu(a)*b", b=x, a=x * 2)', EXAMPLE, 1),
            ('y = fused("swiglu", "silu(b) * a", a=x, b=x)', EXAMPLE, 0),
            ('y = fused("swiglu", "silu(a) * b", a=x.T, b=x)', EXAMPLE, 0),
            ('y = fused("swiglu", "silu(a) * b", a=x[:0], b=x[:0])', EXAMPLE, 0),
            ('y = fused("swiglu", "silu(a) * b", a=x, b=x[:1])', EXAMPLE, 0),
            ("y = softmax(x, 1)", softmax, 1),
            ("y = softmax(x, 0)", softmax, 0),
            ("y = softmax(x.double(), 1)", softmax, 0),
            ('y = fused("online", "softmax(x, -1)", x=x)', softmax, 1),
        ]:
            with self.subTest(text):
                self.assertEqual(self.tally(x + text, backend), judged)

    def test_an_unruly_kernel_costs_a_finding_and_not_the_run(self):
        text = "".join(f"y{order} = abs(full([1, 1], {order}.0))\n" for order in [0, 2, 3, 4, 1])
        for kernel in ["unruly", "on_device"]:
            record = self.record(1, "run", "-e", text, "-b", f"{TWINS},only={kernel}")
            findings = {finding["name"]: finding for finding in findings_of(record)}
            oracles = {name: finding["oracle"] for name, finding in findings.items()}
            self.assertEqual(oracles, {"y1": "crash", "y2": "guard", "y4": "error"})
            self.assertIn("told so by 4", findings["y4"]["explanation"])

    def test_a_kernel_gets_no_value_outside_its_limits(self):
        call = 'x = arange(4).float()[None]\ny = fused("swiglu", "silu(a) * b", a={}, b=x)'
        with mock.patch.dict(os.environ, TEST_PLUGIN="sizes=0 <= a < n"):
            for a, judged in [("x", 1), ("x + 1", 0), ("x - 0.5", 0), ("x / x", 0)]:
                with self.subTest(a):
                    self.assertEqual(self.tally(call.format(a), f"{TWINS},only=swiglu"), judged)

    def test_the_command_line_adds_to_the_plugins_contract(self):
        with mock.patch.dict(os.environ, TEST_PLUGIN="contract=ftz,acc=f16"):
            said = self.said(0, "backends", "-b", f"{TWINS},acc=f64")
        self.assertIn("in f64", said)
        self.assertIn("flushed", said)

    def test_a_bad_plugin_is_unavailable_with_the_reason(self):
        for habit, backend, reason in [
            ("", "plugin:absent.so", "No such file"),
            ("", TEST_BLAS.replace("blas:", "plugin:"), "does not export nanhound_plugin"),
            ("", f"{TWINS},only=absent", "no kernel named absent"),
            ("newer", TWINS, "version 2"),
            ("unavailable=needs AMX", TWINS, "needs AMX"),
            ("contract=tf32", TWINS, "option 'tf32'"),
            ("name=a b", TWINS, "letters, digits"),
            ("formula=silu(a) * c", TWINS, "unknown name 'c'"),
            ("formula=a @ b", TWINS, "cannot multiply"),
            ("operands=a[m, n], a[m, n]", TWINS, "two operands named a"),
            ("operands=a[m n]", TWINS, "'n' where ',' or ']' should be"),
            ("dtypes=f17", TWINS, "where a dtype should be"),
            ("dtypes=i8", TWINS, "fails in i8"),
            ("sizes=q <= 3", TWINS, "a dimension of the operands"),
            ("sizes=n <= 3, n % 4 == 0", TWINS, "leave none for n"),
            ("sizes=0 <= a < q", TWINS, "\n  0 <= a < q\n           ^\n"),
            ("layout=packed", TWINS, "'packed'"),
        ]:
            with self.subTest(reason), mock.patch.dict(os.environ, TEST_PLUGIN=habit):
                self.assertIn(reason, self.said(3, "run", "-e", "y = ones([1]) * 2", "-b", backend))


class Fuzzing(CommandTest):
    def fuzz(self, status, backend, runs):
        out = self.folder / backend.rpartition("=")[2].replace("/", "-")
        options = ["--runs", runs, "--seed", 1, "--max-dim", 20, "--fail-on", "suspect"]
        self.said(status, "fuzz", "-b", backend, "--out", out, *options)
        self.assertGreaterEqual(json.loads((out / "campaign.json").read_text())["judged"], runs / 2)
        return out

    def test_right_kernels_stay_clean(self):
        self.fuzz(0, EXAMPLE, 200)
        for name in ["swiglu", "padded", "online", "rms"]:
            self.fuzz(0, f"{TWINS},only={name}", 200)

    def test_each_usual_mistake_is_found_and_reduced(self):
        for name, most_elements in [("swiglu", 9), ("padded", 1), ("online", 9), ("rms", 4)]:
            with self.subTest(name):
                backend = f"{TWINS},only={name}_wrong"
                found = self.fuzz(1, backend, 100).glob("findings/*/finding.json")
                verdicts = {path: json.loads(path.read_text())["verdict"] for path in found}
                worst = max(verdicts, key=lambda path: verdicts[path])
                repro = ["run", worst.with_name("repro.case"), "--fail-on", "suspect"]
                [finding] = findings_of(self.record(1, *repro, "-b", backend))
                rows, columns = finding["shape"]
                self.assertLessEqual(rows * columns, 2 * most_elements)


if __name__ == "__main__":
    unittest.main()
