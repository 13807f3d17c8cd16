"""What the tests of campaigns share."""

import contextlib
import json
import time

from command import CommandTest

SMALL_PRODUCTS = ("--ops", "matmul", "--dtypes", "f32", "--steps", 1, "--max-dim", 6)
QUIET = ("--ops", "neg", "--dtypes", "f32", "--seed", 1)


def fuzz(backend, runs, *arguments, out="out"):
    return ("fuzz", "-b", backend, "--out", out, "--runs", runs, "--seed", 1, *arguments)


class CampaignTest(CommandTest):
    def load(self, path):
        return json.loads((self.folder / path).read_text())

    def start_endless(self, backend, *arguments, habits=""):
        """For a test that stops it. Its time runs out only if the test fails."""
        command = ["fuzz", "-b", backend, "--out", "out", "--time", "3m", "--seed", 1]
        process = self.start(*command, *arguments, habits=habits)
        self.addCleanup(process.kill)
        return process

    def count(self, key):
        with contextlib.suppress(FileNotFoundError):
            return self.load("out/campaign.json").get(key, 0)
        return 0

    def await_count(self, process, key, least):
        while self.count(key) < least:
            self.assertIsNone(process.poll(), f"it ended before {least} {key}")
            time.sleep(0.05)

    def check_job_is_renewed(self, backend, *arguments, habits=""):
        process = self.start_endless(backend, *arguments, habits=habits)
        self.await_count(process, "renewals", 2)
        process.terminate()
        self.assertIn("renewals to free memory", self.finish(process, 0)[0])
        record = self.load("out/campaign.json")
        self.assertEqual([key for key in ("spared", "abandoned") if record.get(key)], [])
        self.assertEqual(record.get("restarts", 0), record.get("slow_calls", 0))

    def origins(self):
        lines = (self.folder / "out/origins.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def contents(self, out):
        files = (path for path in (self.folder / out).rglob("*") if path.is_file())
        return {str(path.relative_to(self.folder / out)): path.read_bytes() for path in files}
