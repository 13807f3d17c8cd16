"""`nanhound fuzz`: what a campaign finds, what it leaves, and how it ends and resumes."""

import contextlib
import json
import os
import re
import shutil
import signal
import time
import unittest
from pathlib import Path

from campaigns import QUIET, SMALL_PRODUCTS, CampaignTest, fuzz
from command import ABSENT_BLAS, HERE, TEST_BLAS, findings_of, violations


class Findings(CampaignTest):
    def check_repro(self, name, habits, *arguments):
        repro = self.folder / "out/findings" / name / "repro.case"
        arguments = ("run", repro, "-b", TEST_BLAS, *arguments)
        self.assertIn(name, violations(findings_of(self.record(1, *arguments, habits=habits))))
        self.said(0, "run", repro, "-b", TEST_BLAS, "-b", "cpu")
        self.assertNotIn("cblas.so", repro.read_text())

    def test_a_wrong_blas_draws_violations_that_replay(self):
        record = self.record(1, *fuzz(TEST_BLAS, 300, *SMALL_PRODUCTS), habits="tail_column")
        self.assertIn("blas-matmul-sgemm-wrong-value", violations(record["findings"]))
        for name in violations(record["findings"]):
            self.check_repro(name, "tail_column")

    def test_one_fault_in_two_dtypes_is_one_finding(self):
        scope = ("--ops", "matmul", "--dtypes", "f32,f64", "--steps", 1, "--max-dim", 6)
        record = self.record(1, *fuzz(TEST_BLAS, 200, *scope), habits="overrun")
        self.assertEqual(violations(record["findings"]), ["blas-matmul-sgemm-out-of-bounds"])
        twins = record["findings"][0]["twins"]
        self.assertEqual(twins, {"blas-matmul-dgemm-out-of-bounds": "dgemm"})

    def test_a_campaign_outlives_its_crashes(self):
        name = "blas-matmul-sgemm-crash"
        record = self.record(1, *fuzz(TEST_BLAS, 150, *SMALL_PRODUCTS), habits="crash")
        self.assertEqual(violations(record["findings"]), [name])
        self.assertEqual(record["programs"], 150)
        self.assertGreater(self.load(f"out/findings/{name}/finding.json")["count"], 1)
        self.check_repro(name, "crash")

    def test_a_hang_is_soon_no_longer_run_into(self):
        name = "blas-matmul-sgemm-hang"
        arguments = fuzz(TEST_BLAS, 200, *SMALL_PRODUCTS, "--timeout", "100ms")
        record = self.record(1, *arguments, habits="hang")
        self.assertIn(name, violations(record["findings"]))
        self.assertEqual(record["programs"], 200)
        self.assertLess(self.load(f"out/findings/{name}/finding.json")["count"], record["spared"])
        self.check_repro(name, "hang", "--timeout", "50ms")

    def test_a_corpus_that_now_crashes_the_library_does_not_trap_the_campaign(self):
        self.said(0, *fuzz(TEST_BLAS, 200, *SMALL_PRODUCTS))
        record = self.record(1, *fuzz(TEST_BLAS, 40, *SMALL_PRODUCTS), habits="crash")
        self.assertEqual(record["programs"], 240)

    def test_reading_what_alpha_zeroes_is_one_known_finding(self):
        """As OpenBLAS's AVX-512 kernels do, which not every processor can run."""
        (self.folder / "known").write_text("blas-gemm-zero-alpha-read\n")
        arguments = fuzz(TEST_BLAS, 1500, "--ops", "gemm", "--known", "known")
        record = self.record(0, *arguments, "--max-dim", 6, habits="read_zeroed,fused")
        self.assertEqual(violations(record["findings"]), ["blas-gemm-zero-alpha-read"])

    def test_the_exit_status_covers_earlier_findings(self):
        (self.folder / "known").write_text("blas-matmul-skipped-zero\n")
        self.said(1, *fuzz(TEST_BLAS, 500, *SMALL_PRODUCTS), habits="skip_zero")
        again = fuzz(TEST_BLAS, 1, *SMALL_PRODUCTS)
        self.said(1, *again, habits="skip_zero")
        self.said(0, *again, "--known", "known", habits="skip_zero")
        self.said(1, *again, "--known", "known", "--fail-on", "nan", habits="skip_zero")

        stored = "out/findings/blas-matmul-skipped-zero/finding.json"
        self.assertIn("fixed: blas-matmul-skipped-zero", self.said(0, *again))
        self.assertTrue(self.load(stored)["fixed"])
        self.said(1, *again, habits="skip_zero")
        self.assertFalse(self.load(stored)["fixed"])

    def test_a_campaign_that_judges_nothing_is_no_success(self):
        self.assertIn("absent.so", self.said(3, *fuzz(ABSENT_BLAS, 9, out="a")))
        self.assertIn("runs none", self.said(3, *fuzz(TEST_BLAS, 9, "--ops", "exp", out="b")))
        self.said(2, *fuzz("ref", 9, out="c"))


