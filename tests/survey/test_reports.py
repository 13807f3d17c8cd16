"""The reports of a run give their answer first, and stay short however much there is to say."""

import json
import re
import unittest

from dumps import FolderTest

ZERO_OVER_ZERO = "x = zeros([2], f32); y = x / x"


class Reports(FolderTest):
    def run_case(self, text, *args, exit):
        self.write("t.case", text.encode())
        result = self.nanhound("run", "t.case", "-b", "ref", "--html", "r.html", *args, exit=exit)
        return result, (self.folder / "r.html").read_text(encoding="utf-8")

    def test_one_case_has_its_answer_for_a_headline(self):
        _, page = self.run_case(ZERO_OVER_ZERO, exit=0)
        self.assertRegex(re.search("<h1>(.*)</h1>", page)[1], r"^NaN first appears in y\[0\]")

    def test_each_of_many_cases_has_one_line(self):
        paths = [self.write(name, b"x = ones([1])") for name in ("a.case", "b.case")]
        lines = self.nanhound("run", *paths, "-b", "ref").out.splitlines()
        self.assertEqual(lines[:-1], ["ok     a.case", "ok     b.case"])
        self.assertEqual(self.nanhound("run", "a.case", "-b", "ref").out, "a.case: clean\n")

    def test_a_finding_that_does_not_fail_still_comes_first(self):
        text = "y = tensor([1e8, 1, -1e8], f32) @ ones([3])"
        out = self.nanhound("run", "-e", text, "-b", "cpu").out
        self.assertIn("divergence on cpu", out.splitlines()[0])
        self.assertIn("<text>: clean on the reference\n", out)

    def test_a_campaigns_summary_counts_what_did_not_replay(self):
        args = ["fuzz", "-b", "cpu", "--runs", "20", "--seed", "1", "--ops", "add", "--out", "out"]
        self.assertNotIn("unconfirmed", self.nanhound(*args).out)
        saved = self.folder / "out/campaign.json"
        saved.write_text(json.dumps({**json.loads(saved.read_text()), "unconfirmed": {"id": 3}}))
        self.assertRegex(self.nanhound(*args).out, r"programs.*; 1 unconfirmed\n")

    def test_a_fail_on_hit_gives_its_reason(self):
        result, page = self.run_case(ZERO_OVER_ZERO, "--fail-on", "inf,nan", exit=1)
        self.assertIn("failed: --fail-on nan, on ref\n", result.out)
        self.assertIn("<code>--fail-on nan</code>", page)

    def test_many_failed_expectations_are_counted(self):
        result, page = self.run_case(ZERO_OVER_ZERO + "\nexpect no nan" * 1000, exit=1)
        self.assertEqual(result.out.count("expectation failed"), 50)
        self.assertIn("and 950 more failed expectations", result.out)
        self.assertIn("And 800 more expectations", page)
        self.assertEqual(len(result.record["cases"][0]["expectations"]), 1000)


if __name__ == "__main__":
    unittest.main()
