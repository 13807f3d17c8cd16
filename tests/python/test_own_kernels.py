"""What a campaign on a user's own kernels must not let pass."""

import json
import struct

from campaigns import CampaignTest, fuzz
from command import findings_of, violations
from packages import main, needs

FILE = "python:kernels.py"
SMALL = ("--max-dim", 8, "--steps", 1)
HEAD = """
import os, pathlib, signal
import nanhound
import numpy as np
HERE = pathlib.Path(__file__).parent
"""

# A worker replays, and never has the fault.
IN_JOBS_ONLY = """
calls = 0
@nanhound.kernel("a + b", "a[n], b[n]", dtypes="f32", sizes="n >= 2")
def racy(a, b):
    global calls
    calls += 1
    is_job = "harness" in os.readlink(f"/proc/{{os.getppid()}}/exe")
    if is_job and calls % {period} == 0 and not (HERE / "mended").exists():
        {fault}
    return a + b
"""

TWO_SUMS = """
@nanhound.kernel("a + b", "a[n], b[n]", dtypes="f32")
def first(a, b):
    return {first}
@nanhound.kernel("a + b", "a[n], b[n]", dtypes="f64")
def second(a, b):
    return {second}
def slip(y):
    stepped = np.nextafter(np.nextafter(y, 0), 0)
    return np.where(np.isfinite(y), stepped, y)
"""

NARROW_GATE = """
@nanhound.kernel("cast(silu(a.float()) * b, f16)", "a[n], b[n]", dtypes="f16")
def {name}(a, b):
    wide = a.astype(np.float32)
    gate = (wide / (1 + np.exp(-wide))).astype(np.float16)
    return (gate.astype(np.float32) * b).astype(np.float16)
"""


@needs("numpy")
class Kernels(CampaignTest):
    def define(self, text):
        (self.folder / "kernels.py").write_text(HEAD + text)

    def failing(self, record):
        return [it for it in record["findings"] if it["fails"]]

    def accept(self, record):
        lines = [it["known_line"] for it in self.failing(record)]
        (self.folder / "my.known").write_text("\n".join(lines))
        return lines


class Races(Kernels):
    def test_a_wrong_value_that_never_replays_fails_until_it_has_long_been_gone(self):
        self.define(IN_JOBS_ONLY.format(period=200, fault="return np.full_like(a, 12345)"))
        record = self.record(1, *fuzz(FILE, 1000, *SMALL))
        finding = max(self.failing(record), key=lambda it: it["count"])
        self.assertFalse(finding["replays"])
        self.assertTrue(150 < finding["interval"] < 1200, finding["interval"])
        seen = (self.folder / finding["seen_file"]).read_bytes()
        (length,) = struct.unpack_from("<Q", seen)
        self.assertLessEqual({"operand0", "operand1", "got"}, set(json.loads(seen[8 : 8 + length])))
        self.assertIn(struct.pack("<f", 12345), seen)
        self.assertIn("shows once in about", self.said(1, "report", "out"))

        (self.folder / "mended").touch()
        self.said(1, *fuzz(FILE, 10 * finding["interval"], *SMALL))
        longest = max(it["interval"] for it in self.failing(record))
        self.assertIn("fixed:", self.said(0, *fuzz(FILE, 21 * longest, *SMALL)))

    def test_a_crash_that_never_replays_fails(self):
        self.define(IN_JOBS_ONLY.format(period=200, fault="os.abort()"))
        record = self.record(1, *fuzz(FILE, 300, *SMALL))
        self.assertEqual(violations(record["findings"]), ["python-add-racy-crash"])

    def test_a_kill_from_outside_is_no_finding(self):
        self.define(IN_JOBS_ONLY.format(period=200, fault="os.kill(os.getpid(), signal.SIGKILL)"))
        record = self.record(0, *fuzz(FILE, 300, *SMALL))
        self.assertGreater(record["restarts"], 0)
        self.define("""
def neg(x):
    if not (HERE / "killed").exists():
        (HERE / "killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return -x
""")
        self.said(0, "run", "-e", "y = -ones([2])", "-b", FILE)

    def test_a_search_keeps_what_does_not_replay(self):
        self.define(IN_JOBS_ONLY.format(period=1, fault="return a - b"))
        (self.folder / "sum.case").write_text(
            "y = input([4], low=1, high=2) + input([4], low=1, high=2)"
        )
        options = ("--out", "out", "--runs", 100, "--seed", 1)
        record = self.record(1, "fuzz", "sum.case", "-b", FILE, *options)
        self.assertEqual([it["replays"] for it in self.failing(record)], [False])


