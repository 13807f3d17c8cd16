"""nanhound fuzz CASE"""

import os
import re
import signal
import struct
import time
import unittest

from campaigns import CampaignTest, fuzz
from command import ABSENT_BLAS, HERE
from needles import NEEDLES

TROUBLED = f"blas:{os.path.abspath(os.environ['TROUBLED_BLAS'])}"
POLE = "x = input([3], f32, low=0, high=1)\ny = 1 / (x - 0.3)\n"
POLE_ID = "inf-divide-by-zero-div-y"
MILD = "x = input([3], f32, low=1, high=4)\ny = exp(x) / x\n"


class SearchTest(CampaignTest):
    def search(self, text, runs, *arguments, backend="ref", out="out", path="my.case"):
        (self.folder / path).write_text(text)
        return fuzz(backend, runs, path, *arguments, out=out)

    def found(self, *arguments, habits=""):
        (finding,) = self.record(1, *arguments, habits=habits)["findings"]
        return finding


class Needles(SearchTest):
    def test_each_is_found_and_replays(self):
        repros = []
        for needle in NEEDLES:
            with self.subTest(needle.name):
                arguments = self.search(
                    needle.text(), 8000, backend=needle.backend, out=needle.name
                )
                if needle.backend != "ref":
                    arguments += ("--runs", 400)
                finding = self.found(*arguments)
                self.assertIn(finding["verdict"], needle.kinds.split())
                self.assertEqual(finding["backend"], needle.backend)
                repros.append(f"{needle.name}/findings/{finding['id']}/repro.case")
        for case in self.record(1, "run", *repros, "-b", "ref")["cases"]:
            self.assertEqual(
                [it["status"] for it in case["expectations"]], ["failed"], case["path"]
            )

    def test_no_twin_is_blamed(self):
        for needle in NEEDLES:
            with self.subTest(needle.name):
                text = needle.text(is_twin=True)
                self.said(0, *self.search(text, 100, backend=needle.backend, out=needle.name))

    def test_blind_sampling_misses_a_pole(self):
        self.said(0, *self.search(POLE, 5000, "--steer", "off"))


class Repros(SearchTest):
    def test_only_the_inputs_change(self):
        text = "# Mine.\nn = 5\nx = input([2, 2], f16,  # logits\n  low=2, high=n * 3)\ny = exp(x)"
        repro = self.found(*self.search(text, 500))["repro"].splitlines()
        self.assertEqual(repro[:3], ["# Mine.", "n = 5", "x = full([2, 2], 15, f16  # logits"])
        self.assertEqual(repro[3:], ["  )", "y = exp(x)", "expect no harmful inf"])

    def test_values_that_are_cut_short_give_their_range(self):
        text = "x = input([24], f32, low=1, high=9)\n"
        text += "y = sqrt(amax(x[:12]) - amin(x[12:]) + 7.5)"
        (shown,) = self.found(*self.search(text, 8000))["inputs"]
        self.assertRegex(shown["values"], r", \.\.\. \(from 1 to [89][\d.]*\)$")

    def test_large_values_are_plain_and_within_the_range(self):
        text = "x = input([600], f32, low=2, high=3)\ny = 1 / (x - 2.5 - arange(600) / 7000)\n"
        finding = self.found(*self.search(text, 500))
        self.assertRegex(finding["inputs"][0]["values"], r"^all 2(\.5|, but [\d.]+ at \[\d+\])$")
        repro = self.folder / "out/findings" / finding["id"] / "repro.case"
        repro.write_text(
            repro.read_text() + "expect (amin(x) >= 2) * (amax(x) <= 3) == tensor(True)"
        )
        (case,) = self.record(1, "run", repro, "-b", "ref")["cases"]
        self.assertEqual([it["status"] for it in case["expectations"]], ["failed", "passed"])

    def test_it_passes_once_mended_though_a_harmless_inf_remains(self):
        repro = self.found(*self.search(POLE, 500))["repro"]
        mended = repro.replace("1 / (x - 0.3)", "where(x == 0.3, 0, 1 / (x - 0.3))")
        self.said(0, "run", "-e", mended, "-b", "ref")

    def test_loaded_files_are_still_found(self):
        home = self.folder / 'my "models"'
        home.mkdir()
        header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (), }\n"
        npy = b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + struct.pack("<f", 0.7)
        (home / "w.npy").write_bytes(npy)
        text = "file = 'w.npy'\ny = 1 / (input([], f32, low=0, high=1) - load(file))\n"
        finding = self.found(*self.search(text, 500, path=f"{home.name}/my.case"))
        self.assertEqual(finding["inputs"][0]["values"], "0.7")
        self.said(1, "run", f"out/findings/{POLE_ID}/repro.case", "-b", "ref")


