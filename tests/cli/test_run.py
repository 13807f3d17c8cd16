"""`nanhound run`: exit statuses, the JSON record, and what may or must fail a run."""

import os
import signal
import subprocess
import unittest

from command import ABSENT_BLAS, NANHOUND, TEST_BLAS, CommandTest, findings_of, violations

PRODUCT = "y = ones([2, 3]) @ ones([3, 2])"
NAN = "x = tensor([1, 0], f32)\ny = x / x"
SKIPPED_ZERO = "y = tensor([nan, 1], f32) @ tensor([0, 1], f32)"
SKIPPED_ZERO_ID = "blas-matmul-skipped-zero"
DIVERGENT = "y = tensor([1e8, 1, -1e8], f32) @ ones([3])"
FALSE = "expect ones([1]) == zeros([1])"


class ExitStatus(CommandTest):
    def test_each_status_and_which_wins(self):
        blas = ("-b", TEST_BLAS)
        absent = ("-b", ABSENT_BLAS)
        for why, status, *arguments in [
            ("all is well", 0, "-e", PRODUCT),
            ("an event alone", 0, "-e", NAN),
            ("a divergence alone", 0, "-e", DIVERGENT, *blas),
            ("the reference judges nothing, and need not", 0, "-e", PRODUCT, "-b", "ref"),
            ("a false expectation", 1, "-e", FALSE),
            ("a violation", 1, "-e", SKIPPED_ZERO, *blas),
            ("one bad case of two", 1, "-e", FALSE, "-e", PRODUCT),
            ("no case", 2),
            ("no such file", 2, "absent.case"),
            ("no such option", 2, "-e", PRODUCT, "--tolerance", "1"),
            ("no such backend", 2, "-e", PRODUCT, "-b", "gpu"),
            ("bad syntax", 2, "-e", "y = ("),
            ("bad shapes", 2, "-e", "y = ones([2]) + ones([3])"),
            ("an unavailable backend", 3, "-e", PRODUCT, *absent),
            ("beside one that works", 3, "-e", PRODUCT, *absent, *blas),
            ("a backend that judged no step", 3, "-e", NAN, *blas),
            ("but one case is enough", 0, "-e", NAN, "-e", PRODUCT, *blas),
            ("a false expectation wins over 3", 1, "-e", FALSE, *absent),
            ("a violation wins over 3", 1, "-e", SKIPPED_ZERO, *absent, *blas),
            ("bad input wins over 1", 2, "-e", "y = (", "-e", FALSE),
            ("and over 3", 2, "-e", "y = (", *absent),
        ]:
            with self.subTest(why):
                self.said(status, "run", *arguments, habits="skip_zero")

    def test_fail_on(self):
        masked = "y = exp(tensor([0, -inf], f32))"
        for status, program, names in [
            (1, NAN, "nan"),
            (1, NAN, "inf,nan"),
            (0, NAN, "inf,divergence"),
            (0, masked, "inf"),
            (1, DIVERGENT, "divergence"),
            (0, PRODUCT, "divergence,inconclusive,skipped"),
            (2, PRODUCT, "nans"),
        ]:
            with self.subTest(program=program, names=names):
                self.said(status, "run", "-e", program, "-b", "cpu", "--fail-on", names)
        self.said(1, "run", "-e", PRODUCT, "-e", NAN, "-b", TEST_BLAS, "--fail-on", "skipped")


class FailedOutput(CommandTest):
    def run_into(self, output):
        command = [NANHOUND, "run", "-e", NAN, "-b", "cpu", "--json", "r.json", "--html", "r.html"]
        done = subprocess.run(command, cwd=self.folder, stdout=output, stderr=subprocess.PIPE)
        self.assertEqual(sorted(os.listdir(self.folder)), ["r.html", "r.json"])
        return done.returncode, done.stderr.decode()

    def test_a_closed_pipe_loses_no_file(self):
        reading, writing = os.pipe()
        os.close(reading)
        self.addCleanup(os.close, writing)
        self.assertEqual(self.run_into(writing), (-signal.SIGPIPE, ""))

    def test_a_full_device_is_not_given_another_cause(self):
        with open("/dev/full", "w") as full:
            status, errors = self.run_into(full)
        self.assertEqual(status, 2)
        self.assertRegex(errors, r"cannot write (all of )?standard output(: No space.*)?\n")


class PlainHarness(CommandTest):
    def test_an_artifact_replays_with_every_check(self):
        harness = os.path.join(os.path.dirname(NANHOUND), "nanhound-harness")
        for habit, size, finding in [("read_past", 64, "stray-read"), ("cached_b", 3, "earlier")]:
            (self.folder / "a.case").write_text(f"y = randn([{size}, 64]) @ randn([64, {size}])")
            environment = {**os.environ, "NANHOUND_BACKEND": TEST_BLAS, "TEST_BLAS": habit}
            done = subprocess.run(
                [harness, "a.case"], cwd=self.folder, env=environment, capture_output=True
            )
            self.assertRegex(done.stderr.decode(), f"violation blas-matmul-.*{finding}")


