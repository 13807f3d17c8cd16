"""Files whose lists pass through scratch files, and whose pages leave tensors out."""

import json
import os
import random
import resource
import signal
import subprocess
import unittest
from xml.etree import ElementTree

from dumps import INF, NAN, NANHOUND, FolderTest, tensor

ZERO, ONE = tensor("f32", [0]), tensor("f32", [1])


def long_names(count):
    """A few hundred of them fill a spool."""
    return [f"t{i}" + "x" * 20_000 for i in range(count)]


class Many(FolderTest):
    def test_scan_keeps_each_formats_order(self):
        names = long_names(300)
        shuffled = random.Random(1).sample(names, len(names))
        for path, written, listed in [
            ("sorted.safetensors", sorted(names), names),
            ("shuffled.safetensors", shuffled, shuffled),
            ("shuffled.npz", shuffled, shuffled),
        ]:
            self.write(path, {name: tensor("i32", [i]) for i, name in enumerate(written)})
            found = self.nanhound("scan", path).record["files"][0]["tensors"]
            self.assertTrue([it["name"] for it in found] == listed, path)
            self.assertTrue(all(written[it["max"]] == it["name"] for it in found), path)

    def test_diff_pairs_by_name_in_any_order(self):
        values = {name: tensor("i32", [i]) for i, name in enumerate(long_names(330))}
        draw = random.Random(2)
        a, b = (draw.sample(list(values), 300) for _ in "ab")
        self.write("a.safetensors", {name: values[name] for name in a})
        self.write("b.npz", {name: values[name] for name in b})
        found = self.nanhound("diff", "a.safetensors", "b.npz").record["tensors"]
        expected = [(name, "same" if name in b else "only_a") for name in a]
        expected += [(name, "only_b") for name in b if name not in a]
        self.assertTrue([(it["name"], it["status"]) for it in found] == expected)

    def test_json_is_laid_out_as_one_document(self):
        self.write("d/a.npz", {'\n  "tensors": [': tensor("i8", [1]), "b": tensor("date", [1])})
        self.write("d/empty.npz", {})
        self.write("d/not.npy", b"a tensor")
        for args in [["scan", "d"], ["diff", "d", "d/a.npz"], ["diff", *["d/empty.npz"] * 2]]:
            text = self.command(*args, "--json", "-").stdout.decode()
            self.assertEqual(text, json.dumps(json.loads(text), indent=2) + "\n")

    def test_a_page_keeps_the_gravest_and_junit_all(self):
        tensors = {f"z{i}": ZERO for i in range(3100)}
        tensors |= {"n": tensor("f32", [NAN]), "i": tensor("f32", [INF]), "u": tensor("date", [1])}
        self.write("a.npz", tensors)
        args = ["a.npz", "--fail-on", "zero", "--html", "r.html", "--junit", "r.xml"]
        self.assertEqual(self.command("scan", *args).returncode, 2)
        page = (self.folder / "r.html").read_text(encoding="utf-8")
        for part in ["z0 is all zeros", "at n[0]", "at i[0]", "u could not be read"]:
            self.assertTrue(part in page, part)
        self.assertTrue("z3099 is all zeros" not in page)
        self.assertRegex(page, "And 1,?103 more(?s:.*)And 103 more")
        self.assertRegex(page, r">3,101<[^0-9]*failures[^0-9]*>2<[^0-9]*notes")
        suite = ElementTree.parse(self.folder / "r.xml").getroot()[0]
        counts = [suite.get(key) for key in ("tests", "failures", "errors")]
        self.assertEqual((len(suite), counts), (3103, ["3103", "3100", "1"]))
        self.assertEqual([it[0].tag for it in suite[:2]], ["error", "failure"])

    def test_the_first_difference_outlasts_the_nans_that_follow(self):
        later = [f"t{i}" for i in range(2100)]
        self.write("a.npz", dict.fromkeys(["extra", "start", *later], ONE))
        nans = dict.fromkeys(later, tensor("f32", [NAN]))
        self.write("b.npz", {"start": tensor("f32", [2]), **nans})
        args = ["diff", "a.npz", "b.npz", "--fail-on", "divergence", "--html", "r.html"]
        said = self.command(*args, text=True, env=os.environ | {"GITHUB_ACTIONS": "true"}).stdout
        self.assertTrue("::The first difference: start differs" in said)
        page = (self.folder / "r.html").read_text(encoding="utf-8")
        self.assertTrue("<h1>The first difference: start differs" in page)
        self.assertTrue("A is a.npz, and B is b.npz" in page)

    def test_a_tensor_keeps_its_name_in_junit_whatever_is_wrong_with_it(self):
        self.write("a.npz", {"w": ONE})
        for value in NAN, INF:
            self.write("b.npz", {"w": tensor("f32", [value])})
            for args, name, file in [
                (["scan", "b.npz"], "b.npz: w", "b.npz"),
                (["diff", "a.npz", "b.npz"], "w", None),
            ]:
                [test] = ElementTree.fromstring(self.command(*args, "--junit", "-").stdout)[0]
                self.assertEqual((test.get("name"), test.get("file")), (name, file))

    def test_a_closed_pipe_loses_no_file(self):
        self.write("a.npy", ONE)
        reading, writing = os.pipe()
        os.close(reading)
        self.addCleanup(os.close, writing)
        outputs = ["--json", "r.json", "--html", "r.html", "--junit", "r.xml"]
        command = [NANHOUND, "scan", "a.npy", *outputs]
        done = subprocess.run(command, cwd=self.folder, stdout=writing, stderr=subprocess.PIPE)
        self.assertEqual((done.returncode, done.stderr), (-signal.SIGPIPE, b""))
        self.assertEqual(sorted(os.listdir(self.folder)), ["a.npy", "r.html", "r.json", "r.xml"])

    def test_no_room_for_scratch_files_keeps_the_old_output(self):
        def fill_disk():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

        self.write("a.npz", dict.fromkeys(long_names(100), ONE))
        self.write("r.json", old := self.command("scan", "a.npz", "--json", "-").stdout)
        missing = os.environ | {"TMPDIR": str(self.folder / "missing")}
        for options in [{"preexec_fn": fill_disk}, {"env": missing}]:
            self.assertEqual(self.command("scan", "a.npz", **options).returncode, 0)
            done = self.command("scan", *["a.npz"] * 3, "--json", "r.json", text=True, **options)
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertRegex(done.stderr, "cannot write a scratch file in .*; set TMPDIR")
            self.assertEqual((self.folder / "r.json").read_bytes(), old)


if __name__ == "__main__":
    unittest.main()
