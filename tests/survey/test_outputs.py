"""No command lets --json or --html replace an input."""

import json
import unittest

from dumps import FolderTest, npy, tensor

CASE = b"x = ones([1])\n"
TENSOR = npy(tensor("f32", [1]))
FILES = {
    "k1.case": CASE,
    "k2.case": CASE,
    "LOUD.CASE": CASE,
    "script": CASE,
    "blas.known": b"# none\n",
    "accepted": b"# none\n",
    "keep.npy": TENSOR,
    "weights": TENSOR,
    "model.pt": b"\x80\x02.",
    "libmine.so": b"a library",
}

# Each command, with the option whose value comes next.
WRITERS = [
    ["run", "k2.case", "-b", "ref", "--json"],
    ["run", "k2.case", "-b", "ref", "--html"],
    ["fuzz", "-b", "cpu", "--runs", "1", "--out", "campaign", "--json"],
    ["backends", "-b", "cpu", "--json"],
    ["scan", "keep.npy", "--json"],
    ["diff", "keep.npy", "keep.npy", "--json"],
]


class Outputs(FolderTest):
    def setUp(self):
        super().setUp()
        for name, content in FILES.items():
            self.write(name, content)
        (self.folder / "link.json").symlink_to("k1.case")

    def assert_refused(self, args, cause, **options):
        done = self.command(*args, text=True, **options)
        self.assertEqual((done.returncode, done.stdout), (2, ""), args)
        self.assertIn(cause, done.stderr)
        self.assertEqual({name: (self.folder / name).read_bytes() for name in FILES}, FILES)

    def test_every_command_spares_every_kind_of_input(self):
        for writer in WRITERS:
            for path, kind in [
                ("k1.case", "a case file"),
                ("LOUD.CASE", "a case file"),
                ("link.json", "a case file"),
                ("blas.known", "a file of known findings"),
                ("keep.npy", "a tensor file"),
                ("weights", "a tensor file"),
                ("model.pt", "a tensor file"),
            ]:
                cause = f"{writer[-1]} takes the file to write, and {path} names {kind}"
                self.assert_refused([*writer, path], cause)

    def test_an_input_of_any_name_is_spared(self):
        cause = "names one of this command's inputs"
        for option in ("--json", "--html"):
            for args in [
                ["./script", "script"],
                ["accepted", "k1.case", "--known", "accepted", "--known", "blas.known"],
                ["libmine.so", "k1.case", "-b", "blas:./libmine.so,ftz"],
            ]:
                self.assert_refused(["run", option, *args], cause)
            with open(self.folder / "script", "rb") as script:
                self.assert_refused(["run", "-", option, "script"], cause, stdin=script)

    def test_earlier_results_and_devices_are_still_written(self):
        args = ["run", "k1.case", "-b", "ref", "--known", "/dev/null", "--html", "/dev/null"]
        self.write("results", b"{}")
        self.assertEqual(self.command(*args, "--json", "results").returncode, 0)
        self.assertEqual(len(json.loads((self.folder / "results").read_bytes())["cases"]), 1)


if __name__ == "__main__":
    unittest.main()
