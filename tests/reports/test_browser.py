"""Real reports in Chromium, used with the mouse and the keyboard."""

import shutil
import sys
import unittest

from browser import CHROMIUM, Browser
from command import HERE, CommandTest
from samples import ADAM, LONE_NAN, SAMPLE

NUMBERS = HERE.parent.parent / "reports/html/scripts/numbers.js"
SKIPPED = 77


class InChromium(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def open_case(self, text, **options):
        (self.folder / "a.case").write_text(text)
        self.said(0, "run", "a.case", "-b", "ref", "--html", "r.html")
        self.browser.open(self.folder / "r.html", **options)

    def assert_quiet(self):
        self.assertEqual(self.browser.problems, [])
        self.assertEqual(self.browser.texts(".warning"), [])
        self.assertEqual([url[:5] for url in self.browser.requests], ["file:"])

    def element(self):
        """The chosen element's heading and rows, with single spaces."""
        return [" ".join(text.split()) for text in self.browser.texts(".element :is(h4, tr)")]

    def test_an_openblas_campaign(self):
        self.require_backend("openblas")
        browser = self.browser
        # Every version of OpenBLAS has divergences, if only by its rules for zero scalars.
        fuzz = ["fuzz", "-b", "openblas", "--ops", "mul,add,gemm", "--max-dim", 4, "--runs", 600]
        gate = ["--fail-on", "divergence"]
        findings = self.record(1, *fuzz, *gate, "--seed", 1, "--out", "out")["findings"]
        browser.open(self.folder / "out/report.html")
        self.assertIn(findings[0]["title"], browser.texts("h1")[0])
        self.assertEqual(len(browser.texts(".card")), len(findings))
        self.assertTrue(browser.texts(".grid .shade0"))

        last = findings[-1]
        browser.evaluate("document.querySelector('[name=op]').focus()")
        browser.press(*last["op"])
        alike = [finding for finding in findings if finding["op"] == last["op"]]
        self.assertEqual(len(browser.texts(".card")), len(alike))
        browser.press("/", *last["id"])
        self.assertEqual(len(browser.texts(".card")), 1)

        browser.click(f"#{last['id']} summary")
        self.assertTrue(self.element()[0].startswith(last["element"]))
        browser.click(f"#{last['id']} .heatmap", across=0.99, down=0.99)
        corner = str([size - 1 for size in last["shape"]]) if last["shape"] else ""
        self.assertTrue(self.element()[0].startswith(last["name"] + corner))
        for start in "Reference", "Backend", "Allowed":
            self.assertTrue(any(row.startswith(start) for row in self.element()), start)

        browser.evaluate(f"location.hash = '{findings[0]['id']}'")  # a link undoes the filters
        browser.settle()
        self.assertEqual(len(browser.texts(".card")), len(findings))
        self.assert_quiet()

    def test_a_nan_chain(self):
        browser = self.browser
        self.open_case(ADAM)
        self.assertEqual(browser.texts(".node.focus .name"), ["step"])
        self.assertEqual(browser.texts(".node.chain .name"), ["den"])
        self.assertEqual(self.element()[0], "step[0] NaN")
        browser.click(".heatmap", across=0.5)
        self.assertEqual(self.element()[:2], ["step[1] Inf", "g[1] f16 0.0001 0000011010001110"])
        browser.press("ArrowRight")
        self.assertEqual(self.element()[-1], "Computed f16 1 0011110000000000")
        browser.click(".node.chain")
        self.assertEqual(self.element()[0], "den[0] lost to zero")
        self.assert_quiet()

    def test_the_slices_of_a_shrunken_tensor_in_a_narrow_dark_window(self):
        browser = self.browser
        self.open_case(LONE_NAN, width=380, dark=True)
        self.assertLessEqual(browser.evaluate("document.documentElement.scrollWidth"), 380)
        self.assertRegex(self.element()[0], r"^z\[2, 1, 77, 33\] NaN")
        self.assertEqual(len(browser.texts(".heatmap .nan")), 2)
        browser.evaluate("document.querySelector('.heatmap').focus()")
        browser.press("PageDown")
        self.assertRegex(self.element()[0], r"^z\[2, 2,")
        self.assertEqual(browser.texts(".heatmap .nan"), [])
        browser.press("Enter")
        self.assertRegex(self.element()[0], r"^z\[2, 1, 77, 33\]")
        self.assert_quiet()

    def test_bits_are_read_as_their_values(self):
        rows = [
            ("f16", "fbff", "-65504"),
            ("f16", "1", "6e-08"),
            ("f16", "8000", "-0"),
            ("bf16", "7f7f", "3.39e+38"),
            ("e4m3", "7e", "448"),
            ("e4m3", "7f", "nan"),
            ("e5m2", "fc", "-inf"),
            ("f32", "3dcccccd", "0.1"),
            ("f64", "1", "5e-324"),
            ("i64", "8000000000000001", "-9223372036854775807"),
            ("u8", "ff", "255"),
        ]
        self.open_case(ADAM)
        calls = ", ".join(f"decimalOf('{dtype}', '{bits}')" for dtype, bits, _ in rows)
        values = self.browser.evaluate(f"{{ {NUMBERS.read_text()}; [{calls}] }}")
        self.assertEqual(values, [value for _, _, value in rows])

    def test_a_dtypes_limits_are_finite(self):
        self.open_case("x = ones([2], f64); y = x * 2")
        self.assertEqual(set(self.browser.texts(".limit")), {"← 5e-324", "1.8e+308 →"})

    def test_the_main_facts_need_no_script(self):
        self.open_case(ADAM, scripts=False)
        [top] = self.browser.texts("header")
        for fact in "NaN first", "Line 3: den[0]", "Line 4", "The program's", "nanhound run a.case":
            self.assertIn(fact, top)
        self.assertIn("underflows f16", top)
        self.assertEqual(self.browser.texts(".source .focus"), ["step = g / den\n"])

    def test_stored_evidence_of_format_1(self):
        shutil.copytree(SAMPLE, self.folder / "out")
        self.said(1, "report", "out", "-o", "r.html")
        self.browser.open(self.folder / "r.html")
        self.assertIn("outside the envelope", self.element()[0])
        self.assert_quiet()


if __name__ == "__main__":
    if not CHROMIUM:
        sys.exit(SKIPPED)
    unittest.main()
