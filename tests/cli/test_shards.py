"""`nanhound fuzz --shard` and `nanhound report`."""

import json
import shutil
import time
import unittest

from campaigns import QUIET, SMALL_PRODUCTS, CampaignTest, fuzz
from command import HERE, TEST_BLAS, violations

NAME = "blas-matmul-skipped-zero"


class Shards(CampaignTest):
    def test_shards_that_share_a_directory_add_up(self):
        arguments = fuzz(TEST_BLAS, 500, *SMALL_PRODUCTS)
        running = [self.start(*arguments, "--shard", f"{i}/2", habits="skip_zero") for i in (1, 2)]
        for process in running:
            self.finish(process, 1)
        shards = [f"out/shards/{i}-of-2" for i in (1, 2)]
        origins = [(self.folder / shard / "origins.jsonl").read_text() for shard in shards]
        self.assertNotEqual(*origins)
        count = sum(self.load(f"{shard}/findings/{NAME}/finding.json")["count"] for shard in shards)
        self.assertEqual(self.load("out/campaign.json")["programs"], 1000)
        self.assertEqual(self.load(f"out/findings/{NAME}/finding.json")["count"], count)
        self.said(1, "run", f"out/findings/{NAME}/repro.case", "-b", TEST_BLAS, habits="skip_zero")

        record = self.record(1, "report", "out", shards[0], "./out/", "-o", "all.html")
        self.assertEqual((record["programs"], len(record["sources"])), (1000, 2))
        self.assertEqual([it["count"] for it in record["findings"] if it["id"] == NAME], [count])
        self.assertEqual(
            sum(origin["count"] for origin in record["origins"]),
            sum(json.loads(line)["count"] for text in origins for line in text.splitlines()),
        )
        self.assertIn(NAME, (self.folder / "all.html").read_text())

    def test_a_shard_is_one_campaigns_at_a_time(self):
        first = self.start("fuzz", "-b", "cpu", "--out", "out", "--shard", "0/2", *QUIET)
        self.addCleanup(first.kill)
        while first.poll() is None and not (self.folder / "out/shards/0-of-2/logs").exists():
            time.sleep(0.01)
        self.assertIn("another campaign", self.said(2, *fuzz("cpu", 1, "--shard", "0/2")))
        self.said(0, *fuzz("cpu", 1, *QUIET, "--shard", "1/2"))
        first.terminate()
        self.finish(first, first.wait())
        self.assertIn(first.returncode, (0, 3))

    def test_shards_and_whole_campaigns_do_not_mix(self):
        self.said(0, *fuzz("cpu", 1, *QUIET, "--shard", "1/2"))
        self.assertIn("resume it with --shard", self.said(2, *fuzz("cpu", 1)))
        self.said(0, *fuzz("cpu", 1, *QUIET, out="whole"))
        refused = self.said(2, *fuzz("cpu", 1, "--shard", "1/2", out="whole"))
        self.assertIn("without --shard", refused)

    def test_a_bad_shard_is_refused(self):
        for shard in ("3/2", "1", "1/0", "-1/2", "1/2x", "/2", "1/", "1/99999999999999999999"):
            self.assertIn("I/N", self.said(2, *fuzz("cpu", 1, "--shard", shard)))


class Report(CampaignTest):
    def setUp(self):
        super().setUp()
        for name in ("a", "b"):
            shutil.copytree(HERE / "format-1/campaign", self.folder / name)

    def change(self, path, **members):
        (self.folder / path).write_text(json.dumps({**self.load(path), **members}))

    def test_it_merges_campaigns_and_changes_none(self):
        before = self.contents("a")
        record = self.record(1, "report", "a", "b", "-o", "all.html")
        self.assertEqual((record["programs"], record["findings"][0]["count"]), (120, 8))
        self.assertEqual(record["backends"][0]["ops"], {"matmul": {"f32": 120}})
        self.assertEqual(self.contents("a"), before)
        self.said(0, "report", "a", "b", "--known", HERE / "format-1/sample.known")

    def test_a_directory_of_shards_of_format_1_still_opens(self):
        for number, name in enumerate("ab"):
            shutil.copytree(self.folder / name, self.folder / f"out/shards/{number}-of-2")
        self.assertEqual(self.record(1, "report", "out")["programs"], 120)

    def test_a_finding_is_fixed_only_if_it_is_everywhere(self):
        self.change(f"a/findings/{NAME}/finding.json", fixed=True)
        self.assertIn(f"b/findings/{NAME}/repro.case", self.said(1, "report", "a", "b"))
        self.assertIn("1 fixed", self.said(0, "report", "a"))

    def test_a_damaged_finding_is_named_and_left_out(self):
        for name, file, text in [("cut", "finding.json", '{"for'), ("bare", "repro.case", "")]:
            shutil.copytree(self.folder / "a/findings" / NAME, self.folder / "a/findings" / name)
            (self.folder / "a/findings" / name / file).write_text(text)
        record = self.record(1, "report", "a", "b", "-o", "all.html")
        self.assertEqual(violations(record["findings"]), [NAME])
        for name in ("cut", "bare"):
            self.assertIn(f"finding {name} is left out", (self.folder / "all.html").read_text())

    def test_what_it_cannot_read_is_refused_by_name(self):
        self.change("a/campaign.json", format=2)
        self.change(f"b/findings/{NAME}/finding.json", format=3)
        for folder, message in [
            ("a", "a/campaign.json has format 2"),
            ("b", f"b/findings/{NAME}/finding.json has format 3"),
            (".", "has no campaign.json"),
            ("absent", "cannot read absent"),
        ]:
            self.assertIn(message, self.said(2, "report", folder, "-o", "all.html"))
        self.assertFalse((self.folder / "all.html").exists())


if __name__ == "__main__":
    unittest.main()
