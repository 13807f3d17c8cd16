"""JUnit files and GitHub's annotations say what the exit status says, and hold only text."""

import os
import shutil
import unittest
from unittest import mock
from xml.etree import ElementTree

from command import ABSENT_BLAS, CommandTest
from samples import ADAM, HOSTILE, SAMPLE, SAMPLE_ID

FILE_NAME = HOSTILE.replace("/", "|") + ".case"


class JUnit(CommandTest):
    def outcomes(self, status, *arguments):
        """By test, the element that says how it ended."""
        self.said(status, *arguments, "--junit", "j.xml")
        self.root = ElementTree.parse(self.folder / "j.xml").getroot()
        tests = self.root.findall("testsuite/testcase")
        self.assertEqual(int(self.root.get("tests")), len(tests))
        for tag, total in ("failure", "failures"), ("error", "errors"), ("skipped", "skipped"):
            self.assertEqual(int(self.root.get(total)), len(self.root.findall(f".//{tag}")))
        self.assertEqual(self.root.get("failures") + self.root.get("errors") != "00", status != 0)
        ends = ("failure", "error", "skipped")
        return {t.get("name"): next((e.tag for e in t if e.tag in ends), None) for t in tests}

    def test_each_case_is_a_test(self):
        for name, text in ("a", ADAM), ("b", ADAM + "expect no nan"), ("c", "y = nothing"):
            (self.folder / f"{name}.case").write_text(text)
        self.assertEqual(
            self.outcomes(2, "run", "a.case", "b.case", "c.case", "-b", "ref"),
            {"a.case": None, "b.case": "failure", "c.case": "error"},
        )
        self.assertIn("nanhound run b.case -b ref", self.root.find(".//failure").text)

    def test_every_way_to_fail_shows(self):
        rows = [
            (1, ["-b", "ref", "--fail-on", "zero"], "failure"),
            (1, ["-b", "ref", "--fail-on", "nan"], "failure"),
            (3, ["-b", ABSENT_BLAS], "error"),
        ]
        for status, options, outcome in rows:
            self.assertIn(outcome, self.outcomes(status, "run", "-e", ADAM, *options).values())

    def test_each_finding_of_a_campaign_is_a_test(self):
        shutil.copytree(SAMPLE, self.folder / "out")
        (self.folder / "known").write_text(SAMPLE_ID)
        self.assertEqual(self.outcomes(1, "report", "out")[SAMPLE_ID], "failure")
        self.assertIn("a product with zero left out", self.root.find(".//failure").text)
        known = ["report", "out", "--known", "known"]
        self.assertEqual(self.outcomes(0, *known)[SAMPLE_ID], "skipped")
        self.assertIn("failure", self.outcomes(1, *known, "--fail-on", "nan,inf,zero").values())

    def test_a_campaign_without_findings_has_a_test(self):
        fuzz = ["fuzz", "-b", "cpu", "--ops", "neg", "--runs", "5", "--seed", "1", "--out", "out"]
        self.assertEqual(self.outcomes(0, *fuzz), {"cpu was judged": None})

    def test_hostile_text_stays_text(self):
        (self.folder / FILE_NAME).write_text(f"{ADAM}expect no nan # \ufffe]]><x>\x01")
        self.assertEqual(
            self.outcomes(1, "run", FILE_NAME, "-b", "ref"),
            {FILE_NAME.replace("\x1b", "\ufffd"): "failure"},
        )


class Annotations(CommandTest):
    def annotations(self, status, *arguments):
        variables = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(self.folder.parent)}
        with mock.patch.dict(os.environ, variables):
            lines = self.said(status, *arguments).splitlines()
            self.record(status, *arguments)  # whose standard output is still only JSON
        commands = [line for line in lines if line.lstrip().startswith("::") or "##[" in line]
        return [line.replace(f"={self.folder.name}/", "=ROOT/") for line in commands]

    def test_each_level_keeps_within_what_github_shows(self):
        cases = ["-e", ADAM + "expect no nan\n" * 30, "-e", ADAM]
        lines = self.annotations(1, "run", *cases, "-b", "ref")
        self.assertEqual([line.split()[0] for line in lines], ["::error"] * 10 + ["::notice"])
        self.assertIn("and 21 more", lines[9])

    def test_each_failed_expectation_is_on_its_line(self):
        (self.folder / "a.case").write_text(ADAM + "expect no nan\nexpect no inf\n")
        self.assertEqual(
            [line.split("::")[1] for line in self.annotations(1, "run", "a.case", "-b", "ref")],
            [
                f"error file=ROOT/a.case,line={n},col=1,title=nanhound%3A expectation"
                for n in (5, 6)
            ],
        )

    def test_an_event_is_a_notice_unless_it_fails(self):
        (self.folder / "a.case").write_text(ADAM)
        for status, options, level in (0, [], "notice"), (1, ["--fail-on", "nan"], "error"):
            [line] = self.annotations(status, "run", "a.case", "-b", "ref", *options)
            self.assertRegex(line, f"^::{level} file=ROOT/a.case,line=4,col=10,.*::NaN first")

    def test_a_finding_has_its_explanation(self):
        shutil.copytree(SAMPLE, self.folder / "out")
        [line] = self.annotations(1, "report", "out")
        self.assertIn("%0Aconsistent with a product with zero left out", line)

    def test_hostile_text_makes_no_command(self):
        name = "::warning::" + FILE_NAME
        (self.folder / name).write_text(ADAM.rstrip() + " # ##[error]forged")
        [line] = self.annotations(0, "run", name, "-b", "ref")
        self.assertIn("file=ROOT/%3A%3Awarning%3A%3A<|script>", line)
        self.assertIn("%250A%2C\ufffd[2J%0A%3A%3Aerror%3A%3A.case,line=4,", line)

    def test_there_are_none_elsewhere(self):
        self.assertNotIn("::", self.said(1, "run", "-e", ADAM, "-b", "ref", "--fail-on", "nan"))


if __name__ == "__main__":
    unittest.main()
