"""Which code and which calls a BLAS is judged on, and the campaigns that refuse to start."""

import os
import unittest
from pathlib import Path

from command import TEST_BLAS, CommandTest, findings_of, violations

FOLDER = Path(TEST_BLAS.removeprefix("blas:")).parent
BLINKERED = f"blas:{os.path.abspath(os.environ['BLINKERED_BLAS'])}"
ONE_RUN = ("fuzz", "-b", TEST_BLAS, "--out", "out", "--runs", 1, "--seed", 1)


class Loading(CommandTest):
    def test_the_version_names_the_file_whose_routines_run(self):
        (self.folder / "link.so").symlink_to(FOLDER / "fortran.so")
        for library, runs in [
            (FOLDER / "only-sgemm.so", "only-sgemm.so"),
            (FOLDER / "exports-nothing.so", "cblas.so"),
            ("link.so", "fortran.so"),
        ]:
            with self.subTest(library):
                self.assertIn(f", in {runs}", self.said(0, "backends", "-b", f"blas:{library}"))


class Calls(CommandTest):
    def assert_caught(self, case, habits):
        self.said(0, "run", "-e", case, "-b", BLINKERED)
        record = self.record(1, "run", "-e", case, "-b", BLINKERED, habits=habits)
        self.assertTrue(violations(findings_of(record)))

    def test_gemm_is_called_column_major_with_every_pair_of_transposes(self):
        for a in ("randn([4, 6])[:, 1:]", "randn([5, 4]).transpose(0, 1)"):
            for b in ("randn([5, 3])", "randn([3, 5]).transpose(0, 1)"):
                with self.subTest(a=a, b=b):
                    self.assert_caught(f"y = {a} @ {b}", "column-major")

    def test_gemm_is_called_row_major_too(self):
        for a in ("randn([4, 5]) @ randn([5, 3])", "randn([2, 4]).transpose(0, 1) @ randn([2, 3])"):
            self.said(0, "run", "-e", f"y = {a}", "-b", BLINKERED, habits="column-major")

    def test_a_padded_c_gives_gemm_its_ldc_and_the_padding_is_watched(self):
        for a in ("randn([4, 5])", "randn([5, 4]).transpose(0, 1)"):
            for beta in (0, 2):
                case = f"y = gemm({a}, randn([5, 3]), randn([4, 5])[:, 2:], beta={beta})"
                with self.subTest(case):
                    self.assert_caught(case, "least-ldc")
                    self.assert_caught(case, "clears-padding")

    def test_a_strided_output_gives_its_increment(self):
        for y in ("randn([8])[::2]", "randn([12])[::-3]"):
            for expression in (
                f"{y} * 3",
                f"add({y}, randn([4]), alpha=2)",
                f"gemm(randn([4, 3]), randn([3]), {y}, beta=2)",
                f"gemm(randn([3]), randn([3, 4]), {y}, beta=0)",
            ):
                with self.subTest(expression):
                    self.assert_caught(f"y = {expression}", "unit-increment")

    def test_a_short_campaign_fills_a_tile(self):
        self.said(0, "fuzz", "-b", BLINKERED, "--out", "right", "--seed", 1, "--runs", 1000)
        for seed in (1, 2):
            with self.subTest(seed):
                arguments = ("--out", seed, "--seed", seed, "--runs", 1000)
                record = self.record(1, "fuzz", "-b", BLINKERED, *arguments, habits="full-tile")
                self.assertTrue(violations(record["findings"]))


class Refusals(CommandTest):
    def test_a_kind_that_is_never_logged_cannot_be_failed_on(self):
        for kind in ("wrap", "undefined", "imprecise", "broadcast"):
            self.assertIn(f"--fail-on {kind}", self.said(2, *ONE_RUN, "--fail-on", f"nan,{kind}"))
            self.assertFalse((self.folder / "out").exists())

    def test_a_folder_that_is_no_campaign_loses_nothing(self):
        for number, name in enumerate(("report.html", "origins.jsonl", "logs/cpu-0.log")):
            out = self.folder / str(number)
            (out / name).parent.mkdir(parents=True)
            (out / name).write_text("mine")
            before = sorted(out.rglob("*"))
            self.assertIn(Path(name).parts[0], self.said(2, "fuzz", "--out", out, "--runs", 1))
            self.assertEqual((out / name).read_text(), "mine")
            self.assertEqual(sorted(out.rglob("*")), before)

    def test_other_files_do_not_stand_in_the_way(self):
        notes = self.folder / "out/notes.txt"
        notes.parent.mkdir()
        notes.write_text("mine")
        self.said(0, *ONE_RUN)
        self.assertEqual(notes.read_text(), "mine")


if __name__ == "__main__":
    unittest.main()
