"""Each reader's harness runs its seeds, and the seeds are files that the readers accept."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SEEDS = Path(__file__).parents[2] / "fuzz/readers/seeds.py"


class HarnessTest(unittest.TestCase):
    def test_the_harness_runs_its_seeds(self):
        harness = Path(os.environ["HARNESS"])
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([sys.executable, SEEDS, folder], check=True)
            seeds = sorted(Path(folder, harness.name.removeprefix("fuzz-")).iterdir())
            replay = subprocess.run([harness, *seeds], capture_output=True, text=True, check=False)
            self.assertEqual(replay.returncode, 0, replay.stderr)
            self.assertEqual(replay.stderr.count("Executed"), len(seeds))
            for seed in seeds:
                command = [os.environ["LIST_NONZERO"], seed]
                listing = subprocess.run(command, capture_output=True, text=True, check=False)
                if listing.returncode != 0:
                    self.assertRegex(listing.stdout, "nanhound lacks|its rank, 9")


if __name__ == "__main__":
    unittest.main()
