"""What the tests of campaigns share."""

import json

from command import CommandTest

SMALL_PRODUCTS = ("--ops", "matmul", "--dtypes", "f32", "--steps", 1, "--max-dim", 6)
QUIET = ("--ops", "neg", "--dtypes", "f32")


def fuzz(backend, runs, *arguments, out="out"):
    return ("fuzz", "-b", backend, "--out", out, "--runs", runs, "--seed", 1, *arguments)


class CampaignTest(CommandTest):
    def load(self, path):
        return json.loads((self.folder / path).read_text())

    def origins(self):
        lines = (self.folder / "out/origins.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def contents(self, out):
        files = (path for path in (self.folder / out).rglob("*") if path.is_file())
        return {str(path.relative_to(self.folder / out)): path.read_bytes() for path in files}
