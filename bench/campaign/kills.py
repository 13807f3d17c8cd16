#!/usr/bin/env python3
"""Kills a campaign with SIGKILL at random moments, and checks what is left after each.

The kills take turns: the command alone, its process group, and every process of the campaign.
No finding may be lost, no file torn and no process left, and the next start must go on from there.
"""

import argparse
import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from processes import living, marked_environment

VICTIMS = ("command", "group", "all")
SECONDS_TO_END = 30


def require(condition: object, complaint: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {complaint}")


def kill(command: list[str], victim: str, delay: float) -> None:
    environment = marked_environment()
    process = subprocess.Popen(
        [*command, "--time", "1h"],
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    time.sleep(delay)
    if process.poll() is not None:
        require(False, f"the campaign did not resume: {process.communicate()[1].decode()}")
    others = living(environment) if victim == "all" else []
    (os.killpg if victim == "group" else os.kill)(process.pid, signal.SIGKILL)
    for other in others:
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(other.name), signal.SIGKILL)
    process.wait()
    deadline = time.monotonic() + SECONDS_TO_END
    while strays := living(environment):
        require(time.monotonic() < deadline, f"stray processes: {[it.name for it in strays]}")
        time.sleep(0.01)
    process.communicate()


def check_whole(path: Path) -> None:
    """A file that was written aside may be left, but it too must be whole."""
    if path.suffix == ".safetensors":
        return
    text = path.read_text()
    if ".json" not in path.name:
        require(text.endswith("\n"), f"{path} is torn")
        return
    try:
        for value in text.splitlines() if ".jsonl" in path.name else [text]:
            json.loads(value)
    except json.JSONDecodeError:
        require(False, f"{path} is torn")


def inspect(out: Path) -> tuple[int, dict[str, int]]:
    """The number of programs, and each finding's count."""
    for path in out.rglob("*"):
        if path.is_file() and path.name != ".lock" and path.parent.name != "logs":
            check_whole(path)
    counts = {}
    for folder in out.glob("findings/*"):
        require((folder / "repro.case").exists(), f"{folder} has no repro")
        counts[folder.name] = json.loads((folder / "finding.json").read_text())["count"]
    saved = out / "campaign.json"
    return json.loads(saved.read_text())["programs"] if saved.exists() else 0, counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nanhound")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--longest", type=float, default=5, help="seconds before a kill")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--first-runs", type=int, help="programs to run before the first kill")
    options, for_fuzz = parser.parse_known_args()
    moments = random.Random(options.seed)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out"
        command = [options.nanhound, "fuzz", "--out", str(out), "--seed", str(options.seed)]
        command += for_fuzz
        if options.first_runs:
            subprocess.run([*command, "--runs", str(options.first_runs)], capture_output=True)
        programs, counts = inspect(out)
        for number in range(options.kills):
            victim, delay = VICTIMS[number % len(VICTIMS)], moments.uniform(0, options.longest)
            kill(command, victim, delay)
            programs_now, counts_now = inspect(out)
            require(programs_now >= programs, "the count of programs fell")
            for name, count in counts.items():
                require(counts_now.get(name, 0) >= count, f"{name} was lost, or its count fell")
            programs, counts = programs_now, counts_now
            print(f"{victim:7} at {delay:4.2f} s: {programs:,} programs, {len(counts)} findings")
        last = subprocess.run([*command, "--runs", "50", "--json", "-"], capture_output=True)
        require(last.returncode in (0, 1), f"the last start failed: {last.stderr.decode()}")
        record = json.loads(last.stdout)
        require(record["programs"] > programs, "the last start ran nothing")
        require(not record["warnings"], f"the last start warned: {record['warnings']}")
        kept = {finding["id"] for finding in record["findings"] if not finding.get("fixed")}
        require(kept >= set(counts), f"these no longer replay: {set(counts) - kept}")
    print(f"{options.kills} kills: nothing lost, torn or left running; {len(kept)} findings")


if __name__ == "__main__":
    main()
