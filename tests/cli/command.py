"""Runs the built command as a user would, in a folder of the test's own."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

NANHOUND = os.path.abspath(os.environ["NANHOUND"])
HERE = Path(__file__).resolve().parent
CASES = HERE.parent.parent / "cases"
TEST_BLAS = f"blas:{os.path.abspath(os.environ['TEST_BLAS_FOLDER'])}/cblas.so"
ABSENT_BLAS = "blas:./absent.so"


class CommandTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def start(self, *arguments, habits=""):
        """`habits` are the test BLAS's."""
        return subprocess.Popen(
            [NANHOUND, *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, "TEST_BLAS": habits},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def finish(self, process, status):
        """Standard output and error, once the process has exited with `status`."""
        output, errors = process.communicate()
        self.assertEqual(process.returncode, status, f"{process.args}\n{errors}{output[:3000]}")
        return output, errors

    def said(self, status, *arguments, habits=""):
        return "".join(self.finish(self.start(*arguments, habits=habits), status))

    def record(self, status, *arguments, habits=""):
        output, _ = self.finish(self.start(*arguments, "--json", "-", habits=habits), status)
        return json.loads(output, parse_constant=lambda word: self.fail(f"{word} is not JSON"))

    def require_backend(self, name):
        process = self.start("run", "-e", "y = ones([1]) * 2", "-b", name)
        process.communicate()
        if process.returncode == 3:
            self.skipTest(f"{name} is unavailable")


def findings_of(record):
    """Those of every run in a record of `nanhound run`."""
    runs = [run for case in record["cases"] for run in case["runs"]]
    return [finding for run in runs for finding in run["findings"]]


def violations(findings):
    return sorted(finding["id"] for finding in findings if finding["verdict"] == "violation")
