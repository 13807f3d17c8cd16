"""Every block fenced as `python case` in the README and the docs is a case that passes."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from test_loading import NANHOUND, npy, safetensors

ROOT = Path(__file__).resolve().parents[2]
MANUAL = ROOT / "docs" / "language.md"


def examples(page):
    text = page.read_text(encoding="utf-8")
    for block in re.finditer(r"^( *)```python case\n(.*?)^\1```", text, re.MULTILINE | re.DOTALL):
        line = text.count("\n", 0, block.start()) + 1
        yield f"{page.stem}-{line}.case", block[2]


class Manual(unittest.TestCase):
    def test_every_example_passes(self):
        pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
        found = dict(example for page in pages for example in examples(page))
        self.assertGreater(len(list(examples(MANUAL))), 5)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / "x.npy").write_bytes(npy([1, 2]))
            (folder / "model.safetensors").write_bytes(
                safetensors(**{"fc.weight": ("BF16", [3, 2], b"\x80\x3f" * 6)})
            )
            for name, text in found.items():
                (folder / name).write_text(text, encoding="utf-8")
            command = [NANHOUND, "run", folder, "-b", "ref", "--json", "-"]
            done = subprocess.run(command, capture_output=True, check=False)
        cases = json.loads(done.stdout)["cases"]
        self.assertEqual(len(cases), len(found))
        for case in cases:
            with self.subTest(os.path.basename(case["path"])):
                failed = [it for it in case["expectations"] if it["status"] == "failed"]
                self.assertTrue(case["passed"], case.get("error", failed))

    def test_every_op_is_in_the_manual(self):
        table = "".join(
            it.read_text(encoding="utf-8") for it in (ROOT / "lib" / "program").glob("*.def")
        )
        ops = re.findall(
            r'^NH_\w*OP\(\w+,\s*"(\w+)",(?!\s*NULL|.*NH_NOT_CALLED)', table, re.MULTILINE
        )
        code = " ".join(re.findall(r"`([^`\n]+)`", MANUAL.read_text(encoding="utf-8")))
        self.assertGreater(len(ops), 200)
        self.assertEqual(set(ops) - set(re.findall(r"\w+", code)), set())


if __name__ == "__main__":
    unittest.main()
