"""Short seeded campaigns on real backends. Only OpenBLAS's listed faults may show."""

import os
import unittest

from command import CASES, CommandTest, findings_of, violations

DSDOT_ID = "blas-matmul-dsdot-wrong-value"


class BackendTest(CommandTest):
    def fuzz(self, backend, runs, *arguments):
        self.require_backend(backend)
        arguments = ("-b", backend, "--out", "out", "--runs", runs, "--seed", 1, *arguments)
        record = self.record(0, "fuzz", *arguments)
        self.assertGreaterEqual(record["judged"], runs)
        return record


class Cpu(BackendTest):
    def test_campaign(self):
        self.fuzz("cpu", 4000)


class Models(BackendTest):
    def test_products_diverge_legally_and_the_report_names_no_gpu(self):
        for model in ("v100,acc=f16", "a100,inputs=tf32", "ada", "h100,ftz", "b200,inputs=bf16"):
            with self.subTest(model):
                out = model.partition(",")[0]
                scope = ("--ops", "matmul,gemm", "--dtypes", "e4m3,f16,bf16,f32", "--max-dim", 20)
                arguments = ("-b", f"model:{model}", "--out", out, "--runs", 300, "--seed", 1)
                record = self.record(0, "fuzz", *arguments, *scope, "--fail-on", "suspect")
                found = [finding["id"] for finding in record["findings"]]
                self.assertTrue(found)
                self.assertTrue(all(name.startswith("model-") for name in found), found)
                self.assertIn(
                    "no GPU; modelled on", (self.folder / out / "report.html").read_text()
                )


class Netlib(BackendTest):
    def test_campaign(self):
        self.fuzz(f"blas:{os.environ['NETLIB_BLAS']}", 4000)


class OpenBlas(BackendTest):
    known = ("--known", CASES / "openblas.known")

    def test_campaign(self):
        self.fuzz("openblas", 4000, *self.known)

    def test_where_dsdot_loses_precision_a_case_and_a_campaign_show_it(self):
        self.require_backend("openblas")
        case = "x = zeros([32]); x[0] = 4097; y = matmul(x, x, out=f64)\n"
        probe = case + 'expect y == tensor(16785409, f64) on "openblas"'
        process = self.start("run", "-e", probe, "-b", "openblas", *self.known)
        process.communicate()
        if process.returncode == 0:
            self.skipTest("this kernel's dsdot is right")
        findings = findings_of(self.record(1, "run", "-e", case, "-b", "openblas"))
        self.assertEqual(violations(findings), [DSDOT_ID])
        record = self.fuzz("openblas", 3000, "--ops", "matmul", "--steps", 1, *self.known)
        self.assertEqual(violations(record["findings"]), [DSDOT_ID])


if __name__ == "__main__":
    result = unittest.main(exit=False).result
    is_skipped = len(result.skipped) == result.testsRun
    raise SystemExit(77 if is_skipped else not result.wasSuccessful())
