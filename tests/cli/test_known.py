"""What a line of a known file excuses, and what it does not."""

import shutil
import unittest

from campaigns import SMALL_PRODUCTS, CampaignTest, fuzz
from command import HERE, TEST_BLAS, findings_of

ID = "blas-matmul-skipped-zero"
SINGLE = "y = tensor([nan, 1], f32) @ tensor([0, 1], f32)"
DOUBLE = SINGLE.replace("f32", "f64")
STORED = HERE / "format-1"


class Known(CampaignTest):
    def run_with(self, status, lines, text):
        (self.folder / "my.known").write_text(lines, encoding="utf-8")
        arguments = ("run", "-e", text, "-b", TEST_BLAS, "--known", "my.known")
        return self.said(status, *arguments, habits="skip_zero")

    def test_the_line_that_a_run_offers_excuses_that_routine_alone(self):
        (line,) = [
            it for it in self.run_with(1, "", SINGLE).splitlines() if it.strip().startswith(ID)
        ]
        self.assertEqual(line.split(), [ID, "routines=sdot", "error=nan"])
        self.run_with(0, line, SINGLE)
        self.assertIn(f"{ID} routines=ddot error=nan", self.run_with(1, line, DOUBLE))
        self.run_with(0, f"{line}\n{ID} routines=dgemm,ddot", DOUBLE)
        self.run_with(1, f"{ID} error=large", SINGLE)

    def test_a_bare_id_still_excuses_its_cause(self):
        for text in SINGLE, DOUBLE:
            self.run_with(0, ID, text)

    def test_a_no_break_space_is_a_space(self):
        self.run_with(0, f"\u00a0{ID}\u00a0routines=sdot\u202f# pasted\r\n", SINGLE)

    def test_a_wrong_line_is_named(self):
        for word in "error=3x", "error=", "routine=sdot", "kernel=a kernel=b", "sdot":
            self.assertRegex(self.run_with(2, f"\n{ID} {word}", SINGLE), "my.known:2: .* found")

    def test_a_campaign_fails_on_a_routine_that_the_line_lacks_and_shows_that_one(self):
        products = ("--ops", "matmul", "--steps", 1, "--max-dim", 6)
        record = self.record(1, *fuzz(TEST_BLAS, 3000, *SMALL_PRODUCTS), habits="skip_zero")
        (line,) = [it["known_line"] for it in record["findings"] if it["fails"]]
        (self.folder / "my.known").write_text(line)
        known = ("--known", "my.known")
        self.said(0, "report", "out", *known)
        self.said(
            1, *fuzz(TEST_BLAS, 3000, *products, "--dtypes", "f64", *known), habits="skip_zero"
        )
        repro = f"out/findings/{ID}/repro.case"
        record = self.record(1, "run", repro, "-b", TEST_BLAS, *known, habits="skip_zero")
        self.assertRegex(findings_of(record)[0]["routine"], "^d")

    def test_a_stored_id_that_names_no_cause_is_told_its_new_line(self):
        """The samples stand for users' files, so they are never made again."""
        shutil.copytree(STORED / "wrong-value", self.folder / "out")
        said = self.said(1, "report", "out", "--known", STORED / "wrong-value.known")
        line = said.partition("this line would:\n")[2].splitlines()[0]
        self.assertRegex(line, "blas-outer-sger-wrong-value routines=sger error=")
        (self.folder / "my.known").write_text(line)
        self.said(0, "report", "out", "--known", "my.known")

    def test_a_stored_case_opens_and_is_known_for_an_earlier_output(self):
        shutil.copy(STORED / "reduced.case", self.folder / "old.case")
        self.assertIn("NaN first appears", self.said(0, "run", "old.case", "-b", "ref"))
        self.said(0, "reduce", "-e", "y = zeros([2]) / 0", "-b", "ref", "-o", "old.case")


if __name__ == "__main__":
    unittest.main()
