"""An output that cannot be written is refused before the work whose results it would lose."""

import unittest

from campaigns import QUIET, SMALL_PRODUCTS, CampaignTest, fuzz
from command import TEST_BLAS


class Destinations(CampaignTest):
    def test_each_command_refuses_before_it_starts(self):
        (self.folder / "a.case").write_text("y = zeros([1]) / 0")
        (self.folder / "folder").mkdir()
        commands = [
            ["run", "a.case", "--html"],
            ["scan", "absent.npy", "--json"],
            ["reduce", "a.case", "-o"],
            ["reduce", "a.case", "--repro-c"],
            ["report", "absent", "-o"],
            [*fuzz("cpu", 1, *QUIET), "--junit"],
        ]
        causes = {
            "outer/x": "No such file or directory",
            "folder": "Is a directory",
            "new/": "Is a directory",
            "a.case/x": "Not a directory",
        }
        for command in commands:
            for path, cause in causes.items():
                output, errors = self.finish(self.start(*command, path), 2)
                self.assertEqual(output, "")
                self.assertRegex(errors, f"^nanhound: error: cannot write {path}: {cause}\n$")
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["a.case", "folder"])

    def test_a_name_that_is_empty_or_very_deep_is_refused(self):
        for path in "", "a/" * 1500 + "x":
            self.assertIn("error", self.said(2, "run", "-e", "y = ones([1])", "--json", path))

    def test_a_campaign_may_create_the_folder(self):
        rows = [
            ("a", "a/j.xml", []),
            ("b/fuzz/", "./b/j.xml", []),
            (self.folder / "c", "c/j.xml", []),
            ("d", "d/shards/1-of-2/j.xml", ["--shard", "1/2"]),
            ("x/../e", "e/j.xml", []),
        ]
        for out, path, options in rows:
            self.said(0, *fuzz("cpu", 5, *QUIET, *options, "--junit", path, out=out))
            self.assertIn("cpu was judged", (self.folder / path).read_text())

    def test_no_other_folder_comes_with_a_campaign(self):
        for path in "a/junit/j.xml", "a/fuzz/reports/j.xml", "a/fuzz/shards/j.xml", "a/fuzz", "a":
            said = self.said(2, *fuzz("cpu", 5, *QUIET, "--junit", path, out="a/fuzz"))
            self.assertIn(f"cannot write {path}: ", said)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_an_output_never_replaces_a_campaigns_results(self):
        refusal = "a campaign keeps its results there"
        self.assertIn(refusal, self.said(2, *fuzz("cpu", 5, "--json", "out/campaign.json")))
        self.said(1, *fuzz(TEST_BLAS, 300, *SMALL_PRODUCTS), habits="tail_column")
        before = self.contents("out")
        finding = next(self.folder.glob("out/findings/*/finding.json"))
        (self.folder / "link").symlink_to("out/campaign.json")
        for path in "out/campaign.json", "out/origins.jsonl", finding, "link":
            self.assertIn(refusal, self.said(2, "report", "out", "--json", path))
        self.assertEqual(self.contents("out"), before)
        for path in "campaign.json", "campaign.json", "out/summary.json":
            self.said(1, "report", "out", "--json", path, "-o", "out/report.html")


if __name__ == "__main__":
    unittest.main()