class Directory(CampaignTest):
    def test_it_holds_what_is_promised(self):
        self.said(1, *fuzz(TEST_BLAS, 1500, "--max-dim", 6), habits="skip_zero")
        campaign = self.load("out/campaign.json")
        self.assertEqual((campaign["format"], campaign["programs"]), (1, 1500))
        self.assertGreaterEqual(campaign["judged"], 400)
        self.assertGreater(campaign["seconds"], 0)
        self.assertEqual(campaign["settings"]["seed"], 1)
        self.assertTrue(campaign["version"] and campaign["hardware"])
        corpus = [name for name in self.contents("out") if name.startswith("corpus/")]
        self.assertTrue((self.folder / "out/corpus").is_dir())
        self.assertTrue(corpus)
        self.assertEqual(len(campaign["families"]), 4)
        self.assertEqual(campaign["history"][-1]["programs"], 1500)
        (backend,) = campaign["backends"]
        self.assertGreater(backend["worst_ulps"]["matmul"]["f32"], 0)

        finding = self.load("out/findings/blas-matmul-skipped-zero/finding.json")
        self.assertEqual(
            [finding[key] for key in ("format", "verdict", "backend", "op", "oracle")],
            [1, "violation", TEST_BLAS, "matmul", "envelope"],
        )
        self.assertGreater(finding["count"], 0)
        self.assertIn(finding["title"], (self.folder / "out/report.html").read_text())

    def test_each_origin_has_one_line_and_a_case_that_shows_it(self):
        self.said(0, *fuzz("cpu", 300, "--max-dim", 6))
        origins = self.origins()
        parts = ("kind", "cause", "op", "dtype")
        keys = [tuple(origin[part] for part in parts) for origin in origins]
        self.assertEqual(len(set(keys)), len(keys))
        self.assertEqual({origin["kind"] for origin in origins}, {"nan", "inf", "zero"})
        texts = [word for origin in origins for word in ("-e", origin["case"])]
        cases = self.record(0, "run", "-b", "cpu", *texts)["cases"]
        for origin, key, case in zip(origins, keys, cases, strict=True):
            events = case["runs"][-1]["events"]
            self.assertIn(key, [tuple(it[part] for part in parts) for it in events], origin)
            self.assertEqual(origin["backend"], "cpu")
            self.assertGreater(origin["count"], 0)

    def test_a_seed_repeats_it_exactly(self):
        def campaign(out, seed):
            arguments = fuzz(TEST_BLAS, 300, "--max-dim", 6, "--seed", seed, out=out)
            self.said(1, *arguments, habits="tf32")
            files = self.contents(out).items()
            kept = {
                name: text for name, text in files if name.startswith(("corpus", "find", "orig"))
            }
            timeless = {**self.load(f"{out}/campaign.json"), "seconds": 0, "history": []}
            return {**kept, "campaign": timeless}

        first = campaign("a", 5)
        self.assertEqual(first, campaign("b", 5))
        self.assertNotEqual(first["origins.jsonl"], campaign("c", 6)["origins.jsonl"])

    def test_the_scope_is_kept(self):
        scope = ("--ops", "mul,sum", "--dtypes", "f16,f64", "--steps", 3, "--max-dim", 2)
        record = self.record(0, *fuzz("cpu", 400, *scope))
        judged = record["backends"][0]["ops"]
        wanted = {"mul": {"f16", "f64"}, "sum": {"f16", "f64"}}
        self.assertEqual({op: set(dtypes) for op, dtypes in judged.items()}, wanted)
        self.assertEqual(record["judged"], 3 * 400)
        texts = [word for origin in self.origins() for word in ("-e", origin["case"])]
        cases = self.record(0, "run", "-b", "ref", *texts)["cases"]
        events = [event for case in cases for event in case["runs"][0]["events"]]
        sizes = [size for event in events if event["op"] in wanted for size in event["shape"]]
        self.assertEqual(max(sizes), 2)

    def test_a_misspelt_scope_is_refused(self):
        self.assertIn("'matmul'", self.said(2, *fuzz("cpu", 1, "--ops", "matmull")))
        self.assertIn("--dtypes", self.said(2, *fuzz("cpu", 1, "--dtypes", "f33")))
        self.assertFalse((self.folder / "out").exists())


