"""What the tests of reports share: cases, and stored campaigns of any size."""

import json
import shutil
from pathlib import Path

SAMPLE = Path(__file__).resolve().parent.parent / "cli/format-1/campaign"
SAMPLE_ID = "blas-matmul-skipped-zero"

ADAM = """\
g = tensor([0, 1e-4, 0.5], f16)
v = g * g
den = sqrt(v) + 1e-8
step = g / den
"""

# One element of 96,000 overflows, and becomes the only NaN.
LONE_NAN = """\
x = ones([3, 4, 100, 80], f16)
x[2, 1, 77, 33] = 300
y = x * x
z = y - y
"""

HOSTILE = (
    "</script><img src=x onerror=alert(1)>]]>\"'&amp;$(touch hit)`touch hit`%0A,\x1b[2J\n::error::"
)


def copy_finding(campaign: Path, original: Path, name: str, **members: object) -> Path:
    folder = shutil.copytree(original, campaign / "findings" / name)
    record = json.loads((folder / "finding.json").read_text())
    (folder / "finding.json").write_text(json.dumps({**record, "id": name, **members}))
    return folder
