"""python:FILE, on the example and on functions that are wrong on purpose."""

import json
import time
from pathlib import Path

from campaigns import QUIET, CampaignTest
from command import findings_of
from packages import main, needs

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
EXAMPLE = f"python:{ROOT / 'examples' / 'kernels.py'}"
UNRULY = f"python:{HERE / 'unruly.py'}"
LEAKY = """
kept = []
def neg(x):
    if len(kept) < 6000:
        kept.append(b"x" * 2**17)
    return -x
"""


def is_alive(pid):
    try:
        return ") Z" not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


@needs("numpy")
class UserFile(CampaignTest):
    def test_an_unruly_function_costs_a_finding_and_not_the_run(self):
        orders = [0, 1, 2, 3, 4, 5, 7, 8, 9, 6]
        text = "".join(f"y{order} = abs(full([2], {order}.0))\n" for order in orders)
        record = self.record(1, "run", "-e", text, "-b", UNRULY)
        findings = {finding["name"]: finding for finding in findings_of(record)}
        self.assertEqual(
            {name: it["id"].removeprefix("python-abs-") for name, it in findings.items()},
            {
                **dict.fromkeys(["y1", "y3", "y9"], "error"),
                "y4": "changed-input",
                "y5": "out-of-bounds",
                "y6": "crash",
                "y7": "wrong-dtype",
                "y8": "wrong-shape",
            },
        )
        self.assertRegex(findings["y1"]["explanation"], r"unruly.py:\d+: KeyError")
        self.assertIn("signal 6", findings["y6"]["explanation"])
        self.assertIn("f64[2], and not f32[2]", findings["y7"]["explanation"])

    def test_a_function_takes_just_the_calls_that_fit_its_parameters(self):
        text = "x = ones([2, 2]); a = sum(x, 0); b = sum(x); c = sum(x, 0, True); d = exp(x)"
        run = self.record(0, "run", "-e", text, "-b", UNRULY)["cases"][0]["runs"][-1]
        self.assertEqual((run["judged"], run["skipped"]), (1, 3))

    def test_strides_reach_the_function(self):
        self.said(0, "run", "-e", "y = clone(full([9], -2.0)[::-2])", "-b", UNRULY)

    def test_a_hang_is_a_finding_and_leaves_no_process(self):
        record = self.record(1, "run", "-e", "y = -full([1], 9.0)", "-b", UNRULY, "--timeout=0.2s")
        self.assertEqual([finding["oracle"] for finding in findings_of(record)], ["hang"])
        self.said(0, "run", "-e", "y = -ones([1])", "-b", UNRULY)
        pids = (self.folder / "pids").read_text().split()
        deadline = time.monotonic() + 60
        while any(map(is_alive, pids)) and time.monotonic() < deadline:
            time.sleep(0.01)
        self.assertEqual(list(filter(is_alive, pids)), [])

    def test_a_slow_import_is_no_hang(self):
        (self.folder / "slow.py").write_text("import time; time.sleep(1); neg = lambda x: -x")
        self.said(0, "run", "-e", "y = -ones([1])", "-b", "python:slow.py", "--timeout=0.2s")

    def test_a_function_that_leaks_gets_a_new_interpreter(self):
        (self.folder / "leaky.py").write_text(LEAKY)
        self.check_job_is_renewed("python:leaky.py", *QUIET, "--max-dim", 6)

    def test_a_file_gives_its_contract_and_must_have_a_function(self):
        (self.folder / "k.py").write_text("CONTRACT = 'ftz'; neg = lambda x: -x")
        self.assertIn("flushed", self.said(0, "backends", "-b", "python:k.py"))
        self.assertIn("no function add", self.said(3, "backends", "-b", "python:k.py,only=add"))

    def fuzz(self, status, backend, runs):
        options = ["--runs", runs, "--seed", 1, "--max-dim", 20, "--fail-on", "suspect"]
        self.said(status, "fuzz", "-b", backend, "--out", "out", *options)
        return self.folder / "out"

    def test_the_manuals_example_stays_clean(self):
        manual = (ROOT / "docs" / "your-kernels.md").read_text()
        shown = manual.split("```python file\n")[1].split("```")[0]
        self.assertIn(shown, (ROOT / "examples" / "kernels.py").read_text())
        campaign = json.loads((self.fuzz(0, EXAMPLE, 300) / "campaign.json").read_text())
        self.assertGreater(campaign["judged"], 200)

    def test_a_declared_kernels_mistake_is_found_and_reduced(self):
        backend = f"{UNRULY},only=lazy"
        [repro] = self.fuzz(1, backend, 60).glob("findings/*-unwritten/repro.case")
        [finding] = findings_of(self.record(1, "run", repro, "-b", backend))
        self.assertEqual(finding["shape"], [9])


if __name__ == "__main__":
    main()
