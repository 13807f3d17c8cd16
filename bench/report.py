"""Measures a report's size, the time to write it, and the time until it responds in Chromium.

Usage: python3 bench/report.py BUILD_DIR
"""

import contextlib
import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests/reports"))
from browser import Browser
from samples import ADAM, copy_finding

FINDINGS = 1000
LARGE = "a = randn([512, 16], f64)\nb = randn([16, 512], f64)\ny = log(a @ b)\n"
LARGE_PRODUCT = "y = log(randn([48, 64], f64) @ randn([64, 32], f64))"


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(command: list[str | Path], folder: Path) -> float:
    start = children_seconds()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode > 1:
        sys.exit(done.stderr)
    return children_seconds() - start


def measure(name: str, command: list[str | Path], folder: Path) -> None:
    """The page has responded once its last card has been opened and drawn."""
    writing = timed([*command, "r.html"], folder)
    with contextlib.closing(Browser()) as browser:
        start = time.perf_counter()
        browser.open(folder / "r.html")
        browser.evaluate("[...document.querySelectorAll('.card')].at(-1).open = true")
        browser.settle()
        wall = time.perf_counter() - start
        browser.call("Performance.enable")
        metrics = {
            it["name"]: it["value"] for it in browser.call("Performance.getMetrics")["metrics"]
        }
    if browser.problems:
        sys.exit(f"{name}: {browser.problems}")
    size = (folder / "r.html").stat().st_size / 1e6
    print(
        f"{name:40} {size:5.2f} MB, written in {writing:.2f} s of CPU, "
        f"responds after {metrics['ProcessTime']:.2f} s of CPU ({wall:.2f} s by the clock)"
    )


def multiply_findings(campaign: Path, name: str, evidence: str | None) -> None:
    """A copy of the campaign with FINDINGS findings, each with that evidence or else its own."""
    originals = sorted((campaign / "findings").iterdir())
    copy = campaign.with_name(name)
    shutil.copytree(campaign, copy, ignore=shutil.ignore_patterns("findings", "corpus"))
    for i in range(FINDINGS):
        original = originals[i % len(originals)]
        folder = copy_finding(copy, original, f"{original.name}-{i}")
        if evidence:
            (folder / "evidence.json").write_text(evidence)


def first_evidence(page: Path) -> str:
    text = page.read_text().split('application/json">')[1].split("</script>")[0]
    return json.dumps(json.loads(text), separators=(",", ":"))


def main(nanhound: Path, folder: Path) -> None:
    for name, text in [
        ("Adam in f16", ADAM),
        ("a 512 x 512 result", LARGE),
        ("a 48 x 32 result", LARGE_PRODUCT),
    ]:
        measure(name, [nanhound, "run", "-e", text, "-b", "ref", "--html"], folder)
    largest = first_evidence(folder / "r.html")
    fuzz = ["fuzz", "-b", "openblas", "--runs", "2000", "--seed", "1", "--out", "real"]
    timed([nanhound, *fuzz], folder)
    for name, evidence in ("as found", None), ("each with large figures", largest):
        multiply_findings(folder / "real", name, evidence)
        measure(f"{FINDINGS} findings, {name}", [nanhound, "report", name, "-o"], folder)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as work:
        main(Path(sys.argv[1]).resolve() / "nanhound", Path(work))
