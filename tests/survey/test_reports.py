"""The reports of a run give their answer first, and stay short however much there is to say."""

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