class Record(CommandTest):
    def test_it_has_the_promised_fields(self):
        (self.folder / "a.case").write_text(f"{NAN}\nz = y[None] @ tensor([[1], [0]], f32)\n")
        record = self.record(1, "run", "a.case", "-b", TEST_BLAS, habits="skip_zero")
        (case,) = record["cases"]
        (run,) = (run for run in case["runs"] if run["backend"] == TEST_BLAS)
        (finding,) = run["findings"]
        event = next(event for event in run["events"] if event["kind"] == "nan")
        self.assertEqual(record["format"], 1)
        self.assertEqual((case["path"], case["passed"]), ("a.case", False))
        self.assertEqual((run["judged"], run["skipped"]), (1, 1))
        self.assertEqual(
            [event[key] for key in ("cause", "name", "line", "op", "index")],
            ["zero-over-zero", "y", 2, "div", [1]],
        )
        self.assertIsInstance(event["harmless"], bool)
        self.assertEqual(
            [finding[key] for key in ("id", "verdict", "oracle", "op", "name", "line", "index")],
            [SKIPPED_ZERO_ID, "violation", "envelope", "matmul", "z", 3, [0, 0]],
        )
        self.assertIn("a product with zero left out", finding["explanation"])

    def test_an_expectation_is_about_its_own_backend(self):
        text = f'{SKIPPED_ZERO}\nexpect y == tensor(1.0) on "{TEST_BLAS}"\nexpect y == tensor(nan)'
        for habits, outcome in [("skip_zero", "passed"), ("", "failed")]:
            record = self.record(1, "run", "-e", text, "-b", f"{TEST_BLAS},ftz", habits=habits)
            results = {it["backend"]: it["status"] for it in record["cases"][0]["expectations"]}
            self.assertEqual(results, {"ref": "passed", TEST_BLAS: outcome})

    def test_an_expectation_on_an_unavailable_backend_is_skipped(self):
        arguments = ("run", "-e", f'{FALSE} on "{ABSENT_BLAS}"')
        (result,) = self.record(0, *arguments)["cases"][0]["expectations"]
        self.assertEqual(result["status"], "skipped")
        self.assertRegex(self.said(0, *arguments), "skipped.*absent.so")

    def test_a_backend_that_ran_nothing_passes_no_expectation(self):
        for status, value, outcome in [(0, 0.5, "skipped"), (1, 2.0, "failed")]:
            text = f'y = ones([]) / 2; expect y == tensor({value}) on "{TEST_BLAS}"'
            record = self.record(status, "run", "-e", text, "-e", PRODUCT, "-b", TEST_BLAS)
            (result,) = record["cases"][0]["expectations"]
            self.assertEqual(result["status"], outcome)

    def test_a_wrong_number_is_put_down_to_the_backend(self):
        record = self.record(1, "run", "-e", PRODUCT, "-b", TEST_BLAS, habits="drop_last")
        events = record["cases"][0]["runs"][1]["events"]
        self.assertEqual([(it["kind"], it["cause"]) for it in events], [("imprecise", "backend")])


class Known(CommandTest):
    def run_with(self, status, known, *arguments):
        (self.folder / "known").write_bytes(known)
        arguments = ("-e", SKIPPED_ZERO, "-b", TEST_BLAS, "--known", "known", *arguments)
        return self.said(status, "run", *arguments, habits="skip_zero")

    def test_a_listed_violation_is_shown_and_fails_nothing(self):
        listed = SKIPPED_ZERO_ID.encode()
        for known in [
            listed,
            b"# why\r\n\r\n  " + listed + b"\t# and why\r\n",
            b"\xef\xbb\xbf" + listed + b"#\n",
            f"{SKIPPED_ZERO_ID}\r\n".encode("utf-16"),
        ]:
            with self.subTest(known):
                said = self.run_with(0, known)
                self.assertIn("matmul drops a NaN", said)
                self.assertNotIn("not seen", said)

    def test_only_the_whole_id_counts(self):
        for known in ["", f"# {SKIPPED_ZERO_ID}", "blas-matmul", f"{SKIPPED_ZERO_ID}s"]:
            with self.subTest(known):
                self.run_with(1, known.encode())

    def test_a_stale_entry_is_named(self):
        said = self.run_with(0, f"{SKIPPED_ZERO_ID}\nblas-gemm-mended\n".encode())
        self.assertRegex(said, "not seen.*: blas-gemm-mended\n")

    def test_a_bad_file_is_refused(self):
        self.assertIn("known:2:", self.run_with(2, b"one\ntwo words\n"))
        self.assertIn("absent", self.run_with(2, b"", "--known", "absent"))