class Resuming(CampaignTest):
    def test_counts_add_up_over_starts_and_jobs(self):
        self.said(0, *fuzz("cpu", 100, *QUIET))
        before = sum(origin["count"] for origin in self.origins())
        record = self.record(0, *fuzz("cpu", 101, *QUIET, "--jobs", 2))
        self.assertEqual(record["programs"], 201)
        self.assertGreater(sum(origin["count"] for origin in self.origins()), before)

    def check_refused_unharmed(self, backend, message):
        before = self.contents("out")
        self.assertIn(message, self.said(2, *fuzz(backend, 10)))
        self.assertEqual(self.contents("out"), before)

    def test_other_backends_are_refused(self):
        self.said(0, *fuzz("cpu", 10, *QUIET))
        self.check_refused_unharmed(TEST_BLAS, "resume it with -b cpu")

    def test_a_newer_format_is_refused(self):
        self.said(0, *fuzz("cpu", 10, *QUIET))
        newer = {**self.load("out/campaign.json"), "format": 2}
        (self.folder / "out/campaign.json").write_text(json.dumps(newer))
        self.check_refused_unharmed("cpu", "format 2")

    def test_the_corpus_keeps_one_case_for_each_class_of_call(self):
        scope = ("--ops", "neg,exp", "--dtypes", "f32,f64", "--max-dim", "4")
        for seed in (1, 2):
            self.said(0, *fuzz("cpu", 600, *scope, "--seed", seed))
            self.assertEqual(len(list((self.folder / "out/corpus").glob("*/*"))), 4)

    def test_steering_is_refused_without_a_case(self):
        self.assertIn("--steer is for a search", self.said(2, *fuzz("cpu", 1, "--steer", "off")))

    def test_a_campaign_and_a_known_file_of_format_1_still_open(self):
        """The sample stands for users' directories, so it is never made again."""
        backend, name = "blas:./blas.so", "blas-matmul-skipped-zero"
        shutil.copytree(HERE / "format-1/campaign", self.folder / "out")
        shutil.copy(TEST_BLAS.removeprefix("blas:"), self.folder / "blas.so")
        stored = self.load("out/campaign.json")
        corpus = list((self.folder / "out/corpus").glob("*/*"))
        self.assertTrue(corpus)
        record = self.record(1, *fuzz(backend, 10, *SMALL_PRODUCTS), habits="skip_zero")
        self.assertEqual(record["programs"], stored["programs"] + 10)
        self.assertEqual((violations(record["findings"]), record["warnings"]), ([name], []))
        self.assertEqual(len(list((self.folder / "out/corpus").iterdir())), 1)
        known = ("--known", HERE / "format-1/sample.known")
        self.said(0, *fuzz(backend, 10, *SMALL_PRODUCTS), *known, habits="skip_zero")
        self.said(0, "run", *corpus, "-b", backend)
        self.said(1, "run", f"out/findings/{name}/repro.case", "-b", backend, habits="skip_zero")


class Ending(CampaignTest):
    def test_time_ends_it(self):
        process = self.start("fuzz", "-b", "cpu", "--out", "out", "--time", "200ms", *QUIET)
        process.communicate()
        judged = self.load("out/campaign.json")["judged"]
        self.assertEqual(process.returncode, 0 if judged else 3)
        self.assertGreaterEqual(self.load("out/campaign.json")["seconds"], 0.19)

    def test_a_harness_that_stands_still_cannot_hold_it_up(self):
        """Stopped, the harness is either in a call that hangs or in a program that never ends."""
        arguments = ("-b", "cpu", "--out", "out", "--time", "1d", "--timeout", "2s", *QUIET)
        process = self.start("fuzz", *arguments)
        self.addCleanup(process.kill)
        saved = self.folder / "out/campaign.json"
        while process.poll() is None and not (saved.exists() and self.load(saved)["judged"]):
            time.sleep(0.02)
        for status in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                if re.search(rf"\(nanhound-harnes\) . {process.pid} ", status.read_text()):
                    os.kill(int(status.parent.name), signal.SIGSTOP)
        process.send_signal(signal.SIGINT)
        self.finish(process, 0)
        self.assertFalse(list((self.folder / "out/findings").iterdir()))

    def test_an_interrupt_ends_it_cleanly(self):
        process = self.start(
            "fuzz", "-b", TEST_BLAS, "--out", "out", "--time", "1d", "--seed", 1, habits="skip_zero"
        )
        self.addCleanup(process.kill)
        found = self.folder / "out/findings/blas-matmul-skipped-zero"
        while not found.exists() and process.poll() is None:
            time.sleep(0.02)
        self.assertIn("another campaign", self.said(2, *fuzz(TEST_BLAS, 1)))
        process.send_signal(signal.SIGINT)
        self.assertIn("report.html", self.finish(process, 1)[0])
        programs = self.load("out/campaign.json")["programs"]
        record = self.record(1, *fuzz(TEST_BLAS, 1, *SMALL_PRODUCTS), habits="skip_zero")
        self.assertEqual(record["programs"], programs + 1)


if __name__ == "__main__":
    unittest.main()
