"""Runs tests that need packages, and has Meson report them as skipped where those are absent."""

import importlib.util
import os
import sys
import tempfile
import unittest
from pathlib import Path

SKIPPED = 77

os.environ["PATH"] = os.path.dirname(os.environ["NANHOUND"]) + os.pathsep + os.environ["PATH"]


def needs(*packages):
    absent = [name for name in packages if not importlib.util.find_spec(name)]
    return unittest.skipIf(absent, f"needs {absent}; scripts/test --with-frameworks installs them")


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
