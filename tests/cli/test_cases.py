"""What cases/ promises as a whole, and that the remedies for its failures work when pasted."""

import json
import subprocess
import unittest
from collections import Counter
from pathlib import Path

from command import CASES, NANHOUND, TEST_BLAS, CommandTest

CAUSES = {
    "nan": "input zero-over-zero inf-over-inf inf-minus-inf zero-times-inf domain empty overflow",
    "inf": "input overflow divide-by-zero",
    "zero": "underflow truncation wrap cancellation over-inf times-zero empty",
    "wrap": "overflow",
    "undefined": "uninitialized divide-by-zero out-of-range overlap",
    "imprecise": "cancellation absorption rounding",
    "broadcast": "outer",
}
# These test backends, and have no stable form to teach.
ABOUT_BACKENDS = {"blas", "gpu"}
TWIN = ".stable.case"


def harmful_events(case):
    return [event for event in case["runs"][0]["events"] if not event["harmless"]]


def remedy_of(run):
    return next((event.get("remedy") for event in run["events"] if event["lead"]), None)


def pasted(source, edits):
    """The source as its author would edit it, without its expectations."""
    lines = source.splitlines()
    for edit in edits:
        kept = lines[edit["line"] - 1] + "\n" if edit["action"] == "add" else ""
        lines[edit["line"] - 1] = kept + edit["code"]
    return "".join(f"{line}\n" for line in lines if not line.startswith("expect "))


class Cases(CommandTest):
    @classmethod
    def setUpClass(cls):
        topics = [it for it in CASES.iterdir() if it.is_dir() and it.name not in ABOUT_BACKENDS]
        command = [NANHOUND, "run", *topics, "-b", "ref", "--json", "-"]
        record = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        cls.cases = {case["path"]: case for case in record["cases"]}

    def test_each_cause_does_harm_in_two_cases(self):
        seen = Counter()
        for case in self.cases.values():
            seen.update({(event["kind"], event["cause"]) for event in harmful_events(case)})
        wanted = [(kind, cause) for kind, causes in CAUSES.items() for cause in causes.split()]
        self.assertEqual([pair for pair in wanted if seen[pair] < 2], [])

    def test_the_failures_are_just_the_cases_with_a_stable_twin(self):
        failures = {path for path, case in self.cases.items() if harmful_events(case)}
        twinned = {path.replace(TWIN, ".case") for path in self.cases if path.endswith(TWIN)}
        self.assertEqual(failures, twinned)
        self.assertGreaterEqual(len(failures), 55)

    def test_each_case_starts_with_its_lesson(self):
        silent = [path for path, case in self.cases.items() if not case["source"].startswith("# ")]
        self.assertEqual(silent, [])

    def test_the_index_lists_each_topic(self):
        index = (CASES / "README.md").read_text()
        topics = {path.parent.name for path in CASES.rglob("*.case")}
        self.assertEqual([topic for topic in topics if f"({topic}/)" not in index], [])

    def test_each_tried_remedy_leaves_no_harm_when_pasted(self):
        for number, (path, case) in enumerate(self.cases.items()):
            remedy = remedy_of(case["runs"][0])
            if remedy and remedy["tried"] and " the output " not in remedy["text"]:
                self.assertTrue(remedy["edits"], path)
                cured = self.folder / f"{number}-{Path(path).name}"
                cured.write_text(pasted(case["source"], remedy["edits"]))
        cases = self.record(0, "run", ".", "-b", "ref")["cases"]
        self.assertGreaterEqual(len(cases), 50)
        for case in cases:
            left = [it for it in harmful_events(case) if it["cause"] != "times-zero"]
            self.assertEqual(left, [], case["source"])


class RemediesOnBackends(CommandTest):
    # The product is subnormal, and is lost where subnormals are flushed.
    TINY = "y = tensor([1e-20], f32) @ tensor([1e-20], f32)"

    def remedies(self, status, backend, habits):
        (case,) = self.record(status, "run", "-e", self.TINY, "-b", backend, habits=habits)["cases"]
        return [remedy_of(run) for run in case["runs"]]

    def test_an_event_that_only_a_backend_has_is_cured_on_it(self):
        of_reference, of_backend = self.remedies(0, f"{TEST_BLAS},ftz", "flush")
        self.assertIsNone(of_reference)
        self.assertEqual(of_backend["text"], "with y in f64 no output loses a value")
        self.assertTrue(of_backend["tried"])

    def test_a_wrong_backend_gets_none(self):
        self.assertEqual(self.remedies(1, TEST_BLAS, "flush"), [None, None])


if __name__ == "__main__":
    unittest.main()