class Faults(CommandTest):
    def findings(self, status, habits, program, *arguments):
        record = self.record(
            status, "run", "-e", program, "-b", TEST_BLAS, *arguments, habits=habits
        )
        return findings_of(record)

    def test_each_draws_its_finding(self):
        wide = "y = ones([1, 1]) @ reshape(arange(5, f32), [1, 5])"
        zeroed = "y = gemm(full([1, 1], nan), ones([1, 1]), ones([1, 1]), alpha=0)"
        random = "y = randn([4, 64]) @ randn([64, 4], seed=1)"
        dsdot = "x = tensor([4097], f32); y = matmul(x, x, out=f64)"
        for habit, program, name, explanation in [
            ("drop_last", PRODUCT, "matmul-sgemm-dropped-terms", "the last term left out"),
            ("tail_column", wide, "matmul-sgemm-wrong-value", "none of the usual causes"),
            ("tf32", random, "matmul-narrowed-inputs", "inputs truncated to TF32"),
            ("flush", "y = full([2], 1e-40) @ ones([2])", "matmul-flushed", "subnormals"),
            ("skip_zero", SKIPPED_ZERO, "matmul-skipped-zero", "0 * NaN"),
            ("read_c", PRODUCT, "matmul-sgemm-read-unset-memory", "holds no operand"),
            ("read_zeroed", zeroed, "gemm-zero-alpha-read", "alpha = 0"),
            ("narrow_dsdot", dsdot, "matmul-dsdot-wrong-value", "rounded to f32"),
            ("overrun", PRODUCT, "matmul-sgemm-out-of-bounds", "past the end of c"),
            ("unwritten", PRODUCT, "matmul-sgemm-unwritten", ""),
            ("change_input", PRODUCT, "matmul-sgemm-changed-input", "operand 1"),
            ("round_up", PRODUCT, "matmul-sgemm-changed-mode", "rounding mode"),
            ("round_up_at_once", PRODUCT, "changed-mode-on-load", "loading the library"),
            ("crash", PRODUCT, "matmul-sgemm-crash", "signal 6"),
            ("quit", PRODUCT, "matmul-sgemm-crash", "exited with status 0"),
        ]:
            with self.subTest(habit):
                self.assertEqual(self.findings(0, "", program), [])
                (finding,) = self.findings(1, habit, program)
                self.assertEqual(finding["id"], f"blas-{name}")
                self.assertIn(explanation, finding["explanation"])

    def test_a_suspect_is_explained_and_fails_only_if_asked(self):
        program = "y = randn([4, 4096]) @ randn([4096, 4], seed=1)"
        (finding,) = self.findings(1, "tf32", program, "--fail-on", "suspect")
        self.assertEqual(finding["verdict"], "suspect")
        arguments = ("run", "-e", program, "-b", TEST_BLAS, "--html", "page.html")
        said = self.said(0, *arguments, habits="tf32")
        for text in (said, (self.folder / "page.html").read_text()):
            for words in ("suspect", finding["usual"], finding["pattern"], "truncated to TF32"):
                self.assertIn(words, text)

    def test_a_mode_set_on_load_has_one_id_whatever_runs(self):
        findings = self.findings(1, "round_up_at_once", f"{PRODUCT}\nz = ones([2], f64) * 2")
        self.assertEqual(violations(findings), ["blas-changed-mode-on-load"] * 2)

    def test_a_hang_is_a_finding(self):
        """The one call never returns, so no speed of machine changes the outcome."""
        findings = self.findings(1, "hang", PRODUCT, "--timeout", "50ms")
        self.assertEqual(violations(findings), ["blas-matmul-sgemm-hang"])

    def test_the_run_goes_on_after_a_crash(self):
        program = f"{PRODUCT}\n{SKIPPED_ZERO}"
        findings = self.findings(1, "crash,skip_zero", program, "-e", SKIPPED_ZERO)
        self.assertEqual(violations(findings), ["blas-matmul-sgemm-crash", *[SKIPPED_ZERO_ID] * 2])

    def test_what_a_library_prints_stays_out_of_the_record(self):
        self.assertEqual(self.findings(0, "chatty", PRODUCT), [])
        self.assertIn(
            "has multiplied", self.said(0, "run", "-e", PRODUCT, "-b", TEST_BLAS, habits="chatty")
        )

    def test_a_library_that_dies_as_it_loads_is_unavailable(self):
        said = self.said(3, "run", "-e", PRODUCT, "-b", TEST_BLAS, habits="no-such-habit")
        self.assertIn("while loading it", said)


if __name__ == "__main__":
    unittest.main()
