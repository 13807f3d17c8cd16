"""An output replaces only an empty file, or an earlier output of its own kind."""

import unittest

from dumps import FolderTest, npy, tensor

CASE = b"x = ones([1])\n"
TENSOR = npy(tensor("f32", [1]))
FILES = {
    "k1.case": CASE,
    "k2.case": CASE,
    "edited.case": b"# nan: zero-over-zero.\ny = zeros([1]) / 0  # mine\n",
    "longer.case": b"# nan: zero-over-zero.\nx1 = tensor([0], f32)\ny2 = x1 / 0\nz = y2 * 2\n",
    "config.json": b'{\n  "format": 1,\n  "version": "2",\n  "layers": 3\n}',
    "index.html": b'<!doctype html>\n<html lang="en">',
    "pytest.xml": b'<?xml version="1.0"?><testsuites><testsuite name="pytest">',
    "main.c": b"/* mine */\n",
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
    ["fuzz", "-b", "cpu", "--runs", "1", "--seed", "1", "--out", "campaign", "--json"],
    ["backends", "-b", "cpu", "--json"],
    ["scan", "keep.npy", "--json"],
    ["diff", "keep.npy", "keep.npy", "--junit"],
    ["reduce", "-e", "y = zeros([9]) / 0", "-b", "ref", "-o"],
    ["reduce", "k2.case", "-b", "ref", "--repro-c"],
    ["report", "campaign", "-o"],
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

    def test_every_command_spares_every_kind_of_file(self):
        for writer in WRITERS:
            for path in [*FILES, "link.json"]:
                self.assert_refused([*writer, path], f"would replace {path}, which is")

    def test_an_input_of_any_name_is_spared(self):
        cause = "is one of this command's inputs"
        for option in ("--json", "--html"):
            for args in [
                ["./script", "script"],
                ["accepted", "k1.case", "--known", "accepted", "--known", "blas.known"],
                ["libmine.so", "k1.case", "-b", "blas:./libmine.so,ftz"],
            ]:
                self.assert_refused(["run", option, *args], cause)
            with open(self.folder / "script", "rb") as script:
                self.assert_refused(["run", "-", option, "script"], cause, stdin=script)

    def test_an_earlier_output_is_replaced_only_by_its_own_kind(self):
        self.assertEqual(self.command(*WRITERS[2], "/dev/null").returncode, 0)
        kinds = {"--json": "record", "--html": "page", "--junit": "junit", "-o": "case"}
        writers = [(it, "page" if it[0] == "report" else kinds.get(it[-1])) for it in WRITERS]
        for first, first_kind in filter(all, writers):
            self.write("results", b"")
            self.assertEqual(self.command(*first, "results").returncode, 0, first)
            written = (self.folder / "results").read_bytes()
            for second, kind in writers:
                self.write("results", written)
                status = self.command(*second, "results").returncode
                self.assertEqual(status, 0 if kind == first_kind else 2, (first, second))

    def test_two_outputs_cannot_share_a_file(self):
        run = ["run", "k1.case", "-b", "ref"]
        self.assert_refused([*run, "--json", "x", "--html", "./x"], "both name")
        (self.folder / "to-x").symlink_to("x")
        self.assert_refused([*run, "--json", "to-x", "--html", "x"], "both name")
        self.assert_refused([*run, "--json", "-", "--junit", "-"], "both name")
        self.assert_refused([*WRITERS[2], "campaign/report.html"], "a campaign keeps")
        self.assertFalse((self.folder / "x").exists())
        both = self.command(*run, "--json", "/dev/null", "--html", "/dev/null")
        self.assertEqual(both.returncode, 0)


if __name__ == "__main__":
    unittest.main()
