"""A campaign in trouble: a library that crashes, hangs, leaks or remembers, and a full disk."""

import contextlib
import json
import os
import signal
import subprocess
import time
import unittest
from pathlib import Path

from campaigns import QUIET, SMALL_PRODUCTS, CampaignTest, fuzz
from command import NANHOUND, findings_of, violations

TROUBLED = f"blas:{os.path.abspath(os.environ['TROUBLED_BLAS'])}"
DROPPED = "blas-matmul-sgemm-dropped-terms"
HANG = "blas-matmul-sgemm-hang"
HASTE = ("--timeout", "100ms")


class Library(CampaignTest):
    def check_rest_is_tested(self, trouble, name, *options):
        """A busy machine may make any call look slow, which costs a restart too."""
        arguments = fuzz(TROUBLED, 1500, *SMALL_PRODUCTS, *options)
        record = self.record(1, *arguments, habits=f"{trouble},wrong_at_three")
        self.assertEqual(violations(record["findings"]), sorted([DROPPED, name]))
        self.assertLess(record["restarts"] - record.get("slow_calls", 0), 30)
        self.assertGreater(record["spared"], 0)
        return record

    def test_only_the_calls_that_crash_are_spared(self):
        record = self.check_rest_is_tested("crash_when_long", "blas-matmul-sgemm-crash")
        self.assertGreater(record["judged"], 500)
        self.assertGreater(record["spared"], 10 * record["restarts"])

    def test_a_campaign_with_crashes_repeats_exactly(self):
        def campaign(out):
            self.said(1, *fuzz(TROUBLED, 60, *SMALL_PRODUCTS, out=out), habits="crash_when_long")
            timeless = {**self.load(f"{out}/campaign.json"), "seconds": 0, "history": []}
            files = self.contents(out).items()
            return timeless, {name: text for name, text in files if name[:4] in ("corp", "find")}

        self.assertEqual(campaign("a"), campaign("b"))

    def test_only_the_calls_that_hang_are_spared(self):
        record = self.check_rest_is_tested("hang_on_infinity", HANG, *HASTE)
        self.assertGreater(record["judged"], 1300)

    def test_a_violation_that_a_kill_cut_short_is_stored_at_the_next_start(self):
        arguments = fuzz(TROUBLED, 10**6, *SMALL_PRODUCTS, "--timeout", "2s")
        process = self.start(*arguments, habits="hang_on_infinity")
        while process.poll() is None and not list(self.folder.glob(f"out/*/{HANG}*")):
            time.sleep(0.01)
        process.kill()
        process.communicate()
        record = self.record(
            1, *fuzz(TROUBLED, 1, *SMALL_PRODUCTS, *HASTE), habits="hang_on_infinity"
        )
        self.assertEqual(violations(record["findings"]), [HANG])
        self.assertFalse((self.folder / "out/pending").exists())

    def test_a_further_hang_does_not_hold_up_the_end(self):
        habits = "wrong_at_three,hang_on_infinity"
        self.said(1, *fuzz(TROUBLED, 100, *SMALL_PRODUCTS), habits="wrong_at_three")
        pending = self.folder / f"out/pending/{HANG}.case"
        pending.parent.mkdir()
        pending.write_text("y = full([1, 1], inf) @ ones([1, 1])")
        arguments = fuzz(TROUBLED, 1, *SMALL_PRODUCTS, "--time", "500ms", "--timeout", "10s")
        record = json.loads(self.start(*arguments, "--json", "-", habits=habits).communicate()[0])
        self.assertEqual(violations(record["findings"]), [DROPPED])
        self.assertIn(f"ended while {HANG} was being confirmed", record["warnings"][0])

        self.said(0, *fuzz(TROUBLED, 1, *SMALL_PRODUCTS))
        self.assertFalse(pending.exists(), "a mended library leaves nothing pending")

    def test_a_library_that_leaks_gets_a_new_process(self):
        self.check_job_is_renewed(TROUBLED, *SMALL_PRODUCTS, habits="leak")

    def test_a_campaign_that_must_repeat_keeps_its_process(self):
        record = self.record(0, *fuzz(TROUBLED, 40000, *SMALL_PRODUCTS), habits="leak")
        self.assertEqual((record["programs"], record.get("renewals")), (40000, None))
        self.assertIn("with --runs it is not renewed", " ".join(record["warnings"]))

    def lose_job(self, process):
        """Now and then the job dies just inside a call, which is a crash and no loss."""
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        logs = self.folder / "out/logs"
        while process.poll() is None and not list(logs.glob("*.abandoned.case")):
            with contextlib.suppress(OSError):
                for child in children.read_text().split():
                    if "harness" in os.readlink(f"/proc/{child}/exe"):
                        os.kill(int(child), signal.SIGURG)
            time.sleep(0.05)
        next(logs.glob("*.abandoned.case")).unlink()

    def test_deaths_far_apart_do_not_end_a_campaign_with_renewals_between(self):
        (self.folder / "crash.known").write_text("blas-matmul-sgemm-crash")
        arguments = (*SMALL_PRODUCTS, "--known", "crash.known")
        process = self.start_endless(TROUBLED, *arguments, habits="leak,dies_if_urged")
        self.lose_job(process)
        self.await_count(process, "abandoned", 1)
        self.await_count(process, "programs", self.count("programs") + 20000)
        self.lose_job(process)
        self.lose_job(process)
        process.terminate()
        self.assertRegex(self.finish(process, 0)[0], "renewals? to free.* programs abandoned")

    def test_a_crash_between_calls_fails(self):
        process = self.start_endless(TROUBLED, *SMALL_PRODUCTS, habits="crashes_if_urged")
        self.await_count(process, "judged", 1)
        self.lose_job(process)
        process.terminate()
        self.assertIn("blas-crash-between-calls", self.finish(process, 1)[0])

    def test_a_library_may_change_its_folder(self):
        habits = "changes_folder,wrong_at_three"
        record = self.record(1, *fuzz(TROUBLED, 300, *SMALL_PRODUCTS), habits=habits)
        self.assertEqual((record["programs"], violations(record["findings"])), (300, [DROPPED]))

    def test_a_slow_first_call_is_no_hang(self):
        product = "y = ones([3, 3]) @ ones([3, 3])"
        self.said(0, "run", "-e", product, "-b", TROUBLED, *HASTE, habits="slow_start")
        record = self.record(0, *fuzz(TROUBLED, 50, *SMALL_PRODUCTS, *HASTE), habits="slow_start")
        self.assertEqual((record["programs"], record.get("unconfirmed")), (50, None))
        self.assertGreater(record["judged"], 40)

    def test_a_repro_has_the_earlier_call_that_it_needs(self):
        record = self.record(1, *fuzz(TROUBLED, 800, *SMALL_PRODUCTS), habits="spoilt_by_five")
        self.assertEqual(violations(record["findings"]), [DROPPED])
        self.assertFalse(record.get("unconfirmed"))
        repro = self.folder / "out/findings" / DROPPED / "repro.case"
        self.assertEqual(repro.read_text().count(" @ "), 2)
        replay = self.record(1, "run", repro, "-b", TROUBLED, habits="spoilt_by_five")
        self.assertEqual(violations(findings_of(replay)), [DROPPED])
        self.said(0, "run", repro, "-b", TROUBLED)