class Verdicts(Kernels):
    def test_a_suspect_fails_and_its_line_excuses_that_kernel_alone(self):
        self.define(NARROW_GATE.format(name="swiglu"))
        record = self.record(1, *fuzz(FILE, 300, *SMALL))
        (line,) = self.accept(record)
        self.assertRegex(line, "^python-fused-unusual-error kernel=swiglu error=")
        self.said(0, "report", "out", "--known", "my.known")
        self.define(NARROW_GATE.format(name="other"))
        said = self.said(1, *fuzz(FILE, 300, *SMALL, "--known", "my.known", out="again"))
        self.assertIn("kernel=other", said)

    def test_a_kernel_that_is_never_conclusive_fails(self):
        self.define("""
CONTRACT = "fastmath"
@nanhound.kernel("sin(abs(a) + 9)", "a[n]", dtypes="f32")
def sine(a):
    return np.where(np.isfinite(a), np.float32(0.5), np.float32("nan"))
""")
        (finding,) = self.failing(self.record(1, *fuzz(FILE, 300, *SMALL)))
        self.assertEqual((finding["verdict"], finding["never_conclusive"]), ("inconclusive", True))
        self.said(1, "run", f"out/findings/{finding['id']}/repro.case", "-b", FILE)

    def test_a_kernel_that_is_never_judged_is_named(self):
        good = "def neg(x):\n    return -x\n"
        self.define(good + "def abs(x):\n    return np.abs(x)")
        self.said(0, *fuzz(FILE, 100, *SMALL))
        self.define(good + "def abs(x, other):\n    return x * 0")
        for arguments in fuzz(FILE, 100, *SMALL), ("report", "out"):
            self.assertRegex(self.said(3, *arguments), "not judged: abs of .*'other'")
        self.said(0, *fuzz(FILE, 100, *SMALL, "--ops", "neg", out="only"))
        self.assertIn(
            "not judged: abs", self.said(3, "run", "-e", "y = abs(-ones([1]))", "-b", FILE)
        )

    def test_a_line_for_a_slip_excuses_no_gross_error(self):
        self.define(TWO_SUMS.format(first="slip(a + b)", second="a + b"))
        record = self.record(1, *fuzz(FILE, 300, *SMALL))
        line = "python-add-first-wrong-value kernel=first error=8x"
        self.assertIn(line, self.accept(record))
        known = ("--known", "my.known")
        self.said(0, *fuzz(FILE, 300, *SMALL, *known))
        self.define(TWO_SUMS.format(first="a - b", second="a + b"))
        self.said(1, "run", "-e", "y = ones([2]) + ones([2])", "-b", FILE, *known)
        record = self.record(1, *fuzz(FILE, 300, *SMALL, *known))
        repro = "out/findings/python-add-first-wrong-value/repro.case"
        (finding,) = findings_of(self.record(1, "run", repro, "-b", FILE, *known))
        self.assertTrue(finding["listed"], "the repro shows what the line does not excuse")

    def test_a_second_kernel_of_the_same_formula_is_judged_too(self):
        self.define(TWO_SUMS.format(first="a + b", second="a - b").replace("f64", "f32"))
        self.assertIn("second returns", self.said(1, *fuzz(FILE, 300, *SMALL)))

    def test_a_gross_error_is_not_reduced_to_the_slip_beside_it(self):
        first = "np.where((np.arange(len(a)) == 6) & (len(a) == 7), 12345, slip(a + b))"
        self.define(TWO_SUMS.format(first=first, second="a + b"))
        (self.folder / "my.known").write_text("python-add-first-wrong-value kernel=first error=8x")
        options = ("-b", FILE, "--known", "my.known")
        case = ("-e", "b = ones([7]); z = b + b")
        self.assertIn("z[6]", self.said(1, "run", *case, *options))
        self.said(1, "reduce", *case, *options, "-o", "small.case")
        self.said(1, "run", "small.case", *options)
        self.said(1, *fuzz(FILE, 400, *SMALL, "--known", "my.known"))
        self.said(1, "run", "out/findings/python-add-first-wrong-value/repro.case", *options)


class Manners(Kernels):
    def test_an_exception_shows_its_message_and_not_its_notes(self):
        self.define("""
def neg(x):
    error = TypeError("the message")
    error.__notes__ = ["-----", "a last note"]
    raise error
""")
        self.assertIn(
            "TypeError: the message", self.said(1, "run", "-e", "y = -ones([2])", "-b", FILE)
        )

    def test_a_case_runs_no_code_that_the_command_does_not_name(self):
        self.define("(HERE / 'ran').touch()\ndef neg(x):\n    return -x")
        text = f'y = -input([2], low=0, high=1) / 0\nexpect no nan on "{FILE}"'
        (self.folder / "traded.case").write_text(text)
        self.assertIn("only if -b names it", self.said(0, "run", "traded.case", "-b", "ref"))
        self.said(0, "reduce", "traded.case")
        for _ in range(2):
            self.said(
                1, "fuzz", "traded.case", "-b", "cpu", "--out", "out", "--runs", 9, "--seed", 1
            )
        self.said(1, "report", "out")
        self.assertFalse((self.folder / "ran").exists())
        self.assertNotIn(
            "skipped:", self.said(0, "run", "traded.case", "-b", "python:./kernels.py")
        )
        self.assertTrue((self.folder / "ran").exists())


if __name__ == "__main__":
    main()
