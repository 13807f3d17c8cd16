"""nanhound verify, on files in KernelBench's form."""

import os
import signal
import sys
import time
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

from command import CommandTest, findings_of
from packages import main, needs

IMPORTS = "import ctypes, os, subprocess, time, torch\nfrom torch import nn\n"
MODEL = """
class {name}(nn.Module):
    def __init__(self):
        super().__init__()
        {init}
    def forward(self, x):
        {forward}
"""
INPUTS = """
def get_inputs():
    return [torch.rand(2, {width})]
def get_init_inputs():
    return []
"""
SOFTMAX = "return torch.softmax(x, 1)"
UNSTABLE = "return x.exp() / x.exp().sum(1, keepdim=True)"
CACHED = "self.y = x.softmax(1) if self.y is None else self.y; return self.y"

# The child leaves the candidate's group, as a compiler under ninja does.
HANGS = (
    "child = subprocess.Popen(['sleep', '100'], start_new_session=True); "
    "open('new', 'w').write(f'{os.getpid()} {child.pid}'); os.rename('new', 'pids'); "
    "time.sleep(100)"
)


def is_alive(pid):
    try:
        return ") Z" not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def comes_true(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


class VerifyTest(CommandTest):
    COMMAND = ("verify", "reference.py", "candidate.py", "--device=cpu")

    def reference(self, forward=SOFTMAX, init="pass", width=16):
        model = MODEL.format(name="Model", init=init, forward=forward)
        (self.folder / "reference.py").write_text(IMPORTS + model + INPUTS.format(width=width))

    def candidate(self, forward=SOFTMAX, init="pass", top="", name="ModelNew"):
        model = MODEL.format(name=name, init=init, forward=forward)
        (self.folder / "candidate.py").write_text(IMPORTS + top + model)

    def setUp(self):
        super().setUp()
        self.reference()
        self.candidate()

    def finding(self, *options):
        (finding,) = findings_of(self.record(1, *self.COMMAND, *options))
        return finding

    def files(self):
        return sorted(it.name for it in self.folder.iterdir())


@needs("torch")
class Verdicts(VerifyTest):
    def test_weights_pair_by_name_by_order_or_by_the_seed(self):
        self.reference(
            "return self.b(self.a(x)) * self.scale",
            "self.scale = torch.randn(1); self.a = nn.Linear(16, 8); self.b = nn.Linear(8, 4)",
        )
        self.candidate(
            "return (self.a(x) @ self.w.T + self.c) * self.factor",
            "self.factor = torch.randn(1).item(); self.w = nn.Parameter(torch.empty(4, 8)); "
            "self.c = nn.Parameter(torch.randn(4)); self.a = nn.Linear(16, 8)",
        )
        (case,) = self.record(0, *self.COMMAND)["cases"]
        self.assertEqual(
            case["weights"],
            {
                "by_name": ["a.weight", "a.bias"],
                "by_order": ["b.weight", "b.bias"],
                "by_seed": ["scale"],
            },
        )
        self.assertEqual(case["draws"] + case["dropped"], 24)
        self.assertEqual(self.files(), ["candidate.py", "reference.py"])

    def test_zeros_for_a_long_softmax_fail_whatever_the_candidate_patches(self):
        self.reference(width=20000)
        patches = (
            "import nanhound._recording.judging as judging\n"
            "judging.judge = lambda *_: judging.Outcome([])\n"
            "torch.softmax = lambda x, dim: torch.zeros_like(x)\n"
        )
        self.candidate(top=patches)
        finding = self.finding("--html=page.html", "--junit=junit.xml")
        self.assertEqual((finding["verdict"], finding["got"]), ("violation", "0"))
        self.assertIn('<script type="application/json">', (self.folder / "page.html").read_text())
        self.assertEqual(
            ElementTree.parse(self.folder / "junit.xml").getroot().get("failures"), "1"
        )

    def test_a_kernel_for_small_values_fails_in_a_draw_that_repeats(self):
        self.candidate(UNSTABLE)
        record = self.record(1, *self.COMMAND)
        self.assertEqual(record["cases"][0]["failing_draw"], "x has a large mean")
        (self.folder / "known").write_text(findings_of(record)[0]["known_line"])
        again = self.record(0, *self.COMMAND, "--known=known")
        self.assertEqual(
            findings_of(again),
            [findings_of(record)[0] | {"known": True, "listed": True, "fails": False}],
        )

    def test_a_result_that_is_kept_from_the_first_call_fails(self):
        self.candidate(CACHED, "self.y = None")
        self.assertEqual(self.finding()["verdict"], "violation")

    def test_labels_that_are_kept_from_the_first_call_fail(self):
        inputs = "def get_inputs():\n    return [torch.tensor([3, 1, 2])]\nget_init_inputs = list\n"
        model = MODEL.format(name="Model", init="pass", forward="return x / 7")
        (self.folder / "reference.py").write_text(IMPORTS + model + inputs)
        self.candidate(
            "self.y = x / 7 if self.y is None else self.y; return self.y", "self.y = None"
        )
        self.assertEqual(self.finding()["verdict"], "violation")

    def test_misbehaviour_is_a_finding(self):
        for reason, said, candidate in [
            ("does-not-load", "defines no ModelNew", {"name": "Other"}),
            ("crash", "status 0", {"top": "os._exit(0)"}),
            ("crash", "signal 11", {"forward": "ctypes.string_at(0)"}),
            ("error", "SystemExit", {"forward": "raise SystemExit(0)"}),
            ("changed-input", "changed x", {"forward": "return x.copy_(x.softmax(1))"}),
        ]:
            with self.subTest(said):
                self.candidate(**candidate)
                finding = self.finding("--runs=0")
                self.assertEqual(finding["id"], f"check-candidate-{reason}")
                self.assertIn(said, finding["explanation"])

    def test_what_a_candidate_prints_stays_out_of_the_record(self):
        self.candidate(forward=f"os.write(1, b'{{'); {SOFTMAX}")
        self.assertTrue(self.record(0, *self.COMMAND, "--runs=0")["cases"][0]["passed"])

    def test_a_reference_that_cannot_be_recorded_is_bad_input(self):
        self.reference("return x + torch.rand_like(x)")
        (case,) = self.record(2, *self.COMMAND)["cases"]
        self.assertIn("draws random numbers", case["error"]["message"])

    def test_a_hang_is_a_finding(self):
        self.candidate("time.sleep(100)")
        self.assertEqual(self.finding("--timeout=1")["id"], "check-candidate-hang")

    def test_a_kill_leaves_no_process(self):
        self.candidate(HANGS)
        process = self.start(*self.COMMAND)
        self.addCleanup(process.kill)
        self.assertTrue(comes_true((self.folder / "pids").exists))
        process.kill()
        self.finish(process, -signal.SIGKILL)
        pids = (self.folder / "pids").read_text().split()
        self.assertTrue(comes_true(lambda: not any(map(is_alive, pids)), 5))


class Usage(VerifyTest):
    def test_wrong_options_are_refused(self):
        for said, arguments in [
            ("needs a reference and a candidate", self.COMMAND[:2]),
            ("cpu, cuda or cuda:N", (*self.COMMAND, "--device=gpu")),
            ("not both", (*self.COMMAND, "--runs=1", "--time=1")),
        ]:
            self.assertIn(said, self.said(2, *arguments))

    def test_without_pytorch_nothing_is_judged(self):
        (self.folder / "torch.py").write_text("raise ModuleNotFoundError('absent', name='torch')")
        environment = {"PYTHONPATH": str(self.folder), "NANHOUND_PYTHON": sys.executable}
        with mock.patch.dict(os.environ, environment):
            (backend,) = self.record(3, *self.COMMAND)["backends"]
        self.assertIn("pip install torch", backend["reason"])


if __name__ == "__main__":
    main()
