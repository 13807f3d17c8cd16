#!/usr/bin/env python3
"""Samples the memory of each process of a campaign, and fails if one passes 500 MiB.

Arguments that it does not know go to `nanhound fuzz`. Each line has the median and the largest
resident size in its period, in MiB: of the largest job, of the supervisor, and of the largest
worker that was replaying a finding. The peak is the kernel's own mark, which no sample can miss.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from processes import living, marked_environment

LIMIT_MIB = 500
ROLES = {"nanhound-harnes": "job", "nanhound": "supervisor", "nanhound-worker": "worker"}


def sample(environment: dict[str, str], peaks: dict[str, float]) -> dict[str, float]:
    sizes: dict[str, float] = defaultdict(float)
    for process in living(environment):
        with contextlib.suppress(OSError, KeyError):
            lines = (process / "status").read_text().splitlines()
            status = {words[0]: words[1] for words in map(str.split, lines) if len(words) > 1}
            role = ROLES[status["Name:"]]
            sizes[role] = max(sizes[role], int(status["VmRSS:"]) / 1024)
            peaks[role] = max(peaks[role], int(status["VmHWM:"]) / 1024)
    return sizes


def describe(samples: list[dict[str, float]], role: str) -> str:
    sizes = [it[role] for it in samples]
    return f"{role} {statistics.median(sizes):4.0f} /{max(sizes):4.0f}"


def age_campaign(command: list[str], out: str, programs: int) -> None:
    """Starts it as if it had run that many programs, since sizes grow with their count."""
    subprocess.run([*command, "--runs", "1"], capture_output=True, check=False)
    path = Path(out) / "campaign.json"
    campaign = json.loads(path.read_text())
    for record in [campaign, *campaign["backends"]]:
        record["programs"] = programs
    path.write_text(json.dumps(campaign))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nanhound")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--periods", type=int, default=10)
    parser.add_argument("--age", type=int, default=0, help="programs that count as run already")
    options, for_fuzz = parser.parse_known_args()
    environment = marked_environment()
    peaks: dict[str, float] = defaultdict(float)
    with tempfile.TemporaryDirectory() as out:
        command = [options.nanhound, "fuzz", "--out", out, "--time", f"{options.minutes}m"]
        if options.age:
            age_campaign(command + for_fuzz, out, options.age)
        with open(Path(out) / "output.txt", "w+") as output:
            process = subprocess.Popen(
                command + for_fuzz, env=environment, stdout=output, stderr=output
            )
            start = time.monotonic()
            for period in range(1, options.periods + 1):
                minutes = options.minutes * period / options.periods
                samples = []
                while process.poll() is None and time.monotonic() < start + 60 * minutes:
                    time.sleep(0.5)
                    samples.append(sample(environment, peaks))
                if not samples:
                    break
                campaign = json.loads((Path(out) / "campaign.json").read_text())
                counts = f"{campaign['programs']:12,} programs {campaign.get('renewals', 0):3}"
                sizes = "  ".join(describe(samples, role) for role in ROLES.values())
                print(f"{minutes:5.1f} min {counts} renewals  {sizes}", flush=True)
            if process.wait() > 1:
                output.seek(0)
                sys.exit(output.read())
        corpus = [path.stat().st_size for path in Path(out).glob("corpus/*/*")]
    print("peaks:", ", ".join(f"{role} {size:.0f} MiB" for role, size in peaks.items()))
    print(f"corpus: {len(corpus):,} entries, {sum(corpus) / 2**20:.1f} MiB")
    return int(max(peaks.values()) > LIMIT_MIB)


if __name__ == "__main__":
    sys.exit(main())
