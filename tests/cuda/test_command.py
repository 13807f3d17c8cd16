"""The whole command, its workers and its campaigns, on the double."""

import json
import os
import subprocess
import sys
import unittest
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "cli"))
from command import CommandTest, findings_of, violations

GPU_TESTS = Path(__file__).resolve().parent.parent / "gpu"
THREE_STEPS = "x = randn([4, 4])\na = exp(x)\nb = x @ x\nc = norm(x)"


def environment(**variables):
    return mock.patch.dict(os.environ, variables)


class Double(CommandTest):
    def test_it_is_never_reported_as_cuda(self):
        self.assertIn("has double for cuda", self.said(2, "run", "-e", THREE_STEPS, "-b", "cuda"))
        self.assertIn("test double 0 (no GPU)", self.said(0, "backends", "-b", "double"))

    def test_a_campaign_is_told_to_spare_its_starts(self):
        self.assertTrue(self.record(0, "backends", "-b", "double")["backends"][1]["slow_to_load"])

    def test_a_skip_is_shown_with_its_reason(self):
        case = "x = ones([2, 2], e5m2)\ny = x @ x\nz = y @ y\nw = ones([1]) + 1"
        reason = "cuBLASLt has no product of two e5m2 matrices"
        said = self.said(0, "run", "-e", case, "-b", "double")
        self.assertIn(f"<text>:2: matmul skipped on double: {reason} (2 steps)", said)
        run = self.record(0, "run", "-e", case, "-b", "double")["cases"][0]["runs"][1]
        self.assertEqual([(it["reason"], it["count"]) for it in run["refusals"]], [(reason, 2)])

    def test_padding_never_meets_an_infinite_alpha_in_a_split_sum(self):
        for terms, backend, skipped in [
            (1, "double,reduced", 1),
            (16, "double,reduced", 0),
            (1, "double", 0),
        ]:
            a, b = f"ones([1, {terms}], e4m3)", f"ones([{terms}], e5m2)"
            case = f"y = gemm({a}, {b}, zeros([1], bf16), alpha=-inf); z = ones([1]) + 1"
            run = self.record(0, "run", "-e", case, "-b", backend)["cases"][0]["runs"][1]
            self.assertEqual((run["skipped"], run["findings"]), (skipped, []))

    def test_a_nan_spelt_in_bits_is_no_changed_input(self):
        case = (
            "a = logical_not(tensor([False], bool)); n = full([1, 0], 0, i8); b = n << n\n"
            "y = erf(bitcast(tensor(-1, i64), f64))"
        )
        self.said(0, "run", "-e", case, "-b", "double")

    def test_a_campaign_counts_its_skips_by_reason(self):
        scope = ("--ops", "matmul", "--dtypes", "e5m2,f32", "--runs", "60", "--seed", "1")
        said = self.said(0, "fuzz", "-b", "double", *scope, "--out", "out")
        reason = "cuBLASLt has no product of two e5m2 matrices"
        backend = json.loads((self.folder / "out/campaign.json").read_text())["backends"][0]
        self.assertIn(f"{backend['refusals'][reason]} steps skipped on double: {reason}", said)
        self.assertIn(reason, (self.folder / "out/report.html").read_text())

    def test_a_sticky_error_or_a_hang_costs_one_worker_and_makes_one_finding(self):
        (self.folder / "1.case").write_text(THREE_STEPS)
        (self.folder / "2.case").write_text("y = exp(ones([2]))")
        for mishap, reason in (("sticks", "error"), ("hangs", "hang")):
            with self.subTest(mishap), environment(TEST_CUDA=f"{mishap}:cublasNrm2Ex"):
                record = self.record(1, "run", ".", "-b", "double", "--timeout", "0.3s")
                findings = findings_of(record)
                self.assertEqual(violations(findings), [f"double-norm-cublasNrm2Ex-{reason}"])
                self.assertEqual(findings[0]["line"], 4)
                self.assertEqual(record["cases"][1]["runs"][1]["judged"], 1)

    def test_a_campaign_outlives_sticky_errors_and_records_their_setting(self):
        options = ("--ops", "norm,exp", "--runs", 20, "--jobs", 1, "--seed", 1, "--out", "out")
        with environment(TEST_CUDA="sticks:cublasNrm2Ex", CUBLAS_WORKSPACE_CONFIG=":16:8"):
            record = self.record(1, "fuzz", "-b", "double", *options)
        name = "double-norm-cublasNrm2Ex-error"
        self.assertEqual(violations(record["findings"]), [name])
        self.assertGreaterEqual(record["programs"], 20)
        finding = json.loads((self.folder / "out/findings" / name / "finding.json").read_text())
        self.assertRegex(finding["library_call"], r"^cublasNrm2Ex\(n=\d+, incx=\d+\)$")
        self.assertIn("sm_90", finding["hardware"])
        self.assertRegex(finding["version"], r"driver .*runtime .*cuBLAS .*cuBLASLt \d")
        self.assertEqual(finding["environment"]["CUBLAS_WORKSPACE_CONFIG"], ":16:8")
        self.assertIn("NVIDIA_TF32_OVERRIDE", finding["environment"])


class WithoutGpu(CommandTest):
    def test_the_gpu_suite_is_skipped_with_the_reason_unless_it_is_required(self):
        for otherwise, status in (("skip", 77), ("fail", 1)):
            command = [GPU_TESTS / "with-gpu", os.environ["REAL_NANHOUND"], otherwise, "true"]
            with environment(CUDA_VISIBLE_DEVICES=""):
                run = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
            self.assertEqual(run.returncode, status)
            self.assertRegex(run.stdout, r"cuda: unavailable \((no |the driver)")


if __name__ == "__main__":
    unittest.main()
