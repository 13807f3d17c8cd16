"""Cases and their files through the command: paths, names and refusals."""

import json
import os
import pickle
import resource
import struct
import subprocess
import tempfile
import unittest
import zipfile
from pathlib import Path

NANHOUND = os.path.abspath(os.environ["NANHOUND"])


def npy(values, descr="<f4", shape=None):
    header = repr({"descr": descr, "fortran_order": False, "shape": shape or (len(values),)})
    header = header.ljust(117).encode() + b"\n"
    data = struct.pack(f"<{len(values)}f", *values)
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data


def safetensors(**tensors):
    header, data = {}, b""
    for name, (dtype, shape, content) in tensors.items():
        offsets = [len(data), len(data) + len(content)]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
        data += content
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def exit_status(*arguments, **options):
    command = [NANHOUND, *arguments]
    return subprocess.run(command, capture_output=True, check=False, **options).returncode


def allow_few_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))


def allow_2_gib():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))


class Loading(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        # The second part is not UTF-8.
        self.folder = Path(scratch.name) / os.fsdecode("数据 ".encode() + b"\xe9")
        self.folder.mkdir()
        (self.folder / "x.npy").write_bytes(npy([1, 2]))
        (self.folder / "cut.npy").write_bytes(npy([1], shape=(1000,)))
        (self.folder / "deep.npy").write_bytes(npy([1], shape=(1,) * 9))
        (self.folder / "model.pt").write_bytes(pickle.dumps([1]))
        (self.folder / "w.safetensors").write_bytes(
            safetensors(
                weight=("BF16", [2], b"\x80\x3f\x00\xc0"),
                phase=("C32", [1], bytes(8)),
            )
        )
        with zipfile.ZipFile(self.folder / "重.npz", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.npy", npy([3]))
            archive.writestr("b.npy", npy([4]))

    def run_case(self, *arguments, **options):
        command = [NANHOUND, "run", *arguments, "-b", "cpu", "--json", "-"]
        done = subprocess.run(command, capture_output=True, check=False, **options)
        return done.returncode, json.loads(done.stdout)["cases"][0]

    def run_text(self, text, **options):
        path = self.folder / "it.case"
        path.write_text(text, encoding="utf-8")
        return self.run_case(path, cwd="/", **options)

    def test_paths_start_at_the_case(self):
        status, case = self.run_text(
            """
            y = load("x.npy") + load("w.safetensors", "weight") * np.load("重.npz")["b"]
            expect y == tensor([5, -6], f32)
            expect y == tensor([5, -6], f32) on "cpu"
            """
        )
        self.assertEqual(status, 0, case)
        self.assertEqual([it["status"] for it in case["expectations"]], ["passed"] * 2)

    def test_paths_of_a_given_text_start_at_the_current_folder(self):
        text = "y = -load('x.npy'); expect y == tensor([-1, -2], f32)"
        self.assertEqual(self.run_case("-e", text, cwd=self.folder)[0], 0)
        self.assertEqual(self.run_case("-", input=text.encode(), cwd=self.folder)[0], 0)

    def test_a_write_reaches_neither_the_file_nor_another_load(self):
        status, case = self.run_text(
            "a = load('x.npy'); a += 1; expect load('x.npy') == tensor([1, 2], f32)"
        )
        self.assertEqual(status, 0, case)
        self.assertEqual((self.folder / "x.npy").read_bytes(), npy([1, 2]))

    def test_a_file_is_opened_once(self):
        text = "y = load('w.safetensors', 'weight') + load('重.npz', 'a')\n" * 100
        status, case = self.run_text(text, preexec_fn=allow_few_files)
        self.assertEqual(status, 0, case.get("error"))

    def test_a_refusal_is_bad_input_even_where_an_error_is_expected(self):
        for arguments, cause in [
            ("'absent.npy'", "No such file"),
            ("'cut.npy'", "cut.npy"),
            ("'deep.npy'", "rank"),
            ("'model.pt'", "pickle"),
            ("'w.safetensors', 'phase'", "C32"),
            ("'w.safetensors', 'wieght'", "did you mean 'weight'"),
            ("'w.safetensors', 'bias'", "it holds 'weight', 'phase'"),
            ("'重.npz'", "it holds 'a', 'b'"),
            ("'x.npy', 0", "expected a string"),
        ]:
            with self.subTest(arguments):
                status, case = self.run_text(f"\ny = load({arguments})\nexpect error value")
                self.assertEqual((status, case["error"]["line"]), (2, 2))
                self.assertIn(cause, case["error"]["message"])

    def test_a_finding_carries_its_large_inputs(self):
        faulty = "blas:" + os.path.abspath(os.environ["LONG_DOT"])
        campaign = self.folder / "campaign"
        scope = ["--ops", "matmul", "--dtypes", "f32", "--steps", "1", "--max-dim", "600"]
        search = ["fuzz", "-b", faulty, "--out", campaign, "--runs", "300", "--seed", "1", *scope]
        self.assertEqual(exit_status(*search, "--jobs", "1"), 1)
        stored = sorted(campaign.glob("findings/*/repro.safetensors"))
        self.assertTrue(stored)
        moved = stored[0].parent.rename(self.folder / "moved")
        self.assertEqual(exit_status("run", moved / "repro.case", "-b", faulty), 1)
        self.assertEqual(exit_status("run", moved / "repro.case", "-b", "cpu"), 0)

    def test_the_address_space_is_checked_before_the_run(self):
        if exit_status("--version", preexec_fn=allow_2_gib) != 0:
            self.skipTest("a sanitized build cannot start in 2 GiB")
        status, case = self.run_text("y = zeros([60_000_000]) + 1", preexec_fn=allow_2_gib)
        self.assertEqual(status, 2)
        self.assertIn("ulimit -v allows 2 GiB", case["error"]["message"])

    def test_an_empty_file_does_not_pass(self):
        status, case = self.run_text("\n")
        self.assertEqual((status, case["error"]["message"]), (2, "the case is empty"))


if __name__ == "__main__":
    unittest.main()