class Outcomes(SearchTest):
    def test_the_example_in_the_manual(self):
        page = (HERE.parents[1] / "docs/search.md").read_text()
        case, session = re.findall(r"^```\w*\n(.*?)^```", page, re.MULTILINE | re.DOTALL)[:2]
        command, *lines = session.splitlines()
        (self.folder / "loss.case").write_text(case)
        said = self.finish(self.start(*command.split()[2:]), 1)[0].splitlines()
        self.assertEqual(said[:-2], lines[:-2])

    def test_it_says_how_near_it_came(self):
        said = self.said(0, *self.search(MILD, 300))
        self.assertIn("no nan, inf or zero found", said)
        self.assertIn(
            "line 2: exp(...)[0] in y = exp(4) is 54.59815", re.sub(r"\[\d\]", "[0]", said)
        )
        self.assertIn("no proof", said)
        pole = self.load("out/campaign.json")["nearest"]["pole"]
        self.assertEqual(
            (pole["op"], pole["line"], pole["value"], pole["limit"]), ("div", 2, "1", "0")
        )
        self.assertIn("from its pole", self.said(0, "report", "out", "-o", "all.html"))
        self.assertIn("from its pole", (self.folder / "all.html").read_text())

    def test_a_harmless_event_is_none(self):
        text = "x = input([3], f32, low=-1, high=1)\ny = where(x > 0.5, log(x) + 1, 1)\n"
        self.said(0, *self.search(text, 500))

    def test_tiny_inputs_count_only_when_zero_is_asked_for(self):
        text = "x = input([2], f32, low=-1, high=1)\ny = x * x\n"
        self.said(0, *self.search(text, 1000))
        finding = self.found(*self.search(text, 1000, "--fail-on", "zero", out="zero"))
        self.assertEqual(finding["id"], "zero-underflow-mul-y")

    def test_fail_on_chooses_the_kinds(self):
        self.said(0, *self.search(POLE, 300, "--fail-on", "nan"))
        text = "n = input([2], i32, low=1, high=99999)\ny = 100 // (n - 777)\n"
        finding = self.found(*self.search(text, 300, "--fail-on", "undefined", out="integers"))
        self.assertEqual(finding["id"], "undefined-divide-by-zero-floor_divide-y")
        self.said(1, "report", "integers")

    def test_a_case_that_fails_whatever_its_inputs(self):
        text = "x = input([2], f32, low=1, high=2)\nc = log(zeros([2]))\ny = x + c\n"
        self.assertIn("no input() leads there", self.said(1, *self.search(text, 300)))

    def test_a_known_finding_is_passed_over(self):
        (self.folder / "known").write_text(POLE_ID)
        self.said(0, *self.search(POLE, 300, "--known", "known"))
        text = POLE + "z = sqrt(abs(x - 0.7) - 1e-7)\n"
        record = self.record(1, *self.search(text, 2000, "--known", "known", out="two"))
        fails = {finding["id"]: finding["fails"] for finding in record["findings"]}
        self.assertEqual(fails, {POLE_ID: False, "nan-domain-sqrt-z": True})

    def test_a_crash_is_a_finding(self):
        text = "a = input([2, 4], f32, low=1, high=2)\ny = a @ a.T\n"
        finding = self.found(*self.search(text, 50, backend=TROUBLED), habits="crash_when_long")
        self.assertEqual(finding["id"], "blas-matmul-sgemm-crash")
        self.assertIn("a = full([2, 4], 1, f32)", finding["repro"])

    def test_a_wrong_result_is_a_finding(self):
        text = "a = input([2, 3], f32, low=1, high=2)\ny = a @ a.T\n"
        finding = self.found(*self.search(text, 50, backend=TROUBLED), habits="wrong_at_three")
        self.assertEqual(finding["verdict"], "violation")

    def test_an_absent_backend(self):
        self.said(3, *self.search(MILD, 10, backend=ABSENT_BLAS))


class AsACampaign(SearchTest):
    def test_it_repeats_exactly(self):
        records = [self.record(1, *self.search(NEEDLES[2].text(), 999, out=out)) for out in "ab"]
        for key in ("programs", "findings", "nearest"):
            self.assertEqual(records[0][key], records[1][key])

    def test_it_resumes(self):
        self.said(0, *self.search(MILD, 20))
        self.assertEqual(self.record(0, *self.search(MILD, 30, "--jobs", 2))["programs"], 50)
        self.found(*self.search(POLE, 300, out="pole"))
        finding = self.found(*self.search(POLE, 1, out="pole"))
        self.assertFalse(finding.get("fixed"))
        self.assertIn("Inf first appears", (self.folder / "pole/report.html").read_text())

    def test_shards_merge(self):
        for shard in ("1/2", "2/2"):
            finding = self.found(*self.search(POLE, 300, "--shard", shard))
        self.assertEqual(finding["count"], 2)
        self.assertIn("another case", self.said(2, *self.search(MILD, 9, "--shard", "1/3")))

    def test_an_interrupt_stops_it_cleanly(self):
        (self.folder / "my.case").write_text(MILD)
        options = ("--out", "out", "--time", "10m", "--seed", 1)
        process = self.start("fuzz", "my.case", "-b", "ref", *options)
        while not (self.folder / "out/logs/ref-0.log").exists():
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        self.assertIn("no proof", self.finish(process, 0)[0])

    def test_bad_input(self):
        self.said(0, *self.search(MILD, 5, out="taken"))
        self.said(0, *fuzz("cpu", 5, "--ops", "neg", out="plain"))
        for message, text, arguments in [
            ("no input()", "y = ones([2]) / 0", ()),
            ("no input()", "y = input([0], f32) / 0", ()),
            ("my.case:2:", "x = input([2], f32)\ny = x +", ()),
            ("one case at a time", POLE, ("other.case",)),
            ("--ops shapes generated", POLE, ("--ops", "div")),
            ("--dtypes shapes generated", POLE, ("--dtypes", "f32")),
            ("--max-dim shapes generated", POLE, ("--max-dim", 4)),
            ("--steps shapes generated", POLE, ("--steps", 4)),
            ("another case", POLE, ("--out", "taken")),
            ("without a case", POLE, ("--out", "plain")),
            ("my.case", POLE, ("--json", "my.case")),
        ]:
            with self.subTest(message):
                self.assertIn(message, self.said(2, *self.search(text, 5, *arguments)))
                self.assertFalse((self.folder / "out").exists())
        self.assertIn("holds a search of my.case", self.said(2, *fuzz("cpu", 5, out="taken")))
        self.assertIn("absent.case", self.said(2, *fuzz("ref", 5, "absent.case")))


if __name__ == "__main__":
    unittest.main()
