"""Runs tests that need packages, and has Meson report them as skipped where those are absent."""

import importlib.util
import os
import re
import sys
import tempfile
import unittest
from pathlib import Path

SKIPPED = 77

os.environ["PATH"] = os.path.dirname(os.environ["NANHOUND"]) + os.pathsep + os.environ["PATH"]


def needs(*packages):
    absent = [name for name in packages if not importlib.util.find_spec(name)]
    return unittest.skipIf(absent, f"needs {absent}; scripts/test --with-frameworks installs them")


def run_examples(page):
    """Calls each test in that page of the manual, and returns what they return."""
    text = (Path(__file__).resolve().parents[2] / "docs" / page).read_text()
    names = {}
    exec(re.search(r"(?s)```python test\n(.*?)```", text)[1], names)
    return [it() for name, it in names.items() if name.startswith("test_")]


class InFolder(unittest.TestCase):
    """Runs in an empty folder, since a failure saves its page in the current one."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)
        self.folder = Path(folder.name)


def main():
    result = unittest.main(exit=False, verbosity=2).result
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(SKIPPED if len(result.skipped) >= result.testsRun else 0)
