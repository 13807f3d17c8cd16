"""What a page holds before any script runs: its facts, its evidence and its commands."""

import html
import json
import os
import re
import shutil
import struct
import subprocess
import unittest

from command import NANHOUND, TEST_BLAS, CommandTest
from samples import ADAM, HOSTILE, LONE_NAN, SAMPLE, SAMPLE_ID, copy_finding

INDEX, EXPECTED, GOT, MARK = range(4)


class Page(CommandTest):
    def page(self, status, *arguments, option="--html", habits=""):
        self.said(status, *arguments, option, "r.html", habits=habits)
        return (self.folder / "r.html").read_text()

    def evidence(self, page):
        return [json.loads(it) for it in re.findall('application/json">(.*?)</script>', page)]

    def test_shrinking_keeps_a_lone_bad_element(self):
        [evidence] = self.evidence(self.page(0, "run", "-e", LONE_NAN, "-b", "ref"))
        index = ((2 * 4 + 1) * 100 + 77) * 80 + 33
        for view, mark in zip(evidence["views"], ["nan", "inf"], strict=True):
            self.assertLessEqual(len(view["cells"]), 1536)
            self.assertEqual([c[INDEX] for c in view["cells"] if c[MARK]], [index])
            self.assertEqual(view["cells"][view["focus"]][MARK], mark)
            self.assertEqual(sum(view["histogram"]) + view["unlike"], 96000)

    def test_the_graph_follows_writes_and_marks_the_chain(self):
        [evidence] = self.evidence(self.page(0, "run", "-e", LONE_NAN, "-b", "ref"))
        self.assertEqual(
            [(step["name"], step["role"], step["sources"]) for step in evidence["steps"]],
            [("x", "", []), ("x[...]", "", [0]), ("y", "chain", [1]), ("z", "focus", [2])],
        )
        self.assertEqual(evidence["steps"][2]["ideal"], [1, 90000])

    def test_each_kind_of_element_is_told_apart(self):
        text = "x = empty([5], f16); x[1:] = tensor([nan, 300, 1e-7, 0], f16); y = x * x"
        [evidence] = self.evidence(self.page(0, "run", "-e", text, "-b", "ref"))
        [cells] = [view["cells"] for view in evidence["views"] if view["name"] == "y"]
        self.assertEqual([cell[MARK] for cell in cells], ["undefined", "nan", "inf", "zero", ""])

    def test_a_large_and_long_case_stays_under_a_megabyte(self):
        text = "x = randn([48, 32], f64)\n" + "x = softmax(x, dim=1) + x\n" * 30 + "y = log(x)"
        page = self.page(0, "run", "-e", text, "-b", "cpu")
        self.assertLess(len(page.encode()), 1_000_000)
        self.assertGreater(self.evidence(page)[0]["left_out"], 0)

    def test_json_is_the_same_with_a_page_as_without(self):
        run = ["run", "-e", ADAM, "-b", "cpu"]
        self.assertEqual(self.record(0, *run, "--html", "r.html"), self.record(0, *run))

    def test_one_cause_in_many_cases_is_one_card(self):
        texts = [
            word for n in (1, 2) for word in ("-e", f"y = tensor([1e8, {n}, -1e8]) @ ones([3])")
        ]
        page = self.page(0, "run", *texts, "-b", "cpu")
        self.assertEqual(len(re.findall('<details class="card new"', page)), 1)
        self.assertIn("Also in", page)

    def top(self, *arguments):
        header = re.search("<header.*</header>", self.page(*arguments), re.DOTALL)[0]
        return " ".join(html.unescape(re.sub("<.*?>", " ", header)).split())

    def save(self, name, **vectors):
        entries, data = {}, b""
        for key, values in vectors.items():
            span = [len(data), len(data) + 4 * len(values)]
            entries[key] = {"dtype": "F32", "shape": [len(values)], "data_offsets": span}
            data += struct.pack(f"<{len(values)}f", *values)
        header = json.dumps(entries).encode()
        (self.folder / name).write_bytes(struct.pack("<Q", len(header)) + header + data)

    def test_the_top_has_a_findings_clues(self):
        self.save("t.safetensors", x=range(12), y=[0, -1, -2, -3, *range(4, 12)])
        top = self.top(1, "check", "neg(x)", "t.safetensors", "--got", "y")
        for clue in "Allowed -4", "elements 4 and up", "times about -1", "Line 1 of the formula":
            self.assertIn(clue, top)

    def test_the_top_of_a_diff_names_a_later_nan(self):
        self.save("a.safetensors", p=[1, 2], q=[1, 2])
        self.save("b.safetensors", p=[1 + 3 * 2**-23, 2], q=[1, float("nan")])
        top = self.top(0, "diff", "a.safetensors", "b.safetensors")
        self.assertIn("p differs in 1 of 2 elements, by up to 3 ULPs", top)
        self.assertIn("q differs in 1 of 2 elements, with NaN on one side only", top)

    def test_the_worst_leads_and_nothing_beside_it_says_passed(self):
        self.save("w.safetensors", bias=[0, 0], gate=[float("inf")], weight=[1, float("nan")])
        for arguments in [
            ("scan", "w.safetensors"),
            ("run", "-e", "y = zeros([1]) / 0", "-b", "ref"),
            ("run", "-e", "y = ones([1])", "-e", "y = zeros([1]) / 0", "-b", "ref"),
        ]:
            page = self.page(0, *arguments)
            self.assertIn("<title>Warning: NaN first appears", page)
            self.assertNotIn("Passed", page)
        for kinds in "nan,zero", "zero":
            page = self.page(1, "scan", "w.safetensors", "--fail-on", kinds)
            self.assertIn("<title>Failed: NaN first appears", page)
        self.assertIn("<title>Passed", self.page(0, "run", "-e", "y = ones([1])", "-b", "ref"))

    def test_a_model_is_not_shown_as_a_gpu(self):
        self.assertIn("model, not a GPU", self.page(0, "run", "-e", ADAM, "-b", "model:h100"))

    def test_the_command_to_copy_runs_that_case_and_nothing_else(self):
        name = "-" + HOSTILE.replace("/", "|") + ".case"
        (self.folder / name).write_text(ADAM)
        path = f"{os.path.dirname(NANHOUND)}:{os.environ['PATH']}"
        for case in ["./" + name], ["-e", f"{ADAM}# '$(touch hit)\\"]:
            page = self.page(1, "run", *case, "-b", "ref", "--fail-on", "zero")
            command = html.unescape(re.search('class="command"><code>(.*?)</code>', page)[1])
            done = subprocess.run(
                ["bash", "-c", command],
                cwd=self.folder,
                env={**os.environ, "PATH": path},
                capture_output=True,
                check=False,
            )
            self.assertEqual(done.returncode, 1, done.stderr)
            self.assertFalse((self.folder / "hit").exists())

    def test_a_campaign_keeps_its_evidence_for_a_machine_without_the_backend(self):
        fuzz = [
            "fuzz",
            "-b",
            TEST_BLAS,
            "--ops",
            "matmul",
            "--max-dim",
            8,
            "--runs",
            100,
            "--seed",
            1,
        ]
        self.said(1, *fuzz, "--out", "out", habits="tail_column")
        cells = self.evidence(self.page(1, "report", "out", option="-o"))[0]["views"][0]["cells"]
        self.assertIn("violation", [cell[MARK] for cell in cells])
        self.assertNotIn("evidence", json.dumps(self.record(1, "report", "out")))

    def test_damage_is_named_and_the_rest_is_reported(self):
        campaign = shutil.copytree(SAMPLE, self.folder / "out")
        original = campaign / "findings" / SAMPLE_ID
        (copy_finding(campaign, original, "cut") / "finding.json").write_text("{")
        (copy_finding(campaign, original, "newer") / "evidence.json").write_text('{"format": 99}')
        odd = copy_finding(campaign, original, "odd", title=HOSTILE, line=-5, shape=7, got=[])
        (odd / "evidence.json").write_text(json.dumps({"format": 1, "views": HOSTILE}))
        page = self.page(1, "report", "out", option="-o")
        cards = re.findall('class="card [a-z]+" id="(.*?)"', page)
        self.assertCountEqual(cards, [SAMPLE_ID, "newer", "odd"])
        self.assertIn("the finding cut is left out", page)
        self.assertRegex(page, "newer/evidence.json .*format 99")
        self.assertIn({"format": 1, "views": HOSTILE}, self.evidence(page))
        self.assertNotIn("<img", page)

    def test_a_newer_finding_is_refused_by_name(self):
        campaign = shutil.copytree(SAMPLE, self.folder / "out")
        copy_finding(campaign, campaign / "findings" / SAMPLE_ID, "newer", format=99)
        said = self.said(2, "report", "out", "-o", "r.html")
        self.assertRegex(said, "newer/finding.json .*format 99")


if __name__ == "__main__":
    unittest.main()
