"""A BLAS finding's C program, and cases/blas on real libraries."""

import ctypes
import math
import os
import shlex
import subprocess
import unittest
from pathlib import Path

from command import CASES, TEST_BLAS, CommandTest, findings_of, violations

FOLDER = Path(TEST_BLAS.removeprefix("blas:")).parent
NETLIB = f"blas:{os.environ['NETLIB_BLAS']}"
PRODUCT = "y = randn([2, 3]) @ randn([3, 2])"
SOLVE = "y = solve_triangular(randn([3, 3], f64).T, randn([3, 2], f64, seed=1), upper=True)"


class Programs(CommandTest):
    def execute(self, habits):
        environment = {**os.environ, "TEST_BLAS": habits}
        return subprocess.run(
            [self.folder / "repro"], env=environment, capture_output=True, text=True, check=False
        )

    def check(self, habits, case, says, form="cblas"):
        """The program fails with the fault, and passes with none and with legal liberties."""
        library = FOLDER / f"{form}.so"
        backend = f"blas:{library}" + ",ilp64" * ("ilp64" in form)
        record = self.record(1, "run", "-e", case, "-b", backend, habits=habits)
        (finding,) = findings_of(record)
        (self.folder / "repro.c").write_text(finding["c_program"])
        compiler = [*shlex.split(os.environ["C_COMPILER"]), "-Wall", "-Wextra", "-Werror"]
        command = [*compiler, "repro.c", "-o", "repro", library, f"-Wl,-rpath,{FOLDER}"]
        subprocess.run(command, cwd=self.folder, check=True)
        faulty = self.execute(habits)
        self.assertEqual(faulty.returncode, 1, faulty.stdout)
        self.assertIn(says, faulty.stdout)
        for legal in ("", "reverse,fused,reciprocal,blue"):
            self.assertEqual(self.execute(legal).returncode, 0, legal)

    def test_wrong_values(self):
        batch = "a = ones([3, 2, 2]); a[2, 1, 0] = inf; y = a @ zeros([2, 20])"
        backwards = "y = norm(tensor([4, 3], f64)[::-1])"
        tie = "y = iamax(tensor([1, 5, -5], f32))"
        narrow = "y = matmul(randn([2, 3], bf16), randn([3, 2], bf16), out=f32)"
        for arguments in [
            ("skip_zero", batch, "c[20] is 0; right is nan"),
            ("forward_nrm2", backwards, "the result is 0; right is 5"),
            ("last_maximum", tie, "the result is 2; right is 1", "fortran-ilp64"),
            ("read_other_half", SOLVE, "nan; right is", "fortran"),
            ("drop_last", narrow, "c[0] is"),
        ]:
            with self.subTest(arguments[0]):
                self.check(*arguments)

    def test_misconduct(self):
        padded = "y = gemm(randn([2, 3]), randn([3, 2]), randn([2, 5])[:, 3:])"
        for arguments in [
            ("write_gap", padded, "c[2] was written"),
            ("read_past", PRODUCT, "ending at an unmapped page, the call crashed"),
            ("quit", PRODUCT, "the call exited"),
            ("round_up", PRODUCT, "right is 0x"),
            ("stale_padding", PRODUCT, "nan; right is"),
            ("cached_b", PRODUCT, "right is"),
        ]:
            with self.subTest(arguments[0]):
                self.check(*arguments)


class Records(CommandTest):
    def test_the_terminal_names_the_call(self):
        said = self.said(1, "run", "-e", PRODUCT, "-b", TEST_BLAS, habits="crash")
        self.assertIn(
            "cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m=2, n=2, k=3, alpha=1, "
            "a, lda=3, b, ldb=2, beta=0, c, ldc=2)",
            said,
        )

    def test_a_decoy_that_crashes_is_not_the_case_s_fault(self):
        two_terms = "y = randn([2, 2]) @ randn([2, 2])"
        said = self.said(0, "run", "-e", two_terms, "-b", TEST_BLAS, habits="crash")
        self.assertIn("1 step judged, all ok", said)

    def test_a_bad_access_is_still_a_crash_once_the_fences_are_watched(self):
        case = f"x = ones([2]) * 2; {PRODUCT}"
        record = self.record(1, "run", "-e", case, "-b", TEST_BLAS, habits="segfault")
        self.assertEqual(violations(findings_of(record)), ["blas-matmul-sgemm-crash"])

    def test_the_description_tells_what_is_never_called(self):
        self.require_backend(NETLIB)
        netlib = self.record(0, "backends", "-b", NETLIB)["backends"][-1]
        self.assertEqual(netlib["exports"]["dot"], ["sdot", "ddot", "dsdot"])
        self.assertLessEqual({"symm", "syrk", "complex"}, set(netlib["uncalled"]))
        ours = self.record(0, "backends", "-b", TEST_BLAS)["backends"][-1]
        self.assertEqual(ours["uncalled"], [])


def faults_by_direct_calls():
    """The finding that each case must draw from OpenBLAS as it loads here, without nanhound."""
    blas = ctypes.CDLL("libopenblas.so.0")
    blas.cblas_snrm2.restype = ctypes.c_float
    blas.cblas_dsdot.restype = ctypes.c_double
    real = ctypes.c_float

    def array(*values):
        return (real * len(values))(*values)

    by_zero, by_nan, y, c = array(math.nan, math.inf), array(3), array(1), array(5)
    one, square = array(1), array(4097, *[0] * 31)
    blas.cblas_sscal(2, real(0), by_zero, 1)
    blas.cblas_sscal(1, real(math.nan), by_nan, 1)
    blas.cblas_sgemv(101, 111, 1, 1, real(1), one, 1, one, 1, real(math.nan), y, 1)
    blas.cblas_sgemm(101, 111, 111, 1, 1, 1, real(0), array(math.nan), 1, one, 1, real(1), c, 1)
    is_right = {
        ("scal-by-zero", "blas-mul-skipped-zero"): all(map(math.isnan, by_zero)),
        ("scal-by-nan", "blas-mul-nan-as-zero"): math.isnan(by_nan[0]),
        ("gemv-beta-nan", "blas-gemm-nan-beta-as-zero"): math.isnan(y[0]),
        ("nrm2-backwards", "blas-norm-dropped-terms"): blas.cblas_snrm2(2, array(4, 3), -1) == 5,
        ("dsdot-in-single", "blas-matmul-dsdot-wrong-value"): (
            blas.cblas_dsdot(32, square, 1, square, 1) == 4097**2
        ),
        ("gemm-alpha-zero", "blas-gemm-zero-alpha-read"): c[0] == 5,
    }
    return {case: [finding] for (case, finding), right in is_right.items() if not right}


class RealLibraries(CommandTest):
    def violations_by_case(self, backend):
        self.require_backend(backend)
        known = ("--known", CASES / "openblas.known")
        cases = self.record(0, "run", CASES / "blas", "-b", backend, *known)["cases"]
        found = {Path(it["path"]).stem: violations(it["runs"][1]["findings"]) for it in cases}
        return {case: findings for case, findings in found.items() if findings}

    def test_netlib_has_no_violation(self):
        self.assertEqual(self.violations_by_case(NETLIB), {})

    def test_openblas_has_just_those_that_direct_calls_show(self):
        self.assertEqual(self.violations_by_case("openblas"), faults_by_direct_calls())


if __name__ == "__main__":
    unittest.main()
