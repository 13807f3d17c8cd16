"""What the tests of watch and explain share."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "debugging-a-model.md"


class TracingTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.out = Path(scratch.name)

    def assert_names(self, error, first, root):
        """Each is a kind and a cause. The case must show both, and pass its own expectations."""
        found = [f"{link.kind} {link.cause}" for link in (error.first, error.root) if link]
        self.assertEqual(found, [first, root], str(error))
        command = ["nanhound", "run", error.case, "-b", "ref", "--json=-"]
        done = subprocess.run(command, capture_output=True)
        (case,) = json.loads(done.stdout)["cases"]
        self.assertTrue(case["passed"] and case["expectations"], error.case.read_text())
        events = {f"{it['kind']} {it['cause']}" for it in case["runs"][0]["events"]}
        self.assertLessEqual({first, root}, events)
        self.assertIn("<html", error.report.read_text())

    def run_manual(self, framework):
        """Runs the examples that import it. Each is followed by the error that it must raise."""
        pattern = rf"```python\n([^`]*import {framework}[^`]*)```\s*```text\n(.*?)```"
        examples = re.findall(pattern, MANUAL.read_text(), re.DOTALL)
        self.assertTrue(examples)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.out)
        for code, shown in examples:
            with self.assertRaises(ArithmeticError) as caught:
                exec(compile(code, "train.py", "exec"), {})
            said = f"nanhound.NumericalError: {caught.exception}".replace(f"{os.getcwd()}/", "")
            expected = ".*".join(map(re.escape, shown.strip().split("\n...")))
            self.assertRegex(said, re.compile(expected, re.DOTALL))
