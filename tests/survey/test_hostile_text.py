"""Names, comments and paths stay text, in the terminal and in HTML, whatever they hold."""

import contextlib
import os
import pty
import re
import subprocess
import unittest
from html.parser import HTMLParser

from dumps import NAN, NANHOUND, FolderTest, tensor

MARKUP = "<script>alert(1)<img src=x onerror=alert(1)>\"'&amp;{{body}}%s%n"
CONTROLS = "\x1b[2J\x1b]0;title\x07\x08\x9b31m\u202e"
FORGERY = "\nforged: all ok\n"
HOSTILE = MARKUP + CONTROLS + FORGERY
CASE = f"x = zeros([2], f32)\ny = x / x  # </pre>{MARKUP}{CONTROLS}\n"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.markup, self.scripts, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.markup |= {tag, *(name for name, _ in attrs)}
        if tag == "script":
            self.scripts.append(dict(attrs).get("type"))

    def handle_data(self, data):
        self.text += data


class HostileText(FolderTest):
    def assert_inert(self, text):
        self.assertIn(MARKUP, text)
        self.assertNotRegex(text, "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")

    def assert_inert_terminal(self, text):
        self.assert_inert(text)
        self.assertNotRegex(text, "(?m)^forged")

    def assert_inert_page(self, name):
        page = Page(self.folder / name)
        self.assert_inert(page.text)
        self.assertFalse(page.markup & {"img", "onerror", "src"})
        self.assertEqual([kind for kind in page.scripts if kind != "application/json"], ["module"])

    def test_tensor_names_and_paths(self):
        a = {HOSTILE: tensor("f32", [NAN, 1e9]), "odd" + HOSTILE: tensor("date", [1])}
        paths = [
            self.write(HOSTILE + "a.safetensors", a),
            self.write(HOSTILE + "b.safetensors", {HOSTILE: tensor("f32", [1, 1])}),
        ]
        for args in (["scan", paths[0]], ["scan", *paths], ["diff", *paths]):
            result = self.nanhound(*args, "--html", "r.html", exit=2)
            self.assert_inert_page("r.html")
            self.assert_inert_terminal(result.out)
            self.assert_inert_terminal(result.err)
        self.assertIn(HOSTILE, [t["name"] for t in result.record["tensors"]])

    def test_a_long_name_is_cut_between_characters(self):
        name = "start" + "\u91cd" * 5000 + "end"
        result = self.nanhound("scan", self.write("w.safetensors", {name: tensor("f32", [NAN])}))
        self.assertRegex(result.out, "first at start\u91cd+\\.\\.\\.\u91cd+end\\[0\\]\n")
        self.assertEqual(result.record["files"][0]["tensors"][0]["name"], name)

    def test_a_path_that_is_not_utf8(self):
        result = self.nanhound("scan", self.write(os.fsdecode(b"w\xff.npy"), tensor("f32", [1])))
        self.assertEqual(result.record["files"][0]["path"], "w?.npy")

    def test_cases_and_their_paths(self):
        rows = [
            (CASE, 0),
            (CASE + "expect no nan\n", 1),
            (CASE + f"z = nothing  # {MARKUP}\n", 2),
            (CASE + 'expect no nan on "blas:./<img src=x>.so"\n', 0),
        ]
        paths = [self.write(f"{HOSTILE}{i}.case", row[0].encode()) for i, row in enumerate(rows)]
        for args, exit in [
            *(([p], row[1]) for p, row in zip(paths, rows, strict=True)),
            (paths, 2),
        ]:
            done = self.command("run", *args, "-b", "ref", "--html", "r.html")
            self.assertEqual(done.returncode, exit, done.stderr)
            self.assert_inert_terminal((done.stdout + done.stderr).decode())
            self.assert_inert_page("r.html")

    def test_a_backend_and_a_campaigns_folder(self):
        backends = ["-b", "cpu", "-b", f"blas:./{HOSTILE}.so"]
        for args in (
            ["backends"],
            ["run", "-e", "x = ones([1])", "-e", "x = ones([2])"],
            ["run", "-e", "x = ones([1])"],
            ["fuzz", "--runs", "20", "--seed", "1", "--out", HOSTILE],
        ):
            done = self.command(*args, *backends)
            self.assertEqual(done.returncode, 3, done.stderr)
            self.assert_inert_terminal((done.stdout + done.stderr).decode())
        self.assert_inert_page(f"{HOSTILE}/report.html")

    def test_a_real_terminal_gets_only_our_own_codes(self):
        path = self.write("w.safetensors", {HOSTILE: tensor("f32", [NAN])})
        ours, theirs = pty.openpty()
        environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
        shown = b""
        with subprocess.Popen(
            [NANHOUND, "scan", path], cwd=self.folder, env=environment, stdout=theirs, stderr=theirs
        ):
            os.close(theirs)
            with contextlib.suppress(OSError):  # how a terminal says that its other end closed
                while chunk := os.read(ours, 4096):
                    shown += chunk
        os.close(ours)
        text, codes = re.subn("\x1b\\[[0-9;]*m|\r\x1b\\[K", "", shown.decode())
        self.assertGreater(codes, 0)
        self.assert_inert_terminal(text.replace("\r\n", "\n"))


if __name__ == "__main__":
    unittest.main()