class Disk(CampaignTest):
    def confined(self, script):
        """Runs a script with mounts of its own, in which `fuzz` starts a campaign in disk/out."""
        (self.folder / "disk").mkdir()
        mount = "mount -t tmpfs -o size=2m none disk"
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
        if subprocess.run([*command, mount], cwd=self.folder, capture_output=True).returncode:
            self.skipTest("this user may not mount a small disk")
        start = " ".join(map(str, fuzz("cpu", 30, *QUIET, out="disk/out")))
        script = f'fuzz() {{ "$0" {start} >/dev/null; echo "exit $?"; }}; {mount}; {script}'
        done = subprocess.run(
            [*command, script, NANHOUND], cwd=self.folder, capture_output=True, text=True
        )
        return done.stdout.split("\n")[:-1], done.stderr

    def test_a_full_disk_is_named_and_loses_nothing(self):
        exits, errors = self.confined(
            "fuzz; cp -r disk/out before; cat /dev/zero >disk/filler 2>/dev/null; fuzz;"
            "diff -r before disk/out; rm disk/filler; fuzz; cp -r disk/out out"
        )
        self.assertEqual(exits, ["exit 0", "exit 2", "exit 0"])
        self.assertRegex(errors, "cannot write disk/out/.*: No space left on device")
        self.assertEqual(self.load("out/campaign.json")["programs"], 60)

    def test_a_folder_that_cannot_be_written_is_named(self):
        exits, errors = self.confined("fuzz; mount -o remount,bind,ro disk; fuzz")
        self.assertEqual(exits, ["exit 0", "exit 2"])
        self.assertIn("cannot write in disk/out: Read-only file system", errors)

    def test_a_file_in_the_way_is_named(self):
        (self.folder / "out").write_text("mine")
        self.assertIn("out: Not a directory", self.said(2, *fuzz("cpu", 1)))
        self.assertEqual((self.folder / "out").read_text(), "mine")

    def test_a_folder_in_the_place_of_a_corpus_entry_stops_nothing(self):
        arguments = fuzz("cpu", 50, "--ops", "neg", "--dtypes", "f32", "--max-dim", 4)
        self.said(0, *arguments)
        (entry,) = (self.folder / "out/corpus/cpu").iterdir()
        entry.unlink()
        entry.mkdir()
        self.assertIn("was skipped", self.said(0, *arguments))

    def test_a_damaged_corpus_entry_is_skipped_with_a_warning(self):
        self.said(0, *fuzz("cpu", 3, *QUIET))
        damage = {"0-cut": b"x = tensor([1, ", "0-empty": b"", "0-noise": bytes(range(256))}
        for name, content in damage.items():
            (self.folder / "out/corpus/cpu" / name).write_bytes(content)
        os.mkfifo(self.folder / "out/corpus/cpu/0-pipe")
        record = self.record(0, *fuzz("cpu", 20, *QUIET))
        self.assertEqual(record["programs"], 23)
        for name, warning in zip([*damage, "0-pipe"], record["warnings"], strict=True):
            self.assertIn(f"{name} is damaged, and was skipped", warning)


if __name__ == "__main__":
    unittest.main()
