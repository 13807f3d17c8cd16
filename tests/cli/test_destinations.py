"""An output that cannot be written is refused before the work whose results it would lose."""

import unittest

from campaigns import QUIET, CampaignTest, fuzz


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
            "a.case/x": "Not a directory",
        }
        for command in commands:
            for path, cause in causes.items():
                output, errors = self.finish(self.start(*command, path), 2)
                self.assertEqual(output, "")
                self.assertRegex(errors, f"^nanhound: error: cannot write {path}: {cause}\n$")
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["a.case", "folder"])

    def test_a_campaign_may_create_the_folder(self):
        rows = [
            ("a", "a/j.xml", []),
            ("b/fuzz/", "./b/j.xml", []),
            (self.folder / "c", "c/j.xml", []),
            ("d", "d/shards/1-of-2/j.xml", ["--shard", "1/2"]),
        ]
        for out, path, options in rows:
            self.said(0, *fuzz("cpu", 5, *QUIET, *options, "--junit", path, out=out))
            self.assertIn("cpu was judged", (self.folder / path).read_text())


if __name__ == "__main__":
    unittest.main()
